import sys

import numpy as np
import pandas as pd
import pytest
import scipy.signal

from jaxemo.audio import Audio
from jaxemo.errors import JaxemoError
from jaxemo.features.opensmile import OpenSmile
from jaxemo.features.paralinguistic import Paralinguistic
from jaxemo.features.paralinguistic.extractor import DESCRIPTORS, VOICED_DESCRIPTORS, descriptors
from jaxemo.features.paralinguistic.frames import RATE
from tests.features.paralinguistic.voices import steady


@pytest.fixture(scope="module")
def opensmile():
    return pytest.importorskip("opensmile")


@pytest.fixture(scope="module")
def theirs(opensmile, utterances):
    """openSMILE's descriptors of each utterance, under our names."""
    smile = opensmile.Smile(opensmile.FeatureSet.IS10, opensmile.FeatureLevel.LowLevelDescriptors)
    names = [*DESCRIPTORS, *VOICED_DESCRIPTORS]
    return [smile.process_signal(each.samples, RATE).set_axis(names, axis=1) for each in utterances]


def beside(theirs, signals):
    """Returns our descriptors and theirs, frame by frame."""
    # Its frame t starts at t hundredths of a second, and ours 120 samples earlier.
    ours = [
        descriptors(Audio(np.pad(samples, (40, 0)), RATE))[0].smoothed().values[1 : len(their) + 1]
        for samples, their in zip(signals, theirs, strict=True)
    ]
    return pd.DataFrame(np.vstack(ours), columns=DESCRIPTORS), pd.concat(theirs, ignore_index=True)


def test_our_descriptors_follow_opensmile_frame_by_frame(theirs, utterances):
    """Jitter and shimmer are defined otherwise, and are held to voices with known amounts."""
    ours, theirs = beside(theirs, [each.samples for each in utterances])
    least = {name: 0.999 for name in DESCRIPTORS if name.startswith(("mfcc", "mel"))}
    for name in least:
        assert (ours[name] - theirs[name]).abs().median() < 0.005 * theirs[name].std(), name
    least |= {f"lsf{k}": 0.9 for k in range(5)}
    least["loudness"] = 0.8  # 0.82: only the first sample of a frame enters theirs
    least["voicing"] = 0.6  # 0.67: ours is from the autocorrelation, and theirs from subharmonics
    least["f0_envelope"] = 0.7  # 0.74: the two hold other values through unvoiced frames
    assert set(DESCRIPTORS) - set(least) == {"lsf5", "lsf6", "lsf7"}  # see the next test
    for name, bound in least.items():
        assert ours[name].corr(theirs[name]) > bound, name
    assert ours.f0_envelope.corr(theirs.f0_envelope[theirs.f0 > 0]) > 0.9


def test_all_line_spectral_frequencies_follow_opensmile_on_the_band_that_it_keeps(
    theirs, utterances
):
    """Its values are those of a spectrum that ends at 4.3 kHz. Ours reaches 5.5 kHz."""
    low_pass = scipy.signal.firwin(401, 4300, fs=RATE)
    ours, theirs = beside(theirs, [np.convolve(e.samples, low_pass, "same") for e in utterances])
    for name in (f"lsf{k}" for k in range(8)):
        assert ours[name].corr(theirs[name]) > 0.95, name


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
