"""A multirun that outlives its jobs, and leaves an earlier one as it was until it has results."""

import dataclasses
import json
import shutil
import traceback
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.core.utils import filter_overrides
from hydra.experimental.callback import Callback
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from jaxemo.cli.task import Status, Task, overrides_of
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.output import layouts
from jaxemo.output.files import write_text
from jaxemo.output.publishing import Output

Jobs = Sequence[Sequence[str]]

_SUPERSEDED = (
    "An earlier, longer multirun left this job. `jaxemo report` leaves it out, unless you name its "
    "folder or delete this file.\n"
)


class Multirun(BaseException):
    """Carries a multirun's config and loader out of Hydra, which swallows any `Exception`."""


class Handover(Callback):
    """Takes a multirun over before Hydra's own sweeper writes anything."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        """Called by Hydra when it has composed a multirun."""
        if config.hydra.sweeper._target_.endswith(BasicSweeper.__name__):
            raise Multirun(config, GlobalHydra.instance().config_loader())


class Sweep:
    """Hydra's grid of jobs under Hydra's launcher, with one merged report."""

    def __init__(self, config: DictConfig, loader: ConfigLoader, task: Task) -> None:
        self.config, self.loader, self.folder = config, loader, Path(config.hydra.sweep.dir)
        self.task = dataclasses.replace(task, sweep=self.folder.absolute())
        self.callbacks = Callbacks(config)
        self.callbacks.callbacks = [c for c in self.callbacks.callbacks if type(c) is not Handover]
        self.launcher = Plugins.instance().instantiate_launcher(
            HydraContext(loader, self.callbacks), self.task, config
        )

    def run(self) -> None:
        """Runs the jobs and prints their report. Fails afterwards if any job had failed."""
        grid = self.config.hydra.sweeper
        overrides = [f"{key}={values}" for key, values in (grid.params or {}).items()]
        overrides += overrides_of(self.config.hydra)
        parsed = OverridesParser.create(config_loader=self.loader).parse_overrides(overrides)
        jobs = [job for batch in BasicSweeper.split_arguments(parsed, None) for job in batch]
        folders = [self._folder_of(job, number) for number, job in enumerate(jobs)]
        if len(set(folders)) < len(jobs) or self.folder in folders:
            raise JaxemoError("hydra.sweep.subdir must give each job a folder of its own")
        if (self.folder / "run.json").exists():
            raise JaxemoError(f"{self.folder} is the folder of one run: name another")
        output = layouts.multirun(self.folder, force=self.task.force)
        with output.claim():
            for number, folder in enumerate(folders):
                layouts.run(folder, force=self.task.force).check()
                Status(str(folder.absolute())).write(self.task.status_file(number))
            self.callbacks.on_multirun_start(
                self.config, config_name=self.config.hydra.job.config_name
            )
            for first in range(0, len(jobs), size := grid.max_batch_size or len(jobs)):
                self._launch(jobs[first : first + size], first)
            failures = self._merge(jobs, output)
        self.callbacks.on_multirun_end(self.config, config_name=self.config.hydra.job.config_name)
        raise_together("These jobs gave no result", [f"{k}: {v}" for k, v in failures.items()])

    def _folder_of(self, job: Sequence[str], number: int) -> Path:
        config = self.loader.load_sweep_config(self.config, list(job))
        with open_dict(config):
            config.hydra.job.id = config.hydra.job.num = number
        return Path(config.hydra.sweep.dir, str(config.hydra.sweep.subdir))

    def _launch(self, jobs: Jobs, first: int) -> None:
        """Returns when every job has ended, however it did."""
        try:
            self.launcher.launch(jobs, initial_job_idx=first)
        except BrokenExecutor:  # joblib ends all jobs when one dies, so each gets a turn alone
            for number, job in enumerate(jobs if len(jobs) > 1 else (), first):
                if self._status(number).failure is not None:
                    self._launch([job], number)
        except Exception as error:
            # submitit's launcher gives up at the first dead job, and keeps the others to itself.
            frames = (frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__))
            submitted = next(
                (each["jobs"] for each in frames if "executor" in each and "jobs" in each), None
            )
            if submitted is None:
                raise JaxemoError(f"The jobs could not be launched: {error}") from error
            for each in submitted:
                with suppress(Exception):  # its status tells what became of it
                    each.wait()

    def _status(self, number: int) -> Status:
        return Status(**json.loads(self.task.status_file(number).read_bytes()))

    def _merge(self, jobs: Jobs, output: Output) -> dict[str, str]:
        """Reports the runs that now lie in the jobs' folders, and returns the failures."""
        from jaxemo import report
        from jaxemo.studies import folder as run_folder

        runs, failures, kept = [], {}, False
        statuses = {number: self._status(number) for number in range(len(jobs))}
        for number, status in statuses.items():
            found = run_folder.find(Path(status.folder))[0] if Path(status.folder).is_dir() else []
            runs += found
            if status.failure is not None:
                why = f"{' '.join(filter_overrides(jobs[number]))}\n{status.failure}"
                note = "\nThe earlier run in its folder is kept, and stands in the report."
                failures[status.folder], kept = why + note * bool(found), kept or bool(found)
        if len(failures) == len(jobs) and run_folder.find(self.folder)[0]:
            return failures
        for folder, why in failures.items():
            run_folder.write_failure(Path(folder), why)
        if not kept:
            write_text(output.draft / "multirun.yaml", OmegaConf.to_yaml(self.config))
        elif (self.folder / "multirun.yaml").exists():  # a job that changed would have removed it
            shutil.copy(self.folder / "multirun.yaml", output.draft)
        page = report.write_merged(runs, failures, output.draft)
        output.publish()
        self._supersede({Path(each.folder).resolve() for each in statuses.values()})
        report.show(page, self.folder)
        return failures

    def _supersede(self, jobs: set[Path]) -> None:
        """Marks the numbered jobs that an earlier, longer multirun left. Their files stay."""
        from jaxemo.studies.folder import FAILURE, RECORD, SUPERSEDED

        found = {at.parent for mark in (RECORD, FAILURE) for at in self.folder.glob(f"*/{mark}")}
        for folder in (at for at in found if at.name.isdigit() and at.resolve() not in jobs):
            if not (folder / SUPERSEDED).exists():
                with layouts.superseded(folder).replace() as draft:
                    write_text(draft / SUPERSEDED, _SUPERSEDED)
