"""Complex numbers and their parts."""

from __future__ import annotations

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.operands import as_type

__all__ = ["complex", "imag", "real"]


def complex(real: TensorLike, imag: TensorLike) -> Tensor:
    """Complex numbers from their parts, which have one shape.

    >>> tf.complex([1, 2], [3, 4]).array()
    [(1+3j), (2+4j)]
    """
    return run("Complex", as_tensor(real), as_tensor(imag))


def real(input: TensorLike) -> Tensor:
    """The real parts.

    >>> tf.real([1 + 3j]).array()
    [1.0]
    """
    return run("Real", as_tensor(input))


def imag(input: TensorLike) -> Tensor:
    """The imaginary parts.

    >>> tf.imag([1 + 3j]).array()
    [3.0]
    """
    return run("Imag", as_tensor(input))


def conjugated(x: Tensor) -> Tensor:
    """The gradient of a complex value holds those of its parts, so slopes enter it conjugated."""
    return complex(real(x), -imag(x)) if x.spec.dtype == "complex64" else x


@gradient("Complex")
def complex_gradient(dy: Tensor) -> Gradients:
    return {"real": lambda: real(dy), "imag": lambda: imag(dy)}


@gradient("Real")
def real_gradient(dy: Tensor, input_spec: Spec) -> Gradients:
    return {"input": lambda: as_type(dy, input_spec.dtype)}


@gradient("Imag")
def imag_gradient(dy: Tensor, input_spec: Spec) -> Gradients:
    if input_spec.dtype != "complex64":
        return {}
    return {"input": lambda: complex(dy.zeros_like(), dy)}


@gradient("ComplexAbs")
def complex_abs_gradient(dy: Tensor, x: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: x * dy.div_no_nan(result)}
