"""A simulated year of a bin's air, as the sweeps and recorded sniffs that the monitor takes."""

from granaryd.daemon.config.schema import AIR_UNITS
from granaryd.daemon.wire.protocol import Phase, Recorded, Swept
from granaryd.sim.gas import SENSORS
from granaryd.sim.gas_year import BASELINE_TIMES_S, SAMPLE_TIMES_S

PROBES = ("ambient_c", "ambient_rh_pct", "headspace_c", "headspace_rh_pct", "fan")


def describe_bin(site, air_keys, channels=tuple(SENSORS)):
    """Bin north, with sensor A, these air readings, and a nose if there are channels."""
    site.bin("north", "cables", {"A": None})
    registers = [
        f'[[registers]]\nname = "{key}"\nfunction = 4\nstart = {number}\nunit = "{unit}"\n'
        "valid = [0, 1]\n"
        for number, (key, unit) in enumerate(AIR_UNITS.items())
    ]
    (site.folder / "air.toml").write_text("".join(registers))
    site.sections["device.air"] = {"bus": "cables", "address": 99, "profile": "air.toml"}
    site.sections["bin.north"]["air"] = {key: f"air:{key}" for key in air_keys}
    if channels:
        site.nose("main", channels, {"north": None}, baseline_s=10, sample_s=40)


def swept(hours, hour, air_keys):
    air = {key: float(hours.air[key][hour]) for key in air_keys}
    return Swept("north", {"A": 20.0} | air, {"cables": None})


def recorded(year, hours, hour, columns=slice(None)):
    curves = zip(
        (BASELINE_TIMES_S, SAMPLE_TIMES_S), year.volts(hour, hours.responses[hour]), strict=True
    )
    phases = [
        Phase(times_s.tobytes(), volts[:, columns].tobytes(), len(times_s), 0, 0.0)
        for times_s, volts in curves
    ]
    return Recorded("main", "north", tuple(phases))
