"""A broker inside the demo, on loopback, and the demo's own subscriber."""

import asyncio
import contextlib
import json
import queue
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

from granaryd.daemon.config.schema import Broker
from granaryd.daemon.errors import InputError
from granaryd.daemon.mqtt.connection import make_client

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
    refusals: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def on_message(_client: Any, _data: Any, message: Any) -> None:
        if not message.retain:
            text = message.payload.decode()
            show(message.topic, json.loads(text) if text.startswith("{") else text or None)

    client = make_client(broker)
    client.on_message = on_message
    client.on_connect = lambda client, _, __, reason, ___: (
        refusals.put(str(reason)) if reason.is_failure else client.subscribe(topics, 1)
    )
    client.on_subscribe = lambda *_: refusals.put(None)
    try:
        client.connect(broker.host, broker.port)
        client.loop_start()
        refusal = refusals.get(timeout=START_S)
    except (OSError, queue.Empty) as error:
        refusal = getattr(error, "strerror", "") or str(error) or "no answer"
    if refusal:
        cure = "Start it and check the URL, or leave --broker out."
        raise InputError("--broker", "", f"cannot use {broker} ({refusal})", cure)
    try:
        yield
    finally:
        client.disconnect()
        client.loop_stop()
