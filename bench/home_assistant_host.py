"""Runs under Home Assistant's own Python, for home_assistant.py: FOLDER BROKER_PORT.

It starts the real core, MQTT and automations. The `hass` command would add analytics, a web server
and a look at the network, so it is not used, and any address but loopback is refused. For each
line of input it prints what Home Assistant shows. At the end of input it stops.
"""

import asyncio
import json
import logging
import sys

from homeassistant import bootstrap, config, config_entries, core, loader
from homeassistant.const import __version__
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component


def keep_to_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        address = arguments[1]
        is_source = event == "socket.bind" and address == ("", 0)  # paho's, before it connects
        if isinstance(address, tuple) and address[0] != "127.0.0.1" and not is_source:
            raise PermissionError(f"{address} is not loopback")


async def start(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await async_process_ha_core_config(hass, {})
    hass.config.components.update({"http", "file_upload"})  # MQTT needs them only for its forms
    for domain in ("homeassistant", "mqtt", "automation"):
        assert await async_setup_component(hass, domain, settings), domain
    if not hass.config_entries.async_entries("mqtt"):
        form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        other = {"set_client_cert": False, "set_ca_cert": "off"}
        answers = {"broker": "127.0.0.1", "port": port, "other_settings": other}
        outcome = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
        assert outcome["type"] == "create_entry", outcome.get("errors")
    return hass


def shown(hass):
    devices, entities = device_registry.async_get(hass), entity_registry.async_get(hass)
    (entry,) = hass.config_entries.async_entries("mqtt")
    ours = device_registry.async_entries_for_config_entry(devices, entry.entry_id)
    states = {
        each.entity_id: hass.states.get(each.entity_id)
        for each in entity_registry.async_entries_for_config_entry(entities, entry.entry_id)
    }
    return {
        "version": __version__,
        "devices": [each.name for each in ours],
        "entities": {
            name: {"state": each.state, **each.attributes} for name, each in states.items() if each
        },
    }


async def main(folder, port):
    hass = await start(folder, int(port))
    notified, changes = [], []

    @core.callback
    def note_change(event):
        if state := event.data["new_state"]:
            changes.append([state.entity_id, state.state])

    hass.services.async_register("notify", "phone", lambda call: notified.append(dict(call.data)))
    hass.bus.async_listen("state_changed", note_change)
    changes += [[each.entity_id, each.state] for each in hass.states.async_all()]
    await hass.async_start()
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(shown(hass) | {"notified": notified, "changes": changes}), flush=True)
    await hass.async_stop()


sys.addaudithook(keep_to_loopback)
logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
asyncio.run(main(*sys.argv[1:]))
