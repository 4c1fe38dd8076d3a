"""Taking part of a tensor, and padding one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias, cast

from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Shape, Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.movement import Paddings
from pytfjs.kernels.slicing import Numbers, Subscript, selection, slice_subscript, strided_subscript
from pytfjs.ops.basic.creation import zeros
from pytfjs.ops.basic.joining import split
from pytfjs.ops.basic.ranked import of_rank
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, integer, integer_list, integers, real_number

__all__ = [
    "mirror_pad",
    "pad",
    "pad1d",
    "pad2d",
    "pad3d",
    "pad4d",
    "slice",
    "slice1d",
    "slice2d",
    "slice3d",
    "slice4d",
    "strided_slice",
]


PaddingsLike: TypeAlias = "Integers | Sequence[Integers]"


@method
def slice(x: TensorLike, begin: Integers, size: Integers | None = None) -> Tensor:
    """The block of a given size that starts at `begin`.

    A size of -1 reaches to the end, and axes that are left out are kept whole.

    >>> tf.slice([[1, 2, 3], [4, 5, 6]], [0, 1], [1, -1]).array()
    [[2.0, 3.0]]
    """
    starts = integer_list("slice", "begin", begin)
    sizes = None if size is None else integer_list("slice", "size", size)
    return run("Slice", as_tensor(x), begin=starts, size=sizes)


slice1d = of_rank(1, slice)
slice2d = of_rank(2, slice)
slice3d = of_rank(3, slice)
slice4d = of_rank(4, slice)


@method
def strided_slice(
    x: TensorLike,
    begin: Integers,
    end: Integers,
    strides: Integers | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Tensor:
    """`x[begin[0]:end[0]:strides[0], ...]`, in TensorFlow's encoding.

    Bit `i` of a mask changes entry `i`: it drops the begin or the end, or makes the entry `...`,
    `None` or the single index `begin[i]`.

    >>> tf.strided_slice([1, 2, 3, 4, 5], [1], [0], [2], end_mask=1).array()
    [2.0, 4.0]
    """
    return run(
        "StridedSlice",
        as_tensor(x),
        begin=integer_list("strided_slice", "begin", begin),
        end=integer_list("strided_slice", "end", end),
        strides=None if strides is None else integer_list("strided_slice", "strides", strides),
        begin_mask=integer("strided_slice", "begin_mask", begin_mask),
        end_mask=integer("strided_slice", "end_mask", end_mask),
        ellipsis_mask=integer("strided_slice", "ellipsis_mask", ellipsis_mask),
        new_axis_mask=integer("strided_slice", "new_axis_mask", new_axis_mask),
        shrink_axis_mask=integer("strided_slice", "shrink_axis_mask", shrink_axis_mask),
    )


def _put_back(part: Tensor, shape: Shape, subscript: Subscript) -> Tensor:
    """Zeros of a shape, with `part` where the subscript points."""
    ranges, _ = selection(shape, subscript)
    if not part.size:
        return zeros(shape, part.dtype)
    part = part.reshape([len(taken) for taken in ranges])
    if backwards := [axis for axis, taken in enumerate(ranges) if taken.step < 0]:
        part = part.reverse(backwards)
    ranges = [taken[::-1] if taken.step < 0 else taken for taken in ranges]
    steps = [taken.step if len(taken) > 1 else 1 for taken in ranges]
    if max(steps, default=1) > 1:
        gaps = [pair for step in steps for pair in ((0, 0), (0, step - 1))]
        spaced = pad(part.reshape([n for size in part.shape for n in (size, 1)]), gaps)
        spaced = spaced.reshape([size * step for size, step in zip(part.shape, steps, strict=True)])
        part = slice(spaced, 0, [taken[-1] - taken[0] + 1 for taken in ranges])
    return pad(part, [(r[0], size - 1 - r[-1]) for r, size in zip(ranges, shape, strict=True)])


@gradient("Slice")
def slice_gradient(dy: Tensor, x_spec: Spec, begin: Numbers, size: Numbers | None) -> Gradients:
    return {"x": lambda: _put_back(dy, x_spec.shape, slice_subscript(x_spec.shape, begin, size))}


@gradient("StridedSlice")
def strided_slice_gradient(dy: Tensor, x_spec: Spec, attrs: Attrs) -> Gradients:
    return {"x": lambda: _put_back(dy, x_spec.shape, strided_subscript(**attrs))}


def size_pairs(op: str, name: str, value: PaddingsLike) -> Paddings:
    """A pair of sizes for each axis. One axis may give its pair alone."""
    pairs = integers(op, name, value)
    if not isinstance(pairs, tuple):
        raise TypeError(f"{op}: {name} must be a pair of sizes for each axis, got {value!r}")
    listed = (pairs,) if pairs and isinstance(pairs[0], int) else pairs
    return cast(Paddings, tuple([integer_list(op, name, pair) for pair in listed]))


@method
def pad(x: TensorLike, paddings: PaddingsLike, constant_value: float = 0) -> Tensor:
    """Surround a tensor with a constant: `paddings[i]` elements before and after axis `i`.

    >>> tf.pad([1, 2], [[1, 2]]).array()
    [0.0, 1.0, 2.0, 0.0, 0.0]
    """
    x = as_tensor(x)
    if x.spec.dtype == "string":
        value = as_tensor(constant_value or "", "string").item()
    else:
        value = real_number("pad", "constant_value", constant_value)
    return run("PadV2", x, paddings=size_pairs("pad", "paddings", paddings), constant_value=value)


pad1d = of_rank(1, pad)
pad2d = of_rank(2, pad)
pad3d = of_rank(3, pad)
pad4d = of_rank(4, pad)


@gradient("PadV2")
def pad_gradient(dy: Tensor, x_spec: Spec, paddings: Paddings) -> Gradients:
    return {"x": lambda: slice(dy, [before for before, _ in paddings], x_spec.shape)}


@method
def mirror_pad(
    x: TensorLike, paddings: PaddingsLike, mode: Literal["reflect", "symmetric"]
) -> Tensor:
    """Surround a tensor with its mirror image, in which `symmetric` repeats the edge.

    >>> tf.mirror_pad([1, 2, 3], [[2, 1]], "reflect").array()
    [3.0, 2.0, 1.0, 2.0, 3.0, 2.0]
    """
    return run(
        "MirrorPad",
        as_tensor(x),
        paddings=size_pairs("mirror_pad", "paddings", paddings),
        mode=mode,
    )


@gradient("MirrorPad")
def mirror_pad_gradient(dy: Tensor, paddings: Paddings, mode: str) -> Gradients:
    edge = int(mode == "reflect")

    def folded(whole: Tensor, axis: int, before: int, after: int) -> Tensor:
        head, total, tail = split(whole, [before, -1, after], axis)
        size = total.shape[axis]
        for border, width, start in ((head, before, edge), (tail, after, size - after - edge)):
            if width:
                sides = [
                    (start, size - start - width) if a == axis else (0, 0) for a in range(dy.rank)
                ]
                total += pad(border.reverse(axis), sides)
        return total

    def for_x() -> Tensor:
        total = dy
        for axis, pair in enumerate(paddings):
            total = folded(total, axis, *pair) if any(pair) else total
        return total

    return {"x": for_x}
