"""Finding a named corpus's files under the data root."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from jaxemo import audio
from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.errors import JaxemoError


@dataclasses.dataclass(frozen=True)
class Layout:
    """A corpus's folder, which is searched at any depth.

    Attributes:
        folder: Where the corpus should lie.
        advice: How to get it, for the message that says it is not there.
    """

    folder: Path
    advice: str

    @classmethod
    def under(cls, root: str | Path, name: str, advice: str) -> "Layout":
        """Returns the layout of the folder ``name`` in the data root."""
        return cls(Path(root).expanduser().absolute() / name, advice)

    def missing(self, what: str) -> JaxemoError:
        """Returns the error that says where we looked and what to do."""
        return JaxemoError(
            f"Found no {what} in {self.folder}. {self.advice} "
            "If the corpus lies elsewhere, set data_root or JAXEMO_DATA."
        )

    def audio(self, pattern: str, like: str) -> dict[str, Path]:
        """Returns the audio whose stem matches a pattern, by stem.

        Copies of a corpus often hold a recording twice, or as both wav and mp3. It counts once,
        and a lossless file wins.
        """
        paths = audio.find_audio(self.folder)
        paths.sort(key=lambda path: path.suffix.lower() in audio.LOSSLESS_SUFFIXES)
        found = {path.stem: path for path in paths if re.fullmatch(pattern, path.stem)}
        if not found:
            raise self.missing(f"audio named like {like}")
        return found

    def files(self, pattern: str) -> list[Path]:
        """Returns the files whose path ends in a glob pattern."""
        found = [path for path in audio.find_files(self.folder) if path.match(pattern)]
        if not found:
            raise self.missing(pattern)
        return found

    def recording(self, path: Path) -> Recording:
        """Returns a recording that is named by its path within the corpus."""
        return Recording(path.relative_to(self.folder).as_posix(), path)

    def utterances(self, pattern: str, like: str, codes: Mapping[str, str]) -> Iterator[Recording]:
        """Yields the recordings whose names hold the pattern's groups ``speaker`` and ``code``."""
        for stem, path in self.audio(pattern, like).items():
            if (match := re.fullmatch(pattern, stem)) and match["code"] in codes:
                yield dataclasses.replace(
                    self.recording(path), speaker=match["speaker"], label=codes[match["code"]]
                )

    def rated(self, corpus: Corpus, curves: Mapping[str, np.ndarray]) -> Corpus:
        """Fills a corpus with the audio whose stems have ratings."""
        paths = self.audio(".+", like=f"{min(curves, default='its ratings')}.*")
        recordings = [
            dataclasses.replace(self.recording(paths[stem]), ratings=ratings)
            for stem, ratings in curves.items()
            if stem in paths
        ]
        notes = self.absent(corpus, annotated=len(curves), found=len(recordings))
        return corpus.with_recordings(recordings, *notes)

    def absent(self, corpus: Corpus, *, annotated: int, found: int) -> list[str]:
        """Returns a note if some annotated recordings have no audio, and raises if none has."""
        if not found:
            raise self.missing("audio that matches the annotations")
        note = f"{corpus.name}: left out {annotated - found} of {annotated} recordings: no audio."
        return [note] if found < annotated else []
