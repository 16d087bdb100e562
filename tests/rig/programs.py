"""Programs that the tests run: Mosquitto, its own subscriber, and the installed granaryd."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

GRANARYD = str(Path(sys.executable).with_name("granaryd"))


def find_program(name):
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def cpu_s(processes):
    return sum(each.cpu_times().user + each.cpu_times().system for each in processes)


def granaryd(*arguments, **options):
    command = [GRANARYD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def eventually(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"still not true after {timeout_s} s"
        time.sleep(0.02)
    return result


class Mosquitto:
    """Keeps its sessions and retained messages across a stop."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.settings = (
            f"listener {self.port} 127.0.0.1\nuser root\nmax_queued_messages 0\n"
            f"persistence true\npersistence_location {folder}/\nallow_anonymous true\n"
        )
        self._path = folder / "mosquitto.conf"
        self._process = None
        self._subscribers = []

    def start(self):
        self._path.write_text(self.settings)
        command = [find_program("mosquitto"), "-c", self._path]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(self._is_listening)
        return self

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    @property
    def pid(self):
        return self._process.pid

    def restart(self, more_settings=""):
        self.stop()
        self.settings += more_settings
        return self.start()

    def close(self):
        for subscriber in self._subscribers:
            subscriber.stop()
        self.stop()

    def publish(self, topic, payload, *options):
        command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(self.port), "-q", "1"]
        subprocess.run([*command, "-t", topic, "-m", payload, *options], check=True)

    def subscribe(self, *options):
        """Returns once the subscription works."""
        self._subscribers.append(subscriber := Subscriber(self.port, options))

        def hears():
            self.publish("rig/ready", "?")
            return subscriber.is_ready.wait(0.2)

        eventually(hears)
        return subscriber

    def retained(self):
        subscriber = self.subscribe()
        subscriber.stop()
        return {each.topic: each.payload for each in subscriber.messages if each.retained}

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Message(NamedTuple):
    topic: str  # less granaryd/<id>/
    payload: object
    retained: bool
    arrived_utc_s: float


class Subscriber:
    def __init__(self, port, options):
        self.messages = []
        self.is_ready = threading.Event()
        command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(port), "-q", "1", *options]
        command += ["-t", "granaryd/#", "-t", "rig/ready", "-F", "%U %r %t %p"]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8")
        threading.Thread(target=self._read, daemon=True).start()

    def payloads(self, topic, **wanted):
        found = [each.payload for each in list(self.messages) if each.topic == topic]
        return [each for each in found if all(each[key] == wanted[key] for key in wanted)]

    def wait(self, topic, count=1, timeout_s=30, **wanted):
        """The count-th such payload."""
        eventually(lambda: len(self.payloads(topic, **wanted)) >= count, timeout_s)
        return self.payloads(topic, **wanted)[count - 1]

    def wait_more(self, topic, count):
        return self.wait(topic, len(self.payloads(topic)) + count)

    def events(self, *kinds):
        kinds = kinds or ("sweep", "sniff", "alert")
        return [each.payload for each in list(self.messages) if each.topic.split("/")[-1] in kinds]

    def told(self):
        return [f"{each['kind']} {each['state']}" for each in self.events("alert")]

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _read(self):
        with self._process.stdout as lines:
            for line in lines:
                arrived, retained, topic, text = line.rstrip("\n").split(" ", 3)
                if topic == "rig/ready":
                    self.is_ready.set()
                    continue
                payload = json.loads(text) if text.startswith("{") else text or None
                topic = topic.split("/", 2)[2]
                self.messages.append(Message(topic, payload, retained == "1", float(arrived)))


class Daemon:
    def __init__(self, config_path, env=None):
        self.log_path = config_path.with_name("daemon.log")
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [GRANARYD, "run", "--config", config_path],
                stderr=log,
                env=os.environ | (env or {}),
                start_new_session=True,
            )

    def wire_process(self):
        (child,) = psutil.Process(self.process.pid).children()
        return child

    def wire_files(self):
        descriptors = Path(f"/proc/{self.wire_process().pid}/fd").iterdir()
        return [os.path.realpath(each) for each in descriptors if int(each.name) > 2]

    def stop(self):
        """As systemd does. Returns the exit status."""
        os.killpg(self.process.pid, signal.SIGTERM)
        return self.process.wait(20)

    def kill(self):
        """Both processes at once, so that neither can tidy up."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
