"""Whatever FFmpeg plays is found and read, at its true times."""

import os
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from scipy import signal

from jaxemo import audio
from jaxemo.corpora.corpus import Corpus, Recording
from jaxemo.corpora.joined import join_utterances
from jaxemo.errors import JaxemoError
from jaxemo.features.cache import Recipe, extract_all
from jaxemo.recordings.features import features
from tests.toys import Crossings, write_tone


def glide(rate):
    """Six seconds, no two stretches of which are alike."""
    time = np.arange(6 * rate) / rate
    return (0.3 * np.sin(2 * np.pi * (200 * time + 60 * time**2))).astype("f")


def encode(path, form, codec, rate=16_000, *, change=lambda packet: packet, **options):
    """Writes the glide. Each packet goes through a function, which may return None to lose it."""
    with av.open(str(path), "w", form, options=options) as file:
        stream = file.add_stream(codec, rate, layout="mono")
        stream.bit_rate = 64_000 if rate > 8000 else 32_000
        frame = av.AudioFrame.from_ndarray(glide(rate)[None], "flt", "mono")
        frame.rate, frame.pts, frame.time_base = rate, 0, Fraction(1, rate)
        file.mux([each for each in stream.encode(frame) + stream.encode() if change(each)])
    return path


def without(start, end):
    return lambda packet: not start <= packet.pts * packet.time_base < end


def with_gap(path):
    return encode(path, "webm", "libopus", change=without(2, 3.5))


def delay(path, second):
    """The seconds by which one second of a file comes later than it does in the glide."""
    sound = audio.read(path)
    heard = sound.samples[second * sound.rate :][: sound.rate]
    at = signal.correlate(glide(sound.rate), heard, "valid").argmax()
    return second - at / sound.rate


def notes(*sources):
    said = []
    extract_all(sources, Recipe(Crossings(), "second"), on_note=said.append)
    return " ".join(said)


@pytest.mark.parametrize(
    ("name", "form", "codec", "rate"),
    [
        ("browser.wav", "webm", "libopus", 48_000),
        ("mp3.wav", "mp3", "libmp3lame", 16_000),
        ("wav.mp3", "wav", "pcm_s16le", 16_000),
        ("wav.gsm", "wav", "pcm_s16le", 16_000),
        ("flac.ogg", "ogg", "flac", 16_000),
        ("g722.wav", "wav", "g722", 16_000),
        ("mulaw.wav", "wav", "pcm_mulaw", 8000),
        ("call.g722", "g722", "g722", 16_000),
        ("call.ULAW", "mulaw", "pcm_mulaw", 8000),
        ("track.mka", "matroska", "flac", 16_000),
        ("no suffix", "mp4", "aac", 16_000),
        ("take.2024-01-05", "wav", "pcm_s16le", 16_000),
        ("take.txt", "flac", "flac", 16_000),
    ],
)
def test_the_content_decides(tmp_path, name, form, codec, rate):
    path = encode(tmp_path / name, form, codec, rate)
    assert audio.find_audio(tmp_path) == [path]
    sound = audio.read(path)
    assert (sound.rate, sound.duration) == (rate, pytest.approx(6, abs=0.07))
    assert audio.duration(path) == pytest.approx(6, abs=0.07)
    assert delay(path, 4) == pytest.approx(0, abs=0.01)
    assert not notes(path)


def test_amr_is_found_and_read(tmp_path):
    frame = b"\x3c" + np.random.default_rng(0).bytes(31)  # 20 ms at 12.2 kbit/s
    (tmp_path / "call").write_bytes(b"#!AMR\n" + frame * 150)
    sound = audio.read(*audio.find_audio(tmp_path))
    assert (sound.rate, sound.duration) == (8000, 3)


@pytest.mark.parametrize(
    ("magic", "speech", "size", "noise"),
    [(b"#!AMR\n", b"\x3c", 31, b"\x44"), (b"#!AMR-WB\n", b"\x14", 32, b"\x4c")],
)
def test_the_pauses_that_amr_does_not_send_are_no_damage(tmp_path, magic, speech, size, noise):
    second = (speech + np.random.default_rng(0).bytes(size)) * 50
    pause = (noise + bytes(5) + b"\x7c" * 9) * 5
    (path := tmp_path / "call.amr").write_bytes(magic + pause + second + pause + second + pause)
    sound = audio.read(path)
    assert sound.samples.reshape(5, -1).any(axis=1).tolist() == [False, True, False, True, False]
    assert sound.duration == 5 and not notes(path)


@pytest.mark.parametrize("length", range(4000, 4500, 100))
def test_vorbis_of_a_single_page_agrees_with_libsndfile(tmp_path, length):
    soundfile.write(path := tmp_path / "a.ogg", glide(16_000)[:length], 16_000)
    found, expected = audio.read(path).samples, soundfile.read(path)[0]
    assert len(found) == pytest.approx(length, abs=512)  # FFmpeg misplaces its end by a block
    np.testing.assert_allclose(found[:3700], expected[:3700], atol=1e-6)


def test_what_is_not_audio_is_passed_over(tmp_path):
    rng = np.random.default_rng(0)
    rng.normal(size=(500, 40)).tofile(tmp_path / "rows.f64")
    (tmp_path / "noise").write_bytes(rng.bytes(50_000))
    (tmp_path / "zeros.bin").write_bytes(bytes(50_000))
    (tmp_path / "app.ts").write_text("let x = 1;\n" * 500)
    write_tone(tmp_path / "a.wav").rename(tmp_path / "a.wav.bak")
    assert audio.find_audio(tmp_path) == []
    assert "1 .f64" in audio.passed_over(tmp_path)[0]


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("suffix", [".wav", ".flac", ".aiff"])
def test_lossless_files_are_sample_for_sample_what_libsndfile_reads(tmp_path, suffix, subtype):
    path = tmp_path / f"a{suffix}"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (200_001, 3)), 44_100, subtype)
    expected, _ = soundfile.read(path, dtype="float32")
    for channel in range(3):
        found = audio.read(audio.Segment(path, channel=channel)).samples
        np.testing.assert_array_equal(found, expected[:, channel])


@pytest.mark.parametrize(
    ("suffix", "subtype"),
    [
        *((".wav", each) for each in ("G721_32", "NMS_ADPCM_16", "NMS_ADPCM_32", "GSM610")),
        *((each, coding) for each in (".wav", ".w64") for coding in ("MS_ADPCM", "IMA_ADPCM")),
        *((".au", each) for each in ("G721_32", "G723_24", "G723_40")),
        (".aiff", "GSM610"),
        (".caf", "ALAC_16"),
    ],
)
def test_adpcm_gsm_and_alac_are_what_libsndfile_reads(tmp_path, suffix, subtype):
    soundfile.write(path := tmp_path / f"a{suffix}", np.tile(glide(8000), 5), 8000, subtype)
    expected, found = soundfile.read(path, dtype="float32")[0], audio.read(path)
    assert abs(len(found.samples) - len(expected)) <= (320 if subtype == "GSM610" else 0)
    np.testing.assert_array_equal(found.samples[: len(expected)], expected[: len(found.samples)])
    assert audio.duration(path) == found.duration


def test_g721_that_is_cut_off_or_was_never_closed_is_refused(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", glide(8000), 8000, "G721_32")
    whole = path.read_bytes()
    at = whole.index(b"data") + 4
    unclosed = whole[:at] + bytes(4) + whole[at + 4 :]
    for content, cause in ((whole[: len(whole) // 2], "is cut off"), (unclosed, "holds .*G721")):
        path.write_bytes(content)
        with pytest.raises(JaxemoError, match=f"a.wav: {cause}"):
            audio.read(path)


@pytest.mark.parametrize("rate", [8000, 16_000, 48_000])
@pytest.mark.parametrize("subtype", ["OPUS", "VORBIS"])
def test_ogg_has_the_rate_and_the_times_of_its_source(tmp_path, subtype, rate):
    soundfile.write(path := tmp_path / "a.ogg", glide(rate), rate, subtype)
    assert audio.sample_rate(path) == audio.read(path).rate == rate
    assert delay(path, 4) == pytest.approx(0, abs=1 / rate)


def test_flac_from_a_pipe_states_no_length(tmp_path):
    content = bytearray(encode(tmp_path / "a.flac", "flac", "flac").read_bytes())
    content[22:42] = bytes(20)  # the count of samples, and their checksum
    (tmp_path / "a.flac").write_bytes(content)
    np.testing.assert_allclose(audio.read(tmp_path / "a.flac").samples, glide(16_000), atol=1e-4)


def test_an_mp3s_padding_is_no_sound_and_no_promise(tmp_path):
    clean = encode(tmp_path / "a.mp3", "mp3", "libmp3lame")
    (tmp_path / "b.mp3").write_bytes(clean.read_bytes() + bytes(30_000))
    expected, found = audio.read(clean).samples, audio.read(tmp_path / "b.mp3").samples
    np.testing.assert_array_equal(found[: len(expected)], expected)
    assert len(found) - len(expected) < 1000 and not notes(tmp_path / "b.mp3")


@pytest.mark.parametrize("junk", [bytes(900), b"U" * 900], ids=["zeros", "bytes"])
@pytest.mark.parametrize(
    ("form", "codec"), [("mp3", "libmp3lame"), ("adts", "aac"), ("mp4", "aac"), ("flac", "flac")]
)
def test_bad_frames_become_silence_and_move_nothing(tmp_path, form, codec, junk):
    clean = encode(tmp_path / "clean", form, codec, 44_100)
    content, at = clean.read_bytes(), clean.stat().st_size // 2
    (tmp_path / "bad").write_bytes(content[:at] + junk + content[at + len(junk) :])
    assert delay(tmp_path / "bad", 5) == pytest.approx(delay(clean, 5), abs=0.001)
    assert "s of silence put" in notes(tmp_path / "bad")


@pytest.mark.parametrize("form", ["webm", "ogg"])
@pytest.mark.parametrize("seconds", [0.02, 1.5])
def test_a_gap_in_the_timestamps_becomes_silence_in_its_place(tmp_path, form, seconds):
    lose = without(2, 2 + seconds)
    path = encode(tmp_path / "a", form, "libopus", 48_000, change=lose, page_duration="1")
    assert delay(path, 5) == pytest.approx(0, abs=0.002)
    assert not audio.read(audio.Segment(path, 2.04, 2.05)).samples.any() or seconds < 0.05
    assert f"({seconds:.2f} s of silence put at 2.0" in notes(path)


def test_timestamps_that_stall_and_catch_up_are_no_gap(tmp_path):
    def stall(packet):
        behind = max(0, 0.06 - 0.4 * (packet.pts / 48_000 - 2)) * (packet.pts >= 96_000)
        packet.pts = packet.dts = packet.pts + round(behind * 48_000)
        return packet

    path = encode(tmp_path / "a", "webm", "libopus", 48_000, change=stall)
    clean = encode(tmp_path / "b", "webm", "libopus", 48_000)
    np.testing.assert_array_equal(audio.read(path).samples, audio.read(clean).samples)


def test_ogg_that_breaks_off_states_no_length_and_is_noted(tmp_path):
    path = encode(tmp_path / "a.opus", "ogg", "libopus")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert "its end may be missing" in notes(path)


def test_a_gap_is_noted_from_a_warm_cache_too_and_only_for_its_segments(tmp_path, monkeypatch):
    path = with_gap(tmp_path / "a.webm")
    cold = features([path], Crossings()).notes
    assert "a.webm (1.50 s of silence put at 2.0" in cold[0]
    said = notes(audio.Segment(path, 0, 1), audio.Segment(path, 3, 5))
    assert "@3-5 (0.5" in said and "@0-1" not in said
    monkeypatch.delattr(audio.Reader, "take")
    assert features([path], Crossings()).notes == cold


def test_a_gap_in_a_joined_utterance_is_noted_every_time(tmp_path):
    recording = Recording("a", with_gap(tmp_path / "a.webm"), "ann", "anger")
    for _ in range(2):
        corpus = Corpus("toy", "speech", (recording,))
        joined = join_utterances(corpus, points={"anger": [1, -1]}, seconds=9, seed=0)
        assert "a.webm (1.50 s of silence" in joined.notes[-1]


def test_a_name_that_is_not_utf8_is_spelled_out(tmp_path):
    try:
        write_tone(tmp_path / "a.wav").rename(tmp_path / os.fsdecode(b"caf\xe9.wav"))
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    assert features([tmp_path], Crossings()).table.file[0].endswith(r"caf\xe9.wav")
