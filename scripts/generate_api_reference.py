"""Write docs/api.md from the docstrings of the public names.

Run it after adding or changing one: `python scripts/generate_api_reference.py`.
"""

from __future__ import annotations

import enum
import functools
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytfjs as tf

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """\
# API reference

<!-- Generated from docstrings by scripts/generate_api_reference.py. Do not edit. -->

Examples take `import numpy as np` and `import pytfjs as tf` as given. An op takes tensors, NumPy
arrays, lists or numbers. The types of all arguments are in the package, for editors to show.
"""
# Importing a subpackage puts its name on `tf`, whether it is public or not.
INTERNAL = {"backends", "cli", "compiler", "core", "engine", "graph_model", "kernels", "ops"}
INTERNAL |= {"saved_model"}
# Classes whose constructors are not for users.
MADE_BY_FUNCTIONS = {"GraphModel", "LayerVariable", "ModelReport", "SymbolicTensor", "Tensor"}
# The sections for names at the top level, by the package that defines them.
SECTIONS = {
    "Models": ("models", "graph_model", "layers", "saved_model", "train"),
    "Tensors, gradients and backends": ("engine", "core", "backends"),
    "Basic ops": ("ops.basic",),
    "Neural network ops": ("ops.nn",),
    "Special ops and tools": ("",),
}

# For each object, its names. The first is the one that it was defined by, if that is public.
Entries = dict[Any, list[str]]


def members(namespace: ModuleType) -> Entries:
    listed = getattr(namespace, "__all__", None)
    entries: Entries = defaultdict(list)
    for name in sorted(listed or dir(namespace), key=str.lower):
        value = None if name.startswith("_") else getattr(namespace, name)
        is_own = listed or getattr(value, "__module__", "").startswith(namespace.__name__)
        if is_own and (inspect.isroutine(value) or inspect.isclass(value)):
            position = 0 if name == value.__name__ else len(entries[value])
            entries[value].insert(position, name)
    return entries


def sections() -> dict[str, tuple[str, str, Entries]]:
    """For each title: the prefix of its names, its introduction, and its entries."""
    found: dict[str, tuple[str, str, Entries]] = {title: ("tf", "", {}) for title in SECTIONS}
    for value, names in members(tf).items():
        module = value.__module__.removeprefix("pytfjs.")
        title = next(title for title, packages in SECTIONS.items() if module.startswith(packages))
        found[title][2][value] = names
    for name in sorted(set(dir(tf)) - INTERNAL):
        if not name.startswith("_") and inspect.ismodule(namespace := getattr(tf, name)):
            found[f"tf.{name}"] = (f"tf.{name}", docstring(namespace), members(namespace))
    return found


def docstring(value: Any) -> str:
    """With its examples fenced. A class does not inherit one."""
    text = inspect.cleandoc(value.__doc__ or "")
    return re.sub(r"^>>> .*(\n.+)*", r"```python-console\n\g<0>\n```", text, flags=re.MULTILINE)


def default(value: Any) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    text = getattr(value, "__name__", None) or repr(value)
    return "..." if text.startswith("<") else text


def parameters(value: Any, is_bound: bool = False) -> str:
    if inspect.isclass(value) and issubclass(value, BaseException | enum.Enum | dict):
        return ""
    if value.__name__ in MADE_BY_FUNCTIONS:
        return ""
    if isinstance(getattr(value, "fields", None), dict) and "__init__" not in vars(value):
        return f"({', '.join(options(value))})"
    listed = list(inspect.signature(value).parameters.values())[is_bound:]
    parts = []
    for parameter in listed:
        if parameter.kind is parameter.KEYWORD_ONLY and not any("*" in p[:1] for p in parts):
            parts.append("*")
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        given = "" if parameter.default is parameter.empty else f"={default(parameter.default)}"
        parts.append(stars + parameter.name + given)
    return f"({', '.join(parts)})"


def options(cls: Any) -> list[str]:
    """Those that a class declares as fields, without the ones that all layers have."""
    is_layer = issubclass(cls, tf.layers.Layer) and cls is not tf.layers.Layer
    own = {n: f for n, f in cls.fields.items() if not (is_layer and n in tf.layers.Layer.fields)}
    required = [name for name, field in own.items() if type(field.default) is object]
    optional = [f"{n}={default(field.default)}" for n, field in own.items() if n not in required]
    return [*required, *optional, *["..."] * is_layer]


def methods(cls: type, documented: set[Any]) -> Iterator[str]:
    """A line for each documented one, except those of a base class that has its own entry."""
    inherited = {base for other in documented & set(cls.__mro__[1:]) for base in other.__mro__}
    owners = [base for base in cls.__mro__ if base.__module__.startswith("pytfjs")]
    found = {n: v for base in owners[::-1] if base not in inherited for n, v in vars(base).items()}
    ops = []
    for name, member in sorted(found.items()):
        is_bound, member = not isinstance(member, staticmethod), getattr(member, "__func__", member)
        is_property = isinstance(member, property | functools.cached_property)
        if name.startswith("_") or not (is_property or inspect.isfunction(member)):
            continue
        if member in documented:
            ops.append(f"`{name}`")
        elif (member.__doc__ or is_property) and not (inherited and hasattr(cls.__mro__[1], name)):
            text = docstring(member).replace("\n", "\n  ").replace("\n  \n", "\n\n")
            signature = "" if is_property else parameters(member, is_bound)
            yield f"- `{name}{signature}` {text}".rstrip()
    if ops:
        yield f"- As the op of the same name: {', '.join(ops)}."


def entry(value: Any, names: list[str], prefix: str, documented: set[Any]) -> Iterator[str]:
    name, *aliases = (f"{prefix}.{name}" for name in names)
    yield f"### {name}"
    also = f", also {', '.join(f'`{alias}`' for alias in aliases)}" if aliases else ""
    if (signature := parameters(value)) or also:
        yield f"`{names[0]}{signature}`{also}"
    yield docstring(value)
    if inspect.isclass(value):
        yield "\n".join(methods(value, documented))


def reference() -> str:
    found = sections()
    documented = {value for _, _, entries in found.values() for value in entries}
    anchors = {title: re.sub(r"[^\w ]", "", title).lower().replace(" ", "-") for title in found}
    blocks = [
        INTRODUCTION.strip(),
        " · ".join(f"[{t}](#{anchor})" for t, anchor in anchors.items()),
    ]
    for title, (prefix, introduction, entries) in found.items():
        blocks += [f"## {title}", introduction]
        for value, names in entries.items():
            blocks += entry(value, names, prefix, documented)
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
