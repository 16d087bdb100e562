"""The daemon on a card, started and cleaned up after as systemd would."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from rig.kills import planted
from rig.kills.promises import require
from rig.notifications import Notifications

PATIENCE_S = 60
THAW_EVERY_S = 0.05


class Unit:
    def __init__(self, config_path, env, planted_bug):
        self.log_path = config_path.with_name("daemon.log")
        self.notifications = Notifications()
        self._config_path = config_path
        self._main = None
        (folder := config_path.with_name("python")).mkdir()
        shutil.copyfile(planted.__file__, folder / "sitecustomize.py")
        own = {"PYTHONPATH": str(folder), "PLANTED_BUG": planted_bug, "OPENBLAS_NUM_THREADS": "1"}
        with self.log_path.open("a") as log:
            self._launcher = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("launcher.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | env | self.notifications.env | own,
                bufsize=0,
            )

    def start(self, command="run"):
        self.notifications.news()
        arguments = [command, "--config", str(self._config_path)]
        self._launcher.stdin.write(json.dumps(arguments).encode() + b"\n")
        self._main = psutil.Process(self._next_number())

    @property
    def is_frozen(self):
        return self._state() == psutil.STATUS_STOPPED

    @property
    def has_ended(self):
        return self._state() == psutil.STATUS_ZOMBIE

    def signal_all(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._main.pid, number)

    def kill(self, victim):
        """Of "main", "wire" and "both", whom it did kill. With no wire process, that is both."""
        with contextlib.suppress(psutil.NoSuchProcess):
            if victim == "main":
                self._main.kill()
            elif victim == "wire" and (children := self._main.children()):
                children[0].kill()
            else:
                self.signal_all(signal.SIGKILL)
                return "both"
        return victim

    def wait(self):
        """The exit status, once no process is left."""
        require(self.ends_within(PATIENCE_S), "no hang or crash", "the daemon does not end")
        status, self._main = self._next_number(), None
        return status

    def ends_within(self, duration_s):
        """A process that the card has frozen goes on."""
        for _ in range(round(duration_s / THAW_EVERY_S)):
            if self._launcher_speaks_within(THAW_EVERY_S):
                return True
            self.signal_all(signal.SIGCONT)
        return False

    def close(self):
        if self._main:
            self.signal_all(signal.SIGKILL)
        self._launcher.communicate()
        self.notifications.close()

    def _state(self):
        try:
            return self._main.status()
        except psutil.NoSuchProcess:
            return psutil.STATUS_ZOMBIE

    def _launcher_speaks_within(self, duration_s):
        return bool(select.select([self._launcher.stdout], [], [], duration_s)[0])

    def _next_number(self):
        line = self._launcher_speaks_within(PATIENCE_S) and self._launcher.stdout.readline()
        require(line, "no hang or crash", self.log_path.read_text()[-2000:])
        return int(line)
