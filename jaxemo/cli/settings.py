"""Refusing a setting that would be ignored or misread, by its key."""

import dataclasses
import difflib
import inspect
import json
import types
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

import hydra

from jaxemo.errors import JaxemoError

# For each plain annotation, the values that it takes and their name. A number may be a name.
_PLAIN: dict[Any, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str, int, float), "text"),
    Path: ((str,), "text"),
    type(None): ((type(None),), "null"),
}


def check_config(config: Any, key: str) -> None:
    """Holds each ``_target_`` in a config to its signature."""
    if not isinstance(config, dict):
        return
    if config.get("_target_"):
        try:
            target = hydra.utils.get_object(config["_target_"])
        except (ImportError, ValueError, AttributeError) as error:
            cause = error.__cause__ or error
            raise JaxemoError(f"{key}: cannot make {config['_target_']}: {cause}") from error
        check_arguments(target, config, key)
    for name, value in config.items():
        check_config(value, _below(key, name))


def check_arguments(function: Callable[..., Any], given: Mapping[str, Any], key: str = "") -> None:
    """Refuses arguments that a function lacks, or that do not fit their annotations."""
    try:
        parameters = _parameters(function)
    except ValueError:  # a built-in that tells no signature
        return
    for name, value in given.items():
        if parameter := parameters.get(name):
            default, hint = parameter.default, parameter.annotation
            if value is not None or default is not None:
                check_value(value, bool if type(default) is bool else hint, _below(key, name))
        elif not (_is_hydras(name) or any(p.kind == p.VAR_KEYWORD for p in parameters.values())):
            refuse_key(_below(key, name), [_below(key, each) for each in parameters])


def check_value(value: Any, hint: Any, key: str) -> None:
    """Refuses a value that does not fit an annotation. One that is not known takes anything."""
    if wanted := _misfit(value, hint, key):
        shown = value if isinstance(value, str) else json.dumps(value, default=str)
        raise JaxemoError(f"{key}={shown} is not understood: {key} is {wanted}")


def refuse_key(key: str, known: Collection[str], advice: str = "") -> NoReturn:
    """Raises the error for a key that nothing reads."""
    parent, dot, name = key.rpartition(".")
    close = difflib.get_close_matches(name, [each.rpartition(".")[2] for each in known], 1)
    advice = f"Did you mean {parent}{dot}{close[0]}?" if close else advice
    raise JaxemoError(f"{key} is not a setting of this run, and would be ignored. {advice}".strip())


def _misfit(value: Any, hint: Any, key: str) -> str | None:
    """Returns what the annotation asks for, or None if the value is that."""
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, types.UnionType):
        wanted = [_misfit(value, each, key) for each in inner]
        return " or ".join(dict.fromkeys(map(str, wanted))) if all(wanted) else None
    if kind is Literal:
        return None if value in inner else " or ".join(map(str, inner))
    if not isinstance(kind, type):
        return None
    if kind in _PLAIN:
        taken, name = _PLAIN[kind]
        return None if type(value) in taken else name
    if issubclass(kind, Mapping):
        if not isinstance(value, Mapping):
            return f"a mapping, written like +{key}.NAME=VALUE"
        for name, each in value.items():
            if inner and not (each is None and dataclasses.is_dataclass(inner[1])):  # left out
                check_value(each, inner[1], _below(key, name))
    elif kind in (Sequence, Collection, list, tuple):
        if not isinstance(value, list | tuple):
            return "a list"
        if len({*inner} - {...}) == 1:
            wrong = next(filter(None, (_misfit(each, inner[0], key) for each in value)), None)
            return wrong and f"a list of which each is {wrong}"
    elif dataclasses.is_dataclass(kind) and not isinstance(value, kind):
        return (
            None
            if isinstance(value, Mapping) and "_target_" in value
            else "a config with a _target_"
        )
    return None


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function, eval_str=True).parameters
    except NameError:  # an annotation that is imported only for type checking
        return inspect.signature(function).parameters


def _is_hydras(name: Any) -> bool:
    return name in ("_target_", "_partial_", "_args_", "_convert_", "_recursive_")


def _below(key: str, name: Any) -> str:
    return f"{key}.{name}".lstrip(".")
