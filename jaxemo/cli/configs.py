"""From Hydra's configs to jaxemo's objects."""

from collections.abc import Collection, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import hydra
from hydra.errors import HydraException, InstantiationException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from jaxemo.errors import JaxemoError
from jaxemo.files import data_folder

if TYPE_CHECKING:
    from jaxemo.corpora.corpus import Corpus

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


def shipped(
    group: str, name: str, options: Sequence[str] = (), *, defaults: Config | None = None
) -> Config:
    """Returns one of jaxemo's own configs, with other defaults and then ``KEY=VALUE`` options."""
    overrides = [f"{group}={name}", *(f"{group}.{each}" for each in options)]
    try:
        with hydra.initialize_config_module("jaxemo.conf", version_base="1.3"):
            config = cast(Config, OmegaConf.to_container(hydra.compose("config", overrides)[group]))
    except (HydraException, OmegaConfBaseException) as error:
        raise JaxemoError(f"{group}={name}: {str(error).splitlines()[0]}") from error
    given = {each.partition("=")[0] for each in options}
    return config | {key: value for key, value in (defaults or {}).items() if key not in given}


def is_named(place: str) -> bool:
    """Tells a corpus's name from a path. A folder of the same name is written ``./name``."""
    named = (each.name for each in (resources.files("jaxemo.conf") / "corpus").iterdir())
    return place != "custom" and f"{place}.yaml" in named


def corpus(place: str, data_root: Path) -> "Corpus":
    """Loads a corpus by its name, or the manifest or folder at a path."""
    from jaxemo.corpora import custom

    if not is_named(place):
        return custom.load(place)
    config = shipped("source", place)
    return build(config | {"root": str(data_root)} if "root" in config else config)


def targets(config: Any) -> Iterator[str]:
    """Yields every ``_target_`` in a config."""
    if isinstance(config, dict):
        yield from filter(None, [config.get("_target_")])
        for value in config.values():
            yield from targets(value)


def _plain(config: Config) -> Config:
    """Drops the grid, which is the study's business and not the method's."""
    return {key: value for key, value in config.items() if key != "grid"}
