"""How soon `granaryd replay` finds hot spots, and how often it cries wolf, beside the trade's rule.

Only the depot's record is real, and the sources added to it are simulated: see heat_sources.py.
A spot not found in 120 days counts as 120. In `cable`, a year is one cable's year.
With added sources, alerts that the untouched record raises too are left out for both methods.
GRANARYD_DATA names the folder that holds seasons/ and depot/.
"""

import argparse
import itertools
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from records import DAY_S, read_record, stamp
from scoring import NEVER_DAYS, Alert, Score, not_among, replay, score, score_faults, trade_rule
from warning_cases import CASES, DATA

OURS, RULE = "granaryd", "the rule"
NEEDING_DATA = ("seasons", "logger", "cable", "depot", "depot-pockets", "depot-faint")


@dataclass(frozen=True)
class Outcome:
    name: str
    years: float
    scores: dict[str, Score]  # by method
    fault_delays_days: list[tuple[str, float]]
    wrongly_doubted: list[Alert]
    nearest: list[str]  # each scored spot's nearest sensor


def raise_alerts(folder, record, rule_only):
    """The hot-spot alerts by method, and our sensor faults."""
    if rule_only:
        return {RULE: trade_rule(record)}, None
    hot_spots, faults = replay(folder)
    return {OURS: hot_spots, RULE: trade_rule(record)}, faults


def judge(rule_only, untouched, named_run):
    name, run = named_run
    with tempfile.TemporaryDirectory() as scratch:
        folder, record = run(Path(scratch))
        alerts, faults = raise_alerts(folder, record, rule_only)
    scores = {
        method: score(record, not_among(raised, untouched.get(method, [])))
        for method, raised in alerts.items()
    }
    years = (record.time_s[-1] - record.time_s[0]) / DAY_S / 365.25
    doubts = ([], []) if None in (faults, record.faults) else score_faults(record, faults)
    spots = [spot for spot in record.spots if spot.is_scored]
    nearest = [record.names[record.distances_m(spot.centre_m).argmin()] for spot in spots]
    return Outcome(name, years, scores, *doubts, nearest)


def delays_in_words(delays_days):
    found = f"{sum(days < NEVER_DAYS for days in delays_days)} of {len(delays_days)}"
    return f"median {statistics.median(delays_days):5.1f} days, found {found}"


def print_scores(outcomes):
    years = sum(outcome.years for outcome in outcomes)
    for method in outcomes[0].scores:
        scores = [outcome.scores[method] for outcome in outcomes]
        delays_days = [days for each in scores for days in each.delays_days]
        false_days = sum(each.false_days for each in scores)
        line = f"{false_days / years:.2f} false days a year ({false_days} in {years:.1f} years)"
        print(f"  {method}: {delays_in_words(delays_days) + ', ' if delays_days else ''}{line}")
    if faults := sorted(each for outcome in outcomes for each in outcome.fault_delays_days):
        for kind, of_kind in itertools.groupby(faults, lambda each: each[0]):
            print(f"  {kind} sensors: {delays_in_words([days for _, days in of_kind])}")
        doubted = sum(len(outcome.wrongly_doubted) for outcome in outcomes)
        print(f"  sensor_fault on sound sensors: {doubted}, or {doubted / years:.2f} a year")


def print_alerts(title, alerts):
    for day, of_day in itertools.groupby(alerts, lambda alert: stamp(alert.time_s)[:10]):
        print(f"    {title}, {day}:", *(alert.sensors[0] for alert in of_day))


def print_later_than_rule(outcomes):
    later = [
        f"    {outcome.name}: {ours:.2f} days against {rule:.2f}"
        + ("" if finder == nearest else ", where the rule fired on another sensor")
        for outcome in outcomes
        for ours, rule, finder, nearest in zip(
            outcome.scores[OURS].delays_days,
            outcome.scores[RULE].delays_days,
            outcome.scores[RULE].finders,
            outcome.nearest,
            strict=True,
        )
        if ours > rule
    ]
    print(f"  spots found later than by the rule: {len(later)}", *later, sep="\n")


def run_case(case, pool, options):
    untouched = {}
    if case.startswith("depot-"):
        untouched, _ = raise_alerts(DATA / "depot", read_record(DATA / "depot"), options.rule_only)
    outcomes = list(pool.map(partial(judge, options.rule_only, untouched), CASES[case]()))
    print(case)
    print_scores(outcomes)
    if options.rule_only:
        return
    if case == "fast":
        print_later_than_rule(outcomes)
    if case == "depot" or options.list:
        for outcome in outcomes:
            print_alerts(f"hot_spot in {outcome.name}", outcome.scores[OURS].false_alerts)
            print_alerts(f"sensor_fault in {outcome.name}", outcome.wrongly_doubted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rule-only", action="store_true", help="do not run granaryd")
    parser.add_argument("--list", action="store_true", help="list our false alerts")
    options = parser.parse_args()
    cases = options.cases or list(CASES)
    for case in cases:
        if case not in CASES:
            parser.error(f"there is no case {case}: choose from {', '.join(CASES)}")
        if case in NEEDING_DATA and not DATA.is_dir():
            parser.error(f"{case} needs {DATA}: set GRANARYD_DATA to the data folder")
    with ProcessPoolExecutor(options.workers) as pool:
        for case in cases:
            run_case(case, pool, options)


if __name__ == "__main__":
    main()
