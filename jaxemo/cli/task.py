"""What Hydra calls for each job, in this process or on another machine."""

import dataclasses
import json
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from jaxemo.cli import configs
from jaxemo.errors import JaxemoError
from jaxemo.output import layouts
from jaxemo.output.files import write_text
from jaxemo.output.publishing import Output, RefusedError


@dataclasses.dataclass
class Status:
    """What a job tells its multirun, through a file since the job may be killed."""

    folder: str
    failure: str | None = "It was stopped before it finished, or never started."

    def write(self, path: Path) -> None:
        """Stores the status."""
        write_text(path, json.dumps(vars(self)))


@dataclasses.dataclass
class Task:
    """Runs one job.

    Attributes:
        force: Whether ``--force`` was given.
        command: The command line, as it was typed.
        sweep: The folder of the multirun, if the job is part of one.
    """

    force: bool
    command: str
    sweep: Path | None = None

    def __call__(self, composed: DictConfig) -> None:
        """Runs the job. In a multirun a failure is passed on, and the other jobs go on."""
        from jaxemo.studies.folder import write_failure

        state = HydraConfig.get()
        folder, failure, refused = Path(state.runtime.output_dir), None, False
        try:
            if self.sweep:
                Status(str(folder)).write(self.status_file(state.job.num))
            self._run(composed, layouts.run(folder, force=self.force))
        except Exception as error:
            expected = isinstance(error, JaxemoError | OSError)
            refused = isinstance(error, RefusedError)
            print(f"jaxemo: {error if expected else traceback.format_exc()}", file=sys.stderr)
            failure = str(error) if expected else f"{type(error).__name__}: {error}"
        if self.sweep:
            Status(str(folder), failure).write(self.status_file(state.job.num))
        elif failure is not None:
            if not refused:
                write_failure(folder, f"{' '.join(overrides_of(state))}\n{failure}")
            sys.exit(1)

    def status_file(self, number: int) -> Path:
        """Returns where a job of the multirun keeps its `Status`."""
        assert self.sweep
        return layouts.multirun(self.sweep).work / f"{number}.json"

    def _run(self, composed: DictConfig, output: Output) -> None:
        from jaxemo import report
        from jaxemo.cli import job  # so that --help and --cfg need not import JAX
        from jaxemo.studies.folder import COMMAND

        state = HydraConfig.get()
        described = {
            "config": composed,
            "hydra": OmegaConf.masked_copy(HydraConfig.instance().cfg, "hydra"),  # type: ignore[arg-type]
            "overrides": state.overrides.task,
        }
        with output.replace() as draft:
            # Hydra itself would write these before it is known whether the job succeeds.
            for name, node in described.items() if state.output_subdir is None else ():
                write_text(draft / ".hydra" / f"{name}.yaml", OmegaConf.to_yaml(node))
            write_text(draft / COMMAND, f"{self.command}\n")
            config = configs.resolve(composed, keys(overrides_of(state)))
            page = job.run(config, output, alone=not self.sweep)
            if self.sweep and _text(draft / "config.yaml") != _text(output.folder / "config.yaml"):
                (self.sweep / "multirun.yaml").unlink(missing_ok=True)  # it describes the old jobs
        if page and not self.sweep:
            report.show(page, output.folder)


def overrides_of(state: Any) -> list[str]:
    """Returns the overrides in Hydra's own config as they were typed, with no ``${}`` resolved."""
    return cast(list[str], OmegaConf.to_container(state.overrides.task))


def keys(overrides: Iterable[str]) -> set[str]:
    """Returns the dotted keys that overrides set."""
    return {each.partition("=")[0].lstrip("+~") for each in overrides}


def _text(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
