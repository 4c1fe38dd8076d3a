"""The names of this package that are also `tf.name`."""

from pytfjs.graph_model.loading import load_graph_model
from pytfjs.graph_model.model import GraphModel
from pytfjs.graph_model.registry import deregister_op, register_op
from pytfjs.graph_model.saving import save_graph_model
from pytfjs.graph_model.signature import TensorInfo

__all__ = [
    "GraphModel",
    "TensorInfo",
    "deregister_op",
    "load_graph_model",
    "register_op",
    "save_graph_model",
]
