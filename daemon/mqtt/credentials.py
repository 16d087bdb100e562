"""Passwords and certificates. They are read anew for each connection, so they can be replaced.

Errors name the key and never its path, since somebody may have written the password there.
"""

import contextlib
import ipaddress
import ssl
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from granaryd.daemon.config.schema import Broker
from granaryd.daemon.config.secret_paths import is_credential, locate_secret
from granaryd.daemon.mqtt.post import BrokerError

LONGEST_PASSWORD_BYTES = 65535  # as in MQTT


class CredentialError(BrokerError):
    """One of systemd's credentials is out of reach, as it may be for all but the service."""


def read_password(broker: Broker) -> bytes | None:
    if not broker.password_file:
        return broker.password.encode() if broker.password else None
    with _opened("password_file", broker.password_file) as path, path.open("rb") as file:
        content = file.read(LONGEST_PASSWORD_BYTES + 1)
    lines = [each for each in content.removeprefix(b"\xef\xbb\xbf").splitlines() if each.strip()]
    if len(lines) != 1 or len(content) > LONGEST_PASSWORD_BYTES:
        raise BrokerError("mqtt.password_file holds no password", "Write it there, on one line.")
    return lines[0]


def tls_context(broker: Broker) -> ssl.SSLContext:
    """Not the default context, which writes its keys wherever SSLKEYLOGFILE says."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # checks the chain and the host's name
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    if broker.ca_file:
        with _opened("ca_file", broker.ca_file) as path:
            try:
                context.load_verify_locations(path)
            except ssl.SSLError:
                cure = "Give it the certificate of the broker's authority, as PEM."
                raise BrokerError("mqtt.ca_file holds no certificate", cure) from None
    else:
        context.load_default_certs()
    if broker.certificate_file and broker.key_file:
        with (
            _opened("certificate_file", broker.certificate_file) as certificate,
            _opened("key_file", broker.key_file) as key,
        ):
            try:
                context.load_cert_chain(certificate, key, _refuse_to_prompt)
            except ssl.SSLError:
                problem = "mqtt.certificate_file and mqtt.key_file are not a pair"
                raise BrokerError(problem, "Give them a certificate and its key, as PEM.") from None
    return context


def exposure(broker: Broker) -> BrokerError | None:
    """What others on the network could see or do."""
    if broker.tls or _is_loopback(broker.host):
        return None
    cure = "Use mqtts://, unless the network is private or a tunnel."
    if broker.password or broker.password_file:
        return BrokerError("the password crosses the network in clear", cure)
    if broker.commands:
        return BrokerError("commands cross the network unprotected", cure)
    return None


@contextlib.contextmanager
def _opened(key: str, named: Path) -> Iterator[Path]:
    path = locate_secret(named)
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would block for ever
            raise BrokerError(f"mqtt.{key} is not a plain file", "Check its path.")
        path.open("rb").close()
        yield path
    except OSError as error:
        problem = f"mqtt.{key} cannot be read ({error.strerror})"
        if is_credential(named):
            cure = "Give the service a LoadCredential= of that name."
            raise CredentialError(problem, cure) from None
        cure = "Check its path, and that the daemon's user may read it."
        raise BrokerError(problem, cure) from None


def _refuse_to_prompt() -> NoReturn:
    cure = "Nobody is there to type its passphrase. Decrypt it with `openssl pkey`."
    raise BrokerError("mqtt.key_file is encrypted", cure)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
