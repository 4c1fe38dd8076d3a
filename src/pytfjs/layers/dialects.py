"""Configs as their writers mean them, turned into ours."""

from __future__ import annotations

from collections.abc import Callable

from pytfjs.layers.options import Config

_CLASS_NAMES = {"Functional": "LayersModel", "Model": "LayersModel"}


def translator_for(keras_version: object) -> Callable[[str, Config], tuple[str, Config]]:
    return lambda name, config: (_CLASS_NAMES.get(name, name), config)
