"""The functions that differentiate functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce, wraps
from typing import Any, NamedTuple

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.state import per_thread
from pytfjs.engine.tape import Seeds, Tape, Thunk, zero_gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable, name_of


class ValueAndGrad(NamedTuple):
    value: Tensor
    grad: Tensor


class ValueAndGrads(NamedTuple):
    value: Tensor
    grads: list[Tensor]


class VariableGrads(NamedTuple):
    value: Tensor
    grads: dict[str, Tensor]


def _recorded(tape: Tape, function: Callable[[], Any]) -> Any:
    state = per_thread.state
    with state.changed(tapes=(*state.tapes, tape)):
        return function()


def pull_back(
    function: Callable[..., Sequence[Tensor]], xs: Sequence[Tensor]
) -> tuple[Sequence[Tensor], Callable[[Seeds], list[Tensor]]]:
    """A function's results, and the way from pairs of a result and its `dy` to the gradients."""
    tape = Tape()
    # A twin tells the uses of an argument from other uses of the same tensor.
    twins = [run("Identity", x) for x in xs]
    for twin in twins:
        tape.watch(twin)

    def backward(seeds: Seeds) -> list[Tensor]:
        found = tape.gradients(seeds)
        return [found[x.id] if x.id in found else zero_gradient(x.spec) for x in twins]

    return _recorded(tape, lambda: function(*twins)), backward


def _checked_result(y: object) -> Tensor:
    if not isinstance(y, Tensor):
        raise TypeError(f"a function to differentiate must return a tensor, got {type(y).__name__}")
    return y.read()


def _seed(y: Tensor, dy: TensorLike | None) -> tuple[Tensor, Tensor]:
    if dy is None:
        dtype = "complex64" if y.dtype == "complex64" else "float32"
        return y, run("Fill", shape=y.shape, value=1, dtype=dtype)
    seed = as_tensor(dy, "float32")
    if seed.shape != y.shape:
        raise ValueError(f"dy needs the result's shape {list(y.shape)}, got {list(seed.shape)}")
    return y, seed


def value_and_grads(f: Callable[..., Tensor]) -> Callable[..., ValueAndGrads]:
    """Like `grads`, and the function's value with them.

    >>> value, (da, db) = tf.value_and_grads(lambda a, b: a * b)([2, 3])
    >>> value.array(), da.array(), db.array()
    (6.0, 3.0, 2.0)
    """

    def differentiated(args: Sequence[TensorLike], dy: TensorLike | None = None) -> ValueAndGrads:
        if not isinstance(args, list | tuple):
            raise TypeError(f"grads: args must be a list of tensors, got {type(args).__name__}")
        (y,), backward = pull_back(lambda *xs: [_checked_result(f(*xs))], [*map(as_tensor, args)])
        return ValueAndGrads(y, backward([_seed(y, dy)]))

    return differentiated


def grads(f: Callable[..., Tensor]) -> Callable[..., list[Tensor]]:
    """A function of `(args, dy=None)` that gives the gradient of `f` for each of its arguments.

    >>> [g.array() for g in tf.grads(lambda a, b: a * b)([2, 3])]
    [3.0, 2.0]
    """
    return lambda args, dy=None: value_and_grads(f)(args, dy).grads


def value_and_grad(f: Callable[[Tensor], Tensor]) -> Callable[..., ValueAndGrad]:
    """Like `grad`, and the function's value with it.

    >>> value, slope = tf.value_and_grad(lambda x: x * x)(3)
    >>> value.array(), slope.array()
    (9.0, 6.0)
    """

    def differentiated(x: TensorLike, dy: TensorLike | None = None) -> ValueAndGrad:
        value, (slope,) = value_and_grads(f)([x], dy)
        return ValueAndGrad(value, slope)

    return differentiated


def grad(f: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    """A function of `(x, dy=None)` that gives the gradient of `sum(f(x) * dy)`.

    It is zero where the result does not depend on `x`, and can be differentiated again.

    >>> tf.grad(tf.grad(lambda x: x * x * x))(2).array()
    12.0
    """
    return lambda x, dy=None: value_and_grad(f)(x, dy).grad


def variable_gradients(
    f: Callable[[], Tensor], variables: Iterable[Variable] | None = None
) -> tuple[Tensor, dict[Variable, Tensor]]:
    """A scalar function's value, and its gradient for each trainable variable that it uses."""
    chosen = None if variables is None else set(variables)
    tape = Tape(lambda variable: variable.trainable and (chosen is None or variable in chosen))
    y = _recorded(tape, lambda: _checked_result(f()))
    if y.rank:
        raise ValueError(f"the function must return a scalar, got shape {list(y.shape)}")
    if not tape.tracks([y]):
        raise ValueError("the function's result depends on no trainable variable")
    found = tape.gradients([_seed(y, None)])
    parts = {v: [found[i] for i in sorted(ids) if i in found] for v, ids in tape.variables.items()}
    return y, {v: reduce(lambda a, b: run("Add", a, b), p) for v, p in parts.items() if p}


def variable_grads(
    f: Callable[[], Tensor], var_list: Iterable[Variable] | None = None
) -> VariableGrads:
    """The value of a scalar function, and its gradients for trainable variables by name.

    >>> w = tf.variable(3, name="w")
    >>> tf.variable_grads(lambda: w * w).grads["w"].array()
    6.0
    """
    value, by_variable = variable_gradients(f, var_list)
    by_name: dict[str, Tensor] = {
        name_of(variable): slope for variable, slope in by_variable.items()
    }
    if len(by_name) < len(by_variable):
        raise ValueError("variable_grads: two of the variables have the same name")
    return VariableGrads(value, by_name)


def custom_grad(
    f: Callable[..., tuple[Tensor, Callable[..., Any]]],
) -> Callable[..., Tensor]:
    """Give a function a gradient of your own.

    `f(*inputs, save)` returns its value and `grad_func(dy, saved)`, which gives a gradient, or
    `None`, for each input. `saved` is the list of tensors that `f` passed to `save`.

    >>> @tf.custom_grad
    ... def steep(x, save):
    ...     save([x])
    ...     return x * x, lambda dy, saved: dy * 10 * saved[0]
    >>> tf.grad(steep)(2).array()
    20.0
    """

    @wraps(f)
    def function(*args: TensorLike) -> Tensor:
        state, inputs = per_thread.state, [as_tensor(arg) for arg in args]
        saved: list[Tensor] = []
        with state.changed(tapes=()):
            value, grad_func = f(*inputs, saved.extend)
            result = run("Identity", _checked_result(value))
        if state.tracer is not None:
            state.tracer.has_custom_gradient = True
        saved = [result if tensor is value else tensor for tensor in saved]

        def backward(dys: list[Tensor]) -> list[Thunk]:
            given = grad_func(dys[0], saved)
            slopes = list(given) if isinstance(given, list | tuple) else [given]
            if len(slopes) != len(inputs):
                raise ValueError(
                    f"custom_grad: got {len(slopes)} gradients for {len(inputs)} inputs"
                )
            return [_checked_thunk(slope, x) for slope, x in zip(slopes, inputs, strict=True)]

        for tape in state.tapes:
            tape.record(inputs, [result], backward)
        return result

    return function


def _checked_thunk(slope: TensorLike | None, x: Tensor) -> Thunk:
    if slope is None:
        return None
    tensor = as_tensor(slope)
    if tensor.shape != x.shape:
        raise ValueError(f"custom_grad: an input of {x.spec} got a gradient of {tensor.spec}")
    return lambda: tensor


def stop_gradient(x: TensorLike) -> Tensor:
    """The same values, through which no gradient flows.

    >>> tf.grad(lambda x: x * tf.stop_gradient(x))(3).array()
    3.0
    """
    return run("StopGradient", as_tensor(x))
