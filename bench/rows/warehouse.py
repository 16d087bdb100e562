"""The usual site: 416 sensors and a nose with its model, a lot of paddy, and a past."""

from big_store import build

from granaryd.daemon.clock import Clock
from granaryd.sim.gas import GRAIN_RESPONSE, MOULD_RESPONSE, SENSORS
from rig.programs import granaryd
from rig.site import write_training_set

TIMING = {"baseline_s": 10, "sample_s": 40}
SNIFF_S, TICK_S = sum(TIMING.values()), 0.05
SMELLS = {"sound": GRAIN_RESPONSE, "spoiled": GRAIN_RESPONSE + MOULD_RESPONSE}


def install_mould_model(site):
    index = write_training_set(site.folder, SENSORS, SMELLS, 20, **TIMING)
    granaryd("train", "mould", index, "--out", model := site.folder / "m.onnx", check=True)
    granaryd("model", "install", model, "--config", site.write(), check=True)


def build_warehouse(site, days, unsent_days=0):
    """Gives the simulated nose, which sniffs back to back."""
    # After a past with NTP, a daemon without it would judge no heat for a day.
    nose = build(site, days, unsent_days, is_clock_trusted=Clock().now().clock_trusted)
    install_mould_model(site)
    return nose
