"""Plots a simulated hot spot for the manual, or each hot_spot alert of a log, to be looked at."""

import argparse
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from records import DAY_S, FAULT_CODES_C, read_record, stamp
from scoring import replay, score, trade_rule

from granaryd.sim.years import Plan, simulate, write_year

SEED, PLAN = 1008, Plan("large-silo", ("sudden",), "temperate", onset_days=(100, 200))
BEFORE_DAYS, AFTER_DAYS = 60, 40


def draw(axes, record, sensor, origin_s, span_days):
    """The sensor among the sound ones of its layer."""
    day, column = (record.time_s - origin_s) / DAY_S, record.names.index(sensor)
    is_shown = (span_days[0] <= day) & (day <= span_days[1])
    temps_c = np.where(np.isin(record.temps_c, FAULT_CODES_C), np.nan, record.temps_c)[is_shown]
    is_peer = np.abs(record.sensors_m[:, 2] - record.sensors_m[column, 2]) < 0.3
    is_peer &= [name not in (record.faults or {}) for name in record.names]
    peers = axes.plot(day[is_shown], temps_c[:, is_peer], color="0.8", linewidth=0.6)
    peers[0].set_label("others at its depth")
    axes.plot(day[is_shown], temps_c[:, column], color="firebrick", label=sensor)
    axes.set_ylabel("°C")


def plot_example(path):
    with tempfile.TemporaryDirectory() as scratch:
        write_year(simulate(SEED, PLAN), Path(scratch))
        record, (alerts, _) = read_record(Path(scratch)), replay(Path(scratch))
    ours, rule = score(record, alerts), score(record, trade_rule(record))
    (spot,), figure = record.spots, plt.figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    draw(axes, record, ours.finders[0], spot.onset_s, (-30, rule.delays_days[0] + 10))
    for name, day, style in (
        ("granaryd", ours.delays_days[0], "-"),
        ("the rule", rule.delays_days[0], "--"),
    ):
        axes.axvline(day, color="black", linestyle=style, label=f"{name}: day {day:.0f}")
    distance_m = record.distances_m(spot.centre_m).min()
    axes.set(title=f"A simulated spot, {distance_m:.1f} m from a sensor", xlabel="days since onset")
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=100)


def plot_alerts(folder, path):
    record, (alerts, _) = read_record(folder), replay(folder)
    figure = plt.figure(figsize=(9, 3 * len(alerts)), layout="constrained")
    for axes, alert in zip(figure.subplots(len(alerts), squeeze=False).flat, alerts, strict=True):
        draw(axes, record, alert.sensors[0], alert.time_s, (-BEFORE_DAYS, AFTER_DAYS))
        axes.axvline(0, color="black")
        axes.set(title=f"{alert.sensors[0]}, {stamp(alert.time_s)}", xlabel="days since the alert")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--alerts-of", type=Path, metavar="FOLDER", help="layout.csv, log.csv.gz")
    options = parser.parse_args()
    if options.alerts_of:
        plot_alerts(options.alerts_of, options.picture)
    else:
        plot_example(options.picture)
