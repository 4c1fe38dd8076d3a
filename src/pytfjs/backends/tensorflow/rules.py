"""Rules translate the kernels that differ from their rows in the table of ops, or have none."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytfjs.backends.tensorflow.script import Script, Symbol
from pytfjs.core.registry import Attrs, Kernel, find_kernel
from pytfjs.core.shapes import Spec
from pytfjs.kernels.tensorflow_ops import OpCall, as_tensorflow_op
from pytfjs.kernels.tensorflow_ops_fields import NoTensorFlowOp

# A running sum loses precision with its length: two million times 0.1 comes to 197,025.
MOST_TERMS_IN_FLOAT32 = 1024


class Call(NamedTuple):
    """A call of a kernel, with its inputs in one dtype and all its attributes."""

    script: Script
    kernel: Kernel
    inputs: Sequence[Symbol]
    attrs: Attrs
    outputs: Sequence[Spec]

    def row(self, kernel: str = "") -> OpCall:
        """The op that the table gives for this call, or for the same call of another kernel."""
        specs = [x.known_spec for x in self.inputs]
        named = find_kernel(kernel) if kernel else self.kernel
        try:
            with np.errstate(over="ignore"):
                return as_tensorflow_op(named, self.attrs, specs, self.outputs)
        except (OverflowError, ValueError) as error:  # an attribute that does not fit the dtype
            raise NoTensorFlowOp(str(error)) from None

    def as_tabled(self, count: int = 0, **changed: Any) -> list[Symbol]:
        op, places, attrs = self.row()
        inputs = [self.inputs[place] if isinstance(place, int) else place for place in places]
        return self.script.op_with_results(op, inputs, attrs | changed, count or len(self.outputs))

    def summing(self, terms: int) -> list[Symbol]:
        """As tabled, for an op that may add so many terms to one running sum."""
        if terms <= MOST_TERMS_IN_FLOAT32 or self.outputs[0].dtype != "float32":
            return self.as_tabled()
        inputs = list(self.inputs)
        for place, x in enumerate(inputs):
            if x.dtype == "float32":
                inputs[place] = self.script.op("Cast", x, DstT="float64")
                inputs[place].spec = x.spec
        return [self.script.op("Cast", *self._replace(inputs=inputs).as_tabled(), DstT="float32")]

    def changed(self, **attrs: Any) -> Call:
        return self._replace(attrs={**self.attrs, **attrs})

    def require_finite_inputs(self) -> None:
        for x in self.inputs:
            if x.dtype == "float32":
                self.script.require_finite(x, x.rank)


Rule: TypeAlias = Callable[[Call], Symbol | list[Symbol]]
RULES: dict[str, Rule] = {}


def rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def only_if(condition: object, what: str) -> None:
    if not condition:
        raise NoTensorFlowOp(f"TensorFlow has this op only for {what}")
