"""The real daemon on a thread of this process, so that a fuzzer sees what it runs."""

import contextlib
import queue
import shutil
import socket
import threading
from unittest import mock

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.load import load_config
from granaryd.daemon.service import open_service
from rig.site import Site, smell
from rig.storage import hang_cables

PATIENCE_S = 20


@contextlib.contextmanager
def quiet_site(folder):
    """Its broker's port is held, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        site = Site(folder, f"mqtt://127.0.0.1:{held.getsockname()[1]}")
        with contextlib.closing(site):
            hang_cables(site, "north", lambda: [20] * 9)
            hang_cables(site, "south", lambda: [20] * 9)
            site.nose("main", "a", {"north": smell([0.3])}, warm_up_s=86400)
            site.top["timezone"] = "Europe/Berlin"
            yield site


class Live:
    """An error on any of its threads, or in a page's handler, is raised to whoever talks to it."""

    def __init__(self, site):
        self.config, self.errors = load_config(site.write()), queue.SimpleQueue()
        self._thread = None

    def service(self):
        """After a crash, on an empty state folder."""
        if not (self._thread and self._thread.is_alive()):
            shutil.rmtree(self.config.state_dir, ignore_errors=True)
            self._thread = threading.Thread(target=self._run, args=[made := queue.SimpleQueue()])
            self._thread.start()
            self._service = made.get(timeout=PATIENCE_S)
        return self._service

    def _run(self, made):
        with open_service(self.config, Clock()) as service:
            made.put(service)
            service.run()

    def exchange(self, family, address, data, lines=1):
        """The last of so many lines, or nothing after a hang-up."""
        with socket.socket(family) as link, link.makefile("rb") as answer:
            link.settimeout(PATIENCE_S)
            try:
                link.connect(address)
                link.sendall(data)
                return [answer.readline() for _ in range(lines)][-1]
            except ConnectionError:
                return b""
            finally:
                self.raise_any()

    def raise_any(self):
        if not self.errors.empty():
            raise self.errors.get()

    def close(self):
        if self._thread:
            self._service.stop()
            self._thread.join()


@contextlib.contextmanager
def live_daemon(folder):
    def logged(*_, exc_info, **__):
        live.errors.put(exc_info[1] if isinstance(exc_info, tuple) else AssertionError("logged"))

    with (
        quiet_site(folder) as site,
        mock.patch("threading.excepthook", lambda failed: live.errors.put(failed.exc_value)),
        mock.patch("tornado.log.app_log.error", logged),
        mock.patch("tornado.log.gen_log.error", logged),
        contextlib.closing(live := Live(site)),
    ):
        yield live
    live.raise_any()
