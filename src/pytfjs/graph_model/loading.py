"""Opening a graph model."""

from __future__ import annotations

from typing import Any

from pytfjs.core.errors import ModelError
from pytfjs.graph_model.model import GraphModel
from pytfjs.graph_model.program import Program
from pytfjs.io import ModelArtifacts, Source, read_artifacts


def load_graph_model(source: Source, **options: Any) -> GraphModel:
    """Load a graph model. `source` and the options are those of `tf.load_model`."""
    return graph_model_from(read_artifacts(source, **options))


def graph_model_from(artifacts: ModelArtifacts) -> GraphModel:
    if artifacts.kind != "graph":
        raise ModelError(
            f"{artifacts.name}: not a graph model, since it has no list of nodes; "
            "tf.load_model opens either kind of model"
        )
    return GraphModel(artifacts)


def unknown_ops(artifacts: ModelArtifacts) -> list[str]:
    """The ops that would have to be registered for a graph model to load."""
    program = Program({})
    for graph in (artifacts.topology, artifacts.fields.get("modelInitializer")):
        if isinstance(graph, dict) and graph.get("node"):
            program.add_graph(graph)
    return program.unknown_ops()
