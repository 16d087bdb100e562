"""The demo in a terminal of 80 by 24: each bin's cables and nose, and the latest news."""

import numpy as np
from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from granaryd.cli.demo.story import NOTICE, BinStory, Story, verdict_words
from granaryd.daemon.config.schema import Layout

WIDTH = 80
BARS = "▁▂▃▄▅▆▇█"
TONES = {"ok": "green", "warning": "yellow", "critical": "bold red", "unsure": "dim", "": ""}
# Blue through pale to orange and red, which colour-blind eyes also tell apart.
SCALE_C = (5, 15, 22, 30, 40, 50)
SCALE_RGB = np.array(
    [
        (69, 117, 180),
        (145, 191, 219),
        (224, 236, 232),
        (254, 224, 144),
        (252, 141, 89),
        (230, 70, 50),
    ]
)
CURVE_C = (20.0, 50.0)
FULL_RESPONSE = 0.8


def live_screen(story: Story) -> Live:
    spinner = Spinner("dots", style="cyan")
    return Live(get_renderable=lambda: _screen(story, spinner), refresh_per_second=6)


def _screen(story: Story, spinner: Spinner) -> RenderableType:
    spinner.update(
        text=Text.assemble(
            ("granaryd demo", "bold"),
            f"   day {story.day:4.1f}   {story.messages} MQTT messages   ",
            ("Ctrl-C stops it", "dim"),
        )
    )
    bins = Table.grid()
    bins.add_row(*(_bin(story.bins[name], name, story) for name in story.bins))
    lines = [
        Text(each.text, TONES[each.tone], no_wrap=True, overflow="ellipsis")
        for each in list(story.news)
    ]
    news = Panel(
        Group(*lines) if lines else Text("The nose is taking its first sniff...", "dim"),
        title="Verdicts and alerts",
        width=WIDTH,
        height=(story.news.maxlen or 0) + 2,
        border_style="dim",
    )
    return Group(spinner, Text(NOTICE, "italic"), Text(story.page), bins, news)


def _bin(seen: BinStory, name: str, story: Story) -> Panel:
    status = seen.latest.get("state", {}).get("status", "unsure")
    facts = Table.grid(padding=(0, 1))
    facts.add_column(style="dim")
    if hottest_c := list(seen.hottest_c):
        coldest_c, warmest_c = CURVE_C
        curve = Text()
        for temp_c in hottest_c:
            curve.append(_bar((temp_c - coldest_c) / (warmest_c - coldest_c)), _colour(temp_c))
        facts.add_row("hottest", curve)
    features = seen.latest.get("sniff", {}).get("features", {})
    bars = " ".join(2 * _bar((each["peak"] or 0) / FULL_RESPONSE) for each in features.values())
    facts.add_row("nose", Text(bars, "cyan") if bars else Text("waiting for a sniff", "dim"))
    if verdict := seen.latest.get("prediction/mould"):
        tone = TONES["warning" if verdict["spoiled"] else "ok" if verdict["probabilities"] else ""]
        facts.add_row("mould", Text(verdict_words(verdict), tone))
    temps_c = seen.latest.get("sweep", {}).get("temps_c", {})
    return Panel(
        Group(_cables(story.config.layouts[name], temps_c), "", facts),
        title=Text.assemble(f"{name} bin: ", (status, TONES[status])),
        width=WIDTH // len(story.bins),
        height=11,
        border_style=TONES[status],
    )


def _cables(layout: Layout, temps_c: dict[str, float | None]) -> Text:
    """The simulated sensors are named by cable and number, such as B2."""
    text = Text(
        "depth   " + "".join(f"{each:^7}" for each in sorted({n[0] for n in layout})), "dim"
    )
    rows = Text()
    for depth_m in sorted({sensor.depth_m for sensor in layout.values()}):
        rows.append(f"\n{depth_m:.1f} m   ", "dim")
        for name in (name for name, sensor in layout.items() if sensor.depth_m == depth_m):
            if (temp_c := temps_c.get(name)) is None:
                rows.append(f"{'-':^7}", "dim")
            else:
                rows.append(f"{temp_c:5.1f}° ", f"black on {_colour(temp_c)}")
    return Text.assemble(text, rows)


def _bar(share: float) -> str:
    return BARS[min(max(int(share * len(BARS)), 0), len(BARS) - 1)]


def _colour(temp_c: float) -> str:
    red, green, blue = (round(np.interp(temp_c, SCALE_C, part)) for part in SCALE_RGB.T)
    return f"rgb({red},{green},{blue})"
