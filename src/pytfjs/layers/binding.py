"""Giving each weight of a model its values from a file."""

from __future__ import annotations

from collections.abc import Mapping

from pytfjs.core.dtypes import HostArray
from pytfjs.engine.tensor import from_host
from pytfjs.layers.model import LayersModel


def bind_weights(model: LayersModel, stored: Mapping[str, HostArray]) -> None:
    weights = dict(model.named_weights())
    if strays := weights.keys() ^ stored.keys():
        raise ValueError(f"the layers and the manifest do not both have {sorted(strays)[:5]}")
    for name, weight in weights.items():
        weight.assign(from_host(stored[name]))
