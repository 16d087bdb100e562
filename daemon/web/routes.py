"""From requests to views and back."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, BinaryIO, get_type_hints
from urllib.parse import quote

import msgspec
from tornado.iostream import StreamClosedError
from tornado.web import Application, Finish, RequestHandler, StaticFileHandler

from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.web import access, chores
from granaryd.daemon.web.scene import Ask, PageError, Scene
from granaryd.daemon.web.views import alerts, bin_map, charts, forecasts, glance, lots, sniffs

STATIC = Path(__file__).with_name("static")
SESSION_DAYS = 90
CHUNK_BYTES = 2**18
REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)

View = Callable[[Scene, Any], object]
READS: dict[str, View] = {
    "site": glance.site,
    "bin": bin_map.geometry,
    "map": bin_map.frame,
    "curves": charts.bin_curves,
    "sensor": charts.sensor_curve,
    "forecasts": forecasts.forecasts,
    "alerts": alerts.past,
    "lots": lots.listing,
    "lot": lots.record,
    "sniffs": sniffs.listing,
    "sniff": sniffs.curves,
}
POSTS: dict[str, View] = {
    "acknowledge": alerts.acknowledge,
    "enter": lots.enter,
    "label": sniffs.label,
}


class Page(Application):
    def __init__(self, config: Config, door: access.Door, ask: Ask, workers: Executor) -> None:
        self.config, self.door, self.ask, self.workers = config, door, ask, workers
        self.chore_turn = asyncio.Lock()
        routes: list[Any] = [
            ("/api/session", _Session),
            (r"/api/(\w+)", _Views),
            (r"/files/(\w+)", _Files),
            ("/(.*)", _Static, {"path": str(STATIC), "default_filename": "index.html"}),
        ]
        super().__init__(routes, cookie_secret=door.secret, log_function=lambda _: None)


class _Static(StaticFileHandler):
    """These files say nothing of the site, so anyone may have them."""

    def set_default_headers(self) -> None:
        for name, value in (access.HEADERS | {"Cache-Control": "no-cache"}).items():
            self.set_header(name, value)


class _Guarded(RequestHandler):
    application: Page
    needs_session = True

    def set_default_headers(self) -> None:
        for name, value in (access.HEADERS | {"Cache-Control": "no-store"}).items():
            self.set_header(name, value)

    @property
    def cookie(self) -> str:
        """A browser shares cookies between a host's ports, and lets http replace none of https."""
        return f"granaryd-{self.request.protocol}-{self.application.config.top.id}"

    def prepare(self) -> None:
        door = self.application.door
        if refusal := door.refusal(self.request):
            raise self.refuse(403, refusal)
        if self.needs_session and door.secret and not self._has_session():
            raise self.refuse(401, "Sign in first.")

    def _has_session(self) -> bool:
        return bool(self.get_signed_cookie(self.cookie, max_age_days=SESSION_DAYS, min_version=2))

    def asked(self, shape: Any) -> Any:
        try:
            if self.request.method == "POST":
                return msgspec.json.decode(self.request.body, type=shape, strict=False)
            query = {key: self.get_query_argument(key) for key in self.request.query_arguments}
            return msgspec.convert(query, shape, strict=False)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self.refuse(400, f"That does not fit: {error}.") from error

    def work(self, view: Callable[[Scene], Any]) -> Awaitable[Any]:
        page = self.application
        return asyncio.wrap_future(page.workers.submit(view, Scene(page.config, page.ask)))

    def answer(self, found: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.write(msgspec.json.encode(found))

    def refuse(self, status: int, words: str) -> Finish:
        self.set_status(status)
        if "text/html" in self.request.headers.get("Accept", ""):  # a person has followed a link
            self.set_header("Content-Type", "text/plain; charset=utf-8")
            self.write(words)
        else:
            self.answer({"error": words})
        return Finish()


class _Password(msgspec.Struct):
    password: str


class _Session(_Guarded):
    needs_session = False

    def post(self) -> None:
        door, address = self.application.door, self.request.remote_ip or ""
        if door.is_barred(address):
            raise self.refuse(429, "Too many wrong passwords. Wait a minute.")
        if not (door.secret and door.admits(self.asked(_Password).password, address)):
            raise self.refuse(403, "That is not the password.")
        is_secure = self.request.protocol == "https"
        flags: dict[str, Any] = {"httponly": True, "samesite": "Strict", "secure": is_secure}
        self.set_signed_cookie(self.cookie, "in", None, max_age=SESSION_DAYS * 86400, **flags)
        self.answer({})

    def delete(self) -> None:
        self.clear_cookie(self.cookie)
        self.answer({})


class _Views(_Guarded):
    async def get(self, name: str) -> None:
        await self._run(READS.get(name))

    async def post(self, name: str) -> None:
        await self._run(POSTS.get(name))

    async def _run(self, view: View | None) -> None:
        if view is None:
            raise self.refuse(404, "There is no such view.")
        _, shape, _ = get_type_hints(view).values()
        asked = self.asked(shape)
        try:
            self.answer(await self.work(lambda scene: view(scene, asked)))
        except PageError as error:
            raise self.refuse(error.status, str(error)) from error
        except LedgerError as error:
            raise self.refuse(400, str(PageError.of(error.problem, error.cure))) from error
        except InputError as error:
            raise self.refuse(400, str(error)) from error


class _Files(_Guarded):
    _making: asyncio.Task[tuple[str, BinaryIO]] | None = None

    def on_connection_close(self) -> None:
        if self._making:
            self._making.cancel()

    async def _make(self, chore: chores.Chore) -> tuple[str, BinaryIO]:
        async with self.application.chore_turn:
            now_s = await self.work(lambda scene: scene.now_s)
            return await chores.run(self.application.config, chore, now_s)

    async def get(self, name: str) -> None:
        if name not in chores.KINDS:
            raise self.refuse(404, "There is no such file.")
        self._making = asyncio.create_task(self._make(self.asked(chores.KINDS[name])))
        try:
            file_name, file = await self._making
        except asyncio.CancelledError:  # nobody waits for it any more
            return
        except PageError as error:
            raise self.refuse(error.status, str(error)) from error
        is_report = file_name.endswith(".html")
        self.set_header(
            "Content-Type", "text/html; charset=utf-8" if is_report else "application/octet-stream"
        )
        self.set_header("Content-Security-Policy", REPORT_POLICY)
        way = "inline" if is_report else "attachment"
        self.set_header(
            "Content-Disposition", f"{way}; filename*=UTF-8''{quote(file_name, safe='')}"
        )
        self.set_header("Content-Length", file.seek(0, 2))
        with file, contextlib.suppress(StreamClosedError):
            file.seek(0)
            while chunk := file.read(CHUNK_BYTES):
                self.write(chunk)
                await self.flush()
