"""Upgrades that work, and those that must leave the old version running."""

import zipfile

from debian_root import PYTHON_HOME

from service_steps.unit import (
    CONFIG,
    INSTALL,
    STATE,
    installed_version,
    main_pid,
    next_sweep,
    timed_s,
    unit,
)

REMOVE = (
    "systemctl stop granaryd; rm -r /opt/granaryd /opt/granaryd-versions /usr/local/bin/granaryd"
)
GO_BACK = """
    ln -sfn "$(readlink /opt/granaryd-versions/previous)" /opt/granaryd
    systemctl restart granaryd
"""


def running_python(system):
    return system.run(f"readlink /proc/{main_pid(system)}/exe")


def fail_to_upgrade(system, command, status, words):
    """Returns whether the daemon is still the same process."""
    state = "readlink /opt/granaryd; ls /opt/granaryd-versions; systemctl cat granaryd"
    before, pid = system.run(state), main_pid(system)
    done = system.attempt(command)
    assert done.returncode == status and words in done.stdout, (done.returncode, done.stdout)
    assert system.run(state) == before
    assert unit(system, "SubState") == "running"
    next_sweep(system)
    return main_pid(system) == pid


def upgrade_keeps_config_and_data(system):
    system.run("echo '# Edited.' >>/etc/mosquitto/conf.d/granaryd.conf")
    settings = "find /etc/granaryd /etc/mosquitto -type f -printf '%p %u:%g %m %T@\\n' | sort"
    settings_before, sweep_before = system.run(settings), next_sweep(system)
    system.run(INSTALL)
    previous = installed_version(system)
    took_s = timed_s(system, f"{INSTALL} --mosquitto")
    assert installed_version(system) in system.run(f"ps -o args= -p {main_pid(system)}")
    assert system.run("ls /opt/granaryd-versions").split() == ["2", "3", "previous"]
    assert system.run("readlink /opt/granaryd-versions/previous") == previous
    system.run("/opt/granaryd/bin/python -c 'import sklearn'")
    sweep = next_sweep(system)
    assert system.run(settings) == settings_before
    assert sweep["stream"] == sweep_before["stream"] and sweep["seq"] > sweep_before["seq"]
    return f"{took_s:.0f} s with --train kept"


def upgrade_that_cannot_be_built_changes_nothing(system):
    system.run("cp -a /srv/wheels /srv/partial; rm /srv/partial/onnxruntime-*")
    assert fail_to_upgrade(system, "/srv/partial/systemd/install", 1, "onnxruntime")


def upgrade_with_a_bad_config_changes_nothing(system):
    system.run(f"sed -i '1a no_such_key = 1' {CONFIG}")
    try:
        assert fail_to_upgrade(system, f"{INSTALL} --no-train", 2, "no_such_key")
    finally:
        system.run(f"sed -i /^no_such_key/d {CONFIG}")


def upgrade_that_does_not_start_is_undone(system):
    system.run("cp -aT /srv/wheels /srv/bad; echo '# New.' >>/srv/bad/systemd/granaryd.service")
    with zipfile.ZipFile(max(system.path("/srv/bad").glob("granaryd-*.whl")), "a") as wheel:
        wheel.writestr("bad.pth", "import os; 'NOTIFY_SOCKET' in os.environ and os._exit(1)\n")
    fail_to_upgrade(system, "/srv/bad/systemd/install --no-train", 1, "Went back")


def upgrade_that_loses_its_terminal_is_undone(system):
    hang_up = f"""
        old=$(readlink /opt/granaryd)
        setsid {INSTALL} --no-train &
        while [ "$(readlink /opt/granaryd)" = "$old" ] && kill -0 $!; do sleep 0.1; done
        kill -HUP -$!
        wait $!
    """
    fail_to_upgrade(system, hang_up, 129, "Went back")


def checkout_upgrades_a_venv_made_by_hand(system):
    stream = next_sweep(system)["stream"]
    offline = "export PIP_NO_INDEX=1 PIP_FIND_LINKS='/srv/wheels /srv/build-tools'"
    system.run(f"""
        {offline}
        {REMOVE}
        {PYTHON_HOME}/bin/python3 -m venv --without-pip /opt/granaryd
        /opt/granaryd/bin/python "$(echo /srv/wheels/pip-*.whl)/pip" install granaryd
        systemctl start granaryd
    """)
    took_s = timed_s(system, f"{offline}; /srv/source/systemd/install")
    assert installed_version(system) == "/opt/granaryd-versions/1"
    assert next_sweep(system)["stream"] == stream
    system.run(GO_BACK)
    assert installed_version(system) == "/opt/granaryd-versions/0"
    next_sweep(system)
    return f"{took_s:.0f} s, and going back to it works"


def upgrade_from_debians_own_python_and_back(system):
    """The earlier version gets a store of its own, since it may not know today's format."""
    system.run(f"{REMOVE}; rm -r {STATE}; /srv/earlier-wheels/systemd/install")
    system.run("systemctl start granaryd")
    stream, debians = next_sweep(system)["stream"], running_python(system)
    assert debians.startswith("/usr/bin/python3."), debians
    assert fail_to_upgrade(system, f"PYTHON=python3 {INSTALL}", 2, "installation.md#python")
    upgrade_that_does_not_start_is_undone(system)
    assert running_python(system) == debians
    took_s = timed_s(system, INSTALL)
    assert running_python(system).startswith(f"{PYTHON_HOME}/")
    assert next_sweep(system)["stream"] == stream
    system.run(GO_BACK)
    assert (running_python(system), next_sweep(system)["stream"]) == (debians, stream)
    return f"{took_s:.0f} s from {debians}"
