"""A list of TensorFlow ops, which is what kernels are translated to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, DType, HostArray
from pytfjs.core.shapes import Shape, Spec


@dataclass(eq=False)
class Symbol:
    """A tensor within a script. Only the inputs and results of whole kernels have a spec."""

    spec: Spec | None = None

    @property
    def known_spec(self) -> Spec:
        assert self.spec is not None
        return self.spec

    @property
    def shape(self) -> Shape:
        return self.known_spec.shape

    @property
    def dtype(self) -> DType:
        return self.known_spec.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)


Operand: TypeAlias = Symbol | HostArray | np.generic


class Step(NamedTuple):
    op: str
    inputs: Sequence[Symbol]
    attrs: Mapping[str, Any]
    outputs: Sequence[Symbol]


@dataclass
class Script:
    steps: list[Step] = field(default_factory=list)
    constants: dict[Symbol, HostArray] = field(default_factory=dict)
    # Results that nothing reads, of steps that fail on values which TensorFlow would get wrong.
    guards: list[Symbol] = field(default_factory=list)

    def symbol(self, operand: Operand) -> Symbol:
        if isinstance(operand, Symbol):
            return operand
        symbol = Symbol(Spec(operand.shape, DTYPE_OF_NUMPY[operand.dtype]))
        self.constants[symbol] = np.asarray(operand)
        return symbol

    def op_with_results(
        self, name: str, inputs: Sequence[Operand], attrs: Mapping[str, Any], count: int
    ) -> list[Symbol]:
        outputs = [Symbol() for _ in range(count)]
        self.steps.append(Step(name, [*map(self.symbol, inputs)], attrs, outputs))
        return outputs

    def op(self, name: str, *inputs: Operand, **attrs: Any) -> Symbol:
        return self.op_with_results(name, inputs, attrs, 1)[0]

    def cast(self, x: Symbol, dtype: DType) -> Symbol:
        if x.dtype == dtype:
            return x
        result = self.op("Cast", x, DstT=dtype)
        result.spec = Spec(x.shape, dtype)
        return result

    def reshape(self, x: Symbol, shape: Sequence[int]) -> Symbol:
        return self.op("Reshape", x, np.array(shape, np.int32))

    def require_finite(self, x: Symbol, rank: int) -> None:
        """A sum is the fastest pass over the values, and is finite only if they all are."""
        total = self.op("Sum", x, np.arange(rank, dtype=np.int32))
        self.guards.append(self.op("CheckNumerics", total, message="guard"))
