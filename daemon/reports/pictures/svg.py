"""SVG elements. Whatever they are given stays text."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

WIDTH = 720
LETTER_WIDTH = 5.9


def tag(name: str, *children: str, css: str = "", **attributes: str | float) -> Markup:
    told = attributes | ({"class": css} if css else {})
    pairs = "".join(
        f' {key.replace("_", "-")}="{escape(_written(value))}"' for key, value in told.items()
    )
    return Markup(f"<{name}{pairs}>{Markup().join(children)}</{name}>")


def picture(parts: Iterable[str], height: float, description: str, width: float = WIDTH) -> Markup:
    box = f"0 0 {width:g} {height:.0f}"
    return tag("svg", *parts, viewBox=box, role="img", aria_label=description)


def text(x: float, y: float, words: str, css: str = "") -> Markup:
    return tag("text", words, x=x, y=y, css=css)


def path(steps: Iterable[str], css: str, **attributes: str) -> Markup:
    outline = "".join(steps)
    return tag("path", d=outline, css=css, **attributes) if outline else Markup()


def line(xs: Sequence[float], ys: Sequence[float]) -> str:
    """Steps of a path. A lone point gets some length, or a printer would leave it out."""
    points = [f"{_written(x)} {_written(y)}" for x, y in zip(xs, ys, strict=True)]
    return f"M{' '.join(points)}" + "h.8" * (len(set(points)) == 1)


def box(left: float, top: float, width: float, height: float) -> str:
    x, y, across, down = map(_written, (left, top, width, height))
    return f"M{x} {y}h{across}v{down}h-{across}z"


def _written(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.1f}".removesuffix(".0")
