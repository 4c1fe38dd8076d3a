"""Opening a model of either kind."""

from __future__ import annotations

from typing import Any

from pytfjs.core.errors import ModelError
from pytfjs.io import Source, read_artifacts


def load_model(source: Source) -> Any:
    """Load a graph model or a layers model, whichever `source` holds."""
    artifacts = read_artifacts(source)
    # Each kind is imported here, so that a program pays only for the one that it runs.
    if artifacts.kind == "graph":
        from pytfjs.graph_model.loading import graph_model_from

        return graph_model_from(artifacts)
    if artifacts.kind == "layers":
        from pytfjs.layers.loading import layers_model_from

        return layers_model_from(artifacts)
    raise ModelError(
        f"{artifacts.name}: holds weights but no modelTopology; tf.io.load_weights reads them"
    )
