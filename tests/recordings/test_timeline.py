"""The pictures, the copies of the sound, and the pages in a real browser."""

import base64
import io
import os
import shutil
import tracemalloc
from pathlib import Path

import av
import matplotlib.image
import numpy as np
import pandas as pd
import pytest
import soundfile
from bs4 import BeautifulSoup

from jaxemo import audio
from jaxemo.errors import JaxemoError
from jaxemo.recordings import timeline
from jaxemo.recordings.timeline_sound import sounds
from tests.recordings import voices

RATE = 8000
ODD_LABEL = "</script><img src=x onerror=\"document.title='ran'\"> $x^$"
ODD_FILE = "<b>a&b #1?'%20\\xe9.wav"
# Each is a tone, by whose pitch the browser's sound is known.
STRETCHES = [
    (0, 1.0, 1.6, "anger", 0.9, 0.1, 0.8, -0.6, 400),
    (1, 1.2, 1.9, ODD_LABEL, 0.3, 0.7, -0.2, 0.1, 900),
    (0, 1.7, 2.4, ODD_LABEL, 0.2, 0.8, 0.1, 0.3, 1500),
    (0, 190.0, 190.6, "anger", 0.55, 0.45, 0.4, -0.1, 2200),
]
COLUMNS = ["channel", "start", "end", "label", "p_anger", f"p_{ODD_LABEL}", "arousal", "valence"]
FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"
# Notes the pitch of whatever is loud in the players' sound, to the nearest 100 Hz.
LISTEN = """() => {
  const context = new AudioContext();
  const analyser = new AnalyserNode(context, {smoothingTimeConstant: 0});
  for (const each of document.querySelectorAll("audio")) {
    context.createMediaElementSource(each).connect(analyser);
  }
  const levels = new Float32Array(analyser.frequencyBinCount);
  window.pitches = new Set();
  setInterval(() => {
    analyser.getFloatFrequencyData(levels);
    levels.forEach((level, bin) => level > -30 && pitches.add(
      100 * Math.round(bin * context.sampleRate / analyser.fftSize / 100)));
  }, 10);
}"""


def write_call(path, seconds=200):
    samples = np.zeros((seconds * RATE, 2))
    for channel, start, end, *_, hertz in STRETCHES:
        at = np.arange(round(start * RATE), round(end * RATE))
        samples[at, channel] = 0.5 * np.sin(2 * np.pi * hertz * at / RATE)
    soundfile.write(path, samples, RATE, "ULAW", format="AU")  # which no browser plays


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The pages of a call and of a silent file, after they were moved and the audio deleted."""
    work = tmp_path_factory.mktemp("work")
    paths = {"call.wav": work / "call.wav", ODD_FILE: work / os.fsdecode(b"<b>a&b #1?'%20\xe9.wav")}
    write_call(paths["call.wav"])
    soundfile.write(os.fsencode(paths[ODD_FILE]), np.zeros(40), RATE)
    rows = [("call.wav", *each[:-1]) for each in STRETCHES]
    rows.append((ODD_FILE, None, 0, None, "silence", *[np.nan] * 4))
    table = pd.DataFrame(rows, columns=["file", *COLUMNS]).astype({"channel": "Int64"})
    with timeline.claim(work / "plots", paths) as draw:
        draw(table)
    moved = (work / "plots").rename(tmp_path_factory.mktemp("moved") / "plots")
    shutil.rmtree(work)
    return moved


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture
def page(browser, folder):
    """The call's page, which must raise nothing and ask for nothing from elsewhere."""
    page, errors, requests = browser.new_page(offline=True), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "call.html").as_uri())
    yield page
    page.close()
    assert not errors and all(each.startswith(("file:", "blob:", "data:")) for each in requests)


def stops_at(page, seconds):
    page.wait_for_function(
        "end => [...document.querySelectorAll('audio')].every("
        "each => each.paused && Math.abs(each.currentTime - end) < 0.01)",
        arg=seconds,
    )


def test_a_click_plays_that_stretch_of_that_channel(page):
    page.evaluate(LISTEN)
    for place in (3, 1):
        page.evaluate("pitches.clear()")
        page.locator("#sheet button").nth(place).click()
        stops_at(page, STRETCHES[place][2])
        assert page.evaluate("[...pitches]") == [STRETCHES[place][-1]]
        page.wait_for_timeout(100)  # for the analyser to empty
    assert page.inner_text("#detail p") == f"{ODD_LABEL}, channel 1, 0:01.2 to 0:01.9"
    assert page.locator("#detail .number").all_inner_texts() == ["30%", "70%", "-0.20", "0.10"]


def test_the_keyboard_steps_zooms_and_reaches_the_lists(page):
    assert page.locator("ol .number").all_inner_texts() == ["90%", "80%", "55%", "70%"]
    page.get_by_text("Show all").focus()
    for key in ("Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert page.locator(":focus").get_attribute("aria-label").endswith("0:01.2 to 0:01.9")
    width = page.locator(":focus").bounding_box()["width"]
    page.keyboard.press("+")
    assert page.locator(":focus").bounding_box()["width"] == pytest.approx(2 * width, abs=1)
    for key in ("Tab", "Tab", "Tab", "Enter"):  # the least certain, which is out of view
        page.keyboard.press(key)
    stops_at(page, 190.6)
    assert 0 < page.locator("[aria-current]").bounding_box()["x"] < page.viewport_size["width"]


def test_names_stay_text_and_the_index_leads_to_each_page(page):
    assert page.title() == "call.wav" and ODD_LABEL in page.inner_text(".legend")
    page.get_by_text("All recordings").click()
    page.get_by_role("link", name=ODD_FILE).click()
    assert page.inner_text("h1") == ODD_FILE and "no speech" in page.inner_text("h1 + p")


def test_the_picture_has_the_class_at_its_time(folder):
    pixels = (255 * matplotlib.image.imread(folder / "call.png")[..., :3]).round()
    upper = pixels[: len(pixels) // 2]
    columns = np.flatnonzero((upper == (0xD5, 0x5E, 0)).all(axis=2).any(axis=0)) / pixels.shape[1]
    assert columns.min() < 0.1 and columns.max() > 0.9 and len(columns) < 12


def test_the_copy_and_the_outline_keep_the_times_and_the_channels(tmp_path):
    write_call(tmp_path / "call.wav")
    found = sounds(tmp_path / "call.wav", None, [1, None], tmp_path)
    for channel, edges in {1: [1.2, 1.9], None: [1.0, 190.6]}.items():
        samples, rate = soundfile.read(found[channel].mp3)
        loud = np.flatnonzero(abs(samples) > 0.1)[[0, -1]] / rate
        outlined = np.flatnonzero(found[channel].peaks > 60)[[0, -1]] / 100
        np.testing.assert_allclose([loud, outlined], [edges, edges], atol=0.02)


@pytest.mark.parametrize("tracks", [[1], [0, 1]])
def test_a_page_holds_the_tracks_that_were_labelled(tmp_path, tracks):
    pitches, time = [400, 1500], np.arange(voices.RATE) / voices.RATE
    tones = [0.5 * np.sin(2 * np.pi * each * time) for each in pitches]
    paths = {"film.mka": voices.write_tracks(tmp_path / "film.mka", tones)}
    rows = {"track": tracks, "channel": None, "start": 0.0, "end": None, "label": "calm"}
    with timeline.claim(tmp_path, paths) as draw:
        draw(pd.DataFrame({"file": "film.mka", **rows}))
    players = BeautifulSoup((tmp_path / "film.html").read_bytes(), "html.parser").select("audio")
    for player, track in zip(players, tracks, strict=True):
        samples, rate = soundfile.read(io.BytesIO(base64.b64decode(player.script.string)))
        loudest = abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
        assert loudest == pytest.approx(pitches[track], abs=5)


def test_a_long_recording_is_not_held(tmp_path):
    with av.open(tmp_path / "call.g722", "w") as file:
        stream = file.add_stream("g722", 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 16000 * 240), np.int16), "s16", "mono")
        frame.rate = 16000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    tracemalloc.start()
    (sound,) = sounds(tmp_path / "call.g722", None, [None], tmp_path).values()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 16000 * 240 / 5 and audio.duration(sound.mp3) == pytest.approx(240, abs=0.2)


def test_a_lost_recording_costs_only_its_own_page_and_no_users_file_is_replaced(tmp_path):
    paths = {name: tmp_path / name for name in ("a.wav", "gone.wav")}
    soundfile.write(paths["a.wav"], np.zeros(RATE), RATE)
    table = pd.DataFrame({"file": list(paths), "channel": None, "start": 0.0, "end": 1.0})
    with pytest.raises(JaxemoError, match=r"gone\.wav"), timeline.claim(tmp_path, paths) as draw:
        draw(table.assign(label="calm", p_calm=0.6, p_tense=0.4))
    assert {each.name for each in tmp_path.glob("*.html")} == {"a.html", "index.html"}
    Path(tmp_path / "gone.png").write_text("mine")
    with pytest.raises(JaxemoError, match="which jaxemo did not write"):
        timeline.claim(tmp_path, paths).__enter__()
