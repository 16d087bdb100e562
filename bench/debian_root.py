"""Throw-away Debian systems for the trials, and the Python and wheels to install in them."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.programs import eventually, find_program

CACHE = Path("/var/cache/granaryd-bench")
CHECKOUT = Path(__file__).parents[1]
PYTHON_VERSION = (CHECKOUT / ".python-version").read_text().strip()
PYTHON_HOME = Path(f"/opt/python{PYTHON_VERSION}")
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
SUITES = ("bookworm", "trixie")
SYSTEM_PACKAGES = "systemd,systemd-sysv,dbus,udev,kmod,procps,python3,mosquitto-clients"
# Left in apt's cache for the installer to find: the booted system has no network.
FETCHED_PACKAGES = ("mosquitto",)
ROOT_ENV = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root", "LANG": "C.UTF-8"}
COMMAND_TIMEOUT_S = 600

# Runs in new namespaces. The cached root stays as it is, under an overlay. The kernel's settings
# are read-only, and the capabilities that reach the host's clock and drivers are dropped.
BOOT_SCRIPT = """
mount -t overlay -o "lowerdir=$1,upperdir=changes,workdir=work" overlay root
cd root
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs sys/bus  # for stand-ins of the kernel's files
mount -t tmpfs -o mode=755 tmpfs dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
mkdir dev/pts
# Pseudo-terminals get the group and mode of real serial ports: dialout is Debian's group 20.
mount -t devpts -o newinstance,ptmxmode=666,gid=20,mode=660 devpts dev/pts
ln -s pts/ptmx dev/ptmx
pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /  # as after a real boot, or no service would get its credentials
echo "127.0.0.1 localhost" >/etc/hosts
rm -f /etc/resolv.conf
exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio,-syslog /lib/systemd/systemd
"""


def require(**package_by_program):
    if os.geteuid() != 0:
        sys.exit("This trial needs root.")
    if not find_program("micromamba"):
        sys.exit("micromamba is missing. See docs/installation.md#python.")
    for program, package in package_by_program.items():
        if not find_program(program):
            sys.exit(f"{program} is missing. Install Debian's package {package}.")


def export_commit(folder, commit="HEAD"):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def download_wheels(source, folder, *options):
    _quietly(source / "systemd/install", "--download", folder, *options)
    return folder


def download_python(folder, arch):
    """As docs/installation.md has it for a Pi without internet."""
    python = folder / PYTHON_HOME.name
    places = ["--prefix", python, "--relocate-prefix", PYTHON_HOME]
    source = ["--channel", "conda-forge", "--platform", CONDA_PLATFORMS[arch]]
    _quietly("micromamba", "create", "--yes", *places, *source, f"python={PYTHON_VERSION}")
    return python


def bootable_root(suite):
    def make(root):
        _debootstrap(f"--include={SYSTEM_PACKAGES}", suite, root)
        apt_get = ["chroot", root, "apt-get", "-y", "--no-install-recommends"]
        _quietly(*apt_get, "update")
        _quietly(*apt_get, "install", "--download-only", *FETCHED_PACKAGES)

    return _cached(f"{suite}-system", make)


def arm64_root(suite):
    """The packages are only unpacked, so no ARM program has to run."""

    def make(root):
        with tempfile.TemporaryDirectory() as fetched:
            options = ["--download-only", "--arch=arm64", "--include=libstdc++6"]
            _debootstrap(*options, suite, fetched)
            for package in Path(fetched).glob("var/cache/apt/archives/*.deb"):
                _quietly("dpkg-deb", "--extract", package, root)

    return _cached(f"{suite}-arm64", make)


class System:
    """A booted root. Outside it, its files are under `path`."""

    def __init__(self, init_pid):
        self._enter = ["nsenter", "--all", f"--target={init_pid}"]
        self._root = Path(f"/proc/{init_pid}/root")

    def path(self, inside):
        return self._root / inside.lstrip("/")

    def attempt(self, command):
        """Runs a shell command inside, as root. Both of its streams end up in `stdout`."""
        return subprocess.run(
            [*self._enter, "sh", "-ec", command],
            env=ROOT_ENV,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=COMMAND_TIMEOUT_S,
        )

    def run(self, command):
        """The output of a shell command that must succeed."""
        done = self.attempt(command)
        assert done.returncode == 0, f"`{command}` exited {done.returncode}:\n{done.stdout}"
        return done.stdout.strip()


@contextlib.contextmanager
def booted(root):
    """Runs the root's own systemd, with loopback as its only network. Nothing is kept."""
    with tempfile.TemporaryDirectory() as scratch, _child_cgroup() as cgroup:
        for name in ("changes", "work", "root"):
            Path(scratch, name).mkdir()
            Path(scratch, name).chmod(0o755)
        join = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup / "cgroup.procs"]
        namespaces = ["--cgroup", "--ipc", "--mount", "--net", "--pid", "--uts"]
        unshare = subprocess.Popen(
            [*join, "unshare", *namespaces, "--kill-child", "sh", "-ec", BOOT_SCRIPT, "boot", root],
            cwd=scratch,
            env=ROOT_ENV | {"container": "granaryd-bench"},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            children = Path(f"/proc/{unshare.pid}/task/{unshare.pid}/children")
            init_pid = int(eventually(children.read_text))
            # Any sooner, a command would still run among the host's files.
            eventually(lambda: Path(f"/proc/{init_pid}/comm").read_text() == "systemd\n")
            system = System(init_pid)
            state = "systemctl is-system-running"
            eventually(lambda: system.attempt(state).stdout.strip() in ("running", "degraded"), 60)
            yield system
        finally:
            unshare.kill()
            unshare.wait()


@contextlib.contextmanager
def _child_cgroup():
    """systemd moves every process of the cgroup that it starts in, so it gets an empty one."""
    mounts = subprocess.check_output(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], text=True)
    ours = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    cgroup = Path(mounts.split()[0], ours, f"granaryd-bench-{os.getpid()}")
    cgroup.mkdir()
    try:
        yield cgroup
    finally:
        eventually(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()


def _cached(name, make):
    root, unfinished = CACHE / name, CACHE / f"{name}.unfinished"
    if not root.exists():
        print(f"Making {root}, once ...", flush=True)
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        make(unfinished)
        unfinished.rename(root)
    return root


def _debootstrap(*arguments):
    """In a mount namespace, so that an interruption leaves nothing mounted."""
    _quietly("unshare", "--mount", find_program("debootstrap"), "--variant=minbase", *arguments)


def _quietly(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}{command[0]} exited {done.returncode}.")
