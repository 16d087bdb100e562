"""Keeping a connection to the broker, from a thread of its own."""

import logging
import socket
import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from granaryd.daemon.config.schema import Broker

KEEPALIVE_S = 30
FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 10.0

log = logging.getLogger(__name__)


def make_client(broker: Broker, client_id: str = "") -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
    if broker.username:
        client.username_pw_set(broker.username, broker.password)
    if broker.tls:
        client.tls_set()
    # Otherwise the second of two messages waits some 40 ms for the first one's ACK.
    client.on_socket_open = lambda _client, _data, sock: _send_at_once(sock)
    return client


def _send_at_once(sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Connection:
    """Each attempt gets a new client, so that paho never resends anything out of its turn.

    `prepare` sets a client's will and callbacks. `changed` gets the client, or None on its loss.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        prepare: Callable[[Client], None],
        changed: Callable[[Client | None], None],
    ) -> None:
        self._broker = broker
        self._client_id = client_id
        self._prepare = prepare
        self._changed = changed
        self._stopping = threading.Event()
        self._retry_s = FIRST_RETRY_S
        self._trouble = ""

    def start(self) -> None:
        threading.Thread(target=self._keep_up, daemon=True).start()

    def stop_retrying(self) -> None:
        self._stopping.set()

    def _keep_up(self) -> None:
        while not self._stopping.is_set():
            trouble = self._connect_until_lost()
            if trouble != self._trouble and not self._stopping.is_set():
                log.warning(
                    "Broker %s: %s. Events are kept until it is back.", self._broker, trouble
                )
            self._trouble = trouble
            self._stopping.wait(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def _connect_until_lost(self) -> str:
        trouble = "connection lost"

        def on_connect(client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
            nonlocal trouble
            if reason.is_failure:
                trouble = f"refused us ({reason})"
                return
            log.info("Connected to broker %s.", self._broker)
            self._retry_s, self._trouble = FIRST_RETRY_S, ""
            self._changed(client)

        client = make_client(self._broker, self._client_id)
        client.on_connect = on_connect
        self._prepare(client)
        try:
            client.connect(self._broker.host, self._broker.port, KEEPALIVE_S)
        except OSError as error:
            hint = "; check that this port speaks TLS" if self._broker.tls else ""
            return f"{error.strerror or error}{hint}"
        client.loop_start()
        # Its thread ends with the connection, even when no callback says so.
        if thread := client._thread:
            thread.join()
        self._changed(None)
        return trouble
