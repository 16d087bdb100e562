"""What devices send. The real drivers read a script in place of a port, in virtual time."""

import contextlib
import io
import math
from unittest import mock

from granaryd.daemon.config.profiles import load_profile
from granaryd.drivers.assembly import shipped_profiles
from granaryd.drivers.modbus.device import ModbusDevice
from granaryd.drivers.modbus.rtu import RtuLine
from granaryd.drivers.modbus.tcp import TcpLine
from granaryd.drivers.onewire.chips import crc8
from granaryd.drivers.onewire.ds2480b import Ds2480b
from granaryd.drivers.onewire.ds9097 import Ds9097
from granaryd.drivers.onewire.kernel import KernelCables
from granaryd.drivers.profiles import text_lines
from granaryd.drivers.readings import DeviceError, Fault
from granaryd.sim import serial_masters
from granaryd.sim.ds18b20 import Ds18b20
from granaryd.sim.modbus import with_crc
from granaryd.sim.one_wire import OneWire
from rig.fuzz.target import Target, target, written

TIMED_MODULES = (
    *("modbus.device", "modbus.rtu", "modbus.tcp", "profiles.text_lines"),
    *("onewire.ds2480b", "onewire.ds9097"),
)
REFUSED = (DeviceError,)
CHIP = "28-00000bbb9b13"


class VirtualClock:
    now_s = 0.0

    def monotonic(self):
        return self.now_s

    def sleep(self, duration_s):
        self.now_s += max(duration_s, 0) + 1e-4


@contextlib.contextmanager
def virtual_time():
    with contextlib.ExitStack() as stack:
        clock = VirtualClock()
        for name in TIMED_MODULES:
            stack.enter_context(mock.patch(f"granaryd.drivers.{name}.time", clock))
        yield clock


class Script:
    """Pieces, each after a byte that holds its size. With the top bit, it gets a right CRC."""

    name, opened_at_s = "script", 0.0

    def __init__(self, data, clock):
        self._data, self._clock = io.BytesIO(data), clock
        self.send = self.close = lambda *_: None

    def receive(self, timeout_s):
        head = int.from_bytes(self._data.read(1))
        piece = self._data.read(head & 0x7F)
        self._clock.sleep(0 if piece else timeout_s)
        return with_crc(piece) if head & 0x80 else piece


class Obliging:
    """A Modbus device that has every register. Each holds what was written to it, or 0x0101."""

    def __init__(self):
        self.replies, self._written = [], {}

    def send(self, frame):
        function, place, count = frame[1], frame[2:4], int.from_bytes(frame[4:6])
        if function > 4:
            self._written[place] = frame[4:6]
            self.replies.append(frame[:-2])
        else:
            size = (count + 7) // 8 if function < 3 else 2 * count
            data = (self._written.get(place, b"") + b"\1" * size)[:size]
            self.replies.append(frame[:2] + bytes([size]) + data)

    def receive(self, _timeout_s):
        return with_crc(self.replies[-1])


def script(*pieces, flag=0):
    return b"".join(bytes([len(each) | flag]) + each for each in pieces)


def checked(readings):
    assert all(isinstance(each, Fault) or math.isfinite(each) for each in readings.values())
    return readings


def modbus_device(profile, port, line=RtuLine):
    return ModbusDevice(line(port, 0.5), 1, profile)


def exercise(device):
    for output in device.outputs[-1:]:
        device.switch_on(output, 10)
    return checked(device.read())


def _modbus(line, framed):
    """The first byte picks the profile."""

    def parse(data):
        profile = profiles[int.from_bytes(data[:1]) % len(profiles)]
        return exercise(modbus_device(profile, Script(data[1:], clock), line))

    names = "xy-md02", "waveshare-relay", "scd30", "senseair-s8", "waveshare-ai8"
    profiles = [load_profile(shipped_profiles()[name]) for name in names]
    with virtual_time() as clock:
        seeds = []
        for number, profile in enumerate(profiles):
            exercise(modbus_device(profile, port := Obliging()))
            seeds.append(bytes([number]) + framed(port.replies))
        yield Target([*seeds, b"\0" + framed([b"\x01\x84\x02"])], parse, REFUSED)


@target
def modbus_rtu(_):
    yield from _modbus(RtuLine, lambda bodies: script(*bodies, flag=0x80))


@target
def modbus_tcp(_):
    def framed(bodies):
        return script(
            *(bytes([0, n, 0, 0, 0, len(each)]) + each for n, each in enumerate(bodies, 1))
        )

    yield from _modbus(TcpLine, framed)


@target
def text_lines_board(_):
    def parse(data):
        board = text_lines.Driver(Script(data, clock), settings)
        return checked(board.read(())), checked(board.tick(())), board.notes()

    settings = text_lines.Settings(bus="usb", profile="", fields=2, reference_v=5)
    with virtual_time() as clock:
        yield Target([script(b"12\r\n512,3", b"00\r\n", b"a0: 1.5V; a1=-2mV\n")], parse, REFUSED)


@target
def kernel_w1(folder):
    """After a NUL comes the master's count. After a + come bytes, whose CRC is put right."""

    def parse(data):
        text, _, count = data.partition(b"\0")
        if text.startswith(b"+"):
            text = (text[1:9] + bytes([crc8(text[1:9])])).hex(" ").encode()
        for chip in chips:
            written(folder / chip / "w1_slave", text)
        written(folder / "w1_bus_master1/w1_master_max_slave_count", count)
        cables = KernelCables(folder)
        return checked(cables.read(chips)), cables.notes()

    chips = [CHIP, "10-000802b4c5d6"]
    for name in ("w1_bus_master1", *chips):
        (folder / name).mkdir()
    line = "72 01 4b 46 7f ff 0e 10 57"
    seeds = [f"{line} : crc=57 YES\n{line} t=23125\n\x0064\n".encode(), b"+" + bytes.fromhex(line)]
    yield Target(seeds, parse, REFUSED)


class Bytes:
    """A port that gives as many bytes as are asked for, while they last."""

    name = "script"

    def __init__(self, data):
        file = io.BytesIO(data)
        self.receive_size = lambda size, _: file.read(size)
        self.send = self.set_baud = self.send_break = self.close = lambda *_: None


def _serial_master(driver, simulated, folder):
    def survey(port):
        master = driver("unused")
        master._port = port
        return checked(master.survey(search=True).readings)

    with virtual_time() as clock, mock.patch("granaryd.sim.one_wire.time", clock):
        # The seed is what the simulator's adapter answers.
        wire = OneWire([Ds18b20(int(CHIP[3:], 16), lambda: 21.5)])
        adapter, port, said, heard = simulated(folder / "tty", wire), Bytes(b""), [b""], []
        adapter.say, port.send = said.append, adapter.hear
        port.set_baud = lambda baud: setattr(adapter, "is_at", baud.__eq__)
        port.receive_size = lambda *_: heard.append(said[-1]) or said[-1]
        assert survey(port) == {CHIP: 21.5}
        yield Target([b"".join(heard)], lambda data: survey(Bytes(data)), REFUSED)


@target
def ds9097(folder):
    yield from _serial_master(Ds9097, serial_masters.Ds9097, folder)


@target
def ds2480b(folder):
    yield from _serial_master(Ds2480b, serial_masters.Ds2480b, folder)
