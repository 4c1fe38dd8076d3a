"""Layers and options that TF.js lacks, as combinations of those that it has."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from pytfjs.core.shapes import normalize_axes
from pytfjs.layers.activations import ActivationLike, is_activation
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog import merging, nonlinear, pooling, reshaping
from pytfjs.layers.catalog.augmentation import Augmentation
from pytfjs.layers.catalog.linear import Biased
from pytfjs.layers.catalog.noise import Dropout, SpatialDropout
from pytfjs.layers.catalog.normalization import BatchNormalization, Normalization
from pytfjs.layers.catalog.operations import Operation
from pytfjs.layers.catalog.preprocessing import CategoryEncoding, CenterCrop, Rescaling, Resizing
from pytfjs.layers.catalog.recurrent import GRU, LSTM, RNN
from pytfjs.layers.catalog.wrappers import TimeDistributed
from pytfjs.layers.portable import ACTIVATIONS
from pytfjs.layers.symbolic import FreeShape, SymbolicTensor, leaves_of

# Keras 3's `hard_sigmoid(x)` is TF.js's `hard_sigmoid(x * 5 / 6)`.
_SIGMOID_RATIO = 5 / 6
_MERGES: dict[str, type[Layer]] = {
    "add": merging.Add,
    "maximum": merging.Maximum,
    "minimum": merging.Minimum,
    "mul": merging.Multiply,
    "sub": merging.Subtract,
}


class Rewriter:
    """Connects the stand-ins for one call of a layer, which take their names from it."""

    def __init__(
        self, layer: Layer, twin: Layer, claim_name: Callable[[str], str], has_masks: bool = False
    ) -> None:
        self._layer, self._twin, self._claim_name = layer, twin, claim_name
        self._has_masks = has_masks

    def apply(self, *args: Any, **kwargs: Any) -> Any:
        result = self._rewritten(self._twin, args, kwargs)
        return self._twin.apply(*args, **kwargs) if result is None else result

    def _rewritten(self, twin: Layer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        layer, x = self._layer, args[0]
        match layer:
            case Biased() | nonlinear.Activation() if layer.activation not in ACTIVATIONS:
                return self._activated(layer.activation, self._changed(activation="linear")(x))
            case Operation():
                return self._operation(layer.function, *layer.bound(args, kwargs))
            case Normalization():
                mean, deviation = (np.asarray(t) for t in layer.mean_and_deviation())
                if layer.invert:
                    return self._affine(x, 0, deviation, mean, layer.axis)
                return self._affine(x, mean, 1 / deviation, 0, layer.axis)
            case Rescaling() if np.ndim(layer.scale) or np.ndim(layer.offset):
                return self._affine(x, 0, layer.scale, layer.offset)
            case BatchNormalization() if len(axes := normalize_axes(layer.axis, x.rank)) == 1:
                return self._normalized_along(twin, x, axes[0])
            case pooling.GlobalPooling(keepdims=True):
                shape = layer.compute_output_shape(x.shape)[1:]
                return self._reshaped(self._changed(keepdims=False)(x), shape)
            case SpatialDropout() if layer.rank > 1:
                return self._new(Dropout, x, layer.rate, noise_shape=layer.noise_shape)
            case Augmentation() | reshaping.Identity():
                return self._activated("linear", x, activity_regularizer=layer.activity_regularizer)
            case reshaping.Flatten() if x.rank == 2:
                return self._activated("linear", x)
            case nonlinear.Softmax() if normalize_axes(layer.axis, x.rank) == (x.rank - 1,):
                # The layer would take up the mask of any sequence earlier in the model.
                return self._activated("softmax", x) if self._has_masks else None
            case nonlinear.ELU() if layer.alpha != 1:
                return self._new(nonlinear.LeakyReLU, self._changed(alpha=1)(x), alpha=layer.alpha)
            case nonlinear.ReLU(threshold=0, max_value=None) if layer.negative_slope:
                return self._new(nonlinear.LeakyReLU, x, alpha=layer.negative_slope)
            case CenterCrop() | CategoryEncoding() if x.rank > 1:
                # TF.js overwrites the shape of their input, so they get a tensor of their own.
                return twin(self._new(reshaping.Permute, x, list(range(1, x.rank))), **kwargs)
            case Resizing() if x.rank == 4 and None not in x.shape[1:]:
                # TF.js's fails when a model calls it, and works when a wrapper does.
                steps = self._new(TimeDistributed, self._reshaped(x, (-1, *x.shape[1:])), twin)
                return self._reshaped(steps, layer.compute_output_shape(x.shape)[1:])
            case merging.Subtract():
                return self._merged(merging.Subtract, x)
        return None

    def _new(self, cls: type[Layer], x: Any, *positional: Any, **options: Any) -> Any:
        name = self._claim_name(f"{self._twin.name}_{cls.class_name.lower()}")
        return cls(*positional, name=name, **options)(x)

    def _reshaped(self, x: SymbolicTensor, shape: FreeShape) -> Any:
        return self._new(reshaping.Reshape, x, shape)

    def _changed(self, **options: Any) -> Layer:
        vars(self._twin).update(options)
        return self._twin

    def _activated(self, activation: ActivationLike, x: SymbolicTensor, **options: Any) -> Any:
        match activation:
            case "hard_sigmoid6":
                return self._activated("hard_sigmoid", self._new(Rescaling, x, _SIGMOID_RATIO))
            case "hard_swish":
                return self._merged(merging.Multiply, [x, self._activated("hard_sigmoid6", x)])
            case "leaky_relu":
                return self._new(nonlinear.LeakyReLU, x, alpha=0.2)
            case Layer():
                twin = copy.copy(activation)
                twin.name = self._claim_name(activation.name)
                return Rewriter(activation, twin, self._claim_name).apply(x)
        return self._new(nonlinear.Activation, x, activation, **options)

    def _merged(self, cls: type[Layer], inputs: list[SymbolicTensor]) -> Any:
        if cls is merging.Subtract:
            first, *others = inputs
            return self._new(merging.Add, [first, *(self._new(Rescaling, x, -1) for x in others)])
        return self._new(cls, inputs)

    def _affine(self, x: SymbolicTensor, mean: Any, scale: Any, offset: Any, axis: Any = -1) -> Any:
        """`(x - mean) * scale + offset`, whose terms are numbers or vectors along the axis."""
        # In the order of a batch normalization's weights, of which the last is the variance.
        terms = [np.asarray(term, np.float64).squeeze() for term in (scale, offset, mean, 1)]
        if not any(term.ndim for term in terms):
            scale, offset, mean, _ = map(float, terms)
            return self._new(Rescaling, x, scale, offset=offset - mean * scale)
        axis, *others = normalize_axes(axis, x.rank)
        if others or any(term.shape not in ((), (x.shape[axis],)) for term in terms):
            return None
        weights = [np.broadcast_to(term, [x.shape[axis] or 0]) for term in terms]
        name = self._claim_name(f"{self._twin.name}_affine")
        fixed = BatchNormalization(name=name, epsilon=0, momentum=1, trainable=False)
        y = self._normalized_along(fixed, x, axis)
        fixed.set_weights(weights)
        return y

    def _normalized_along(self, layer: Layer, x: SymbolicTensor, axis: int) -> Any:
        """TF.js's cpu backend gets batch normalization right only along the last axis."""
        vars(layer).update(axis=-1, input_spec=None)
        if axis in (-1, x.rank - 1):
            return layer(x)
        swap = [{axis: x.rank - 1, x.rank - 1: axis}.get(i, i) for i in range(1, x.rank)]
        return self._new(reshaping.Permute, layer(self._new(reshaping.Permute, x, swap)), swap)

    def _operation(self, function: str, args: list[Any], options: dict[str, Any]) -> Any:
        x, *others = args
        if "other" in options:
            others.append(options.pop("other"))
        if function == "biasadd" and not options.get("data_format", "").startswith("NC"):
            function = "add"
        tensors = [t for t in leaves_of([x, others]) if isinstance(t, SymbolicTensor)]
        rank = tensors[0].rank
        if any(t.rank != rank or t.dtype != "float32" for t in tensors) or rank < 2:
            return None
        match function, others:
            case _, [SymbolicTensor()] if function in _MERGES and len(tensors) == 2:
                return self._merged(_MERGES[function], tensors)
            case "add" | "sub" | "mul" | "div", [other] if len(tensors) == 1:
                return self._arithmetic(function, x, other)
            case "concat", [] if len(tensors) == len(x) > 1 and options.get("axis", 0) % rank:
                return self._new(merging.Concatenate, tensors, **options)
            case "mean", [] if rank == 4 and normalize_axes(options.get("axis"), 4) == (1, 2):
                y = self._new(pooling.GlobalAveragePooling2D, x)
                return self._reshaped(y, (1, 1, x.shape[-1])) if options.get("keepdims") else y
            case _, [] if is_activation(function) and not any(options.values()):
                return self._activated(function, x)
        return None

    def _arithmetic(self, function: str, a: Any, b: Any) -> Any:
        is_reflected = isinstance(b, SymbolicTensor)
        x, constant = (b, np.asarray(a, float)) if is_reflected else (a, np.asarray(b, float))
        if constant.ndim > x.rank or any(size != 1 for size in constant.shape[:-1]):
            return None
        match function:
            case "add":
                return self._affine(x, 0, 1, constant)
            case "sub":
                return self._affine(x, constant, -1 if is_reflected else 1, 0)
            case "mul":
                return self._affine(x, 0, constant, 0)
        return None if is_reflected or not constant.all() else self._affine(x, 0, 1 / constant, 0)


def with_tfjs_gates(layer: RNN) -> RNN:
    """A copy whose gates' weights are scaled to suit TF.js's `hard_sigmoid`, if it needs that."""
    if not isinstance(layer, LSTM | GRU) or layer.recurrent_activation != "hard_sigmoid6":
        return copy.copy(layer)
    twin = copy.deepcopy(layer)
    for part in (twin, twin.cell):
        vars(part).update(recurrent_activation="hard_sigmoid")
    ratios = np.full((twin.cell.gates, layer.units), _SIGMOID_RATIO, np.float32)
    ratios[2] = 1  # the candidate
    twin.set_weights([weight.numpy() * ratios.reshape(-1) for weight in twin.weights])
    return twin
