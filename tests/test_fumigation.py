"""Fumigation mode: its timelines, and the real pumps of a running daemon."""

import time

import pytest

from granaryd.daemon.config.load import load_config
from granaryd.daemon.lots.deeds import Release, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.state_lock import lock_state_dir
from granaryd.drivers.readings import Fault
from granaryd.sim.devices import ContactInputs
from rig.programs import eventually, granaryd
from rig.replaying import Replayer, log_text
from rig.site import smell
from rig.storage import DAY_S, HOUR_S, Storage

SWITCH_PIN = 16
LABELS = ("--label", "sound", "--group", "jar")
GAS = ("co2_ppm", "headspace_c")
SEAL, RELEASE = Seal(bin="north", days=7), Release(bin="north")


def test_gas_is_void_heat_is_watched_and_only_a_person_ends_it(paper_site):
    store = Storage(paper_site, step_s=6 * HOUR_S, air=GAS)
    store.load(moisture_pct=11)
    store.hold(5, 25, co2_ppm=450.0, headspace_c=25.0)
    assert store.enter(SEAL) == ["fumigation raised"]
    under_gas = {"co2_ppm": 9000.0, "headspace_c": Fault.NO_REPLY}
    assert store.hold(3, 25, **under_gas) == []
    assert b'"co2_ppm":"fumigation"' in store.store.outbox(0, 999)[-1][2]
    assert store.restart() == []
    told = store.hold(7, 25, **under_gas)
    assert told == ["fumigation_overdue raised", *["fumigation_overdue escalated"] * 2]
    assert store.enter(SEAL) == ["fumigation_overdue cleared"]
    assert "over_temperature raised" in store.hold(1, 25, B1=42.0, **under_gas)
    assert store.forecast("insects")["value"] > 1.5
    assert store.enter(RELEASE) == ["fumigation cleared"]
    assert (store.forecast("insects")["value"], store.forecast("insects")["since"]) == (
        1,
        "fumigation",
    )
    assert "co2 raised" not in store.hold(1, 25, **under_gas)
    assert "co2 raised" in store.hold(2, 25, co2_ppm=9000.0, headspace_c=25.0)


@pytest.mark.parametrize(("days", "untreated"), [(0.5, False), (5, True)])
def test_a_false_start_kills_no_insects(paper_site, days, untreated):
    store = Storage(paper_site, step_s=12 * HOUR_S)
    store.load()
    store.hold(10, 28)
    store.enter(SEAL)
    store.hold(days, 28)
    store.enter(Release(bin="north", untreated=untreated))
    assert store.forecast("insects")["since"] == "loading"


def test_it_can_be_called_untreated_afterwards(paper_site):
    store = Storage(paper_site)
    store.load(insects_per_kg=40)
    store.enter(SEAL)
    store.hold(3, 20)
    assert "insects cleared" in store.enter(RELEASE)
    assert store.enter(Release(bin="north", untreated=True)) == ["insects raised"]


def test_it_is_recorded_even_while_another_command_holds_the_wire(paper_site, cli):
    two_bins(paper_site)
    config = "--config", paper_site.write()
    with lock_state_dir(load_config(config[1])):
        outcome = cli("fumigation", "start", "north", *config)
    assert (outcome.status, "Stop that now" in outcome.err) == (1, True)
    assert "GOES ON" in cli("fumigation", "list", *config).out


def test_a_log_can_tell_of_one(cli, tmp_path):
    switch = ["off"] * 2 + ["on"] * 3 + ["off"] * 2
    text = log_text(DAY_S, A=[20] * 7, B=[20] * 7, co2_ppm=[450] * 7, fumigation=switch)
    sweeps = Replayer(cli, tmp_path).payloads("sweep", text)
    assert [each["co2_ppm"] for each in sweeps] == [450, 450, None, None, None, None, 450]


def two_bins(site, **keys):
    for name in ("north", "south"):
        site.bin(name, "cables", {"A": 20.0})
    return site.nose(
        "main", "abc", dict.fromkeys(("north", "south"), smell((0.3, 0.1, 0.2))), **keys
    )


def test_the_command_stops_the_pump_at_once_and_for_good(site, broker):
    nose, heard = two_bins(site, sample_s=60), broker.subscribe()
    daemon, config = site.run(), ("--config", site.write())
    eventually(lambda: 1 in nose.pumps_on())
    assert "draws no air" in granaryd("fumigation", "start", "north", *config).stdout
    assert 1 not in nose.pumps_on()
    assert heard.wait("north/sniff")["quality"] == "fumigation"
    assert "fumigation" in heard.wait("north/prediction/mould")["why"]
    refused = granaryd("sniff", "record", site.folder / "set", "--bin", "north", *config, *LABELS)
    assert "under fumigation" in refused.stderr
    daemon.kill()
    site.sections["nose.main"]["sample_s"] = 1
    daemon = site.run()
    heard.wait("south/sniff", 2)
    assert len(heard.payloads("north/sniff")) == 1
    assert heard.payloads("north/state")[-1]["fumigation"]["by"]
    granaryd("fumigation", "end", "north", "--untreated", *config, check=True)
    heard.wait("north/sniff", quality="ok")
    assert heard.told() == ["fumigation raised", "fumigation cleared"]


def test_it_starts_with_no_daemon_and_no_command_draws_that_air(site, broker, cli):
    nose, config, seen = two_bins(site), ("--config", site.write()), set()
    nose.smells[0] = lambda time_s, own=nose.smells[0]: (seen.update(nose.pumps_on()), own(time_s))[
        1
    ]
    assert cli("fumigation", "start", "north", *config).status == 0
    assert "north, which is under fumigation" in cli("check", "--draw-air", *config).out
    refused = cli("sniff", "record", site.folder / "set", "--bin", "north", *config, *LABELS)
    assert (refused.status, "under fumigation" in refused.err) == (2, True)
    assert "GOES ON" in cli("fumigation", "list", *config).out
    site.sections["bin.renamed"] = site.sections.pop("bin.north")
    heard = broker.subscribe()
    site.run()
    assert "may have a new name" in heard.wait("system/alert")["message"]
    heard.wait("south/sweep", 3)
    assert (heard.events("sniff"), 1 in seen) == ([], False)
    assert cli("fumigation", "end", "north", *config).status == 0
    heard.wait("renamed/sniff")


def test_a_wired_switch_starts_it_but_cannot_end_it(site, broker):
    nose, header = two_bins(site, sample_s=60), site.header()
    site.sections["bus.gpio"] = {"kind": "gpio", "path": "dev", "inputs": {SWITCH_PIN: "low"}}
    site.sections["bin.north"] |= {
        "air": {"fumigation": f"gpio:{SWITCH_PIN}"},
        "sweep_every_s": 600,
    }
    site.sections["bin.south"] = {"layout": "south.csv"}
    heard = broker.subscribe()
    site.run()
    eventually(lambda: 1 in nose.pumps_on())
    header.held_at[SWITCH_PIN] = 0
    eventually(lambda: 1 not in nose.pumps_on(), timeout_s=10)
    assert heard.wait("north/alert")["evidence"]["by"] == "the wired switch"
    eventually(lambda: heard.payloads("north/state")[-1]["fumigation"])
    assert heard.payloads("north/state")[-1]["fumigation"]["by"] == "the wired switch"
    end = "fumigation", "end", "north", "--untreated", "--config", site.write()
    assert "still on" in granaryd(*end).stderr
    del header.held_at[SWITCH_PIN]
    time.sleep(2.5)
    assert (heard.told(), 1 in nose.pumps_on()) == (["fumigation raised"], False)
    granaryd(*end, check=True)
    eventually(lambda: 1 in nose.pumps_on())


def test_a_switch_that_cannot_be_read_keeps_the_pump_off(site, broker):
    two_bins(site)
    (site.folder / "contacts.toml").write_text(
        '[[registers]]\nname = "gas"\nfunction = 2\nstart = 0\nunit = "on_off"\nvalid = [0, 1]\n'
    )
    contacts = site.device("contacts", "cables", "contacts.toml", ContactInputs(lambda: [False]))
    contacts.powered = False
    site.sections["bin.north"]["air"] = {"fumigation": "contacts:gas"}
    heard = broker.subscribe()
    site.run()
    assert heard.wait("north/alert")["sensors"] == ["fumigation"]
    heard.wait("south/sniff")
    assert not heard.payloads("north/sniff")
    contacts.powered = True
    heard.wait("north/sniff")


def test_it_is_in_force_though_the_disk_refuses_it_and_is_stored_later(paper_site):
    store = Storage(paper_site)
    store.store.file.db.execute("PRAGMA query_only = ON")
    assert not store.store.commit(store.monitor.record([SEAL], "tester", store._now()))
    assert list(Ledger(store.store.entries()).sealed()) == ["north"]  # as a reload reads it
    store.store.file.db.execute("PRAGMA query_only = OFF")
    store.read(20)
    store.restart()
    assert list(store.monitor.ledger.sealed()) == ["north"]
