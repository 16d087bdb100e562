"""Fills a report's template. Whatever it is given stays text."""

from datetime import UTC, datetime, tzinfo
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from granaryd.daemon.alerts.fault_rules import name_some
from granaryd.daemon.alerts.words import alert_title
from granaryd.daemon.config.schema import Config
from granaryd.daemon.durations import HOUR_S
from granaryd.daemon.forecast.words import BASES
from granaryd.daemon.lots.times import local_date, local_minute
from granaryd.daemon.records import time_of
from granaryd.daemon.reports import alerts, spans, words
from granaryd.daemon.reports.figures import ENOUGH_SHARE
from granaryd.daemon.reports.pictures import plans, readings
from granaryd.daemon.words import counted


def _css_string(text: str) -> Markup:
    """For the foot of each printed page, where HTML's escapes do not hold."""
    return Markup('"{}"'.format("".join(f"\\{ord(each):06x}" for each in text)))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "alert_title": alert_title,
    "counted": counted,
    "css_string": _css_string,
    "degrees": words.degrees,
    "grouped": "{:,.0f}".format,
    "hours": lambda duration_s: f"{duration_s / HOUR_S:,.1f}",
    "duration": words.length,
    "some": name_some,
    "percent": words.percent,
    "time_of": time_of,
}
_TEMPLATES.globals |= {
    "ENOUGH_SHARE": ENOUGH_SHARE,
    "BASES": BASES,
    "UNKNOWN": words.UNKNOWN,
    "alerts": alerts,
    "plans": plans,
    "readings": readings,
    "spans": spans,
}


def render(template: str, **facts: Any) -> str:
    return _TEMPLATES.get_template(template).render(facts)


def render_grain_report(template: str, zone: tzinfo | None, now_s: float, **facts: Any) -> str:
    offset = datetime.fromtimestamp(now_s, UTC).astimezone(zone).strftime("%z")
    return render(
        template,
        zone=zone,
        zone_name=str(zone or f"this computer's zone, now UTC{offset[:3]}:{offset[3:]}"),
        now_s=now_s,
        version=version("granaryd"),
        minute=partial(local_minute, zone=zone),
        date=partial(local_date, zone=zone),
        **facts,
    )


def render_site_report(template: str, config: Config, now_s: float, **facts: Any) -> str:
    """Nothing else of the config reaches a template, since it may hold a password."""
    top = config.top
    site = f"{top.label} ({top.id})" if top.label else top.id
    facts |= {"site": site, "is_simulated": top.allow_simulated_models}
    return render_grain_report(template, config.zone, now_s, **facts)
