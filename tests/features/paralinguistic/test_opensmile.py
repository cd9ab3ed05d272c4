import sys

import numpy as np
import pytest

from jaxemo.audio import Audio
from jaxemo.errors import JaxemoError
from jaxemo.features.opensmile import OpenSmile
from jaxemo.features.paralinguistic import Paralinguistic
from jaxemo.features.paralinguistic.extractor import DESCRIPTORS, descriptors
from jaxemo.features.paralinguistic.frames import RATE
from tests.features.paralinguistic.voices import steady


@pytest.fixture(scope="module")
def opensmile():
    return pytest.importorskip("opensmile")


def test_our_descriptors_follow_opensmile_frame_by_frame(opensmile, utterances):
    smile = opensmile.Smile(opensmile.FeatureSet.IS10, opensmile.FeatureLevel.LowLevelDescriptors)
    ours, theirs = [], []
    for each in utterances:
        theirs.append(smile.process_signal(each.samples, RATE).to_numpy()[:, : len(DESCRIPTORS)])
        # Its frame t starts at t hundredths of a second, and ours 120 samples earlier.
        delayed = Audio(np.pad(each.samples, (40, 0)), RATE)
        ours.append(descriptors(delayed)[0].smoothed().values[1 : len(theirs[-1]) + 1])
    columns = zip(DESCRIPTORS, np.vstack(ours).T, np.vstack(theirs).T, strict=True)
    for name, our, their in columns:
        if name.startswith(("mfcc", "mel")):
            assert np.median(np.abs(our - their)) < 0.005 * their.std(), name
            assert np.corrcoef(our, their)[0, 1] > 0.999, name
        elif name in ("lsf0", "lsf1", "lsf2", "lsf3", "lsf4"):
            assert np.corrcoef(our, their)[0, 1] > 0.9, name


def test_our_columns_are_in_the_order_of_opensmile(opensmile, utterances):
    extractors = Paralinguistic(), OpenSmile()
    ours, theirs = (np.array([x.per_utterance(each) for each in utterances]) for x in extractors)
    for column, name in enumerate(Paralinguistic().names("utterance")):
        if name.startswith("mel3_") and "delta" not in name:
            assert np.corrcoef(ours[:, column], theirs[:, column])[0, 1] > 0.8, name
    places = [Paralinguistic().names("utterance").index(n) for n in ("mel3_delta_sd", "f0_q2")]
    names = [OpenSmile().names("utterance")[place] for place in places]
    assert names == ["logMelFreqBand_sma_de[3]_stddev", "F0final_sma_quartile2"]


def test_seconds_average_the_pitch_over_voiced_frames(opensmile):
    clip = Audio(np.pad(steady(200, 1.5), (0, 3 * RATE // 2)), RATE)
    f0 = OpenSmile().per_second(clip)[:, OpenSmile().names("second").index("F0final_sma_mean")]
    assert f0 == pytest.approx([200, 200, 0], rel=0.05)


@pytest.mark.parametrize("samples", [np.ones(1), np.zeros(9000), 9 * steady(150)])
def test_odd_audio_gives_finite_values(opensmile, samples):
    clip = Audio(samples.astype(np.float32), 44100)
    assert np.isfinite(OpenSmile().per_utterance(clip)).all()
    assert np.isfinite(OpenSmile().per_second(clip)).all()


def test_without_the_package_the_message_names_the_extra_and_the_licence(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensmile", None)
    with pytest.raises(JaxemoError, match=r"jaxemo\[opensmile\].*Research License"):
        OpenSmile()
