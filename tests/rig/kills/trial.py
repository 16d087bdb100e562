"""One store's life, from an empty folder through kills and power cuts to a last delivery.

A seed fixes each blow's moment, victim and count of disk calls. It cannot fix how threads are
scheduled, so a failure may need a few runs to come again.
"""

import contextlib
import random
import signal
import threading
import time
from collections import Counter

from granaryd.daemon import control
from granaryd.daemon.store.formats import FORMAT_VERSION
from rig.kills import promises
from rig.kills.card import Card
from rig.kills.granary import Granary
from rig.kills.promises import require
from rig.kills.unit import PATIENCE_S, Unit
from rig.old_formats import downgrade
from rig.programs import Mosquitto

MOMENTS = (
    *("start", "migration", "commit", "commit", "entry", "acknowledgement", "alert", "alert"),
    *("drain", "sniff", "reload", "stop", "any time"),
)
VICTIMS = ("main", "wire", "both")
# A kill inside a sync leaves a commit that reads as whole. A cut can still take it after a restart.
OPENING = (("creation", None), ("creation", None), ("sync", False), ("recovery", True))
BROKER_STOP_SHARE, BROKER_START_SHARE = 0.15, 0.4  # of rounds
CHORE_SHARE = 0.4  # of rounds, in which the keeper has an answer shortly before the blow
POLL_S = 0.005


class Life:
    def __init__(self, folder, seed, planted_bug=""):
        self.tally = Counter()
        self._chance = random.Random(seed)
        with contextlib.ExitStack() as parts:
            own = lambda part: parts.enter_context(contextlib.closing(part))  # noqa: E731
            self._broker, self._is_broker_up = own(Mosquitto(folder).start()), True
            self._heard = self._broker.subscribe("-c", "-i", "keeper")
            self._granary = granary = own(Granary(folder, self._broker.url))
            self._card = Card(granary.state_dir, folder)
            self._unit = own(Unit(granary.site.write(), self._card.env, planted_bug))
            self.close = parts.pop_all().close
        self._stored = promises.NO_STORE
        self._chores = []

    def live(self, kills, cuts):
        blows = [False] * kills + [True] * cuts
        self._chance.shuffle(blows)
        opening = list(OPENING)
        while blows:
            moment, is_cut = opening.pop(0) if opening else (self._chance.choice(MOMENTS), None)
            blows.remove(is_cut := is_cut if is_cut in blows else blows[0])
            while not self.strike(moment, "power" if is_cut else self._chance.choice(VICTIMS)):
                moment = self._chance.choice(MOMENTS)
        self.finish()

    def strike(self, moment, victim):
        """One start and one blow. False if the daemon had stopped before the blow fell."""
        chance, unit = random.Random(self._chance.random()), self._unit
        self._granary.change(chance)
        if chance.random() < (BROKER_STOP_SHARE if self._is_broker_up else BROKER_START_SHARE):
            self._set_broker(not self._is_broker_up)
        if moment == "migration" and not self._stored.stream:
            moment = "creation"
        self._run_until(moment, chance)
        self._card.freeze_before()
        self.tally["blows inside a disk call"] += unit.is_frozen
        require(moment == "stop" or not unit.has_ended, "no hang or crash", self._log())
        killed = unit.kill(victim)
        if killed == "wire" and moment == "reload" and not unit.ends_within(2):
            killed = unit.kill("both")  # that wire process was being replaced anyway
        has_landed = unit.wait() != 0
        for chore in self._chores:
            chore.join()
        if victim == "power":
            self._card.cut_power(chance)
            self._granary.header.levels.clear()  # the relay board has a supply of its own
        else:
            unit.start("off")
            require(unit.wait() == 0, "pins off", self._log())
        self._check(was_cut=victim == "power")
        if has_landed:
            self.tally["cuts" if victim == "power" else f"kills of {killed}"] += 1
            self.tally[f"blows during {moment}"] += 1
        return has_landed

    def finish(self):
        self._set_broker(True)
        self._start()
        self._wait_for("all delivered", self._is_drained)
        self._wait_for("active is open", self._is_active_what_is_open)
        self._unit.signal_all(signal.SIGTERM)
        require(self._unit.wait() == 0, "no hang or crash", self._log())
        self._check(was_cut=False)
        self._wait_for("all delivered", lambda: len(self._firsts()) == len(self._stored.events))
        self._check(was_cut=False)
        alerts = [each for each in self._firsts().values() if "severity" in each]
        require(alerts == self._stored.alerts, "no event lost", "the alerts differ")
        self.tally.update(
            {
                "events": len(self._stored.events),
                "repeated deliveries": len(self._heard.events()) - len(self._stored.events),
                "alerts raised": len({each["id"] for each in alerts}),
                "entries confirmed": len(self._granary.entries),
                "acknowledgements confirmed": len(self._granary.acknowledged_ids),
                "files harmed by cuts": self._card.harmed_files,
            }
        )

    def _run_until(self, moment, chance):
        granary, card = self._granary, self._card
        if moment == "migration" and self._stored.version == FORMAT_VERSION:
            downgrade(granary.state_dir, chance.choice([3, 4]))
            card.trust_all()
        if moment in ("creation", "migration", "start"):
            reach = 2 if moment == "creation" else 1
            self._aim(chance, most_calls=70 * reach, most_syncs=6 * reach)
            self._unit.start()
            return self._await_freeze(chance.uniform(0, 0.3) if chance.random() < 0.2 else 3)
        if moment in ("sync", "recovery"):
            self._set_broker(True)
            if moment == "sync":
                self._start()
            card.freeze_before(sync=1)
            if moment == "recovery":
                self._unit.start()
            return self._await_freeze(3)
        if moment == "drain":
            self._set_broker(False)
            self._start()
            time.sleep(chance.uniform(0.3, 1.5))
            self._unit.signal_all(signal.SIGSTOP)  # so that its next attempt finds the broker
            self._set_broker(True)
            self._unit.signal_all(signal.SIGCONT)
            self._wait_for("all delivered", self._is_connected)
        else:
            self._start()
        for chore in (granary.enter, granary.acknowledge):
            if chance.random() < CHORE_SHARE:
                chore()
        match moment:
            case "any time":
                self._in_background(chance.choice([granary.enter, granary.acknowledge]))
                time.sleep(chance.uniform(0, 2.5))
                if self._is_broker_up and chance.random() < 0.5:
                    self._set_broker(False)
                    self._set_broker(True)
                return None
            case "sniff":
                self._wait_for("no hang or crash", lambda: granary.is_pin_on)
                return time.sleep(chance.uniform(0, 1.1))
            case "drain" if chance.random() < 0.5:
                return None
            case "commit" | "entry" | "acknowledgement":
                time.sleep(chance.uniform(0, 1.2))
        self._aim(chance, most_calls=50, most_syncs=3)
        chores = {
            "entry": granary.enter,
            "acknowledgement": granary.acknowledge,
            "alert": granary.raise_alert,
            "reload": granary.reload,
            "stop": lambda: self._unit.signal_all(signal.SIGTERM),
        }
        if moment in chores:
            self._in_background(chores[moment])
        is_brief = moment in ("reload", "stop") and chance.random() < 0.5
        return self._await_freeze(chance.uniform(0, 0.2) if is_brief else 3)

    def _aim(self, chance, most_calls, most_syncs):
        if chance.random() < 0.5:
            self._card.freeze_before(call=chance.randint(1, most_calls))
        else:
            self._card.freeze_before(sync=chance.randint(1, most_syncs))

    def _await_freeze(self, most_s):
        give_up_s, unit = time.monotonic() + most_s, self._unit
        while time.monotonic() < give_up_s and not (unit.is_frozen or unit.has_ended):
            time.sleep(POLL_S)

    def _in_background(self, chore):
        self._chores = [threading.Thread(target=chore)]
        self._chores[0].start()

    def _start(self):
        self._unit.start()
        self._wait_for("no hang or crash", lambda: "READY=1" in self._unit.notifications.news())

    def _set_broker(self, is_up):
        if is_up != self._is_broker_up:
            self._broker.start() if is_up else self._broker.stop()
            self._is_broker_up = is_up
            self.tally["restarts of Mosquitto"] += is_up

    def _check(self, was_cut):
        granary, before = self._granary, self._stored
        self._card.catch_up()
        granary.check_pumps()
        require("Traceback" not in self._unit.log_path.read_text(), "no hang or crash", self._log())
        self._stored = stored = promises.read_store(granary.state_dir)
        promises.check_kept(stored, self._firsts(), granary.entries, granary.acknowledged_ids)
        promises.open_ids(stored.alerts)
        # A cut may take a commit whose sync never ended, since nobody was told of it.
        if not was_cut:
            require(before.events.items() <= stored.events.items(), "no event lost", "after a kill")
            require(before.stream in (None, stored.stream), "one stream", stored.stream)

    def _firsts(self):
        return promises.first_arrivals(self._heard.events())

    def _status(self):
        require(status := self._granary.ask(control.Status()), "no hang or crash", self._log())
        return status

    def _is_connected(self):
        return self._status()["broker"]["connected"]

    def _is_drained(self):
        return len(self._firsts()) > len(self._stored.events)

    def _is_active_what_is_open(self):
        """By the broker, by the daemon and by the events. They differ while a change travels."""
        topics = self._broker.retained()
        active = {topic.rpartition("/")[2] for topic in topics if "/active/" in topic}
        told = promises.open_ids(each for each in self._firsts().values() if "severity" in each)
        return active == told == {each["id"] for each in self._status()["alerts"]}

    def _wait_for(self, promise, condition):
        give_up_s = time.monotonic() + PATIENCE_S
        while not condition():
            require(time.monotonic() < give_up_s, promise, self._log())
            time.sleep(POLL_S)

    def _log(self):
        return self._unit.log_path.read_text()[-2000:]
