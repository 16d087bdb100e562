"""A Pi's clock, which boots in the past and jumps."""

import contextlib
from concurrent import futures

import pytest

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.load import load_config
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Release, Result, Seal
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.redating import redate
from granaryd.daemon.lots.site_rules import unpumped_bins
from granaryd.daemon.records import Moment, time_of
from granaryd.daemon.service import open_service
from granaryd.daemon.stopwatch import Stopwatch
from granaryd.daemon.store.writer import Store
from granaryd.daemon.timekeeper import Timekeeper
from rig.storage import DAY_S, HOUR_S, Storage
from rig.years.world import PiClock, World

YEAR_S, START_S = 365 * DAY_S, 1.8e9


class Pi:
    """`wrong_s` is how far its clock is ahead of the truth."""

    def __init__(self, has_ntp, wrong_s=0.0):
        self.true_s, self.boots, self.memory = START_S, 0, {}
        self.boot(0, wrong_s, has_ntp)

    def boot(self, off_s, wrong_s, has_ntp=False):
        self.true_s, self.up_s, self.boots = self.true_s + off_s + 30, 30.0, self.boots + 1
        self.wrong_s, self.has_ntp = wrong_s, has_ntp
        self.restart()

    def restart(self):
        self.keeper = Timekeeper(self.memory, self.read(), str(self.boots))
        self.run(0)

    def read(self):
        return Moment(self.up_s, self.true_s + self.wrong_s, self.has_ntp)

    def set(self, wrong_s, by_ntp=False):
        self.wrong_s, self.has_ntp = wrong_s, by_ntp
        return self.run(0)

    def run(self, for_s):
        """Gives how far the daemon's time is then ahead of the truth."""
        self.true_s, self.up_s = self.true_s + for_s, self.up_s + for_s
        self.keeper.review(self.read())
        self.memory = self.keeper.saved(self.up_s)
        self.now = self.keeper.now(self.read())
        return round(self.now.utc_s - self.true_s)


@pytest.mark.parametrize("wrong_s", [-30 * DAY_S - HOUR_S, -START_S])
def test_after_a_boot_in_the_past_time_goes_on_from_the_record_until_ntp_answers(wrong_s):
    pi = Pi(has_ntp=True)
    pi.boot(30 * DAY_S, wrong_s)
    assert (pi.run(DAY_S), pi.now.clock_trusted) == (-30 * DAY_S, False)
    assert (pi.set(0, by_ntp=True), pi.now.clock_trusted) == (0, True)


def test_a_clock_with_a_battery_counts_an_outage_unless_it_is_wild():
    pi = Pi(has_ntp=False)
    pi.boot(90 * DAY_S, 0)
    assert pi.run(0) == 0
    pi.boot(0, 20 * YEAR_S)
    assert pi.run(YEAR_S) == 0


@pytest.mark.parametrize("wrong_s", [2 * HOUR_S, -DAY_S, 200 * DAY_S, 10 * YEAR_S, -10 * YEAR_S])
def test_time_that_ntp_has_set_is_not_given_up_for_a_stray_step_or_a_restart(wrong_s):
    pi = Pi(has_ntp=True)
    assert (pi.set(wrong_s), pi.run(YEAR_S), pi.now.clock_trusted) == (0, 0, False)
    pi.restart()
    assert pi.run(DAY_S) == 0
    pi.boot(0, wrong_s)  # the wrong time was saved
    assert (pi.run(600), pi.set(0, by_ntp=True)) == (0, 0)


@pytest.mark.parametrize(("wrong_s", "is_believed"), [(-99 * DAY_S, True), (9 * YEAR_S, False)])
def test_ntp_that_contradicts_itself_must_insist_for_a_day(wrong_s, is_believed):
    pi = Pi(has_ntp=True)
    assert (pi.set(wrong_s, by_ntp=True), pi.run(23 * HOUR_S)) == (0, 0)
    assert pi.run(HOUR_S) == wrong_s * is_believed
    assert (pi.set(0, by_ntp=True), pi.run(DAY_S))[1] == 0


def test_without_ntp_a_hand_is_believed_after_an_hour_and_a_large_undoing_when_accepted():
    pi = Pi(has_ntp=False)
    assert pi.set(300) == 300
    assert (pi.set(200 * DAY_S), pi.run(1800), pi.set(0)) == (300, 300, 0)
    assert (pi.set(200 * DAY_S), pi.run(HOUR_S)) == (0, 200 * DAY_S)
    assert (pi.set(0), pi.run(DAY_S)) == (200 * DAY_S, 200 * DAY_S)
    assert pi.keeper.dispute(pi.read()) == (-200 * DAY_S, DAY_S)
    assert (pi.keeper.accept(pi.read()), pi.run(0)) == (-200 * DAY_S, 0)


@pytest.mark.parametrize(("wrong_s", "by_ntp"), [(-START_S, False), (-3 * YEAR_S, True)])
def test_the_first_setting_of_a_new_pi_is_believed_at_once(wrong_s, by_ntp):
    assert Pi(has_ntp=False, wrong_s=wrong_s).set(0, by_ntp) == 0


def test_what_is_learnt_counts_an_outage_once_ntp_tells_its_length():
    stopwatch = Stopwatch((5.0, Moment(999, START_S, True)))
    assert stopwatch.day(Moment(0, START_S, False)) == 5
    assert stopwatch.day(Moment(DAY_S, START_S + 31 * DAY_S, True)) == 36
    assert stopwatch.day(Moment(2 * DAY_S, START_S + 99 * DAY_S, True)) == 37


def leap(store, days, by_ntp):
    store.wall_offset_s, store.clock_trusted = store.wall_offset_s + days * DAY_S, by_ntp
    return store._commit(store.monitor.leap(days * DAY_S, store._now()))


def test_a_store_that_is_lost_in_1970_goes_on_from_its_last_entry(paper_site):
    store = Storage(paper_site)
    store.clock_trusted = False
    store.load()
    store.store.close()
    store.store.file.path.unlink()
    clock = PiClock(world := World(start_utc_s=0.0))
    world.step(30.0)
    with contextlib.closing(Store(store.config, clock)) as saved:
        assert 0 < clock.kept_now(saved.memory()).utc_s - store.now_s < 60
        assert min(each.recorded_s for each in saved.entries()) == store.now_s
        ledger, by_ntp = Ledger(saved.entries()), Moment(60.0, store.now_s + YEAR_S, True)
        leap_s = Timekeeper(saved.memory(), clock.now(), clock.boot_id).review(by_ntp)
        assert redate(ledger, by_ntp, leap_s).lot("one").load.at_s == store.now_s


def test_ntp_redates_what_was_entered_before_it_answered(paper_site):
    store = Storage(paper_site, bins=("north", "south"))
    store.clock_trusted = False
    store.wait(0.1)
    store.load("wheat", 15)
    store.enter(Seal(bin="south", days=5), Result(lot="one", sugar_pct=1, at_s=store.now_s - 9))
    assert leap(store, 20, by_ntp=True) == []
    store.restart()
    assert store.read(20) == []
    assert store.monitor.ledger.lot("one").load.at_s == store.now_s
    assert store.monitor.ledger.sealed()["south"].planned_end_s == store.now_s + 5 * DAY_S
    assert store.monitor.ledger.deeds[3].at_s == store.ago_s(20) - 9


@pytest.mark.parametrize("by_ntp", [False, True])
def test_no_leap_cuts_an_airing_short(paper_site, by_ntp):
    store = Storage(paper_site)
    store.enter(Seal(bin="north", days=5))
    store.wait(4)
    store.enter(Release(bin="north"))
    leap(store, 0.1, by_ntp=False)
    leap(store, 3, by_ntp)
    held = [unpumped_bins(store.monitor.ledger, store.config, store.ago_s(-k)) for k in (0.9, 1.1)]
    assert held == [{"north"}, set()]


class SetClock(Clock):
    def __init__(self, boot_id, utc_s, is_trusted):
        super().__init__()
        self.boot_id, self._booted_s = boot_id, super().monotonic_s()
        self.set(utc_s, is_trusted)

    def set(self, utc_s, is_trusted):
        self._setting = utc_s - self.monotonic_s(), is_trusted

    def monotonic_s(self):
        return super().monotonic_s() - self._booted_s

    def now(self):
        (offset_s, is_trusted), monotonic_s = self._setting, self.monotonic_s()
        return Moment(monotonic_s, offset_s + monotonic_s, is_trusted)


def test_a_power_cut_damages_the_clock_and_the_files(site, broker, cli):
    """https://github.com/guysoft/OctoPi/issues/606
    https://github.com/HomeSmartMesh/IoT_Frameworks/issues/26
    """
    site.bin("north", "cables", {"A": 20.0, "B": 21.0})
    heard, state = broker.subscribe(), site.folder / "state"
    at_10_17_s, at_10_50_s, at_14_s = (START_S + 60 * each for each in (617, 650, 840))

    def run(clock, steps):
        with open_service(load_config(site.write()), clock) as service:
            done = futures.ThreadPoolExecutor(1).submit(steps)
            done.add_done_callback(lambda _: service.stop())
            service.run()
            left = {each: each.read_bytes() for each in state.glob("store.sqlite*")}
        done.result()
        return left

    def after_the_cut():
        heard.wait("north/sweep", 2, clock_trusted=False)
        assert "33 minutes behind" in cli("status", "--config", site.write()).out
        clock.set(at_14_s, True)
        heard.wait_more("north/sweep", 3)
        clock.set(at_14_s - YEAR_S, False)
        heard.wait_more("north/sweep", 2)
        clock.set(at_14_s + 3 * DAY_S, False)
        assert "forward by 3 days" in cli("clock", "accept", "--config", site.write()).out
        heard.wait_more("north/sweep", 1)

    left = run(SetClock("1", at_10_50_s, True), lambda: heard.wait("north/sweep", 2))
    for path, content in left.items():
        path.write_bytes(content + (b'{"t":21.' + bytes(40)) * path.name.endswith("-wal"))
    run(clock := SetClock("2", at_10_17_s, False), after_the_cut)

    events = list({each["seq"]: each for each in heard.events()}.values())
    assert heard.told() == []
    assert [each["seq"] for each in events] == list(range(1, len(events) + 1))
    assert len({each["stream"] for each in events}) == 1
    times_s = [time_of(each["time"]) for each in events]
    assert times_s == sorted(times_s)
    assert any(at_14_s <= each < at_14_s + 60 for each in times_s)
    assert len(events) <= clock.monotonic_s() + 8  # one a second, and one for each leap
    assert StoredHistory(state).count("north", "sweep", 0, 2 * START_S) >= len(events)
