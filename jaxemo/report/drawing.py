"""What all figures share: their style, their panels, and how they are saved."""

import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from jaxemo.output.files import atomic

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999", "#000000")
WIDTH = 10.0

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
    "text.parse_math": False,  # a dollar sign in a file's name is text
    "text.usetex": False,
}


def save(draw: Callable[[Figure], None], paths: Sequence[Path]) -> None:
    """Draws a figure, and writes it in the format of each path's suffix."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(layout="constrained")
        draw(figure)
        for path in paths:
            with atomic(path) as draft:
                figure.savefig(draft)
            figure.set_layout_engine("none")  # laid out once for all formats


def panels(figure: Figure, titles: Sequence[str], *, height: float = 2.5) -> list[Axes]:
    """Sizes a figure for a panel under each title, four to a row."""
    columns = min(len(titles), 4)
    rows = math.ceil(len(titles) / columns)
    figure.set_size_inches(WIDTH, height * rows + 0.6)
    return [
        figure.add_subplot(rows, columns, place, title=wrapped(title, 104 // columns))
        for place, title in enumerate(titles, start=1)
    ]


def legend(figure: Figure) -> None:
    """Puts one legend for all panels above them."""
    found = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    inches = 0.7 + 0.07 * max(map(len, found), default=0)  # of a handle and the longest label
    columns = max(1, min(len(found), int(figure.get_figwidth() / inches)))
    figure.legend(found.values(), found, loc="outside upper center", ncols=columns)


def wrapped(text: str, width: int = 32) -> str:
    """Breaks a label into lines that fit over a panel."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…")
