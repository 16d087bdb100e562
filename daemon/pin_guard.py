"""Switching GPIO outputs off from outside the wire process.

On a Pi's kernel a pin keeps its level when its owner dies. The pins are recorded in the state
folder, since by then the config may be broken or name others.
"""

import logging
import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec

from granaryd.daemon.config.schema import Config
from granaryd.daemon.files.replace import replace_file
from granaryd.drivers.gpio import Pins
from granaryd.drivers.readings import DeviceError
from granaryd.drivers.settings import GpioSettings

FILE_NAME = "pins.json"
PATIENCE_S = 2.0

Failures = dict[str, str | None]  # by pin: why it could not be switched off, or None

log = logging.getLogger(__name__)
_unwritten: dict[Path, list[GpioSettings]] = {}  # by state folder: records that the disk refused


def guard_pins(config: Config) -> None:
    """Once the last config's pins are off: records this one's, and switches them off if new."""
    _unwritten.pop(config.state_dir, None)
    if (buses := _output_buses(config)) != _recorded(config.state_dir):
        try:
            replace_file(config.state_dir / FILE_NAME, msgspec.json.encode(buses))
        except OSError as error:
            log.error("The GPIO outputs cannot be recorded for `granaryd off` (%s).", error)
            _unwritten[config.state_dir] = buses
        _switch_off(buses)


def switch_pins_off(state_dir: Path) -> Failures:
    return _switch_off(_unwritten.get(state_dir, _recorded(state_dir)))


def switch_unrecorded_pins_off(config: Config) -> Failures:
    """The record may be damaged, or the disk may have refused it."""
    recorded = _recorded(config.state_dir)
    return _switch_off([bus for bus in _output_buses(config) if bus not in recorded])


def _output_buses(config: Config) -> list[GpioSettings]:
    return [bus for bus in config.buses.values() if isinstance(bus, GpioSettings) and bus.outputs]


def _switch_off(buses: list[GpioSettings]) -> Failures:
    """On a thread of its own, so that a chip that hangs stops neither a start nor a stop."""
    failures: Failures = {pin: f"GPIO {pin} hangs" for bus in buses for pin in bus.outputs}
    thread = threading.Thread(target=_try_each, args=[buses, failures], daemon=True)
    thread.start()
    thread.join(PATIENCE_S)
    return dict(failures)


def _try_each(buses: Iterable[GpioSettings], failures: Failures) -> None:
    for settings in buses:
        pins = Pins(settings)
        for pin in settings.outputs:
            try:
                pins.switch_off(pin)
                failures[pin] = f"GPIO {pin} stays on" if pin in pins.outputs_on() else None
            except DeviceError as error:
                failures[pin] = str(error)
        pins.release()


def _recorded(state_dir: Path) -> list[GpioSettings]:
    """None, if the record is damaged. Without the right to read it, nothing can be said."""
    try:
        return msgspec.json.decode((state_dir / FILE_NAME).read_bytes(), type=list[GpioSettings])
    except PermissionError:
        raise
    except OSError, UnicodeError, RecursionError, msgspec.DecodeError:
        return []
