"""A few blows of bench/kills.py, and proof that its card loses what it should."""

import contextlib
import os
import random
import subprocess
import sys

from rig.kills.card import Card
from rig.kills.trial import Life

WRITER = """
import os, pathlib, sys
folder = pathlib.Path(sys.argv[1])
def write(name, content, mode="wb", sync=True):
    with (folder / name).open(mode, buffering=0) as file:
        file.write(content)
        if sync:
            os.fsync(file.fileno())
for name in ("safe", "overwritten", "truncated", "renamed"):
    write(name, b"a" * 1024)
os.fsync(os.open(folder, os.O_RDONLY))
write("overwritten", b"b" * 1024, "r+b", sync=False)
write("truncated", b"", sync=False)
write("created", b"c")
(folder / "renamed").rename(folder / "moved")
"""


def test_nothing_is_lost_or_told_twice_through_kills_and_power_cuts(tmp_path, need_program):
    for program in ("gcc", "mosquitto"):
        need_program(program, program)
    blows = [
        ("creation", "power"),
        ("sync", "both"),
        ("recovery", "power"),
        ("alert", "both"),
        ("sniff", "both"),
        ("entry", "power"),
        ("migration", "power"),
        ("drain", "main"),
        ("acknowledgement", "wire"),
    ]
    with contextlib.closing(Life(tmp_path, seed=1)) as life:
        assert all(life.strike(*blow) for blow in blows)
        life.finish()
    assert life.tally["events"] and life.tally["entries confirmed"]


def test_a_cut_keeps_what_was_synced_and_may_lose_or_tear_the_rest(tmp_path, need_program):
    need_program("gcc", "gcc")
    card, outcomes = Card(folder := tmp_path / "card", tmp_path), []
    for seed in range(24):
        command = [sys.executable, "-IS", "-c", WRITER, folder]
        subprocess.run(command, env=os.environ | card.env, check=True)
        card.cut_power(random.Random(seed))
        outcomes.append({path.name: path.read_bytes() for path in folder.iterdir()})
        for path in folder.iterdir():
            path.unlink()
        card.trust_all()
    assert {each["safe"] for each in outcomes} == {b"a" * 1024}
    assert {bytes(sorted({*each["overwritten"]})) for each in outcomes} == {b"a", b"b", b"ab"}
    assert any(each["overwritten"].count(b"b") % 512 for each in outcomes)
    assert {len(each["truncated"]) for each in outcomes} == {0, 1024}
    assert {each.get("created") for each in outcomes} == {None, b"c"}
    names = {tuple(each.keys() & {"renamed", "moved"}) for each in outcomes}
    assert names == {("renamed",), ("moved",)}
