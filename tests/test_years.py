"""A quick part of bench/years.py and bench/decade.py."""

import pytest

from rig.years.decade import Decade, Reading, growths
from rig.years.planted import PLANTED
from rig.years.trial import live
from rig.years.world import DAY_S


def test_a_year_of_faults_keeps_the_promises_and_replays():
    outcome = live(1)
    assert not outcome.broken, outcome.evidence
    assert all(outcome.tally[each] for each in ("cut", "disk", "broker_outage", "sniffs"))
    assert live(1).digest == outcome.digest


@pytest.mark.trial
def test_a_year_with_a_fire_keeps_them_unless_a_bug_is_planted():
    outcome = live(2)
    assert not outcome.broken, outcome.evidence
    planted = live(2, planted=PLANTED["sensor: a dead one counts as cool"])
    assert planted.broken == "heat is told until it is seen to end"


def test_months_in_one_service_leave_it_flat(tmp_path):
    decade = Decade(tmp_path, limit_mb=1)
    readings = decade.run(spans=2, span_s=25 * DAY_S)
    assert not growths(readings, limit_mb=1), readings
    assert decade.tally["pages"] and decade.tally["reloads"] and not decade.tally["bad reloads"]


def test_a_leak_is_not_called_flat():
    leaking = [Reading(80, 10**5, 5, 20 + year, 1, 5) for year in range(10)]
    assert growths(leaking, limit_mb=1) == ["descriptors"]
