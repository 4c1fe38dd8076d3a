"""The names of this package that are also `tf.name`."""

from pytfjs.graph_model.loading import load_graph_model
from pytfjs.graph_model.model import GraphModel
from pytfjs.graph_model.registry import deregister_op, register_op

__all__ = ["GraphModel", "deregister_op", "load_graph_model", "register_op"]
