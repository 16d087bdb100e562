"""The options of deeds. Each sets the deed's field of the same name."""

from collections.abc import Callable
from typing import Any

import click

from granaryd.cli.common import Between, config_option, crop_name, json_option


class _Finite(click.types.FloatParamType):
    """The ledger knows each value's range, so the help shows none."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return Between(-1e12, 1e12).convert(value, param, ctx)


NUMBER = _Finite()
# The flag, the metavar and the help. The times are named for their fields by `entering.fields`.
OPTIONS: dict[str, tuple[str, str, str]] = {
    "bin": ("--bin", "NAME", "The bin, as the config names it."),
    "crop": ("--crop", "CROP", "Such as paddy, wheat, maize or rapeseed."),
    "variety": ("--variety", "TEXT", "For paddy, include japonica or indica."),
    "mass_t": ("--mass", "TONNES", "The grain's mass."),
    "harvested_s": ("--harvested", "DATE", "Its storage life counts from then."),
    "held_at_c": ("--held-at", "DEGREES", "Its mean °C since the harvest.  [default: 20 ± 10]"),
    "source": ("--from", "LOT", "The lot that it comes from, whose history it keeps."),
    "level_m": ("--level", "METRES", "The surface's depth below the full line: 0 is full."),
    "centre_level_m": ("--centre-level", "METRES", "The same in the middle, for a cone or funnel."),
    "depth_m": ("--depth", "METRES", "Below the full line.  [default: a sample of the whole lot]"),
    "moisture_pct": ("--moisture", "PCT", "In % of the wet mass."),
    "ffa_mg_koh_per_100g": ("--ffa", "VALUE", "The fatty acid value, in mg KOH/100 g."),
    "sterols_mg_per_g": ("--sterols", "MG_PER_G", "Phytosterols."),
    "sugar_pct": ("--sugar", "PCT", "Sugar, for a site model of insects."),
    "insects_per_kg": ("--insects", "PER_KG", "Live insects of all species, at the worst point."),
    "impurities_pct": ("--impurities", "PCT", "For the record."),
    "origin": ("--origin", "TEXT", "For the record."),
    "keeper": ("--keeper", "TEXT", "For the record."),
    "at_s": ("--at", "TIME", 'When, such as 2026-09-30 or "2026-09-30 14:00".  [default: now]'),
    "note": ("--note", "TEXT", "For the record, such as the reason."),
}
TEXTS = ("NAME", "CROP", "TEXT", "DATE", "TIME", "LOT")
SURFACE = ("level_m", "centre_level_m")
MEASURES = (
    *("moisture_pct", "ffa_mg_koh_per_100g", "sterols_mg_per_g"),
    *("sugar_pct", "insects_per_kg", "impurities_pct"),
)
PORTION = ("mass_t", "harvested_s", "held_at_c", "source", *SURFACE, *MEASURES, "origin")

by_option = click.option("--by", metavar="WHO", help="For the record.  [default: your login]")


def deed_options[Function: Callable[..., Any]](
    *fields: str, required: tuple[str, ...] = (), **other_flags: str
) -> Callable[[Function], Function]:
    """With --note, --by, --config and --json. `other_flags` go before a field's usual one."""

    def decorate(function: Function) -> Function:
        function = by_option(config_option(json_option(function)))
        for field in reversed([*fields, "note"]):
            flag, metavar, words = OPTIONS[field]
            function = click.option(
                *filter(None, [other_flags.get(field), flag, field]),
                metavar=metavar,
                help=words,
                type=str if metavar in TEXTS else NUMBER,
                required=field in required,
                callback=crop_name if field == "crop" else None,
            )(function)
        return function

    return decorate
