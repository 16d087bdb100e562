"""The Pi's own pins, as outputs with a lease and as on/off inputs."""

import contextlib
import fcntl
import struct
import threading
from collections.abc import Collection, Iterator
from pathlib import Path

from periphery import CdevGPIO

from granaryd.drivers.device import Device, Link
from granaryd.drivers.readings import DeviceError, Fault, Reading, port_error
from granaryd.drivers.settings import GpioSettings

# Of the Pi 5, the Pi 4 and earlier ones. Their numbers move from one kernel to the next.
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
GET_CHIPINFO = 0x8044B401
CHIPINFO = struct.Struct("32s32sI")
OPPOSITE = {"high": "low", "low": "high"}
PULL_AWAY_FROM = {"high": "pull_down", "low": "pull_up"}


def find_chip(folder: str, label: str = "") -> tuple[Path, str]:
    """The node and label of that chip, or else of the one behind the Pi's header."""
    failure = None
    for path in sorted(Path(folder).glob("gpiochip*")):
        info = bytearray(CHIPINFO.size)
        try:
            with path.open("rb", buffering=0) as chip:
                fcntl.ioctl(chip.fileno(), GET_CHIPINFO, info)
        except OSError as error:
            failure = port_error(path, error)
            continue
        found = CHIPINFO.unpack(info)[1].rstrip(b"\0").decode(errors="replace")
        if found in ([label] if label else HEADER_LABELS):
            return path, found
    wanted = f"labelled {label}" if label else "of a Raspberry Pi"
    raise failure or DeviceError(Fault.BUS_DOWN, f"{folder} has no GPIO chip {wanted}")


class Pins(Link, Device):
    """Once claimed, a pin is held for good: a released output is no longer under our control."""

    def __init__(self, settings: GpioSettings) -> None:
        self._settings = settings
        self.inputs = dict.fromkeys(settings.inputs, "on_off")
        self.outputs = list(settings.outputs)
        self._lines: dict[str, CdevGPIO] = {}
        self._leases: dict[str, threading.Timer] = {}
        self._lock = threading.RLock()  # leases end on threads of their own

    def read(self, channels: Collection[str]) -> dict[str, Reading]:
        for pin in self.outputs:
            with self._line(pin):
                pass
        return {pin: float(self._is_on(pin)) for pin in self.inputs}

    def switch_on(self, channel: str, lease_s: float) -> None:
        self._switch(channel, threading.Timer(lease_s, self._end_lease, [channel]))

    def switch_off(self, channel: str) -> None:
        self._switch(channel, None)

    def outputs_on(self) -> set[str]:
        with self._lock:
            return {pin for pin in self.outputs if pin in self._lines and self._is_on(pin)}

    def release(self) -> None:
        with self._lock:
            while self._lines:
                self._lines.popitem()[1].close()

    def _switch(self, pin: str, lease: threading.Timer | None) -> None:
        with self._line(pin) as line:
            if not lease:
                line.write(False)
            if earlier := self._leases.pop(pin, None):
                earlier.cancel()
            if lease:  # first, since a write that hangs may still take effect
                self._leases[pin] = lease
                lease.start()
                line.write(True)

    def _end_lease(self, pin: str) -> None:
        # A failure shows at the next read-back.
        with self._lock, contextlib.suppress(DeviceError):
            if self._leases.get(pin) is threading.current_thread():
                self.switch_off(pin)

    def _is_on(self, pin: str) -> bool:
        with self._line(pin) as line:
            return line.read()

    @contextlib.contextmanager
    def _line(self, pin: str) -> Iterator[CdevGPIO]:
        with self._lock:
            try:
                if pin not in self._lines:
                    self._lines[pin] = self._claim(pin)
                yield self._lines[pin]
            except OSError as error:
                self._lines.pop(pin, None)
                raise port_error(f"GPIO {pin}", error) from error

    def _claim(self, pin: str) -> CdevGPIO:
        """An output is off from the instant of its claim."""
        settings = self._settings
        path = str(find_chip(settings.path, settings.chip)[0])
        if on_level := settings.outputs.get(pin):
            direction, bias = OPPOSITE[on_level], "default"
        else:
            on_level = settings.inputs[pin]
            direction, bias = "in", PULL_AWAY_FROM[on_level]
        is_inverted = on_level == "low"
        return CdevGPIO(
            path, int(pin), direction, bias=bias, inverted=is_inverted, label="granaryd"
        )
