"""What happens to sound on its way into a file: noise, rooms, the telephone line and codecs.

Each function maps samples at `RATE` to as many, and draws what it needs from a generator.
"""

import io

import av
import numpy as np
import scipy.signal
import soxr

RATE = 16_000


def coloured_noise(length: int, rng: np.random.Generator, slope: float) -> np.ndarray:
    """Returns noise of RMS 1 whose power falls as frequency ** -slope: 0 is white, and 1 pink."""
    hertz = np.fft.rfftfreq(length, 1 / RATE).clip(50)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * hertz ** (-slope / 2), length)
    return noise / noise.std()


def with_noise(samples: np.ndarray, rng: np.random.Generator, snr: float = 15) -> np.ndarray:
    """Adds white to brown noise, so many dB under the RMS."""
    noise = coloured_noise(len(samples), rng, rng.uniform(0, 2))
    return samples + noise * samples.std() * 10 ** (-snr / 20)


def in_room(samples: np.ndarray, rng: np.random.Generator, rt60: float = 0.5) -> np.ndarray:
    """Adds a diffuse echo that is as strong as the direct sound and falls 60 dB in ``rt60`` s."""
    times = np.arange(round(rt60 * RATE)) / RATE
    response = rng.normal(size=len(times)) * 10 ** (-3 * times / rt60) * (times > 0.003)
    response /= np.linalg.norm(response)
    response[0] = 1
    return scipy.signal.fftconvolve(samples, response)[: len(samples)] / np.sqrt(2)


def from_afar(
    samples: np.ndarray, rng: np.random.Generator, rt60: float, direct: float
) -> np.ndarray:
    """Adds reflections and an echo that grows dull, ``direct`` dB under the direct sound."""
    times = np.arange(round(0.8 * rt60 * RATE)) / RATE
    noise, decay = rng.normal(size=len(times)), 10 ** (-3 * times / rt60)
    low = scipy.signal.lfilter([0.4], [1, -0.6], noise)
    response = low * decay + (noise - low) * decay ** rng.uniform(1, 2.5)
    response[: rng.integers(30, 300)] = 0
    response[rng.integers(20, 700, 8)] += rng.normal(0, rng.uniform(0, 8), 8)
    response *= 10 ** (-direct / 20) / np.linalg.norm(response)
    response[0] = 1
    response = (response / np.linalg.norm(response)).astype(samples.dtype)
    return scipy.signal.fftconvolve(samples, response)[: len(samples)]


def by_telephone(samples: np.ndarray) -> np.ndarray:
    """Keeps 300 to 3400 Hz, at 8 kHz and in 8 bits of mu-law."""
    band = scipy.signal.butter(4, (300, 3400), "bandpass", fs=RATE, output="sos")
    narrow = soxr.resample(scipy.signal.sosfilt(band, samples), RATE, 8000)
    peak = 2 * np.abs(narrow).max() + 1e-12
    codes = np.round(127 * np.log1p(255 * np.abs(narrow) / peak) / np.log(256))
    narrow = np.sign(narrow) * peak * (256 ** (codes / 127) - 1) / 255
    return _as_long(soxr.resample(narrow, 8000, RATE), samples)


def through_opus(samples: np.ndarray, bit_rate: int = 12_000) -> np.ndarray:
    """Encodes and decodes, as a call over the internet does."""
    peak = 2 * np.abs(samples).max() + 1e-12
    frame = av.AudioFrame.from_ndarray(np.float32(samples[None] / peak), "flt", "mono")
    frame.rate = RATE
    with av.open(file := io.BytesIO(), "w", "ogg") as container:
        stream = container.add_stream("libopus", RATE, {"compression_level": "2"}, layout="mono")
        stream.bit_rate = bit_rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with av.open(io.BytesIO(file.getvalue())) as container:
        decoded = np.hstack([each.to_ndarray()[0] for each in container.decode(audio=0)])
    return _as_long(peak * soxr.resample(decoded, 48_000, RATE), samples)


def at_random(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Applies one or more of a room, noise, and the telephone or a codec, in that order."""
    room, noise, line = (rng.integers(1, 8) >> np.arange(3)) & 1
    if room:
        samples = in_room(samples, rng, rng.uniform(0.15, 0.8))
    if noise:
        samples = with_noise(samples, rng, rng.uniform(8, 28))
    if line and rng.random() < 0.7:
        samples = by_telephone(samples)
    elif line:
        samples = through_opus(samples, int(rng.integers(8000, 20_000)))
    return samples


def _as_long(samples: np.ndarray, original: np.ndarray) -> np.ndarray:
    return np.pad(samples, (0, max(0, len(original) - len(samples))))[: len(original)]
