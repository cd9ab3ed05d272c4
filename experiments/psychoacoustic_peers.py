"""The psychoacoustic features by other packages, for the tests and the benchmark to compare with.

Each function imports its own package, since not all of them install everywhere.
"""

import numpy as np

from jaxemo.audio import Audio, resample
from jaxemo.features.dsp import FULL_SCALE_DB, pressure_gain

_MOSQITO_RATE = 48_000
_ESSENTIA_RATE = 44_100


def mosqito_loudness_and_sharpness(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """Returns the loudness of ISO 532-1 every 2 ms, and Aures' sharpness of it."""
    from mosqito import sq_metrics

    sone, pattern, *_ = sq_metrics.loudness_zwtv(_pascals(audio), _MOSQITO_RATE)
    return sone, sq_metrics.sharpness_din_from_loudness(sone, pattern, "aures")


def mosqito_roughness(audio: Audio) -> np.ndarray:
    """Returns Daniel and Weber's roughness every 100 ms."""
    from mosqito import sq_metrics

    return sq_metrics.roughness_dw(_pascals(audio), _MOSQITO_RATE, overlap=0.5)[0]


def essentia_melody(audio: Audio) -> np.ndarray:
    """Returns Melodia's pitch in Hz every 128 samples at 44.1 kHz, or 0."""
    from essentia import standard

    samples = standard.EqualLoudness()(resample(audio, _ESSENTIA_RATE).samples)
    return standard.PredominantPitchMelodia(frameSize=2048, hopSize=128)(samples)[0]


def essentia_flux_and_centroid(audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """Returns both for the power spectra of 2048 samples, every 1024."""
    from essentia import standard

    spectrum, flux = standard.PowerSpectrum(), standard.Flux()
    centroid = standard.Centroid(range=_ESSENTIA_RATE / 2)
    spectra = [spectrum(frame) for frame in _hann_frames(audio, 2048)]
    return np.array([flux(s) for s in spectra]), np.array([centroid(s) for s in spectra])


def essentia_dissonance(audio: Audio) -> np.ndarray:
    """Returns Essentia's own measure of beating partials, for 4096 samples, every 1024."""
    from essentia import standard

    spectrum, measure = standard.Spectrum(), standard.Dissonance()
    peaks = standard.SpectralPeaks(maxPeaks=64, minFrequency=20, maxFrequency=16_000)
    return np.array([measure(*peaks(spectrum(frame))) for frame in _hann_frames(audio, 4096)])


def librosa_beats(audio: Audio) -> np.ndarray:
    """Returns the times of the beats, found at librosa's usual rate."""
    import librosa

    return librosa.beat.beat_track(y=resample(audio, 22_050).samples, units="time")[1]


def praat_sound(audio: Audio):
    """Returns a recording as parselmouth holds it."""
    import parselmouth

    return parselmouth.Sound(audio.samples.astype(float), audio.rate)


def praat_syllables(audio: Audio) -> np.ndarray:
    """Returns the times of De Jong and Wempe's syllable nuclei, by Praat's own commands."""
    from parselmouth.praat import call

    sound = praat_sound(audio)
    intensity = sound.to_intensity(50)
    level, times = intensity.values[0], intensity.xs()
    threshold = np.quantile(level, 0.99) - 25
    pauses = call(intensity, "To TextGrid (silences)", threshold - level.max(), 0.3, 0.1, "", "s")
    f0 = sound.to_pitch_ac(0.02, 30, 4, False, 0.03, 0.25, 0.01, 0.35, 0.25, 450)

    def spoken(time: float) -> bool:
        interval = call(pauses, "Get interval at time", 1, time)
        sounding = call(pauses, "Get label of interval", 1, interval) == "s"
        return sounding and f0.get_value_at_time(time) > 0

    inner = np.arange(1, len(level) - 1)
    peaks = inner[level[inner] > np.maximum(level[:-2], level[2:]).clip(threshold)]
    dips = level[peaks] - np.minimum.reduceat(level, peaks)
    return np.array([time for time in times[peaks[:-1][dips[:-1] > 2]] if spoken(time)])


def praat_prosody_inputs(audio: Audio):
    """Does the analyses that Prosogram asks of Praat, but not its script. Returns F0."""
    from parselmouth.praat import call

    sound = praat_sound(audio)
    median = call(sound.to_pitch(0.01, 65, 800), "Get quantile", 0, 0, 0.5, "Hertz")
    sound.to_intensity(100, 0.005)
    call(sound, "Filter (pass Hann band)", 300, 3500, 100).to_intensity(100, 0.005)
    return sound.to_pitch(0.005, max(50, median / 2), min(1000, median * 2**1.5))


def _pascals(audio: Audio) -> np.ndarray:
    samples = resample(audio, _MOSQITO_RATE).samples.astype(float)
    return samples * pressure_gain(FULL_SCALE_DB) * 20e-6


def _hann_frames(audio: Audio, size: int) -> np.ndarray:
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(resample(audio, _ESSENTIA_RATE).samples, size)
    return frames[::1024] * (2 * window / window.sum())
