"""A scan over time whose gradient keeps the weights out of the loop, for any step."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata

from jaxemo.models.cells import State

Step = Callable[[Any, State, jax.Array], State]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def recur(step: Step, weights: Any, start: State, drives: jax.Array) -> State:
    """Returns the states after each ``step(weights, state, drive)``, with time leading.

    The gradient is that of `jax.lax.scan`, which would add an outer product to each weight's at
    every step. Here only the state's runs back through time, and the weights' is one matrix product
    over all steps.
    """

    def advance(state: State, drive: jax.Array) -> tuple[State, State]:
        state = step(weights, state, drive)
        return state, state

    return _scan(advance, start, drives)[1]


def _forward(step: Step, weights: Any, start: State, drives: jax.Array) -> tuple[State, Any]:
    after = recur(step, weights, start, drives)
    before = jax.tree.map(lambda first, rest: jnp.vstack([first, rest[:-1]]), start, after)
    return after, (weights, before, drives)


def _backward(step: Step, saved: Any, direct: State) -> tuple[Any, State, jax.Array]:
    weights, before, drives = saved

    def retreat(later: State, now: tuple[State, jax.Array, State]) -> tuple[State, State]:
        state, drive, own = now
        total = jax.tree.map(jnp.add, later, own)
        return jax.vjp(lambda state: step(weights, state, drive), state)[1](total)[0], total

    nothing = jax.tree.map(lambda each: jnp.zeros_like(each[0]), direct)
    of_start, totals = _scan(retreat, nothing, (before, drives, direct), reverse=True)
    _, pull_back = jax.vjp(jax.vmap(step, in_axes=(None, 0, 0)), weights, before, drives)
    of_weights, _, of_drives = pull_back(totals)
    return of_weights, of_start, of_drives


def _scan(
    body: Callable[[State, Any], Any], start: State, steps: Any, reverse: bool = False
) -> Any:
    """A scan that a CPU runs as one kernel.

    XLA otherwise dispatches each operation of each step on its own, which for a dozen units costs
    more than the arithmetic. These are the marks that it puts on the loops that it finds small.
    """
    result = jax.jit(functools.partial(jax.lax.scan, body, reverse=reverse))(start, steps)
    if jax.default_backend() != "cpu":
        return result
    return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")


recur.defvjp(_forward, _backward)
