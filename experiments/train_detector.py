"""Trains the bundled detector of speech, music and noise.

JAXEMO_DATA=... python -m experiments.train_detector
"""

import argparse
import os
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import optax

from experiments import scenes
from jaxemo.features.activity import frames, network
from jaxemo.progress import track
from jaxemo.training import trainer

BATCH = 8
CHECKED = 128  # scenes that choose the epoch


class Examples(NamedTuple):
    """Arrays of (scenes, frames, ...)."""

    bands: np.ndarray
    cues: np.ndarray
    clips: np.ndarray
    kinds: np.ndarray


def examples(material: scenes.Material, rng: np.random.Generator, count: int) -> Examples:
    """Describes new scenes. Some are cut into short clips, as files of one word are."""
    describe, rows = jax.jit(frames.describe), []
    for _ in track(range(count), "Mixing scenes", count):
        samples, kinds = scenes.scene(material, rng)
        lengths = rng.integers(18, rng.choice([50, 150, 2000], p=[0.12, 0.13, 0.75]), 15)
        clips = np.searchsorted(lengths.cumsum(), np.arange(scenes.FRAMES)).astype(np.int8)
        bands, cues = describe(frames.cut_frames(samples), clips)
        rows.append((np.float16(bands), np.float16(cues), clips, np.int8(kinds)))
    return Examples(*map(np.stack, zip(*rows, strict=True)))


def recoloured(key: jax.Array, bands: jax.Array) -> jax.Array:
    """Gives (scenes, frames, bands) another smooth frequency response in each epoch."""
    waves = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, frames.BANDS)))
    sizes = jax.random.normal(key, (len(bands), 1, 6)) * np.array([4, 3, 2, 1.5, 1, 1])
    return bands + sizes @ waves


def train(key: jax.Array, data: Examples, epochs: int) -> trainer.Trained:
    """Fits the network on all but the first `CHECKED` scenes."""
    model, data = network.Network(), jax.device_put(data)

    def loss(parameters, rows, key=None):
        bands, cues, clips, kinds = (each[rows] for each in data)
        bands = bands.astype(float) if key is None else recoloured(key, bands.astype(float))
        logits = jax.vmap(model.apply, (None, 0, 0, 0))(parameters, bands, cues, clips)
        return optax.softmax_cross_entropy(logits, 0.99 * jax.nn.one_hot(kinds, 3) + 0.0033).mean()

    rows = np.arange(len(data.kinds))
    steps = epochs * ((len(rows) - CHECKED) // BATCH)
    rate = optax.warmup_cosine_decay_schedule(0, 6e-3, steps // 25, steps)
    optimiser = optax.contrib.muon(rate, weight_decay=0.02)
    first_key, fit_key = jax.random.split(key)
    first = jax.jit(model.init)(first_key, data.bands[0].astype(float), data.cues[0], data.clips[0])
    return trainer.fit(
        fit_key,
        first,
        loss,
        optimiser,
        trainer.minibatches(rows[CHECKED:], BATCH),
        lambda parameters: loss(parameters, rows[:CHECKED]),
        epochs=epochs,
    )


def main() -> None:
    """Writes the weights."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=16_000)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--out", type=Path, default=network.WEIGHTS)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    data = examples(scenes.gather(Path(os.environ["JAXEMO_DATA"]), rng), rng, options.scenes)
    trained = train(jax.random.key(0), data, options.epochs)
    print("Training and validation losses:", trained.history, sep="\n")
    network.save(trained.weights, options.out)


if __name__ == "__main__":
    main()
