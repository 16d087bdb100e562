"""An invented long-grain rice through a mill, to try `granaryd mill` on. No figure is measured."""

import numpy as np

RUNS = ("monday", "tuesday", "wednesday")
KERNELS_A_MILLING = 6
# How far the properties have moved at each whole percent: in jumps, as each layer gives way.
PROGRESS = (0.0, 0.30, 0.33, 0.36, 0.62, 0.65, 0.68, 0.71, 0.94, 0.97, 1.0)
# Each property when brown, when fully milled, and the SD of one reading.
OF_A_KERNEL = {
    "length_mm": (7.10, 6.70, 0.09),
    "width_mm": (2.15, 1.98, 0.035),
    "thickness_mm": (1.82, 1.62, 0.03),
}
OF_THE_BULK = {
    "bulk_density_kg_m3": (745.0, 805.0, 3.0),
    "true_density_kg_m3": (1420.0, 1420.0, 2.0),
    "thousand_kernel_g": (23.4, 21.0, 0.12),
    "whiteness": (52.0, 68.0, 0.7),
    "chromaticity": (19.0, 9.5, 0.45),
    "friction": (0.42, 0.31, 0.008),
}
PROPERTIES = OF_A_KERNEL | OF_THE_BULK
NEW_DOM_PCT = (0.0, 2.0, 3.0, 5.5, 7.0, 9.0)
OTHER_RICE_SCALE = 0.75


def milling_example(seed: int) -> dict[str, str]:
    """File name to CSV text."""
    random = np.random.default_rng(seed)

    def measure(name: str, dom_pct: float, readings: int = 1, scale: float = 1.0) -> str:
        brown, milled, spread = PROPERTIES[name]
        true = brown + (milled - brown) * np.interp(dom_pct, range(len(PROGRESS)), PROGRESS)
        return f"{scale * random.normal(true, spread, readings).mean():.4g}"

    def sample(label: str, dom_pct: float, scale: float = 1.0) -> list[str]:
        sizes = [measure(name, dom_pct, KERNELS_A_MILLING, scale) for name in OF_A_KERNEL]
        return [label, *sizes, *(measure(name, dom_pct, 1, scale) for name in OF_THE_BULK)]

    header = ["dom_pct", "time_s", "run", *PROPERTIES]
    simulated = [[*header, "basis"]]
    for run in RUNS:
        for dom_pct in range(len(PROGRESS)):
            time_s = f"{(3 * dom_pct + 0.09 * dom_pct**3) * random.normal(1, 0.03):.0f}"
            for kernel in range(KERNELS_A_MILLING):
                sizes = [measure(name, dom_pct) for name in OF_A_KERNEL]
                bulk = ["" if kernel else measure(name, dom_pct) for name in OF_THE_BULK]
                simulated.append([str(dom_pct), time_s, run, *sizes, *bulk, "simulated"])
    new = [
        ["sample", *PROPERTIES],
        *(sample(f"simulated at {dom_pct:g} %", dom_pct) for dom_pct in NEW_DOM_PCT),
        sample("simulated other rice", NEW_DOM_PCT[-1], OTHER_RICE_SCALE),
    ]
    tables = {"template.csv": [header], "simulated.csv": simulated, "new.csv": new}
    return {name: "".join(",".join(row) + "\n" for row in rows) for name, rows in tables.items()}
