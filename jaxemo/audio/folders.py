"""Finding the audio in a folder."""

import collections
import io
import itertools
import os
from pathlib import Path

from jaxemo.audio import track
from jaxemo.audio.memo import per_version
from jaxemo.audio.suffixes import SUFFIXES
from jaxemo.errors import JaxemoError

# Archives and copies may hold audio, but are no recordings of their own.
_NEVER = {".7z", ".rar", ".tar", ".zip", ".bak", ".crdownload", ".part"}
# These come in thousands, and FFmpeg is slow to rule them out.
_NEVER |= {".h5", ".jpeg", ".jpg", ".mat", ".npy", ".npz", ".pdf", ".pkl", ".png", ".pt", ".xlsx"}
_TEXT = bytes(range(32, 256)) + b"\t\n\r"
_CLUTTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def is_audio(path: Path) -> bool:
    """Tells whether a file has the suffix of audio or, whatever its name, holds some."""
    suffix = path.suffix.lower()
    return suffix in SUFFIXES or (suffix not in _NEVER and _plays(path))


@per_version
def _plays(path: Path) -> bool:
    try:
        with path.open("rb") if path.is_file() else io.BytesIO() as file:
            if not file.read(2**11).translate(None, _TEXT):
                return False
        with track.opened(path) as sound:
            # FFmpeg takes many a binary file for audio, and then decodes little of it.
            return sum(len(each.decode()) for each in itertools.islice(sound.packets(), 8)) > 0
    except (JaxemoError, OSError):
        return False


def find_audio(folder: Path) -> list[Path]:
    """Lists the audio among what `find_files` lists."""
    return list(filter(is_audio, find_files(folder)))


def passed_over(folder: Path) -> list[str]:
    """Returns a note that counts the files that `find_audio` does not list, if there are any."""
    others = itertools.filterfalse(is_audio, find_files(folder))
    counts = collections.Counter(path.suffix.lower() or "without a suffix" for path in others)
    words = ", ".join(f"{count} {suffix}" for suffix, count in counts.most_common())
    return [f"{folder.resolve().name}: not taken for audio: {words}."] if counts else []


def find_files(folder: Path) -> list[Path]:
    """Lists the files at any depth under a folder, sorted, without hidden files and clutter."""

    def refuse(error: OSError) -> None:
        if isinstance(error, PermissionError):  # or a class could go missing unnoticed
            raise JaxemoError(f"{error.filename}: cannot be read ({error.strerror})")

    found, visited = [], set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(_CLUTTER) and Path(parent, name).resolve() not in visited
        ]
        found += [Path(parent, name) for name in files if not name.startswith(_CLUTTER)]
    return sorted(found, key=Path.as_posix)
