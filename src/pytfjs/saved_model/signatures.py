"""Reads what a SavedModel takes and gives. This needs no TensorFlow, and runs nothing of it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pytfjs.backends.tensorflow.definitions import decode_shape
from pytfjs.backends.tensorflow.handles import NUMPY_TYPES, type_name
from pytfjs.backends.tensorflow.wire import Message
from pytfjs.core.dtypes import as_dtype
from pytfjs.core.errors import ModelError
from pytfjs.graph_model.signature import TensorInfo

FILE_NAME = "saved_model.pb"
# TensorFlow lists the ops that set a model up among its signatures.
_INTERNAL = "__saved_model_"

# The numbers of the fields, a line for each message.
_META_GRAPHS = 2  # SavedModel
_META_INFO, _SIGNATURES = 1, 5  # MetaGraphDef
_TAGS = 4  # MetaInfoDef
_INPUTS, _OUTPUTS = 1, 2  # SignatureDef
_NAME, _DTYPE, _SHAPE = 1, 2, 3  # TensorInfo


@dataclass(frozen=True)
class SavedTensorInfo(TensorInfo):
    """`name` is the key in the signature, and `dtype` that of the tensors that stand for it."""

    tensorflow_dtype: str = ""
    # As `node:index`. Empty for a sparse or ragged tensor, which is several.
    graph_name: str = ""


class SignatureDef(NamedTuple):
    inputs: list[SavedTensorInfo]
    outputs: list[SavedTensorInfo]


class MetaGraph(NamedTuple):
    tags: list[str]
    signature_defs: dict[str, SignatureDef]


def folder_of(path: str | os.PathLike[str]) -> Path:
    given = Path(path).expanduser().absolute()
    folder = given.parent if given.name == FILE_NAME else given
    if not (folder / FILE_NAME).is_file():
        is_tfjs = (folder / "model.json").is_file() or folder.suffix == ".json"
        hint = "; tf.load_model opens TF.js models" if is_tfjs else ""
        raise ModelError(f"{folder} is no SavedModel, which is a folder with a {FILE_NAME}{hint}")
    return folder


def get_meta_graphs_from_saved_model(path: str | os.PathLike[str]) -> list[MetaGraph]:
    """The graphs in a SavedModel's folder, each with its tags and its signatures by name.

    >>> [graph] = tf.get_meta_graphs_from_saved_model("my_saved_model")  # doctest: +SKIP
    >>> graph.tags, list(graph.signature_defs)  # doctest: +SKIP
    (['serve'], ['serving_default'])
    """
    file = folder_of(path) / FILE_NAME
    try:
        graphs = [_meta_graph(graph) for graph in Message(file.read_bytes()).messages(_META_GRAPHS)]
    except ValueError as error:
        raise ModelError(f"{file} is damaged: {error}") from None
    if not graphs:
        raise ModelError(f"{file} holds no graph")
    return graphs


def _meta_graph(graph: Message) -> MetaGraph:
    signatures = {
        name: SignatureDef(_infos(signature.mapping(_INPUTS)), _infos(signature.mapping(_OUTPUTS)))
        for name, signature in graph.mapping(_SIGNATURES).items()
        if not name.startswith(_INTERNAL)
    }
    return MetaGraph(graph.message(_META_INFO).texts(_TAGS), signatures)


def _infos(entries: dict[str, Message]) -> list[SavedTensorInfo]:
    return [_info(key, entry) for key, entry in entries.items()]


def _info(key: str, entry: Message) -> SavedTensorInfo:
    type = type_name(entry.integer(_DTYPE))
    return SavedTensorInfo(
        name=key,
        shape=decode_shape(entry.message(_SHAPE)),
        dtype=as_dtype(NUMPY_TYPES[type]) if type in NUMPY_TYPES else None,
        tensorflow_dtype=type,
        graph_name=entry.text(_NAME),
    )
