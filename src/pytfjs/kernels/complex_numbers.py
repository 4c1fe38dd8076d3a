"""Kernels between complex numbers and their parts."""

from __future__ import annotations

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Spec
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.registration import host_kernel


def _joined_spec(real: Spec, imag: Spec) -> Spec:
    require_dtype("real", real, "float32", "int32")
    require_dtype("imag", imag, "float32", "int32")
    if real.shape != imag.shape:
        raise ValueError(
            f"real and imag need one shape, got {list(real.shape)} and {list(imag.shape)}"
        )
    return Spec(real.shape, "complex64")


@host_kernel("Complex", _joined_spec)
def complex_of(real: HostArray, imag: HostArray) -> HostArray:
    # `real + 1j * imag` would spread a NaN or an infinity to the other part.
    joined = np.empty(real.shape, np.complex64)
    joined.real, joined.imag = real, imag
    return joined


def _part_spec(input: Spec) -> Spec:
    require_dtype("input", input, "complex64", "float32")
    return Spec(input.shape, "float32")


@host_kernel("Real", _part_spec)
def real_part(input: HostArray) -> HostArray:
    return input.real


@host_kernel("Imag", _part_spec)
def imaginary_part(input: HostArray) -> HostArray:
    return input.imag


@host_kernel("ComplexAbs", _part_spec)
def magnitude(x: HostArray) -> HostArray:
    return abs(x)
