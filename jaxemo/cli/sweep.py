"""A multirun, which runs a grid of jobs and merges their reports. jaxemo's sweeper starts it.

Unlike Hydra's basic sweeper, it goes on when a job fails, and it leaves an earlier multirun in the
same folder as it was until there are new results.
"""

import dataclasses
import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.core.utils import filter_overrides
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from jaxemo.cli.launching import Jobs, launch
from jaxemo.cli.runner import JobRunner, Status, Sweep, by_key
from jaxemo.errors import JaxemoError
from jaxemo.output import layouts
from jaxemo.output.files import write_text
from jaxemo.output.publishing import Output

_SUPERSEDED = (
    "An earlier, longer multirun left this job. `jaxemo report` leaves it out, unless you name its "
    "folder or delete this file.\n"
)


class Multirun:
    """Runs a job for each combination of the swept values, under Hydra's launcher."""

    def __init__(self, config: DictConfig, context: HydraContext, runner: JobRunner) -> None:
        self.config, self.context, self.runner = config, context, runner
        self.folder = Path(config.hydra.sweep.dir)

    def run(self, overrides: list[str], batch_size: int | None) -> None:
        """Runs the jobs, prints their report, and leaves their failures in the runner."""
        axes = self._axes(overrides)
        jobs = list(itertools.product(*axes))
        folders = [self._folder_of(job, number) for number, job in enumerate(jobs)]
        if len(set(folders)) < len(jobs) or self.folder in folders:
            raise JaxemoError("hydra.sweep.subdir must give each job a folder of its own")
        if (self.folder / "run.json").exists():
            raise JaxemoError(f"{self.folder} is the folder of one run: name another")
        sweep = Sweep(self.folder.absolute(), by_key(axis[0] for axis in axes if len(axis) > 1))
        launcher = Plugins.instance().instantiate_launcher(
            self.context, dataclasses.replace(self.runner, sweep=sweep), self.config
        )
        output = layouts.multirun(self.folder, force=self.runner.force)
        with output.claim():
            for number, folder in enumerate(folders):
                layouts.run(folder, force=self.runner.force).check()
                sweep.set_status(number, Status(str(folder.absolute())))
            for first in range(0, len(jobs), size := batch_size or len(jobs)):
                launch(launcher, jobs[first : first + size], first, sweep)
            self.runner.failures = self._merge(jobs, sweep, output)

    def _axes(self, overrides: list[str]) -> list[list[str]]:
        """Returns one override for each value of each key. A key's last override counts."""
        parser, axes = OverridesParser.create(config_loader=self.context.config_loader), {}
        for override in parser.parse_overrides(overrides):
            if not override.is_sweep_override():
                values = [override.get_value_element_as_str()]
            else:
                values = [*override.sweep_string_iterator()] if override.is_discrete_sweep() else []
            if not values:
                raise JaxemoError(f"{override.input_line} gives no list of values to sweep over")
            key = override.get_key_element()
            axes[key] = [f"{key}={value}" for value in values]
        return list(axes.values())

    def _folder_of(self, job: Sequence[str], number: int) -> Path:
        config = self.context.config_loader.load_sweep_config(self.config, list(job))
        with open_dict(config):
            config.hydra.job.id = config.hydra.job.num = number
        return Path(config.hydra.sweep.dir, str(config.hydra.sweep.subdir))

    def _merge(self, jobs: Jobs, sweep: Sweep, output: Output) -> dict[str, str]:
        """Reports the runs that now lie in the jobs' folders, and returns the failures."""
        from jaxemo import report
        from jaxemo.studies import folder as run_folder

        runs, failures, kept = [], {}, False
        statuses = [sweep.status(number) for number in range(len(jobs))]
        for job, (folder, failure) in zip(jobs, statuses, strict=True):
            found = run_folder.find(Path(folder))[0] if Path(folder).is_dir() else []
            runs += found
            if failure is not None:
                failures[folder] = f"{' '.join(filter_overrides(job))}\n{failure}"
                if found:
                    failures[folder] += (
                        "\nThe earlier run in its folder is kept, and stands in the report."
                    )
                    kept = True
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
        self._supersede({Path(status.folder).resolve() for status in statuses})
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
