"""Columns that would flatter a score: ids, the target in another coding, and unnamed groups.

A column could be the speaker if files share its values, and it is named like a group (session,
song), or is short text that is not the label, a sex or a split, or is whole numbers that are no
count.
"""

import collections
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads its parts on first use

from jaxemo.corpora.corpus import listed
from jaxemo.corpora.labels import canonical
from jaxemo.corpora.tables import table
from jaxemo.corpora.tables.columns import PEOPLE, RATINGS

ONLY_IDS = "its only numbers are serial numbers and ids"


def _set(words: str) -> set[str]:
    return set(words.split())


_ROW_NUMBERS = _set("id name index frameindex frametime timestamp")
_ID_WORDS = _set("id ids uid pid sid idx index no nr num number code serial sr")
_GROUPS = {*PEOPLE} | _set(
    "album author call client clip composer conversation dialog dialogue dyad episode family file "
    "group informant interview meeting movie music piece reader recording session show song "
    "student track user video voice volunteer who"
)
_ITEMS = _set(
    "fold frame item line repetition row sample season segment sentence split statement stimulus "
    "take trial turn utt utterance"
)
_TRAITS = _set(
    "accent age agreement bits bpm channels comment confidence count dataset db dur duration "
    "energy format frames gender genre hz intensity key lang language len length level license "
    "loudness mode ms n note notes partition phrase pitch prompt quality rate rating remark "
    "remarks score sec sentiment set sex size subset tempo text total transcript transcription "
    "type votes word words year"
)
_SPREADS = _set("std sd stdev var variance rater annotator")
_TARGETS = _set("label labels class emotion emo target y")

_MOST_CODES = 12  # with more columns of whole numbers, they are counts
_JUDGED_ROWS = 2000  # more add no certainty
_CHANCE = 0.01  # of refusing an honest table, at most about
_SLIPS = 0.03  # a copy of the labels may miss some corrections


class Screened(NamedTuple):
    """The places of the columns that may be features, or else why the table cannot have any."""

    kept: list[int]
    problems: list[str]


def screen(names: Sequence[str], values: np.ndarray, targets: pd.DataFrame) -> Screened:
    """Leaves out the columns that number or annotate rows, and names those that are a target.

    Args:
        names: The name of each column.
        values: (rows, columns), NaN where there is no number.
        targets: For each row, its recording's ``name``, its ``label`` or "", and any `RATINGS`.
    """
    # The rows of one recording that share their targets are one piece of evidence.
    at = _spread(np.flatnonzero(~targets.duplicated().to_numpy()))
    sample, targets = values[at].astype(float), targets.iloc[at]
    copies = dict.fromkeys(_label_copies(names, sample, targets.label.to_numpy()), "label")
    for rating in targets.columns.intersection(RATINGS):
        copies |= dict.fromkeys(_rating_copies(sample, targets[rating].to_numpy()), rating)
    whole = (np.isnan(sample) | (sample == sample.round())).all(axis=0)
    ids = [
        place
        for place, name in enumerate(names)
        if _is_bookkeeping(name)
        or (whole[place] and (_is_id(name) or _is_serial(values[:, place])))
    ]
    # Rows are often sorted by their ratings, and a serial number is left out in any case.
    problems = [
        f"{names[place]!r} is the {target} under another coding: delete that column"
        for place, target in sorted(copies.items())
        if place not in ids or _TARGETS.intersection(_words(names[place]))
    ]
    if names and len(ids) == len(names):
        problems.append(f"{ONLY_IDS}: {listed(names)}")
    return Screened(sorted(set(range(len(names))) - set(ids)), problems)


def _spread(rows: np.ndarray) -> np.ndarray:
    """Returns enough of some rows. A stride could fall in step with the classes."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:_JUDGED_ROWS])


def _words(header: str) -> list[str]:
    """Splits ``SpkrID_2`` into spkr, id and 2."""
    parts = table.words(header)
    glued = (re.fullmatch(r"(.+)(id)", part) for part in parts)
    return [
        word
        for part, match in zip(parts, glued, strict=True)
        for word in (match.groups() if match and match[1] in _GROUPS | _ITEMS else [part])
    ]


def _is_bookkeeping(header: str) -> bool:
    words = set(_words(header))
    about_ratings = words & {*RATINGS, "activation"} and words & _SPREADS
    name = table.key(header)
    return name in _ROW_NUMBERS or name.startswith("unnamed:") or bool(about_ratings)


def _is_id(header: str) -> bool:
    words = _words(header)
    if words[:1] in (["num"], ["number"], ["no"]) and words[1:]:  # a count
        return False
    return "id" in words[:1] + words[-1:] or set(words) <= _ID_WORDS | _GROUPS | _ITEMS


def _is_serial(column: np.ndarray) -> bool:
    """Says whether whole numbers lie too close together for all to differ by chance."""
    count, span = len(column), float(np.ptp(column)) + 1
    dense = count * count >= 30 * span or span == count >= 8
    return dense and span >= count and len(np.unique(column)) == count


def _label_copies(names: Sequence[str], values: np.ndarray, labels: np.ndarray) -> Iterator[int]:
    """Yields the columns that the class settles, or whose few values settle the class."""
    values, (classes, spelled) = values[labels != ""], pd.factorize(labels[labels != ""])
    if len(spelled) < 2:
        return
    distinct = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    few = np.flatnonzero((distinct > 1) & (distinct <= 2 * len(spelled))).tolist()
    for place in few:
        codes = pd.factorize(values[:, place])[0]
        both = codes[codes >= 0], classes[codes >= 0]
        chance = min(_chance_to_settle(*both), _chance_to_settle(*both[::-1]))
        if chance < (1 if _TARGETS.intersection(_words(names[place])) else _CHANCE / len(few)):
            yield place
    # Votes, or their shares: a column named for each class, of which the label is the largest.
    named = {canonical(w): place for place, name in enumerate(names) for w in _words(name)}
    if all(canonical(each) in named for each in spelled):
        places = [named[canonical(each)] for each in spelled]
        votes = values[:, places]
        winners = votes[np.arange(len(votes)), classes] == votes.max(axis=1)
        if winners.all() and np.ptp(votes, axis=1).any():
            yield from places


def _chance_to_settle(first: np.ndarray, second: np.ndarray) -> float:
    """Returns how likely unrelated codes are to tell others as well as these do, if they do."""
    counts = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(counts, (first, second), 1)
    sizes, total = counts.sum(axis=0), len(first)
    slips = total - counts.max(axis=1).sum()
    if slips > _SLIPS * (total - sizes.max()):
        return 1.0
    alike = (sizes * (sizes - 1)).sum() / (total * (total - 1))
    return float(alike ** (total - slips - counts.any(axis=1).sum()))


def _rating_copies(values: np.ndarray, rating: np.ndarray) -> Iterator[int]:
    """Yields the columns that are a rating rescaled, reversed, rounded or cut into bands."""
    order = np.argsort(rating)[: np.isfinite(rating).sum()]
    values, rating = values[order], rating[order]
    if len(rating) < 3 or rating[0] == rating[-1]:
        return
    steps, tied = np.nan_to_num(np.diff(values, axis=0)), np.diff(rating) == 0
    in_step = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & ~steps[tied].any(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        centred, target = values - values.mean(axis=0), rating - rating.mean()
        r = target @ centred / np.linalg.norm(centred, axis=0) / np.linalg.norm(target)
    # The second is for a copy that was saved with more digits than the rating.
    for place in np.flatnonzero(in_step | (abs(r) > 0.99995)).tolist():
        ties = np.unique(values[np.isfinite(values[:, place]), place], return_counts=True)[1]
        orders = scipy.special.gammaln(ties.sum() + 1) - scipy.special.gammaln(ties + 1).sum()
        if orders > np.log(10 * values.shape[1] / _CHANCE):
            yield place


def may_name_people(cells: pd.DataFrame) -> Iterator[str]:
    """Yields the headers of a table of text, but for those that are plainly something else."""
    stems = collections.Counter(re.sub(r"\d+", "#", header) for header in cells)
    firsts = dict(zip(cells, cells.to_numpy()[:20].T, strict=True))
    counts = {header for header, first in firsts.items() if "".join(first).isdecimal()}
    for header, first in firsts.items():
        words = set(_words(header))
        is_item = words & _ITEMS and not words & _GROUPS
        measured = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\S*", cell) for cell in first)
        in_histogram = header in counts and len(counts) > _MOST_CODES and not _is_id(header)
        in_series = stems[re.sub(r"\d+", "#", header)] > 1
        if not (words & _TRAITS or is_item or measured or in_histogram or in_series):
            yield header


def possible_speakers(
    candidates: Mapping[str, pd.Series], rows: pd.DataFrame, features: np.ndarray | None
) -> tuple[str, ...]:
    """Returns the columns whose values could each be a person who speaks in several files.

    Args:
        candidates: Columns that have no role, as text that is empty where it is blank.
        rows: For each row, its recording's ``name``, its ``file`` and its ``label`` or "".
        features: (rows, features), if the table has any.
    """
    found = []
    for header, column in candidates.items():
        cells = rows.assign(value=column, at=range(len(rows)))[column != ""]
        hinted = _GROUPS.intersection(_words(header))
        if _groups_files(cells) and (hinted or _like_people(header, cells, len(rows), features)):
            found.append(header)
    return tuple(found)


def _groups_files(cells: pd.DataFrame) -> bool:
    """Says whether each recording has one of several values, and some files share theirs."""
    pairs = cells.drop_duplicates(["name", "value"])
    shared = len(pairs.drop_duplicates(["file", "value"])) > pairs.value.nunique() > 1
    return shared and pairs.name.is_unique


def _like_people(header: str, cells: pd.DataFrame, total: int, features: np.ndarray | None) -> bool:
    """Tells people from remarks, classes and counts, under a header that says nothing."""
    each = cells.drop_duplicates("name")
    sizes = each.value.value_counts()
    is_class = each.label.all() and (each.groupby("label").value.nunique() == 1).all()
    if is_class or 2 * len(cells) < total or sizes.mean() < 1.5:
        return False
    numbers = pd.to_numeric(sizes.index.str.replace(",", "."), errors="coerce")
    if numbers.isna().any():
        is_flag = set(sizes.index) <= _set("m f male female yes no true false train dev test val")
        return not is_flag and np.mean(sizes.index.str.count(" ")) < 2.5
    if (numbers % 1 != 0).any() or numbers.min() < 0 or header.casefold().endswith("s"):
        return False
    if features is None or features.shape[1] <= 2 or len(each) < len(cells) or _is_id(header):
        return True
    # Among features, whole numbers are counts, unless laid out as ids or they explain the rest.
    in_blocks = (each.value != each.value.shift()).sum() == len(sizes)
    rest = pd.DataFrame(features[cells["at"].to_numpy()])
    within = (rest - rest.groupby(cells.value.to_numpy()).transform("mean")).pow(2).sum()
    explains = (within / (len(cells) - len(sizes)) / rest.var()).median() < 0.5
    return bool(in_blocks or explains or (len(sizes) > 2 and np.ptp(sizes.to_numpy()) <= 1))
