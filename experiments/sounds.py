"""Synthetic sounds that are not speech. Each maps a length and a generator to samples at `RATE`."""

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal

from experiments.degradations import RATE, coloured_noise

Rng = np.random.Generator

# Dial, ringing and busy tones of several countries, and a fax's, in Hz.
_LINE_TONES = [(350, 440), (440, 480), (480, 620), (425,), (400, 450), (400,), (1100,), (2100,)]


def between(rng: Rng, low: float, high: float) -> float:
    """Draws a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(length: int, rng: Rng, hertz: float) -> np.ndarray:
    """Returns a curve of SD about 1 that turns so many times a second."""
    knots = rng.normal(size=int(length / RATE * hertz) + 3)
    return np.interp(np.arange(length) * (hertz / RATE) + rng.random(), range(len(knots)), knots)


def equalised(samples: np.ndarray, rng: Rng, decibels: float) -> np.ndarray:
    """Applies a random frequency response, whose SD is ``decibels``."""
    size = scipy.fft.next_fast_len(len(samples), real=True)
    knots = np.geomspace(300, 8300, rng.integers(3, 20)) - 300
    gains = 10 ** (rng.normal(0, decibels, len(knots)) / 20)
    response = np.interp(np.fft.rfftfreq(size, 1 / RATE), knots, gains).astype(np.float32)
    spectrum = scipy.fft.rfft(np.float32(samples), size)
    return scipy.fft.irfft(spectrum * response, size)[: len(samples)]


def hiss(length: int, rng: Rng) -> np.ndarray:
    """Steady noise, from blue to brown."""
    noise = coloured_noise(length, rng, rng.uniform(-0.5, 2.5))
    return equalised(noise, rng, rng.choice([0, 0, 4, 10]))


def wind(length: int, rng: Rng) -> np.ndarray:
    """Bands of noise that swell apart from each other, as wind, surf and traffic do."""
    pace, depth = between(rng, 0.3, 14), rng.uniform(0.3, 1.3)
    layers = (_shaped_noise(length, rng) for _ in range(rng.integers(1, 4)))
    return sum(each * np.exp(depth * wander(length, rng, pace)) for each in layers)


def hum(length: int, rng: Rng) -> np.ndarray:
    """The mains, or any other steady buzz."""
    hertz = rng.choice([50, 60, 100, 120, between(rng, 70, 500)])
    return _periodic(np.full(length, hertz), rng)


def engine(length: int, rng: Rng) -> np.ndarray:
    """A motor, fan or drill whose speed drifts."""
    drift = between(rng, 0.005, 0.25) * wander(length, rng, between(rng, 0.2, 1.5))
    hertz = between(rng, 12, 400) * np.exp(drift + 0.01 * rng.random() * wander(length, rng, 60))
    beat = 1 + rng.random() * np.sin(np.cumsum(hertz) * (2 * np.pi / RATE / rng.integers(1, 9)))
    return beat * (_periodic(hertz, rng) + between(rng, 0.05, 2) * _shaped_noise(length, rng))


def line_tone(length: int, rng: Rng) -> np.ndarray:
    """A telephone's tone, steady or in a cadence, or any beep."""
    own = [between(rng, 100, 4000) for _ in range(rng.integers(1, 3))]
    pitches = _LINE_TONES[rng.integers(len(_LINE_TONES))] if rng.random() < 0.6 else own
    tone = _sines(length, pitches)
    if pitches is own and rng.random() < 0.4:
        tone = _periodic(np.full(length, own[0]), rng)
    period, duty = between(rng, 0.12, 4), rng.choice([1, 0.5, rng.uniform(0.15, 0.8)])
    return tone * ((np.arange(length) / RATE / period + rng.random()) % 1 < duty)


def keypad(length: int, rng: Rng) -> np.ndarray:
    """A number being dialled."""
    rows, columns = (697, 770, 852, 941), (1209, 1336, 1477)
    size = int(RATE * rng.uniform(0.05, 0.3))
    keys = [_sines(size, [rng.choice(rows), rng.choice(columns)]) for _ in range(8)]
    return _scattered(length, rng, keys, size / RATE + between(rng, 0.05, 0.5), spread=0)


def siren(length: int, rng: Rng) -> np.ndarray:
    """A wail, an alarm or a sweep."""
    phase = 2 * np.pi * (between(rng, 0.08, 6) * np.arange(length) / RATE + rng.random())
    shape = [np.sin, scipy.signal.sawtooth, scipy.signal.square][rng.integers(3)](phase)
    hertz = between(rng, 400, 2000) * 2 ** (between(rng, 0.15, 2) * shape * rng.choice([-1, 1]))
    return _periodic(hertz, rng) if rng.random() < 0.5 else np.sin(_phase(hertz))


def birds(length: int, rng: Rng) -> np.ndarray:
    """Chirps, squeaks and drips."""
    centre, sizes = between(rng, 900, 5000), (RATE * rng.uniform(0.03, 0.4, 5)).astype(int)
    calls = [
        np.hanning(size) * np.sin(_phase(centre * np.exp(0.2 * wander(size, rng, 15))))
        for size in sizes
    ]
    return _scattered(length, rng, calls, between(rng, 0.1, 1))


def impacts(length: int, rng: Rng) -> np.ndarray:
    """Clicks, keys, rain, steps, knocks and dishes."""
    decay, ringing, events = between(rng, 0.001, 0.15), rng.choice([0, 0.5, 3]), []
    for _ in range(rng.integers(1, 5)):
        size = int(RATE * decay * rng.uniform(4, 8)) + 64
        modes = _sines(size, [between(rng, 80, 6000) for _ in range(rng.integers(1, 7))])
        events.append(
            (_shaped_noise(size, rng) + ringing * modes) * np.exp(-np.arange(size) * 6 / size)
        )
    return _scattered(length, rng, events, between(rng, max(0.02, decay), 1.5))


def breaths(length: int, rng: Rng) -> np.ndarray:
    """Bursts of coloured noise: breathing, rustling and scraping."""
    sizes = (RATE * between(rng, 0.15, 1) * rng.uniform(0.6, 1.4, 3)).astype(int)
    bursts = [
        _shaped_noise(size, rng) * np.sin(np.pi * np.linspace(0, 1, size) ** between(rng, 0.3, 2))
        for size in sizes
    ]
    return _scattered(length, rng, bursts, sizes.mean() / RATE * rng.uniform(1, 3))


def creaks(length: int, rng: Rng) -> np.ndarray:
    """A hinge or a chair: uneven pulses through resonances that, unlike a voice's, stay put."""
    hertz = between(rng, 20, 1200) * np.exp(0.3 * wander(length, rng, between(rng, 0.7, 6)))
    hertz *= np.exp(between(rng, 0.02, 0.3) * wander(length, rng, 150))
    pulses = np.diff(np.cumsum(hertz) // RATE, prepend=0)
    modes = (scipy.signal.iirpeak(between(rng, 200, 6000), 30, fs=RATE) for _ in range(8))
    ringing = sum(scipy.signal.lfilter(*each, pulses) for each in modes)
    return ringing * (wander(length, rng, between(rng, 0.7, 3)) + 0.7).clip(0.001)


NOISES = (hiss, wind, hum, engine, line_tone, keypad, siren, birds, impacts, breaths, creaks)


def melody(length: int, rng: Rng) -> np.ndarray:
    """One instrument that is blown, bowed or plucked, since recorded music has few solos."""
    beat, count = between(rng, 0.11, 0.5), 64
    sizes = (RATE * beat * rng.choice([1, 1, 1, 2, 2, 3, 4], count)).astype(int)
    notes = np.repeat(np.arange(count), sizes)[:length]
    age = (np.arange(length) - (np.cumsum(sizes) - sizes)[notes]) / RATE
    semitones = np.round(np.cumsum(rng.integers(-2, 3, count)).clip(-7, 7) * 12 / 7)[notes]
    semitones += rng.choice([0, 0.1, 0.25]) * np.sin(2 * np.pi * rng.uniform(4.5, 7) * age)
    semitones += rng.choice([0, 0.07]) * wander(length, rng, 12)
    semitones -= rng.choice([0, 0, 0.7]) * np.exp(-age / 0.025)
    hertz = between(rng, 110, 900) * 2 ** (semitones / 12)
    left = sizes[notes] / RATE * rng.uniform(0.7, 1.1) - age
    envelope = (age / between(rng, 0.003, 0.06)).clip(0, 1) * (left / 0.03).clip(0, 1)
    envelope *= np.exp(rng.normal(0, 0.3, count)[notes] - rng.choice([0, 0, 3, 8]) * age)
    bright = envelope ** rng.uniform(1, 3) * _periodic(hertz, rng)
    return equalised(bright + rng.random() * envelope * np.sin(_phase(hertz)), rng, 4)


def cries(length: int, rng: Rng, voice: np.ndarray) -> np.ndarray:
    """Laughs, coughs or barks, which repeat the loudest vowel of an utterance."""
    peak = scipy.ndimage.uniform_filter1d(voice**2, RATE // 10).argmax()
    vowel = np.pad(voice, RATE)[peak + RATE - RATE // 16 :][: RATE // 2]
    is_laugh, breathy = rng.random() < 0.5, whispered(vowel, rng)[: len(vowel)]
    vowel = vowel / vowel.std() + between(rng, 0.1, 4) * breathy / breathy.std()
    speed = between(rng, 1, 1.6) if is_laugh else between(rng, 0.7, 2.2)
    period, bouts = RATE * (rng.uniform(0.15, 0.25) if is_laugh else rng.uniform(0.25, 0.5)), []
    for _ in range(3):
        calls = []
        for number in range(rng.integers(4, 10) if is_laugh else rng.integers(1, 4)):
            age = np.linspace(0, 1, int(period * rng.uniform(0.9, 1.1)))
            pace = speed * rng.uniform(0.94, 1.06) * 0.97**number * (1.1 - 0.3 * age)
            call = np.interp(pace.cumsum(), np.arange(len(vowel)), vowel, right=0)
            calls.append(call * (age / 0.06).clip(0, 1) * np.exp(-7 * age**2) * 0.88**number)
        bouts.append(np.hstack(calls))
    return _scattered(length, rng, bouts, len(bouts[0]) / RATE + between(rng, 0.3, 2))


def whispered(samples: np.ndarray, rng: Rng) -> np.ndarray:
    """Puts noise under a sound's spectral envelope."""
    hertz, _, spectra = scipy.signal.stft(samples, RATE, nperseg=256)
    envelope = np.sqrt(scipy.ndimage.gaussian_filter1d(abs(spectra) ** 2, 1.8, axis=0))
    envelope *= np.minimum(1, hertz / 1000)[:, None] ** 2
    noise = scipy.signal.stft(rng.normal(size=len(samples)), nperseg=256)[2]
    return np.float32(scipy.signal.istft(envelope * noise, nperseg=256)[1])


def _phase(hertz: np.ndarray) -> np.ndarray:
    return np.cumsum(hertz) * (2 * np.pi / RATE)


def _sines(length: int, pitches) -> np.ndarray:
    return np.sin(np.outer(pitches, np.arange(length) * (2 * np.pi / RATE))).sum(axis=0)


def _periodic(hertz: np.ndarray, rng: Rng) -> np.ndarray:
    """A wave of RMS 1 with random harmonics, which follows a pitch."""
    numbers = np.arange(1, np.clip(RATE / 2 // hertz.max(), 1, between(rng, 4, 200)) // 1 + 1)
    sizes = numbers ** -rng.uniform(0.2, 2) * np.exp(rng.normal(0, rng.random(), len(numbers)))
    cycle = np.fft.irfft(np.r_[0, sizes * np.exp(2j * np.pi * rng.random(len(sizes)))], 2**14)
    return cycle[(np.cumsum(hertz) * (2**14 / RATE)).astype(int) % 2**14] / cycle.std()


def _shaped_noise(length: int, rng: Rng) -> np.ndarray:
    noise = equalised(rng.standard_normal(length, np.float32), rng, rng.uniform(4, 16))
    noise = scipy.signal.lfilter([1], [1, -rng.choice([0, 0.8, 0.97])], noise)
    return noise / noise.std()


def _scattered(length: int, rng: Rng, events: list, seconds: float, spread=0.5) -> np.ndarray:
    """Repeats events about so many seconds apart, at levels that spread."""
    sound, jitter = np.zeros(length), rng.choice([0.02, 0.3, 0.8]) if spread else 0.1
    start = int(rng.random() * min(RATE * seconds, length / 2))
    while start < length:
        event = events[rng.integers(len(events))][: length - start]
        sound[start : start + len(event)] += event * np.exp(rng.normal(0, spread))
        start += int(RATE * seconds * np.exp(rng.normal(0, jitter))) + 1
    return sound
