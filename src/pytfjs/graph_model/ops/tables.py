"""Hash tables. They belong to the model, so its initializer can fill them for all later calls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.graph_model.ops.plumbing import integers
from pytfjs.graph_model.registry import Operation, Role, binder, graph_op
from pytfjs.graph_model.topology import Node

if TYPE_CHECKING:
    from pytfjs.graph_model.program import Program


class Table:
    def __init__(self) -> None:
        # The row of each key, and the values' rows. They are replaced together, for other threads.
        self.content: tuple[dict[Any, int], HostArray] | None = None


@binder("HashTable", "HashTableV2")
def hash_table(node: Node, program: Program) -> Operation:
    # TF.js shares a table by its node's name, and TensorFlow by this attribute.
    names = [node.name, node.attrs.get("shared_name") or node.name]
    table = next((program.tables[name] for name in names if name in program.tables), Table())
    program.tables.update(dict.fromkeys(names, table))
    return Operation(lambda: table, Role.HOST)


@graph_op(
    *("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2"),
    role=Role.HOST,
    has_effect=True,
)
def fill_table(table: Table, keys: Tensor, values: Tensor) -> Table:
    """Gives the table, as in TF.js, whose graphs may read this node in its place."""
    listed = keys.data().tolist()
    if values.shape[:1] != (len(listed),):
        raise ValueError(f"{len(listed)} keys need as many values")
    table.content = {key: row for row, key in enumerate(listed)}, np.asarray(values)
    return table


@graph_op("LookupTableFind", "LookupTableFindV2", role=Role.HOST)
def find(table: Table, keys: Tensor, default: Tensor) -> Tensor:
    if table.content is None:
        raise ValueError("the table was never filled: the model lacks its modelInitializer")
    row_of, values = table.content
    rows = np.array([row_of.get(key, -1) for key in keys.data().tolist()], np.intp)
    found = np.empty((len(rows), *values.shape[1:]), values.dtype)
    found[...] = np.asarray(default)
    found[rows >= 0] = values[rows[rows >= 0]]
    return from_host(found.reshape(keys.shape + values.shape[1:]))


@graph_op("LookupTableSize", "LookupTableSizeV2", role=Role.HOST)
def size(table: Table) -> Tensor:
    return integers(0 if table.content is None else len(table.content[0]))
