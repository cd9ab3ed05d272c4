"""The sweeper of ``jaxemo run -m``. Hydra takes plugins only from the package ``hydra_plugins``.

Every Hydra program imports this module, so it imports jaxemo only when a sweep starts.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext
from omegaconf import DictConfig


@dataclasses.dataclass
class GridSweeper(Sweeper):
    """Runs a job for each combination of the swept values: see `jaxemo.cli.sweep`.

    Attributes:
        max_batch_size: The most jobs to launch at once, or None for all.
        params: A preset's overrides, which give way to those on the command line.
    """

    max_batch_size: int | None
    params: Mapping[str, Any] | None

    def setup(self, *, hydra_context: HydraContext, task_function: Any, config: DictConfig) -> None:
        """Takes the multirun's config, and the `JobRunner` as ``task_function``."""
        from jaxemo.cli.sweep import Multirun

        self.multirun = Multirun(config, hydra_context, task_function)

    def sweep(self, arguments: list[str]) -> None:
        """Runs the jobs that the preset and the command line's overrides describe."""
        preset = [f"{key}={values}" for key, values in (self.params or {}).items()]
        self.multirun.run([*preset, *arguments], self.max_batch_size)
