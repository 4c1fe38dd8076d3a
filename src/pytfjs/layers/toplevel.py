"""The names of this package that are also `tf.name`."""

from pytfjs.layers import constraints, initializers, regularizers, serialization
from pytfjs.layers.catalog.inputs import input
from pytfjs.layers.catalog.recurrent import RNN
from pytfjs.layers.loading import load_layers_model
from pytfjs.layers.model import LayersModel
from pytfjs.layers.stack import Sequential
from pytfjs.layers.symbolic import InputSpec, SymbolicTensor
from pytfjs.layers.variables import LayerVariable

model, sequential = LayersModel, Sequential

__all__ = [
    "RNN",
    "InputSpec",
    "LayerVariable",
    "LayersModel",
    "Sequential",
    "SymbolicTensor",
    "constraints",
    "initializers",
    "input",
    "load_layers_model",
    "model",
    "regularizers",
    "sequential",
    "serialization",
]
