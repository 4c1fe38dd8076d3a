"""Tells the weights that were trained from a graph's other constants, which look the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.registry import Role
from pytfjs.graph_model.schedule import Step

# By op, the inputs that are weights wherever the op stands. A product's all are.
_PLACES = {
    "BiasAdd": (1,),
    "Prelu": (1,),
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), (1, 2)),
}
_SCALES_AND_SHIFTS = ("Add", "AddV2", "Mul")


def learnable_weights(steps: Sequence[Step], weights: Mapping[str, Tensor]) -> list[str]:
    """Filters, matrices, embeddings, biases and scales; not statistics, anchors or lone numbers."""
    found: dict[str, None] = {}
    # What comes before the first product only brings the inputs into range.
    after_product: set[str] = set()
    for step in steps:
        op, names = step.node.op, [ref.node for ref in step.inputs]
        is_product = step.operation.role is Role.HEAVY
        if is_product or not after_product.isdisjoint(names):
            after_product.add(step.node.name)
        for position, name in enumerate(names):
            weight = weights.get(name)
            if weight is None or weight.dtype != "float32" or not weight.rank:
                continue
            if op in _SCALES_AND_SHIFTS:
                learns = step.node.name in after_product and weight.size == weight.shape[-1]
            elif op in ("Gather", "GatherV2"):
                learns = weight.rank == 2 and step.node.name not in after_product
            elif op.endswith("While"):
                learns = True
            else:
                learns = is_product or position in _PLACES.get(op, ())
            if learns:
                found[name] = None
    return list(found)
