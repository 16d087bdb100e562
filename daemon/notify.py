"""systemd's notification socket and watchdog. Without systemd, neither does anything."""

import contextlib
import math
import os
import socket

PINGS_A_PERIOD = 3


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):
            address = "\0" + address[1:]
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, contextlib.suppress(OSError):
            link.sendto(state.encode(), socket.MSG_DONTWAIT, address)


def ping_period_s() -> float:
    watchdog_us = os.environ.get("WATCHDOG_USEC")
    is_for_us = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    return int(watchdog_us) / 1e6 / PINGS_A_PERIOD if watchdog_us and is_for_us else math.inf
