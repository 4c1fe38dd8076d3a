"""TF.js's form of a model in memory: a topology, weight specs and one run of bytes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pytfjs.engine.convert import TensorLike
from pytfjs.engine.tensor import Tensor
from pytfjs.io.artifacts import ModelArtifacts
from pytfjs.io.encoding import encode
from pytfjs.io.reading import load_weights, read_artifacts

WeightData: TypeAlias = bytes | bytearray | memoryview | list[bytes]
WeightSpecs: TypeAlias = Sequence[Mapping[str, Any]]


class EncodedWeights(NamedTuple):
    data: bytes
    specs: list[dict[str, Any]]


def encode_weights(tensors: Mapping[str, TensorLike], group: str | None = None) -> EncodedWeights:
    """The bytes that a shard would hold for these tensors, and their entries for a manifest.

    >>> tf.io.encode_weights({"on": tf.tensor([True, False])})
    EncodedWeights(data=b'\\x01\\x00', specs=[{'name': 'on', 'shape': [2], 'dtype': 'bool'}])
    """
    encoded = [encode(name, tensor, group) for name, tensor in tensors.items()]
    data = b"".join(buffer for _, buffer in encoded)
    return EncodedWeights(data, [spec.to_json() for spec, _ in encoded])


def decode_weights(weight_data: WeightData, specs: WeightSpecs) -> dict[str, Tensor]:
    """The tensors in the bytes of one shard, or of a list of them.

    >>> tf.io.decode_weights(*tf.io.encode_weights({"x": [1, 2]}))["x"].array()
    [1.0, 2.0]
    """
    ungrouped = [{**spec, "group": None} for spec in specs]
    return load_weights(_files({}, ungrouped, weight_data))


def from_memory(
    model_artifacts: ModelArtifacts | Mapping[str, Any],
    weight_specs: WeightSpecs | None = None,
    weight_data: WeightData | None = None,
    training_config: Mapping[str, Any] | None = None,
) -> ModelArtifacts:
    """A source for `load_model` from what TF.js's `io.fromMemory` takes.

    That is a dict with `modelTopology`, `weightSpecs` and `weightData`, or those three apart.
    """
    if isinstance(model_artifacts, ModelArtifacts):
        return model_artifacts
    document = dict(model_artifacts)
    if "modelTopology" not in document and "weightSpecs" not in document:
        document = {"modelTopology": document}
    if training_config is not None:
        document["trainingConfig"] = dict(training_config)
    specs = document.pop("weightSpecs", weight_specs)
    data = document.pop("weightData", weight_data)
    if specs is None and isinstance(document.get("weightsManifest"), list):
        specs = [spec for group in document["weightsManifest"] for spec in group["weights"]]
    if specs is None:
        return read_artifacts(document)
    return read_artifacts(_files(document, specs, b"" if data is None else data))


def _files(document: dict[str, Any], specs: WeightSpecs, data: WeightData) -> dict[str, Any]:
    pieces = data if isinstance(data, list) else [data]
    shards = {f"weightData[{number}]": piece for number, piece in enumerate(pieces)}
    manifest = [{"paths": list(shards), "weights": list(specs)}]
    return {"model.json": {**document, "weightsManifest": manifest}, **shards}
