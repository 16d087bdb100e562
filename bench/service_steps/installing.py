"""From a bare system to a running service."""

import time

from debian_root import PYTHON_HOME, PYTHON_VERSION

from service_steps.unit import (
    CONFIG,
    INSTALL,
    main_pid,
    next_sweep,
    timed_s,
    unit,
    wait_for,
    wire_pid,
)

RESTART_S = 10


def refuses_a_python_that_the_service_cannot_run(system):
    def refusal(command):
        done = system.attempt(command)
        assert done.returncode == 2 and "installation.md#python" in done.stdout, done.stdout
        assert not system.run("find /etc /opt /var/lib -name 'granaryd*'")
        assert "granaryd" not in system.run("cat /etc/passwd /etc/group")
        return done.stdout

    name = f"python{PYTHON_VERSION}"
    assert f"no {name}" in refusal(INSTALL)
    assert "does not run as Python" in refusal(f"PYTHON=python3 {INSTALL}")
    system.run(f"mkdir -p /home/pi/shims; tar -xf /srv/{name}.tar -C /home/pi")
    at_home, shim = f"/home/pi/{name}/bin/{name}", f"/home/pi/shims/{name}"
    system.path(shim).write_text(f'#!/bin/sh\nexec {at_home} "$@"\n')
    system.run(f"chmod 755 {shim}; ln -s {at_home} /usr/local/bin; runuser -u nobody -- {shim} -V")
    for command in (f"PYTHON={at_home} {INSTALL}", f"PYTHON={shim} {INSTALL}", INSTALL):
        assert f"cannot run {at_home}" in refusal(command)
    system.run(f"mkdir -m 700 /opt/closed; mv /home/pi/{name} /opt/closed")
    assert "cannot run /opt/closed" in refusal(f"PYTHON=/opt/closed/{name}/bin/{name} {INSTALL}")
    system.run(f"rm -r /opt/closed /home/pi /usr/local/bin/{name}")


def installs_offline(system):
    system.run(f"tar -xf /srv/{PYTHON_HOME.name}.tar --no-same-owner -C /opt")
    took_s = timed_s(system, f"umask 077; {INSTALL} --train --mosquitto --ds2482 0x18")
    folders = system.run("stat -c '%U:%G %a' /etc/granaryd /var/lib/granaryd")
    assert folders == "root:granaryd 2750\ngranaryd:granaryd 750", folders
    assert {"dialout", "gpio", "i2c", "spi"} <= set(system.run("id -nG granaryd").split())
    assert "ds2482 0x18" in system.run("cat /etc/udev/rules.d/*ds2482*")
    assert unit(system, "UnitFileState") == "enabled"
    system.run("runuser -u nobody -- granaryd --version")
    return f"{took_s:.0f} s with --train and Mosquitto, with umask 077"


def trusts_the_systems_authorities_alone(system):
    system.run(f"""
        mkdir -p /etc/ssl/certs
        {PYTHON_HOME}/bin/openssl req -x509 -newkey rsa -nodes -subj /CN=depot \
            -keyout /srv/authority.key -out /etc/ssl/certs/ca-certificates.crt
    """)
    ask = "import ssl; print(*(k['subject'] for k in ssl.create_default_context().get_ca_certs()))"
    trusted = system.run(f'/opt/granaryd/bin/python -c "{ask}"')
    assert trusted == "((('commonName', 'depot'),),)", trusted


def mosquitto_is_on_loopback_only(system):
    sockets = [line.split() for line in system.run("cat /proc/net/tcp*").splitlines()]
    listening = [columns[1] for columns in sockets if columns[3] == "0A"]
    assert listening == [f"0100007F:{1883:04X}"], listening


def does_not_loop_without_a_config(system):
    assert system.attempt("systemctl start granaryd").returncode != 0
    time.sleep(RESTART_S + 1)
    assert (unit(system, "SubState"), unit(system, "NRestarts")) == ("dead", "0")


def runs_as_its_user(system):
    # The simulator has a copy of its own, which upgrades do not prune.
    system.run("cp -a /opt/granaryd/. /srv/simulator")
    simulator = "/srv/simulator/bin/python /srv/simulator/bin/granaryd sim --dir /etc/granaryd"
    system.run(f"systemd-run --unit simulator --property UMask=007 {simulator}")
    wait_for(lambda: "Serving" in system.run("journalctl --unit simulator"))
    # Its links go through its own /proc entry, which is closed to other users.
    system.run('for port in /etc/granaryd/*.tty; do ln -sfn "$(readlink -f $port)" $port; done')
    system.run(f"sed -i /^state_dir/d {CONFIG}; chmod 640 {CONFIG}")
    took_s = timed_s(system, "systemctl start granaryd")
    sweep = next_sweep(system)
    assert sweep["temps_c"] and not sweep["faults"], sweep
    users = system.run(f"ps -o user:20= -p {main_pid(system)},{wire_pid(system)}").split()
    assert users == ["granaryd", "granaryd"], users
    system.run("mosquitto_sub -h 127.0.0.1 -t 'granaryd/+/+/sniff' -C 1 -W 90")
    system.run("granaryd alert list")
    return f"ready after {took_s:.1f} s"
