"""The socket at which systemd would hear a service."""

import contextlib
import socket


class Notifications:
    def __init__(self, watchdog_s=None):
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("")  # the kernel picks an abstract name
        self.env = {"NOTIFY_SOCKET": "@" + self._socket.getsockname()[1:].decode()}
        if watchdog_s:
            self.env["WATCHDOG_USEC"] = str(round(watchdog_s * 1e6))

    def news(self):
        """What has come since the last call."""
        states = []
        with contextlib.suppress(BlockingIOError):
            while True:
                states += self._socket.recv(4096, socket.MSG_DONTWAIT).decode().split("\n")
        return states

    def close(self):
        self._socket.close()
