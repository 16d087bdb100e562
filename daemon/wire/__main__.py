"""The wire process: does the daemon's jobs on the buses until the daemon hangs up or dies."""

import contextlib
import os
import signal
import sys
import threading
import traceback
from multiprocessing.connection import Connection

import msgspec

from granaryd.daemon.wire.bus import Bus, is_any_down
from granaryd.daemon.wire.outputs import Outputs, StuckOnError
from granaryd.daemon.wire.protocol import (
    Job,
    Ping,
    Record,
    Result,
    Setup,
    Sweep,
    Switch,
    Switched,
)
from granaryd.daemon.wire.sampler import Sampler
from granaryd.daemon.wire.sweeper import Sweeper
from granaryd.drivers.modbus.device import ModbusDevice
from granaryd.drivers.modbus.line import RtuLine
from granaryd.drivers.readings import DeviceError

STUCK_AFTER_S = 60.0
SHUT_DOWN_S = 8.0


class Worker:
    def __init__(self, setup: Setup, daemon: Connection) -> None:
        self._setup = setup
        self._daemon = daemon
        self._sending = threading.Lock()
        self._buses = {name: _make_bus(name, setup) for name in setup.buses}
        bus_of = {name: self._buses[device.bus] for name, device in setup.devices.items()}
        self._sweepers = {
            name: Sweeper(name, plan, self._buses) for name, plan in setup.bins.items()
        }
        self._outputs = {name: Outputs(nose.outputs, bus_of) for name, nose in setup.noses.items()}
        self._samplers = {
            name: Sampler(nose, self._outputs[name], bus_of) for name, nose in setup.noses.items()
        }

    def serve(self) -> None:
        decoder = msgspec.msgpack.Decoder(Job)
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                job = decoder.decode(self._daemon.recv_bytes())
                threading.Thread(target=self._answer, args=[job]).start()
        self._exit(0)

    def _answer(self, job: Job) -> None:
        try:
            result = self._work(job)
        except Exception:  # noqa: BLE001 - a bug must stop the program, not pass for a dead device
            traceback.print_exc()
            self._exit(1)
        else:
            if result is not None:
                with self._sending, contextlib.suppress(ConnectionError):
                    self._daemon.send_bytes(msgspec.msgpack.encode(result))

    def _work(self, job: Job) -> Result | None:
        match job:
            case Sweep():
                return self._sweepers[job.bin].sweep()
            case Record():
                return self._samplers[job.nose].record(job, self._setup.bins[job.bin].sample)
            case Switch():
                return self._switch(job)
            case Ping():
                stuck = any(bus.wire.held_for_s() > STUCK_AFTER_S for bus in self._buses.values())
                return None if stuck else job

    def _switch(self, job: Switch) -> Switched:
        nose, outputs = self._setup.noses[job.nose], self._outputs[job.nose]
        try:
            outputs.switch(nose.purge if job.purge else (), nose.purge_s)
        except StuckOnError as error:
            return Switched(job.nose, job.purge, str(error), stuck_on=True)
        except DeviceError as error:
            return Switched(job.nose, job.purge, str(error), is_any_down(outputs.buses))
        return Switched(job.nose, job.purge)

    def _exit(self, status: int) -> None:
        signal.setitimer(signal.ITIMER_REAL, SHUT_DOWN_S)  # kills us if a port hangs
        for name, outputs in self._outputs.items():
            try:
                outputs.shut_down()
            except DeviceError as error:
                print(f"Nose {name} cannot be switched off ({error}).", file=sys.stderr)
        os._exit(status)  # other threads may be in the middle of a sniff


def _make_bus(name: str, setup: Setup) -> Bus:
    line = RtuLine(setup.buses[name])
    devices = {
        each: ModbusDevice(line, device.address, setup.profiles[each])
        for each, device in setup.devices.items()
        if device.bus == name
    }
    return Bus(line, devices)


def main() -> None:
    # A signal to the whole group must leave us alive to switch the outputs off.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    daemon = Connection(int(sys.argv[1]))
    with contextlib.suppress(EOFError):
        Worker(msgspec.msgpack.decode(daemon.recv_bytes(), type=Setup), daemon).serve()


if __name__ == "__main__":
    main()
