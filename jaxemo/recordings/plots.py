"""The folder of ``predict --plot``, with a picture of each recording's curves."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from jaxemo.output import layouts
from jaxemo.progress import track
from jaxemo.recordings.placing import Placement, in_folder
from jaxemo.report.drawing import save
from jaxemo.report.predictions import draw_curves


@contextmanager
def claim(
    folder: Path, paths: Mapping[str, Path], *, force: bool = False
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Claims the pictures before the long work, and yields the function that draws a table.

    Args:
        folder: Gets a picture for each recording, such as ``call.wav.png``.
        paths: The recording behind each ``file`` that the table may have.
        force: Whether to replace files that were edited, or that jaxemo did not write.
    """
    output = layouts.plots(folder, force=force)
    with in_folder(output, paths, [".png"], whole_names=True) as placement:
        placement.check()
        yield partial(_write, placement)


def _write(placement: Placement, table: pd.DataFrame) -> None:
    files, output = table.groupby("file", sort=False), placement.output
    for file, rows in track(files, "Drawing", files.ngroups):
        pictures = [output.draft / name for name in placement.names(file)]
        save(partial(draw_curves, rows, Path(file).name), pictures)
    placement.publish(table.file.unique().tolist(), output.folder)
