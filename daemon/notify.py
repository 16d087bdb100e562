"""systemd's notification socket and watchdog. Without systemd, nothing is sent."""

import contextlib
import math
import os
import socket

PINGS_A_PERIOD = 3
DEFAULT_WATCHDOG_US = 30_000_000  # as in the unit


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):
            address = "\0" + address[1:]
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, contextlib.suppress(OSError):
            link.sendto(state.encode(), socket.MSG_DONTWAIT, address)


def watchdog_s() -> float:
    """Also where there is no watchdog, since our own bounds on hangs follow from it."""
    return int(os.environ.get("WATCHDOG_USEC") or DEFAULT_WATCHDOG_US) / 1e6


def ping_period_s() -> float:
    is_watched = bool(os.environ.get("WATCHDOG_USEC"))
    is_for_us = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    return watchdog_s() / PINGS_A_PERIOD if is_watched and is_for_us else math.inf
