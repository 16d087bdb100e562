"""What reaches a running daemon: commands, deeds and the page's requests."""

import json
import socket
from urllib.parse import urlsplit

import msgspec

from granaryd.daemon import control
from granaryd.daemon.config.load import load_config
from granaryd.daemon.control_socket import SOCKET_NAME
from granaryd.daemon.lots.checks import LedgerError
from granaryd.daemon.lots.deeds import Deed
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.remarks import remarks
from granaryd.daemon.lots.words import entry_words
from granaryd.daemon.monitor import Monitor
from granaryd.daemon.records import Moment
from granaryd.daemon.samples import messages
from granaryd.daemon.wire.protocol import Inspect, Swept
from rig.fuzz.live import live_daemon, quiet_site
from rig.fuzz.target import Target, target

NOW_S = 1_800_000_000
PORTION = {"moisture_pct": 14, "harvested_s": NOW_S - 900_000, "mass_t": 50, "level_m": 1}
LOAD = {"deed": "load", "lot": "a", "bin": "north", "crop": "paddy", "at_s": NOW_S - 500_000}
DEEDS = [
    {"deed": "top-up", "lot": "a", "held_at_c": 25, "ffa_mg_koh_per_100g": 20} | PORTION,
    {"deed": "level", "lot": "a", "level_m": 1.5, "centre_level_m": 2},
    {"deed": "move", "lot": "a", "bin": "south"},
    {"deed": "load", "lot": "b", "bin": "south", "crop": "", "source": "a"},
    {"deed": "result", "lot": "a", "depth_m": 2, "moisture_pct": 13, "insects_per_kg": 3},
    {"deed": "note", "lot": "a", "note": "dusty"},
    {"deed": "fumigation-start", "bin": "north", "days": 7},
    {"deed": "correct", "number": 1, "changes": {"crop": "rice", "bin": "south", "mass_t": 9}},
    {"deed": "withdraw", "number": 1},
    {"deed": "close", "lot": "a"},
]


@target
def ledger_deeds(folder):
    """Each input meets an empty ledger. What is entered must also give forecasts."""

    def parse(data):
        try:
            deeds = msgspec.json.decode(data, type=list[Deed])
        except msgspec.DecodeError, UnicodeError, RecursionError:
            return False  # the library's part
        monitor = Monitor(
            config, {"main": "none"}, {}, iter(map(str, range(999))).__next__, Ledger()
        )
        for deed in deeds:
            update = monitor.record([deed], "keeper", now)
            remarks(update.entries, monitor.ledger, config)
            [entry_words(each, config.zone) for each in update.entries]
        for name, sensors in config.layouts.items():
            monitor.sweep(Swept(name, dict.fromkeys(sensors, 20.0), {}), now)
        monitor.forecast(now, config.bins)
        assert "forecast_fault" not in [each["kind"] for each in monitor.open_alerts()]
        return True

    now = Moment(0, NOW_S, True)
    with quiet_site(folder) as site:
        config = load_config(site.write())
    seeds = [json.dumps([LOAD | PORTION, each]).encode() for each in DEEDS]
    yield Target(seeds, parse, (LedgerError,))


@target
def control_socket(folder):
    """The documented refusal is a hang-up. Commands that would take seconds are left out."""

    def parse(data):
        if b"Reload" in data or b"TakeSniff" in data:
            return False
        live.service()
        path = str(live.config.state_dir / SOCKET_NAME)
        is_answered = live.exchange(socket.AF_UNIX, path, data + b"\n", data.count(b"\n") + 1)
        assert live.exchange(socket.AF_UNIX, path, b'{"type":"Retained"}\n'), "the daemon has gone"
        return bool(is_answered)

    with live_daemon(folder) as live:
        book = messages.Book("t", messages.Source.of(live.config, "main", "north"), 1, True)
        talks = [
            [control.Status(), control.Retained(), control.CompareConfig()],
            [control.Forecast("north"), control.Acknowledge("1f"), control.RaiseTestAlert()],
            [Inspect(["south"], False)],
            [book, messages.AskOutlook("t", 2), messages.Cancel("t"), messages.Leave("t")],
            [control.Enter([msgspec.convert(DEEDS[6] | {"bin": "south"}, Deed)], "keeper")],
            [control.Enter([msgspec.convert(DEEDS[7], Deed)], "keeper")],
        ]
        yield Target([b"\n".join(map(msgspec.json.encode, each)) for each in talks], parse)


def _page(live, request):
    """The documented refusal is a status under 500, or a hang-up."""
    url = urlsplit(live.service().web.url)
    code = int(live.exchange(socket.AF_INET, (url.hostname, url.port), request)[9:12] or 0)
    assert code < 500, code
    return code == 200


@target
def web_request(folder):
    """A request's line and headers. Reports are left out, since each starts a process."""

    def parse(data):
        is_open = b"content-length" in data.lower() or b"transfer-encoding" in data.lower()
        if is_open or b"/files" in data or not data.strip():
            return False
        return _page(live, data + b"\r\n\r\n")

    span = "bin=north&from_s=1700000000&before_s=4000000000"
    paths = [
        *("/", "/views/bin.js", "/api/site", "/api/bin?bin=north", "/api/map?bin=north&at_s=9"),
        *(f"/api/curves?{span}", f"/api/sensor?{span}&sensor=A0", "/api/forecasts?bin=north"),
        *("/api/alerts?skip=1", "/api/lots", "/api/lot?lot=a", "/api/sniff?seq=1"),
        "/api/sniffs?bin=north&last_day=2026-01-31",
    ]
    headers = "Host: localhost\r\nOrigin: http://localhost\r\nRange: bytes=0-\r\nAccept: text/html"
    with live_daemon(folder) as live:
        yield Target([f"GET {each} HTTP/1.1\r\n{headers}".encode() for each in paths], parse)


@target
def web_form(folder):
    """The first line picks the form, and the rest is its body."""

    def parse(data):
        name, _, body = data.partition(b"\n")
        if name not in (b"enter", b"label", b"acknowledge", b"session"):
            return False
        head = b"POST /api/%s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        return _page(live, head % name + b"Content-Length: %d\r\n\r\n" % len(body) + body)

    typed = {"at_s": "2026-01-31T14:30", "harvested_s": "2026-01-20"}
    deeds = [LOAD | PORTION | typed, DEEDS[0] | typed, *DEEDS[1:8]]
    deeds.append({"deed": "correct", "number": 1, "changes": typed})
    label = {"bin": "north", "label": "sound", "group": "g", "first": "2026-01-31", "seq": None}
    forms = [("enter", {"fields": each, "by": "keeper"}) for each in deeds]
    forms += [("label", label), ("acknowledge", {"id": "1f"}), ("session", {"password": "x"})]
    with live_daemon(folder) as live:
        yield Target([f"{name}\n{json.dumps(body)}".encode() for name, body in forms], parse)
