"""`tf.spectral`: discrete Fourier transforms along the last axis, of any length."""

from __future__ import annotations

import numpy as np

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops import basic
from pytfjs.ops.binding import method
from pytfjs.ops.namespaces import publish
from pytfjs.ops.operands import integer

__all__ = ["fft", "ifft", "irfft", "rfft"]
publish(__name__)


def with_length(x: Tensor, length: int, value: float = 0) -> Tensor:
    """The last axis cut or padded at its end."""
    missing = length - x.shape[-1]
    if missing <= 0:
        return x[..., :length] if missing else x
    return basic.pad(x, [(0, 0)] * (x.rank - 1) + [(0, missing)], value)


@method
def fft(input: TensorLike) -> Tensor:
    """The Fourier transform of complex values.

    >>> tf.fft(tf.complex([1, 2], [0, 0])).array()
    [(3+0j), (-1+0j)]
    """
    return run("FFT", as_tensor(input))


@gradient("FFT")
def fft_gradient(dy: Tensor) -> Gradients:
    return {"input": lambda: ifft(dy) * dy.shape[-1]}


@method
def ifft(input: TensorLike) -> Tensor:
    """The inverse of `fft`.

    >>> tf.ifft(tf.complex([3, -1], [0, 0])).array()
    [(1+0j), (2+0j)]
    """
    return run("IFFT", as_tensor(input))


@gradient("IFFT")
def ifft_gradient(dy: Tensor) -> Gradients:
    return {"input": lambda: fft(dy) / dy.shape[-1]}


@method
def rfft(input: TensorLike, fft_length: int | None = None) -> Tensor:
    """The first `fft_length // 2 + 1` frequencies of real values, cut or padded to that length.

    >>> tf.rfft([1, 2, 3, 4]).array()
    [(10+0j), (-2+2j), (-2+0j)]
    """
    x = as_tensor(input)
    if fft_length is None:
        fft_length = x.shape[-1] if x.rank else 1
    return run("RFFT", x, fft_length=integer("rfft", "fft_length", fft_length))


def _multiplicities(frequencies: int, fft_length: int) -> Tensor:
    """How often each frequency of a real signal occurs in its whole spectrum."""
    return as_tensor(np.where(2 * np.arange(frequencies) % fft_length, 2.0, 1.0))


@gradient("RFFT")
def rfft_gradient(dy: Tensor, input_spec: Spec, fft_length: int) -> Gradients:
    weighted = dy * (fft_length / _multiplicities(dy.shape[-1], fft_length))
    length = input_spec.shape[-1]
    return {"input": lambda: with_length(run("IRFFT", weighted, fft_length=fft_length), length)}


@method
def irfft(input: TensorLike) -> Tensor:
    """The inverse of `rfft` for an even length. As in TF.js, a vector gives a matrix of one row.

    >>> tf.irfft(tf.rfft([1, 2, 3, 4])).array()
    [[1.0, 2.0, 3.0, 4.0]]
    """
    x = as_tensor(input)
    length = max(2 * (x.shape[-1] - 1), 1) if x.rank else 1
    signal = run("IRFFT", x, fft_length=length)
    return basic.expand_dims(signal) if signal.rank == 1 else signal


@gradient("IRFFT")
def irfft_gradient(dy: Tensor, input_spec: Spec, fft_length: int) -> Gradients:
    spectrum = rfft(dy) * (_multiplicities(fft_length // 2 + 1, fft_length) / fft_length)
    return {"input": lambda: with_length(spectrum, input_spec.shape[-1])}
