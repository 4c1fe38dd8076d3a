"""The kernels, by their TF.js names."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from pytfjs.core.dtypes import HOST_DTYPES
from pytfjs.core.shapes import Spec

# Hashable values only (numbers, text, tuples), since attributes are part of every cache key.
Attrs: TypeAlias = Mapping[str, Any]
# Of a call's inputs, outputs and attributes.
CallTest: TypeAlias = Callable[[Sequence[Spec], Sequence[Spec], Attrs], bool]


def attrs_key(attrs: Attrs) -> tuple[Hashable, ...]:
    """For caches. With the types, 1 differs from 1.0, which may give a result another dtype."""
    return (*attrs.items(), *map(type, attrs.values()))


@dataclass(eq=False)
class Kernel:
    """One named computation. Its functions take tensors by position and attributes by keyword."""

    name: str
    # The definition in the kernel language; None for a kernel that only runs on the host.
    define: Callable[..., Any] | None
    # The same on NumPy arrays. Beside a definition, it serves small calls, strings and complex
    # numbers, and may count on the definition having checked the arguments.
    numpy: Callable[..., Any] | None = None
    # The specs of a host kernel's results; None if their shapes depend on the inputs' values.
    infer: Callable[..., Spec | Sequence[Spec]] | None = None
    # Scalars that stand in for inputs that a caller by name leaves out.
    optional: Mapping[str, float] = field(default_factory=dict)
    # Whether `numpy` is the faster form for a large call too: always, or as a function says.
    prefers_numpy: bool | CallTest = False
    # In place of all the above: a function of tensors, to a list of them, that runs eagerly.
    on_tensors: Callable[..., Any] | None = None
    # Whether it is pytfjs's own, so that its name says what it computes.
    is_built_in: bool = False

    def __repr__(self) -> str:
        return f"Kernel({self.name!r})"

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        function = self.define or self.numpy or self.on_tensors
        assert function is not None
        return list(inspect.signature(function).parameters.values())

    @cached_property
    def input_names(self) -> tuple[str, ...]:
        """The inputs that are one tensor each."""
        return tuple(p.name for p in self._parameters if p.kind is p.POSITIONAL_OR_KEYWORD)

    @cached_property
    def rest_name(self) -> str | None:
        """The input that takes all remaining tensors, if there is one."""
        return next((p.name for p in self._parameters if p.kind is p.VAR_POSITIONAL), None)

    @cached_property
    def attr_names(self) -> tuple[str, ...]:
        return tuple(p.name for p in self._parameters if p.kind is p.KEYWORD_ONLY)

    @cached_property
    def attr_defaults(self) -> Attrs:
        keywords = (p for p in self._parameters if p.kind is p.KEYWORD_ONLY)
        return {p.name: p.default for p in keywords if p.default is not p.empty}

    def needs_host(self, specs: Sequence[Spec]) -> bool:
        """Whether a call with these inputs and results is beyond the kernel language."""
        return self.define is None or any(spec.dtype in HOST_DTYPES for spec in specs)


KERNELS: dict[str, Kernel] = {}
# Kernels that take the place of those above on one backend, by their name and the backend's.
BACKEND_KERNELS: dict[tuple[str, str], Kernel] = {}


def find_kernel(name: str) -> Kernel:
    if name not in KERNELS:
        raise ValueError(f"no kernel is registered as {name!r}")
    return KERNELS[name]
