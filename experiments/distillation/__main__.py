"""Prunes whisper-small, and distils it into the encoder of `features=distilled`.

    JAXEMO_DATA=... python -m experiments.distillation WORK [--out FOLDER]

WORK takes about 8 GB: the teacher's states, and the student after each round. Run the same command
again to go on from where it stopped. `experiments.allowed` lists the sound.
"""

import argparse
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import flax.serialization
import jax
import numpy as np
import optax

from experiments.distillation import lessons, pruning, student
from experiments.distillation.lessons import LAYERS, TEACHER, Lesson
from experiments.distillation.student import STUDENT, Row
from jaxemo.features.pretrained.encoder import Parameters
from jaxemo.features.pretrained.hub import BUNDLED
from jaxemo.features.whisper import Whisper
from jaxemo.output.files import atomic
from jaxemo.training import Batches, descend

ROUNDS, BATCHES, ROWS = 75, 100, 3  # a round has so many batches, each of so many rows of 10 s
PEAK_RATE, WARMUP = 6e-4, 150
PRUNING_ROWS = 160
HELD_OUT = 200  # one lesson in so many


class Progress(NamedTuple):
    """The student and its optimiser's state, after so many rounds."""

    parameters: Parameters
    state: optax.OptState
    rounds: int


def optimiser(steps: int) -> optax.GradientTransformation:
    """Returns Adam with a rate that rises quickly, and then falls in a straight line to 0."""
    rate = optax.join_schedules(
        [
            optax.linear_schedule(0, PEAK_RATE, WARMUP),
            optax.linear_schedule(PEAK_RATE, 0, steps - WARMUP),
        ],
        [WARMUP],
    )
    return optax.adam(rate, b2=0.98)


def pruned_teacher(taught: Sequence[Lesson]) -> Parameters:
    """Returns the student's first parameters, from what the whole teacher does at its rate."""
    teacher, rng = Whisper(TEACHER, LAYERS), np.random.default_rng(0)
    sizes = teacher.encoder
    whole = STUDENT.clone(channels=sizes.channels, heads=sizes.heads, hidden=sizes.hidden)
    rows = (student.as_row(each, rng) for each in student.deal(taught, rng)[:PRUNING_ROWS])
    network = dataclasses.replace(teacher.network, encoder=whole)
    moments = pruning.input_moments(network, teacher.parameters, rows)
    return pruning.pruned(teacher.parameters, moments, STUDENT)


def endless_rows(taught: Sequence[Lesson]) -> Iterator[list[Lesson]]:
    """Yields the lessons of each row, epoch after epoch, in the same order in every run."""
    for epoch in itertools.count():
        yield from student.deal(taught, np.random.default_rng([1, epoch]))


def batches_of(rows: Sequence[list[Lesson]], seed: int) -> Batches:
    """Returns what the student hears of the rows, in batches of `ROWS`."""
    rng = np.random.default_rng([2, seed])
    heard = [student.as_row(each, rng) for each in rows[: len(rows) // ROWS * ROWS]]
    data = Row(*(np.stack(e).reshape(-1, ROWS, *e[0].shape) for e in zip(*heard, strict=True)))
    return Batches(data, np.ones(len(data.floor), np.float32))


def distil(taught: Sequence[Lesson], saved: Path, rounds: int) -> Parameters:
    """Trains the student, from a file of its `Progress` if there is one, and keeps that file."""
    held_out, taught = taught[::HELD_OUT], [e for at, e in enumerate(taught) if at % HELD_OUT]
    spread = np.concatenate([each.states for each in held_out], dtype=np.float32).std(axis=0)
    loss, adam = functools.partial(student.loss, spread=spread), optimiser(rounds * BATCHES)
    train = jax.jit(functools.partial(descend, loss=loss, optimiser=adam), donate_argnums=(1, 2))
    checks, key = batches_of(student.deal(held_out, np.random.default_rng(0)), 0), jax.random.key(0)
    validate = jax.jit(lambda p, rows: jax.lax.map(lambda each: loss(p, each, key), rows).mean())

    progress = _resumed(saved, adam) or _started(pruned_teacher(taught), adam)
    size = BATCHES * ROWS
    rows = list(itertools.islice(endless_rows(taught), rounds * size))

    def hear(number: int) -> Batches:
        return batches_of(rows[number * size :][:size], number + 1)

    with ThreadPoolExecutor(1) as listener:
        coming = listener.submit(hear, progress.rounds)
        for number in range(progress.rounds, rounds):
            batches, coming = coming.result(), listener.submit(hear, (number + 1) % rounds)
            parameters, state, mean = train(key, progress.parameters, progress.state, [batches])
            progress = Progress(parameters, state, number + 1)
            with atomic(saved) as draft:
                draft.write_bytes(flax.serialization.to_bytes(progress))
            checked = validate(parameters, checks.data)
            print(f"Round {number + 1}: loss {mean:.4f}, held out {checked:.4f}", flush=True)
    return progress.parameters


def _started(parameters: Parameters, adam: optax.GradientTransformation) -> Progress:
    return Progress(parameters, adam.init(parameters), 0)


def _resumed(saved: Path, adam: optax.GradientTransformation) -> Progress | None:
    if not saved.exists():
        return None
    stored: Any = flax.serialization.msgpack_restore(saved.read_bytes())
    return flax.serialization.from_state_dict(_started(stored["parameters"], adam), stored)


def main() -> None:
    """Writes the encoder."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--out", type=Path, default=BUNDLED["distilled-1"])
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    asked = parser.parse_args()
    taught = lessons.prepare(asked.work / "lessons")
    student.save(distil(taught, asked.work / "student.msgpack", asked.rounds), asked.out)


if __name__ == "__main__":
    main()
