"""The early-warning benchmark's scoring, on a few records. Its full run takes too long here."""

import statistics

import pytest
from records import nearest_cable, ordinary_logger, read_record, write_record
from scoring import replay, score, trade_rule


@pytest.mark.trial
def test_the_depot_raises_hot_spots_on_at_most_five_days(recordings):
    folder = recordings("depot")
    hot_spots, _ = replay(folder)
    assert score(read_record(folder), hot_spots).false_days <= 5


@pytest.mark.parametrize(
    "poorer",
    [
        lambda record: ordinary_logger(record, 0),
        lambda record: nearest_cable(record, record.spots[0]),
    ],
    ids=["logger", "cable"],
)
@pytest.mark.trial
def test_a_poor_record_of_a_season_still_beats_the_rule(recordings, tmp_path, poorer):
    record = poorer(read_record(min(recordings("seasons").glob("*-silo-*"))))
    write_record(record, tmp_path)
    ours, rule = score(record, replay(tmp_path)[0]), score(record, trade_rule(record))
    assert ours.false_days <= 1
    assert statistics.median(ours.delays_days) < statistics.median(rule.delays_days)
