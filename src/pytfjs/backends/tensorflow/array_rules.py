"""Rules for elementwise kernels, and for those that create, move and search elements."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.backends.tensorflow.rules import Call, only_if, rule
from pytfjs.backends.tensorflow.script import Script, Symbol
from pytfjs.core.dtypes import NUMPY_DTYPES
from pytfjs.core.shapes import normalize_axes
from pytfjs.kernels.gathering import gather_axes

_ZERO, _ONE = np.float32(0), np.float32(1)
_INT32 = np.iinfo(np.int32)


def _to_int32(script: Script, x: Symbol) -> Symbol:
    """TensorFlow leaves undefined what NaN and numbers out of range become."""
    op = script.op
    wide = op("Cast", op("SelectV2", op("IsNan", x), _ZERO, x), DstT="float64")
    low, high = (op("Cast", np.int32(end), DstT="float64") for end in (_INT32.min, _INT32.max))
    return op("Cast", op("ClipByValue", wide, low, high), DstT="int32")


@rule("Cast")
def _cast(call: Call) -> Symbol:
    (x,), dtype = call.inputs, call.outputs[0].dtype
    only_if(x.dtype != "complex64" or dtype == "complex64", "real numbers")
    if (x.dtype, dtype) == ("float32", "int32"):
        return _to_int32(call.script, x)
    return call.script.cast(x, dtype)


@rule("FloorDiv")
def _floor_div(call: Call) -> Symbol | list[Symbol]:
    if call.inputs[0].dtype == "int32":
        return call.as_tabled()
    return _to_int32(call.script, call.script.op("Floor", call.script.op("RealDiv", *call.inputs)))


@rule("Sign")
def _sign(call: Call) -> Symbol:
    """That of NaN is 0."""
    (x,), op = call.inputs, call.script.op
    return op("Sign", x if x.dtype == "int32" else op("SelectV2", op("IsNan", x), _ZERO, x))


@rule("Step")
def _step(call: Call) -> Symbol:
    (x,), op = call.inputs, call.script.op
    below = op("SelectV2", op("IsNan", x), x, np.float32(call.attrs["alpha"]))
    return op("SelectV2", op("Greater", x, _ZERO), _ONE, below)


@rule("Prelu")
def _prelu(call: Call) -> Symbol:
    """Selecting between the two sides is several times slower than adding them."""
    (x, alpha), op = call.inputs, call.script.op
    call.script.require_finite(alpha, alpha.rank)
    return op("AddV2", op("Mul", op("Minimum", x, _ZERO), alpha), op("Relu", x))


@rule("Range")
def _range(call: Call) -> Symbol:
    """TensorFlow counts the elements in float32, and so may give one more or less."""
    op, ((count,), dtype) = call.script.op, call.outputs[0]
    step = call.attrs["step"] if count > 1 else 0
    only_if(dtype == "float32" or abs(step) <= _INT32.max, "steps that fit int32")
    steps = op("Cast", op("Range", np.int32(0), np.int32(count), np.int32(1)), DstT=dtype)
    start, step = (np.array(value, NUMPY_DTYPES[dtype]) for value in (call.attrs["start"], step))
    return op("AddV2", op("Mul", steps, step), start)


@rule("Concat")
def _concat(call: Call) -> Symbol | list[Symbol]:
    return call.as_tabled() if len(call.inputs) > 1 else call.inputs[0]


@rule("Diag")
def _diag(call: Call) -> Symbol:
    only_if(call.inputs[0].rank, "rank 1 or more")
    return call.script.op("Diag", *call.inputs)


@rule("Sum Mean")
def _sum(call: Call) -> list[Symbol]:
    """TensorFlow adds pairwise only along the last axes."""
    shape = list(call.inputs[0].shape)
    axes = normalize_axes(call.attrs["axis"], len(shape))
    last_kept = max((a for a, size in enumerate(shape) if a not in axes and size > 1), default=0)
    is_pairwise = all(axis >= last_kept for axis in axes)
    return call.summing(0 if is_pairwise else math.prod(shape[axis] for axis in axes))


@rule("Cumsum")
def _cumulative_sum(call: Call) -> list[Symbol]:
    return call.summing(call.inputs[0].shape[call.attrs["axis"]])


@rule("UnsortedSegmentSum")
def _segment_sum(call: Call) -> list[Symbol]:
    return call.summing(call.inputs[1].known_spec.size)


@rule("ArgMax ArgMin")
def _position(call: Call) -> list[Symbol]:
    call.require_finite_inputs()
    return call.as_tabled(output_type="int32")


@rule("TopK")
def _top_k(call: Call) -> list[Symbol]:
    only_if(call.attrs["sorted"] or call.attrs["k"] < call.inputs[0].shape[-1], "sorted results")
    call.require_finite_inputs()
    return call.as_tabled(sorted=True)


@rule("SearchSorted LowerBound UpperBound")
def _search(call: Call) -> Symbol:
    (sequence, values), script = call.inputs, call.script
    call.require_finite_inputs()
    is_upper = call.kernel.name == "UpperBound" or call.attrs.get("side") == "right"
    rows = sequence.known_spec.size // sequence.shape[-1]
    matrices = [script.reshape(x, (rows, -1)) for x in call.inputs]
    found = script.op("UpperBound" if is_upper else "LowerBound", *matrices)
    return script.reshape(found, values.shape)


@rule("Unique ListDiff")
def _set_operation(call: Call) -> list[Symbol]:
    only_if(all(x.rank == 1 for x in call.inputs), "vectors")
    call.require_finite_inputs()
    return call.as_tabled(2)


@rule("Where")
def _where(call: Call) -> Symbol:
    only_if(call.inputs[0].rank, "rank 1 or more")
    return call.script.op("Cast", *call.as_tabled(1), DstT="int32")


@rule("StringSplit")
def _string_split(call: Call) -> list[Symbol]:
    only_if([x.rank for x in call.inputs] == [1, 0], "a vector and a scalar")
    indices, values, shape = call.as_tabled(3)
    indices, shape = (call.script.op("Cast", x, DstT="int32") for x in (indices, shape))
    return [indices, values, shape]


@rule("StringToHashBucketFast")
def _hash_bucket(call: Call) -> Symbol:
    return call.script.op("Cast", *call.as_tabled(), DstT="int32")


@rule("RFFT IRFFT")
def _real_fft(call: Call) -> list[Symbol]:
    length = call.attrs["fft_length"]
    needed = length if call.kernel.name == "RFFT" else length // 2 + 1
    only_if(call.inputs[0].shape[-1] >= needed, "inputs that need no padding")
    return call.as_tabled()


@rule("GatherV2")
def _gather(call: Call) -> list[Symbol]:
    x, indices = call.inputs
    axis, batch_dims = gather_axes(x.shape, indices.shape, **call.attrs)
    return call.changed(axis=axis, batch_dims=batch_dims).as_tabled()


@rule("ScatterNd TensorScatterUpdate")
def _scatter(call: Call) -> list[Symbol]:
    indices = call.inputs[call.kernel.input_names.index("indices")]
    only_if(indices.rank > 1, "a matrix of indices")
    return call.summing(math.prod(indices.shape[:-1]) if call.kernel.name == "ScatterNd" else 0)


@rule("Bincount DenseBincount")
def _bincount(call: Call) -> list[Symbol]:
    only_if(not (call.attrs.get("binary_output") and call.inputs[1].known_spec.size), "one mode")
    return call.summing(call.inputs[0].shape[-1])
