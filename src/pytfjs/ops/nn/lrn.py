"""Local response normalisation."""

from __future__ import annotations

from pytfjs.core.registry import Attrs
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.gradients import grads
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.binding import method
from pytfjs.ops.operands import real_number

__all__ = ["local_response_normalization"]


@method
def local_response_normalization(
    x: TensorLike, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Tensor:
    """Damp each channel of an image, or a batch of images, by the energy of its neighbours.

    Computes `x / (bias + alpha * energy) ** beta`, where `energy` is the sum of squares over
    the channels at most `depth_radius` away.

    >>> tf.local_response_normalization(tf.ones([1, 1, 4]), bias=0).array()
    [[[0.5, 0.5, 0.5, 0.5]]]
    """
    given = {"depth_radius": depth_radius, "bias": bias, "alpha": alpha, "beta": beta}
    numbers = {k: real_number("local_response_normalization", k, v) for k, v in given.items()}
    return run("LRN", as_tensor(x), **numbers)


@gradient("LRN")
def lrn_gradient(dy: Tensor, x: Tensor, attrs: Attrs) -> Gradients:
    return {"x": lambda: run("LRNBackward", x, dy, **attrs)}


@gradient("LRNBackward")
def lrn_backward_gradient(ddx: Tensor, x: Tensor, dy: Tensor, attrs: Attrs) -> Gradients:
    def in_two_steps(x: Tensor, dy: Tensor) -> Tensor:
        return run("LRNGrad", x, run("LRN", x, **attrs), dy, **attrs)

    for_x, for_dy = grads(in_two_steps)([x, dy], ddx)
    return {"x": lambda: for_x, "dy": lambda: for_dy}


@gradient("LRNGrad")
def lrn_grad_gradient(ddx: Tensor, x: Tensor, y: Tensor, dy: Tensor, attrs: Attrs) -> Gradients:
    alpha, beta = float(attrs["alpha"]), float(attrs["beta"])
    norm = attrs["bias"] + alpha * _window_sum(x * x, attrs)
    scale = run("LRNScale", x, **attrs)
    shares = dy * y / norm
    d_shares = -2 * alpha * beta * _window_sum(ddx * x, attrs)

    def for_x() -> Tensor:
        d_norm = -(beta * ddx * dy * scale + d_shares * shares) / norm
        return (
            2 * alpha * (x * _window_sum(d_norm, attrs) - beta * ddx * _window_sum(shares, attrs))
        )

    return {
        "x": for_x,
        "y": lambda: d_shares * dy / norm,
        "dy": lambda: ddx * scale + d_shares * y / norm,
    }


@gradient("WindowSum")
def window_sum_gradient(dy: Tensor, attrs: Attrs) -> Gradients:
    return {"x": lambda: _window_sum(dy, attrs)}


@gradient("LRNScale")
def lrn_scale_gradient(dy: Tensor, x: Tensor, attrs: Attrs) -> Gradients:
    alpha, beta = attrs["alpha"], attrs["beta"]
    slope = run("LRNScale", x, **{**attrs, "beta": beta + 1})
    return {"x": lambda: -2 * alpha * beta * x * _window_sum(dy * slope, attrs)}


def _window_sum(x: Tensor, attrs: Attrs) -> Tensor:
    return run("WindowSum", x, depth_radius=attrs["depth_radius"])
