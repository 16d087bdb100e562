"""The last commit's demo on Debian's arm64 libraries under QEMU, until its first mould alert.

Its Python and wheels are those that docs/installation.md collects for a Pi without internet.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from debian_root import SUITES, arm64_root, download_python, download_wheels, export_commit, require

QEMU = "qemu-aarch64-static"
ALERT = "ALERT mould raised"
GIVE_UP_S = 600
CORE = """processor\t: {number}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


def describe_a_pi_4(root):
    """onnxruntime crashes on import if it reads of an x86 processor here."""
    (root / "proc").mkdir(exist_ok=True)
    cores = [CORE.format(number=number) for number in range(os.cpu_count())]
    (root / "proc/cpuinfo").write_text("".join(cores))


def make_venv(root, python_home, venv):
    """Its `python` is a script that starts QEMU, so children need no binfmt entry on the host."""
    emulate = [QEMU, "-cpu", "cortex-a72", "-L", str(root)]
    real_python = str((python_home / "bin/python3").resolve())
    subprocess.run([*emulate, real_python, "-m", "venv", "--without-pip", venv], check=True)
    python = venv / "bin" / Path(real_python).name  # the other names are links to it
    python.unlink()
    start = f'exec {shlex.join(emulate)} -0 "$0" {shlex.quote(real_python)} "$@"'
    python.write_text(f"#!/bin/sh\n{start}\n")
    python.chmod(0o755)
    return python


def install(python, wheels):
    pip = [python, max(wheels.glob("pip-*.whl")) / "pip", "--isolated", "install", "--quiet"]
    options = ["--no-index", "--no-compile", "--root-user-action=ignore", "--find-links", wheels]
    subprocess.run([*pip, *options, "granaryd"], check=True)


def time_to_alert_s(granaryd):
    """None if the demo ends without it, or does not stop cleanly."""
    start_s, alert_s = time.monotonic(), None
    command = [granaryd, "demo", "--for", str(GIVE_UP_S)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        for line in demo.stdout:
            if ALERT in line and alert_s is None:
                alert_s = time.monotonic() - start_s
                print(line, end="")
                demo.terminate()
    return alert_s if demo.returncode == 0 else None


def trial(suite, python_home, wheels, venv):
    root = arm64_root(suite)
    describe_a_pi_4(root)
    python = make_venv(root, python_home, venv)
    install(python, wheels)
    ask = "import platform; print('Python', platform.python_version(), 'on', platform.machine())"
    name = subprocess.check_output([python, "-c", ask], text=True).strip()
    alert_s = time_to_alert_s(venv / "bin/granaryd")
    if alert_s is None:
        print(f"FAIL  {suite}, {name}: no mould alert, or no clean stop", flush=True)
    else:
        print(f"pass  {suite}, {name}: first mould alert after {alert_s:.0f} s", flush=True)
    return alert_s is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, help="only this Debian release")
    suite = parser.parse_args().suite
    require(debootstrap="debootstrap", git="git", **{QEMU: "qemu-user-static"})
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        wheels = download_wheels(export_commit(scratch / "source"), scratch / "wheels")
        python_home, suites = download_python(scratch, "aarch64"), [suite] if suite else SUITES
        passes = [trial(each, python_home, wheels, scratch / each) for each in suites]
    sys.exit(not all(passes))


if __name__ == "__main__":
    main()
