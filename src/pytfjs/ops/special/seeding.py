"""The program's random state: a seed, and how many keys have been drawn from it."""

from __future__ import annotations

import os
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.locks import Lock
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.engine.tracer import supplied
from pytfjs.kernels.random_bits import key_of
from pytfjs.ops.operands import frozen, integer_list

__all__ = ["get_random_state", "set_random_state", "set_seed"]

# A NumPy generator is a stream of seeds: each call takes the next.
Seed: TypeAlias = "float | str | np.random.Generator | None"


class RandomState(NamedTuple):
    seed: int
    draws: int


class _Stream:
    def __init__(self) -> None:
        self.lock = Lock()
        self.seed, self.draws, self.forks = _number_of(None), 0, 0

    def restart(self, seed: int, draws: int = 0) -> None:
        with self.lock:
            self.seed, self.draws, self.forks = seed, draws, 0

    def next_key(self) -> HostArray:
        with self.lock:
            self.draws += 1
            return key_of(f"{self.seed} draw {self.draws}")

    def count_fork(self) -> None:
        self.forks += 1

    def branch_off(self) -> None:
        """Give a forked child numbers of its own, which still follow from the parent's seed."""
        self.restart(_number_of(f"{self.seed} draw {self.draws} fork {self.forks}"))


def _key_for(seed: Seed) -> HostArray:
    if seed is None:
        return _stream.next_key()
    value = frozen(seed)
    if isinstance(value, Real | str):
        return key_of(value if isinstance(value, int | str) else float(value))
    if not isinstance(seed, np.random.Generator):
        raise TypeError(f"seed must be a number, a string or a NumPy generator, got {seed!r}")
    return np.frombuffer(seed.bytes(8), "<i4").copy()


def _number_of(seed: Seed) -> int:
    return int.from_bytes(os.urandom(8) if seed is None else _key_for(seed).tobytes())


_stream = _Stream()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_stream.count_fork, after_in_child=_stream.branch_off)


def random_key(seed: Seed) -> Tensor:
    """A random kernel's first input. Without a seed it is new at each call, compiled or not."""
    if isinstance(frozen(seed), Real | str):
        return from_host(_key_for(seed))
    return supplied(lambda: _key_for(seed))


def numpy_generator(seed: Seed = None) -> np.random.Generator:
    """For draws on the host, such as shuffles, that `set_seed` should make repeatable too."""
    return np.random.default_rng(_key_for(seed).view(np.uint32))


def set_seed(seed: Seed) -> None:
    """Make all later draws that have no seed of their own repeatable. `None` undoes that.

    >>> tf.set_seed(7)
    >>> first = tf.random_normal([3]).array()
    >>> tf.set_seed(7)
    >>> tf.random_normal([3]).array() == first
    True
    """
    _stream.restart(_number_of(seed))


def get_random_state() -> RandomState:
    """Two integers, from which `set_random_state` resumes the draws, in any process.

    >>> tf.set_seed(7)
    >>> tf.get_random_state()
    RandomState(seed=..., draws=0)
    """
    with _stream.lock:
        return RandomState(_stream.seed, _stream.draws)


def set_random_state(state: tuple[int, int] | list[int]) -> None:
    """Go back to what `get_random_state` gave.

    >>> state = tf.get_random_state()
    >>> first = tf.random_normal([3]).array()
    >>> tf.set_random_state(state)
    >>> tf.random_normal([3]).array() == first
    True
    """
    numbers = integer_list("set_random_state", "state", state)
    if len(numbers) != 2:
        raise ValueError(f"set_random_state: state must be two integers, got {state!r}")
    _stream.restart(*numbers)
