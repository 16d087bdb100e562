"""The section [mqtt]: where the broker is, and how to be known to it."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from granaryd.daemon.config.schema import Broker, MqttSection
from granaryd.daemon.config.secret_paths import plan_secret
from granaryd.daemon.errors import InputError

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
TLS_KEYS = ("ca_file", "certificate_file", "key_file")
FILE_KEYS = ("password_file", *TLS_KEYS)
LOGIN_KEYS = ("version", "username", *FILE_KEYS)


def plan_broker(section: MqttSection, path: Path) -> Broker:
    """The files are not read here, since only the daemon's user may be able to."""
    broker = parse_broker(section.url, path, "mqtt.url")
    _check(section, broker, path)
    files = {key: plan_secret(name, path) for key in FILE_KEYS if (name := getattr(section, key))}
    return replace(
        broker,
        username=section.username or broker.username,
        version=section.version,
        commands=section.commands,
        commands_may_start_pumps=section.commands_may_start_pumps,
        **files,
    )


def parse_broker(url: str, origin: Path | str, place: str = "") -> Broker:
    try:
        parts = urlsplit(url)
        # A raw ? or # in a password would make the start of it pass for the host and port.
        is_bare = parts.path in ("", "/") and not {"?", "#"} & set(url)
        if parts.scheme in DEFAULT_PORTS and parts.hostname and is_bare:
            return Broker(
                host=parts.hostname.encode("idna").decode(),
                port=parts.port or DEFAULT_PORTS[parts.scheme],
                tls=parts.scheme == "mqtts",
                username=parts.username and unquote(parts.username),
                password=parts.password and unquote(parts.password),
            )
    except ValueError:
        pass
    cure = (
        "Write mqtt://HOST:PORT or mqtts://HOST:PORT. If USER:PASSWORD@ stands before HOST, "
        "percent-encode any of @:/#?%[] in them."
    )
    raise InputError(origin, place, "not a broker's URL", cure)


def _check(section: MqttSection, in_url: Broker, path: Path) -> None:
    def refuse(key: str, problem: str, cure: str) -> InputError:
        return InputError(path, f"mqtt.{key}", problem, cure)

    if section.username and in_url.username:
        raise refuse("username", "the URL names a user too", "Take that out of the URL.")
    if section.password_file and in_url.password:
        raise refuse("password_file", "the URL holds a password too", "Take that out of the URL.")
    if (section.password_file or in_url.password) and not (section.username or in_url.username):
        raise refuse("username", "missing", "A password needs one. Add it.")
    for key in TLS_KEYS:
        if getattr(section, key) and not in_url.tls:
            raise refuse(key, "the URL asks for no TLS", "Start the URL with mqtts://.")
    if bool(section.certificate_file) != bool(section.key_file):
        key = "key_file" if section.certificate_file else "certificate_file"
        raise refuse(key, "missing", "A client certificate needs both itself and its key.")
    if section.commands_may_start_pumps and not section.commands:
        cure = "Add commands = true, or remove this key."
        raise refuse("commands_may_start_pumps", "commands are off", cure)
