"""Heat, CO2 and odour are measured apart, so two of them in one bin are seldom a false alarm."""

from collections.abc import Mapping

FAMILIES = {
    "hot_spot": "heat",
    "over_temperature": "heat",
    "co2": "CO2",
    "odour_change": "odour",
    "mould": "odour",
}

Kinds = Mapping[str, str]  # of alerts, by id


def agreeing(kind: str, open_in_bin: Kinds) -> dict[str, str]:
    """Two signs of one family may share one faulty sensor, so they do not count."""
    others = set(FAMILIES.values()) - {FAMILIES[kind]}
    return {key: each for key, each in open_in_bin.items() if FAMILIES.get(each) in others}


def families(kinds: Kinds) -> set[str]:
    return {FAMILIES[kind] for kind in kinds.values()}


def evidence(kinds: Kinds) -> dict[str, list[dict[str, str]]]:
    return {"agrees_with": [{"id": key, "kind": kind} for key, kind in kinds.items()]}


def sentence(kinds: Kinds) -> str:
    signs = sorted(families(kinds))
    verb = "agrees" if len(signs) == 1 else "agree"
    return f"This bin's {' and '.join(signs)} {verb} ({', '.join(sorted(set(kinds.values())))})."
