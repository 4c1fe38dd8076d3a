"""`tf.math`: the one op that TF.js keeps there."""

from __future__ import annotations

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.ops import basic
from pytfjs.ops.namespaces import publish
from pytfjs.ops.operands import as_type, integer

__all__ = ["confusion_matrix"]
publish(__name__)


def confusion_matrix(labels: TensorLike, predictions: TensorLike, num_classes: int) -> Tensor:
    """How often each class, by row, was predicted as each class, by column.

    >>> tf.math.confusion_matrix([0, 1, 1], [0, 0, 1], 2).array()
    [[1, 0], [1, 1]]
    """
    rows, columns = (as_type(as_tensor(x), "int32") for x in (labels, predictions))
    if rows.rank != 1 or rows.shape != columns.shape:
        raise ValueError(
            "confusion_matrix: labels and predictions must be vectors of one length, "
            f"got shapes {list(rows.shape)} and {list(columns.shape)}"
        )
    count = integer("confusion_matrix", "num_classes", num_classes)
    if count < 1:
        raise ValueError(f"confusion_matrix: num_classes must be at least 1, got {count}")
    cells = basic.stack([rows, columns], 1)
    try:
        return basic.scatter_nd(cells, basic.ones_like(rows), (count, count))
    except IndexError:
        raise IndexError(
            f"confusion_matrix: labels and predictions must be in [0, {count})"
        ) from None
