"""The page's server. Whatever befalls it, the grain is still watched."""

import asyncio
import logging
import ssl
import threading
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.iostream import IOStream
from tornado.netutil import bind_sockets

from granaryd.daemon.config.schema import Config, Web
from granaryd.daemon.config.secret_paths import locate_secret
from granaryd.daemon.control import Command, Submit
from granaryd.daemon.errors import InputError, read_bytes
from granaryd.daemon.web.access import Door
from granaryd.daemon.web.routes import Page
from granaryd.daemon.web.scene import PageError

WORKERS = 2
MOST_CONNECTIONS = 200  # the buses and the store need descriptors too
LONGEST_REQUEST_BYTES = 2**16
PATIENCE_S, ANSWER_WITHIN_S, LAST_ANSWER_S = 30, 10, 0.2

log = logging.getLogger(__name__)


class WebServer:
    """The main thread calls these methods."""

    def __init__(self, submit: Submit, stream: str) -> None:
        self._submit, self._stream = submit, stream
        self._workers = ThreadPoolExecutor(WORKERS)
        self._loop = asyncio.new_event_loop()
        self._listener: _Listener | None = None
        self._closed = Future[Any]()
        self.url: str | None = None
        self.failure: str | None = None
        # It would tell of each phone that drops a connection or doubts the certificate.
        logging.getLogger("tornado.general").setLevel(logging.CRITICAL)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def use(self, config: Config) -> None:
        """At the start, after a reload, and to try again after a failure."""
        before = self.url, self.failure
        asyncio.run_coroutine_threadsafe(self._listen(config), self._loop).result()
        if self.failure and self.failure != before[1]:
            log.error("There is no web page. %s", self.failure)
        elif self.url and self.url != before[0]:
            log.info("The web page is at %s", self.url)

    def close(self) -> None:
        self._closed.set_result(None)
        asyncio.run_coroutine_threadsafe(self._hang_up(), self._loop).result()
        self._workers.shutdown(wait=False, cancel_futures=True)
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _ask(self, command: Command) -> Any:
        """From a worker."""
        wait([answer := self._submit(command), self._closed], ANSWER_WITHIN_S, FIRST_COMPLETED)
        if not answer.done():
            cure = "If you entered something, look before you repeat it."
            raise PageError(f"The daemon does not answer. {cure}", 503)
        return answer.result()

    async def _listen(self, config: Config) -> None:
        await self._hang_up()
        self.url = self.failure = None
        if not (web := config.web):
            return
        try:
            door, tls = Door(web.password_file, self._stream), _tls(web)
            if not (sockets := bind_sockets(web.port, web.host)):
                raise OSError(0, "this system has no such kind of address")
        except InputError as error:
            self.failure = str(error)
        except OSError as error:
            cure = "Change web.listen, or stop the program that has that port."
            self.failure = f"{web.host} port {web.port}: {error.strerror}. {cure}"
        else:
            self._listener = _Listener(
                Page(config, door, self._ask, self._workers),
                ssl_options=tls,
                max_header_size=LONGEST_REQUEST_BYTES,
                max_body_size=LONGEST_REQUEST_BYTES,
                idle_connection_timeout=PATIENCE_S,
                body_timeout=PATIENCE_S,
            )
            self._listener.add_sockets(sockets)
            host = f"[{web.host}]" if ":" in web.host else web.host
            self.url = f"http{'s' * bool(tls)}://{host}:{sockets[0].getsockname()[1]}/"

    async def _hang_up(self) -> None:
        """An open connection would otherwise go on under the old password."""
        if listener := self._listener:
            self._listener = None
            listener.stop()
            for stream in listener.streams:
                stream.close()
            await asyncio.sleep(0)  # their handlers hear of it
            if others := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(others, timeout=LAST_ANSWER_S)


class _Listener(HTTPServer):
    streams: tuple[IOStream, ...] = ()

    def handle_stream(self, stream: IOStream, address: tuple[object, ...]) -> None:
        self.streams = (*(each for each in self.streams if not each.closed()), stream)
        if len(self.streams) > MOST_CONNECTIONS:
            self.streams[0].close()  # the oldest, so that idle ones keep nobody out
        super().handle_stream(stream, address)


def _tls(web: Web) -> ssl.SSLContext | None:
    if not (web.certificate_file and web.key_file):
        return None
    certificate, key = locate_secret(web.certificate_file), locate_secret(web.key_file)
    for path in certificate, key:
        read_bytes(path)  # OpenSSL would not say which it cannot read
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError as error:
        cure = "Both must be PEM files, and the key must have no passphrase."
        problem = f"is not the certificate of {web.key_file}"
        raise InputError(web.certificate_file, "", problem, cure) from error
    return context
