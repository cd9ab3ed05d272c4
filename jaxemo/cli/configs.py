"""From Hydra's configs to jaxemo's objects."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, cast

import hydra
from hydra.errors import HydraException, InstantiationException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from jaxemo.errors import JaxemoError
from jaxemo.files import data_folder

Config = dict[str, Any]

_DIRECTIONS = {
    "forward": ("source", "target"),
    "back": ("target", "source"),
    "source": ("source", None),
    "target": ("target", None),
}


def resolve(composed: DictConfig, overridden: Collection[str]) -> Config:
    """Returns a job's config as plain values, with its corpora facing the way that they will run.

    Args:
        composed: What Hydra composed.
        overridden: The dotted keys that the user set. A method's grid does not search those.
    """
    if composed.data_root is None:
        composed.data_root = str(data_folder())
    try:
        config = cast(Config, OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise JaxemoError(f"This run needs {error.full_key}=...") from None
    if (direction := config.pop("direction")) not in _DIRECTIONS:
        raise JaxemoError(f"direction={direction} is not one of {', '.join(_DIRECTIONS)}")
    first, second = _DIRECTIONS[direction]
    if not config.get(first or ""):
        raise JaxemoError(f"This run needs a {first}, such as {first}=emodb, or experiment=demo")
    config["source"], config["target"] = config[first or ""], config.get(second or "")
    if not any(key.startswith("method.grid") for key in overridden):
        grid = (config["method"].get("grid") or {}).items()
        config["method"]["grid"] = {k: v for k, v in grid if f"method.{k}" not in overridden}
    config["names"] = {key: str(name).rpartition("/")[2] for key, name in config["names"].items()}
    return config


def build(config: Config | None) -> Any:
    """Calls a config's ``_target_``, or returns None if it has none."""
    if not (config and config.get("_target_")):
        return None
    try:
        return hydra.utils.instantiate(_plain(config), _convert_="all")
    except InstantiationException as error:
        if isinstance(error.__cause__, JaxemoError):
            raise error.__cause__ from None
        raise JaxemoError(
            f"Cannot make {config['_target_']}: {error.__cause__ or error}"
        ) from error


def shipped(group: str, name: str, options: Sequence[str] = ()) -> Config:
    """Returns one of jaxemo's own configs, with ``KEY=VALUE`` options applied."""
    try:
        with hydra.initialize_config_module("jaxemo.conf", version_base="1.3"):
            composed = hydra.compose(f"{group}/{name}", [f"{group}.{each}" for each in options])
    except (HydraException, OmegaConfBaseException) as error:
        raise JaxemoError(f"{group}={name}: {str(error).splitlines()[0]}") from error
    return cast(Config, OmegaConf.to_container(composed[group]))


def targets(config: Any) -> Iterator[str]:
    """Yields every ``_target_`` in a config."""
    if isinstance(config, dict):
        yield from filter(None, [config.get("_target_")])
        for value in config.values():
            yield from targets(value)


def _plain(config: Config) -> Config:
    """Drops the grid, which is the study's business and not the method's."""
    return {key: value for key, value in config.items() if key != "grid"}
