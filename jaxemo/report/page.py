"""From runs to the sections of a report."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from jaxemo import layouts
from jaxemo.errors import JaxemoError
from jaxemo.progress import say
from jaxemo.report import classes, ratings, render
from jaxemo.report.blocks import OPTIMISTIC, Cell, Detail, Page, Section, Table
from jaxemo.report.comparison import Comparison, compare, grouped, selection_of, swept
from jaxemo.spreadsheet import write_csv
from jaxemo.studies import folder as run_folder
from jaxemo.studies.folder import Run

# For each task, its title and its tables. Its figures are in the module of its name.
_TASKS = {
    "classes": ("Emotion classes", classes.tables),
    "ratings": ("Ratings of segments", ratings.tables),
    "curves": ("Arousal and valence", ratings.tables),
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
        jobs = {run.folder for run in found} | failed.keys()
        stale = {at for at in jobs - {folder} if (at / run_folder.SUPERSEDED).exists()}
        if stale:
            say(f"Left out, as an earlier multirun's: {', '.join(sorted(map(str, stale)))}")
        runs += [run for run in found if run.folder not in stale]
        failures |= {str(at): why for at, why in failed.items() if at not in stale}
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
        tables = (
            run.table("results").assign(**own) for run, own in zip(runs, swept(runs), strict=True)
        )
        write_csv(pd.concat(tables), folder / "results.csv")
    render.write(page := compose(runs, failures), folder)
    return page


def compose(
    runs: Sequence[Run], failures: Mapping[str, str] | None = None, *, detail: Detail = "full"
) -> Page:
    """Returns a page with a section for each set of runs that can be compared."""
    kinds = grouped(runs, lambda run: (run.task, _scope(run)))
    sections = [
        _section(comparison, f"{_TASKS[task][0]} {scope}", detail)
        for (task, scope), same in kinds.items()
        # Table 1 of Jiang et al. has one selection, and the tables of ratings label each row's.
        for comparison in compare(same, mix_selections=_TASKS[task][1] is ratings.tables)
    ]
    corpora = dict.fromkeys(line for run in runs for line in run.corpora)
    versions = (", ".join(f"{k} {v}" for k, v in run.versions.items()) for run in runs)
    return Page(sections, dict(failures or {}), list(corpora), list(dict.fromkeys(versions)))


def _scope(run: Run) -> str:
    across = run.config["target"] or len(run.config.get("sources") or ()) > 1
    return "across corpora" if across else "within a corpus"


def _section(comparison: Comparison, title: str, detail: Detail) -> Section:
    runs = [each.run for each in comparison.entries]
    tables, pictures = list(_TASKS[runs[0].task][1](comparison)), []
    if detail != "tables":  # which spares a multirun's jobs the import of matplotlib
        from jaxemo.report import shots

        figures = importlib.import_module(f"jaxemo.report.{runs[0].task}_figures")
        pictures = [*shots.pictures(comparison), *figures.pictures(comparison, tables, detail)]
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
            label = f"{comparison.row(entry)}, {selection_of(entry.run)}"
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
