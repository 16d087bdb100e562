"""Every command's help has an example that works, and only a terminal is shown progress."""

import os
import pty
import re
import shlex
import sys

import click
import pytest

from granaryd.cli.common import DEFAULT_CONFIG, rooted
from granaryd.cli.main import granaryd
from granaryd.cli.progress import progress

SHOW_CURSOR = "\x1b[?25h"


def commands(command=granaryd, path=("granaryd",)):
    yield pytest.param(command, path, id=" ".join(path))
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*path, name))


def parse(words):
    """Gives the command's path. Every option is checked, and nothing is run."""
    command, path, rest = granaryd, words[:1], words[1:]
    while isinstance(command, click.Group):
        path.append(rest.pop(0))
        command = command.commands[path[-1]]
    command.make_context(path[-1], rest).close()
    return tuple(path)


@pytest.mark.parametrize("command, path", list(commands()))
def test_help_has_an_example_of_its_own_that_parses(cli, monkeypatch, tmp_path, command, path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRANARYD_ROOT", str(tmp_path))
    rooted(DEFAULT_CONFIG).parent.mkdir(parents=True)
    rooted(DEFAULT_CONFIG).touch()
    done = cli(*path[1:], "--help")
    assert done.status == 0
    examples = re.findall(r"Example: (?:sudo )?(.+?)\n\n", done.out, re.DOTALL)
    # Help is wrapped, also after a hyphen.
    parsed = [parse(shlex.split(re.sub(r"(?<=-)\n *", "", each))) for each in examples]
    assert path in [each[: len(path)] for each in parsed]
    assert all(each.help for each in command.params if isinstance(each, click.Option))


def test_a_pipe_gets_no_progress(capsys):
    assert list(progress(range(3), "Counting")) == [0, 1, 2]
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_progress_that_has_gone_before_an_error_is_told(monkeypatch):
    @click.command()
    def count():
        steps = progress(range(4), "Counting [b]")
        for step in steps:
            if step == 2:
                raise click.ClickException("It broke.")

    screen, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with open(terminal, "w") as stderr, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stderr", stderr)
        with pytest.raises(SystemExit):
            count([])
        shown = ""
        while "It broke." not in shown:
            shown += os.read(screen, 65536).decode()
    os.close(screen)
    before, _, after = shown.partition(SHOW_CURSOR)
    assert "Counting [b]" in before and "50%" in before and "It broke." in after
