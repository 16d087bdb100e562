"""The real store and publisher in this process, with no wires. The caller is the main thread."""

import contextlib
import queue
import time

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.load import load_config
from granaryd.daemon.mqtt import connection, dialling, link, refusals
from granaryd.daemon.mqtt.publisher import Publisher
from granaryd.daemon.records import Event, Update
from granaryd.daemon.store.writer import Store

HASTE = [
    (connection, {"FIRST_RETRY_S": 0.02, "LONGEST_RETRY_S": 0.1, "STEADY_S": 1.5}),
    (link, {"ACKNOWLEDGE_S": 1.0, "ECHO_S": 0.7, "TURN_S": 0.05}),
    (dialling, {"WELCOME_S": 0.7}),
    (refusals, {"FIRST_RETRY_S": 0.05, "LONGEST_RETRY_S": 0.2}),
]


def hasten(monkeypatch):
    """Shortens every wait for a broker."""
    for module, times_s in HASTE:
        for name, time_s in times_s.items():
            monkeypatch.setattr(module, name, time_s)


@contextlib.contextmanager
def closing_all():
    """Gives a function that takes a thing to be closed at the end."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


class Outpost:
    def __init__(self, config_path, inbox=None):
        self.config, self.now = load_config(config_path), Clock().now
        self.config.state_dir.mkdir(exist_ok=True)
        self.store, self.inbox = Store(self.config), inbox or queue.SimpleQueue()
        self.publisher = Publisher(self.config, self.store, self.inbox.put, None, self.now)
        self.publisher.use(self.config)

    def start(self):
        self.publisher.start()
        return self

    def apply(self, update):
        self.publisher.publish(update, self.store.commit(update))

    def raise_alerts(self, count=1, bin_name="north", size=0):
        events = [Event(bin_name, "alert", self.now(), {"id": "a", "message": "x" * size})] * count
        self.apply(Update(events))

    def run_until(self, condition, timeout_s=20):
        deadline_s = time.monotonic() + timeout_s
        while not (result := condition()):
            assert time.monotonic() < deadline_s, f"not so, and trouble is {self.publisher.trouble}"
            with contextlib.suppress(queue.Empty):
                self.inbox.get(timeout=0.02)()
        return result

    def run_for(self, duration_s):
        end_s = time.monotonic() + duration_s
        self.run_until(lambda: time.monotonic() > end_s, 2 * duration_s + 20)

    def await_trouble(self, words):
        self.run_until(lambda: words in (self.publisher.trouble or ""))
        return self.publisher.trouble

    def await_drained(self):
        publisher = self.publisher
        self.run_until(
            lambda: (
                publisher.is_connected
                and not (publisher.is_sending or publisher.trouble)
                and not self.store.outbox(0, 1)
            )
        )

    def close(self):
        self.publisher.close()
        self.store.close()
