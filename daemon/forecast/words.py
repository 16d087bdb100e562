"""Predictions in words."""

from collections.abc import Iterator
from typing import Any

Payload = dict[str, Any]

TITLES = {
    "storage_life": ("Storage life", "days left"),
    "ffa": ("Fatty acids", "mg KOH/100 g"),
    "phytosterol": ("Phytosterols", "% lost"),
    "insects": ("Insects", "times as many"),
}
BASES = {
    "literature": "an estimate from published rates",
    "published": "by a paper's own equation",
    "site": "by this site's model",
    "simulated": "by a model that knows only simulated samples",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def with_bounds(answer: Payload) -> str:
    value, low, high = (answer[key] for key in ("value", "low", "high"))
    if low is not None and high is not None and number(low) == number(high):
        return number(low)
    if value is not None:
        return f"{number(value)} ({number(low)} to {number(high)})"
    if low is not None and high is not None:
        return f"between {number(low)} and {number(high)}"
    if high == 0:
        return number(0)
    if not low and high is None:
        return "unknown"
    return f"at most {number(high)}" if low is None else f"at least {number(low)}"


def headline(name: str, prediction: Payload) -> str:
    title, unit = TITLES[name]
    if (amount := with_bounds(prediction)) == "unknown":
        return f"{title}: unknown."
    if name == "insects" and prediction["unit"] != "growth_factor":
        unit = prediction["unit"].replace("_", " ")
    elif name == "insects":
        unit += f" as at the {prediction['since']} on {prediction['since_date']}"
    place = prediction["place"]
    return (
        f"{title}: {amount} {unit}, at worst near {place['sensor']}, {place['depth_m']:g} m deep; "
        f"{BASES[prediction['basis']]}."
    )


def details(name: str, prediction: Payload) -> Iterator[str]:
    if counted := prediction.get("counted_per_kg"):
        expected = prediction["expected_per_kg"]
        yield f"Then: {counted:g} a kg." + (
            f" Expected now: {number(expected)}." if expected else ""
        )
    if name != "storage_life" and with_bounds(prediction) != "unknown":
        coming = (f"in {each['days']} days, {with_bounds(each)}" for each in prediction["outlook"])
        yield f"Outlook: {'; '.join(coming)}."
    for limit in prediction.get("limits", ()):
        what = limit["name"][0].upper() + limit["name"][1:]
        what += f" ({prediction['end_point']})" if "end_point" in prediction else ""
        if limit["crossed"]:
            yield f"{what}: reached."
        elif limit["date"]:
            span = f"from {limit['earliest'] or 'now'} to {limit['latest'] or 'much later'}"
            yield f"{what}: about {limit['date']} ({span})."
        elif limit["latest"]:
            yield f"{what}: by {limit['latest']} at the latest."
    if prediction["why"]:
        yield prediction["why"]
