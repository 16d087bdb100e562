"""A lot's record for an audit, over every bin that it lay in."""

import msgspec

from granaryd.daemon.config.schema import Config
from granaryd.daemon.export.scope import Scope, Stay
from granaryd.daemon.history.curves import Span
from granaryd.daemon.history.episodes import Episode, episodes
from granaryd.daemon.history.stored import StoredHistory
from granaryd.daemon.lots.deeds import MEASURES, Measured, kind_of
from granaryd.daemon.lots.ledger import Ledger
from granaryd.daemon.lots.lot import Lot, lot_key
from granaryd.daemon.lots.record import entries_of, entry_row
from granaryd.daemon.records import Payload, time_of
from granaryd.daemon.reports.alerts import ground_of
from granaryd.daemon.reports.chapter import Chapter
from granaryd.daemon.reports.figures import Figures
from granaryd.daemon.reports.forecasts import forecasts
from granaryd.daemon.reports.page import render_site_report
from granaryd.daemon.reports.pictures.quality import Sample, results_picture
from granaryd.daemon.reports.stored_survey import Shown, survey_bin
from granaryd.daemon.reports.words import MEASURE_TITLES

RETAINED = "SELECT topic, payload FROM retained WHERE topic GLOB ? AND length(payload)"


def lot_report(
    config: Config, history: StoredHistory, lot_name: str, now_s: float, shown: Shown = iter
) -> str:
    ledger = history.ledger()
    lot, alerts = ledger.lot(lot_name), list(history.alerts())
    stays = _stays(Scope(config, history, lot_name=lot.name), lot, now_s)
    chapters = []
    for number, (name, span) in enumerate(stays):
        survey = survey_bin(config, history, ledger, name, span, shown)
        others = [each for n, (at, each) in enumerate(stays) if at == name and n != number]
        # What an alert came to say once the lot had left is no part of its record.
        told = (k for k in alerts if k["state"] != "escalated" or time_of(k["time"]) < span[1])
        own = [each for each in episodes(told) if _concerns(each, lot, name, span, others)]
        chapters.append(Chapter.of_bin(config, history, ledger, name, survey, own))
    results = [(n, deed) for n, deed in lot.steps if _has_result(deed)]
    samples: dict[str, list[Sample]] = {
        key: [(deed.at_s, v) for _, deed in results if (v := getattr(deed, key)) is not None]
        for key in MEASURES
    }
    predictions = {} if lot.closed_s else _predictions(history, lot)
    return render_site_report(
        "lot.html",
        config,
        now_s,
        lot=lot,
        chapters=chapters,
        total=Figures.total(each.survey.total for each in chapters),
        episodes=list({k.alert["id"]: k for each in chapters for k in each.episodes}.values()),
        sources=[each.name for each in ledger.lineage(lot)[1:]],
        heirs=_heirs(lot, ledger),
        entries=[(k, entry_row(k, ledger, config.zone)) for k in entries_of(lot, ledger)],
        results=[
            (n, deed, kind_of(deed), ledger.entries[n - 1].deed != deed) for n, deed in results
        ],
        measures={key: MEASURE_TITLES[key] for key in MEASURES if samples[key]},
        results_picture=results_picture(samples, (stays[0][1][0], stays[-1][1][1]), config.zone),
        forecasts=list(forecasts(predictions, samples, config.zone)),
        smell=predictions.get("mould"),
    )


def _stays(scope: Scope, lot: Lot, now_s: float) -> list[tuple[str, Span]]:
    """Each lasts a second at least, even if the clock is behind the record."""
    stays = scope.stays or [Stay(lot.bin, lot.load.at_s, lot.load.at_s)]
    return [(name, (from_s, max(min(end_s, now_s), from_s + 1))) for name, from_s, end_s in stays]


def _concerns(
    episode: Episode, lot: Lot, bin_name: str, stay: Span, other_stays: list[Span]
) -> bool:
    """An alert names the lot that was entered by then, which a late entry may have belied."""
    alert = episode.alert
    if bin_name not in alert["bins"]:
        return False
    is_named = lot_key(alert.get("lot") or "") == lot_key(lot.name)
    if not episode.overlaps(*stay):
        return is_named and not any(episode.overlaps(*each) for each in other_stays)
    is_inherited = not alert.get("lot") or ground_of(episode) in ("equipment", "notice")
    return is_named or is_inherited or episode.raised_s > stay[0]


def _has_result(deed: object) -> bool:
    return isinstance(deed, Measured) and any(getattr(deed, key) is not None for key in MEASURES)


def _heirs(lot: Lot, ledger: Ledger) -> list[str]:
    """The lots that may hold some of its grain."""
    others = (each for each in ledger.lots.values() if each is not lot)
    return [each.name for each in others if any(k is lot for k in ledger.lineage(each))]


def _predictions(history: StoredHistory, lot: Lot) -> dict[str, Payload]:
    """An entry made while the daemon was stopped leaves those of the bin's last lot."""
    found = history.query(RETAINED, [f"{lot.bin}/prediction/*"])
    payloads = {topic.rpartition("/")[2]: msgspec.json.decode(each) for topic, each in found}
    return {
        k: each for k, each in payloads.items() if lot_key(each["lot"] or "") == lot_key(lot.name)
    }
