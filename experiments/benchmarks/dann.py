"""Twenty seeds of DANN with the default net and training, for equal epochs, on 1000 + 1000 rows.

``dann`` has 88 features, as eGeMAPS has, and ``dann_wide`` the 1582 of the default set, where
matrix products take most of the time. The peer is a loop of the same net in PyTorch with fused
Adam. It gets one process for each core and a share of the seeds, and is scaled up.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from experiments.benchmarks.harness import Timing, in_torch, timed, torch_processes
from jaxemo.models import MLP
from jaxemo.studies.protocol import ADAM
from jaxemo.training import Adaptation, Frames, Training, buckets, map_trials, train
from jaxemo.transfer import DANN

SEEDS, TORCH_SEEDS_PER_CORE, EPOCHS = 20, 3, 30
TRAINED, VALIDATED, UNLABELLED, CLASSES = 800, 200, 1000, 4
PARTS = np.repeat(np.arange(3), (TRAINED, VALIDATED, UNLABELLED))
MODEL, METHOD = MLP(outputs=CLASSES), DANN()
TRAINING = ADAM.replace(loss="cross_entropy", epochs=EPOCHS, patience=EPOCHS)
TOLERANCE = 0.1  # of the mean loss over all epochs, since the peer draws other weights and batches


def measure() -> Iterator[Timing]:
    """Yields both timings."""
    yield _compare("dann", _data(88), target=3)
    yield _compare("dann_wide", _data(1582), target=None)


def _compare(name: str, frames: Frames, target: float | None) -> Timing:
    sequences = [buckets(np.ones(len(PARTS), int), part == PARTS) for part in range(3)]

    def ours(training: Training) -> np.ndarray:
        return map_trials(_trial, np.arange(SEEDS), (frames, sequences, training))

    _, compile_s = timed(lambda: ours(TRAINING.replace(patience=0)))  # which runs no epoch
    losses, ours_s = timed(lambda: ours(TRAINING))
    theirs, seconds = in_torch(_torch, frames)
    if not np.isclose(losses.mean(), theirs, rtol=TOLERANCE):
        raise AssertionError(f"The mean loss is {losses.mean()}, and the peer's {theirs}")
    peer_s = seconds * SEEDS / (min(torch_processes(), SEEDS) * TORCH_SEEDS_PER_CORE)
    return Timing(name, "a loop of the same net in PyTorch", ours_s, peer_s, compile_s, target)


def _data(features: int) -> Any:
    """Returns rows of length 1 around four centres, which the target shifts, and their classes."""
    rng, classes = np.random.default_rng(0), np.arange(len(PARTS)) % CLASSES
    centres = 2 * rng.normal(size=(CLASSES + 1, features)) / np.sqrt(features)
    rows = centres[classes] + np.outer(PARTS == 2, centres[-1])
    rows += rng.normal(size=rows.shape)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return Frames(*(np.asarray(each, np.float32) for each in (rows, np.eye(CLASSES)[classes])))  # type: ignore[arg-type]


def _trial(seed: jax.Array, shared: Any) -> jax.Array:
    frames, (*labelled, unlabelled), training = shared
    adaptation = Adaptation(METHOD.loss, METHOD.warmup, PARTS < 2, unlabelled)
    settings: Any = {"net": MODEL, "training": training, "adaptation": adaptation}
    trained = train(jax.random.key(seed), frames, *labelled, **settings)
    unused = 0 * sum(each.sum() for each in jax.tree.leaves(trained.weights))  # or XLA drops them
    return trained.history[:, 0].mean() + unused


def _torch(frames: Frames) -> tuple[float, float]:
    """Returns the mean training loss, and the seconds that the seeds took."""
    import torch
    from torch.nn import functional

    rows, classes = torch.tensor(frames.inputs), torch.tensor(frames.targets).argmax(1)
    batch, held_out = TRAINING.batch, slice(TRAINED, TRAINED + VALIDATED)
    domains = (torch.arange(2 * batch) >= batch).float()[:, None]

    def perceptron(*sizes: int) -> Any:
        dense = [torch.nn.Linear(*each) for each in itertools.pairwise(sizes)]
        for each in dense:
            torch.nn.init.kaiming_normal_(each.weight, nonlinearity="linear")
            torch.nn.init.zeros_(each.bias)
        return torch.nn.Sequential(*(e for each in dense for e in (each, torch.nn.ReLU())))[:-1]

    def trial(epochs: int) -> float:
        net = perceptron(rows.shape[1], *MODEL.hidden, CLASSES)
        body, head, critic = net[:-1], net[-1], perceptron(MODEL.hidden[-1], METHOD.units, 1)
        weights, betas = [*net.parameters(), *critic.parameters()], (TRAINING.momentum, 0.999)
        optimiser = torch.optim.Adam(weights, TRAINING.learning_rate, betas, fused=True)
        total, lowest, best = 0.0, np.inf, {}
        for epoch in range(epochs):
            source = torch.randperm(TRAINED).view(-1, batch)
            target = torch.randint(TRAINED + VALIDATED, len(rows), source.shape)
            for step, both in enumerate(torch.hstack([source, target])):
                strength = np.tanh(5 * (epoch + step / len(source)) / METHOD.warmup)
                hidden = body(rows[both])
                reversed_ = torch.lerp(hidden.detach(), hidden, -strength * METHOD.weight)
                loss = functional.cross_entropy(head(hidden[:batch]), classes[both[:batch]])
                loss += functional.binary_cross_entropy_with_logits(critic(reversed_), domains)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                total += loss.detach()
            with torch.no_grad():
                error = functional.cross_entropy(net(rows[held_out]), classes[held_out]).item()
            if epoch < METHOD.warmup or error < lowest:
                lowest = error
                best.update({name: each.clone() for name, each in net.state_dict().items()})
        return float(total) / len(source) / epochs

    trial(1)
    losses, seconds = timed(lambda: [trial(EPOCHS) for _ in range(TORCH_SEEDS_PER_CORE)])
    return float(np.mean(losses)), seconds
