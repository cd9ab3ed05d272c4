"""Finding the audio in a folder."""

import collections
import os
from pathlib import Path

from jaxemo.audio import ffmpeg
from jaxemo.errors import JaxemoError

LOSSLESS_SUFFIXES = {".wav", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".sph"}
SUFFIXES = LOSSLESS_SUFFIXES | {".ogg", ".oga", ".opus"} | ffmpeg.SUFFIXES

_CLUTTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def find_audio(folder: Path) -> list[Path]:
    """Lists the audio among what `find_files` lists."""
    return [path for path in find_files(folder) if path.suffix.lower() in SUFFIXES]


def passed_over(folder: Path) -> list[str]:
    """Returns a note that counts the files that `find_audio` does not list, if there are any."""
    suffixes = (path.suffix.lower() or "without a suffix" for path in find_files(folder))
    counts = collections.Counter(each for each in suffixes if each not in SUFFIXES)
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
