"""Hand-made temperature records, whose formulas owe nothing to the simulator or the detector."""

import numpy as np

from rig.replaying import DAY_S, log_text

DAMPING_DEPTH_M = 1.05  # of the yearly wave in grain
STEP_K = 1 / 16


class Scene:
    """Cables 5 m apart under a yearly wave. Tests add to `temps_c`, by sweep and sensor."""

    def __init__(self, cables=(4, 3), levels=6, days=90, every_s=6 * 3600, noise_k=0.03, seed=0):
        self.places_m = {
            f"C{x}{y}-{level}": (5 * x, 5 * y, 1.5 * (level + 1))
            for x in range(cables[0])
            for y in range(cables[1])
            for level in range(levels)
        }
        self.names, self.every_s = list(self.places_m), every_s
        self.day = np.arange(0, days * DAY_S, every_s) / DAY_S
        self.x_m, self.y_m, self.depth_m = np.transpose(list(self.places_m.values()))
        self.random = np.random.default_rng(seed)
        weather_k = np.interp(self.day, np.arange(0, 999, 2), self.random.normal(0, 2, 500))
        daily_k = 4 * np.sin(2 * np.pi * self.day)
        self.air = {"ambient_c": self.wave_c(0)[:, 0] + weather_k + daily_k}
        offsets_k = self.random.normal(0, 0.2, len(self.names))
        self.temps_c = self.random.normal(self.wave_c(self.depth_m) + offsets_k, noise_k)

    def wave_c(self, inside_m):
        lag = inside_m / DAMPING_DEPTH_M
        return 16 + 10 * np.exp(-lag) * np.sin(2 * np.pi * self.day[:, None] / 365 - lag)

    def since(self, day):
        return np.maximum(self.day - day, 0)

    def of(self, sensor):
        """A view, so that a test can change it."""
        return self.temps_c[:, self.names.index(sensor)]

    def heat(self, sensor, excess_k):
        """Those above and below it get a fifth."""
        distances_m = np.linalg.norm(
            np.subtract(list(self.places_m.values()), self.places_m[sensor]), axis=1
        )
        self.temps_c += np.outer(excess_k, np.interp(distances_m, (0, 1.5, 3), (1, 0.2, 0)))

    def columns(self):
        rounded_c = np.round(self.temps_c / STEP_K) * STEP_K
        return self.air | dict(zip(self.names, rounded_c.T, strict=True))

    def layout_text(self, sensors=None):
        """Each sensor has a chip of its own on the bus `cables`."""
        rows = (
            f"{name},{x_m},{y_m},{depth_m},cables:28-{number:012x}\n"
            for number, (name, (x_m, y_m, depth_m)) in enumerate(self.places_m.items())
            if name in (sensors or self.names)
        )
        return "sensor,x_m,y_m,depth_m,source\n" + "".join(rows)

    def log_text(self):
        columns = {
            name: [None if np.isnan(value) else round(value, 4) for value in values.tolist()]
            for name, values in self.columns().items()
        }
        return log_text(self.every_s, **columns)
