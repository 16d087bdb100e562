"""A simulated year as files: the layout and log that `granaryd replay` reads, and the truth."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from granaryd.sim.years.year import DAY_S, Year


def write_year(year: Year, folder: Path) -> None:
    """Writes layout.csv, log.csv.gz and truth.json."""

    def stamp(day: float) -> str:
        time = datetime.fromtimestamp(round((year.start_epoch_day + day) * DAY_S), UTC)
        return f"{time:%Y-%m-%dT%H:%M:%SZ}"

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "layout.csv").open("w") as layout:
        print("sensor,x_m,y_m,depth_m", file=layout)
        for name, place_m in zip(year.names, year.sensors_m, strict=True):
            print(name, *place_m, sep=",", file=layout)

    with gzip.open(folder / "log.csv.gz", "wt", compresslevel=1) as log:
        print("time", *year.air, *year.names, sep=",", file=log)
        rows = np.column_stack([*year.air.values(), year.temps_c])
        for day, row in zip(year.day, rows, strict=True):
            cells = ",".join(f"{value:.7g}" for value in row.tolist()).replace("nan", "")
            print(stamp(day), cells, sep=",", file=log)

    truth = {
        "hot_spots": [
            {"centre_m": spot.centre_m.tolist(), "onset": stamp(spot.onset_day), "kind": spot.kind}
            for spot in year.spots
        ],
        "faults": [
            {
                "sensor": year.names[fault.sensor],
                "kind": fault.kind,
                "onset": stamp(fault.onset_day),
                "drift_k_day": fault.drift_k_day,
            }
            for fault in year.faults
        ],
        "events": [{"time": stamp(day), "what": what} for day, what in year.events],
    }
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")
