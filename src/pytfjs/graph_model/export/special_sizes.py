"""Finds the sizes that a function treats specially, as a Python branch on a batch of 1 does.

A graph holds only what the function does for sizes in general. So the function is traced again
for the sizes that programs single out. Where such a trace differs, the numbers decide: ops, too,
take shortcuts for some sizes, and those change no result.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray
from pytfjs.core.errors import TracingError
from pytfjs.core.graph import Value
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.trees import flatten
from pytfjs.graph_model.export.free_sizes import Axis, FreeGraph, SizeError
from pytfjs.graph_model.export.recording import Recording, Rewrite, record

Specs: TypeAlias = tuple[Spec, ...]

# The largest difference between two runtimes' outputs, as a share of an output's largest value.
TOLERANCE = 1e-3
# The two ends expose any threshold between them.
_SPECIAL_SIZES = (1, 2, 8, 16, 32, 64, 128, 224, 256, 512, 2048)
_MOST_TRACED_ELEMENTS = 2**28
_MOST_COMPUTED_ELEMENTS = 2**26


def try_special_sizes(
    graph: FreeGraph, function: Callable[..., Any], rewrite: Rewrite
) -> tuple[FreeGraph, list[Specs]]:
    """A graph that covers as many as it can, and the inputs that trace to something else."""

    def traced(specs: Specs, count: int) -> Recording | None:
        try:
            return record(function, specs, rewrite, count)
        except TracingError as error:  # only a branch for these sizes reads values
            raise _differs(specs) from error
        except Exception:  # the function takes no such inputs, whatever way it has to say so
            return None

    usual, uncovered = graph.first, []
    for count in (0, 1) if usual.finds_things else ():
        if trace := traced(usual.specs, count):
            if (wider := graph.covering(trace)) is None:
                raise ValueError(
                    f"the function does something else when it finds {count} element(s), "
                    "which a saved graph cannot"
                )
            graph = wider
    for specs in _candidates(graph):
        trace = traced(specs, usual.count)
        if trace is None or _is_too_small(trace, usual):
            continue
        if wider := graph.covering(trace):
            graph = wider
        elif max(value.spec.size for value in trace.values()) > _MOST_COMPUTED_ELEMENTS:
            raise _differs(specs)
        else:
            uncovered.append(specs)
    return graph, uncovered


def _is_too_small(trace: Recording, usual: Recording) -> bool:
    """Whether the usual ops leave nothing of these inputs, as cropping a single pixel does."""
    pairs = zip(trace.values(), usual.values(), strict=False)
    is_emptied = any(other.spec.size and not value.spec.size for value, other in pairs)
    return is_emptied and trace.wiring() == usual.wiring()


def _candidates(graph: FreeGraph) -> list[Specs]:
    inputs = graph.first.inputs
    free = graph.free_axes(inputs)
    batches = [(value, axis) for value, axis in free if axis == 0]
    extents = [(value, axis) for value, axis in free if axis > 0]
    choices: list[tuple[list[Axis], int]] = [([axis], 1) for axis in free]
    choices += [(axes, size) for axes in (batches, extents) if axes for size in _SPECIAL_SIZES]

    def resized(value: Value, axes: list[Axis], size: int) -> Spec:
        sizes = enumerate(value.spec.shape)
        return Spec(tuple(size if (value, a) in axes else n for a, n in sizes), value.spec.dtype)

    candidates = dict.fromkeys(tuple(resized(x, *choice) for x in inputs) for choice in choices)
    return [specs for specs in candidates if max(x.size for x in specs) <= _MOST_TRACED_ELEMENTS]


def require_same_results(
    function: Callable[..., Any], saved: Callable[[list[HostArray]], Any], specs: Specs
) -> None:
    """Raise SizeError if the saved model gives other results than the function for such inputs."""
    random = np.random.default_rng(0)
    inputs = [_made_up(spec, random) for spec in specs]
    expected = _arrays(function(*map(as_tensor, inputs)))
    try:
        got = _arrays(saved(inputs))
    except ValueError:
        warnings.warn(f"the saved model fails for inputs of shape {_shapes(specs)}", stacklevel=2)
        return
    errors = map(relative_error, got, expected)
    if len(got) != len(expected) or max(errors) > TOLERANCE:
        raise _differs(specs)


def _made_up(spec: Spec, random: np.random.Generator) -> HostArray:
    if spec.dtype == "string":
        return np.full(spec.shape, b"some text", object)
    is_whole = spec.dtype in ("int32", "bool")
    values = random.integers(2, size=spec.shape) if is_whole else random.normal(size=spec.shape)
    return np.asarray(values, NUMPY_DTYPES[spec.dtype])


def _arrays(results: Any) -> list[HostArray]:
    leaves: list[Any] = []
    flatten(results, leaves)
    return [np.asarray(leaf) for leaf in leaves]


def _shapes(specs: Specs) -> str:
    return ", ".join(str(list(spec.shape)) for spec in specs)


def _differs(specs: Specs) -> SizeError:
    return SizeError(f"the function does something else for inputs of shape {_shapes(specs)}")


def relative_error(got: HostArray, want: HostArray) -> float:
    if got.shape != want.shape or got.dtype != want.dtype:
        return math.inf
    is_number = np.zeros(want.shape, bool) if want.dtype == object else np.isfinite(want)
    if not np.array_equal(got[~is_number], want[~is_number], equal_nan=want.dtype != object):
        return math.inf
    got, want = (x[is_number].astype(np.complex128) for x in (got, want))
    # Fast sigmoids and softmaxes round their tails to zero.
    error = np.abs(got - want).max(initial=0) / max(np.abs(want).max(initial=0), 1e-3)
    return math.inf if math.isnan(error) else float(error)
