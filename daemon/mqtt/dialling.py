"""From an address to a session that the broker has accepted, or to the reason why not."""

import contextlib
import select
import socket
import ssl
import time
from typing import Any, NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, LogLevel, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from granaryd.daemon.config.schema import Broker
from granaryd.daemon.mqtt.credentials import read_password, tls_context
from granaryd.daemon.mqtt.post import BrokerError, Message

KEEPALIVE_S = 30
WELCOME_S = 10.0  # for each of TCP, TLS and the broker's answer
LARGEST_HEARD_BYTES = 2**22
V5, V311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311
NOT_YET_VALID, EXPIRED, OTHER_NAMES = 9, 10, (62, 64)  # OpenSSL's codes
WRONG_VERSION, WRONG_LOGIN = 0x84, (0x86, 0x87)  # MQTT's
CHECK_BROKER = "Start it, and check mqtt.url and the network."
READ_ITS_LOG = "Read the broker's log."
CHECK_OUR_CERTIFICATE = "Check mqtt.certificate_file: the broker may want one, or another."


class Session(NamedTuple):
    client: Client
    terms: Properties  # what the broker announced


class _UnwelcomeError(BrokerError):
    """It may only be that the broker does not know this version of MQTT."""


class _Client(Client):
    """It is handed its socket. paho would go through any proxy that the environment names."""

    def __init__(self, client_id: str, protocol: MQTTProtocolVersion, line: socket.socket) -> None:
        self._line = line
        version = CallbackAPIVersion.VERSION2
        super().__init__(version, client_id, protocol=protocol, reconnect_on_failure=False)

    def _create_socket(self) -> socket.socket:
        return self._line


def dial(broker: Broker, client_id: str = "", will: Message | None = None) -> Session:
    """MQTT 5 is tried first, since only that says when a message is refused."""
    if broker.version:
        return _dial(broker, client_id, will, V5 if broker.version == "5" else V311)
    with contextlib.suppress(_UnwelcomeError):
        return _dial(broker, client_id, will, V5)
    hang_up(_dial(broker, client_id, None, V311).client)
    with contextlib.suppress(_UnwelcomeError):  # it may just have come back from a hang
        return _dial(broker, client_id, will, V5)
    return _dial(broker, client_id, will, V311)


def turn(client: Client, wait_s: float, *wakers: int) -> None:
    """One turn of paho's loop. Its own would open a TCP port, and die of any exception."""
    if not (line := client.socket()):
        return
    if not (isinstance(line, ssl.SSLSocket) and line.pending()):
        poll = select.poll()
        poll.register(line.fileno(), select.POLLIN | select.POLLOUT * client.want_write())
        for each in wakers:
            poll.register(each, select.POLLIN)
        poll.poll(1000 * wait_s)
    client.loop_read()
    client.loop_write()
    client.loop_misc()


def hang_up(client: Client) -> None:
    """With no goodbye, so that the broker sends the will."""
    if line := client.socket():
        line.close()


def _dial(
    broker: Broker, client_id: str, will: Message | None, protocol: MQTTProtocolVersion
) -> Session:
    password = read_password(broker)
    client = _Client(client_id, protocol, _open_line(broker))
    client.max_inflight_messages = 0  # the link keeps its own window
    if broker.username:
        client.username_pw_set(broker.username, password)  # type: ignore[arg-type]
    if will:
        client.will_set(will.topic, will.payload, will.qos, will.retain)
    try:
        return Session(client, _greet(client, broker))
    except BaseException:
        hang_up(client)
        raise


def _greet(client: Client, broker: Broker) -> Properties:
    answers: list[tuple[ReasonCode, Any]] = []
    errors: list[str] = []  # paho tells of a TLS alert only in its log
    client.on_connect = lambda *said: answers.append(said[3:])
    client.on_log = lambda *said: errors.extend(said[3:] * (said[2] == LogLevel.MQTT_LOG_ERR))
    wishes = None
    if client.protocol == V5:
        wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        wishes.MaximumPacketSize = LARGEST_HEARD_BYTES
    client.connect(broker.host, broker.port, KEEPALIVE_S, properties=wishes)
    give_up_s = time.monotonic() + WELCOME_S
    while not answers and client.socket() and (left_s := give_up_s - time.monotonic()) > 0:
        turn(client, left_s)
    client.on_log = None
    if answers:
        reason, terms = answers[0]
        if not reason.is_failure:
            return terms  # type: ignore[no-any-return]
        kind = _UnwelcomeError if reason.value == WRONG_VERSION else BrokerError
        cure = "Check mqtt.username and the password, or the client certificate."
        raise kind(f"it refused us ({reason})", cure if reason in WRONG_LOGIN else READ_ITS_LOG)
    if client.socket():
        problem = "it takes the connection, but does not answer"
        raise _UnwelcomeError(problem, "Restart it, and check the port in mqtt.url.")
    if any("ALERT" in each for each in errors):
        raise BrokerError("it refused us during TLS", CHECK_OUR_CERTIFICATE)
    cure = CHECK_OUR_CERTIFICATE if broker.tls else "If that port speaks TLS, use mqtts://."
    raise _UnwelcomeError("it hung up with no answer", f"{cure} {READ_ITS_LOG}")


def _open_line(broker: Broker) -> socket.socket:
    context = tls_context(broker) if broker.tls else None
    try:
        line = socket.create_connection((broker.host, broker.port), WELCOME_S)
    except OSError as error:
        problem = f"it cannot be reached ({error.strerror or error})"
        raise BrokerError(problem, CHECK_BROKER) from None
    # Otherwise the second of two messages waits some 40 ms for the first one's ACK.
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        return context.wrap_socket(line, server_hostname=broker.host) if context else line
    except ssl.SSLCertVerificationError as error:
        raise _distrust(error) from None
    except TimeoutError:
        problem = "it takes the connection, but never finishes TLS"
        raise BrokerError(problem, "Restart it, and check that this port speaks TLS.") from None
    except OSError as error:
        problem = f"TLS failed ({getattr(error, 'reason', None) or error.strerror})"
        cure = f"Check that this port speaks TLS 1.2 or later. {CHECK_OUR_CERTIFICATE}"
        raise BrokerError(problem, cure) from None


def _distrust(error: ssl.SSLCertVerificationError) -> BrokerError:
    clock = f"this machine's clock, which says {time.strftime('%Y-%m-%d', time.gmtime())}"
    if error.verify_code == NOT_YET_VALID:
        cure = "The clock is probably in the past. Set it, or give the Pi a time server."
        return BrokerError(f"its certificate is not yet valid by {clock}", cure)
    if error.verify_code == EXPIRED:
        cure = "Renew the certificate, or set the clock."
        return BrokerError(f"its certificate has expired by {clock}", cure)
    if error.verify_code in OTHER_NAMES:
        cure = "Write a name in mqtt.url that the certificate lists."
        return BrokerError("its certificate is for another host", cure)
    cure = "Name its authority's certificate in mqtt.ca_file."
    return BrokerError(f"its certificate is not trusted ({error.verify_message})", cure)
