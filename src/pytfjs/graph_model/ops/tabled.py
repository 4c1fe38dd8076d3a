"""The ops that are one kernel each, as `kernels.tensorflow_ops` describes them."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from pytfjs.core.errors import ModelError
from pytfjs.core.registry import find_kernel
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.registry import READERS, Operation, Role, binder, check_inputs
from pytfjs.graph_model.topology import Node
from pytfjs.kernels.tensorflow_ops import OPS, TensorFlowOp
from pytfjs.kernels.tensorflow_ops_fields import Operand

if TYPE_CHECKING:
    from pytfjs.graph_model.program import Program

_HEAVY = ("BatchMatMul", "Conv", "DepthwiseConv", "Einsum")
_SEVERAL_RESULTS = ("MaxPoolWithArgmax", "SplitV", "TopK", "Unpack")


@binder(*OPS)
def bind(node: Node, _: Program) -> Operation:
    return kernel_operation(OPS[node.op], node)


def kernel_operation(op: TensorFlowOp, node: Node) -> Operation:
    kernel = find_kernel(op.kernel)
    count = len(kernel.input_names) + len(op.operands)
    check_inputs(node, count + bool(kernel.rest_name), None if kernel.rest_name else count)
    layout = op.layout(len(node.inputs) - len(op.operands))
    operands = {i: place for i, place in enumerate(layout) if isinstance(place, Operand)}
    attrs = op.read(node.attrs)
    given = {*attrs, *kernel.attr_defaults, *(operand.name for operand in op.operands)}
    for name in kernel.attr_names:
        if name not in given:
            raise ModelError(f"{node} lacks the attribute that gives its {name}")
    gives_several = kernel.define is None or kernel.name in _SEVERAL_RESULTS
    call: Any = functools.partial(run_many if gives_several else run, kernel.name, **attrs)
    if kernel.define is None:
        role = Role.LIGHT if kernel.infer else Role.DYNAMIC
    else:
        role = Role.HEAVY if kernel.name.startswith(_HEAVY) else Role.LIGHT
    results = None if gives_several else 1
    if not operands and not op.order:
        return Operation(call, role, results)
    tensors = [layout.index(position) for position in range(len(layout) - len(operands))]

    def function(*inputs: Any) -> Tensor | list[Tensor]:
        values = {operand.name: inputs[i] for i, operand in operands.items()}
        result: Tensor | list[Tensor] = call(*[inputs[i] for i in tensors], **values)
        return result

    readers = {i: READERS[operand.kind] for i, operand in operands.items()}
    return Operation(function, role, results, readers)
