"""The discovery messages. A label is only ever a device's name, never in a topic or template."""

from importlib.metadata import version

from granaryd.daemon.config.schema import SYSTEM, Config
from granaryd.daemon.mqtt.home_assistant.entities import Entity, entities_of
from granaryd.daemon.records import Payload

GLANCE_EVERY_S = 60
EXPIRE_AFTER_S = 150  # one glance may be lost


def device_id(config: Config, name: str) -> str:
    """Names have no capitals, so `a-b` and `c` cannot be mistaken for `a` and `b-c`."""
    return f"granaryd_{config.top.id}_BIN_{name}"


def is_own_device(config: Config, topic: str) -> bool:
    return topic.removesuffix("/config").rpartition("/")[2].startswith(device_id(config, ""))


def glance_topic(config: Config, name: str) -> str:
    return _topic(config, name, "state")


def discovery_messages(config: Config) -> dict[str, Payload]:
    """By topic, with the site before the bins that refer to it."""
    if not config.home_assistant_prefix:
        return {}
    origin = {"name": "granaryd", "sw_version": version("granaryd")}
    return {
        _topic(config, name, "config"): _device(config, name) | {"origin": origin}
        for name in (SYSTEM, *config.bins)
    }


def _topic(config: Config, name: str, leaf: str) -> str:
    return f"{config.home_assistant_prefix}/device/{device_id(config, name)}/{leaf}"


def _device(config: Config, name: str) -> Payload:
    device = {
        "identifiers": [device_id(config, name)],
        "name": config.label_of(name),
        "manufacturer": "granaryd",
        "model": "Granary monitor",
    }
    if name != SYSTEM:
        device |= {"model": "Grain bin", "via_device": device_id(config, SYSTEM)}
    return {
        "device": device,
        "state_topic": glance_topic(config, name),
        "availability_mode": "all",
        "availability": [
            {"topic": config.topic_prefix + "status"},
            {
                "topic": glance_topic(config, name),
                "value_template": "{{ 'online' if value_json.is_fresh else 'offline' }}",
            },
        ],
        "components": {
            each.key: _component(config, name, each) for each in entities_of(config, name)
        },
    }


def _component(config: Config, name: str, entity: Entity) -> Payload:
    # Otherwise the entity's id would be made of the label.
    object_id = f"granaryd_{config.top.id}_{name}_{entity.key}".replace("-", "_")
    component = entity.options | {
        "platform": entity.platform,
        "name": entity.name,
        "unique_id": f"{device_id(config, name)}_KEY_{entity.key}",
        "default_entity_id": f"{entity.platform}.{object_id}",
        "value_template": f"{{{{ value_json.{entity.key} }}}}",  # null gives None: unknown
        "expire_after": EXPIRE_AFTER_S,
    }
    if entity.has_details:
        component |= {
            "json_attributes_topic": glance_topic(config, name),
            "json_attributes_template": f"{{{{ value_json.details.{entity.key} | tojson }}}}",
        }
    return component
