"""The page's and the broker's passwords, in files and as systemd's credentials."""

import json
import re

from service_steps.unit import CONFIG, drop_in, next_sweep, status, wait_for

VISIT = """
import json, sys, time
from urllib.request import HTTPCookieProcessor, Request, build_opener

browser, page = build_opener(HTTPCookieProcessor()), "http://127.0.0.1:8470/"
password = json.dumps({"password": sys.argv[1]}).encode()
browser.open(Request(page + "api/session", password, {"Content-Type": "application/json"}))
assert len(json.load(browser.open(page + "api/site"))["bins"]) == 2
assert b"<svg" in browser.open(page + time.strftime("files/month?month=%Y-%m")).read()
assert browser.open(page + "files/export?what=readings&bin=north&form=xlsx").read(2) == b"PK"
"""
CLOSED_BROKER = "listener 1884 127.0.0.1\nallow_anonymous false\npassword_file /srv/users\n"
LOGIN = """url = "mqtt://127.0.0.1:1884"
username = "depot"
password_file = "$CREDENTIALS_DIRECTORY/mqtt-password"
"""


def visit(system, password):
    system.path("/srv/visit.py").write_text(VISIT)
    system.run(f"python3 /srv/visit.py '{password}'")


def check(system, options=""):
    lines = system.attempt(f"granaryd check --json {options}").stdout.splitlines()
    outcomes = [json.loads(line) for line in lines if line.startswith("{")]
    assert all(each["state"] != "failed" for each in outcomes), outcomes
    return {each["subject"]: each for each in outcomes}


def page_takes_a_password_and_makes_files(system):
    system.run(f"""
        install -m 640 -g granaryd /dev/null /etc/granaryd/web-password
        echo 'correct horse' >/etc/granaryd/web-password
        printf '[web]\\npassword_file = "web-password"\\n' >>{CONFIG}
        granaryd reload
    """)
    visit(system, "correct horse")


def credentials_hold_both_passwords(system):
    system.path("/srv/broker.conf").write_text(CLOSED_BROKER)
    system.run("""
        mosquitto_passwd -c -b /srv/users depot broker-secret
        chown mosquitto /srv/users
        systemd-run --unit closed-broker mosquitto -c /srv/broker.conf
        umask 077
        mkdir -p /etc/credstore
        echo broker-secret >/etc/credstore/mqtt-password
        echo page-secret >/etc/credstore/web-password
    """)
    names, login = ("mqtt-password", "web-password"), "-p 1884 -u depot -P broker-secret"
    with drop_in(system, *(f"LoadCredential={each}:/etc/credstore/{each}" for each in names)):
        text = system.path(CONFIG).read_text().partition("[web]")[0]
        text = re.sub(r'(?m)^url = "mqtt.*\n', LOGIN, text)
        text += '[web]\npassword_file = "$CREDENTIALS_DIRECTORY/web-password"\n'
        system.path(CONFIG).write_text(text)
        system.run("systemctl start granaryd")
        for command in ("true", "granaryd reload", "systemctl reload granaryd"):
            system.run(command)
            next_sweep(system, login)
            told = status(system)
            assert told["broker"]["connected"] and not told["web"]["failure"], told["web"]
            visit(system, "page-secret")
        beside = check(system, "--test-alert")
        assert beside["broker"]["state"] == beside["test alert"]["state"] == "ok", beside
        assert "mqtt-password, web-password" in system.run("granaryd backup /srv/credentials.zip")

        system.run("echo second-secret >/etc/credstore/web-password; systemctl stop granaryd")
        assert "was not tried" in check(system)["broker"]["words"]
        system.run("systemctl start granaryd")
        wait_for(lambda: status(system)["broker"]["connected"])
        visit(system, "second-secret")
    system.run("systemctl stop closed-broker")
    assert "-secret" not in system.run("journalctl --unit granaryd")
