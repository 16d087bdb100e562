"""`granaryd scan`"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from granaryd.cli.common import json_option, print_json, rooted
from granaryd.cli.progress import working

if TYPE_CHECKING:
    from granaryd.daemon.commissioning.found import FoundBus, FoundDevice
    from granaryd.drivers.readings import Reading
    from granaryd.drivers.settings import TcpSettings

BAUDS = (9600, 19200, 115200, 38400)
HIGHEST_ADDRESS = 247
SYMBOLS = {"c": "°C", "rh_pct": "% RH", "v": "V", "ppm": "ppm", "on_off": ""}
NOTHING = """\
Nothing was found. Plug the adapters in, or name a port, such as /dev/serial0. For the Pi's
own pins, add the lines of the manual's Hardware page to /boot/firmware/config.txt and reboot."""


def _addresses(_context: click.Context, _option: click.Parameter, text: str) -> range:
    if match := re.fullmatch(r"([0-9]{1,3})(?:-([0-9]{1,3}))?", text):
        first, last = int(match[1]), int(match[2] or match[1])
        if 1 <= first <= last <= HIGHEST_ADDRESS:
            return range(first, last + 1)
    raise click.BadParameter(f"write one address or a range, within 1-{HIGHEST_ADDRESS}.")


addresses_option = click.option(
    "--addresses",
    default="1-16",
    show_default=True,
    metavar="FIRST-LAST",
    callback=_addresses,
    help="The Modbus addresses to try, besides the CO2 sensors' own.",
)
baud_option = click.option(
    "--baud",
    "bauds",
    type=click.IntRange(300, 4_000_000),
    multiple=True,
    default=BAUDS,
    show_default=True,
    metavar="RATE",
    help="A Modbus baud rate to try. Repeat it for several.",
)


@click.command()
@click.argument("places", metavar="[PLACE]...", nargs=-1)
@addresses_option
@baud_option
@json_option
def scan(places: Sequence[str], addresses: range, bauds: Sequence[int], as_json: bool) -> None:
    """Find ports, buses, devices and sensors. It only reads.

    It looks at the Pi's own buses and every USB serial adapter, or else at each PLACE: a serial
    port, a w1 folder, an I2C node, or tcp://HOST[:PORT].

    Example: sudo granaryd scan
    """
    import msgspec

    buses = run_scan(places, addresses, bauds, only_places=bool(places))
    for bus in buses:
        if as_json:
            print_json(msgspec.to_builtins(bus))
        else:
            click.echo("\n".join(describe(bus, list_chips=True)) + "\n")
    if not any(bus.devices or bus.chips for bus in buses):
        click.echo(NOTHING, err=as_json)


def run_scan(
    places: Sequence[str], addresses: range, bauds: Sequence[int], only_places: bool
) -> list[FoundBus]:
    from granaryd.daemon.commissioning.scan import scan
    from granaryd.daemon.commissioning.scan_modbus import Reach

    parsed = [_place(each) for each in places]
    click.echo("Scanning. A silent serial port takes half a minute ...\n", err=True)
    with working("Scanning"):
        return scan(None if only_places else rooted("/"), parsed, Reach(addresses, bauds))


def describe(bus: FoundBus, list_chips: bool) -> Iterator[str]:
    baud = f" at {bus.keys['baud']} baud" if "baud" in bus.keys else ""
    yield click.style(f"{bus.where}: {bus.kind or 'unknown'}{baud}", bold=True)
    for segment in dict.fromkeys(sorted(chip.segment for chip in bus.chips.values())):
        own = {name: chip for name, chip in bus.chips.items() if chip.segment == segment}
        yield f"  {segment or 'cables'}: {len(own)} sensors"
        for name, chip in own.items() if list_chips else ():
            stored = "stored bytes {} {}".format(*chip.position_bytes or "??")
            yield f"    {name}  {_reading_words(bus.temps_c[name], 'c'):>9}  {stored}"
    yield from (f"  {device_words(bus, device)}" for device in bus.devices)
    yield from (f"  note: {note}" for note in bus.notes)


def device_words(bus: FoundBus, device: FoundDevice) -> str:
    address = device.keys.get("address")
    where = f" at address {hex(address) if bus.kind == 'i2c' else address}" if address else ""
    if not device.profile:
        return f"an unknown device{where}; it needs a profile of your own"
    readings = [_reading_words(each, device.units[name]) for name, each in device.readings.items()]
    facts = ", ".join(readings) or f"{len(device.outputs or device.units)} channels"
    return f"{device.profile}{where}: {facts}"


def _reading_words(reading: Reading, unit: str) -> str:
    if isinstance(reading, str):
        return reading.replace("_", " ")
    return f"{reading:.{0 if unit == 'ppm' else 2 if unit == 'v' else 1}f} {SYMBOLS[unit]}"


def _place(text: str) -> Path | TcpSettings:
    import msgspec

    from granaryd.drivers.settings import TcpSettings

    if "://" not in text:
        return Path(text)
    try:
        url = urlsplit(text)
        if url.scheme == "tcp":
            return msgspec.convert({"host": url.hostname, "port": url.port or 502}, TcpSettings)
    except ValueError:
        pass
    raise click.BadParameter(f"write tcp://HOST or tcp://HOST:PORT, not {text!r}.")
