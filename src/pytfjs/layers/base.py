"""The base class of layers."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakSet

import numpy as np

from pytfjs.core.dtypes import DType
from pytfjs.core.locks import Lock
from pytfjs.core.naming import missing_name
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor, data_of
from pytfjs.engine.variable import Variable, store_together
from pytfjs.layers import context
from pytfjs.layers.constraints import ConstraintLike, known_constraint
from pytfjs.layers.initializers import InitializerLike
from pytfjs.layers.options import Amount, Config, Configurable
from pytfjs.layers.regularizers import RegularizerLike, known_regularizer
from pytfjs.layers.serialization import is_built_in
from pytfjs.layers.spelling import claimed_name
from pytfjs.layers.symbolic import (
    FreeShape,
    InboundNodes,
    InputSpec,
    Node,
    Size,
    SymbolicTensor,
    alone_or_list,
    leaves_of,
    outputs_by_tracing,
    replaced,
    symbols_in,
)
from pytfjs.layers.variables import LayerVariable

# Threads may meet at a layer's first call, of which only one is to make the weights.
_building = Lock()

# Most attributes are of these types, and loading looks for sublayers often.
_PLAIN_TYPES = frozenset({bool, int, float, str, type(None), LayerVariable, InputSpec})
# Beside rates and other fractions, the options that a built-in layer reads anew at each call.
_ADJUSTABLE = ("name", "activation", "activity_regularizer")


class Layer(Configurable):
    """A function of tensors with weights of its own.

    A subclass declares its options as fields, makes its weights in `build` and computes in `call`,
    which may also take `training` and `mask`. Layers that it holds as attributes are part of it.

    >>> class Scale(tf.layers.Layer):
    ...     start: float = 1.0
    ...     def build(self, input_shape):
    ...         start = tf.initializers.constant(value=self.start)
    ...         self.factor = self.add_weight("factor", input_shape[-1:], start)
    ...     def call(self, x):
    ...         return x * self.factor
    >>> Scale(start=3)(tf.tensor([[1, 2]])).array()
    [[3.0, 6.0]]
    """

    name: str = ""
    trainable: bool = True
    activity_regularizer: RegularizerLike = None
    # These two describe the model's input, if the layer is the first of a Sequential.
    batch_input_shape: tuple[Amount | None, ...] | None = None
    dtype: DType = "float32"

    # Whether the mask of its input also holds for its output.
    supports_masking: ClassVar[bool] = False
    # Whether its first argument is a list of tensors.
    takes_list: ClassVar[bool] = False
    is_model: ClassVar[bool] = False

    # Whether all of its weights exist. Those of sublayers may have to wait for the first call.
    _is_settled = False
    # The models that have compiled it.
    _compiled_by: "WeakSet[Any] | None" = None

    def __init__(
        self,
        *positional: Any,
        input_shape: Sequence[Size] | None = None,
        batch_size: int | None = None,
        input_dtype: DType | None = None,
        weights: Sequence[TensorLike] | None = None,
        **options: Any,
    ) -> None:
        self.built = False
        self.inbound_nodes = InboundNodes()
        self.input_spec: InputSpec | None = None
        self.own_weights: list[LayerVariable] = []
        self._initial_weights = weights
        if input_shape is not None:
            options.setdefault("batch_input_shape", (batch_size, *input_shape))
        if input_dtype is not None:
            options.setdefault("dtype", input_dtype)
        options["name"] = claimed_name(options.get("name"), self.class_name)
        super().__init__(*positional, **options)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "trainable":
            value = bool(value)
            for weight in self.own_weights:
                weight.trainable = value and weight.learns
            for _, layer in self.sublayers():
                layer.trainable = value
        elif self._is_settled and not self.is_model and not name.startswith("_"):
            value = self._adjusted(name, value)
        super().__setattr__(name, value)

    def _adjusted(self, name: str, value: Any) -> Any:
        """Check a new value for an attribute, and see to it that compiled models will use it."""
        if name in self.fields:
            value = self._checked(name, value)
        old = getattr(self, name, None)
        if isinstance(value, int | float | str) and type(old) is type(value) and old == value:
            return value
        is_fixed = name in self.fields and name not in _ADJUSTABLE and not isinstance(value, float)
        if is_fixed and is_built_in(self):
            raise AttributeError(f"layer {self.name!r} is built, so its {name} cannot change")
        # What `call` notes down while it is being traced is no change.
        if per_thread.state.tracer is None:
            self.outdate_models()
        return value

    def note_compiled_by(self, model: "Layer") -> None:
        if self._compiled_by is None:
            self._compiled_by = WeakSet()
        self._compiled_by.add(model)

    def outdate_models(self) -> None:
        for model in list(self._compiled_by or ()):
            model.forget_traces()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.islower():
                return super().__getattribute__(name)
            raise missing_name(type(self).__name__, name, dir(self))

    def __getstate__(self) -> dict[str, Any]:
        # Its calls belong to the models that hold them, which restore their own.
        return vars(self) | {"inbound_nodes": InboundNodes(), "_compiled_by": None}

    # What a subclass defines

    def build(self, input_shape: Any) -> None:
        """Make the weights, given the input's shape, or a list of shapes for a list of inputs."""

    def call(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def compute_output_shape(self, input_shape: Any) -> Any:
        """The output's shape, or a list of them. Unless it is overridden, tracing `call` tells."""
        inputs = _per_shape(input_shape, SymbolicTensor)
        self.build_once(inputs)
        return replaced(outputs_by_tracing(self._run, (inputs,), {}), lambda y: y.shape)

    def compute_mask(self, inputs: Any, mask: Any) -> Any:
        """The mask of the output, or a list of them, given the same for the input."""
        return mask if self.supports_masking else None

    def gives_mask(self, masked: list[bool]) -> bool:
        """Whether its first output has a mask, given which of its inputs have one."""
        return self.supports_masking and any(masked)

    def add_weight(
        self,
        name: str,
        shape: Sequence[Size],
        initializer: InitializerLike = "glorot_normal",
        regularizer: RegularizerLike = None,
        constraint: ConstraintLike = None,
        trainable: bool = True,
        dtype: DType = "float32",
    ) -> LayerVariable:
        sizes = tuple(int(size) for size in shape if size is not None)
        if len(sizes) < len(shape):
            raise ValueError(f"the size of {name} depends on a free size of the input: {shape}")
        if any(weight.key == name for weight in self.own_weights):
            raise ValueError(f"layer {self.name!r} already has a weight named {name!r}")
        rules = known_regularizer(regularizer), known_constraint(constraint)
        weight = LayerVariable(name, Spec(sizes, dtype), initializer, *rules, learns=trainable)
        self.own_weights.append(weight)
        return weight

    def add_loss(self, penalty: Tensor) -> None:
        """Within `call`: add a scalar to the loss that training minimises."""
        if (collected := context.penalties.get()) is not None:
            collected.append(penalty)

    # Calling

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute on tensors, or connect the layer to symbolic ones. `layer(x)` is the same."""
        if any(symbols_in((inputs, args, kwargs))):
            result = self.infer_outputs(inputs, *args, **kwargs)
            Node(self, (inputs, *args), kwargs, result)
            return result
        inputs = self.as_tensors(inputs)
        self.build_once(inputs)
        return self._run(inputs, *args, **kwargs)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self.apply(inputs, *args, **kwargs)

    def infer_outputs(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """What a call would give, as symbolic tensors that belong to no graph yet."""
        inputs = self.as_tensors(inputs)
        self.build_once(inputs)
        is_stated = type(self).compute_output_shape is not Layer.compute_output_shape
        if is_stated and self._is_settled:
            result = _per_shape(self.compute_output_shape(_shapes(inputs)), SymbolicTensor)
        else:
            result = outputs_by_tracing(self._run, (inputs, *args), kwargs)
        outputs = list(symbols_in(result))
        if not outputs:
            raise ValueError(f"layer {self.name!r} must return a tensor, or a list of them")
        outputs[0].is_masked = self.gives_mask(
            [x.is_masked for x in symbols_in([inputs, args, kwargs])]
        )
        return result

    def build_once(self, inputs: Any) -> None:
        """Check the inputs, which may be symbolic, and make the weights if they are not there."""
        if self.input_spec is not None:
            first = next(leaves_of(inputs))
            if demand := self.input_spec.unmet_by(first):
                got = f"{first.dtype}{list(first.shape)}"
                raise ValueError(f"layer {self.name!r} needs an input of {demand}, got {got}")
        if not self.built:
            self._build_alone(_shapes(inputs))

    def _build_alone(self, input_shape: Any) -> None:
        with _building:
            if self.built:
                return
            self.build(input_shape)
            self.built = True
            if all(layer._is_settled for _, layer in self.sublayers()):
                self._settle_weights()

    def build_for(self, input_shape: FreeShape) -> None:
        """The same for an input of a shape, as a layer does for those that it holds."""
        self.build_once(SymbolicTensor(input_shape))

    def _settle_weights(self) -> None:
        for label, part in self._parts():
            if isinstance(part, Variable) and part.trainable:
                raise TypeError(
                    f"layer {self.name!r} would neither train nor save the tf.variable in "
                    f"{label!r}: make it with self.add_weight, or with trainable=False"
                )
        self._is_settled = True
        for name, weight in self.named_weights(self.name):
            weight.name = name
        if not self.trainable:
            self.trainable = False
        if self._initial_weights is not None:
            self.set_weights(self._initial_weights)
            self._initial_weights = None

    def as_tensors(self, inputs: Any) -> Any:
        if isinstance(inputs, SymbolicTensor | dict):
            return inputs
        # To a layer of one input, a list of arrays is that input's rows.
        kinds = Tensor | SymbolicTensor | np.ndarray if self.takes_list else Tensor | SymbolicTensor
        if isinstance(inputs, list | tuple) and any(isinstance(x, kinds) for x in inputs):
            items = [x if isinstance(x, SymbolicTensor) else as_tensor(x) for x in inputs]
            return items if self.takes_list else alone_or_list(items)
        return as_tensor(inputs)

    def _run(self, inputs: Any, *args: Any, training: bool | None = None, **kwargs: Any) -> Any:
        if training is not None and training != context.is_training.get():
            with context.setting(context.is_training, training):
                return self._run(inputs, *args, **kwargs)
        mask = kwargs.pop("mask", None)
        if not any(leaf is not None for leaf in leaves_of(mask)):
            masks = [context.mask_of(x) for x in leaves_of(inputs)]
            mask = alone_or_list(masks) if any(m is not None for m in masks) else None
        implied = {"training": context.is_training.get(), "mask": mask}
        wanted = _implied_parameters(type(self).call)
        result = self.call(inputs, *args, **kwargs, **{name: implied[name] for name in wanted})
        if not self._is_settled:
            self._settle_weights()
        outputs = list(leaves_of(result))
        for y, y_mask in zip(outputs, leaves_of(self.compute_mask(inputs, mask)), strict=False):
            if y_mask is not None:
                context.with_mask(y, y_mask)
        regularizer = known_regularizer(self.activity_regularizer)
        if regularizer is not None and context.penalties.get() is not None:
            self.add_loss(regularizer.apply(outputs[0]) / len(outputs[0]))
        return result

    # Weights

    def sublayers(self) -> Iterator[tuple[str, "Layer"]]:
        """The layers that it holds, each under a label that is the same in every process."""
        return ((label, part) for label, part in self._parts() if isinstance(part, Layer))

    def _parts(self) -> list[tuple[str, Any]]:
        # A copy, since another thread may be adding an attribute.
        return _held(vars(self).copy().items())

    def layers_within(self) -> Iterator["Layer"]:
        """Its sublayers, theirs, and so on."""
        for _, layer in self.sublayers():
            yield layer
            yield from layer.layers_within()

    def named_weights(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        """Every weight in the order of creation, under the name that a file gives it."""
        for weight in self.own_weights:
            yield f"{scope}/{weight.key}", weight
        for label, layer in self.sublayers():
            yield from layer.weights_as_part(f"{scope}/{label}")

    def weights_as_part(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        """The same, for a layer that another's code makes: its own name differs at each load."""
        return self.named_weights(scope)

    @property
    def weights(self) -> list[LayerVariable]:
        """The trainable weights and then the others, as in TF.js."""
        distinct = {weight.id: weight for _, weight in self.named_weights(self.name)}
        return sorted(distinct.values(), key=lambda weight: not weight.trainable)

    @property
    def trainable_weights(self) -> list[LayerVariable]:
        return [weight for weight in self.weights if weight.trainable]

    @property
    def non_trainable_weights(self) -> list[LayerVariable]:
        return [weight for weight in self.weights if not weight.trainable]

    def get_weights(self, trainable_only: bool = False) -> list[Tensor]:
        """The present values of `weights`."""
        weights = self.trainable_weights if trainable_only else self.weights
        return [Tensor(weight.spec, weight.value.storage) for weight in weights]

    def set_weights(self, values: Sequence[TensorLike]) -> None:
        """Replace the values of all `weights`, or of none if one does not fit."""
        weights = self.weights
        if len(values) != len(weights):
            raise ValueError(f"{self.name!r} has {len(weights)} weights, got {len(values)} values")
        pairs = [(w, as_tensor(value, w.dtype)) for w, value in zip(weights, values, strict=True)]
        for weight, value in pairs:
            if value.spec != weight.spec:
                raise ValueError(f"weight {weight.name!r} holds {weight.spec}, got {value.spec}")
        store_together([(weight, data_of(value)) for weight, value in pairs])

    @property
    def call_count(self) -> int:
        """How many calls of layers one call of this one makes."""
        return 1 + sum(layer.call_count for _, layer in self.sublayers())

    def count_params(self) -> int:
        return sum(weight.size for weight in self.weights)

    def reset_states(self) -> None:
        """Make stateful recurrent layers forget the sequences so far."""
        for _, layer in self.sublayers():
            layer.reset_states()

    def dispose(self) -> None:
        """Free the weights now, for every model that shares them."""
        for weight in self.weights:
            weight.dispose()

    # Its place in a graph

    def get_input_at(self, node_index: int) -> Any:
        node = self.inbound_nodes[node_index]
        return alone_or_list(node.inputs or node.outputs)

    def get_output_at(self, node_index: int) -> Any:
        return alone_or_list(self.inbound_nodes[node_index].outputs)

    @property
    def input(self) -> Any:
        return self.get_input_at(self._only_node())

    @property
    def output(self) -> Any:
        return self.get_output_at(self._only_node())

    @property
    def output_shape(self) -> FreeShape | list[FreeShape]:
        shapes: FreeShape | list[FreeShape] = _shapes(self.output)
        return shapes

    def _only_node(self) -> int:
        if len(self.inbound_nodes) != 1:
            raise ValueError(
                f"layer {self.name!r} is connected {len(self.inbound_nodes)} times, not once: "
                "get_input_at(n) and get_output_at(n) choose a connection"
            )
        return 0

    def get_config(self) -> Config:
        config = super().get_config()
        if self.batch_input_shape is None:
            del config["batch_input_shape"]
        return config


class SameShape(Layer):
    """A layer whose output has the shape and the mask of its input."""

    supports_masking = True

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        return input_shape


_CONTAINERS, _PARTS = (list, tuple, dict), (Layer, Variable)


def _held(items: Iterable[tuple[Any, Any]], prefix: str = "") -> list[tuple[str, Any]]:
    """The layers and variables among named values, at any depth of lists, tuples and dicts."""
    found: list[tuple[str, Any]] = []
    for key, value in items:
        if type(value) in _PLAIN_TYPES:
            continue
        if isinstance(value, _CONTAINERS):
            inner = value.items() if isinstance(value, dict) else enumerate(value)
            found += _held(inner, f"{prefix}{key}_")
        elif isinstance(value, _PARTS):
            found.append((f"{prefix}{key}", value))
    return found


@functools.lru_cache(maxsize=512)
def _implied_parameters(call: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(call).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    return tuple(name for name in ("training", "mask") if takes_any or name in parameters)


def _shapes(tensors: Any) -> Any:
    return replaced(tensors, lambda x: x.shape, Tensor | SymbolicTensor)


def _per_shape(shapes: Any, function: Any) -> Any:
    is_list = len(shapes) > 0 and isinstance(shapes[0], list | tuple)
    return [function(shape) for shape in shapes] if is_list else function(shapes)
