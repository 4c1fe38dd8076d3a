"""`tf.scan`: a loop whose step is traced and compiled once, and its gradient."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pytfjs.compiler.lowering import operations_per_element
from pytfjs.core.errors import TracingError
from pytfjs.core.graph import Graph, Subgraph, Value, structure_of
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run_many
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import Supplier, Tracer, is_literal, supplied
from pytfjs.engine.trees import ARRAYS, flatten, leaf_paths, unflatten
from pytfjs.engine.variable import Variable

Carry = TypeVar("Carry")
_CARRIED = (*ARRAYS, int, float)
# With more operations than this for each element, a result is cheaper to read than to work out.
_COSTLY_OPERATIONS = 10


class _StepTracer(Tracer):
    """Whatever the step takes from outside becomes an input of the loop."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        state = per_thread.state
        self._outside = functools.partial(state.changed, tracer=state.tracer, tapes=state.tapes)
        self._tapes, self._steps = state.tapes, steps
        self.sliced: dict[Value, Tensor] = {}
        self.captured: dict[Value, Tensor] = {}
        self._captured_values: dict[int, Value] = {}

    def slice_of(self, sequence: Tensor) -> Tensor:
        value = self.new_value(Spec(sequence.shape[1:], sequence.dtype))
        self.sliced[value] = sequence
        return Tensor(value.spec, value)

    def supply(self, supplier: Supplier) -> Tensor:
        steps = self._steps
        with self._outside():
            sequence = supplied(lambda: np.stack([supplier() for _ in range(steps + 1)])[:steps])
        return self.slice_of(sequence)

    def read(self, variable: Variable) -> Tensor:
        with self._outside():
            return variable.read()

    def write(self, variable: Variable, tensor: Tensor) -> None:
        raise TracingError("scan: a step cannot assign a variable; put the value in the carry")

    def create(self, variable: Variable, first: Tensor) -> None:
        """No step can assign it, so it keeps its first value."""

    def concrete(self, tensor: Tensor) -> Tensor:
        if tensor.is_traced:
            raise TracingError("scan: within a step, no shape can depend on a tensor's values")
        return tensor

    def is_known(self, tensor: Tensor) -> bool:
        return not tensor.is_traced and not any(tape.tracks([tensor]) for tape in self._tapes)

    def value_of(self, tensor: Tensor) -> Value:
        is_own = tensor.is_traced and tensor.storage in self._values
        if is_own or (self.is_known(tensor) and is_literal(tensor)):
            return super().value_of(tensor)
        if tensor.id not in self._captured_values:
            value = self._captured_values[tensor.id] = self.new_value(tensor.spec)
            self.captured[value] = tensor
        return self._captured_values[tensor.id]


def scan(
    step: Callable[[Carry, Any], tuple[Carry, Any]],
    initial: Carry,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Carry, Any]:
    """Run `carry, y = step(carry, x)` for each `x` along the first axis of `xs`, in native code.

    Returns the last carry, and the `y`s stacked in the order of `xs`. Each of the three may be a
    tensor, `None`, or tensors nested in tuples, lists and dicts. Numbers in the carry become
    tensors too. Without `xs`, give `length`.

    >>> total, sums = tf.scan(lambda s, x: (s + x, s + x), tf.scalar(0), tf.tensor([1, 2, 3]))
    >>> total.array(), sums.array()
    (6.0, [1.0, 3.0, 6.0])
    """
    starts, carry_outline = _tensors(initial, _CARRIED)
    sequences, x_outline = _tensors(xs)
    lengths = {x.shape[0] if x.rank else -1 for x in sequences} | ({length} - {None})
    steps = lengths.pop() if len(lengths) == 1 else None
    if steps is None or steps < 0:
        shapes = [list(x.shape) for x in sequences]
        raise ValueError(
            f"scan: xs and length must give one count of steps, got {shapes}, {length}"
        )

    tracer = _StepTracer(steps)
    carried = [tracer.new_value(start.spec) for start in starts]
    state = per_thread.state
    with state.changed(tracer=tracer, tapes=()):
        carry = unflatten(carry_outline, (Tensor(value.spec, value) for value in carried))
        carry, y = step(carry, unflatten(x_outline, map(tracer.slice_of, sequences)))
        ys, y_outline = _tensors(y)
        trace = tracer.finish([*_matched(carry, starts, carry_outline), *ys])
    if any(node.needs_host for node in trace.nodes):
        raise TracingError("scan: a step cannot use strings, complex numbers or host kernels")
    if state.tracer is not None:
        state.tracer.touched |= trace.touched

    literals = {value: np.asarray(constant) for value, constant in trace.constants.items()}
    inputs = [*carried, *tracer.sliced, *tracer.captured]
    # A result that is a row of `xs`, or that is given twice, needs no stack of its own.
    y_values = trace.results[len(starts) :]
    fresh = [value for value in dict.fromkeys(y_values) if value not in tracer.sliced]
    graph = Graph(inputs, trace.nodes, [*trace.results[: len(starts)], *fresh], literals=literals)
    body = Subgraph(structure_of(graph), graph, not trace.has_custom_gradient)
    results = run_many(
        "Scan",
        *starts,
        *tracer.sliced.values(),
        *tracer.captured.values(),
        body=with_kept_values(body, len(starts)) if state.tapes else body,
        carries=len(starts),
        sequences=len(tracer.sliced),
        steps=steps,
        reverse=reverse,
    )
    stacks = tracer.sliced | dict(zip(fresh, results[len(starts) :], strict=False))
    return unflatten(carry_outline, iter(results)), unflatten(y_outline, map(stacks.get, y_values))


def kept_for_gradient(graph: Graph, carries: int) -> list[Value]:
    """What a step starts with, and those of its values that would be costly to work out again.

    Within `jit`, any that the gradient does not read are never stored.
    """
    costly = (node for node in graph.nodes if operations_per_element(node) > _COSTLY_OPERATIONS)
    return [*graph.inputs[:carries], *(value for node in costly for value in node.outputs)]


def with_kept_values(body: Subgraph, carries: int) -> Subgraph:
    outputs = list(body.graph.outputs)
    outputs += [v for v in kept_for_gradient(body.graph, carries) if v not in outputs[carries:]]
    graph = replace(body.graph, outputs=outputs)
    return replace(body, structure=structure_of(graph), graph=graph)


def _tensors(tree: Any, kinds: tuple[type, ...] = ARRAYS) -> tuple[list[Tensor], Any]:
    leaves: list[Any] = []
    outline = flatten(tree, leaves, kinds=kinds)
    return [as_tensor(leaf) for leaf in leaves], outline


def _matched(carry: Any, starts: list[Tensor], outline: Any) -> list[Tensor]:
    """The tensors of a step's carry, in the order of the first carry's."""
    updates, new_outline = _tensors(carry, _CARRIED)
    first = dict(zip(leaf_paths(outline), starts, strict=True))
    later = dict(zip(leaf_paths(new_outline), updates, strict=True))
    for path in first | later:
        wanted, found = (side[path].spec if path in side else "absent" for side in (first, later))
        if wanted != found:
            raise ValueError(f"scan: carry{path} starts as {wanted}, but a step makes it {found}")
    return [later[path] for path in first]
