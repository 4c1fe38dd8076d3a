"""`tf.scan`: a loop whose step is traced and compiled once, and its gradient."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pytfjs.core.errors import TracingError
from pytfjs.core.graph import Graph, Subgraph, Value, structure_of
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.gradients import pull_back
from pytfjs.engine.state import per_thread
from pytfjs.engine.tape import Gradients, gradient, zero_gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import Supplier, Tracer, is_literal, replay_graph, supplied
from pytfjs.engine.trees import flatten, unflatten
from pytfjs.engine.variable import Variable

Carry = TypeVar("Carry")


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
    tensor, `None`, or tensors nested in tuples, lists and dicts. Without `xs`, give `length`.

    >>> total, sums = tf.scan(lambda s, x: (s + x, s + x), tf.scalar(0), tf.tensor([1, 2, 3]))
    >>> total.array(), sums.array()
    (6.0, [1.0, 3.0, 6.0])
    """
    starts, carry_outline = _tensors(initial)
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
        (updates, _), (ys, y_outline) = _tensors(carry), _tensors(y)
        trace = tracer.finish([*updates, *ys])
    if [update.spec for update in updates] != [start.spec for start in starts]:
        found, wanted = ([str(t.spec) for t in group] for group in (updates, starts))
        raise ValueError(f"scan: step must return a carry of {wanted}, got {found}")
    if any(node.needs_host for node in trace.nodes):
        raise TracingError("scan: a step cannot use strings, complex numbers or host kernels")
    if state.tracer is not None:
        state.tracer.touched |= trace.touched

    literals = {value: np.asarray(constant) for value, constant in trace.constants.items()}
    inputs = [*carried, *tracer.sliced, *tracer.captured]
    graph = Graph(inputs, trace.nodes, trace.results, literals=literals)
    body = Subgraph(structure_of(graph), graph, not trace.has_custom_gradient)
    results = run_many(
        "Scan",
        *starts,
        *tracer.sliced.values(),
        *tracer.captured.values(),
        body=_with_history(body, len(starts)) if state.tapes else body,
        carries=len(starts),
        sequences=len(tracer.sliced),
        steps=steps,
        reverse=reverse,
    )
    remaining = iter(results)
    return unflatten(carry_outline, remaining), unflatten(y_outline, remaining)


def _with_history(body: Subgraph, carries: int) -> Subgraph:
    """The body with the carries that it starts from as its last results, for the gradient."""
    outputs, history = list(body.graph.outputs), list(body.graph.inputs[:carries])
    if len(outputs) >= 2 * carries and outputs[len(outputs) - carries :] == history:
        return body
    graph = replace(body.graph, outputs=outputs + history)
    return replace(body, structure=structure_of(graph), graph=graph)


def _tensors(tree: Any) -> tuple[list[Tensor], Any]:
    leaves: list[Any] = []
    outline = flatten(tree, leaves)
    return [as_tensor(leaf) for leaf in leaves], outline


@gradient("Scan")
def scan_gradient(
    dys: list[Tensor],
    tensors: Sequence[Tensor],
    results: list[Tensor],
    tracked: Sequence[bool],
    body: Subgraph,
    carries: int,
    sequences: int,
    steps: int,
    reverse: bool,
) -> Gradients:
    """Run the steps backwards, working each one out again from the carry that it started with."""
    if not body.is_differentiable:
        raise ValueError("scan: a step that uses custom_grad cannot be differentiated")
    first_captured = carries + sequences
    floats = [i for i, tensor in enumerate(tensors) if tensor.dtype == "float32"]
    carried = [i for i in floats if i < carries]
    sliced = [i for i in floats if carries <= i < first_captured and tracked[i]]
    summed = [i for i in floats if i >= first_captured and tracked[i]]
    wanted = [*carried, *sliced, *summed]

    def step(carry: Any, x: Any) -> tuple[Any, list[Tensor]]:
        (d_carries, sums), (arguments, d_results) = carry, x

        def forward(*varied: Tensor) -> list[Tensor]:
            given = dict(enumerate([*arguments, *tensors[first_captured:]]))
            given.update(zip(wanted, varied, strict=True))
            return replay_graph(body.graph, list(given.values()))

        everything = [*arguments, *tensors[first_captured:]]
        outputs, backward = pull_back(forward, [everything[i] for i in wanted])
        seeds = [(outputs[i], d) for i, d in zip(carried, d_carries, strict=True)]
        seeds += [
            p for p in zip(outputs[carries:], d_results, strict=True) if p[0].dtype == "float32"
        ]
        slopes = dict(zip(wanted, backward(seeds), strict=True))
        sums = [run("Add", total, slopes[i]) for i, total in zip(summed, sums, strict=True)]
        return ([slopes[i] for i in carried], sums), [slopes[i] for i in sliced]

    if (extended := _with_history(body, carries)) is not body:
        attrs = {"carries": carries, "sequences": sequences, "steps": steps, "reverse": reverse}
        results = run_many("Scan", *tensors, body=extended, **attrs)
    history = results[len(results) - carries :]
    initial = ([dys[i] for i in carried], [zero_gradient(tensors[i].spec) for i in summed])
    xs = ([*history, *tensors[carries:first_captured]], dys[carries:])
    (d_carries, sums), d_sequences = scan(step, initial, xs, steps, not reverse)
    slopes = dict(zip(wanted, [*d_carries, *d_sequences, *sums], strict=True))
    return {"tensors": [functools.partial(slopes.get, i) for i in range(len(tensors))]}
