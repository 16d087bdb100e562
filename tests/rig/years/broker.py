"""A model of a broker, and of the daemon's connection to it."""

import re
from functools import partial

from granaryd.daemon.mqtt.post import Message
from rig.years.world import HaltError

NOTICED_AFTER_S, RECONNECT_S = 30.0, 5.0


class Broker:
    """`hear` is a subscriber that misses nothing that the broker takes."""

    def __init__(self, world, hear):
        self.world, self._hear = world, hear
        self.retained, self.outages = {}, 0
        self.connection = None
        self.mishap = None  # at the next event: "ack", "message" or "halt"

    @property
    def is_connected(self):
        return bool(self.connection and self.connection.link and self.connection.link.is_alive)

    def take(self, message):
        if message.retain and message.payload:
            self.retained[message.topic] = message.payload
        elif message.retain:
            self.retained.pop(message.topic, None)
        self._hear(message)

    def go_down(self):
        self.outages += 1
        if self.connection:
            self.connection.lose()

    def come_up(self, has_forgotten):
        self.outages -= 1
        if has_forgotten:
            self.retained.clear()
        if self.connection:
            self.world.after(RECONNECT_S, self.connection.start)


class Connection:
    def __init__(self, broker, address, client_id, will, listener, post):
        self._broker, self._will, self._listener, self._post = broker, will, listener, post
        self.link, broker.connection = None, self

    def start(self):
        if self._broker.connection is not self or self.link:
            return
        if self._broker.outages:
            self._post(partial(self._listener.trouble_changed, "it cannot be reached"))
        else:
            self.link = Link(self._broker, self, self._listener, self._post)
            self._post(partial(self._listener.connection_changed, self.link))
            self._post(partial(self._listener.trouble_changed, None))

    def after(self, delay_s, action):
        waiting = [action]
        self._broker.world.after(delay_s, lambda: waiting and self._post(action))
        return waiting.clear

    def lose(self):
        """The daemon goes on sending into the void, until it notices."""
        if self.link and self.link.is_alive:
            self.link.is_alive = False
            self._broker.take(self._will)
            self._broker.world.after(NOTICED_AFTER_S, self._notice)

    def close(self):
        self.lose()
        self._broker.connection = None

    def _notice(self):
        self.link = None
        self._post(partial(self._listener.connection_changed, None))
        self._broker.world.after(RECONNECT_S, self.start)


class Link:
    def __init__(self, broker, connection, listener, post):
        self._broker, self._connection = broker, connection
        self._listener, self._post, self.is_alive = listener, post, True

    def publish(self, message, settled=None):
        broker, mishap = self._broker, None
        if not self.is_alive:
            return
        if not message.retain:
            mishap, broker.mishap = broker.mishap, None
        if mishap != "message":
            broker.take(message)
        if mishap == "halt":
            raise HaltError(0.0)
        if mishap:
            self._connection.lose()
        elif settled:
            self._post(partial(settled, None))

    def subscribe(self, filters, settled=None, keep_retain=False):
        wanted = re.compile("|".join(filters).replace("+", "[^/]+"))
        for topic, payload in self._broker.retained.items() if self.is_alive else ():
            if wanted.fullmatch(topic):
                self._post(partial(self._listener.hear, Message(topic, payload, retain=True)))
        if settled and self.is_alive:
            self._post(partial(settled, None))

    def unsubscribe(self, filters):
        pass
