"""A broker inside the demo, on loopback, and the demo's own subscriber."""

import asyncio
import contextlib
import json
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

from granaryd.daemon.config.schema import Broker
from granaryd.daemon.errors import InputError
from granaryd.daemon.mqtt.post import BrokerError
from granaryd.daemon.mqtt.visit import visit

START_S = 10.0


@contextlib.contextmanager
def embedded_broker() -> Iterator[str]:
    """Gives its URL."""
    import amqtt.broker

    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": address}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }

    async def start() -> amqtt.broker.Broker:
        broker = amqtt.broker.Broker(settings)
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result(START_S)
    try:
        yield f"mqtt://{address}"
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(START_S)


@contextlib.contextmanager
def subscribed(broker: Broker, topics: str, show: Callable[[str, Any], None]) -> Iterator[None]:
    """Shows live messages only: what the broker has retained is an earlier demo's."""

    def hear(topic: str, payload: bytes) -> None:
        text = payload.decode()
        show(topic, json.loads(text) if text.startswith("{") else text or None)

    try:
        with visit(broker, topics, hear):
            yield
    except BrokerError as error:
        cure = "Start it and check the URL, or leave --broker out."
        raise InputError("--broker", "", f"cannot use {broker} ({error.problem})", cure) from error
