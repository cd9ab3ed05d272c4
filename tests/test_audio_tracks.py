"""Files with several sound tracks, and files whose edit list keeps a part of a track."""

import struct

import numpy as np
import pytest
import soundfile

from jaxemo import audio
from jaxemo.audio import Segment
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe, extract_all
from jaxemo.recordings.timeline_sound import sounds
from tests.films import RATE, film
from tests.toys import Crossings


def tone(hertz, seconds=1):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)


def pitch(samples):
    return round(abs(np.fft.rfft(samples)).argmax() * RATE / len(samples), -2)


@pytest.fixture
def dubbed(tmp_path):
    """A second of 300 Hz in mono, and then the default: two seconds of 500 Hz in stereo."""
    stereo = {"samples": np.c_[tone(500, 2), tone(500, 2)], "layout": "stereo"}
    default = stereo | {"flags": ["default"], "language": "deu"}
    return film(tmp_path / "a.mkv", {"samples": tone(300)}, default)


@pytest.mark.parametrize(("suffix", "codec"), [(".mkv", "flac"), (".mp4", "aac")])
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([["default"], [], []], 0),
        ([[], [], ["default"]], 2),
        ([["default", "comment"], ["visual_impaired", "descriptions"], []], 2),
        ([["default"], ["default"], ["default"]], 1),  # the most channels
    ],
)
def test_the_track_that_a_player_would_pick_is_read(tmp_path, suffix, codec, flags, expected):
    tracks = [{"samples": tone(300 + 100 * at), "flags": own} for at, own in enumerate(flags)]
    tracks[1] |= {"samples": np.c_[tone(400), tone(400)], "layout": "stereo"}
    path = film(tmp_path / f"a{suffix}", *tracks, codec=codec)
    assert pitch(audio.read(path).samples) == 300 + 100 * expected


def test_a_chosen_track_is_measured_and_read(dubbed, tmp_path):
    first = Segment(dubbed, track=0)
    assert [audio.channel_count(each) for each in (first, dubbed)] == [1, 2]
    assert [audio.duration(each) for each in (first, dubbed)] == pytest.approx([1, 2], abs=0.01)
    segments = [Segment(dubbed, 0.5, 1, track=0), Segment(dubbed, 0.1), Segment(dubbed, 1, track=1)]
    reader = audio.Reader(*audio.by_file(segments).values())
    assert [pitch(reader.take(each).samples) for each in segments] == [300, 500, 500]
    assert (
        pitch(soundfile.read(sounds(first.path, first.track, [None], tmp_path)[None].mp3)[0]) == 300
    )


@pytest.mark.parametrize("number", [2, -1])
def test_a_track_that_the_file_lacks_is_refused(dubbed, number):
    cause = f"a.mkv: has no sound track {number}: the file has 2, counted from 0"
    with pytest.raises(JaxemoError, match=cause):
        audio.read(Segment(dubbed, track=number))
    absent, present = audio.inspect([Segment(dubbed, track=number), dubbed]).values()
    assert cause in str(absent) and present.rate == RATE


def test_tracks_are_cached_apart_and_a_picked_one_is_noted_every_time(dubbed):
    recipe = Recipe(Crossings(), "utterance")
    for _ in range(2):
        notes = []
        picked, _ = extract_all([dubbed, Segment(dubbed, 1)], recipe, on_note=notes.append)
        chosen = extract_all(
            [Segment(dubbed, track=n) for n in (0, 1)], recipe, on_note=notes.append
        )
        assert [np.array_equal(picked, each) for each in chosen] == [False, True]
        (note,) = notes
        assert note.count("a.mkv (track 1 of 0 to 1, deu)") == 1 and "--track" in note


def edit(path, spans):
    """Replaces the edit list, as an editor does that trims without encoding again."""
    content = bytearray(path.read_bytes())
    at = content.rindex(b"elst") - 4
    size, delay = struct.unpack_from(">I16xI", content, at)
    (scale,) = struct.unpack_from(">I", content, content.rindex(b"mvhd") + 16)
    entries = [((end - start) * scale, delay + start * RATE, 2**16) for start, end in spans]
    edits = struct.pack(">I4sII", 16 + 12 * len(spans), b"elst", 0, len(spans))
    edits += b"".join(struct.pack(">III", *each) for each in entries)
    for name in (b"edts", b"trak", b"moov"):
        box = content.rindex(name, 0, at) - 4
        struct.pack_into(
            ">I", content, box, int.from_bytes(content[box : box + 4]) + len(edits) - size
        )
    for name, offset in ((b"mvhd", 20), (b"tkhd", 24)):
        struct.pack_into(">I", content, content.rindex(name) + offset, sum(e[0] for e in entries))
    path.write_bytes(content[:at] + edits + content[at + size :])


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".mp4", "aac"), (".m4a", "aac"), (".mov", "pcm_s16le")]
)
@pytest.mark.parametrize("spans", [[(2, 6)], [(0, 3)], [(1, 2), (4, 6)]])
def test_a_trimmed_file_has_the_length_of_what_its_edit_list_keeps(tmp_path, suffix, codec, spans):
    scale = np.concatenate([tone(300 + 100 * second) for second in range(6)])
    edit(path := film(tmp_path / f"a{suffix}", {"samples": scale}, codec=codec), spans)
    kept = [300 + 100 * second for span in spans for second in range(*span)]
    sound = audio.read(path)
    assert list(map(pitch, np.array_split(sound.samples, len(kept)))) == kept
    frame = 1024 / RATE
    assert sound.duration == pytest.approx(len(kept), abs=frame)
    assert audio.duration(path) == pytest.approx(sound.duration, abs=frame)
