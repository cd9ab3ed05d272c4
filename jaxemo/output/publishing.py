"""Outputs that appear whole or not at all, and replace only what jaxemo wrote and nobody edited.

An output is some files of a folder, with a hidden record of their digests beside them. A command
locks it, writes a draft, and swaps the draft in by renames. These are listed in a journal first,
so that a swap that was cut off can be undone.

If a file is edited or held open while its replacement is made, the new files go to a folder
``unplaced-*``. Folders of release 0.1 have no record, so what a rerun replaces in them is kept in
``.jaxemo-earlier-*``.
"""

import dataclasses
import fnmatch
import json
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from jaxemo.errors import JaxemoError
from jaxemo.output.files import RefusedError, check_writable, digest, locked, write_text
from jaxemo.progress import say

RECORD = ".jaxemo"
WORK = f"{RECORD}-work"

_PROBLEMS_SHOWN = 20

Entry = dict[str, str]  # a file's ``digest`` in a record, and any other facts about it


@dataclasses.dataclass(frozen=True)
class Output:
    """The files of a folder that a command replaces together. Its other files are left alone.

    Attributes:
        folder: Where they lie.
        names: Their relative paths, with one that marks the output as finished at the end.
        patterns: For those whose names are not known beforehand, each under a subfolder.
        record: The name of the record. Outputs that share it also share a lock.
        inherited: Lists the files that a release wrote to a folder without keeping a record.
        force: Whether to replace files that were edited, or that jaxemo did not write.
        over_empty: Whether to replace any empty file, such as one that ``mktemp`` made.
    """

    folder: Path
    names: Sequence[str]
    patterns: Sequence[str] = ()
    record: str = RECORD
    inherited: Callable[[Path], Iterable[str]] = lambda _: ()
    force: bool = False
    over_empty: bool = False

    @property
    def work(self) -> Path:
        """The hidden folder that exists while the output is claimed, or after a kill."""
        return self.folder / f"{self.record}-work"

    @property
    def draft(self) -> Path:
        """Where the new files are written."""
        return self.work / "new"

    def check(self) -> None:
        """Refuses the output if it could not be written now. Call it before long work."""
        check_writable(self.folder, folder=True)
        self.recover()
        recorded = self.recorded()
        unknown = [each for each in self.patterns if not fnmatch.filter(recorded, each)]
        self._guard([*self._mine(recorded), *self.names, *self._matching(unknown)], recorded)

    @contextmanager
    def claim(self) -> Iterator[Path]:
        """Yields an empty draft, which takes effect only by `publish`. Others are kept out."""
        check_writable(self.folder, folder=True)
        made = [each for each in (self.folder, *self.folder.parents) if not each.exists()]
        try:
            with self._locked():
                self._tidy()
                self.check()
                try:
                    self.draft.mkdir(parents=True)
                    yield self.draft
                finally:
                    self._tidy()
        finally:
            _remove_empty(made)

    @contextmanager
    def replace(self) -> Iterator[Path]:
        """Claims the output, and publishes the draft if the block succeeds."""
        with self.claim() as draft:
            yield draft
            self.publish()

    def publish(self, facts: Mapping[str, Entry] | None = None) -> None:
        """Puts the draft in the place of all the output's earlier files.

        Args:
            facts: What the record should say about a new file, by its name, beside its digest.
        """
        recorded = self.recorded()
        new = {
            name: {**(facts or {}).get(name, {}), "digest": digest(self.draft / name)}
            for name in files_under(self.draft)
        }
        replaced = {*self._mine(recorded), *new}
        others = {name: entry for name, entry in recorded.items() if name not in replaced}
        is_inherited = any("inherited" in recorded.get(name, ()) for name in replaced)
        aside = _unused(f"{RECORD}-earlier") if is_inherited else self._discarded
        try:
            self._guard(replaced, recorded)
            (self.draft / self.record).write_text(_encoded(others | new))
            self._swap(replaced, aside)
        except (JaxemoError, PermissionError) as error:  # Windows cannot move a file that is open
            self._undo()
            (self.draft / self.record).unlink(missing_ok=True)
            kept = shutil.move(self.draft, self.folder / _unused("unplaced"))
            raise RefusedError(f"{error}\nThe new files are in {kept}") from None
        if is_inherited and (kept := self.folder / aside).exists():
            say(f"The earlier files are kept in {kept}, as no record tells if they were edited.")

    def recorded(self) -> dict[str, Entry]:
        """Returns the entry of each file that jaxemo wrote, which may since have been deleted."""
        if (record := self._record()) is not None:
            return record
        return {
            name: {"digest": digest(self.folder / name), "inherited": "0.1"}
            for name in self.inherited(self.folder)
        }

    def recover(self) -> None:
        """Brings back the earlier files, if a command was killed while it swapped them."""
        if (self.work / "journal").exists():
            with self._locked():
                self._tidy()

    @property
    def _discarded(self) -> str:
        return f"{self.work.name}/old"

    def _swap(self, names: Iterable[str], aside: str) -> None:
        """Moves the earlier files of some names to the subfolder ``aside``, and the draft's in."""
        place = {name: at for at, name in enumerate(self.names)}
        ordered = [self.record, *sorted(names, key=lambda name: (place.get(name, -1), name))]
        # All the old leave before any new arrives, so that they never lie side by side.
        leaving = [name for name in reversed(ordered) if (self.folder / name).is_file()]
        arriving = [name for name in ordered if (self.draft / name).is_file()]
        for name in {*leaving} & {*arriving}:  # what was private stays private
            shutil.copymode(self.folder / name, self.draft / name)
        write_text(self.work / "journal", json.dumps([leaving, arriving, aside]))
        for name in leaving:
            _move(self.folder / name, self.folder / aside / name)
        for name in arriving:
            _move(self.draft / name, self.folder / name)
        (self.work / "journal").unlink()
        _remove_empty(self.folder / up for name in leaving for up in Path(name).parents[:-1])

    def _undo(self) -> None:
        """Undoes an unfinished swap, if there is one. A file that was edited since then stays."""
        if not (journal := self.work / "journal").exists():
            return
        leaving, arriving, *more = json.loads(journal.read_bytes())
        aside = next(filter(_inside, more), self._discarded)
        written = self._record() or {}  # the new record, if any file has arrived
        for name in filter(_inside, reversed(arriving)):
            path = self.folder / name
            has_arrived = path.exists() and not (self.draft / name).exists()
            if has_arrived and (name == self.record or _is_as_written(path, written.get(name))):
                _move(path, self.draft / name)
        for name in filter(_inside, reversed(leaving)):
            if (self.folder / aside / name).exists() and not (self.folder / name).exists():
                _move(self.folder / aside / name, self.folder / name)
        journal.unlink()
        _remove_empty([self.folder / aside, *(self.folder / aside).glob("**/")])

    def _tidy(self) -> None:
        """Undoes an unfinished swap, and deletes the work folder."""
        self._undo()
        shutil.rmtree(self.work, ignore_errors=True)

    def _locked(self) -> AbstractContextManager[None]:
        return locked(self.folder / f"{self.record}-lock")

    def _record(self) -> dict[str, Entry] | None:
        try:
            items = json.loads((self.folder / self.record).read_bytes()).items()
        except (OSError, ValueError, AttributeError):
            return None
        return {
            name: entry if isinstance(entry, dict) else {"digest": entry}
            for name, entry in items
            if _inside(name)
        }

    def _mine(self, names: Iterable[str]) -> set[str]:
        matched = (name for each in self.patterns for name in fnmatch.filter(names, each))
        return {*names} & {*self.names, *matched}

    def _matching(self, patterns: Iterable[str]) -> Iterator[str]:
        for each in patterns:
            found = files_under(self.folder, each.rpartition("/")[0])
            yield from (name for name in fnmatch.filter(found, each) if "/." not in name)

    def _guard(self, names: Iterable[str], recorded: Mapping[str, Entry]) -> None:
        problems = []
        for name in sorted({*names}):
            check_writable(path := self.folder / name)
            if self.force or not path.exists() or (self.over_empty and not path.stat().st_size):
                continue
            if name not in recorded:
                problems.append(f"{path}, which jaxemo did not write")
            elif not _is_as_written(path, recorded[name]):
                problems.append(f"{path}, which was edited after jaxemo wrote it")
        refuse(problems)


def refuse(problems: Sequence[str]) -> None:
    """Refuses to replace some files, if there are any. Each problem names one, and says why."""
    if problems:
        heading = "Name another place, or add --force to replace:"
        raise RefusedError("\n  ".join([heading, *problems[:_PROBLEMS_SHOWN]]))


def single(path: Path, *, force: bool = False) -> Output:
    """Returns the output that is one file. Its record is ``.NAME.jaxemo``."""
    check_writable(path)
    path = path.resolve() if path.is_symlink() else path  # a link stays a link
    record = f".{path.name[:200]}{RECORD}"
    return Output(path.parent, [path.name], record=record, force=force, over_empty=True)


def files_under(folder: Path, subfolder: str = "") -> list[str]:
    """Lists the files at any depth under a subfolder, relative to the folder."""
    found = (folder / subfolder).rglob("*")
    return [each.relative_to(folder).as_posix() for each in found if each.is_file()]


def _encoded(record: Mapping[str, Entry]) -> str:
    """Returns a record as JSON, in which an entry with no other facts is just its digest."""
    brief = {name: each if len(each) > 1 else each.get("digest") for name, each in record.items()}
    return json.dumps(brief, indent=1)


def _is_as_written(path: Path, entry: Entry | None) -> bool:
    return entry is not None and digest(path) == entry.get("digest")


def _unused(prefix: str) -> str:
    """Returns a name for a new folder. Windows cannot rename onto one that was made to hold it."""
    return f"{prefix}-{secrets.token_hex(4)}"


def _move(origin: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    origin.replace(destination)


def _inside(name: str) -> bool:
    """Folders are shared, so a name from a record or a journal is not trusted."""
    return not Path(name).anchor and ".." not in Path(name).parts


def _remove_empty(folders: Iterable[Path]) -> None:
    for each in sorted({*folders}, reverse=True):
        with suppress(OSError):
            each.rmdir()
