"""The questions about the site, its bins and its air probes."""

import statistics
from collections import Counter
from pathlib import Path

import click

from granaryd.cli.common import rooted
from granaryd.cli.init import ask
from granaryd.cli.init.broker import ask_about_broker
from granaryd.cli.init.draft import Draft, Member
from granaryd.cli.init.nose import ask_about_nose
from granaryd.cli.init.profiles import ask_about_profiles
from granaryd.cli.init.switches import Switches
from granaryd.cli.scan import device_words
from granaryd.daemon.commissioning import geometry
from granaryd.daemon.commissioning.found import FoundBus
from granaryd.daemon.config.schema import RESERVED_BIN_NAMES
from granaryd.daemon.paths import exists

OUTDOORS, NOWHERE = "outdoors", "unused"
LONGEST_M, DEEPEST_M = 500, 100
MOST_CABLES, MOST_SENSORS_A_CABLE = 500, 100
TOP_DEPTH_M, USUAL_SPACING_M = 0.5, 1.5


def interview(buses: list[FoundBus], folder: Path, state_dir: str) -> Draft:
    ask_about_profiles(buses, folder)
    draft = Draft()
    for bus in buses:
        if bus.chips or bus.devices:
            draft.add_bus(bus)
    ask.heading("The site (Enter takes an answer in [brackets]; other questions need one typed)")
    site_id = ask.name("A short name for it", "granary")
    draft.sections[""] = {"id": site_id, "state_dir": state_dir}
    ask_about_broker(draft, folder)
    bin_count = ask.count("How many bins", 1, 1, 100)
    # With one bin, what the scan saw is the best guess.
    segments = Counter((bus.where, chip.segment) for bus in buses for chip in bus.chips.values())
    for number in range(1, bin_count + 1):
        _ask_about_bin(draft, number, folder, list(segments.values()) if bin_count == 1 else [])
    if not segments and not any(each.sources("c") for each in draft.members):
        click.echo("No cable was found yet, so the config names the Pi's own 1-Wire pins.")
        draft.add_bus(FoundBus("", "w1", {"path": str(rooted("/sys/bus/w1/devices"))}))
    _ask_about_air(draft)
    switches = Switches(draft, buses)
    ask_about_nose(draft, buses, switches)
    switches.ask_about_fans_and_siren()
    return draft


def _ask_about_bin(draft: Draft, number: int, folder: Path, cable_sizes: list[int]) -> None:
    ask.heading(f"Bin {number}")

    def parse_name(text: str) -> str:
        name = ask.parse_name(text, [*RESERVED_BIN_NAMES, OUTDOORS, NOWHERE, *draft.bins])
        if exists(layout := folder / f"{name}.csv"):
            raise click.UsageError(f"{layout} is there. Move it aside, or choose another name.")
        return name

    draft.bins.append(name := ask.ask("Its name", f"bin-{number}", parse_name))
    crop = ask.name("The crop, such as wheat, maize or paddy", None)
    draft.sections[f"bin.{name}"] = {"default_crop": crop, "layout": f"{name}.csv"}
    while True:
        spots, depths_m = _ask_spots(cable_sizes), _ask_depths_m(cable_sizes)
        places, chips = len(spots) * len(depths_m), sum(cable_sizes)
        question = f"That makes {places} places, but {chips} sensors were found. Go on"
        if chips in (0, places) or click.confirm(question, False):
            draft.files[f"{name}.csv"] = geometry.layout_text(spots, depths_m)
            return


def _ask_spots(cable_sizes: list[int]) -> list[geometry.Spot]:
    if ask.choice("Its shape", ["flat", "round"], None) == "round":
        diameter_m = ask.number("Its diameter in metres", None, 1, LONGEST_M)
        cables = _ask_cable_count(geometry.round_count(diameter_m), cable_sizes)
        return geometry.round_cables(diameter_m, cables)
    length_m = ask.number("Its length in metres", None, 1, LONGEST_M)
    width_m = ask.number("Its width in metres", None, 1, LONGEST_M)
    cables = _ask_cable_count(geometry.flat_count(length_m, width_m), cable_sizes)
    return geometry.flat_cables(length_m, width_m, cables)


def _ask_cable_count(advised: int, cable_sizes: list[int]) -> int:
    click.echo(f"For cables {geometry.MOST_APART_M:g} m apart, it needs {advised}.")
    default = len(cable_sizes) if len(cable_sizes) > 1 else min(advised, MOST_CABLES)
    return ask.count("How many cables it has", default, 1, MOST_CABLES)


def _ask_depths_m(cable_sizes: list[int]) -> list[float]:
    depth_m = ask.number("How deep the grain is when it is full, in metres", None, 1, DEEPEST_M)
    usual = int((depth_m - TOP_DEPTH_M) / USUAL_SPACING_M) + 1
    default = statistics.mode(cable_sizes) if len(cable_sizes) > 1 else usual
    size = ask.count("How many sensors a cable has", default, 1, MOST_SENSORS_A_CABLE)
    top_m = ask.number("The top one's depth below the full line", TOP_DEPTH_M, 0, depth_m - 0.5)
    if size == 1:
        return [top_m]
    widest_m = int(1000 * (depth_m - top_m) / (size - 1)) / 1000
    default_m = min(USUAL_SPACING_M, widest_m)
    spacing_m = ask.number("Metres from one sensor to the next", default_m, 0.001, widest_m)
    return [top_m + number * spacing_m for number in range(size)]


def _ask_about_air(draft: Draft) -> None:
    probes = [each for each in draft.members if each.sources("ppm") or _is_air_probe(each)]
    if probes:
        ask.heading("Air probes")
    for probe in probes:
        is_co2 = bool(probe.sources("ppm"))
        own_key = "co2_ppm" if is_co2 else "headspace_c"
        places = [name for name in draft.bins if own_key not in draft.air_of(name)]
        if not (is_co2 or "ambient_c" in draft.air_of(draft.bins[0])):
            places.append(OUTDOORS)
        if places:
            click.echo(device_words(probe.bus, probe.found))
            default = None if places[1:] else places[0]
            _hang(draft, probe, ask.choice("Where it hangs", [*places, NOWHERE], default), is_co2)


def _is_air_probe(member: Member) -> bool:
    return len(member.sources("c")) == len(member.sources("rh_pct")) == 1


def _hang(draft: Draft, probe: Member, place: str, is_co2: bool) -> None:
    if place == NOWHERE:
        return
    if is_co2:
        draft.air_of(place)["co2_ppm"] = draft.rename(probe, f"{place}-co2").sources("ppm")[0]
        return
    is_outdoors = place == OUTDOORS
    probe = draft.rename(probe, OUTDOORS if is_outdoors else f"{place}-roof")
    air = "ambient" if is_outdoors else "headspace"
    for name in draft.bins if is_outdoors else [place]:
        draft.air_of(name)[f"{air}_c"] = probe.sources("c")[0]
        draft.air_of(name)[f"{air}_rh_pct"] = probe.sources("rh_pct")[0]
