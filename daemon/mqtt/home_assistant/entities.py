"""Which entities a bin and the site have, in Home Assistant's terms."""

from typing import NamedTuple

from granaryd.daemon.alerts.book import SEVERITIES
from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.records import Payload

SITE_STATUSES = ("ok", "unsure", "info", "stale", "warning", "critical")  # the worst last


class Entity(NamedTuple):
    key: str  # of its value in a glance; changing it would orphan the user's history
    name: str
    options: Payload
    has_details: bool = False
    platform: str = "sensor"


def _measured(device_class: str, unit: str, decimals: int) -> Payload:
    return {
        "device_class": device_class,
        "unit_of_measurement": unit,
        "state_class": "measurement",
        "suggested_display_precision": decimals,
    }


def _one_of(icon: str, *options: str) -> Payload:
    return {"device_class": "enum", "options": options, "icon": icon}


CELSIUS = _measured("temperature", "°C", 1)
BIN_STATUS = Entity(
    "status", "Status", _one_of("mdi:silo", "ok", "unsure", "empty", *SEVERITIES), True
)
SITE_STATUS = Entity("status", "Status", _one_of("mdi:barn", *SITE_STATUSES), True)
PROBLEM = Entity("problem", "Problem", {"device_class": "problem"}, platform="binary_sensor")
ALERT = Entity("alert", "Alert", {"icon": "mdi:message-alert"}, True)
OF_CABLES = (
    Entity("max_c", "Hottest grain", CELSIUS, True),
    Entity("mean_c", "Mean grain", CELSIUS),
    Entity("storage_life_days", "Storage life forecast", _measured("duration", "d", 0), True),
)
MOULD = Entity("mould", "Mould", {"icon": "mdi:scent"}, True)
FAN_ADVICE = Entity("fan_advice", "Fan advice", _one_of("mdi:fan", "run", "stop"), True)
OF_AIR = (
    Entity("headspace_c", "Headspace temperature", CELSIUS),
    Entity("headspace_rh_pct", "Headspace humidity", _measured("humidity", "%", 0)),
    Entity("co2_ppm", "CO2", _measured("carbon_dioxide", "ppm", 0)),
)


def entities_of(config: Config, name: str) -> list[Entity]:
    """The site's own device goes by the bin name `system`, as its alerts do."""
    if name == SYSTEM:
        return [SITE_STATUS, PROBLEM, ALERT._replace(name="System alert")]
    section, has_cables = config.bins[name], bool(config.layouts[name])
    return [
        BIN_STATUS,
        PROBLEM,
        ALERT,
        *OF_CABLES * has_cables,
        *[MOULD] * bool(section.nose),
        *[FAN_ADVICE] * (has_cables and "ambient_c" in section.air),
        *(each for each in OF_AIR if each.key in section.air),
    ]
