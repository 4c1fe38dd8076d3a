"""Einstein summation, as a chain of contractions of two operands each."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, compute, dot_over, sum_over
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Shape
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.registration import kernel

_SUBSCRIPTS = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


class Equation(NamedTuple):
    """A letter for each axis, with no ellipsis and no broadcasting left."""

    inputs: tuple[str, ...]
    output: str

    def __str__(self) -> str:
        return f"{','.join(self.inputs)}->{self.output}"


def spare_letters(equation: str) -> Iterator[str]:
    yield from (letter for letter in string.ascii_letters if letter not in equation)
    raise ValueError(f"equation {equation!r} has more axes than there are letters")


@lru_cache(1024)
def parse(equation: str, shapes: tuple[Shape, ...]) -> Equation:
    left, arrow, output = "".join(equation.split()).partition("->")
    inputs = left.split(",")
    if not all(map(_SUBSCRIPTS.fullmatch, [*inputs, output])):
        raise ValueError(f"equation must look like 'ij,jk->ik' or '...ij->...ji', got {equation!r}")
    if len(inputs) != len(shapes):
        raise ValueError(f"equation {equation!r} takes {len(inputs)} tensors, got {len(shapes)}")
    if not arrow:
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    spare, ellipsis = spare_letters(equation), ""
    for position, (letters, shape) in enumerate(zip(inputs, shapes, strict=True)):
        hidden = len(shape) - len(letters.replace("...", ""))
        if hidden < 0 or (hidden and "..." not in letters):
            raise ValueError(f"subscripts {letters!r} do not fit a tensor of shape {list(shape)}")
        while len(ellipsis) < hidden:
            ellipsis = next(spare) + ellipsis
        inputs[position] = letters.replace("...", ellipsis[len(ellipsis) - hidden :])
    output = output.replace("...", ellipsis)
    if len(set(output)) < len(output) or not set(output) <= set("".join(inputs)):
        raise ValueError(f"the output of {equation!r} must list subscripts of inputs, each once")
    return Equation(_without_broadcasting(inputs, shapes, spare), output)


def _without_broadcasting(
    inputs: Sequence[str], shapes: Sequence[Shape], spare: Iterator[str]
) -> tuple[str, ...]:
    """An axis of size 1 that meets a longer one gets a letter of its own, and so is summed away."""
    operands = [list(zip(*operand, strict=True)) for operand in zip(inputs, shapes, strict=True)]
    sizes: dict[str, int] = {}
    for letter, size in (axis for axes in operands for axis in axes if axis[1] != 1):
        if sizes.setdefault(letter, size) != size:
            raise ValueError(f"subscript {letter!r} has the sizes {sizes[letter]} and {size}")
    return tuple(
        "".join(letter if size == sizes.get(letter, 1) else next(spare) for letter, size in axes)
        for axes in operands
    )


class _Labelled(NamedTuple):
    letters: str
    array: Array


def _contract(operands: Sequence[_Labelled], output: str) -> _Labelled:
    """One operand, or the product of two, summed over the letters that the output lacks."""
    sizes = {c: n for x in operands for c, n in zip(x.letters, x.array.shape, strict=True)}
    summed = [letter for letter in sizes if letter not in output]

    def element(*index: Index) -> Scalar:
        def factors(*steps: Index) -> Any:
            at = dict(zip((*output, *summed), (*index, *steps), strict=True))
            values = tuple(x.array[[at[letter] for letter in x.letters]] for x in operands)
            return values if len(values) == 2 else values[0]

        over = dot_over if len(operands) == 2 else sum_over
        return over([sizes[letter] for letter in summed], factors)

    return _Labelled(output, compute([sizes[letter] for letter in output], element))


def _still_needed(operands: Sequence[_Labelled], others: Sequence[_Labelled], output: str) -> str:
    later = output + "".join(x.letters for x in others)
    return "".join(dict.fromkeys(c for x in operands for c in x.letters if c in later))


def _cheap_pairs(equation: Equation, tensors: Sequence[Array]) -> list[tuple[int, ...]]:
    """Which operands to contract in turn. Each result goes to the end of the list."""
    stand_ins = [np.broadcast_to(np.float32(0), x.shape) for x in tensors]
    # With no limit on the size of a result, NumPy goes on to the last pair.
    return np.einsum_path(str(equation), *stand_ins, optimize=("greedy", 2**62))[0][1:]


def _einsum_in_numpy(*tensors: HostArray, equation: str) -> Any:
    explicit = str(parse(equation, tuple([x.shape for x in tensors])))
    return np.einsum(explicit, *tensors, optimize=len(tensors) > 2)


@kernel("Einsum", _einsum_in_numpy)
def einsum(*tensors: Array, equation: str) -> Array:
    for tensor in tensors:
        require_dtype("each tensor", tensor, "float32", "int32", "complex64")
    parsed = parse(equation, tuple(x.shape for x in tensors))
    operands, output = list(map(_Labelled, parsed.inputs, tensors)), parsed.output
    if len(operands) == 1:
        return _contract(operands, output).array
    for position, x in enumerate(operands):
        # Summing what only one operand has shrinks it before any product.
        kept = _still_needed([x], operands[:position] + operands[position + 1 :], output)
        if set(kept) != set(x.letters):
            operands[position] = _contract([x], kept)
    order = _cheap_pairs(parsed, tensors) if len(operands) > 2 else []
    while len(operands) > 2:
        # NumPy lists all that are left when it sees no gain in any order.
        chosen = order.pop(0)[:2] if order else (0, 1)
        pair = [operands[position] for position in chosen]
        operands = [x for position, x in enumerate(operands) if position not in chosen]
        operands.append(_contract(pair, _still_needed(pair, operands, output)))
    return _contract(operands, output).array
