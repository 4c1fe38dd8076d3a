"""Python's operators on tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pytfjs.engine.convert import TensorLike
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tensor_methods import TensorMethods
from pytfjs.ops.basic import arithmetic, creation, elementary, logic
from pytfjs.ops.basic.indexing import subscript
from pytfjs.ops.operands import alike, operands

Binary: TypeAlias = Callable[[TensorLike, TensorLike], Tensor]

_COMPARABLE = (Tensor, int, float, complex, str, bytes, list, tuple, np.ndarray, np.generic)


def _floor_div(a: TensorLike, b: TensorLike) -> Tensor:
    """`a // b`. Unlike `floor_div`, it keeps floats float."""
    a, b = operands(a, b)
    return arithmetic.floor_div(a, b) if a.dtype == "int32" else elementary.floor(a / b)


def _matmul(a: TensorLike, b: TensorLike) -> Tensor:
    """`a @ b`. As in NumPy, a vector counts as a row on the left and as a column on the right."""
    a, b = operands(a, b)
    if a.rank != 1 and b.rank != 1:
        return run("BatchMatMul", a, b)
    left = run("Reshape", a, shape=(1, *a.shape)) if a.rank == 1 else a
    right = run("Reshape", b, shape=(*b.shape, 1)) if b.rank == 1 else b
    product = run("BatchMatMul", left, right)
    columns = () if b.rank == 1 else b.shape[-1:]
    return run("Reshape", product, shape=(*product.shape[:-2], *a.shape[-2:-1], *columns))


def _and(a: TensorLike, b: TensorLike) -> Tensor:
    """`a & b`, on bool or int32."""
    a, b = alike((a, b))
    return logic.bitwise_and(a, b) if a.dtype == "int32" else logic.logical_and(a, b)


def _reflected(op: Binary) -> Binary:
    def reflected(b: TensorLike, a: TensorLike) -> Tensor:
        return op(a, b)

    return reflected


def _equality(op: Binary) -> Callable[[Tensor, object], Tensor]:
    def compare(a: Tensor, b: object) -> Tensor:
        # Comparing with None or any other object is then a plain False.
        return op(a, b) if isinstance(b, _COMPARABLE) else NotImplemented

    return compare


_REFLECTED: dict[str, Binary] = {
    "add": arithmetic.add,
    "sub": arithmetic.sub,
    "mul": arithmetic.mul,
    "truediv": arithmetic.true_div,
    "floordiv": _floor_div,
    "mod": arithmetic.mod,
    "pow": arithmetic.pow,
    "matmul": _matmul,
    "and": _and,
    "or": logic.logical_or,
    "xor": logic.logical_xor,
}
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    **_REFLECTED,
    **{f"r{name}": _reflected(op) for name, op in _REFLECTED.items()},
    "eq": _equality(logic.equal),
    "ne": _equality(logic.not_equal),
    "lt": logic.less,
    "le": logic.less_equal,
    "gt": logic.greater,
    "ge": logic.greater_equal,
    "neg": elementary.neg,
    "pos": creation.clone,
    "abs": elementary.abs,
    "invert": logic.logical_not,
    "getitem": subscript,
}

for _name, _op in _OPERATORS.items():
    setattr(TensorMethods, f"__{_name}__", _op)
