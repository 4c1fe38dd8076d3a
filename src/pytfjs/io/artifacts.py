"""A model's files, once read: what both kinds of model are made from and saved as."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from pytfjs.core.dtypes import HostArray
from pytfjs.io.manifest import WeightSpec


@dataclass(eq=False, repr=False)
class ModelArtifacts:
    """The content of a model.json and its shards.

    Models wrap the arrays without a copy, so nobody may write to them.
    """

    name: str = "model"
    """The file, for error messages."""
    topology: dict[str, Any] | None = None
    """`modelTopology`; None for a bare weights manifest."""
    weights: dict[str, HostArray] = field(default_factory=dict)
    """Decoded, in the manifest's order."""
    optimizer_weights: dict[str, HostArray] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)
    """The other top-level keys, such as `signature`, `modelInitializer` and `trainingConfig`."""
    side_files: dict[str, bytes] = field(default_factory=dict)
    """The content of `metadata.json` and `model_meta.json`, where they lie beside the model."""
    side_file_error: str | None = None
    """Why a side file that may be there could not be read. The bare model does not need it."""
    weight_specs: list[WeightSpec] = field(default_factory=list)
    """How the weights were stored. Saving ignores it."""

    @property
    def kind(self) -> Literal["graph", "layers", "weights"]:
        """Told from the topology, since `format` is often absent and sometimes wrong."""
        if self.topology is None:
            return "weights"
        return "graph" if "node" in self.topology else "layers"

    def __repr__(self) -> str:
        return f"ModelArtifacts({self.name!r}, kind={self.kind!r}, {len(self.weights)} weights)"


def side_file_names(model_file: str) -> dict[str, str]:
    """For each key of `side_files`, its name beside this JSON file."""
    # ml5.js names its file after the model's; Teachable Machine does not.
    stem = model_file.removesuffix(".json")
    return {"metadata.json": "metadata.json", "model_meta.json": f"{stem}_meta.json"}
