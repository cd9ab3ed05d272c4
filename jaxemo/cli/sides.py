"""The sources and the target of ``adapt``, which share ``--column`` and ``--pattern``."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxemo import audio
from jaxemo.cli import configs
from jaxemo.corpora import custom
from jaxemo.corpora.corpus import Corpus
from jaxemo.errors import JaxemoError, raise_together
from jaxemo.progress import say

_SIDES = ("source", "target")


class Flag(NamedTuple):
    """A column's name and header, or no name and a pattern; and its side, if it names one."""

    side: str | None
    name: str | None
    value: str | None

    def __str__(self) -> str:
        if self.name is None:
            return f"--pattern {self.value}"
        return f"--column {self.name}={self.value or 'null'}"


def load(
    sources: Sequence[str],
    target: str,
    columns: Sequence[tuple[str, str | None]],
    patterns: Sequence[str],
    data_root: Path,
) -> list[Corpus]:
    """Loads the sources, then the target. A flag applies to each that it fits: one or more."""
    flags = [Flag(*_sided(name, "."), header) for name, header in columns]
    flags += [Flag(side, None, text) for side, text in (_sided(each, "=") for each in patterns)]
    corpora, passed_over, used = [], {}, set[Flag]()
    for side, place in [*(("source", each) for each in sources), ("target", target)]:
        if configs.is_named(place):
            corpora.append(configs.corpus(place, data_root))
            continue
        needed = [each for each in flags if each.side == side]
        offered = [each for each in flags if each.side is None and _may_fit(each, side, place)]
        corpus, taken, passed_over[side, place] = _best_fit(place, needed, offered, side)
        corpora.append(corpus)
        used.update(taken)
    if unused := [str(each) for each in flags if each not in used]:
        reasons = filter(None, passed_over.values())
        raise_together("These fit neither the source nor the target", [*unused, *reasons])
    for reason in filter(None, passed_over.values()):
        say(reason)
    return corpora


def _sided(text: str, mark: str) -> tuple[str | None, str]:
    side, _, rest = text.partition(mark)
    return (side, rest) if side in _SIDES and rest else (None, text)


def _may_fit(flag: Flag, side: str, place: str) -> bool:
    if flag.name is None or flag.value is None:
        return True
    is_table = not (Path(place).is_dir() or audio.is_audio(Path(place)))
    return is_table and (flag.name, side) != ("label", "target")  # whose labels are never read


def _best_fit(
    place: str, needed: list[Flag], offered: list[Flag], side: str
) -> tuple[Corpus, list[Flag], str]:
    """Returns the corpus under the most flags that it takes, those flags, and why not the rest."""
    errors: list[str] = []
    for count in range(len(offered), -1, -1):
        for chosen in itertools.combinations(offered, count):
            try:
                corpus = _load(place, [*chosen, *needed], whole=side == "target")
            except JaxemoError as error:
                errors.append(str(error))
                continue
            left = ", ".join(str(each) for each in offered if each not in chosen)
            why = left and f"The {side} is read without {left}: {errors[0]}"
            return corpus, [*chosen, *needed], why
    raise JaxemoError("\n".join(dict.fromkeys([errors[0], errors[-1]])))


def _load(place: str, flags: list[Flag], *, whole: bool) -> Corpus:
    """Loads a corpus. If ``whole``, a pattern that was not meant for it alone must drop no file."""
    columns = {each.name: each.value for each in flags if each.name}
    pattern = next((each for each in reversed(flags) if each.name is None), None)
    corpus = custom.load(place, columns=columns, pattern=pattern.value if pattern else None)
    if whole and pattern and not pattern.side:
        everything = custom.load(place, columns=columns, pattern="**")
        if missed := len(everything.recordings) - len(corpus.recordings):
            raise JaxemoError(f"{missed} of its recordings do not match")
    return corpus
