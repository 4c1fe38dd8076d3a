"""The classes that a model file may name. Nothing else is ever looked up or imported for one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

from pytfjs.layers.options import Config, Configurable
from pytfjs.layers.spelling import folded, snake_case

__all__ = ["register_class"]

C = TypeVar("C", bound=Configurable)

# By folded name. An initializer and a layer may share one.
_built_in: dict[str, list[type[Configurable]]] = {}
_registered: dict[str, type[Configurable]] = {}


class UnknownNames(ValueError):
    """Classes or functions that are neither built in nor registered."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted(set(names))
        super().__init__(f"unknown {', '.join(self.names)}")


class Dialect:
    """Turns a config, as one kind of writer means it, into ours. It may change the dict."""

    def common(self, config: Config) -> Config:
        return config

    def built_in(self, name: str, config: Config) -> tuple[str, Config]:
        return name, config


class Reading(NamedTuple):
    """What holds while one file is read."""

    dialect: Dialect = Dialect()
    custom_objects: Mapping[str, Any] = {}
    # How many models enclose the layer that is being read.
    depth: int = 0
    # The objects that the file spells out more than once, by their ids.
    shared: dict[Any, Any] | None = None


reading: ContextVar[Reading] = ContextVar("reading", default=Reading())  # noqa: B039


def register_class(cls: type[C]) -> type[C]:
    """Let model files name a layer, initializer, regularizer or constraint of your own.

    The name is the class's, unless it sets `class_name`. It takes precedence over a built-in one.

    >>> @tf.serialization.register_class
    ... class Double(tf.layers.Layer):
    ...     def call(self, x):
    ...         return x * 2
    """
    if not (isinstance(cls, type) and issubclass(cls, Configurable)):
        raise TypeError(f"register_class needs a subclass of tf.layers.Layer or the like: {cls!r}")
    _registered[cls.class_name] = cls
    return cls


def built_in(cls: type[C]) -> type[C]:
    for name in dict.fromkeys([cls.__name__, cls.class_name]):
        _built_in.setdefault(folded(name), []).append(cls)
    return cls


def is_built_in(instance: object) -> bool:
    return type(instance) in _built_in.get(folded(type(instance).__name__), ())


def from_spec(kind: type[C], spec: object) -> C:
    """An object from itself, its class's name, or `{"class_name": ..., "config": ...}`."""
    if isinstance(spec, kind):
        return spec
    entry = keys_in_snake_case({"class_name": spec} if isinstance(spec, str) else spec)
    shared, identity = reading.get().shared, entry.get("shared_object_id")
    if shared is None or identity is None:
        return _from_entry(kind, entry)
    if not isinstance(shared.get(identity), kind):
        shared[identity] = _from_entry(kind, entry)
    return cast(C, shared[identity])


def _from_entry(kind: type[C], entry: Config) -> C:
    name, config = entry.get("class_name"), entry.get("config") or {}
    if not isinstance(name, str):
        raise ValueError(f"a {kind.__name__.lower()} needs a class_name, got {entry!r:.80}")
    # Early TF.js and Keras wrote a Sequential's layers in place of its config.
    config = keys_in_snake_case({"layers": config} if isinstance(config, list) else config)
    if "build_config" in entry:
        config.setdefault("build_config", entry["build_config"])
    dialect, custom = reading.get().dialect, _custom_class(name)
    if custom is not None and issubclass(custom, kind):
        return custom.from_config(dialect.common(config))
    # Keras marks its users' classes, whose names may be the same as built-in ones by chance.
    if str(entry.get("module") or "keras").startswith(("keras", "tf_keras", "tensorflow")):
        name, config = dialect.built_in(name, dialect.common(config))
        if (cls := built_in_class(kind, name)) is not None:
            return cls.from_config(config)
    raise UnknownNames([f"{kind.__name__.lower()} {name!r}"])


def built_in_class(kind: type[C], name: str) -> type[C] | None:
    return next((cls for cls in _built_in.get(folded(name), ()) if issubclass(cls, kind)), None)


def _custom_class(name: str) -> type[Any] | None:
    known = {**_registered, **reading.get().custom_objects}
    found = known.get(name) or known.get(name.rpartition(">")[2])  # Keras writes `package>Name`
    return found if isinstance(found, type) else None


def all_from_specs(kind: type[C], specs: Iterable[object]) -> list[C]:
    """Goes on after an unknown name, so that one message can report them all."""
    made, unknown = [], []
    for spec in specs:
        try:
            made.append(from_spec(kind, spec))
        except UnknownNames as error:
            unknown += error.names
    if unknown:
        raise UnknownNames(unknown)
    return made


def keys_in_snake_case(config: object) -> Config:
    if not isinstance(config, Mapping):
        raise ValueError(f"expected an object with named entries, got {config!r:.80}")
    return {snake_case(key): value for key, value in config.items()}
