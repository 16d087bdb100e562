"""The page's server over real sockets, with the monitor on a clock that the test holds."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess
from concurrent.futures import Future
from urllib.parse import urlsplit

import psutil
import pytest

from granaryd.daemon.config.load import load_config
from granaryd.daemon.control import Entries, Retained
from granaryd.daemon.errors import InputError
from granaryd.daemon.health import Health
from granaryd.daemon.lots.deeds import Seal
from granaryd.daemon.web.server import MOST_CONNECTIONS, WebServer
from granaryd.drivers.readings import Fault
from rig.programs import eventually
from rig.storage import HOUR_S, Storage

JSON = {"Content-Type": "application/json"}
PASSWORD = "correct horse"


class Served:
    def __init__(self, site):
        self.site, self.store = site, Storage(site, HOUR_S)
        self.server = WebServer(self._submit, "stream")
        self._health = Health(self.store.config, self.store.store, 0)
        self.use()

    def use(self, password=None, **keys):
        if password is not None:
            (self.site.folder / "password").write_text(password, "utf-8")
            keys["password_file"] = "password"
        self.site.sections["web"] |= keys
        self.server.use(load_config(self.site.write()))

    def _submit(self, command):
        answers = {Retained: {}, Entries: self.store.store.entries()}
        (answer := Future()).set_result(answers.get(type(command), self._status))
        return answer

    def ask(self, path, body=None, headers=None, tls=None):
        self._status = dict.fromkeys(("noses", "models", "siren")) | {
            "health": self._health.payload(self.store._now())
            | {"broker_error": None, "clock": {"system_ahead_s": 0}},
            "broker": {"connected": True},
            "bins": self.store.monitor.states(),
            "alerts": self.store.monitor.open_alerts(),
        }
        host = urlsplit(self.server.url).netloc
        link = (
            http.client.HTTPSConnection(host, context=tls)
            if tls
            else http.client.HTTPConnection(host)
        )
        with contextlib.closing(link):
            headers = (JSON if body else {}) | (headers or {})
            link.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = link.getresponse()
            response.text = response.read().decode()
        return response

    def bin(self):
        return json.loads(self.ask("/api/site").text)["bins"][0]

    def sign_in(self, password=PASSWORD):
        response = self.ask("/api/session", {"password": password})
        return {"Cookie": response.getheader("Set-Cookie", "").partition(";")[0]}


@pytest.fixture
def served(paper_site, caplog):
    with contextlib.closing((served := Served(paper_site)).server):
        yield served
    assert not [each for each in caplog.get_records("call") if each.exc_info]


def test_only_fresh_and_whole_readings_are_green(served):
    assert served.bin()["status"] == "stale"
    served.store.read()
    assert served.bin()["status"] == "ok"
    served.store.read(A0=Fault.NO_REPLY)
    assert served.bin()["doubts"] == ["No reading from 1 of its 9 sensors in grain."]
    assert served.bin()["status"] == "unsure"
    served.store.read()
    for jump_s in (3 * HOUR_S, -6 * HOUR_S):
        served.store.wall_offset_s += jump_s
        assert served.bin()["status"] == "stale"


def test_a_fumigation_hides_no_doubt(served):
    served.store.enter(Seal(bin="north", days=5))
    served.store.read(39)
    assert (served.bin()["status"], served.bin()["fumigation"]["by"]) == ("info", "tester")
    served.store.read(39, A0=41.0)
    assert served.bin()["doubts"] == ["A0 reads above the limit of 40 °C."]
    assert served.bin()["status"] == "unsure"


def test_a_download_that_nobody_waits_for_is_dropped(served):
    def makers():
        return [each for each in psutil.Process().children() if "chores" in str(each.cmdline())]

    served.bin()
    with socket.create_connection(("127.0.0.1", urlsplit(served.server.url).port)) as link:
        link.sendall(b"GET /files/month?month=2024-10 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        (maker,) = eventually(makers)
        maker.suspend()
    eventually(lambda: not maker.is_running())


def test_a_critical_bin_that_falls_silent_stays_critical(served):
    served.store.hold(1, lambda day: 30 + 20 * day)
    served.store.wait(1)
    assert (served.bin()["status"], served.bin()["is_stale"]) == ("critical", True)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test"},
        {"Host": "127.0.0.1.rebound.test"},
        {"X-Forwarded-For": "192.0.2.7"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_can_neither_read_nor_post(served, headers):
    for path, body in ("/api/site", None), ("/files/lot?lot=a", None), ("/api/enter", {"a": 1}):
        response = served.ask(path, body, headers)
        assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (403, None)


def test_a_plain_form_cannot_post_and_no_site_can_frame_it(served):
    assert served.ask("/api/enter", {"a": 1}, {"Content-Type": "text/plain"}).status == 403
    assert "frame-ancestors 'none'" in served.ask("/").getheader("Content-Security-Policy")
    assert served.ask("/../server.py").status in (403, 404)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/api/map?bin=nowhere", None, 404),
        ("/api/map?bin=north&at_s=nan", None, 400),
        ("/api/curves?bin=north&from_s=9&before_s=1", None, 400),
        ("/api/curves?bin=north&from_s=0&before_s=1e300", None, 400),
        ("/api/sensor?bin=north&from_s=0&before_s=9&sensor=%27--", None, 404),
        ("/api/sniff?seq=1", None, 404),
        ("/api/lot?lot=none", None, 400),
        ("/api/acknowledge", None, 404),
        ("/files/month?month=2026-13", None, 400),
        ("/api/enter", {"fields": {"deed": "note", "lot": "a", "at_s": "soon"}}, 400),
        ("/api/enter", {"fields": {"deed": "result", "lot": "a", "moisture": 13}}, 400),
        ("/api/label", {"bin": "north", "label": "a", "group": "b", "first": "May"}, 400),
    ],
)
def test_a_bad_request_is_told_why(served, path, body, status):
    response = served.ask(path, body)
    assert (response.status, list(json.loads(response.text))) == (status, ["error"])


def test_a_session_outlasts_a_restart_but_not_a_new_password(served):
    served.use(f"\ufeff{PASSWORD}\r\n")
    assert [served.ask(each).status for each in ("/", "/api/site", "/files/lot")] == [200, 401, 401]
    session = served.sign_in() | {"Host": "granary.test"}
    served.use()
    assert served.ask("/api/site", None, session).status == 200
    served.use("another password")
    assert served.ask("/api/site", None, session).status == 401


def test_the_password_may_be_one_of_systemds_credentials(served, tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "page").write_text(PASSWORD)
    served.use(password_file="$CREDENTIALS_DIRECTORY/page")
    assert served.ask("/api/site").status == 401
    assert served.ask("/api/site", None, served.sign_in()).status == 200


def test_guessing_is_soon_stopped(served):
    served.use(PASSWORD)
    guesses = [*"abcde", PASSWORD]
    assert [served.ask("/api/session", {"password": k}).status for k in guesses] == [403] * 5 + [
        429
    ]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"listen": "0.0.0.0:8470"}, "web.password_file: missing"),
        ({"listen": "[::]:8470"}, "web.password_file: missing"),
        ({"listen": "8470"}, "web.listen: not an address"),
        ({"certificate_file": "a.pem"}, "web.key_file: missing"),
    ],
)
def test_an_open_or_unclear_config_is_refused(paper_site, keys, words):
    paper_site.bin("north", "cables", {"A": 20})
    del paper_site.sections["web"]
    assert load_config(paper_site.write()).web.host == "127.0.0.1"
    paper_site.sections["web"] = keys
    with pytest.raises(InputError, match=words):
        load_config(paper_site.write())


def test_it_stays_shut_and_says_why_until_it_can_open(served):
    port = urlsplit(served.server.url).port
    served.use("short", listen=f"127.0.0.1:{port}")
    assert "no usable password" in served.server.failure
    with socket.create_server(("127.0.0.1", port)):
        served.use(PASSWORD)
        assert "Address already in use" in served.server.failure
    served.use()
    assert (served.server.failure, served.ask("/").status) == (None, 200)


def test_tls_serves_a_client_that_checks_while_others_stall(served, need_program):
    need_program("openssl", "openssl")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pi "
    command += "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out page.pem"
    subprocess.run(command.split(), cwd=served.site.folder, check=True, capture_output=True)
    served.use(PASSWORD, certificate_file="key.pem", key_file="key.pem")
    assert "is not the certificate" in served.server.failure
    served.use(certificate_file="page.pem")
    trusting = ssl.create_default_context(cafile=served.site.folder / "page.pem")
    with contextlib.ExitStack() as stalled:
        for _ in range(MOST_CONNECTIONS + 5):
            address = "127.0.0.1", urlsplit(served.server.url).port
            stalled.enter_context(socket.create_connection(address))
        response = served.ask("/api/session", {"password": PASSWORD}, tls=trusting)
    assert {"Secure", "HttpOnly", "SameSite=Strict"} < set(
        response.getheader("Set-Cookie").split("; ")
    )
