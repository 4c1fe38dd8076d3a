"""`tf.load_saved_model`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytfjs.backends.tensorflow import eager
from pytfjs.backends.tensorflow.session import Session
from pytfjs.backends.tensorflow.values import as_array, as_result
from pytfjs.core.dtypes import HostArray
from pytfjs.core.errors import BackendError, ModelError
from pytfjs.graph_model.signature import as_list_of_inputs, check_shape
from pytfjs.saved_model.signatures import (
    SavedTensorInfo,
    SignatureDef,
    folder_of,
    get_meta_graphs_from_saved_model,
)


def load_saved_model(
    path: str | os.PathLike[str],
    tags: str | Sequence[str] = ("serve",),
    signature: str = "serving_default",
) -> SavedModel:
    """Open one signature of a TensorFlow SavedModel. It needs the extra `tensorflow`.

    A SavedModel is a program, whose ops can read and write files: load only those that you trust.

    >>> model = tf.load_saved_model("my_saved_model")  # doctest: +SKIP
    >>> model.predict([[1, 2]])  # doctest: +SKIP
    """
    return SavedModel(folder_of(path), [tags] if isinstance(tags, str) else list(tags), signature)


class SavedModel:
    """One signature of a SavedModel. TensorFlow runs it, whichever backend is in use."""

    def __init__(self, folder: Path, tags: Sequence[str], signature: str) -> None:
        self._source = folder, tags, signature
        definition = _find_signature(folder, tags, signature)
        self.inputs = definition.inputs
        """The name, shape and dtype of each input, in the order that `predict` takes them."""
        self.outputs = definition.outputs
        """The name, shape and dtype of each output, in the order that `predict` gives them."""
        inputs, outputs = ([info.graph_name for info in side] for side in definition)
        eager.start()  # a missing library is no fault of the model's
        try:
            self._session: Session | None = Session(folder, tags, inputs, outputs)
        except (ValueError, BackendError) as error:
            raise ModelError(f"{folder}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedModel, self._source

    def predict(self, inputs: Any) -> Any:
        """Run the model on one input, a list of them in order, or a dict of them by name.

        Gives a dict for a dict. Otherwise it gives a tensor, or a list if there are several.
        """
        session = self._session
        if session is None:
            raise ValueError("the model has been disposed")
        pairs = zip(self.inputs, self._in_order(inputs), strict=True)
        results = [*map(as_result, session.run([_checked(info, value) for info, value in pairs]))]
        if isinstance(inputs, Mapping):
            return {info.name: result for info, result in zip(self.outputs, results, strict=True)}
        return results[0] if len(results) == 1 else results

    __call__ = predict

    def dispose(self) -> None:
        """Free the model's memory now. Dropping the last reference does the same."""
        self._session = None

    def _in_order(self, inputs: Any) -> Sequence[Any]:
        names = [info.name for info in self.inputs]
        if isinstance(inputs, Mapping):
            if set(inputs) != set(names):
                raise ValueError(f"the model takes the inputs {names}, and got {list(inputs)}")
            return [inputs[name] for name in names]
        values = as_list_of_inputs(inputs, len(names))
        if len(values) != len(names):
            raise ValueError(f"the model takes {len(names)} input(s), {names}, got {len(values)}")
        return values


def _find_signature(folder: Path, tags: Sequence[str], name: str) -> SignatureDef:
    graphs = get_meta_graphs_from_saved_model(folder)
    graph = next((graph for graph in graphs if set(graph.tags) == set(tags)), None)
    if graph is None:
        known = " and ".join(str(graph.tags) for graph in graphs)
        raise ModelError(f"{folder} has no graph with the tags {list(tags)}; it has {known}")
    if name not in graph.signature_defs:
        raise ModelError(f"{folder} has no signature {name!r}; it has {list(graph.signature_defs)}")
    signature = graph.signature_defs[name]
    for info in [*signature.inputs, *signature.outputs]:
        if not (info.graph_name and info.dtype):
            kind = info.tensorflow_dtype if info.graph_name else "sparse or ragged"
            raise ModelError(f"{folder}: {info.name!r} is {kind}, which no tensor can hold")
    return signature


def _checked(info: SavedTensorInfo, value: Any) -> HostArray:
    try:
        array = as_array(value, info.tensorflow_dtype)
    except (TypeError, ValueError) as error:
        raise type(error)(f"input {info.name!r}: {error}") from None
    # A session does not check its inputs' shapes, and some kernels abort on a wrong one.
    check_shape(info, array.shape)
    return array
