"""A model's files, once read: what both kinds of model are made from and saved as."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from pytfjs.core.dtypes import HostArray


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

    @property
    def kind(self) -> Literal["graph", "layers", "weights"]:
        """Told from the topology, since `format` is often absent and sometimes wrong."""
        if self.topology is None:
            return "weights"
        return "graph" if "node" in self.topology else "layers"

    def __repr__(self) -> str:
        return f"ModelArtifacts({self.name!r}, kind={self.kind!r}, {len(self.weights)} weights)"
