"""What each row is handed, and what it gives back."""

import contextlib
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from rig.programs import Mosquitto, free_port
from rig.site import Site

PATIENCE_S = 600  # a Pi is slow


class Figure(NamedTuple):
    found: str
    target: str
    is_met: bool | None  # None if it could not be judged


def at_most(what, value, limit, unit):
    return Figure(f"{what}: {value:.3g} {unit}", f"at most {limit:g} {unit}", bool(value <= limit))


class Length:
    """Cuts a row down to what was asked for, and notes each cut."""

    def __init__(self, most_minutes, most_days):
        self._most_minutes, self._most_days, self.cuts = most_minutes, most_days, []

    def minutes(self, full, least=1):
        return self._cut(full, max(least, self._most_minutes), "minutes")

    def days(self, full):
        return self._cut(full, self._most_days, "days")

    def _cut(self, full, most, unit):
        if most < full:
            self.cuts.append(f"{most} of {full} {unit}")
        return min(full, most)


class Stage(NamedTuple):
    folder: Path
    broker: Mosquitto
    stack: contextlib.ExitStack

    def site(self, folder=None):
        site = Site(folder or self.folder, self.broker.url)
        site.sections["web"]["listen"] = f"127.0.0.1:{free_port()}"
        return self.stack.enter_context(contextlib.closing(site))

    def start(self, command, **options):
        """It is killed when the row ends."""
        process = self.stack.enter_context(subprocess.Popen(command, **options))
        self.stack.callback(process.kill)
        return process

    def listen(self, topic, *arguments, **options):
        """A subscriber whose messages, unlike those of the broker's `subscribe`, are not kept."""
        command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(self.broker.port), "-q", "1"]
        return self.start([*command, "-t", topic, *arguments], **options)


@contextlib.contextmanager
def open_stage():
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        broker = stack.enter_context(contextlib.closing(Mosquitto(Path(name)).start()))
        yield Stage(Path(name), broker, stack)
