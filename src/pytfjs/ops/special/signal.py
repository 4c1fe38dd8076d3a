"""`tf.signal`: windows, frames and the short-time Fourier transform."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pytfjs.core.shapes import MAX_ELEMENTS, Spec, ceil_div
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops import basic
from pytfjs.ops.namespaces import publish
from pytfjs.ops.operands import counting, integer, real_number
from pytfjs.ops.special.spectral import rfft, with_length

__all__ = ["frame", "hamming_window", "hann_window", "stft"]
publish(__name__)


def enclosing_power_of_two(value: float) -> int:
    """The least of 1, 2, 4 and so on that is not below `value`; for 0, it is 0.

    >>> tf.enclosing_power_of_two(400)
    512
    """
    number = real_number("enclosing_power_of_two", "value", value)
    if not 0 <= number < math.inf:
        raise ValueError(f"enclosing_power_of_two: value must be finite, 0 or more, got {number}")
    return 1 << (math.ceil(number) - 1).bit_length() if number else 0


def _cosine_window(op: str, window_length: int, a: float, b: float) -> Tensor:
    length = integer(op, "window_length", window_length)
    if not 0 <= length <= MAX_ELEMENTS:
        raise ValueError(f"{op}: window_length must be from 0 to {MAX_ELEMENTS}, got {length}")
    turns = np.arange(length) / (length - length % 2) if length > 1 else np.full(length, 0.5)
    return as_tensor(real_number(op, "a", a) - real_number(op, "b", b) * np.cos(math.tau * turns))


def cosine_window(window_length: int, a: float, b: float) -> Tensor:
    """`a - b * cos` over one turn: symmetric for an odd length, and periodic for an even one.

    >>> tf.cosine_window(3, 2, 1).array()
    [1.0, 3.0, 1.0]
    """
    return _cosine_window("cosine_window", window_length, a, b)


def hann_window(window_length: int) -> Tensor:
    """`cosine_window` with 0.5 and 0.5.

    >>> tf.signal.hann_window(4).array()
    [0.0, 0.5, 1.0, 0.5]
    """
    return _cosine_window("hann_window", window_length, 0.5, 0.5)


def hamming_window(window_length: int) -> Tensor:
    """`cosine_window` with 0.54 and 0.46.

    >>> tf.signal.hamming_window(3).numpy()
    array([0.08, 1.  , 0.08], dtype=float32)
    """
    return _cosine_window("hamming_window", window_length, 0.54, 0.46)


def frame(
    signal: TensorLike,
    frame_length: int,
    frame_step: int,
    pad_end: bool = False,
    pad_value: float = 0,
) -> Tensor:
    """Cut the last axis into frames. With `pad_end`, those that run past its end are kept.

    >>> tf.signal.frame([1, 2, 3, 4], 3, 2, pad_end=True).array()
    [[1.0, 2.0, 3.0], [3.0, 4.0, 0.0]]
    """
    x = as_tensor(signal)
    length = integer("frame", "frame_length", frame_length)
    step = integer("frame", "frame_step", frame_step)
    if pad_end and x.rank and x.shape[-1]:
        last_start = (ceil_div(x.shape[-1], max(step, 1)) - 1) * step
        x = with_length(x, max(last_start + length, x.shape[-1]), pad_value)
    return run("Frame", x, frame_length=length, frame_step=step)


@gradient("Frame")
def frame_gradient(dy: Tensor, signal_spec: Spec, frame_length: int, frame_step: int) -> Gradients:
    size, rank = signal_spec.shape[-1], dy.rank
    sources = frame(counting(size), frame_length, frame_step)
    frames_first = basic.transpose(dy, [rank - 2, rank - 1, *range(rank - 2)])
    sums = basic.unsorted_segment_sum(frames_first, sources, size)
    return {"signal": lambda: basic.transpose(sums, [*range(1, rank - 1), 0])}


def stft(
    signal: TensorLike,
    frame_length: int,
    frame_step: int,
    fft_length: int | None = None,
    window_fn: Callable[[int], TensorLike] = hann_window,
) -> Tensor:
    """The `rfft` of each frame times a window. `fft_length` defaults to a power of two.

    >>> tf.signal.stft(tf.ones([1000]), 400, 160).shape
    (4, 257)
    """
    frames = frame(signal, frame_length, frame_step)
    length = frames.shape[-1]
    if fft_length is None:
        fft_length = enclosing_power_of_two(length)
    return rfft(basic.mul(frames, window_fn(length)), fft_length)
