"""``jaxemo run``: Hydra's side of a run or a multirun."""

import sys
import traceback
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from jaxemo.cli import configs
from jaxemo.errors import JaxemoError
from jaxemo.files import check_writable


class Sweeps(Callback):
    """Notes the folder of a multirun. The merging is left to `main`, as Hydra hides errors here."""

    folders: ClassVar[list[Path]] = []

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        """Called by Hydra when all jobs have ended."""
        self.folders.append(Path(config.hydra.sweep.dir))


def main(arguments: list[str]) -> None:
    """Runs the jobs that Hydra's arguments describe, and merges a multirun's reports."""
    keys = _keys(arguments)
    if {"source", "target"} <= keys and "pair" not in keys:  # in place of a preset's own pairs
        arguments = _with_override(arguments, "pair=given")
    for key, _, value in (each.partition("=") for each in arguments):
        if key in ("hydra.run.dir", "hydra.sweep.dir"):  # for which Hydra would give a traceback
            check_writable(Path(value), folder=True)
    sys.argv = ["jaxemo run", *(arguments or ["experiment=demo"])]
    hydra.main("pkg://jaxemo.conf", "config", version_base="1.3")(task)()
    if Sweeps.folders:
        from jaxemo.cli import commands

        folder = Sweeps.folders.pop()
        commands.report(_latest_jobs(folder), out=folder)


def task(composed: DictConfig) -> None:
    """Runs one job. In a multirun a failure is recorded, and the other jobs go on."""
    from jaxemo.cli import job  # so that --help and --cfg need not import JAX
    from jaxemo.studies.folder import RECORD, claim, write_failure

    state = HydraConfig.get()
    folder, alone = Path(state.runtime.output_dir), state.mode == RunMode.RUN
    claimed = False
    try:
        claim(folder)
        claimed = True
        job.run(configs.resolve(composed, _keys(state.overrides.task)), folder, alone=alone)
    except Exception as error:
        expected = isinstance(error, JaxemoError | OSError)
        message = str(error) if expected else traceback.format_exc()
        print(f"jaxemo: {message}", file=sys.stderr)
        summary = message if expected else f"{type(error).__name__}: {error}"
        # A slip in a rerun must not hide the finished run that lies there.
        if claimed and not (alone and (folder / RECORD).exists()):
            write_failure(folder, f"{' '.join(state.overrides.task)}\n{summary}")
        if alone:
            sys.exit(1)


def _latest_jobs(sweep: Path) -> list[Path]:
    """Returns the folders of a multirun's jobs, without any that a longer one left there before."""
    began = (sweep / "multirun.yaml").stat().st_mtime_ns
    started = sweep.rglob(".hydra/config.yaml")
    jobs = [each.parents[1] for each in started if each.stat().st_mtime_ns >= began]
    return sorted(jobs, key=lambda path: (len(str(path)), path)) or [sweep]


def _keys(overrides: list[str]) -> set[str]:
    return {each.partition("=")[0].lstrip("+~") for each in overrides}


def _with_override(arguments: list[str], override: str) -> list[str]:
    """Puts an override beside the others, since Hydra takes them only as one unbroken list."""
    place = next(at for at, each in enumerate(arguments) if "=" in each and each[0] != "-")
    return [*arguments[:place], override, *arguments[place:]]
