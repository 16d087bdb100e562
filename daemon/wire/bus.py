"""A bus and its devices, shared by the threads that sweep, sniff and switch."""

import contextlib
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller

from msgspec.structs import replace

from granaryd.daemon.wire.activity import Activity
from granaryd.daemon.wire.driver_thread import DriverThread
from granaryd.drivers.device import Device, Link, Survey
from granaryd.drivers.readings import DeviceError, Fault, Reading

ATTEMPTS = 2

Wanted = Mapping[str, Collection[str]]  # channels by device
Answers = dict[str, Mapping[str, Reading]]  # by device, then by channel


class FairLock:
    """A thread that keeps coming back cannot starve one that waits, as it can with a plain lock."""

    def __init__(self) -> None:
        self._turnstile = threading.Lock()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._turnstile:
            self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class Bus:
    def __init__(self, link: Link, devices: dict[str, Device], activity: Activity) -> None:
        self.devices = devices
        self.timeout_s = link.timeout_s
        # Held for an exchange.
        self.wire = FairLock()
        # Held for a whole sweep, or a whole recording from an ADC here, so the two never mix.
        self.turn = FairLock()
        self.reads = ThreadPoolExecutor(1)
        self.rechecks = ThreadPoolExecutor(1)
        self.driver = DriverThread(link, devices.values(), activity)
        self._link = link
        # How each device fared when it was last asked: None is well.
        self._errors: dict[str, DeviceError | None] = {}

    @property
    def was_tried(self) -> bool:
        return len(self._errors) == len(self.devices) or any(
            not self.is_silent(name) for name in list(self._errors)
        )

    def notes(self) -> dict[str, str]:
        return {
            f"{name} {key}": f"{name}: {words}"
            for name, device in self.devices.items()
            for key, words in device.notes().items()
        }

    def is_silent(self, name: str) -> bool:
        error = self._errors.get(name)
        return error is not None and error.fault is not Fault.REFUSED

    def why_down(self) -> str | None:
        if self.driver.why_hung:
            return self.driver.why_hung
        if not all(self.is_silent(name) for name in self.devices):
            return None
        errors = [error for error in list(self._errors.values()) if error]
        for error in errors:
            if error.fault is Fault.BUS_DOWN:
                return str(error)
        garbled = any(error.fault is Fault.BAD_REPLY for error in errors)
        return "every reply is garbled" if garbled else "no device replies"

    def fault_of(self, name: str) -> Fault:
        if self.why_down():
            return Fault.BUS_DOWN
        error = self._errors.get(name)
        return error.fault if error and error.fault is not Fault.BUS_DOWN else Fault.NO_REPLY

    def call[Answer](self, name: str, action: Callable[[Device], Answer]) -> Answer:
        """Hold `wire` for this. It is one attempt, which is not held against the device."""
        return self.driver.call(name, lambda: action(self.devices[name]))

    def ask[Answer](self, name: str, action: Callable[[Device], Answer]) -> Answer:
        """Hold `wire` for this. Only a device that usually answers gets a second chance."""
        attempts = 1 if self.is_silent(name) else ATTEMPTS
        for _ in range(attempts):
            try:
                answer = self.call(name, action)
            except DeviceError as error:
                failure = error
            else:
                self._errors[name] = None
                return answer
        self._errors[name] = failure.with_traceback(None)
        raise DeviceError(failure.fault, f"{name}: {failure}")

    def read(self, wanted: Wanted) -> Answers:
        """Those that answer, read in one turn."""
        with self.turn:
            answers = self._try(wanted)
        self._find_life(wanted)
        return answers

    def recheck(self, wanted: Wanted) -> Answers:
        """For devices that were dead. Each takes a turn of its own, so live ones wait little."""
        answers: Answers = {}
        for name, channels in wanted.items():
            with self.turn:
                answers |= self._try({name: channels})
        self._find_life(wanted)
        return answers

    def survey(self, name: str, search: bool) -> Survey:
        try:
            with self.turn, self.wire:
                survey = self.ask(name, lambda device: device.survey(search))
        except DeviceError as error:
            survey = Survey(failure=str(error))
        return replace(survey, notes=self.devices[name].notes())

    def _try(self, wanted: Wanted) -> Answers:
        answers = {}
        for name, channels in wanted.items():
            with contextlib.suppress(DeviceError), self.wire:
                answers[name] = self.ask(name, methodcaller("read", channels))
        return answers

    def _find_life(self, asked: Collection[str]) -> None:
        """If none of those answered, the others say whether the bus itself is at fault."""
        if not all(map(self.is_silent, asked)):
            return
        for name in sorted(self.devices.keys() - asked, key=self.is_silent):
            with self.turn:
                self._try({name: ()})
            if not self.is_silent(name):
                return
        with self.wire, contextlib.suppress(DeviceError):
            self.driver.call("the port", self._link.close)  # it can go deaf until it is opened anew


def is_any_down(buses: Collection[Bus]) -> bool:
    """After a failure: is a whole bus to blame?"""
    for bus in buses:
        bus.recheck({})
    return any(bus.why_down() for bus in buses)
