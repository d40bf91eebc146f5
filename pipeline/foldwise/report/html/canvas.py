"""Matplotlib set up for speed, byte-identical output, and showing the user's text literally."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldwise.store import files

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#6b7480", "#1c2430"
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK, GREY)
_MARKERS = "os^DvPX<>*"
_DASHES = ("-", "--", "-.", ":", (0, (6, 1.5, 1, 1.5, 1, 1.5)))

PANEL = (3.7, 2.7)
WIDE = (5.4, 3.1)
TALL = (5.4, 3.9)
# Left, bottom, right and top, in inches. Fixed, since measuring the text would draw each figure twice.
MARGINS = (0.76, 0.52, 0.16, 0.1)
# Beyond this, points become one embedded image, so that a page does not grow with them.
_MOST_VECTOR_POINTS = 300

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "foldwise",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#aab2bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf0",
    "xtick.color": "#4a5462",
    "ytick.color": "#4a5462",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "legend.fontsize": 8.5,
    "legend.edgecolor": "none",
    "legend.labelspacing": 0.3,
    "legend.handlelength": 2.6,
}
# In a page, these colours follow its light or dark theme. style.css defines the names.
_THEMED = {
    colour: f"var(--{name})"
    for colour, name in {
        INK: "ink",
        BLUE: "blue",
        GREY: "soft",
        "#4a5462": "soft",
        "#ffffff": "page",
        "#aab2bd": "line",
        "#e9ecf0": "rule",
    }.items()
}
# Matplotlib's settings are global to the process.
_IN_USE = threading.RLock()


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Markup
    caption: str = ""


@contextmanager
def style() -> Iterator[None]:
    """Build and save figures inside this context. It also ignores the user's matplotlibrc."""
    with _IN_USE, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # Missing glyphs are harmless: the browser draws the text with its own fonts.
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        yield


def plot(
    x_name: str, y_name: str, size: tuple[float, float] = PANEL, margins: Sequence[float] = MARGINS
) -> Axes:
    (width, height), (left, bottom, right, top) = size, margins
    inner = width - left - right, height - bottom - top
    axes = Figure(size).add_axes((left / width, bottom / height, inner[0] / width, inner[1] / height))
    axes.set_xlabel(shortened(x_name, int(inner[0] * 13)))
    axes.set_ylabel(shortened(y_name, int(inner[1] * 14)))
    axes.xaxis.set_label_coords(0.5, -0.29 / inner[1])
    axes.yaxis.set_label_coords((0.19 - left) / inner[0], 0.5)
    axes.set_title("", y=1)  # a fixed y skips Matplotlib's slow title placement
    return axes


def look(series: int, **changes: Any) -> dict[str, Any]:
    """A series differs from the others in marker and dashes as well as in colour."""
    return {
        "color": _COLOURS[series % len(_COLOURS)],
        "marker": _MARKERS[series % len(_MARKERS)],
        "linestyle": _DASHES[series % len(_DASHES)],
    } | changes


def points(axes: Axes, x: Any, y: Any, **looks: Any) -> Any:
    many = len(x) > _MOST_VECTOR_POINTS
    plain = {"color": BLUE, "marker": "o", "markersize": 3 if many else 4.5, "alpha": 0.4 if many else 0.65}
    looks = plain | {"rasterized": many} | looks | {"linestyle": "none", "markeredgewidth": 0}
    return axes.plot(x, y, **looks)[0]


def legend(axes: Axes, entries: Sequence[tuple[Any, str]], **placing: Any) -> None:
    labels = [shortened(label, 44) for _, label in entries]
    # Some versions drop a label that starts with an underscore, so the texts are set afterwards.
    drawn = axes.legend([artist for artist, _ in entries], ["-"] * len(entries), **placing)
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names that begin alike tend to differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def _themed(tag: str) -> str:
    return re.sub("#[0-9a-f]{6}\\b", lambda colour: _THEMED.get(colour[0], colour[0]), tag)


def chart(axes: Axes, title: str, caption: str = "", stem: Path | None = None, *, pdf: bool = False) -> Chart:
    """The figure for a page and, given a `stem`, also as PNG and SVG files."""
    figure, buffer = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    figure.savefig(
        buffer, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    if stem:
        files.write_text(stem.with_suffix(".svg"), buffer.getvalue())
        with files.atomic(stem.with_suffix(".png")) as temporary:
            figure.savefig(temporary, dpi=160, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    if stem and pdf:
        with files.atomic(stem.with_suffix(".pdf")) as temporary:
            figure.savefig(temporary, metadata={"CreationDate": None})
    body = buffer.getvalue().partition("<svg ")[2].replace('<g id="legend_1"', '<g class="legend"')
    # Drop group ids, which would clash between figures, and decimals too fine to see.
    body = re.sub(r'<g id="[^"]*"', "<g", re.sub(r">\s*\n\s*<", "><", body))
    body = re.sub(r"<[^>]*>", lambda tag: _themed(re.sub(r"(\.\d{3})\d+", r"\1", tag[0])), body)
    size = "wide" if figure.get_figwidth() > PANEL[0] * 1.2 else "panel"
    start = Markup('<svg role="img" aria-label="{}" class="{}" ').format(title, size)
    return Chart(title, start + Markup(body), caption)
