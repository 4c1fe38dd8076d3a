"""The nodes and functions of a GraphDef, checked and freed of their JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from pytfjs.core.errors import ModelError
from pytfjs.graph_model.attributes import decode_attribute

# Functions name an op's results, and count only within a result that is a list.
_RESULT_NAMES: dict[str, tuple[str, ...]] = {
    "ListDiff": ("out", "idx"),
    "MaxPoolWithArgmax": ("output", "argmax"),
    "Merge": ("output", "value_index"),
    "NonMaxSuppressionV4": ("selected_indices", "valid_outputs"),
    "NonMaxSuppressionV5": ("selected_indices", "selected_scores", "valid_outputs"),
    "RaggedRange": ("rt_nested_splits", "rt_dense_values"),
    "SparseFillEmptyRows": (
        "output_indices",
        "output_values",
        "empty_row_indicator",
        "reverse_index_map",
    ),
    "SparseReshape": ("output_indices", "output_shape"),
    "StringNGrams": ("ngrams", "ngrams_splits"),
    "StringSplit": ("indices", "values", "shape"),
    "Switch": ("output_false", "output_true"),
    "TensorArrayConcatV3": ("value", "lengths"),
    "TensorArrayV3": ("handle", "flow"),
    "TensorListConcat": ("tensor", "lengths"),
    "TensorListConcatV2": ("tensor", "lengths"),
    "TensorListPopBack": ("output_handle", "tensor"),
    "TopKV2": ("values", "indices"),
    "Unique": ("y", "idx"),
    "UniqueV2": ("y", "idx"),
    **dict.fromkeys(
        ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"),
        ("y", "batch_mean", "batch_variance"),
    ),
}


class Ref(NamedTuple):
    """One result of a node."""

    node: str
    output: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.output}" if self.output else self.node


@dataclass(eq=False, slots=True)
class Node:
    name: str
    op: str
    inputs: Sequence[Ref] = ()
    # Control inputs: nodes that come first, and whose branch must have been taken.
    after: Sequence[str] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"node {self.name!r} ({self.op!r})"

    def sources(self) -> list[str]:
        return [*[ref.node for ref in self.inputs], *self.after]


Nodes: TypeAlias = dict[str, Node]


@dataclass(eq=False)
class Function:
    """A library function, or a part of a graph that is run like one."""

    nodes: Nodes
    arguments: Sequence[Ref]
    results: Sequence[Ref]


@contextmanager
def reading(what: Callable[[], str]) -> Iterator[None]:
    """Report JSON that has a key too few, or one kind of value in place of another."""
    try:
        yield
    except ModelError:
        raise
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ModelError(f"{what()} is malformed: {cause}") from None


def parse_nodes(definitions: Any, arguments: Iterable[str] = ()) -> Nodes:
    if not isinstance(definitions, list):
        raise ModelError("a graph needs a list of nodes")
    nodes = {name: Node(name, "Placeholder") for name in arguments}
    # For messages: the name of the node that is being read, or its number until that is known.
    name: Any = None
    with reading(lambda: f"node {name!r}"):
        for name, definition in enumerate(definitions):
            name = _text(definition["name"])
            if name in nodes:
                raise ModelError(f"two nodes are named {name!r}")
            attributes = (definition.get("attr") or {}).items()
            attrs = {key: decode_attribute(value) for key, value in attributes}
            nodes[name] = Node(name, _text(definition["op"]), attrs=attrs)
        for definition in definitions:
            name = definition["name"]
            _connect(nodes[name], definition.get("input") or [], nodes)
    return nodes


def _connect(node: Node, inputs: Any, nodes: Nodes) -> None:
    if not isinstance(inputs, list):
        raise TypeError("its inputs must be a list")
    node.inputs, node.after = [], []
    for text in inputs:
        ref = find_ref(text.removeprefix("^"), nodes)
        if ref is None:
            raise ModelError(f"{node} reads {text!r}, which the graph does not have")
        if text.startswith("^") or nodes[ref.node].op == "NoOp":
            node.after.append(ref.node)
        else:
            node.inputs.append(ref)


def find_ref(text: str, nodes: Nodes) -> Ref | None:
    """Resolve `node`, `node:1` or `node:result:0`."""
    if text in nodes:
        return Ref(text)
    name, _, number = text.rpartition(":")
    if not number.isdecimal():
        return None
    if name in nodes:
        return Ref(name, int(number))
    name, _, result = name.rpartition(":")
    if name not in nodes:
        return None
    return Ref(name, _first_output(nodes[name], result) + int(number))


def _first_output(node: Node, result: str) -> int:
    if (node.op, result) == ("RaggedGather", "output_dense_values"):
        return int(node.attrs.get("OUTPUT_RAGGED_RANK", 1))
    names = _RESULT_NAMES.get(node.op, ())
    return names.index(result) if result in names else 0


def origin_of(ref: Ref, nodes: Nodes) -> Ref:
    """Where a value comes from, behind the nodes that only pass it on."""
    while True:
        node = nodes[ref.node]
        forwards = node.op in ("Identity", "IdentityN", "NextIteration")
        if not forwards or ref.output >= len(node.inputs):
            return ref
        ref = node.inputs[ref.output]


def parse_function(definition: Mapping[str, Any]) -> Function:
    signature = definition["signature"]
    arguments = [_text(argument["name"]) for argument in signature.get("inputArg") or ()]
    nodes = parse_nodes(definition.get("nodeDef") or [], arguments)
    results = []
    for result in signature.get("outputArg") or ():
        text = definition["ret"][result["name"]]
        ref = find_ref(text, nodes)
        if ref is None:
            raise ModelError(f"function {signature['name']!r} returns {text!r}, which it lacks")
        results.append(ref)
    return Function(nodes, [Ref(name) for name in arguments], results)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"a name must be text, got {type(value).__name__}")
    return value


def in_order(roots: Iterable[str], sources: Callable[[str], Iterable[str]]) -> list[str]:
    """The roots and all that they depend on, each after its sources. Refuses a cycle."""
    order: list[str] = []
    is_done: dict[str, bool] = {}
    path: list[tuple[str, Iterator[str]]] = [("", iter(roots))]
    while path:
        for name in path[-1][1]:
            if name not in is_done:
                is_done[name] = False
                path.append((name, iter(sources(name))))
                break
            if not is_done[name]:
                raise ModelError(f"the graph has a cycle: {name!r} depends on itself")
        else:
            name, _ = path.pop()
            if path:
                is_done[name] = True
                order.append(name)
    return order
