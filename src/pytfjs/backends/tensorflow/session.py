"""A TensorFlow session on a SavedModel."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytfjs.backends.tensorflow import eager
from pytfjs.backends.tensorflow.handles import to_numpy, to_tensor
from pytfjs.backends.tensorflow.library import (
    Output,
    Owned,
    Pointer,
    array_of,
    c,
    checked,
    refuse_forked_child,
)
from pytfjs.core.dtypes import HostArray


class Session:
    """Runs from some tensors of the graph, named `node:index`, to others. Threads may share it."""

    def __init__(
        self, folder: Path, tags: Sequence[str], inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        eager.start()
        refuse_forked_child()
        options, config = Owned(c.TF_NewSessionOptions(), c.TF_DeleteSessionOptions), eager.config()
        checked(c.TF_SetConfig, options, config, len(config))
        self._graph = graph = Owned(c.TF_NewGraph(), c.TF_DeleteGraph)
        names = array_of(ctypes.c_char_p, [tag.encode() for tag in tags])
        arguments = options, None, os.fsencode(folder), names, len(tags), graph, None
        self._session = Owned(checked(c.TF_LoadSessionFromSavedModel, *arguments), _delete)
        self._inputs = array_of(Output, [self._find(name) for name in inputs])
        self._outputs = array_of(Output, [self._find(name) for name in outputs])

    def _find(self, name: str) -> Output:
        node_name, _, number = name.partition(":")
        node, index = c.TF_GraphOperationByName(self._graph, node_name.encode()), int(number or 0)
        if not node or not 0 <= index < c.TF_OperationNumOutputs(node):
            raise ValueError(f"the graph has no tensor {name!r}")
        return Output(node, index)

    def run(self, arrays: Sequence[HostArray]) -> list[HostArray]:
        refuse_forked_child()
        tensors = [to_tensor(array) for array in arrays]
        feeds = self._inputs, array_of(ctypes.c_void_p, [t.pointer for t in tensors]), len(tensors)
        results: Any = (ctypes.c_void_p * len(self._outputs))()
        fetches, no_targets = (self._outputs, results, len(results)), (None, 0)
        checked(c.TF_SessionRun, self._session, None, *feeds, *fetches, *no_targets, None)
        owned = [Owned(pointer, c.TF_DeleteTensor) for pointer in results]
        return [to_numpy(tensor) for tensor in owned]


def _delete(session: Pointer) -> None:
    if not c.is_forked:
        checked(c.TF_DeleteSession, session)
