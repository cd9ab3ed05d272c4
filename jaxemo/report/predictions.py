"""Pictures of predicted arousal and valence."""

import collections
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxemo.corpora.corpus import DIMENSIONS
from jaxemo.progress import track
from jaxemo.report.drawing import COLOURS, WIDTH, save, wrapped


def plot_each(predictions: pd.DataFrame, folder: Path) -> list[Path]:
    """Draws each file of a table from ``predict`` as ``NAME.png``, numbering equal names."""
    paths, taken = [], collections.Counter[str]()
    files = predictions.groupby("file", sort=False)
    for file, rows in track(files, "Drawing", files.ngroups):
        name = Path(str(file)).name
        taken[key := name.casefold()] += 1
        paths.append(folder / (f"{name}.png" if taken[key] == 1 else f"{name}.{taken[key]}.png"))
        save(partial(_draw, rows, name), paths[-1:])
    return paths


def draw_band(axes: Axes, rows: pd.DataFrame, dimension: str, *, colour: str, label: str) -> None:
    """Draws one dimension over time, within a band of one SD."""
    centre, spread = rows[dimension], rows[f"{dimension}_sd"]
    axes.plot(rows.time, centre, color=colour, label=label, marker="." if len(rows) < 5 else "")
    axes.fill_between(rows.time, centre - spread, centre + spread, fc=colour, alpha=0.2)


def _draw(rows: pd.DataFrame, name: str, figure: Figure) -> None:
    figure.set_size_inches(WIDTH, 3.2)
    figure.suptitle(wrapped(name, 100))
    time, plane = figure.subplots(1, 2, width_ratios=(5, 2))
    for colour, dimension in zip(COLOURS, DIMENSIONS, strict=False):
        draw_band(time, rows, dimension, colour=colour, label=dimension)
    if len(silent := rows.time[rows.arousal.isna()]):
        whole_height = {"transform": time.get_xaxis_transform(), "color": "0.9"}
        time.broken_barh(
            [(each - 0.5, 1) for each in silent], (0, 1), label="silence", **whole_height
        )
    reach = max(1.0, 1.05 * rows[list(DIMENSIONS)].abs().fillna(0).to_numpy().max())
    time.set(xlabel="time (s)", ylim=(-reach, reach))
    time.legend(ncols=3, loc="upper right")
    plane.plot(rows.valence, rows.arousal, color="0.7", linewidth=0.7, zorder=1)
    plane.scatter(rows.valence, rows.arousal, 9, rows.time)
    limits = {"xlim": (-reach, reach), "ylim": (-reach, reach)}
    plane.set(xlabel="valence", ylabel="arousal", title="from dark to light", aspect=1, **limits)
