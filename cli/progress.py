"""Progress of long work: on a terminal's stderr, and gone afterwards. A pipe gets none."""

import contextlib
import operator
import sys
from collections.abc import Callable, Iterable, Iterator

import click


@contextlib.contextmanager
def working(
    label: str, total: int | None = None, *, hidden: bool = False
) -> Iterator[Callable[[], None]]:
    """Gives what counts one step. With no total, it only shows that work goes on.

    Work that prints to the terminal as it goes must be `hidden`.
    """
    if hidden or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import progress as parts
    from rich.console import Console

    columns = [parts.TextColumn("{task.description}", markup=False), parts.BarColumn()]
    timing = [parts.TaskProgressColumn(), parts.TimeRemainingColumn()] if total else []
    with parts.Progress(
        *columns,
        *(timing or [parts.TimeElapsedColumn()]),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as display:
        task = display.add_task(label, total=total or None)
        yield lambda: display.advance(task)


def progress[Step](
    steps: Iterable[Step], label: str, total: int | None = None, *, hidden: bool = False
) -> Iterator[Step]:
    """`total` is for steps that have no length."""
    with contextlib.ExitStack() as shown:
        # An error leaves a generator suspended, and its bar would wipe out the message.
        if context := click.get_current_context(silent=True):
            context.call_on_close(shown.close)
        advance = shown.enter_context(
            working(label, total or operator.length_hint(steps), hidden=hidden)
        )
        for step in steps:
            yield step
            advance()
