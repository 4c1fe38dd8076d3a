"""Saving a model as the files that TF.js loads."""

from __future__ import annotations

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import IO, Any, TypeAlias

import numpy as np

from pytfjs.io.artifacts import ModelArtifacts, side_file_names
from pytfjs.io.bounds import limits
from pytfjs.io.encoding import cut, encode
from pytfjs.io.folders import local_path
from pytfjs.io.handlers import Http, SaveHandler, is_url
from pytfjs.io.manifest import QUANTIZED_DTYPES
from pytfjs.io.reading import read_artifacts

Target: TypeAlias = (
    str | os.PathLike[str] | Http | SaveHandler | MutableMapping[str, bytes] | IO[bytes]
)
Files: TypeAlias = Iterable[tuple[str, bytes]]

# Browsers cache files of this size readily, and fetch several at once.
SHARD_SIZE = 4 << 20


def write_artifacts(
    artifacts: ModelArtifacts,
    target: Target,
    *,
    quantize: str | None = None,
    shard_size: int = SHARD_SIZE,
    metadata: Mapping[str, Any] | None = None,
) -> Any:
    """Save a model. On disk, the old model stays whole until the new one is.

    `target` is a folder, a path that ends in .json or .zip, a dict to fill with files, a binary
    file for a zip, a URL to post to, or a function to call with the artifacts. `quantize` is
    "float16", "uint16" or "uint8". `metadata` is added to `userDefinedMetadata`.

    Returns what `load_model` takes to load it again; for a URL, the server's response; for a
    function, its result.
    """
    if quantize is not None and quantize not in QUANTIZED_DTYPES:
        raise ValueError(f"save: quantize must be float16, uint16 or uint8, got {quantize!r}")
    if not isinstance(shard_size, int) or shard_size < 1:
        raise ValueError(f"save: shard_size must be a positive integer, got {shard_size!r}")

    def files(model_file: str = "model.json") -> Files:
        return _files(artifacts, model_file, quantize, shard_size, metadata)

    # Each way of saving is imported when met, since a program that only loads should not wait.
    if isinstance(target, str) and is_url(target):
        target = Http(target)
    if isinstance(target, Http):
        from pytfjs.io.remote import post

        return post(target, dict(files()))
    if isinstance(target, str | os.PathLike):
        from pytfjs.io.replacing import replace_file, replace_model

        path = local_path(target)
        suffix = "" if path.is_dir() else path.suffix.lower()
        if suffix == ".zip":
            replace_file(path, lambda stream: _write_zip(stream, files()))
        else:
            path = path if suffix == ".json" else path / "model.json"
            replace_model(path, files(path.name))
        return path
    if isinstance(target, MutableMapping):
        target.update(dict(files()))
    elif callable(target):
        return target(read_artifacts(dict(files())))
    elif hasattr(target, "write"):
        _write_zip(target, files())
    else:
        raise TypeError(f"save: cannot save to {type(target).__name__}; pass the path of a folder")
    return target


def _files(
    artifacts: ModelArtifacts,
    model_file: str,
    quantize: str | None,
    shard_size: int,
    metadata: Mapping[str, Any] | None,
) -> Iterator[tuple[str, bytes]]:
    """Names and contents, with the JSON file last."""
    encoded = [encode(name, w, quantize=quantize) for name, w in artifacts.weights.items()]
    encoded += [encode(name, w, "optimizer") for name, w in artifacts.optimizer_weights.items()]
    count = -(-sum(len(buffer) for _, buffer in encoded) // shard_size)
    if count > limits.shards:
        raise ValueError(f"save: a shard_size of {shard_size} bytes would make {count} shards")
    paths = []
    for number, shard in enumerate(cut((buffer for _, buffer in encoded), shard_size), 1):
        # Named by content, a new shard replaces none of the old model's, here or in a web cache.
        paths.append(f"group1-shard{number}of{count}.{hashlib.sha256(shard).hexdigest()[:12]}.bin")
        yield paths[-1], shard
    for key, name in side_file_names(model_file).items():
        if key in artifacts.side_files:
            yield name, artifacts.side_files[key]
    manifest = [{"paths": paths, "weights": [spec.to_json() for spec, _ in encoded]}]
    yield model_file, _as_json(_document(artifacts, manifest, metadata))


def _document(
    artifacts: ModelArtifacts, manifest: list[Any], metadata: Mapping[str, Any] | None
) -> Any:
    fields = {key: value for key, value in artifacts.fields.items() if value is not None}
    if metadata is not None:
        fields["userDefinedMetadata"] = {**fields.get("userDefinedMetadata", {}), **metadata}
    if artifacts.topology is None:
        return {**fields, "weightsManifest": manifest} if fields else manifest
    return {
        "format": f"{artifacts.kind}-model",
        "generatedBy": "pytfjs",
        "convertedBy": None,
        **fields,
        "modelTopology": artifacts.topology,
        "weightsManifest": manifest,
    }


def _as_json(document: Any) -> bytes:
    def plain(value: Any) -> Any:
        if not hasattr(value, "__array__"):
            raise TypeError(f"save: JSON cannot hold a value of type {type(value).__name__}")
        return np.asarray(value).tolist()

    try:
        return json.dumps(document, separators=(",", ":"), allow_nan=False, default=plain).encode()
    except ValueError as error:
        raise ValueError(f"save: a browser could not read this metadata: {error}") from error


def _write_zip(stream: IO[bytes], files: Files) -> None:
    import zipfile

    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files:
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            # By default only its owner could read the unpacked file, and a web server could not.
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            # Weights hardly compress, and stored they load at the speed of the disk.
            method = zipfile.ZIP_STORED if name.endswith(".bin") else zipfile.ZIP_DEFLATED
            archive.writestr(entry, content, method)
