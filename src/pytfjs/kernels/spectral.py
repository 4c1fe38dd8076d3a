"""Fourier transforms along the last axis, and cutting signals into frames."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler.language import Array, compute
from pytfjs.core.dtypes import DType, HostArray
from pytfjs.core.shapes import Spec, check_size
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.registration import host_kernel, kernel


def _resized(input: Spec, given: DType, length: int | None, dtype: DType) -> Spec:
    require_dtype("input", input, given)
    if not input.shape or (length is None and not input.shape[-1]):
        raise ValueError(f"input needs a last axis of size 1 or more, got {list(input.shape)}")
    shape = (*input.shape[:-1], input.shape[-1] if length is None else length)
    check_size(shape)
    return Spec(shape, dtype)


def _checked_length(fft_length: int) -> int:
    if fft_length < 1:
        raise ValueError(f"fft_length must be at least 1, got {fft_length}")
    return fft_length


def _complex_spec(input: Spec) -> Spec:
    return _resized(input, "complex64", None, "complex64")


@host_kernel("FFT", _complex_spec)
def fft(input: HostArray) -> HostArray:
    return np.fft.fft(input)


@host_kernel("IFFT", _complex_spec)
def ifft(input: HostArray) -> HostArray:
    return np.fft.ifft(input)


def _rfft_spec(input: Spec, *, fft_length: int) -> Spec:
    return _resized(input, "float32", _checked_length(fft_length) // 2 + 1, "complex64")


@host_kernel("RFFT", _rfft_spec)
def rfft(input: HostArray, *, fft_length: int) -> HostArray:
    return np.fft.rfft(input, fft_length)


def _irfft_spec(input: Spec, *, fft_length: int) -> Spec:
    _complex_spec(input)
    return _resized(input, "complex64", _checked_length(fft_length), "float32")


@host_kernel("IRFFT", _irfft_spec)
def irfft(input: HostArray, *, fft_length: int) -> HostArray:
    return np.fft.irfft(input, fft_length)


def _frame_count(size: int, frame_length: int, frame_step: int) -> int:
    if frame_length > size:
        return 0
    if min(frame_length, frame_step) < 1:
        raise ValueError(
            f"frame_length and frame_step must be at least 1, got {frame_length} and {frame_step}"
        )
    return (size - frame_length) // frame_step + 1


def _frame_in_numpy(signal: HostArray, frame_length: int, frame_step: int) -> HostArray:
    if frame_length > signal.shape[-1]:
        return np.empty((*signal.shape[:-1], 0, frame_length), signal.dtype)
    return np.lib.stride_tricks.sliding_window_view(signal, frame_length, -1)[..., ::frame_step, :]


@kernel("Frame", _frame_in_numpy, prefers_numpy=True)
def frame(signal: Array, *, frame_length: int, frame_step: int) -> Array:
    if not signal.rank:
        raise ValueError("signal needs rank 1 or more, got a scalar")
    count = _frame_count(signal.shape[-1], frame_length, frame_step)
    return compute(
        (*signal.shape[:-1], count, frame_length),
        lambda *index: signal[(*index[:-2], index[-2] * frame_step + index[-1])],
    )
