import select
import socket
import struct

import av
import numpy as np
import pytest
import soundfile

from jaxemo import audio
from jaxemo.errors import JaxemoError

RATE = 48_000
CODECS = {".mp3": "libmp3lame", ".m4a": "aac", ".mp4": "aac", ".webm": "libopus", ".aac": "aac"}


def tone(seconds=2.0, rate=RATE, hertz=440):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype("f")


def loud_then_quiet():
    """A variable bitrate starts high on this, so a length guessed from it is far too short."""
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, RATE // 2).astype("f")
    return np.concatenate([noise, np.zeros(3 * RATE, "f"), tone(0.5)])


def encode(path, samples, *, rate=RATE, tracks=1, pictures=0, vbr=False, **options):
    """Writes sound with FFmpeg. The pictures are a film at 10 a second, or a single cover."""
    form = "mp4" if path.suffix == ".m4a" else None  # PyAV gives its own m4a form no cover
    with av.open(str(path), "w", form, options=options) as file:
        sounds = [file.add_stream(CODECS[path.suffix.lower()], rate) for _ in range(tracks)]
        if vbr:
            sounds[0].options = {"flags": "+qscale", "global_quality": "236"}
        if pictures:
            codec = "mjpeg" if pictures == 1 else "libvpx" if path.suffix == ".webm" else "mpeg4"
            film = file.add_stream(codec, 10, width=32, height=32)
            film.pix_fmt = "yuvj420p" if pictures == 1 else "yuv420p"
            if pictures == 1:
                film.disposition = av.stream.Disposition.attached_pic.value
            for _ in range(pictures):
                file.mux(film.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "uint8"))))
            file.mux(film.encode())
        for sound in sounds:
            frame = av.AudioFrame.from_ndarray(np.stack([samples] * 2), "fltp", "stereo")
            frame.rate, frame.pts = rate, 0
            file.mux(sound.encode(frame))
            file.mux(sound.encode())
    return path


def write(path, samples, rate=RATE, **options):
    if path.suffix.lower() in CODECS:
        return encode(path, samples, rate=rate, **options)
    if path.suffix == ".opus":
        options = {"format": "OGG", "subtype": "OPUS"}
    soundfile.write(path, samples, rate, **options)
    return path


def assert_ends_in_tone(path, seconds):
    sound = audio.read(path)
    assert sound.duration == pytest.approx(seconds, abs=0.12)
    assert audio.duration(path) == pytest.approx(seconds, abs=0.12)
    assert (audio.sample_rate(path), audio.fault(path)) == (sound.rate, None)
    end = sound.samples[-4 * sound.rate // 10 : -2 * sound.rate // 10]
    assert abs(np.fft.rfft(end)).argmax() * 5 == 440
    assert end.std() == pytest.approx(0.5 / 2**0.5, rel=0.1)


def assert_refused(path, cause, *, early=True):
    with pytest.raises(JaxemoError, match=cause) as error:
        audio.read(path)
    assert str(error.value).startswith(str(path))
    assert not early or audio.fault(path).startswith(str(path))


@pytest.mark.parametrize(
    ("subtype", "step"),
    [("PCM_U8", 2**-7), ("PCM_16", 2**-15), ("PCM_24", 2**-23), ("PCM_32", 1e-7), ("DOUBLE", 0)],
)
def test_wav_of_any_depth_is_exact_to_its_step(tmp_path, subtype, step):
    sound = audio.read(write(tmp_path / "a.wav", tone(), subtype=subtype))
    assert sound.samples.dtype == np.float32
    np.testing.assert_allclose(sound.samples, tone(), atol=step, rtol=0)


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".ogg", ".opus", ".aiff", ".caf", *CODECS])
def test_every_format_is_read_to_its_end(tmp_path, suffix):
    assert_ends_in_tone(write(tmp_path / f"a{suffix}", loud_then_quiet()), 4)


@pytest.mark.parametrize("name", ["Été, [1] (b).WAV", "take 12:30 50%d.MP3", "-é.M4A"])
def test_names_as_people_give_them(tmp_path, monkeypatch, name):
    write(tmp_path / name, tone())
    monkeypatch.chdir(tmp_path)
    assert_ends_in_tone(name, 2)


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (11025, 2), (192_000, 6)])
def test_channels_are_averaged_at_the_files_own_rate(tmp_path, rate, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (70_000, channels)).astype("f")
    sound = audio.read(write(tmp_path / "a.wav", samples, rate, subtype="FLOAT"))
    assert sound.rate == rate
    np.testing.assert_allclose(sound.samples, samples.mean(axis=1), atol=1e-6)


def riff(samples, *, before=b"", after=b"", declared=None, channels=1, rate=RATE):
    data = (samples * 32767).astype("<i2").tobytes()
    size = len(data) if declared is None else declared
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * rate * channels, 2 * channels, 16)
    head = b"WAVEfmt " + form + before + b"data" + struct.pack("<I", size)
    total = min(len(head) + size + len(after), 2**32 - 1)
    return b"RIFF" + struct.pack("<I", total) + head + data + after


CHUNK = b"JUNK" + struct.pack("<I", 5001) + b"x" * 5001 + b"\0"


@pytest.mark.parametrize(
    "content",
    [
        riff(tone(), before=CHUNK, after=CHUNK),
        riff(tone(), declared=2**32 - 1),
        riff(tone()) + b"ID3\3" + b"x" * 9000,
    ],
    ids=["extra chunks", "written to a pipe", "tagged"],
)
def test_wav_as_programs_write_it(tmp_path, content):
    (tmp_path / "a.wav").write_bytes(content)
    assert_ends_in_tone(tmp_path / "a.wav", 2)


@pytest.mark.parametrize("declared", [0, 9000, 0x7FFFF000])
@pytest.mark.parametrize("pause", [0, 1])
def test_wav_whose_header_was_never_closed_is_read_whole(tmp_path, declared, pause):
    samples = np.r_[np.zeros(RATE * pause, "f"), tone()]
    (tmp_path / "a.wav").write_bytes(riff(samples, declared=declared))
    np.testing.assert_allclose(audio.read(tmp_path / "a.wav").samples, samples, atol=1e-4)


def test_wavs_joined_end_to_end_are_refused(tmp_path):
    (tmp_path / "a.wav").write_bytes(riff(tone()) * 2)
    assert_refused(tmp_path / "a.wav", "joined end to end")


@pytest.mark.parametrize("quiet_first", [False, True])
def test_variable_bitrate_mp3_without_a_header(tmp_path, quiet_first):
    samples = np.r_[np.zeros(RATE * quiet_first, "f"), loud_then_quiet()]
    path = encode(tmp_path / "a.mp3", samples, vbr=True, write_xing="0")
    assert b"Xing" not in path.read_bytes()
    with av.open(str(path)) as file:
        assert len({packet.size for packet in file.demux()}) > 3
    assert_ends_in_tone(path, 4 + quiet_first)


@pytest.mark.parametrize("suffix", [".mp3", ".m4a"])
def test_cover_art(tmp_path, suffix):
    assert_ends_in_tone(encode(tmp_path / f"a{suffix}", tone(), pictures=1), 2)


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_the_sound_of_a_film_that_outlasts_it(tmp_path, suffix):
    assert_ends_in_tone(encode(tmp_path / f"a{suffix}", tone(), pictures=30), 2)


def test_webm_from_a_browser_states_no_length(tmp_path):
    assert_ends_in_tone(encode(tmp_path / "a.webm", tone(), live="1"), 2)


@pytest.mark.parametrize("rate", [RATE, 32_000])
def test_joined_and_tagged_mp3s_are_read_whole(tmp_path, rate):
    first = encode(tmp_path / "a.mp3", tone(hertz=900)).read_bytes()
    second = encode(tmp_path / "b.mp3", tone(rate=rate), rate=rate).read_bytes()
    tag = "TAGCafé".encode("latin-1").ljust(128, b"\0")
    (tmp_path / "c.mp3").write_bytes(first + tag + second + tag)
    assert_ends_in_tone(tmp_path / "c.mp3", 4)


def test_chained_ogg_is_read_whole(tmp_path):
    parts = [write(tmp_path / f"{name}.ogg", tone()).read_bytes() for name in "ab"]
    (tmp_path / "c.ogg").write_bytes(b"".join(parts))
    assert_ends_in_tone(tmp_path / "c.ogg", 4)


def test_ogg_that_a_recorder_left_open_is_read(tmp_path):
    path = write(tmp_path / "a.opus", tone(4))
    path.write_bytes(path.read_bytes().rpartition(b"OggS\0")[0])
    assert_ends_in_tone(path, audio.duration(path))
    assert audio.duration(path) > 2.5


def test_a_film_needs_a_sound_track(tmp_path):
    assert_refused(encode(tmp_path / "a.mp4", tone(), tracks=0, pictures=20), "no sound track")


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *[(each, {}) for each in [".wav", ".flac", ".aiff", ".au", ".caf", ".w64"]],
        *[(each, {}) for each in (".mp3", ".m4a", ".webm")],
        (".wav", {"format": "RF64"}),
        (".sph", {"format": "NIST"}),
        (".m4a", {"movflags": "faststart"}),
    ],
)
def test_a_cut_off_file_is_refused(tmp_path, suffix, options):
    path = write(tmp_path / f"a{suffix}", tone(4), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert_refused(path, "cut off|damaged")


@pytest.mark.parametrize("suffix", [".flac", ".mp3", ".aac", ".m4a"])
def test_a_hole_in_the_middle_is_refused(tmp_path, suffix):
    path = write(
        tmp_path / f"a{suffix}", np.random.default_rng(0).uniform(-1, 1, 6 * RATE).astype("f")
    )
    content, fifth = path.read_bytes(), path.stat().st_size // 5
    path.write_bytes(content[: 2 * fifth] + bytes(fifth) + content[3 * fifth :])
    assert_refused(path, "damaged", early=False)


def test_all_bad_files_are_named_together(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("not sound\n" * 99)
    (tmp_path / "text.flac").write_text("not sound\n" * 99)
    write(tmp_path / "nan.wav", np.r_[tone(), np.nan], subtype="FLOAT")
    write(tmp_path / "none.wav", tone(0))
    write(tmp_path / "good.wav", tone())
    causes = {
        "empty.wav": "is empty",
        "text.mp3": "is damaged",
        "text.flac": "is damaged",
        "nan.wav": "holds samples that are NaN",
        "none.wav": "holds no samples",
        "absent.wav": "no such file",
    }
    with pytest.raises(JaxemoError) as error:
        audio.check_all(tmp_path / name for name in ["good.wav", *causes])
    assert "good.wav" not in str(error.value)
    for name, cause in causes.items():
        assert f"{name}: {cause}" in str(error.value)
        assert_refused(tmp_path / name, cause)


@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8", "list"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile real.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{folder}/real.mp3\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{server}/real.mp3\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "local", "remote"],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, name, playlist):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "real.mp3", tone())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        (tmp_path / name).write_text(playlist.format(folder=tmp_path, server=address))
        assert_refused(tmp_path / name, "not audio")
        assert select.select([server], [], [], 0)[0] == []


@pytest.mark.parametrize(
    ("header", "cause"),
    [({"rate": 999}, "999 Hz"), ({"rate": 800_000}, "800000 Hz"), ({"channels": 75}, "75 chan")],
)
def test_formats_past_the_limits(tmp_path, header, cause):
    (tmp_path / "a.wav").write_bytes(riff(tone(), **header))
    assert_refused(tmp_path / "a.wav", cause)


def test_the_header_alone_refuses_a_long_file(tmp_path):
    size = 7 * 3600 * 8000 * 2
    with (tmp_path / "a.wav").open("wb") as file:
        file.write(riff(tone(0), declared=size, rate=8000))
        file.truncate(44 + size)
    with pytest.raises(JaxemoError, match="over 6 hours"):
        audio.sample_rate(tmp_path / "a.wav")


def test_folders_are_searched_without_clutter_or_loops(tmp_path):
    wanted = ["a/deep/x.Mp3", "b.WAV"]
    for name in [*wanted, "._b.WAV", ".git/c.wav", "__MACOSX/d.wav", "Thumbs.db", "a/notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert audio.find_audio(tmp_path) == [tmp_path / name for name in wanted]


def test_limiting_the_bandwidth_keeps_only_what_lies_below():
    limited = audio.limit_bandwidth(audio.Audio(tone() + tone(hertz=11_000), RATE), 8000)
    assert limited.rate == 16_000
    np.testing.assert_allclose(limited.samples[500:-500], tone(rate=16_000)[500:-500], atol=1e-3)
    assert audio.limit_bandwidth(limited, 20_000) is limited


@pytest.mark.parametrize(
    ("kind", "subtype", "zero"),
    [("i2", "PCM_16", 0), (">i2", "PCM_16", 0), ("i4", "PCM_32", 0), ("u1", "PCM_U8", 128)],
)
@pytest.mark.parametrize("channels", [1, 2])
def test_an_array_of_pcm_gives_what_its_file_gives(tmp_path, kind, subtype, zero, channels):
    floats = np.c_[tone(), tone(hertz=700)][:, :channels].squeeze()
    path = write(tmp_path / "a.wav", floats, subtype=subtype)
    whole, _ = soundfile.read(path, dtype="int32")
    pcm = ((whole >> 32 - 8 * np.dtype(kind).itemsize) + zero).astype(kind)
    expected = audio.read(path)
    for sound in audio.Audio(pcm, RATE), audio.Audio(pcm.T, RATE), expected._replace(samples=pcm):
        assert sound.samples.dtype == np.float32
        np.testing.assert_array_equal(sound.samples, expected.samples)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([1, 2, 3], RATE, "not int64"),
        (np.ones(9, complex), RATE, "not complex"),
        ("a.wav", RATE, "must be floats"),
        ([[0.1], [0.1, 0.2]], RATE, "array of numbers"),
        ([0.1, np.nan], RATE, "NaN"),
        (np.zeros((2, 2, 99)), RATE, r"shape \(2, 2, 99\)"),
        (np.zeros((80, 3000)), RATE, "1 to 64 channels"),
        *[([0.1], rate, "sample rate") for rate in (0, 44.1, None, np.nan)],
    ],
)
def test_bad_arrays_are_refused(samples, rate, cause):
    with pytest.raises(JaxemoError, match=cause):
        audio.Audio(samples, rate)


@pytest.mark.parametrize(("duration", "seconds"), [(0.01, 1), (1.49, 1), (1.5, 2), (10, 10)])
def test_a_last_part_counts_from_half_a_second(duration, seconds):
    assert audio.Audio(tone(duration), RATE).seconds == seconds


def test_real_mp3_agrees_with_libsndfile(data_root):
    path = audio.find_audio(data_root / "deam")[0]
    expected, rate = soundfile.read(path, dtype="float32", always_2d=True)
    sound = audio.read(path)
    assert (sound.rate, sound.duration) == (rate, pytest.approx(len(expected) / rate, abs=0.06))
    assert sound.samples.std() == pytest.approx(expected.mean(axis=1).std(), rel=0.01)
