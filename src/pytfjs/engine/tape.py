"""The gradient registry, and the tape that records kernels in order to run them backwards."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Spec
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor

if TYPE_CHECKING:
    from pytfjs.engine.variable import Variable

# Gives one input's gradient, and is called only if that is needed. None stands for zero.
Thunk: TypeAlias = Callable[[], Tensor | None] | None
Gradients: TypeAlias = Mapping[str, Thunk | Sequence[Thunk]]
# From the outputs' gradients to a thunk for each input. Of several outputs, some may have None.
Backward: TypeAlias = Callable[[list[Any]], Sequence[Thunk]]

# Results, each with its gradient.
Seeds: TypeAlias = Iterable[tuple[Tensor, Tensor | None]]
F = TypeVar("F", bound=Callable[..., Gradients])


class Rule(NamedTuple):
    function: Callable[..., Gradients]
    # Its parameters, which say what the tape must keep.
    needs: tuple[str, ...]


GRADIENTS: dict[str, Rule] = {}


def gradient(*kernel_names: str) -> Callable[[F], F]:
    """Register a function as the gradient of kernels.

    It takes `dy`; or for several results the list `dys`, or `sparse_dys` with None for zeros. Then
    it takes by name what it needs: an input `x`, only its `x_spec`, an attribute or all `attrs`,
    the kernel's `result` (or `results`), or `tracked`, which tells for each input whether its
    gradient will be asked for. It returns a thunk for each input by name, or a list of them for a
    variadic input. An input that it leaves out has no gradient.
    """

    def register(function: F) -> F:
        rule = Rule(function, tuple(inspect.signature(function).parameters))
        GRADIENTS.update(dict.fromkeys(kernel_names, rule))
        return function

    return register


def _backward_of(
    kernel: Kernel,
    inputs: Sequence[Tensor],
    attrs: Attrs,
    outputs: Sequence[Tensor],
    tracked: Sequence[bool],
) -> Backward:
    rule = GRADIENTS.get(kernel.name)
    if rule is None:

        def missing(_: list[Tensor]) -> Sequence[Thunk]:
            raise ValueError(f"the kernel {kernel.name} has no gradient: see tf.register_gradient")

        return missing
    names, rest_name = kernel.input_names, kernel.rest_name
    rest = inputs[len(names) :]
    attrs = {**kernel.attr_defaults, **attrs}
    known: dict[str, Any] = {**attrs, "attrs": attrs, "tracked": tracked}
    known.update(result=outputs[0], results=list(outputs))
    for name, tensor in zip(names, inputs, strict=False):
        known[name], known[name + "_spec"] = tensor, tensor.spec
    if rest_name:
        known[rest_name], known[rest_name + "_spec"] = rest, [tensor.spec for tensor in rest]
    kept = {name: known[name] for name in rule.needs[1:]}

    form, specs = rule.needs[0], [output.spec for output in outputs]

    def backward(sparse_dys: list[Tensor | None]) -> Sequence[Thunk]:
        dys = sparse_dys if form == "sparse_dys" else with_zeros(sparse_dys, specs)
        thunks: Any = rule.function(dys if form.endswith("dys") else dys[0], **kept)
        return [*map(thunks.get, names), *(thunks.get(rest_name) or ())]

    return backward


class _Entry(NamedTuple):
    """Tensors are given by id, so that the tape keeps alive only what gradients need."""

    inputs: list[int]
    outputs: list[int]
    backward: Backward


class Tape:
    def __init__(self, watches: Callable[[Variable], bool] = lambda _: False) -> None:
        self._watches = watches
        self._entries: list[_Entry] = []
        # The ids of the tensors that depend on a watched one.
        self.tracked: set[int] = set()
        # The ids of the values that each watched variable has had.
        self.variables: dict[Variable, set[int]] = {}

    def watch(self, tensor: Tensor) -> None:
        self.tracked.add(tensor.id)

    def notice(self, variable: Variable, value: Tensor) -> None:
        if self._watches(variable):
            self.variables.setdefault(variable, set()).add(value.id)
            self.watch(value)

    def tracks(self, tensors: Iterable[Tensor]) -> bool:
        return any(tensor.id in self.tracked for tensor in tensors)

    def record_kernel(
        self, kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs, outputs: Sequence[Tensor]
    ) -> None:
        is_smooth = any(tensor.dtype in ("float32", "complex64") for tensor in outputs)
        if self.tracks(inputs) and outputs and (is_smooth or kernel.name in GRADIENTS):
            tracked = [tensor.id in self.tracked for tensor in inputs]
            self.record(inputs, outputs, _backward_of(kernel, inputs, attrs, outputs, tracked))

    def record(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], backward: Backward
    ) -> None:
        if self.tracks(inputs):
            results = [tensor.id for tensor in outputs]
            self._entries.append(_Entry([tensor.id for tensor in inputs], results, backward))
            self.tracked.update(results)

    def gradients(self, seeds: Seeds) -> dict[int, Tensor]:
        """Run backwards, once, from results and their gradients to those of the watched tensors."""
        totals: dict[int, Tensor] = {}

        def add(identity: int, part: Tensor | None) -> None:
            if part is not None:
                totals[identity] = (
                    run("Add", totals[identity], part) if identity in totals else part
                )

        for result, dy in seeds:
            add(result.id, dy)
        while self._entries:
            inputs, outputs, backward = self._entries.pop()
            if any(identity in totals for identity in outputs):
                dys = [totals.pop(identity, None) for identity in outputs]
                for identity, thunk in zip(inputs, backward(dys), strict=False):
                    if thunk is not None and identity in self.tracked:
                        add(identity, thunk())
        return totals


def with_zeros(dys: Sequence[Tensor | None], specs: Sequence[Spec]) -> list[Tensor]:
    return [zero_gradient(spec) if dy is None else dy for dy, spec in zip(dys, specs, strict=True)]


def zero_gradient(spec: Spec) -> Tensor:
    dtype = "complex64" if spec.dtype == "complex64" else "float32"
    return run("Fill", shape=spec.shape, value=0, dtype=dtype)
