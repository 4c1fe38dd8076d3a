"""Reading a model's files."""

from __future__ import annotations

import itertools
import re
import reprlib
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pytfjs.core.dtypes import HostArray, item_size
from pytfjs.core.errors import ModelError
from pytfjs.engine.tensor import Tensor, from_host
from pytfjs.io.artifacts import ModelArtifacts, side_file_names
from pytfjs.io.bounds import limits
from pytfjs.io.decoding import decode
from pytfjs.io.files import Location, MissingFile, is_web_page, parse_json, read_text_file
from pytfjs.io.manifest import Group, WeightSpec, parse_manifest
from pytfjs.io.sources import Source, locate, with_options

# A save may remove the shards that a load is about to read. The load then starts again.
MAX_RESTARTS = 20


def read_artifacts(source: Source, **options: Any) -> ModelArtifacts:
    """Read a model's JSON and decode its weights, without building the model.

    The options are those of `tf.io.http`, for a source that is a URL.
    """
    source = with_options(source, options)
    if isinstance(source, ModelArtifacts):
        return source
    restarts = 0
    while True:
        with locate(source) as location:
            try:
                return _read(location)
            except ModelError:
                if restarts == MAX_RESTARTS or not location.is_replaced():
                    raise
        restarts += 1


def _read(location: Location) -> ModelArtifacts:
    artifacts, groups = read_document(location)
    for spec, values in _decoded(groups, location):
        weights = artifacts.optimizer_weights if spec.group else artifacts.weights
        # TF.js lists a layer's weights twice if two nested models share it.
        first = weights.setdefault(spec.name, values)
        if first is values:
            artifacts.weight_specs.append(spec)
        elif not np.array_equal(first, values):
            raise ModelError(f"{artifacts.name}: two different weights are named {spec.name!r}")
    if artifacts.topology is not None:
        _add_side_files(artifacts, location)
    return artifacts


def load_weights(source: Source, *, weight_names: Iterable[str] | None = None) -> dict[str, Tensor]:
    """The weights of a model or of a bare weights manifest, by name: all, or those named."""
    artifacts = read_artifacts(source)
    names = list(artifacts.weights if weight_names is None else weight_names)
    if missing := [name for name in names if name not in artifacts.weights]:
        raise ModelError(f"{artifacts.name}: has no weights named {missing}")
    return {name: from_host(artifacts.weights[name]) for name in names}


def read_document(location: Location) -> tuple[ModelArtifacts, list[Group]]:
    """What the JSON file alone holds."""
    name = location.main.name
    document: Any = parse_json(read_text_file(location.main), name)
    if isinstance(document, list):
        return ModelArtifacts(name), parse_manifest(document, name)
    fields = document if isinstance(document, dict) else {}
    if "class_name" in fields or "model_config" in fields:
        # What `model.toJSON()` and Keras's `to_json()` give: a topology alone.
        return ModelArtifacts(name, fields), []
    topology, manifest = fields.pop("modelTopology", None), fields.pop("weightsManifest", None)
    if topology is None and manifest is None:
        raise ModelError(f"{name}: not a TF.js model: it has no modelTopology or weightsManifest")
    if not isinstance(topology, dict | None):
        raise ModelError(f"{name}: modelTopology must be an object, got {reprlib.repr(topology)}")
    groups = [] if manifest is None else parse_manifest(manifest, name)
    return ModelArtifacts(name, topology, fields=fields), groups


def _decoded(groups: list[Group], location: Location) -> Iterator[tuple[WeightSpec, HostArray]]:
    name = location.main.name
    specs = [spec for group in groups for spec in group.specs]
    size = sum(spec.size * item_size(spec.dtype) for spec in specs)
    limits.check("weight_bytes", size, f"{name}: the size of the weights in bytes")
    for group in groups:
        _warn_of_disorder(group.paths, name)

    needed = sum(group.stored_bytes for group in groups)
    has_strings = any(spec.dtype == "string" for spec in specs)
    paths = [path for group in groups for path in group.paths]
    shards = location.shards(paths, None if has_strings else needed)

    unclaimed = iter(shards)
    parts = [(group, list(itertools.islice(unclaimed, len(group.paths)))) for group in groups]
    # Each group starts at its own shards, which may end in padding. But TF.js joins the groups
    # of a model, so a group may also have its weights in the shards of another.
    is_borrowing = any(sum(s.size for s in own) < group.stored_bytes for group, own in parts)
    if is_borrowing and sum(shard.size for shard in shards) >= needed:
        parts = [(Group(paths, specs), shards)]
    for group, own in parts:
        yield from decode(group.specs, own, name)


def _warn_of_disorder(paths: list[str], name: str) -> None:
    numbered = [re.search(r"(.*)shard(\d{1,9})of\d", path[-200:]) for path in paths]
    for before, after in itertools.pairwise(numbered):
        if before and after and before[1] == after[1] and int(before[2]) > int(after[2]):
            message = f"{name}: lists {before.string!r} before {after.string!r}"
            warnings.warn(f"{message}; they are read in that order, as in TF.js", stacklevel=2)
            return


def _add_side_files(artifacts: ModelArtifacts, location: Location) -> None:
    for key, name in side_file_names(location.main_name).items():
        try:
            content = read_text_file(location.beside(name))
        except MissingFile:
            continue
        except ModelError as error:
            artifacts.side_file_error = str(error)
            continue
        # The server of a web app answers every unknown path with its start page.
        if not is_web_page(content):
            artifacts.side_files[key] = content
