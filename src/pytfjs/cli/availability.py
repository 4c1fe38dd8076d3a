"""`pytfjs backends`."""

from __future__ import annotations

import textwrap
from typing import Any

import pytfjs as tf
from pytfjs.cli.messages import explain


def survey() -> list[dict[str, Any]]:
    chosen = tf.get_backend()
    try:
        return [_try(name) for name in tf.backend_names()]
    finally:
        tf.set_backend(chosen)


def _try(name: str) -> dict[str, Any]:
    try:
        tf.set_backend(name)
        # A device may open and still fail at its first program.
        tf.jit(tf.square)(tf.ones([2])).numpy()
    except tf.BackendError as error:
        return {"name": name, "works": False, "description": explain(error)}
    backend = tf.backend()
    fallbacks: list[str] = getattr(backend, "fallback_kernels", list)()
    return {"name": name, "works": True, "description": backend.description, "on_cpu": fallbacks}


def describe(backends: list[dict[str, Any]], with_kernels: bool) -> str:
    lines = []
    for backend in backends:
        state = "works" if backend["works"] else "missing"
        lines.append(f"{backend['name']:12}{state:9}{backend['description']}")
        if with_kernels and backend.get("on_cpu"):
            text = f"left to cpu: {', '.join(backend['on_cpu'])}"
            lines += [" " * 21 + line for line in textwrap.wrap(text, 78)]
    return "\n".join(lines)
