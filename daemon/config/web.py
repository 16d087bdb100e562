"""The section [web]: where the page listens, and who may see it."""

import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

from granaryd.daemon.config.schema import DEFAULT_WEB_PORT, Web, WebSection
from granaryd.daemon.config.secret_paths import plan_secret
from granaryd.daemon.errors import InputError


def plan_web(section: WebSection, path: Path) -> Web | None:
    """The files are not read here, since only the daemon's user may be able to."""
    if not section.listen:
        return None
    try:
        parts = urlsplit(f"//{section.listen}")
        host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
        address, port = ipaddress.ip_address(host), parts.port
        if parts.netloc != section.listen:
            raise ValueError(section.listen)
    except ValueError:
        cure = 'Write an IP address and a port, such as "0.0.0.0:8470" for every network.'
        raise InputError(path, "web.listen", "not an address", cure) from None
    if not (address.is_loopback or section.password_file):
        cure = "Any address but loopback needs one. Name a file that holds the page's password."
        raise InputError(path, "web.password_file", "missing", cure)
    if bool(section.certificate_file) != bool(section.key_file):
        key = "web.key_file" if section.certificate_file else "web.certificate_file"
        raise InputError(path, key, "missing", "TLS needs both a certificate and its key.")
    names = section.password_file, section.certificate_file, section.key_file
    files = (plan_secret(name, path) if name else None for name in names)
    return Web(str(address), DEFAULT_WEB_PORT if port is None else port, *files)
