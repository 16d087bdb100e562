"""The buses of one config, and each kind of job on them. Every job has a thread of its own."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait

from granaryd.daemon.config.schema import SIREN_LEASE_S, SWITCH, split_source
from granaryd.daemon.wire import protocol
from granaryd.daemon.wire.activity import Activity
from granaryd.daemon.wire.bus import Bus, is_any_down
from granaryd.daemon.wire.outputs import Outputs, StuckOnError
from granaryd.daemon.wire.sampler import Sampler
from granaryd.daemon.wire.sweeper import Sweeper
from granaryd.drivers.assembly import assemble
from granaryd.drivers.readings import DeviceError, Fault

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, setup: protocol.Setup) -> None:
        self._setup = setup
        self.activity = activity = Activity()
        assemblies = assemble(setup.buses, setup.devices)
        self._buses = {name: Bus(*assembly, activity) for name, assembly in assemblies.items()}
        self._bus_of = bus_of = {name: bus for bus in self._buses.values() for name in bus.devices}
        self._sweepers = {
            name: Sweeper(name, plan, self._buses) for name, plan in setup.bins.items()
        }
        self._outputs = {
            name: Outputs(nose.outputs + self._orphans(nose.stuck_outputs), bus_of)
            for name, nose in setup.noses.items()
        }
        self._samplers = {
            name: Sampler(nose, self._outputs[name], bus_of, activity)
            for name, nose in setup.noses.items()
        }
        self._siren = Outputs([setup.siren] if setup.siren else [], bus_of)
        noses = {f"Nose {name}": outputs for name, outputs in self._outputs.items()}
        self._owners = noses | {"The siren": self._siren}

    def work(self, job: protocol.Job) -> protocol.Result | None:
        match job:
            case protocol.Sweep():
                return self._sweepers[job.bin].sweep()
            case protocol.Sense():
                return protocol.Sensed({name: self._sense(name) for name in job.bins})
            case protocol.Record():
                outputs = job.outputs or self._setup.bins[job.bin].sample
                return self._samplers[job.nose].record(job, outputs)
            case protocol.Abort():
                self._samplers[job.nose].abort(job.number)
                return None
            case protocol.Switch():
                return self._switch(job)
            case protocol.Siren():
                return self._sound(job)
            case protocol.Inspect():
                return self._inspect(job)
            case protocol.Ping():
                return job

    def pins_out_of_reach(self) -> list[str]:
        return [pin for outputs in self._owners.values() for pin in outputs.pins_out_of_reach()]

    def shut_down(self, within_s: float) -> bool:
        """Switches every output off, side by side. False if a driver hangs."""
        pool = ThreadPoolExecutor(len(self._owners))
        owners = {pool.submit(outputs.shut_down): name for name, outputs in self._owners.items()}
        late = wait(owners, within_s).not_done
        for stop, owner in owners.items():
            if why := "its bus hangs" if stop in late else stop.exception():
                log.error("%s cannot be switched off (%s).", owner, why)
        return not (late or any(bus.driver.hanging_threads for bus in self._buses.values()))

    def _orphans(self, outputs: list[str]) -> list[str]:
        """Those that still exist, and that nothing else has taken over."""
        setup = self._setup
        owned = {setup.siren, *(each for nose in setup.noses.values() for each in nose.outputs)}
        existing = {
            f"{name}:{channel}"
            for name, bus in self._bus_of.items()
            for channel in bus.devices[name].outputs
        }
        return [each for each in outputs if each in existing - owned]

    def _sense(self, bin_name: str) -> bool | None:
        """It waits for no sweep or sniff to end, only for the exchange that is on the wire."""
        device, channel = split_source(self._setup.bins[bin_name].columns[SWITCH])
        bus = self._bus_of[device]
        try:
            with bus.wire:
                reading = bus.ask(device, lambda each: each.read([channel]))[channel]
        except DeviceError:
            return None
        return None if isinstance(reading, Fault) else bool(reading)

    def _switch(self, job: protocol.Switch) -> protocol.Switched:
        nose, outputs = self._setup.noses[job.nose], self._outputs[job.nose]
        try:
            outputs.switch(nose.purge if job.purge else (), nose.purge_s)
        except StuckOnError as error:
            return protocol.Switched(job.nose, job.purge, str(error), stuck_on=error.sources)
        except DeviceError as error:
            return protocol.Switched(job.nose, job.purge, str(error), is_any_down(outputs.buses))
        return protocol.Switched(job.nose, job.purge)

    def _sound(self, job: protocol.Siren) -> protocol.Siren:
        try:
            self._siren.switch([self._setup.siren] if job.on else [], SIREN_LEASE_S)
        except DeviceError as error:
            return protocol.Siren(job.on, str(error))
        return job

    def _inspect(self, job: protocol.Inspect) -> protocol.Inspected:
        known = [name for name in job.devices if name in self._bus_of]
        with ThreadPoolExecutor(len(known) or 1) as pool:
            surveys = pool.map(lambda name: self._bus_of[name].survey(name, job.search), known)
            return protocol.Inspected(job.number, dict(zip(known, surveys, strict=True)))
