"""Labelled sniff files from the simulated nose, for trying `train` and for the demo's model."""

from pathlib import Path

import numpy as np

from granaryd.sim.gas import LOAD_KOHM, SENSORS, SUPPLY_V, Air, SensorArray
from granaryd.sim.granary import CHAMBER_C
from granaryd.sim.site import BASELINE_S, SAMPLE_S

TICK_S = 0.05
GROUPS_A_LABEL = 8
SNIFFS_A_GROUP = 6
MOULD_ODOURS = {"sound": (0.0, 0.12), "spoiled": (0.25, 1.0)}


def write_labelled_sniffs(folder: Path, seed: int) -> Path:
    """Returns the index's path. A group is one batch of grain, smelt by one set of sensors."""
    random = np.random.default_rng(seed)
    index = ["file,label,group,basis"]
    for label, odours in MOULD_ODOURS.items():
        for group in range(GROUPS_A_LABEL):
            clean = Air(CHAMBER_C, random.uniform(50, 65))
            nose = SensorArray(random, clean)
            grain_odour = random.uniform(0.8, 1.2)
            for number in range(SNIFFS_A_GROUP):
                sample = Air(
                    CHAMBER_C, random.uniform(52, 75), grain_odour, random.uniform(*odours)
                )
                name = f"{label}-{group}-{number}.csv"
                (folder / name).write_text(_sniff_text(nose, clean, sample))
                index.append(f"{name},{label},{label}-{group},simulated")
    (path := folder / "index.csv").write_text("\n".join(index) + "\n")
    return path


def _sniff_text(nose: SensorArray, clean: Air, sample: Air) -> str:
    rows = ["t_s,phase," + ",".join(f"{name}_kohm" for name in SENSORS)]
    nose.breathe(clean, 600)
    for phase, air, duration_s in (("baseline", clean, BASELINE_S), ("sample", sample, SAMPLE_S)):
        for _ in range(round(duration_s / TICK_S)):
            nose.breathe(air, TICK_S)
            kohm = ",".join(f"{LOAD_KOHM * (SUPPLY_V / volts - 1):.3f}" for volts in nose.volts())
            rows.append(f"{(len(rows) - 1) * TICK_S:.2f},{phase},{kohm}")
    return "\n".join(rows) + "\n"
