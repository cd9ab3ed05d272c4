"""Doing work on a file once, though many segments and callers ask for it."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from jaxemo.audio.samples import Samples
from jaxemo.audio.segment import Segment, Source
from jaxemo.errors import JaxemoError
from jaxemo.output.files import digest

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def per_version(function: Callable[[Path, *Arguments], T]) -> Callable[[Path, *Arguments], T]:
    """Remembers a function's result for each file and arguments, until that file changes."""

    @functools.lru_cache(maxsize=2**18)
    def remembered(path: Path, stamp: tuple[int, ...], arguments: tuple[*Arguments]) -> T:
        return function(path, *arguments)

    @functools.wraps(function)
    def current(path: Path, /, *arguments: *Arguments) -> T:
        if not os.access(path, os.R_OK):
            return function(path, *arguments)  # which words the fault
        now = path.stat()
        stamp = now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns
        return remembered(path, stamp, arguments)

    return current


@per_version
def _digest_once(path: Path) -> str:
    return digest(path)


def identity(source: Source) -> str:
    """Returns a key of a segment's content, which for a whole file is its digest."""
    segment = Segment.of(source)
    if isinstance(segment.path, Samples):
        return segment.path.digest + segment.part
    try:
        if not segment.part:
            return digest(segment.path)
        return _digest_once(segment.path) + segment.part
    except OSError as error:
        raise JaxemoError(f"{segment.path}: {error.strerror}") from error
