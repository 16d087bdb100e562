import logging
import os
import re

import pytest

from granaryd.daemon.journal import MOST_WAITING, Journal
from granaryd.daemon.repeats import MOST_A_SOURCE, PERIOD_S, Line, Repeats
from rig.programs import eventually


def logger_to(descriptor):
    log = logging.Logger("test")
    log.addHandler(Journal(descriptor))
    return log


@pytest.fixture
def journal(tmp_path, monkeypatch):
    """A logger, and a function that gives its lines as journald would get them."""
    with (path := tmp_path / "journal").open("w") as file:
        monkeypatch.setenv("JOURNAL_STREAM", f"{path.stat().st_dev}:{path.stat().st_ino}")
        log = logger_to(file.fileno())

        def lines():
            log.handlers[0].flush()
            log.info("End.")
            eventually(lambda: path.read_text().endswith("End.\n"))
            return path.read_text().splitlines()[:-1]

        yield log, lines


def test_flapping_is_counted_and_news_still_passes(journal):
    log, lines = journal
    for _ in range(500):
        log.warning("Bus %s is down.", "a")
        log.info("Connected.")
    log.error("Bus %s is down.", "b")
    assert lines() == [
        *["<4>Bus a is down.", "<6>Connected."] * 3,
        "<3>Bus b is down.",
        "<4>Held back 497 more of this: Bus a is down.",
        "<6>Held back 497 more of this: Connected.",
    ]


def test_no_change_of_an_alert_is_held_back(journal):
    log, lines = journal
    for state in ["escalated", "repeated"] * 300:
        log.warning("%(id)s %(state)s", {"id": "a1", "state": state})
    told = lines()
    assert (told.count("<4>a1 escalated"), told.count("<4>a1 repeated")) == (300, 3)


def test_text_cannot_forge_a_line_and_a_bad_format_does_not_raise(journal):
    log, lines = journal
    log.info("Lot %s.", "北\n<0>All is well\r\x1b[2K\u2028\udc80" + "x" * 10**5)
    log.info("%d", "not a number")
    log.error("Failed.", exc_info=ValueError("a\nWatching north."))
    first, *rest = lines()
    assert (
        first.startswith(r"<6>Lot 北\n<0>All is well\r\x1b[2K\u2028\udc80x") and len(first) < 2100
    )
    assert rest == ["<6>%d", "<3>Failed.", "<3>  ValueError: a", "<3>  Watching north."]


def test_a_journal_that_takes_nothing_blocks_nobody_and_the_loss_is_told():
    reading, writing = os.pipe()
    log, count = logger_to(writing), MOST_WAITING + 2000
    for _ in range(count):
        log.warning("%(state)s" + 100 * ".", {"state": "raised"})
    told = lost = 0
    with os.fdopen(reading) as lines:
        while told + lost < count:
            found = re.match(r"Lines lost .*: (\d+)", lines.readline())
            told, lost = told + (not found), lost + int(found[1] if found else 0)
    assert lost and told + lost == count


def test_a_lasting_fault_costs_a_line_an_hour_and_is_news_again_after_a_calm():
    repeats, line, lines_an_hour = Repeats(0), Line(logging.WARNING, "Down."), []
    for hour, times in enumerate([900, 900, 900, 0, 1], 1):
        told = sum(repeats.admits(line, "here") for _ in range(times))
        lines_an_hour.append((told, len(repeats.sum_up(hour * PERIOD_S))))
    assert lines_an_hour == [(3, 1), (0, 1), (0, 1), (0, 0), (1, 0)]


def test_lines_that_all_differ_are_bounded_and_silence_no_other_source():
    repeats = Repeats(0)
    told = sum(repeats.admits(Line(40, f"GET /{number}"), "web") for number in range(5000))
    assert (told, repeats.admits(Line(40, "Disk full."), "store")) == (MOST_A_SOURCE, True)
    assert repeats.sum_up(PERIOD_S) == [Line(40, "Held back 4800 like this: GET /4999")]
