"""A month's summary of a site, worst bin first."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from granaryd.daemon.alerts.words import alert_title
from granaryd.daemon.config.schema import Config
from granaryd.daemon.errors import InputError, suggest
from granaryd.daemon.history.curves import Span
from granaryd.daemon.history.episodes import episodes
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import Entry
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.record import entries_of, entry_row
from granaryd.daemon.records import time_of
from granaryd.daemon.reports import spans
from granaryd.daemon.reports.alerts import gravity, ground_of, of_grain, on_grounds
from granaryd.daemon.reports.chapter import Chapter
from granaryd.daemon.reports.page import render_site_report
from granaryd.daemon.reports.pictures.readings import spark_extremes_c
from granaryd.daemon.reports.stored_survey import Shown, survey_bin

FIRST_YEAR = 1971
MOST_PICTURED = 12


class Standing(NamedTuple):
    words: str
    style: str


# From the worst. None says that grain is sound.
STANDINGS = (
    CRITICAL,
    UNWATCHED,
    WARNING,
    TOO_HOT,
    SILENT,
    THIN,
    FAULTY,
    NO_CABLES,
    INFO,
    QUIET,
    EMPTY,
) = (
    Standing("Critical alert", "critical"),
    Standing("Not watched", "unwatched"),
    Standing("Warning", "warning"),
    Standing("Read over its limit", "warning"),
    Standing("Silent at the end", "unwatched"),
    Standing("Partly watched", "unwatched"),
    Standing("Equipment fault", "unwatched"),
    Standing("No temperature sensors", "unwatched"),
    Standing("Notice", "info"),
    Standing("No alert while watched", "quiet"),
    Standing("Empty", "quiet"),
)


class Line(NamedTuple):
    """Of the table of all bins."""

    standing: Standing
    chapter: Chapter
    lots: list[str]

    @property
    def remarks(self) -> list[str]:
        """The kinds of its alerts, and what its standing alone would hide."""
        chapter = self.chapter
        kinds = (
            alert_title(each.alert["kind"]) + " (predicted)" * (ground_of(each) == "predicted")
            for each in sorted(chapter.episodes, key=gravity, reverse=True)
        )
        remarks = [*kinds, *["Fumigation"] * bool(chapter.fumigations)]
        remarks += ["From daily figures"] * bool(chapter.survey.digested_before_s)
        return list(dict.fromkeys(remarks + ["Unset clock"] * bool(chapter.survey.unset_clock)))

    @property
    def order(self) -> tuple[int, float]:
        peak = self.chapter.survey.total.peak
        return STANDINGS.index(self.standing), -peak.temp_c if peak else math.inf


def month_report(
    config: Config,
    history: StoredHistory,
    year: int,
    month: int,
    now_s: float,
    bins: Sequence[str] = (),
    shown: Shown = iter,
) -> str:
    """Alerts are as they stood at its end, so a past month's report does not change with them."""
    span, is_over = _span(config, year, month, now_s)
    ledger, names = history.ledger(), _names(config, history, bins, span)
    told = episodes(each for each in history.alerts() if time_of(each["time"]) < span[1])
    told = [
        each
        for each in told
        if each.overlaps(*span)
        and not (bins and each.alert["bins"] and set(names).isdisjoint(each.alert["bins"]))
    ]
    lines = []
    for name in shown(names):
        survey = survey_bin(config, history, ledger, name, span)
        own = [each for each in told if name in each.alert["bins"]]
        chapter = Chapter.of_bin(config, history, ledger, name, survey, own)
        lots = dict.fromkeys(survey.cover.at(from_s).lot for from_s, _ in survey.pieces)
        lines.append(Line(_standing(chapter), chapter, list(filter(None, lots))))
    lines.sort(key=lambda each: each.order)
    is_crowded = len(lines) > MOST_PICTURED and not bins
    calm = [each for each in lines if is_crowded and each.standing in (QUIET, EMPTY)]
    pictured = [
        each for each in lines[: len(lines) - len(calm)] if each.chapter.survey.total.sweeps
    ]
    return render_site_report(
        "month.html",
        config,
        now_s,
        month=f"{date(year, month, 1):%B %Y}",
        span=span,
        is_over=is_over,
        is_selection=bool(bins),
        lines=lines,
        calm=calm,
        pictured=pictured[:MOST_PICTURED] if is_crowded else pictured,
        extremes_c=spark_extremes_c(each.chapter.survey for each in lines),
        episodes=told,
        with_alerts=sum(bool(of_grain(each.chapter.episodes)) for each in lines),
        entries=[
            (entry, entry_row(entry, ledger, config.zone), lot_name)
            for entry, lot_name in _entries(ledger, span, names)
        ],
    )


def _span(config: Config, year: int, month: int, now_s: float) -> tuple[Span, bool]:
    """Up to now, and whether that is all of it."""
    today = datetime.fromtimestamp(now_s, config.zone)
    if not (1 <= month <= 12 and (FIRST_YEAR, 1) <= (year, month) <= (today.year, today.month)):
        cure = f"Name one up to {today:%Y-%m}, or check the clock."
        raise InputError(f"{year}-{month:02}", "", "there is no record of such a month", cure)
    from_s, before_s = spans.month_span(year, month, config.zone)
    return (from_s, max(min(before_s, now_s), from_s + 1)), before_s <= now_s


def _names(config: Config, history: StoredHistory, asked: Sequence[str], span: Span) -> list[str]:
    """A bin that has left the config counts in the months in which it was read."""
    former = [name for name in history.bins() if name not in config.bins]
    for name in asked:
        if name not in (known := [*config.bins, *former]):
            raise InputError("--bin", "", f"there is no bin {name!r}", suggest(name, known))
    was_read = [name for name in former if history.was_swept(name, *span)]
    return list(dict.fromkeys(asked)) or [*config.bins, *was_read]


def _standing(chapter: Chapter) -> Standing:
    total = chapter.survey.total
    severities = {each.alert["severity"] for each in of_grain(chapter.episodes)}
    severities |= {k.alert["severity"] for k in on_grounds(chapter.episodes, "notice")} - {"info"}
    has_cables = chapter.has_cables
    holds = {
        CRITICAL: "critical" in severities,
        UNWATCHED: has_cables and total.held_s and not total.usable,
        WARNING: "warning" in severities,
        TOO_HOT: chapter.was_over_limit,
        SILENT: has_cables and chapter.survey.unread_since_s,
        THIN: has_cables and total.held_s and total.is_thin,
        FAULTY: on_grounds(chapter.episodes, "equipment"),
        NO_CABLES: total.held_s and not has_cables,
        INFO: severities,
        QUIET: total.held_s,
    }
    return next((each for each in STANDINGS if holds.get(each)), EMPTY)


def _entries(ledger: Ledger, span: Span, bins: list[str]) -> list[tuple[Entry, str]]:
    """Those of the month, each with its lot, for the lots that lay in these bins then."""
    found: list[tuple[Entry, str]] = []
    for lot in ledger.lots.values():
        times_s = [span[0], *(k.at_s for _, k in lot.steps if span[0] <= k.at_s < span[1])]
        if any(lot.bin_at(each) in bins for each in times_s):
            found += (
                (each, lot.name)
                for each in entries_of(lot, ledger)
                if span[0] <= ledger.deeds.get(each.number, each.deed).at_s < span[1]
            )
    return sorted(found, key=lambda each: each[0].number)
