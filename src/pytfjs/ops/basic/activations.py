"""The activations that work on each element alone."""

from __future__ import annotations

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.unary import SELU_DEPTH, SELU_SCALE
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import as_type, real_number, sum_to_shape, zero_gradient_for

__all__ = [
    "elu",
    "leaky_relu",
    "log_sigmoid",
    "prelu",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "softplus",
    "step",
]


@method
def relu(x: TensorLike) -> Tensor:
    """`max(x, 0)`.

    >>> tf.relu([-1, 2]).array()
    [0.0, 2.0]
    """
    return run("Relu", as_tensor(x))


@gradient("Relu")
def relu_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: where(result > 0, dy, 0)}


@method
def relu6(x: TensorLike) -> Tensor:
    """`min(max(x, 0), 6)`.

    >>> tf.relu6([-1, 2, 9]).array()
    [0.0, 2.0, 6.0]
    """
    return run("Relu6", as_tensor(x))


@gradient("Relu6")
def relu6_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: where((x > 0) & (x <= 6), dy, 0)}


@method
def leaky_relu(x: TensorLike, alpha: float = 0.2) -> Tensor:
    """`x` above zero and `alpha * x` below.

    >>> tf.leaky_relu([-2, 2], 0.5).array()
    [-1.0, 2.0]
    """
    return run("LeakyRelu", as_tensor(x), alpha=real_number("leaky_relu", "alpha", alpha))


@gradient("LeakyRelu")
def leaky_relu_gradient(dy: Tensor, x: Tensor, alpha: float) -> Gradients:
    return {"x": lambda: where(x > 0, dy, dy * alpha)}


@method
def prelu(x: TensorLike, alpha: TensorLike) -> Tensor:
    """`leaky_relu` with a tensor of slopes, which can be learned.

    >>> tf.prelu([-2, -2, 2], [0.5, 2, 2]).array()
    [-1.0, -4.0, 2.0]
    """
    return run("Prelu", as_tensor(x), as_tensor(alpha))


@gradient("Prelu")
def prelu_gradient(dy: Tensor, x: Tensor, alpha: Tensor) -> Gradients:
    return {
        "x": lambda: sum_to_shape(where(x > 0, dy, dy * alpha), x.shape),
        "alpha": lambda: sum_to_shape(where(x > 0, 0, dy * x), alpha.shape),
    }


@method
def elu(x: TensorLike) -> Tensor:
    """`x` above zero and `exp(x) - 1` below.

    >>> tf.elu([-1, 2]).array()
    [-0.63212..., 2.0]
    """
    return run("Elu", as_tensor(x))


@gradient("Elu")
def elu_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: run("EluGrad", dy, result)}


@gradient("EluGrad")
def elu_grad_gradient(ddx: Tensor, dy: Tensor, y: Tensor) -> Gradients:
    return {"dy": lambda: run("EluGrad", ddx, y), "y": lambda: where(y < 0, ddx * dy, 0)}


@method
def selu(x: TensorLike) -> Tensor:
    """An `elu` that is scaled to keep a mean of 0 and a variance of 1.

    >>> tf.selu([-1, 1]).array()
    [-1.11133..., 1.05070...]
    """
    return run("Selu", as_tensor(x))


@gradient("Selu")
def selu_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: dy * where(result > 0, SELU_SCALE, result + SELU_DEPTH)}


@method
def sigmoid(x: TensorLike) -> Tensor:
    """`1 / (1 + exp(-x))`.

    >>> tf.sigmoid([0, 100]).array()
    [0.5, 1.0]
    """
    return run("Sigmoid", as_tensor(x))


@gradient("Sigmoid")
def sigmoid_gradient(dy: Tensor, result: Tensor) -> Gradients:
    return {"x": lambda: dy * result * (1 - result)}


@method
def softplus(x: TensorLike) -> Tensor:
    """`log(1 + exp(x))`, without overflow.

    >>> tf.softplus([0, 100]).array()
    [0.69314..., 100.0]
    """
    return run("Softplus", as_tensor(x))


@gradient("Softplus")
def softplus_gradient(dy: Tensor, x: Tensor) -> Gradients:
    return {"x": lambda: dy * sigmoid(as_type(x, "float32"))}


@method
def log_sigmoid(x: TensorLike) -> Tensor:
    """`log(sigmoid(x))`, without underflow.

    >>> tf.log_sigmoid([0, -200]).array()
    [-0.69314..., -200.0]
    """
    return -softplus(-as_tensor(x))


@method
def step(x: TensorLike, alpha: float = 0.0) -> Tensor:
    """1 above zero and `alpha` elsewhere. NaN stays NaN.

    >>> tf.step([-1, 0, 2]).array()
    [0.0, 0.0, 1.0]
    """
    return run("Step", as_tensor(x), alpha=real_number("step", "alpha", alpha))


zero_gradient_for("Step")
