"""From runs to the sections of a report."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from jaxemo import layouts
from jaxemo.errors import JaxemoError
from jaxemo.report import categorical, continuous, render
from jaxemo.report.blocks import OPTIMISTIC, Cell, Detail, Page, Section, Table
from jaxemo.report.comparison import Comparison, compare, grouped, selection_of
from jaxemo.spreadsheet import write_csv
from jaxemo.studies import folder as run_folder
from jaxemo.studies.folder import Run

_TITLES = {
    ("categorical", True): "Emotion classes across corpora",
    ("continuous", False): "Arousal and valence within a corpus",
    ("continuous", True): "Arousal and valence across corpora",
}
_ORACLE = (
    f"Results marked {OPTIMISTIC} were selected on the test labels, as in the papers. They "
    "overstate what a user without labels would get."
)


def merge(folders: Sequence[str | Path], out: str | Path, *, force: bool = False) -> Page:
    """Writes one report, with all its tables and figures, of the runs in or under the folders.

    It appears whole or not at all. Only ``force`` replaces files that were edited, or that jaxemo
    did not write.
    """
    runs, out = [], Path(out)
    failures: dict[str, str] = {}
    for folder in map(Path, folders):
        found, failed = run_folder.find(folder)
        if not (found or failed):
            raise JaxemoError(f"{folder} holds no run")
        runs += found
        failures |= {str(at): why for at, why in failed.items()}
    own = (out / run_folder.RECORD).exists()
    if own and [run.folder.resolve() for run in runs] != [out.resolve()]:
        raise JaxemoError(f"{out} is the folder of one run: merge into another")
    with layouts.report(out, force=force).replace() as draft:
        page = write_merged(runs, failures, draft)
        if own:
            (draft / "results.csv").unlink()
    return page


def write_merged(runs: Sequence[Run], failures: Mapping[str, str], folder: Path) -> Page:
    """Writes the runs' results.csv and their report into a new folder."""
    if runs:
        write_csv(pd.concat(run.table("results") for run in runs), folder / "results.csv")
    render.write(page := compose(runs, failures), folder)
    return page


def compose(
    runs: Sequence[Run], failures: Mapping[str, str] | None = None, *, detail: Detail = "full"
) -> Page:
    """Returns a page with a section for each set of runs that can be compared."""
    kinds = grouped(runs, lambda run: (_study(run), bool(run.config["target"])))
    sections = [
        _section(comparison, _TITLES[kind], detail)
        for kind, same in kinds.items()
        for comparison in compare(same, mix_selections=kind[0] == "continuous")
    ]
    corpora = dict.fromkeys(line for run in runs for line in run.corpora)
    versions = (", ".join(f"{k} {v}" for k, v in run.versions.items()) for run in runs)
    return Page(sections, dict(failures or {}), list(corpora), list(dict.fromkeys(versions)))


def _study(run: Run) -> str:
    """Tells the study by its tables, since a user's own config may give it any name."""
    return "continuous" if "curves" in run.details else "categorical"


def _section(comparison: Comparison, title: str, detail: Detail) -> Section:
    runs = [each.run for each in comparison.entries]
    study = _study(runs[0])
    tables = list((continuous if study == "continuous" else categorical).tables(comparison))
    pictures = []
    if detail != "tables":  # which spares a multirun's jobs the import of matplotlib
        figures = importlib.import_module(f"jaxemo.report.{study}_figures")
        pictures = list(figures.pictures(comparison, tables, detail))
    settings = [f"{key}={value}" for key, value in comparison.settings.items()]
    if len(models := {each.model for each in comparison.entries}) == 1:
        settings.insert(1, f"model={models.pop()}")
    if bandwidths := sorted({run.bandwidth for run in runs if run.bandwidth}):
        settings.append(f"audio up to {' or '.join(f'{each:g}' for each in bandwidths)} Hz")
    warning = [_ORACLE] if any(selection_of(run) == OPTIMISTIC for run in runs) else []
    notes = warning + comparison.notes
    return Section(title, ", ".join(settings), notes, [*tables, *_chosen(comparison)], pictures)


def _chosen(comparison: Comparison) -> Iterator[Table]:
    """Yields the settings that were picked from grids, if any were."""
    picked = {}
    for entry in comparison.entries:
        if "grid" in entry.run.details:
            grid = entry.run.table("grid")
            rows = grid.loc[grid.chosen, list(entry.run.config["method"]["grid"])].drop_duplicates()
            label = f"{comparison.row(entry.method, entry.model)}, {selection_of(entry.run)}"
            picked[label, entry.task] = "; ".join(
                ", ".join(f"{key}={value}" for key, value in row.items())
                for row in rows.to_dict("records")
            )
    if picked:
        tasks = comparison.tasks
        cells = {
            row: [Cell("", picked.get((row, task), "")) for task in tasks] for row, _ in picked
        }
        numbers = pd.Series(picked).rename_axis(["method", "task"]).reset_index(name="settings")
        caption = "Each run's details hold the score of every setting."
        yield Table("chosen", "Chosen settings", caption, ["method", *tasks], cells, numbers)
