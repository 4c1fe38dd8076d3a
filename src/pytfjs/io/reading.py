"""Reading a model's files."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.errors import ModelError
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.io.artifacts import ModelArtifacts
from pytfjs.io.decoding import check_decoded_size, decode
from pytfjs.io.files import Location, read_json
from pytfjs.io.folders import locate_on_disk
from pytfjs.io.manifest import Group, WeightSpec, parse_manifest

Source: TypeAlias = str | os.PathLike[str] | ModelArtifacts


def read_artifacts(source: Source) -> ModelArtifacts:
    """Read a model's JSON and decode its weights, without building the model."""
    if isinstance(source, ModelArtifacts):
        return source
    location = locate_on_disk(Path(source))
    artifacts, groups = _parse_document(read_json(location.main), location.main.name)
    _read_weights(artifacts, groups, location)
    return artifacts


def load_weights(source: Source) -> dict[str, Tensor]:
    """The weights of a model or of a bare weights manifest, by name."""
    return {name: from_host(values) for name, values in read_artifacts(source).weights.items()}


def _parse_document(document: Any, name: str) -> tuple[ModelArtifacts, list[Group]]:
    if isinstance(document, list):
        return ModelArtifacts(name), parse_manifest(document, name)
    fields = dict(document) if isinstance(document, dict) else {}
    topology, manifest = fields.pop("modelTopology", None), fields.pop("weightsManifest", None)
    if topology is None and manifest is None:
        raise ModelError(f"{name}: not a TF.js model: it has no modelTopology or weightsManifest")
    if not isinstance(topology, dict | None):
        raise ModelError(f"{name}: modelTopology must be an object, got {reprlib.repr(topology)}")
    groups = [] if manifest is None else parse_manifest(manifest, name)
    return ModelArtifacts(name, topology, fields=fields), groups


def _read_weights(artifacts: ModelArtifacts, groups: list[Group], location: Location) -> None:
    specs = [spec for group in groups for spec in group.specs]
    shards = [location.beside(path) for group in groups for path in group.paths]
    check_decoded_size(specs, artifacts.name)
    _collect(artifacts, decode(specs, shards, artifacts.name))


def _collect(artifacts: ModelArtifacts, decoded: Iterable[tuple[WeightSpec, HostArray]]) -> None:
    for spec, values in decoded:
        weights = artifacts.optimizer_weights if spec.group else artifacts.weights
        # TF.js lists a layer's weights twice if two nested models share it.
        first = weights.setdefault(spec.name, values)
        if first is not values and not np.array_equal(first, values):
            raise ModelError(f"{artifacts.name}: two different weights are named {spec.name!r}")
