"""Plain functions as layers: the user's own, and the ops that Keras models have between layers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pytfjs.layers.base import Layer
from pytfjs.layers.keras_ops import PARAMETERS, function_of, operation_named
from pytfjs.layers.options import Config
from pytfjs.layers.serialization import UnknownNames, built_in, reading
from pytfjs.layers.symbolic import leaves_of


@built_in
class Lambda(Layer):
    """A `function` of tensors. A file holds only its name: `custom_objects` gives it at loading.

    >>> tf.layers.Lambda(lambda x: x + 1)(tf.tensor([1])).array()
    [2.0]
    """

    function: Callable[..., Any]
    arguments: Mapping[str, Any] | None = None

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Lambda":
        name = config.get("name")
        function = reading.get().custom_objects.get(str(name))
        if function is None:
            raise UnknownNames([f"function for the Lambda layer {name!r} (its code is never run)"])
        return super().from_config({**config, "function": function})

    def call(self, inputs: Any) -> Any:
        return self.function(inputs, **(self.arguments or {}))


def _known_operation(name: str) -> str:
    if (known := operation_named(name)) is None:
        raise UnknownNames([f"operation {name!r} (nothing of yours can stand in for that)"])
    return known


@built_in
class Operation(Layer):
    """One of a fixed set of TensorFlow and keras.ops functions, as a Keras model records it."""

    function: Annotated[str, _known_operation]
    # Arguments that belong to every call: by name, and by their place among the tensors.
    arguments: Config | None = None
    constants: Mapping[str, Any] | None = None

    def as_tensors(self, inputs: Any) -> Any:
        """As they are, since the first argument may be a number or a list of anything."""
        return inputs

    def bound(self, args: Sequence[Any], kwargs: Config) -> tuple[list[Any], Config]:
        """A call's arguments, completed and under our names."""
        given = list(args)
        if self.constants is not None:
            given = list(leaves_of(given))
            for position, value in sorted(self.constants.items()):
                given.insert(int(position), value)
        named = {**(self.arguments or {}), **kwargs}.items()
        return given, {PARAMETERS.get(k, k): v for k, v in named if v is not None and k != "name"}

    def call(self, *args: Any, training: bool, mask: Any, **kwargs: Any) -> Any:
        given, named = self.bound(args, kwargs)
        return function_of(self.function)(*given, **named)
