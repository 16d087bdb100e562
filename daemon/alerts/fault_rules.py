"""Alerts about the equipment. Each rule observes, then gives a finding or the all-clear.

A dead bus is one alert: what hangs on it is neither good nor bad while it is down.
"""

from collections.abc import Iterable, Mapping, Sequence

from granaryd.daemon.alerts.book import Finding
from granaryd.daemon.alerts.latch import Latches
from granaryd.daemon.nose.quality import Problem
from granaryd.daemon.wire.protocol import Siren, Switched
from granaryd.drivers.readings import Fault, Reading, faults_among

FAULTS_TO_RAISE = 3
BUS_FAULTS_TO_RAISE = 2
OUTPUT_FAULTS_TO_RAISE = 2
BUS_CRITICAL_AFTER_S = 3600
MOST_NAMED_IN_WORDS = 4
SIREN = ":siren"  # a name that no nose can have
ADVICE = {
    Fault.NO_REPLY: ("does not reply", "the device's power, wiring, address and bus"),
    Fault.BAD_REPLY: ("is garbled", "the wiring, and that no two devices share an address"),
    Fault.REFUSED: ("refuses to be read", "that the profile fits the device at that address"),
    Fault.NO_SENSOR: (
        "has no sensor",
        "the sensor and its cable; a new cable needs `granaryd map --replace`",
    ),
    Fault.OUT_OF_RANGE: ("gives an impossible value", "the sensor, and the device's profile"),
    Fault.POWER_ON_VALUE: ("gives its power-on value", "the sensor's power supply"),
    Fault.POWER_FAULT: ("lacks the power to convert", "the supply wire and its joints"),
    Fault.LINE_LOW: ("reads all zeros", "the pull-up resistor, and for a short or a loose plug"),
    Fault.NOT_READY: ("gives no new reading", "the device's power, or replace it"),
    Fault.SELF_TEST: ("reports a fault of its own", "the device, and that it is within its range"),
    Fault.NOT_LOGGED: ("is missing from the log", "the sensor, its cable and the logger"),
    Fault.FAULT_CODE: ("gives a fault code", "the sensor and its cable for a break or a short"),
    Fault.SPIKING: (
        "keeps leaping and coming straight back",
        "the cable for a loose joint, damp or interference",
    ),
    Fault.STUCK: ("is stuck at one value", "the sensor against a hand probe, or replace it"),
    Fault.DRIFTING: (
        "drifts away from its neighbours",
        "that place with a hand probe, and replace the sensor if they disagree",
    ),
}


def name_some(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def sensor_fault(
    bin_name: str,
    sources: Mapping[str, str],
    readings: Mapping[str, Reading],
    doubts: Mapping[str, Fault],
    latches: Latches,
) -> Finding | str:
    """`doubts` are sensors that do give a number, but one that is not trusted."""
    faults = {**doubts, **faults_among(readings)}
    for column in (latches.members.keys() - faults.keys()) & readings.keys():
        latches.good(column)
    for column, fault in faults.items():
        if fault is not Fault.BUS_DOWN:
            latches.bad(column, fault.value, FAULTS_TO_RAISE)
    if not (tripped := latches.tripped()):
        return "Every sensor reads again."
    sensors = sorted(tripped, key=lambda sensor: -tripped[sensor].bad_run)
    # The words start with the latest failure, which long-dead sensors would crowd out.
    latest = sorted(tripped, key=lambda sensor: (tripped[sensor].good_run, tripped[sensor].bad_run))
    meaning, cure = ADVICE[Fault(str(tripped[latest[0]].note))]
    culprit = sources.get(latest[0]) or (latest[0] if len(latest) > 1 else "It")
    return Finding(
        severity="critical" if 2 * len(sensors) > len(readings) else "warning",
        sensors=sensors,
        message=f"No reliable reading from {name_some(latest, MOST_NAMED_IN_WORDS)}. "
        f"{culprit} {meaning}.",
        action=f"Check {cure}. That place is not being watched.",
        evidence={"faults": {sensor: tripped[sensor].note for sensor in sensors}},
        bins=[bin_name],
    )


def bus_fault(
    bus: str,
    sweep_periods_s: Mapping[str, float],
    bin_name: str,
    why_down: str | None,
    latches: Latches,
) -> Finding | str:
    """Each bin counts for itself, so that many bins sweeping at once do not magnify a glitch."""
    latches.observe(bin_name, why_down, BUS_FAULTS_TO_RAISE)
    if not (tripped := latches.tripped()):
        return f"Bus {bus} works again."
    down_s = max((latch.bad_run - 1) * sweep_periods_s[name] for name, latch in tripped.items())
    cause = why_down or next(iter(tripped.values())).note
    return Finding(
        severity="critical" if down_s >= BUS_CRITICAL_AFTER_S else "warning",
        sensors=[],
        message=f"Bus {bus} is down ({cause}).",
        action="Check the adapter, the wiring, the devices' power and the bus's settings. "
        "Nothing on this bus is being watched.",
        evidence={"bus": bus, "cause": cause},
        bins=list(sweep_periods_s),
    )


def nose_fault(
    nose: str, channels: Iterable[str], bin_name: str, problems: Sequence[Problem], latches: Latches
) -> Finding | str:
    """One alert for a nose, however many bins share it. Its members are bins and channels."""
    latches.observe(bin_name, " ".join(each.message for each in problems), FAULTS_TO_RAISE)
    members = channel_members(channels)
    for member, channel in members.items():
        if any(each.channel == channel for each in problems):
            latches.bad(member, "", FAULTS_TO_RAISE)
        else:
            latches.good(member)
    tripped = latches.tripped()
    if not (causes := {name: each.note for name, each in tripped.items() if name not in members}):
        return f"Nose {nose} gives good sniffs again."
    cause = causes.get(bin_name) or next(iter(causes.values()))
    return Finding(
        severity="warning",
        sensors=[channel for member, channel in members.items() if member in tripped],
        message=f"Nose {nose} gives bad sniffs. {cause}",
        action="Mend the nose. Until then these bins get no verdict on mould.",
        evidence={"nose": nose, "causes": causes},
        bins=list(causes),
    )


def channel_members(channels: Iterable[str]) -> dict[str, str]:
    """Under names that no bin can have."""
    return {f":{channel}": channel for channel in channels}


def output_fault(bins: list[str], stopped: Switched, latches: Latches) -> Finding | str:
    """Observes each attempt to switch all of a nose's outputs off."""
    nose = stopped.nose
    if not (latch := latches.observe(nose, stopped.failure, OUTPUT_FAULTS_TO_RAISE)):
        return f"The pumps and valves of nose {nose} obey again."
    return Finding(
        severity="critical" if stopped.stuck_on else "warning",
        sensors=[],
        message=f"Nose {nose} cannot be switched off ({latch.note}).",
        action="Check the relay board or pin. Cut its power if a pump is drawing air from a bin.",
        evidence={"nose": nose, "cause": latch.note, "stuck_on": stopped.stuck_on},
        bins=bins,
    )


def siren_fault(siren: Siren, latches: Latches) -> Finding | str:
    if not (latch := latches.observe(SIREN, siren.failure, OUTPUT_FAULTS_TO_RAISE)):
        return "The siren obeys again."
    return Finding(
        severity="warning",
        sensors=[],
        message=f"The siren cannot be switched ({latch.note}).",
        action="Check its relay board or pin. Until then, do not rely on hearing an alert.",
        evidence={"cause": latch.note},
        bins=[],
    )


def trial(is_on: bool, _: Latches) -> Finding | str:
    """It is critical, so that it takes the path of the worst news."""
    if not is_on:
        return "The test is over."
    return Finding(
        severity="critical",
        sensors=[],
        message="This is a test. Nothing is wrong.",
        action="None. It clears by itself.",
        evidence={},
        bins=[],
    )
