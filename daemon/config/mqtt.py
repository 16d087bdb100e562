"""The section [mqtt]: where the broker is, and how to be known to it."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from granaryd.daemon.config.schema import Broker, MqttSection
from granaryd.daemon.errors import InputError

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def plan_broker(section: MqttSection, path: Path) -> Broker:
    return parse_broker(section.url, path, "mqtt.url")


def parse_broker(url: str, origin: Path | str, place: str = "") -> Broker:
    try:
        parts = urlsplit(url)
        if parts.scheme in DEFAULT_PORTS and parts.hostname and parts.path in ("", "/"):
            return Broker(
                host=parts.hostname.encode("idna").decode(),
                port=parts.port or DEFAULT_PORTS[parts.scheme],
                tls=parts.scheme == "mqtts",
                username=parts.username and unquote(parts.username),
                password=parts.password and unquote(parts.password),
            )
    except ValueError:
        pass
    cure = "Write mqtt://HOST:PORT or mqtts://HOST:PORT, with USER:PASSWORD@ before HOST if needed."
    raise InputError(origin, place, "not a broker's URL", cure)
