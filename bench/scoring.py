"""Alerts from `granaryd replay` and from the trade's rule, and their score against the truth."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from records import DAY_S, FAULT_CODES_C, seconds

REACH_M = 5.0
NEVER_DAYS = 120.0
RULE_RISE_K, RULE_LIMIT_C, RULE_QUIET_DAYS = 3.0, 35.0, 30
SAME_ALERT_DAYS = 3


@dataclass(frozen=True)
class Alert:
    time_s: float
    sensors: tuple[str, ...]  # the worst first


@dataclass(frozen=True)
class Score:
    delays_days: list[float]  # for each scored spot
    finders: list[str | None]  # the nearest sensor of those that found it first
    false_alerts: list[Alert]

    @property
    def false_days(self):
        return len({alert.time_s // DAY_S for alert in self.false_alerts})


def replay(folder):
    """The hot spots that the real command raises, and each naming of a sensor as faulty."""
    command = [Path(sys.executable).with_name("granaryd"), "replay", folder / "log.csv.gz"]
    command += ["--layout", folder / "layout.csv", "--crop", "wheat", "--json"]
    hot_spots, faults, listed = [], [], set()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"granaryd replay failed on {folder}:\n{done.stderr}")
    for message in (json.loads(line) for line in done.stdout.splitlines() if '/alert"' in line):
        alert = message["payload"]
        time_s, sensors = seconds(alert["time"]), tuple(alert["sensors"])
        if (alert["kind"], alert["state"]) == ("hot_spot", "raised"):
            hot_spots.append(Alert(time_s, sensors))
        elif alert["kind"] == "sensor_fault":
            faults += [Alert(time_s, (sensor,)) for sensor in sensors if sensor not in listed]
            listed = set() if alert["state"] == "cleared" else set(sensors)
    return hot_spots, faults


def trade_rule(record):
    """A sensor's daily mean is 3 K above that of a week before, or above 35 °C.

    A sensor alerts again after 30 quiet days. A day's mean is known in its last second.
    """
    days, firsts = np.unique(record.time_s // DAY_S, return_index=True)
    is_read = ~np.isnan(record.temps_c) & ~np.isin(record.temps_c, FAULT_CODES_C)
    with np.errstate(invalid="ignore"):
        sums_c = np.add.reduceat(np.where(is_read, record.temps_c, 0), firsts)
        means_c = dict(zip(days, sums_c / np.add.reduceat(is_read, firsts), strict=True))
    alerts, last_hot_day = [], np.full(len(record.names), -np.inf)
    for day, mean_c in means_c.items():
        rise_k = np.round(mean_c - means_c.get(day - 7, np.nan), 6)  # so that exactly 3 K counts
        is_hot = (rise_k >= RULE_RISE_K) | (mean_c > RULE_LIMIT_C)
        for sensor in np.flatnonzero(is_hot & (day - last_hot_day > RULE_QUIET_DAYS)):
            alerts.append(Alert((day + 1) * DAY_S - 1, (record.names[sensor],)))
        last_hot_day[is_hot] = day
    return alerts


def score(record, alerts):
    """An alert finds each spot that has begun and lies within 5 m of the alert's first sensor."""
    finds, false_alerts = [(NEVER_DAYS, 0.0, None)] * len(record.spots), []
    for alert in alerts:
        sensor_m = record.sensors_m[record.names.index(alert.sensors[0])]
        found = {
            index: ((alert.time_s - spot.onset_s) / DAY_S, distance_m, alert.sensors[0])
            for index, spot in enumerate(record.spots)
            if spot.onset_s <= alert.time_s
            and (distance_m := np.linalg.norm(sensor_m - spot.centre_m)) <= REACH_M
        }
        for index, find in found.items():
            finds[index] = min(finds[index], find)
        if not found:
            false_alerts.append(alert)
    scored = [find for find, spot in zip(finds, record.spots, strict=True) if spot.is_scored]
    return Score([find[0] for find in scored], [find[2] for find in scored], false_alerts)


def not_among(alerts, others):
    """Leaves out each alert that the others have too, on the same sensor within three days."""
    return [
        alert
        for alert in alerts
        if not any(
            other.sensors[0] == alert.sensors[0]
            and abs(other.time_s - alert.time_s) <= SAME_ALERT_DAYS * DAY_S
            for other in others
        )
    ]


def score_faults(record, namings):
    """Each lasting fault's kind and delay, and the namings of sensors that have no such fault."""
    onsets_s = {sensor: onset_s for sensor, (_, onset_s) in record.faults.items()}
    wrong = [each for each in namings if each.time_s < onsets_s.get(each.sensors[0], np.inf)]
    first_s = {each.sensors[0]: each.time_s for each in reversed(namings) if each not in wrong}
    delays_days = [
        (kind, min((first_s.get(sensor, np.inf) - onset_s) / DAY_S, NEVER_DAYS))
        for sensor, (kind, onset_s) in record.faults.items()
    ]
    return delays_days, wrong
