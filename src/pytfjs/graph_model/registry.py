"""The ops that a graph may hold, and what the scheduler needs to know of each."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from pytfjs.core.backend import to_host
from pytfjs.core.dtypes import HostArray
from pytfjs.core.errors import ModelError
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor, data_of
from pytfjs.graph_model.attributes import PartialShape
from pytfjs.graph_model.topology import Node

if TYPE_CHECKING:
    from pytfjs.graph_model.program import Program

F = TypeVar("F", bound=Callable[..., Any])
Reader: TypeAlias = Callable[[Tensor], Any]
Ints: TypeAlias = tuple[int, ...]
# An index into a list. Within a compiled loop it stays a tensor, which its lists accept.
Position: TypeAlias = int
Pairs: TypeAlias = tuple[tuple[int, int], ...]


class Role(enum.Enum):
    LIGHT = "little work for each element"
    HEAVY = "worth compiling whatever shapes it meets"
    MEASURE = "gives its input's shape, which is known while tracing"
    RANDOM = "gives other values at each call"
    VARIABLE = "gives a weight that is being trained"
    FORWARD = "passes each input on as it is"
    BRANCH = "passes an input on, or not: Switch and Merge"
    HOST = "runs in Python, between the compiled stages"
    DYNAMIC = "runs in Python, and its results' shapes depend on its inputs' values"


class Dead(enum.Enum):
    """What flows along a branch that was not taken."""

    DEAD = enum.auto()


DEAD = Dead.DEAD


@dataclass(slots=True)
class Operation:
    """A node's op with its attributes: a function from inputs to a result, or a list of them."""

    function: Callable[..., Any]
    role: Role = Role.LIGHT
    # How many results it has, if that is known before it runs.
    results: int | None = 1
    # By position, the inputs that it takes as Python values, such as a shape.
    readers: Mapping[int, Reader] = field(default_factory=dict)
    # Whether a control edge from it matters, since it does more than give results.
    has_effect: bool = False


Binder: TypeAlias = Callable[[Node, "Program"], Operation]
BUILT_IN: dict[str, Binder] = {}
REGISTERED: dict[str, Binder] = {}


def _values(tensor: Tensor) -> HostArray:
    """Only to be read. `np.asarray` would enforce that, and take longer than the reading."""
    return to_host(data_of(tensor))


def _read_ints(tensor: Tensor) -> Ints:
    return tuple(_values(tensor).astype(np.int32).ravel().tolist())


def _read_int(tensor: Tensor) -> int:
    return int(_values(tensor).item())


def _read_pairs(tensor: Tensor) -> Pairs:
    sizes = _read_ints(tensor)
    return tuple(zip(sizes[::2], sizes[1::2], strict=True))


def _read_shape(tensor: Tensor) -> PartialShape:
    """A scalar stands for an unknown rank."""
    sizes = _read_ints(tensor)
    return tuple([None if size < 0 else size for size in sizes]) if tensor.rank else None


READERS: dict[str, Reader] = {
    "PartialShape": _read_shape,
    "bool": bool,
    "int": _read_int,
    "Position": lambda tensor: tensor if tensor.is_traced else _read_int(tensor),
    "float": Tensor.item,
    "Ints": _read_ints,
    "Pairs": _read_pairs,
}


def binder(*names: str) -> Callable[[Binder], Binder]:
    """Define ops by a function that prepares each of their nodes when a model loads."""

    def register(bind: Binder) -> Binder:
        BUILT_IN.update(dict.fromkeys(names, bind))
        return bind

    return register


def graph_op(
    *names: str, role: Role = Role.LIGHT, results: int | None = 1, has_effect: bool = False
) -> Callable[[F], F]:
    """Define ops by a function of their inputs, by position, and their attributes, by keyword.

    An input that is annotated with one of `READERS` arrives as that Python value.
    """

    def register(function: F) -> F:
        @binder(*names)
        def bind(node: Node, _: Program) -> Operation:
            form = _form_of(function)
            check_inputs(node, form.fewest, form.most)
            attrs = {
                name: node.attrs[name] for name in form.attrs if node.attrs.get(name) is not None
            }
            require_attributes(node, form.required)
            readers = {i: read for i, read in form.readers.items() if i < len(node.inputs)}
            bound = functools.partial(function, **attrs) if attrs else function
            return Operation(bound, role, results, readers, has_effect)

        return function

    return register


class _Form(NamedTuple):
    fewest: int
    most: int | None
    readers: dict[int, Reader]
    attrs: list[str]
    required: list[str]


@functools.cache
def _form_of(function: Callable[..., Any]) -> _Form:
    parameters = inspect.signature(function).parameters.values()
    inputs = [p for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    attrs = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
    kinds = [str(p.annotation).removesuffix(" | None") for p in inputs]
    return _Form(
        sum(p.default is p.empty for p in inputs),
        None if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(inputs),
        {position: READERS[kind] for position, kind in enumerate(kinds) if kind in READERS},
        [p.name for p in attrs],
        [p.name for p in attrs if p.default is p.empty],
    )


def check_inputs(node: Node, fewest: int, most: int | None) -> None:
    count = len(node.inputs)
    if count < fewest or (most is not None and count > most):
        bound = "" if fewest == most else "at least " if count < fewest else "at most "
        expected = fewest if count < fewest else most
        raise ModelError(f"{node} takes {bound}{expected} input(s), got {count}")


def require_attributes(node: Node, names: Sequence[str]) -> None:
    for name in names:
        if node.attrs.get(name) is None:
            raise ModelError(f"{node} needs the attribute {name!r}")


class GraphNode(NamedTuple):
    """What a registered op is called with."""

    inputs: list[Tensor]
    attrs: Mapping[str, Any]


def register_op(name: str, op_func: Callable[[GraphNode], Any]) -> None:
    """Give graph models that load from now on an op of your own, or replace a built-in one.

    `op_func` takes an object with `inputs`, a list of tensors, and `attrs`, a dict. It returns a
    tensor or a list of them. It runs at each call, so it may read its inputs' values.

    >>> tf.register_op("Twice", lambda node: node.inputs[0] * 2)
    >>> tf.deregister_op("Twice")
    """
    if not callable(op_func):
        raise TypeError(f"register_op: op_func must be a function, got {type(op_func).__name__}")

    def bind(node: Node, _: Program) -> Operation:
        def call(*inputs: Tensor) -> list[Tensor]:
            results = op_func(GraphNode(list(inputs), node.attrs))
            listed = results if isinstance(results, list | tuple) else [results]
            return [as_tensor(result) for result in listed]

        return Operation(call, Role.HOST, results=None, has_effect=True)

    REGISTERED[name] = bind


def deregister_op(name: str) -> None:
    """Undo `register_op`. Models that are loaded already keep the op.

    >>> tf.deregister_op("Twice")
    """
    REGISTERED.pop(name, None)
