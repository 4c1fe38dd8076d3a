"""Modules that are namespaces of the public API, such as `tf.linalg`."""

from __future__ import annotations

import sys

from pytfjs.core.naming import missing_name


def publish(module_name: str) -> None:
    """Have a module list only its `__all__`, and answer a TF.js spelling with the Python one."""
    members = vars(sys.modules[module_name])
    public_name = "pytfjs." + module_name.rpartition(".")[2]

    def missing(name: str) -> object:
        raise missing_name(public_name, name, members["__all__"])

    members.update(__getattr__=missing, __dir__=lambda: members["__all__"])
