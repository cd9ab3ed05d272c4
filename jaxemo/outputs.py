"""Outputs that appear whole or not at all, and replace only what jaxemo wrote and nobody edited.

An output is some files of a folder, with a hidden record of their digests beside them. A command
locks it, writes a draft, and swaps the draft in by renames. These are listed in a journal first,
so that a swap that was cut off can be undone.

A file that is edited while its replacement is being made stays, and the new files go to a folder
``unplaced-*``. Folders of release 0.1 have no record, so what a rerun replaces in them is kept in
``.jaxemo-earlier-*``.
"""

import dataclasses
import fnmatch
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from jaxemo.errors import JaxemoError
from jaxemo.files import check_writable, digest, write_text
from jaxemo.progress import say

RECORD = ".jaxemo"
WORK = f"{RECORD}-work"

_PROBLEMS_SHOWN = 20


class RefusedError(JaxemoError):
    """An output is in use, or would replace something that is not jaxemo's to replace."""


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
    """

    folder: Path
    names: Sequence[str]
    patterns: Sequence[str] = ()
    record: str = RECORD
    inherited: Callable[[Path], Iterable[str]] = lambda _: ()
    force: bool = False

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
        recorded = self._recorded()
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

    def publish(self) -> None:
        """Puts the draft in the place of all the output's earlier files."""
        recorded, place = self._recorded(), {name: at for at, name in enumerate(self.names)}
        new = {name: digest(self.draft / name) for name in files_under(self.draft)}
        replaced = {*self._mine(recorded), *new}
        try:
            self._guard(replaced, recorded)
        except JaxemoError as error:  # an edit during the work, which is not thrown away for that
            kept = self.draft.replace(tempfile.mkdtemp(prefix="unplaced-", dir=self.folder))
            raise RefusedError(f"{error}\nThe new files are in {kept}") from None
        others = {name: found for name, found in recorded.items() if name not in replaced}
        (self.draft / self.record).write_text(json.dumps(others | new, indent=1))
        ordered = [self.record, *sorted(replaced, key=lambda name: (place.get(name, -1), name))]
        # All the old leave before any new arrives, so that they never lie side by side.
        leaving = [name for name in reversed(ordered) if (self.folder / name).is_file()]
        arriving = [name for name in ordered if (self.draft / name).is_file()]
        for name in {*leaving} & {*arriving}:  # what was private stays private
            shutil.copymode(self.folder / name, self.draft / name)
        unverified = self._record() is None and recorded.keys() & replaced
        write_text(self.work / "journal", json.dumps([leaving, arriving]))
        for origin, destination in self._moves(leaving, arriving):
            destination.parent.mkdir(parents=True, exist_ok=True)
            origin.replace(destination)
        (self.work / "journal").unlink()
        _remove_empty(self.folder / up for name in leaving for up in Path(name).parents[:-1])
        if unverified:
            kept = Path(tempfile.mkdtemp(prefix=f"{RECORD}-earlier-", dir=self.folder))
            (self.work / "old").replace(kept)
            say(f"The earlier files are kept in {kept}, as no record tells if they were edited.")

    def recover(self) -> None:
        """Brings back the earlier files, if a command was killed while it swapped them."""
        if (self.work / "journal").exists():
            with self._locked():
                self._tidy()

    def _tidy(self) -> None:
        """Undoes an unfinished swap, and deletes the work folder."""
        if (journal := self.work / "journal").exists():
            for origin, destination in reversed(self._moves(*json.loads(journal.read_bytes()))):
                if destination.exists() and not origin.exists():
                    destination.replace(origin)
            journal.unlink()
        shutil.rmtree(self.work, ignore_errors=True)

    def _moves(self, leaving: list[str], arriving: list[str]) -> list[tuple[Path, Path]]:
        return [
            *((self.folder / name, self.work / "old" / name) for name in filter(_inside, leaving)),
            *((self.draft / name, self.folder / name) for name in filter(_inside, arriving)),
        ]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = self.folder / f"{self.record}-lock"
        with ExitStack() as stack:
            try:
                try:
                    stack.enter_context(filelock.FileLock(lock, timeout=0))
                except filelock.Timeout:
                    raise
                except (OSError, NotImplementedError):  # a file system without locks
                    lock.unlink(missing_ok=True)
                    lock = lock.with_name(f"{lock.name}ed")
                    stack.enter_context(filelock.SoftFileLock(lock, timeout=0))
            except filelock.Timeout:
                raise RefusedError(
                    f"Another jaxemo command is writing to {self.folder}: wait for it, or name "
                    f"another place. If none is running, delete {lock}"
                ) from None
            try:
                yield
            finally:
                with suppress(OSError):  # Windows deletes it on release
                    lock.unlink()

    def _record(self) -> dict[str, str] | None:
        try:
            items = json.loads((self.folder / self.record).read_bytes()).items()
        except (OSError, ValueError, AttributeError):
            return None
        return {name: content for name, content in items if _inside(name)}

    def _recorded(self) -> dict[str, str]:
        """Returns the digest of each file as jaxemo wrote it."""
        if (record := self._record()) is not None:
            return record
        return {name: digest(self.folder / name) for name in self.inherited(self.folder)}

    def _mine(self, names: Iterable[str]) -> set[str]:
        matched = (name for each in self.patterns for name in fnmatch.filter(names, each))
        return {*names} & {*self.names, *matched}

    def _matching(self, patterns: Iterable[str]) -> Iterator[str]:
        for each in patterns:
            found = files_under(self.folder, each.rpartition("/")[0])
            yield from (name for name in fnmatch.filter(found, each) if "/." not in name)

    def _guard(self, names: Iterable[str], recorded: dict[str, str]) -> None:
        problems = []
        for name in sorted({*names}):
            check_writable(path := self.folder / name)
            if self.force or not path.exists():
                continue
            if name not in recorded:
                problems.append(f"{path}, which jaxemo did not write")
            elif digest(path) != recorded[name]:
                problems.append(f"{path}, which was edited after jaxemo wrote it")
        if problems:
            heading = "Name another place, or add --force to replace:"
            raise RefusedError("\n  ".join([heading, *problems[:_PROBLEMS_SHOWN]]))


def single(path: Path, *, force: bool = False) -> Output:
    """Returns the output that is one file. Its record is ``.NAME.jaxemo``."""
    check_writable(path)
    path = path.resolve() if path.is_symlink() else path  # a link stays a link
    reserved = path.is_file() and not path.stat().st_size  # as by mktemp
    return Output(path.parent, [path.name], record=record_of(path), force=force or reserved)


def record_of(path: Path) -> str:
    """Returns the name of a single file's record."""
    return f".{path.name[:200]}{RECORD}"


def files_under(folder: Path, subfolder: str = "") -> list[str]:
    """Lists the files at any depth under a subfolder, relative to the folder."""
    found = (folder / subfolder).rglob("*")
    return [each.relative_to(folder).as_posix() for each in found if each.is_file()]


def _inside(name: str) -> bool:
    """Folders are shared, so a name from a record or a journal is not trusted."""
    return not Path(name).anchor and ".." not in Path(name).parts


def _remove_empty(folders: Iterable[Path]) -> None:
    for each in sorted({*folders}, reverse=True):
        with suppress(OSError):
            each.rmdir()
