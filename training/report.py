"""A training report: one HTML file with its pictures inside, which needs no network."""

import base64
import contextlib
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from granaryd.daemon.reports.page import render
from granaryd.models_onnx.card import Card
from granaryd.training.comparison import ABOUT_THE_SCORE

# The browser draws the text, so labels may be in any script, and a $ in one starts no formula.
PICTURE_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "granaryd",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Report:
    """Whatever it is given stays text."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._parts: list[str] = []

    def introduce(self, card: Card, methods: Sequence[Mapping[str, object]]) -> None:
        """`methods` holds each one's name and held-out figures, all by heading."""
        if card.basis == "simulated":
            self.text("The data are simulated, so this model says nothing of real grain.")
        if not card.beats_guessing:
            self.text("This model is no better than guessing.")
        self.table([], card.facts().items())
        self.heading("The methods, on held-out groups")
        self.table(list(methods[0]), (each.values() for each in methods))
        self.text(ABOUT_THE_SCORE)

    def heading(self, words: str) -> None:
        self._parts.append(f"<h2>{escape(words)}</h2>")

    def text(self, words: str) -> None:
        self._parts.append(f"<p>{escape(words)}</p>")

    def table(self, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        lines = [_row("th", headings), *(_row("td", row) for row in rows)]
        self._parts.append(f'<div class="wide"><table>{"".join(lines)}</table></div>')

    @contextlib.contextmanager
    def picture(self, caption: str, size_in: tuple[float, float] = (6.4, 4.0)) -> Iterator[Axes]:
        with matplotlib.rc_context(PICTURE_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure(size_in, layout="constrained")
            yield figure.subplots()
            figure.savefig(svg := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
        self._parts.append(
            f'<figure><img alt="{escape(caption)}" src="{source}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )

    def content(self) -> bytes:
        body = Markup("\n".join(self._parts))
        return render("base.html", title=self._title, body=body).encode(errors="replace")


def cell_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "-" if value is None else str(value)


def _row(tag: str, cells: Iterable[object]) -> str:
    texts = (f"<{tag}>{escape(cell_text(cell))}</{tag}>" for cell in cells)
    return f"<tr>{''.join(texts)}</tr>\n"
