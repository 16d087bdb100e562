"""What the daemon and its wire process say to each other, in MessagePack."""

from msgspec import Struct

from granaryd.daemon.config.schema import Config
from granaryd.drivers.device import Survey
from granaryd.drivers.plan import DevicePlan
from granaryd.drivers.readings import Reading
from granaryd.drivers.settings import BusSettings

TICK_S = 0.05
CUT_SHORT = "cut short"
HEARTBEAT = b""  # sent unasked, for as long as no job is stuck
SHUT_DOWN_S = 8.0


class Nose(Struct):
    channels: list[str]
    outputs: list[str]
    purge: tuple[str, ...]
    baseline_s: float
    sample_s: float
    purge_s: float
    # Last seen stuck on. They are watched until they go off, even if the nose no longer has them.
    stuck_outputs: list[str] = []


class Bin(Struct):
    columns: dict[str, str]
    buses: list[str]
    sweep_every_s: float
    sample: tuple[str, ...]


class Setup(Struct):
    """The first message."""

    buses: dict[str, BusSettings]
    devices: dict[str, DevicePlan]
    noses: dict[str, Nose] = {}
    bins: dict[str, Bin] = {}
    siren: str = ""

    @classmethod
    def of(cls, config: Config) -> Setup:
        noses = {
            name: Nose(
                list(nose.channels.values()),
                config.outputs_of(name),
                nose.purge,
                nose.baseline_s,
                nose.sample_s,
                nose.purge_s,
            )
            for name, nose in config.noses.items()
        }
        bins = {
            name: Bin(config.columns(name), config.buses_of(name), each.sweep_every_s, each.sample)
            for name, each in config.bins.items()
        }
        return cls(config.buses, config.devices, noses, bins, config.top.siren)


class Sweep(Struct, tag=True):
    bin: str


class Swept(Struct, tag=True):
    bin: str
    readings: dict[str, Reading]
    # Why each bus is down, or None if it works. A bus that was not tried yet is left out.
    buses: dict[str, str | None]
    # Of the first bus's readings, so that one that waited for another never looks fresher.
    age_s: float = 0.0
    notes: dict[str, dict[str, str]] = {}  # by bus


class Sense(Struct, tag=True):
    """Read these bins' fumigation switches."""

    bins: list[str]


class Sensed(Struct, tag=True):
    switches: dict[str, bool | None]  # by bin; None if it cannot be read

    @property
    def unsure_bins(self) -> set[str]:
        """Whose switch was not seen to be off."""
        return {name for name, is_on in self.switches.items() if is_on is not False}


class Record(Struct, tag=True):
    """It has a number to be aborted by. A sample belongs to no bin, and names its own outputs."""

    nose: str
    bin: str
    outputs: tuple[str, ...] = ()
    number: int = 0


class Abort(Struct, tag=True):
    """Cut short a nose's recordings up to this number. Only their `Recorded` comes back."""

    nose: str
    number: int


class Phase(Struct):
    """Arrays of doubles: each tick's time, and its volts by channel, NaN if missed."""

    times_s: bytes
    volts: bytes
    ticks: int
    missed_ticks: int
    most_late_s: float


class Recorded(Struct, tag=True):
    nose: str
    bin: str
    phases: tuple[Phase, Phase] | None = None  # the baseline and the sample
    failure: str = ""
    bus_down: bool = False

    @property
    def is_cut_short(self) -> bool:
        return self.failure == CUT_SHORT


class Switch(Struct, tag=True):
    """Start the purge, or switch all of a nose's outputs off."""

    nose: str
    purge: bool


class Switched(Struct, tag=True):
    nose: str
    purge: bool
    failure: str = ""
    bus_down: bool = False
    stuck_on: list[str] = []


class Siren(Struct, tag=True):
    """Sent back once it is done, or has failed."""

    on: bool
    failure: str = ""


class Inspect(Struct, tag=True):
    """Read every input of these devices, for a person who waits."""

    devices: list[str]
    search: bool
    number: int = 0


class Inspected(Struct, tag=True):
    number: int
    surveys: dict[str, Survey]


class Ping(Struct, tag=True):
    """Sent back at once."""


Job = Sweep | Sense | Record | Abort | Switch | Siren | Inspect | Ping
Scheduled = Swept | Sensed | Recorded | Switched | Siren
Result = Scheduled | Inspected | Ping
