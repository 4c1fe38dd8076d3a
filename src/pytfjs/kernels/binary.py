"""Kernels that combine two tensors element by element, with broadcasting."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler.language import Scalar, select
from pytfjs.kernels.registration import elementwise_kernel


@elementwise_kernel("Add", np.add)
def add(a: Scalar, b: Scalar) -> Scalar:
    return a + b


@elementwise_kernel("Sub", np.subtract)
def sub(a: Scalar, b: Scalar) -> Scalar:
    return a - b


@elementwise_kernel("Multiply", np.multiply)
def multiply(a: Scalar, b: Scalar) -> Scalar:
    return a * b


@elementwise_kernel("RealDiv", np.divide)
def real_div(a: Scalar, b: Scalar) -> Scalar:
    return a / b


@elementwise_kernel("Prelu")
def prelu(x: Scalar, alpha: Scalar) -> Scalar:
    return select(x < 0, alpha * x, x)
