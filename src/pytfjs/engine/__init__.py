"""Tensors, variables, and the one path that every kernel call takes: dispatch, tape and `jit`."""

from pytfjs.engine.gradients import (
    custom_grad,
    grad,
    grads,
    stop_gradient,
    value_and_grad,
    value_and_grads,
    variable_grads,
)
from pytfjs.engine.jit import jit, time_kernels
from pytfjs.engine.scan import scan
from pytfjs.engine.scan_gradient import scan_gradient
from pytfjs.engine.state import backend, backend_names, get_backend, set_backend
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable

__all__ = [
    "Tensor",
    "Variable",
    "backend",
    "backend_names",
    "custom_grad",
    "get_backend",
    "grad",
    "grads",
    "jit",
    "scan",
    "set_backend",
    "stop_gradient",
    "time_kernels",
    "value_and_grad",
    "value_and_grads",
    "variable_grads",
]
