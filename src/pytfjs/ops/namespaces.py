"""Modules that are namespaces of the public API, such as `tf.linalg`."""

from __future__ import annotations

import inspect
import sys

from pytfjs.core.naming import missing_name


def publish(module_name: str) -> None:
    """Have a module list only its `__all__`, and answer a TF.js spelling with the Python one."""
    members = vars(sys.modules[module_name])
    public_name = "pytfjs." + module_name.rpartition(".")[2]

    def missing(name: str) -> object:
        raise missing_name(public_name, name, members["__all__"])

    members.update(__getattr__=missing, __dir__=lambda: members["__all__"])


def imported_names(module_name: str, *namespaces: str) -> list[str]:
    """An `__all__` of what a module has imported, without modules other than these namespaces.

    Type checkers cannot follow it, so hide it from them. They then follow the imports themselves.
    """
    members = vars(sys.modules[module_name])
    names = (name for name in members if name[0] != "_" and not inspect.ismodule(members[name]))
    return [*names, *namespaces]
