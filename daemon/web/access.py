"""Who may read and post: this machine's browser, or whoever knows the password. No other site."""

import hashlib
import hmac
import ipaddress
import time
from collections import deque
from pathlib import Path

from tornado.httputil import HTTPServerRequest

from granaryd.daemon.config.secret_paths import locate_secret
from granaryd.daemon.errors import InputError, decode_text, read_bytes

SHORTEST_PASSWORD = 8
STRETCH_ROUNDS = 100_000  # a stolen cookie must not give the password away
MOST_MISSES, MISSES_COUNT_S = 5, 60.0
MISSES_KEPT = 1000
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-Ip")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Server": "granaryd",
}
NEEDS_PASSWORD = (
    "With no password, this page answers only to localhost and 127.0.0.1, and through no proxy. "
    "Set web.password_file in the config."
)


class Door:
    def __init__(self, password_file: Path | None, salt: str) -> None:
        self._password = _read_password(locate_secret(password_file)) if password_file else b""
        self._misses: deque[tuple[str, float]] = deque(maxlen=MISSES_KEPT)
        # It signs the cookies, so a new password ends every session and a restart none.
        self.secret = self._password and hashlib.pbkdf2_hmac(
            "sha256", self._password, salt.encode(), STRETCH_ROUNDS
        )

    def refusal(self, request: HTTPServerRequest) -> str | None:
        """Why a request is not the page's own."""
        headers = request.headers
        # Another site can point its own name at this machine, and so become "the same origin".
        is_local = _is_loopback(request.host_name) and not any(k in headers for k in PROXY_HEADERS)
        if not (self.secret or is_local):
            return NEEDS_PASSWORD
        if headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none") or (
            "Origin" in headers and headers["Origin"].partition("://")[2] != request.host
        ):
            return "Other sites may not use this page. Open it by its own address."
        # A browser asks before it sends this type to another site, and is never given leave.
        if request.method == "POST" and headers.get("Content-Type") != "application/json":
            return "Only application/json is taken."
        return None

    def is_barred(self, address: str) -> bool:
        since_s = time.monotonic() - MISSES_COUNT_S
        return sum(who == address and at_s > since_s for who, at_s in self._misses) >= MOST_MISSES

    def admits(self, password: str, address: str) -> bool:
        if not (is_right := hmac.compare_digest(password.strip().encode(), self._password)):
            self._misses.append((address, time.monotonic()))
        return is_right


def _read_password(path: Path) -> bytes:
    password = decode_text(path, read_bytes(path)).strip()
    if len(password) < SHORTEST_PASSWORD or "\n" in password:
        cure = f"Write one line of at least {SHORTEST_PASSWORD} characters in it."
        raise InputError(path, "", "holds no usable password", cure)
    return password.encode()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
