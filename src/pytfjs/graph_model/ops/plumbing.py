"""Ops that compute nothing: inputs, weights, shapes, and values passed on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pytfjs.core.errors import ModelError
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.engine.variable import Variable
from pytfjs.graph_model.registry import Operation, Role, binder, check_inputs, graph_op
from pytfjs.graph_model.topology import Node

if TYPE_CHECKING:
    from pytfjs.graph_model.program import Program


def integers(values: Any) -> Tensor:
    return from_host(np.array(values, np.int32))


def _unfed() -> Tensor:
    raise ValueError("it was given no value")


UNFED = Operation(_unfed, Role.HOST)


@binder("Placeholder", "_LoopVariable")
def placeholder(node: Node, _: Program) -> Operation:
    check_inputs(node, 0, 0)
    return UNFED


@binder("Const")
def constant(node: Node, program: Program) -> Operation:
    check_inputs(node, 0, 0)
    weight = program.weights.get(node.name)
    if weight is None:
        raise ModelError(f"{node} has no weight of that name in weightsManifest")
    return Operation(weight.read, Role.VARIABLE if isinstance(weight, Variable) else Role.LIGHT)


@graph_op(
    *("Identity", "Snapshot", "PlaceholderWithDefault", "CheckNumerics"),
    *("Enter", "Exit", "NextIteration", "LoopCond"),
    role=Role.FORWARD,
)
def identity(x: Any) -> Any:
    return x


@binder("IdentityN")
def identity_n(node: Node, _: Program) -> Operation:
    return Operation(lambda *values: values, Role.FORWARD, len(node.inputs))


@graph_op("FakeQuantWithMinMaxVars")
def fake_quantize(x: Tensor, *_: Tensor) -> Tensor:
    """TF.js does not round here, and a model's users know it by the numbers that TF.js gives."""
    return x


@graph_op("Print", role=Role.HOST, has_effect=True)
def log_values(x: Tensor, *data: Tensor, message: str = "", summarize: int = 3) -> Tensor:
    import logging  # few graphs print, and importing it would delay every first result

    shown = [tensor.data()[:summarize].tolist() for tensor in data if not tensor.is_traced]
    logging.getLogger("pytfjs").info("%r %r", message, shown)
    return x


@graph_op("NoOp", "Assert", "TensorArrayCloseV3", results=0)
def nothing(*_: Any) -> list[Tensor]:
    return []


@graph_op("Shape", role=Role.MEASURE)
def shape_of(x: Tensor) -> Tensor:
    return integers(x.shape)


@graph_op("ShapeN", role=Role.MEASURE, results=None)
def shapes_of(*tensors: Tensor) -> list[Tensor]:
    return [integers(x.shape) for x in tensors]


@graph_op("Size", role=Role.MEASURE)
def size_of(x: Tensor) -> Tensor:
    return integers(x.size)


@graph_op("Rank", role=Role.MEASURE)
def rank_of(x: Tensor) -> Tensor:
    return integers(x.rank)
