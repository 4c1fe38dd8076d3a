"""Chooses the sizes for which a function with free sizes is traced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pytfjs.core.shapes import Spec
from pytfjs.graph_model.export.free_sizes import FreeGraph
from pytfjs.graph_model.export.recording import Recording, Rewrite, record
from pytfjs.graph_model.signature import TensorInfo

# One number for each trace. They are odd and even, and lie on no line with each other.
# The batches reach far, to expose a rule such as `min(batch, 100)`, unless that makes too much.
_BATCHES = ((3, 10, 263, 4102), (3, 10, 6, 29))
_EXTENTS = (131, 166, 149, 200)
# Networks that halve a picture and double it again may need sizes like these.
_ROUND_EXTENTS = (128, 320, 192, 448)
# About how many things `where` and its like are taken to find.
_COUNTS = (17, 42, 29, 64)


class _Sizes(NamedTuple):
    """Numbers for the inputs' first axes and for their others, and if each input gets its own."""

    batches: Sequence[int]
    extents: Sequence[int]
    batches_differ: bool
    extents_differ: bool

    def specs(self, inputs: Sequence[TensorInfo], trace: int) -> tuple[Spec, ...]:
        def free_size(position: int, axis: int) -> int:
            if axis == 0:
                return self.batches[trace] + self.batches_differ * position * (trace + 1) ** 2
            extent = self.extents[(trace + axis) % len(self.extents)]
            return extent + self.extents_differ * position * trace**2

        def spec(position: int, info: TensorInfo) -> Spec:
            sizes = enumerate(info.shape or ())
            shape = tuple(free_size(position, axis) if n is None else n for axis, n in sizes)
            return Spec(shape, info.dtype or "float32")

        return tuple(spec(position, info) for position, info in enumerate(inputs))


# Different inputs' sizes are taken to be equal only if the function needs them to be.
_ATTEMPTS = [
    sizes
    for batches in _BATCHES
    for sizes in (
        _Sizes(batches, _EXTENTS, batches_differ=True, extents_differ=True),
        _Sizes(batches, _EXTENTS, batches_differ=False, extents_differ=True),
        _Sizes(batches, _EXTENTS, batches_differ=False, extents_differ=False),
        _Sizes(batches, _ROUND_EXTENTS, batches_differ=False, extents_differ=False),
    )
]


def trace_with_free_sizes(
    function: Callable[..., Any], inputs: Sequence[TensorInfo], rewrite: Rewrite = lambda *_: None
) -> FreeGraph:
    """Trace `function(*tensors)`. Raises SizeError if a free size cannot stay free."""
    *attempts, last = dict.fromkeys(
        tuple(sizes.specs(inputs, trace) for trace in range(len(_COUNTS))) for sizes in _ATTEMPTS
    )
    for samples in attempts:
        try:
            recordings = _record_all(function, samples, rewrite)
        except ValueError:
            continue
        return FreeGraph(recordings)
    return FreeGraph(_record_all(function, last, rewrite))


def _record_all(
    function: Callable[..., Any], samples: Sequence[Sequence[Spec]], rewrite: Rewrite
) -> list[Recording]:
    first = record(function, samples[0], rewrite, _COUNTS[0])
    if samples[0] == samples[1] and not first.finds_things:
        return [first]
    others = zip(samples[1:], _COUNTS[1:], strict=True)
    return [first, *(record(function, specs, rewrite, count) for specs, count in others)]
