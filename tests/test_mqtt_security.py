"""TLS, logins and access rules against a real Mosquitto, and where a secret could leak."""

import json
import os
import re
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import psutil
import pytest

from granaryd.cli.init.broker import ask_about_broker
from granaryd.cli.init.draft import Draft
from granaryd.daemon.commissioning.check_system import check_broker
from granaryd.daemon.config.load import load_config
from granaryd.daemon.config.mqtt import parse_broker
from granaryd.daemon.config.reloading import load_for_reload
from granaryd.daemon.control import Status, ask_daemon
from granaryd.daemon.errors import InputError
from granaryd.daemon.mqtt.credentials import exposure
from rig.network import Authority
from rig.outpost import Outpost, closing_all, hasten
from rig.programs import GRANARYD, eventually, free_port

CANARY = "c4n4ry-s3cret"
ACL = Path(__file__).parents[1] / "docs" / "recipes" / "mosquitto.acl"


@pytest.fixture
def north(site, need_program):
    need_program("openssl", "openssl")
    site.bin("north", "cables", {"A": 42.0})
    return site


def checked(site, **keys):
    site.sections["mqtt"] = keys
    outcome = check_broker(load_config(site.write()))
    return f"{outcome.state}: {outcome.words} {outcome.cure}"


def tls_listener(broker, certificate, key, more=""):
    """Gives its URL. It listens from the broker's next start."""
    port = free_port()
    broker.settings += f"listener {port} 127.0.0.1\ncertfile {certificate}\nkeyfile {key}\n{more}"
    return f"mqtts://127.0.0.1:{port}"


def add_users(broker, path, *users):
    path.write_text("".join(f"{each}:{CANARY}\n" for each in users))
    subprocess.run(["mosquitto_passwd", "-U", path], check=True, capture_output=True)
    broker.settings += f"password_file {path}\n"


def test_each_fault_of_tls_is_named(north, broker, monkeypatch):
    ours, other = Authority(north.folder / "ours"), Authority(north.folder / "other")
    sound, ca_file = ours.issue("sound"), {"ca_file": "ours/ca.crt"}
    url = tls_listener(broker, *sound)
    strict = tls_listener(broker, *sound, f"cafile {ours.certificate}\nrequire_certificate true\n")
    future = tls_listener(broker, *ours.issue("future", years=(2098, 2099)))
    expired = tls_listener(broker, *ours.issue("expired", years=(2001, 2002)))
    misnamed = tls_listener(broker, *ours.issue("misnamed", "DNS:elsewhere.invalid"))
    broker.restart()
    other.issue("sound")
    ours.openssl(f"pkey -in sound.key -aes128 -passout pass:{CANARY} -out locked.key")

    def client(certificate, key):
        return {"url": strict, "certificate_file": certificate, "key_file": key} | ca_file

    os.mkfifo(north.folder / "pipe")
    for keys, words in [
        ({"url": url} | ca_file, "^ok"),
        (client("ours/sound.crt", "ours/sound.key"), "^ok"),
        ({"url": url}, "not trusted.*mqtt.ca_file"),
        ({"url": url, "ca_file": "other/ca.crt"}, "not trusted"),
        ({"url": url, "ca_file": "north.csv"}, "ca_file holds no certificate"),
        ({"url": url, "ca_file": "absent"}, "ca_file cannot be read"),
        ({"url": url, "ca_file": "pipe"}, "not a plain file"),
        ({"url": future} | ca_file, "not yet valid.*clock is probably in the past"),
        ({"url": expired} | ca_file, "has expired"),
        ({"url": misnamed} | ca_file, "for another host"),
        ({"url": strict} | ca_file, "^failed.*mqtt.certificate_file"),
        (client("other/sound.crt", "other/sound.key"), "^failed.*mqtt.certificate_file"),
        (client("ours/sound.crt", "other/sound.key"), "not a pair"),
        (client("ours/sound.crt", "ours/locked.key"), "key_file is encrypted"),
        ({"url": url.replace("mqtts", "mqtt")}, "^failed.*use mqtts://"),
        ({"url": broker.url.replace("mqtt", "mqtts")} | ca_file, "^failed.*port speaks TLS"),
    ]:
        assert re.search(words, checked(north, **keys)), keys
    monkeypatch.setenv("SSL_CERT_FILE", str(ours.certificate))  # as the system's authorities
    assert checked(north, url=url).startswith("ok")
    hasten(monkeypatch)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute_url = f"mqtts://127.0.0.1:{mute.getsockname()[1]}"
        assert "never finishes TLS" in checked(north, url=mute_url, **ca_file)


def test_a_password_is_read_at_each_connection(north, broker, monkeypatch, caplog):
    hasten(monkeypatch)
    add_users(broker, north.folder / "users", "me")
    broker.restart()
    keys = {"url": broker.url, "username": "me", "password_file": "$CREDENTIALS_DIRECTORY/mqtt"}
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(north.folder))
    assert re.search("^warning.*only the service", checked(north, **keys))
    with closing_all() as keep:
        outpost = keep(Outpost(north.write())).start()
        outpost.await_trouble("LoadCredential=")
        for text, words in [("", "holds no password"), (f"old-{CANARY}\n", "refused us")]:
            (north.folder / "mqtt").write_text(text)
            outpost.await_trouble(words)
        (north.folder / "mqtt").write_text(f"{CANARY}\r\n  \r\n")
        outpost.await_drained()
    assert CANARY not in caplog.text
    assert CANARY not in checked(north, **keys | {"password_file": CANARY})


@pytest.mark.parametrize(
    "lines, words",
    [
        ('url = "mqtt://me:1234#{}@host"', "percent-encode"),
        ('url = "mqtt://me:1234?{}@host"', "percent-encode"),
        ('url = "mqtt://me:{}/@host"', "percent-encode"),
        ('url = "mqtt://me:[{}]@host"', "percent-encode"),
        ('url = "mqtt://me:{}@host', "not valid TOML"),
        ('url = ["mqtt://me:{}@host"]', "wrong value"),
        ('url = "mqtt://:{}@host"', "mqtt.username: missing"),
        ('url = "mqtt://host"\npassword = "{}"', "password_file"),
        ('url = "mqtt://host"\nversion = "{}"', "mqtt.version"),
        ('url = "mqtt://me:{}@host"\npassword_file = "a"', "holds a password too"),
        ('url = "mqtt://me:{}@host"\nusername = "a"', "names a user too"),
        ('url = "mqtt://host"\nca_file = "a"', "mqtts://"),
        ('url = "mqtts://host"\nkey_file = "a"', "certificate_file: missing"),
        ('url = "mqtts://host"\ncommands_may_start_pumps = true', "commands are off"),
    ],
)
def test_a_mistake_in_the_config_is_named_but_not_quoted(cli, tmp_path, lines, words):
    (path := tmp_path / "a.toml").write_text(f'id = "a"\n[bin.b]\n[mqtt]\n{lines.format(CANARY)}')
    done = cli("run", "--config", path)
    assert (done.status, words in done.err, CANARY in done.err) == (2, True, False), done.err


def test_a_reload_may_switch_commands_but_not_the_login(north):
    running = load_config(north.write())
    north.sections["mqtt"]["commands"] = True
    north.write()
    assert load_for_reload(running).broker.commands
    north.sections["mqtt"]["username"] = "other"
    north.write()
    with pytest.raises(InputError, match=r"mqtt\.username.*Restart"):
        load_for_reload(running)


def test_a_password_in_clear_is_warned_of_unless_it_stays_on_this_machine():
    urls = ["mqtt://a:b@host", "mqtts://a:b@host", "mqtt://a:b@[::1]", "mqtt://host"]
    assert [bool(exposure(parse_broker(each, ""))) for each in urls] == [True, False, False, False]


def test_check_warns_of_a_secret_that_anyone_may_read(north, broker):
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as file:  # pytest's folders are private
        print(CANARY, file=file, flush=True)
        keys = {"url": broker.url, "username": "me", "password_file": file.name}
        assert checked(north, **keys).startswith("ok")
        Path(file.name).chmod(0o644)
        assert "chmod o-r" in checked(north, **keys)


@pytest.mark.parametrize("command", ["demo", "sim"])
def test_a_password_is_not_taken_where_ps_would_show_it(cli, command):
    done = cli(command, "--broker", f"mqtt://me:{CANARY}@127.0.0.1:{free_port()}")
    assert (done.status, "GRANARYD_BROKER" in done.err, CANARY in done.err) == (2, True, False)


def test_init_keeps_a_password_out_of_the_config(tmp_path, monkeypatch):
    for typed in ([f"mqtts://me:{CANARY}@host:1", ""], ["mqtts://me@host:1", CANARY, ""]):
        for prompt in ("visible_prompt_func", "hidden_prompt_func"):
            monkeypatch.setattr(f"click.termui.{prompt}", lambda _, typed=typed: typed.pop(0))
        ask_about_broker(draft := Draft(), tmp_path)
        keys = {"url": "mqtts://host:1", "username": "me", "password_file": "mqtt-password"}
        assert (draft.sections["mqtt"], draft.files) == (keys, {"mqtt-password": f"{CANARY}\n"})


def test_the_daemon_under_the_example_acl_with_tls_leaks_no_secret(north, broker, cli):
    ours = Authority(north.folder / "ours")
    add_users(broker, north.folder / "users", "depot-6", "viewer", "operator", "homeassistant")
    (acl := north.folder / "acl").write_text(f"pattern readwrite rig/#\n{ACL.read_text()}")
    url = tls_listener(broker, *ours.issue("broker"))
    broker.restart(f"acl_file {acl}\n")
    north.top["id"] = "depot-6"
    url = url.replace("//", f"//depot-6:{CANARY}@")
    north.sections["mqtt"] = {"url": url, "ca_file": "ours/ca.crt", "commands": True}

    def login(user):
        return "-u", user, "-P", CANARY

    viewer = broker.subscribe(*login("viewer"))
    home = broker.subscribe(*login("homeassistant"), "-t", "homeassistant/device/#")
    daemon = north.run({"SSLKEYLOGFILE": str(north.folder / "keys")})
    viewer.wait("north/alert")
    home.wait("granaryd_depot-6_BIN_north/state", status="warning")
    broker.publish("homeassistant/status", "online", *login("homeassistant"))
    home.wait("granaryd_depot-6_BIN_north/config", 2)
    for user in ("viewer", "homeassistant", "operator"):
        command = json.dumps({"id": user, "do": "status"})
        broker.publish("granaryd/depot-6/north/forged", "{}", *login(user), "-V", "5")
        broker.publish("granaryd/depot-6/command", command, *login(user), "-V", "5")
    assert viewer.wait("command/answer")["id"] == "operator"
    assert not viewer.payloads("north/forged")

    status, config = ask_daemon(north.folder / "state", Status()), north.write()
    with urllib.request.urlopen(status["web"]["url"] + "api/site") as page:
        shown = [page.read(), status, viewer.messages, home.messages]
    shown += [cli(each, "--config", config) for each in ("status", "check")]
    assert "accepts us" in shown[-1].out
    for each in (psutil.Process(daemon.process.pid), daemon.wire_process()):
        shown += [each.cmdline(), each.environ()]
    assert daemon.stop() == 0
    assert "Broker" not in (log := daemon.log_path.read_text())  # it was refused nothing
    shown += [each.read_bytes() for each in (north.folder / "state").iterdir() if each.is_file()]
    assert CANARY not in repr([log, *shown])
    assert not (north.folder / "keys").exists()


def test_the_daemon_connects_to_its_broker_and_nothing_else(north, broker, need_program):
    need_program("strace", "strace")

    # paho goes through a proxy if it can import PySocks, which this stands in for.
    (north.folder / "socks.py").write_text(
        "import socket\nHTTP, SOCKS4, SOCKS5 = 1, 2, 3\nget_default_proxy = lambda: None\n"
        "def create_connection(_, proxy_addr, proxy_port, **__):\n"
        "    return socket.create_connection((proxy_addr, proxy_port))\n"
    )
    heard, trace = broker.subscribe(), north.folder / "trace"
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = {f"{each}_proxy": address for each in ("mqtt", "all", "http", "https")}
        env |= {"no_proxy": "", "NO_PROXY": "", "PYTHONPATH": str(north.folder)}
        calls = "trace=connect,listen,sendto,sendmsg,sendmmsg"
        command = ["strace", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", trace, GRANARYD]
        with subprocess.Popen(
            [*command, "run", "--config", north.write()], env=os.environ | env
        ) as tracer:
            try:
                heard.wait("north/alert")
                broker.restart().subscribe().wait("north/sweep")
            finally:
                eventually(psutil.Process(tracer.pid).children)[0].terminate()
    calls = trace.read_text()
    assert set(re.findall(r"sin6?_port=htons\((\d+)\).*?\"(.*?)\"", calls)) == {
        (str(broker.port), "127.0.0.1")
    }
    assert calls.count("listen(") == 2  # the page, and the socket for commands
