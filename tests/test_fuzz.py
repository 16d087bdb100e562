"""A seeded taste of `scripts/bench fuzz`, and the inputs that it once broke things with."""

import random

import pytest

from rig.fuzz import TARGETS, mutated

USUAL_INPUTS = 25
FEWER_INPUTS = dict.fromkeys(("workbook", "replay", "crop", "config", "layout"), 6)
PAGE = b"GET /api/site HTTP/1.1\r\nHost: localhost\r\n"
SNIFF = b"t_s,phase,a_kohm\n-1,baseline,30\n0,sample,29\n%s,sample,28\n%s,sample,27\n%s,sample,26"
CORRECTION = b'[{"deed": "correct", "number": 1, "changes": {%s}}]'
ONCE_FAILED = {
    "crop": [b'isotherm = { form = "oswin", a = 13, b = -0.05, c = 0 }'],
    "profile": [b"[relays]\ncount = 1\ntimed_start = 512\ntime_step_s = 1e-320\nmost_steps = 9"],
    "sniff": [SNIFF % (b"0.1", b"0.2", b"1e308"), SNIFF % (b"1e-320", b"2e-320", b"9")],
    "control_socket": [
        b'{"type": "AskOutlook", "ticket": "t", "count": 1000000000}',
        b'{"type": "Status", "a": ' + b"[" * 5000,
    ],
    "ledger_deeds": [CORRECTION % b'"bin": []', CORRECTION % b'"crop": null'],
    "web_request": [PAGE + b"Origin: http://["],
    "web_form": [b'enter\n{"fields": {"a": ' + b"[" * 5000],
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # numpy's, of absurd numbers
@pytest.mark.parametrize("name", TARGETS)
def test_only_the_documented_error_comes_out(name, tmp_path):
    chance = random.Random(1)
    with TARGETS[name](tmp_path) as target:
        assert target.takes(target.seeds[0])
        for _ in range(FEWER_INPUTS.get(name, USUAL_INPUTS)):
            target.takes(mutated(chance.choice(target.seeds), chance))
        for each in ONCE_FAILED.get(name, ()):
            assert not target.takes(each)
