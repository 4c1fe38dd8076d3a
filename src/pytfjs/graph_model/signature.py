"""A model's inputs and outputs: their names, and what each input accepts."""

from __future__ import annotations

import difflib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, NUMPY_DTYPES, DType, upcast
from pytfjs.core.errors import ModelError
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.attributes import PartialShape, decode_dtype, decode_shape, fits
from pytfjs.graph_model.topology import Node, Nodes, Ref, find_ref, reading


@dataclass(frozen=True)
class TensorInfo:
    """An input or output. A size is None where it is free; what the file does not say is None."""

    name: str
    shape: PartialShape = None
    dtype: DType | None = None


class Port(NamedTuple):
    # Its name in the signature, or else in the graph.
    key: str
    ref: Ref
    info: TensorInfo


class Signature:
    def __init__(self, definition: Any, nodes: Nodes, unread: Sequence[str]) -> None:
        self._nodes = nodes
        # The inputs that the initializer fills, such as tables, with their resource ids.
        self.captured: dict[str, Any] = {}
        with reading(lambda: "the signature"):
            inputs, outputs = ((definition or {}).get(side) or {} for side in ("inputs", "outputs"))
            self.inputs, self.outputs = self._ports(inputs), self._ports(outputs)
            for port in self.inputs:
                if (resource := inputs[port.key].get("resourceId")) is not None:
                    self.captured[port.ref.node] = int(resource)
        if not self.inputs:
            placeholders = (node for node in nodes.values() if node.op.startswith("Placeholder"))
            self.inputs = [self._port(node.name, Ref(node.name), {}) for node in placeholders]
        self.inputs = [port for port in self.inputs if port.ref.node not in self.captured]
        if missing := sorted(outputs.keys() - {port.key for port in self.outputs}):
            cause = f"the signature has outputs that the graph lacks: {missing}"
            if not self.outputs:
                raise ModelError(cause)
            warnings.warn(cause, stacklevel=2)  # TF.js runs such graphs, which were cut by hand
        self.outputs = self.outputs or [self._port(name, Ref(name), {}) for name in unread]

    def _ports(self, entries: Mapping[str, Any]) -> list[Port]:
        refs = {
            key: find_ref(entry.get("name", key), self._nodes) for key, entry in entries.items()
        }
        return [self._port(key, ref, entries[key]) for key, ref in refs.items() if ref is not None]

    def _port(self, key: str, ref: Ref, entry: Mapping[str, Any]) -> Port:
        node = self._nodes[ref.node]
        if node.op.startswith("Placeholder"):
            # TF.js goes by the node too: a signature may be narrower than what the graph takes.
            return Port(key, ref, placeholder_info(node))
        shape = decode_shape(entry["tensorShape"]) if "tensorShape" in entry else None
        return Port(key, ref, TensorInfo(str(ref), shape, decode_dtype(entry.get("dtype"))))

    def find(self, name: str, ports: Sequence[Port]) -> Ref:
        """A name of the signature's, or else of the graph's."""
        if not isinstance(name, str):
            raise TypeError(f"a node's name must be text, got {type(name).__name__}")
        ref = next((port.ref for port in ports if port.key == name), None)
        ref = ref or find_ref(name, self._nodes)
        if ref is None:
            keys = [port.key for port in ports]
            similar = difflib.get_close_matches(name, [*keys, *self._nodes], n=1)
            hint = f"did you mean {similar[0]!r}?" if similar else f"its signature has {keys}"
            raise ValueError(f"the model has no node {name!r}; {hint}")
        return ref

    def positional(self, count: int) -> list[str]:
        """The inputs that so many values stand for."""
        required = [
            p for p in self.inputs if self._nodes[p.ref.node].op != "PlaceholderWithDefault"
        ]
        for ports in (self.inputs, required):
            if len(ports) == count:
                return [port.key for port in ports]
        keys = [port.key for port in self.inputs]
        raise ValueError(f"the model takes {len(keys)} input(s), {keys}, and got {count}")


def keys_in_order(keys: Sequence[str], outputs: Sequence[Port]) -> list[str]:
    """The `structuredOutputKeys`, one for each output.

    The converter sorts these keys, and lists the outputs in an order of chance. TF.js pairs the
    two as they come, and so may swap results. That is left for files that give no other clue.
    """
    if len(keys) < len(outputs):
        raise ModelError(f"structuredOutputKeys must name {len(outputs)} outputs")
    if set(keys) == {port.key for port in outputs}:
        return [port.key for port in outputs]
    # TensorFlow numbers a function's results in the order of their sorted keys.
    by_node = {f"Identity_{i}" if i else "Identity": key for i, key in enumerate(keys)}
    if keys == sorted(keys) and by_node.keys() == {port.ref.node for port in outputs}:
        return [by_node[port.ref.node] for port in outputs]
    return list(keys[: len(outputs)])


def placeholder_info(node: Node) -> TensorInfo:
    if not node.op.startswith("Placeholder"):
        return TensorInfo(node.name)
    shape, dtype = node.attrs.get("shape"), node.attrs.get("dtype")
    if not isinstance(shape, tuple | None) or dtype not in (None, *NUMPY_DTYPES):
        raise ModelError(f"{node} has a malformed shape or dtype")
    return TensorInfo(node.name, shape, dtype)


def as_list_of_inputs(inputs: Any, count: int) -> Sequence[Any]:
    """A model with one input also takes that input's values as nested lists."""
    is_list = isinstance(inputs, list | tuple) and (
        count != 1 or not inputs or isinstance(inputs[0], Tensor | np.ndarray)
    )
    values: Sequence[Any] = inputs if is_list else [inputs]
    return values


def check_shape(info: TensorInfo, shape: Sequence[int]) -> None:
    if info.shape is not None and not fits(shape, info.shape):
        hint = "; add a batch axis in front" if fits((1, *shape), info.shape) else ""
        raise ValueError(
            f"input {info.name!r} must have shape {list(info.shape)}, got {list(shape)}{hint}"
        )


class Inlet:
    """Checks and converts what a caller gives for one input."""

    def __init__(self, info: TensorInfo) -> None:
        self._info = info
        self._accepted: tuple[Any, Any] | None = None

    def __call__(self, value: Any) -> Any:
        is_ready = type(value) is np.ndarray or type(value) is Tensor
        if is_ready and (value.shape, value.dtype) == self._accepted:
            return value
        try:
            value = self._converted(value)
        except (TypeError, ValueError) as error:
            raise type(error)(f"input {self._info.name!r}: {error}") from None
        check_shape(self._info, value.shape)
        self._accepted = value.shape, value.dtype
        return value

    def _converted(self, value: Any) -> Any:
        wanted = self._info.dtype
        if type(value) is np.ndarray and value.dtype != object:
            if value.dtype in DTYPE_OF_NUMPY and wanted in (None, DTYPE_OF_NUMPY[value.dtype]):
                return value
        elif wanted == "int32" and not hasattr(value, "dtype"):
            value = np.asarray(value)  # so that whole Python numbers stay integers
        tensor = as_tensor(value)
        if wanted is None or tensor.dtype == wanted:
            return tensor
        if "string" in (tensor.dtype, wanted) or upcast(tensor.dtype, wanted) != wanted:
            raise TypeError(f"the values must be {wanted}, got {tensor.dtype}")
        return run("Cast", tensor, dtype=wanted)
