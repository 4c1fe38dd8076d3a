"""Checks of a kernel's inputs and attributes. The engine adds the kernel's name to an error."""

from __future__ import annotations

from typing import Any

from pytfjs.compiler.language import Array, Scalar
from pytfjs.core.shapes import Shape, Spec


def require_rank(name: str, x: Array | Spec, *ranks: int) -> None:
    if len(x.shape) not in ranks:
        expected = " or ".join(map(str, ranks))
        raise ValueError(f"{name} needs rank {expected}, got shape {list(x.shape)}")


def require_dtype(name: str, x: Array | Scalar | Spec, *dtypes: str) -> None:
    if x.dtype not in dtypes:
        raise TypeError(f"{name} must be {' or '.join(dtypes)}, got {x.dtype}")


def require_real(name: str, x: Array | Scalar | Spec) -> None:
    require_dtype(name, x, "float32", "int32", "bool")


def require_shape(name: str, x: Array, shape: Shape) -> None:
    if x.shape != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, got {list(x.shape)}")


def are_whole(values: Any, count: int, least: int) -> bool:
    return (
        isinstance(values, tuple)
        and len(values) == count
        and all(isinstance(n, int | float) and n % 1 == 0 and n >= least for n in values)
    )


def per_axis(name: str, value: int | Shape, rank: int) -> Shape:
    values = value if isinstance(value, tuple) else (value,) * rank
    if not are_whole(values, rank, 1):
        raise ValueError(f"{name} must be one or {rank} positive integers, got {value!r}")
    return tuple(map(int, values))


def whole_sizes(name: str, sizes: Shape, count: int) -> Shape:
    if not are_whole(sizes, count, 0):
        raise ValueError(f"{name} must be {count} whole sizes, got {sizes!r}")
    return tuple(map(int, sizes))


def require_alike(tensors: tuple[Array, ...]) -> None:
    if not tensors:
        raise ValueError("tensors must hold at least one tensor")
    for x in tensors:
        if x.spec != tensors[0].spec:
            raise ValueError(
                f"tensors need one shape and dtype, got {tensors[0].spec} and {x.spec}"
            )


def require_matrices(name: str, x: Array | Spec) -> None:
    if len(x.shape) < 2:
        raise ValueError(f"{name} needs rank 2 or more, got shape {list(x.shape)}")
