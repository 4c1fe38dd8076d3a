"""Objects that declare their options once, as annotated fields."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeAlias,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

import numpy as np

from pytfjs.engine.tensor import Tensor
from pytfjs.layers.spelling import snake_case

Config: TypeAlias = dict[str, Any]
REQUIRED: Any = object()


class Field(NamedTuple):
    hint: Any
    default: Any

    @property
    def admits_none(self) -> bool:
        if self.default is None:
            return True
        hint = get_args(self.hint)[0] if get_origin(self.hint) is Annotated else self.hint
        return hint is Any or isinstance(hint, str) or NoneType in get_args(hint)


# Real dataclasses would compile an `__init__` for each of 150 classes at every import.
@dataclass_transform(kw_only_default=True, eq_default=False)
class Configurable:
    """The constructor, its checks and the saved config all follow from the class's annotations.

    `Annotated[type, function]` passes a given value through the function. Options without a
    default may also be given by position.
    """

    class_name: ClassVar[str]
    fields: ClassVar[dict[str, Field]] = {}
    _required: ClassVar[list[str]] = []

    def __init_subclass__(cls) -> None:
        cls.class_name = vars(cls).get("class_name", cls.__name__)
        hints = {n: hint for n, hint in inspect.get_annotations(cls).items() if _is_option(n, hint)}
        for base in cls.__bases__:
            for name, field in getattr(base, "fields", {}).items():
                hints.setdefault(name, field.hint)
        cls.fields = {n: Field(hint, getattr(cls, n, REQUIRED)) for n, hint in hints.items()}
        cls._required = [name for name, field in cls.fields.items() if field.default is REQUIRED]

    def __init__(self, *positional: Any, **options: Any) -> None:
        required = self._required
        by_position = dict(zip(required, positional, strict=False))
        if len(positional) > len(required) or not options.keys().isdisjoint(by_position):
            raise TypeError(f"{self.class_name}: only {required} can be given by position, once")
        options |= by_position
        vars(self).update({name: self._checked(name, value) for name, value in options.items()})
        if missing := [name for name in required if name not in options]:
            raise TypeError(f"{self.class_name} needs {' and '.join(missing)}")
        self.__post_init__()

    def __post_init__(self) -> None:
        """Check and complete the options, once they are all set."""

    def _checked(self, name: str, value: Any) -> Any:
        if name not in self.fields:
            twin = snake_case(name)
            hint = f"in Python it is {twin}" if twin in self.fields else f"it has {[*self.fields]}"
            raise TypeError(f"{self.class_name} has no option {name!r}: {hint}")
        if value is self.fields[name].default:
            return value
        try:
            return conform(value, self.fields[name].hint)
        except Unfit as unfit:
            message = f"{self.class_name}: {name} must be {unfit}, got {value!r:.80}"
            raise ValueError(message) from None

    def get_config(self) -> Config:
        """The options, as plain JSON values."""
        return {name: to_json(getattr(self, name)) for name in self.fields}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """The inverse of `get_config`. Files also hold keys that only their writer has use for."""
        options = {
            name: config[name]
            for name, field in cls.fields.items()
            if name in config and (config[name] is not None or field.admits_none)
        }
        if cls._has_own_constructor():
            own = inspect.signature(cls).parameters
            if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values()):
                options = {}
            options |= {name: value for name, value in config.items() if name in own}
        return cls(**options)

    @classmethod
    def _has_own_constructor(cls) -> bool:
        return not cls.__init__.__module__.startswith("pytfjs.")

    def __repr__(self) -> str:
        values = {name: getattr(self, name, REQUIRED) for name in self.fields}
        given = (f"{n}={v!r}" for n, v in values.items() if v is not self.fields[n].default)
        return f"{type(self).__name__}({', '.join(given)})"


def _is_option(name: str, hint: Any) -> bool:
    is_shared = "ClassVar" in hint if isinstance(hint, str) else get_origin(hint) is ClassVar
    return not is_shared and not name.startswith("_")


def to_json(value: Any) -> Any:
    if isinstance(value, Configurable):
        return {"class_name": value.class_name, "config": value.get_config()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return np.asarray(value).tolist()
    # In the form of Keras's `package>name`, so that no built-in function is taken for it.
    return f"custom>{getattr(value, '__name__', 'function')}" if callable(value) else value


class Unfit(Exception):
    """A value does not fit an annotation. The message says what would."""


def conform(value: Any, hint: Any) -> Any:
    """The value in the annotation's form. An annotation that is not understood accepts anything."""
    if type(hint) is type and hint in _SCALARS:
        description, fits = _SCALARS[hint]
        if type(value) is not hint and not fits(value):
            raise Unfit(description)
        return None if value is None else hint(value)
    origin, parts = get_origin(hint), tuple(getattr(hint, "__args__", ()))
    if origin is Annotated:
        return hint.__metadata__[0](conform(value, parts[0]))
    if origin is Literal:
        if isinstance(value, str) and snake_case(value) in parts:
            return snake_case(value)
        raise Unfit(" or ".join(map(repr, parts)))
    if origin is UnionType or origin is Union:
        return _conform_to_any(value, parts)
    if origin is tuple:
        return _conform_items(value, parts)
    return value


def _conform_to_any(value: Any, hints: tuple[Any, ...]) -> Any:
    if value is None and NoneType in hints:
        return None
    wanted = []
    for hint in hints:
        try:
            return conform(value, hint)
        except Unfit as unfit:
            wanted.append(str(unfit))
    raise Unfit(" or ".join(wanted))


def _conform_items(value: Any, hints: tuple[Any, ...]) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple):
        raise Unfit("a list")
    if hints[-1] is Ellipsis:
        hints = hints[:1] * len(value)
    if len(value) != len(hints):
        raise Unfit(f"a list of {len(hints)}")
    try:
        return tuple(map(conform, value, hints))
    except Unfit as unfit:
        raise Unfit(f"a list in which each is {unfit}") from None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


_SCALARS: dict[type, tuple[str, Callable[[Any], bool]]] = {
    NoneType: ("None", lambda value: value is None),
    bool: ("True or False", lambda value: isinstance(value, Real) and value in (0, 1)),
    int: ("an integer", lambda value: _is_number(value) and value % 1 == 0),
    float: ("a number", _is_number),
    str: ("a string", lambda value: isinstance(value, str)),
}


def within(low: float, high: float, description: str) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if not low <= value <= high:
            raise Unfit(description)
        return value

    return checked


Count: TypeAlias = Annotated[int, within(1, 2**31 - 1, "a positive int32")]
Amount: TypeAlias = Annotated[int, within(0, 2**31 - 1, "an int32 that is not negative")]
Rate: TypeAlias = Annotated[float, within(0, 1, "a number from 0 to 1")]
Counts: TypeAlias = Count | tuple[Count, ...]
Axes: TypeAlias = int | tuple[int, ...]
