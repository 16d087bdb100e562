"""What the installer does before it changes anything. `scripts/bench service` tries the rest."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

SYSTEMD = Path(__file__).parents[1] / "systemd"
INSTALLER = (SYSTEMD / "install").read_text()
PYTHON_VERSION = (SYSTEMD.parent / ".python-version").read_text().strip()
HARMLESS_PROGRAMS = ("bash", "cat", "dirname", "ls", "mkdir", "readlink")


class Machine:
    """Passes every check up to that for systemd. Its PATH holds nothing that could install."""

    def __init__(self, folder):
        self.folder = folder
        self._bin = folder / "bin"
        self._bin.mkdir()
        for name in HARMLESS_PROGRAMS:
            (self._bin / name).symlink_to(shutil.which(name))
        self.stub(getconf="echo 64", uname="echo aarch64", id="echo 0", systemctl="exit 1")
        self.stub(python=f'exec "{sys.executable}" "$@"')

    def stub(self, **script_by_name):
        for name, script in script_by_name.items():
            (self._bin / name).write_text(f"#!/bin/sh\n{script}\n")
            (self._bin / name).chmod(0o755)

    def boot(self, sandbox="exit 1"):
        self.stub(systemctl="echo Version=252", **{"systemd-run": sandbox})

    def install(self, *options, systemd=SYSTEMD, python="python"):
        env = {"PATH": str(self._bin), "PYTHON": python}
        command = [systemd / "install", *options]
        return subprocess.run(command, env=env, cwd=self.folder, capture_output=True, text=True)

    def refusal(self, *options, **where):
        done = self.install(*options, **where)
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr.startswith("Error: ") and done.stderr.count("\n") == 1
        return done.stderr


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def folder_of(folder, *names):
    folder.mkdir()
    for name in names:
        (folder / name).touch()
    return folder


def test_help_needs_no_root_and_has_an_example(machine):
    machine.stub(id="echo 1000", getconf="echo 32")
    done = machine.install("--help")
    assert done.returncode == 0 and "Example: sudo systemd/install" in done.stdout


def test_a_32_bit_system_on_a_64_bit_kernel_is_refused_with_the_reason(machine):
    machine.stub(getconf="echo 32")
    assert re.search("32-bit.*onnxruntime.*64-bit Raspberry Pi OS", machine.refusal())


def test_a_user_is_told_to_use_sudo(machine):
    machine.stub(id="echo 1000")
    assert "sudo" in machine.refusal()


@pytest.mark.parametrize("version", ["3.11.2", "3.13.5", "3.15.0", f"{PYTHON_VERSION}0.0"])
def test_another_python_is_refused_with_the_cure(machine, version):
    machine.boot()
    pose = f"import sys; sys.version = '{version}'; exec(sys.stdin.read())"
    machine.stub(python=f'exec "{sys.executable}" -c "{pose}" "$3"')
    assert re.search(f"not run as Python {PYTHON_VERSION}.*md#python.*PYTHON=", machine.refusal())


def test_a_shim_is_judged_by_the_python_behind_it(machine):
    machine.boot()
    assert f"cannot run {Path(sys.executable).resolve()}: " in machine.refusal()


def test_a_python_that_was_built_without_sqlite_is_refused(machine):
    machine.boot(sandbox='case "$*" in *sqlite3*) exit 1; esac')
    assert "lacks one of the modules" in machine.refusal()


def test_a_folder_of_wheels_names_its_own_python(machine):
    machine.boot()
    wheels = folder_of(machine.folder / "wheels", "granaryd-1.whl", "pip-1.whl")
    assert "hidden files" in machine.refusal("--wheels", wheels)
    (wheels / ".python-version").write_text("3.99\n")
    assert "no python3.99 in /opt/python3.99/bin" in machine.refusal("--wheels", wheels, python="")
    machine.stub(**{"python3.99": "exit 127"})
    assert "bin/python3.99 does not run" in machine.refusal("--wheels", wheels, python="")


@pytest.mark.parametrize("systemctl", ["exit 1", "echo 'Running in chroot, ignoring.' >&2"])
def test_a_system_without_a_running_systemd_is_refused(machine, systemctl):
    machine.stub(systemctl=systemctl)
    assert "systemd is not running" in machine.refusal()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--mosquito", "--mosquito is not an option"),
        ("--wheels", "needs a value"),
        ("--wheels=", "needs a value"),
        ("--download --train", "needs a value"),
        ("--wheels absent", "absent is not a folder"),
        ("--ds2482 0x48", "0x18 to 0x1f"),
        ("--ds2482=24", "0x18 to 0x1f"),
        ("--arch x86_64", "belongs to --download"),
        ("--download new --arch armv7l", "aarch64 or x86_64"),
        ("--download new --ds2482 0x18", "installs nothing"),
        ("--download bin", "is not empty"),
        ("--download bin/id/new", "cannot be made"),
    ],
)
def test_bad_input_names_the_cure(machine, options, words):
    assert words in machine.refusal(*options.split())
    assert not (machine.folder / "new").exists()


def test_good_options_reach_the_check_for_systemd(machine):
    wheels = folder_of(machine.folder / "usb stick", "granaryd-1.whl", "pip-1.whl")
    shutil.copy(SYSTEMD.parent / ".python-version", wheels)
    options = ["--ds2482", "0x18", "--ds2482=0x1F", "--train", "--no-mosquitto", "--wheels", wheels]
    assert "systemd is not running" in machine.refusal(*options)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["pip-1.whl"], "0 wheels of granaryd"),
        (["pip-1.whl", "granaryd-1.whl", "granaryd-2.whl"], "2 wheels of granaryd"),
        (["granaryd-1.whl"], "no wheel of pip"),
    ],
)
def test_a_folder_of_wheels_must_hold_pip_and_one_version(machine, names, words):
    assert words in machine.refusal("--wheels", folder_of(machine.folder / "wheels", *names))


def test_a_downloaded_installer_looks_for_wheels_beside_itself(machine):
    copy = shutil.copytree(SYSTEMD, machine.folder / "stick" / "systemd")
    assert "stick holds 0 wheels" in machine.refusal(systemd=copy)
    assert "from a checkout" in machine.refusal("--download", "new", systemd=copy)


def write_wheel(folder, name, tag="py3-none-any", needs=()):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
    metadata += "".join(f"Requires-Dist: {each}\n" for each in needs)
    with zipfile.ZipFile(folder / f"{name}-1-{tag}.whl", "w") as wheel:
        wheel.writestr(f"{name}-1.dist-info/METADATA", metadata)
        wheel.writestr(f"{name}-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")


def test_download_takes_what_the_checkouts_python_needs_on_a_pi(tmp_path):
    index, checkout = folder_of(tmp_path / "index"), folder_of(tmp_path / "checkout")
    (checkout / ".python-version").write_text("3.12\n")  # not the one that downloads
    needs = ["old; python_version < '3.13'", "new; python_version >= '3.13'"]
    write_wheel(checkout, "granaryd", needs=[*needs, "arm; platform_machine == 'aarch64'"])
    for name in ("pip", "old", "new"):
        write_wheel(index, name)
    wanted = "cp312-cp312-manylinux_2_28_aarch64"
    for tag in (wanted, wanted.replace("312", "314"), wanted.replace("aarch64", "x86_64")):
        write_wheel(index, "arm", tag)
    (checkout / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    (checkout / "backend.py").write_text(
        "import os, shutil\ndef build_wheel(folder, *_, **__):\n"
        "    return os.path.basename(shutil.copy('granaryd-1-py3-none-any.whl', folder))\n"
    )
    shutil.copytree(SYSTEMD, checkout / "systemd")
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index), "PYTHON": sys.executable}
    command = [checkout / "systemd/install", "--download", stick := tmp_path / "usb stick"]
    subprocess.run(command, env=os.environ | env, check=True)
    assert {each.name for each in stick.glob("*.whl")} == {
        *(f"{name}-1-py3-none-any.whl" for name in ("granaryd", "pip", "old")),
        f"arm-1-{wanted}.whl",
    }
    assert (stick / "systemd/granaryd.service").exists()
    assert (stick / ".python-version").read_text() == "3.12\n"


def test_the_config_check_before_an_upgrade_fits_this_version(tmp_path):
    program = re.search(r"try_config\(\).*?\n(import .*?)\nEND", INSTALLER, re.DOTALL)[1]
    (config := tmp_path / "granaryd.toml").write_text("id =\n")
    done = subprocess.run([sys.executable, "-c", program, config], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith(str(config))


def test_the_unit_is_hardened_and_still_lets_devices_through(need_program):
    need_program("systemd-analyze", "systemd")
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25", "--json=short"]
    done = subprocess.run([*command, SYSTEMD / "granaryd.service"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    unset = {each["name"] for each in json.loads(done.stdout) if not each["set"]}
    assert {"PrivateDevices=", "DeviceAllow=", "PrivateUsers=", "ProtectKernelTunables="} <= unset


def test_the_scripts_pass_shellcheck(need_program):
    need_program("shellcheck", "shellcheck")
    subprocess.run(["shellcheck", SYSTEMD / "install", SYSTEMD / "download"], check=True)
