"""Matrix products and other contractions, and their gradients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from pytfjs.core.shapes import Shape
from pytfjs.engine.convert import TensorLike
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.einsum import Equation, parse, spare_letters
from pytfjs.ops.basic import eye, ones
from pytfjs.ops.basic.complex_numbers import conjugated
from pytfjs.ops.binding import method
from pytfjs.ops.operands import alike, as_type, operands, sum_to_shape

__all__ = ["dot", "einsum", "matmul", "outer_product"]


@method
def matmul(
    a: TensorLike, b: TensorLike, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """The product of matrices, which are the last two axes. Any axes before them broadcast.

    >>> tf.matmul([[1, 2]], [[1, 2], [3, 4]]).array()
    [[7.0, 10.0]]
    """
    return run("BatchMatMul", *operands(a, b), transpose_a=transpose_a, transpose_b=transpose_b)


@gradient("BatchMatMul")
def matmul_gradient(
    dy: Tensor, a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool
) -> Gradients:
    def for_a() -> Tensor:
        if transpose_a:
            return _summed_product(conjugated(b), dy, transpose_b, True, a.shape)
        return _summed_product(dy, conjugated(b), False, not transpose_b, a.shape)

    def for_b() -> Tensor:
        if transpose_b:
            return _summed_product(dy, conjugated(a), True, transpose_a, b.shape)
        return _summed_product(conjugated(a), dy, not transpose_a, False, b.shape)

    return {"a": for_a, "b": for_b}


def _summed_product(
    a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool, shape: Shape
) -> Tensor:
    """A matrix product, summed over the batch axes that `shape` was broadcast along."""
    if math.prod(shape[:-2]) != 1 or a.rank == b.rank == 2:
        return sum_to_shape(matmul(a, b, transpose_a, transpose_b), shape)
    # One contraction over the batch too saves storing a product for each of its matrices.
    equation = f"...{'ki' if transpose_a else 'ik'},...{'jk' if transpose_b else 'kj'}->ij"
    return einsum(equation, a, b).reshape(shape)


@method
def dot(t1: TensorLike, t2: TensorLike) -> Tensor:
    """The product of two vectors or matrices.

    >>> tf.dot([1, 2], [3, 4]).array(), tf.dot([[1, 2], [3, 4]], [1, 1]).array()
    (11.0, [3.0, 7.0])
    """
    a, b = operands(t1, t2)
    if not {a.rank, b.rank} <= {1, 2} or a.shape[-1] != b.shape[0]:
        raise ValueError(
            "dot: t1 and t2 must be vectors or matrices whose inner sizes match, "
            f"got shapes {list(a.shape)} and {list(b.shape)}"
        )
    y = matmul(a if a.rank == 2 else a.expand_dims(0), b if b.rank == 2 else b.expand_dims(1))
    return y.reshape(a.shape[:-1] + b.shape[1:])


def outer_product(v1: TensorLike, v2: TensorLike) -> Tensor:
    """The matrix of products of each element of one vector with each of another.

    >>> tf.outer_product([1, 2], [3, 4]).array()
    [[3.0, 4.0], [6.0, 8.0]]
    """
    a, b = operands(v1, v2)
    if a.rank != 1 or b.rank != 1:
        shapes = f"{list(a.shape)} and {list(b.shape)}"
        raise ValueError(f"outer_product: v1 and v2 need rank 1, got shapes {shapes}")
    return a.expand_dims(1) * b


def einsum(equation: str, *tensors: TensorLike) -> Tensor:
    """Multiply any number of tensors, and sum over the subscripts that the output lacks.

    As in NumPy, `...` stands for any axes, a subscript used twice in one tensor takes a diagonal,
    and without `->` the output has the subscripts that occur once, in alphabetical order.

    >>> tf.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 10]).array()
    [21.0, 43.0]
    """
    if not isinstance(equation, str) or not tensors:
        raise TypeError("einsum: expected an equation and then one or more tensors")
    inputs = (as_type(x, "int32") if x.dtype == "bool" else x for x in alike(tensors))
    return run("Einsum", *inputs, equation=equation)


@gradient("Einsum")
def einsum_gradient(dy: Tensor, tensors: Sequence[Tensor], equation: str) -> Gradients:
    parsed = parse(equation, tuple(x.shape for x in tensors))

    def for_input(position: int) -> Tensor:
        others = [i for i in range(len(tensors)) if i != position]
        factors = [
            (parsed.output, dy),
            *((parsed.inputs[i], conjugated(tensors[i])) for i in others),
        ]
        spare, output = spare_letters(str(parsed)), ""
        for letter, size in zip(parsed.inputs[position], tensors[position].shape, strict=True):
            if letter in output:  # a diagonal was taken
                output += next(spare)
                factors.append((letter + output[-1], eye(size)))
                continue
            output += letter
            if not any(letter in letters for letters, _ in factors):  # it was summed alone
                factors.append((letter, ones([size])))
        subscripts, inputs = zip(*factors, strict=True)
        return einsum(str(Equation(subscripts, output)), *inputs)

    return {"tensors": [partial(for_input, position) for position in range(len(tensors))]}
