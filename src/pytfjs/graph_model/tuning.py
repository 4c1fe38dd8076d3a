"""Fine-tuning a graph model: some of its weights learn, and a new head may sit on any node."""

from __future__ import annotations

import fnmatch
from collections.abc import Sequence
from typing import Any

from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable
from pytfjs.graph_model.export.artifacts import graph_artifacts
from pytfjs.graph_model.export.sampling import trace_with_free_sizes
from pytfjs.graph_model.model import GraphModel
from pytfjs.graph_model.signature import TensorInfo
from pytfjs.io import Target, write_artifacts
from pytfjs.train.trainable import OWN_KEY, TFJS_KEY, Pass, Trainable


class TunedGraphModel(Trainable):
    """What `GraphModel.fine_tune` gives: a model with `compile`, `fit`, `predict` and `save`."""

    def __init__(
        self, base: GraphModel, weights: Sequence[str], outputs: Sequence[str], head: Any
    ) -> None:
        # A layers model, whose class this package cannot import.
        self.head: Any = head
        if head is not None and not isinstance(head, Trainable):
            raise TypeError("fine_tune: head must be a layers model, such as tf.sequential([...])")
        self.weights = {
            name: Variable(base.weights[name], name=name)
            for name in _chosen(base, weights, outputs)
        }
        """The graph's weights that learn, by name."""
        if not self.weights and head is None:
            raise ValueError("fine_tune: nothing would learn; choose weights, or give a head")
        artifacts = base.to_artifacts(outputs)
        # The state of earlier training is out of date after the first step of this one.
        artifacts.optimizer_weights = {}
        for key in (TFJS_KEY, OWN_KEY):
            artifacts.fields.pop(key, None)
        self.graph = GraphModel(artifacts, self.weights)
        """The graph up to the chosen outputs, with the weights' present values."""
        trained = {name.rpartition("/")[0] for name in base.artifacts.optimizer_weights} - {""}
        if head is None and not outputs and trained <= self.weights.keys():
            self.load_training(base.artifacts, self._names())
        elif head is not None and not self.head.built:
            self.head.build_for(self._feature_shape())

    def _feature_shape(self) -> tuple[int | None, ...]:
        if len(self.graph.outputs) > 1 or any(info.shape is None for info in self.inputs):
            raise ValueError("fine_tune: this head needs to be given the shapes of its inputs")
        traced = trace_with_free_sizes(lambda *xs: self._features(xs), self.inputs)
        return (None, *traced.shape_of(traced.first.outputs[0])[1:])

    def _features(self, inputs: Any) -> list[Tensor]:
        result = self.graph.execute(inputs)
        return result if isinstance(result, list) else [result]

    def _names(self) -> dict[Variable, str]:
        return {variable: name for name, variable in self.weights.items()}

    @property
    def inputs(self) -> list[TensorInfo]:
        return self.graph.inputs

    @property
    def input_names(self) -> list[str]:
        return self.graph.input_nodes

    @property
    def output_names(self) -> list[str]:
        if self.head is not None:
            return list(self.head.output_names)
        return self.graph.model_structured_output_keys or self.graph.output_nodes

    def variables(self) -> list[Variable]:
        return [*self.weights.values(), *(() if self.head is None else self.head.variables())]

    def forward(self, inputs: Sequence[Tensor], training: bool) -> Pass:
        features = self._features(list(inputs))
        result: Pass = (
            Pass(features) if self.head is None else self.head.forward(features, training)
        )
        return result

    def constrain(self, weight: Variable) -> None:
        if self.weights.get(weight.name) is not weight:
            self.head.constrain(weight)

    def checkpoint_options(self) -> dict[str, Any]:
        return {"include_optimizer": self.head is None}

    def predict(self, inputs: Any) -> Any:
        """Takes what `GraphModel.predict` takes."""
        if self.head is None:
            return self.graph.predict(inputs)
        return self.head.predict(self._features(inputs))

    __call__ = predict

    def save(self, target: Target, include_optimizer: bool = False, **options: Any) -> Any:
        """Write one graph model, head included. The options are those of `tf.io.write_artifacts`.

        With `include_optimizer`, `fine_tune` on the loaded model goes on where this one stopped.
        """
        if self.head is not None and include_optimizer:
            raise ValueError(
                "save: a head is merged into the saved graph, so its training cannot resume from "
                "there; to resume, pickle the model"
            )
        artifacts = self.graph.to_artifacts() if self.head is None else graph_artifacts(self)
        if include_optimizer:
            self.save_training(artifacts, self._names())
        return write_artifacts(artifacts, target, **options)


def _chosen(base: GraphModel, patterns: Sequence[str], outputs: Sequence[str]) -> list[str]:
    learnable = base.learnable_weights(outputs)
    chosen = []
    for pattern in patterns:
        found = [pattern] if pattern in base.weights else fnmatch.filter(learnable, pattern)
        if not found:
            raise ValueError(f"fine_tune: {pattern!r} matches none of model.learnable_weights()")
        if base.weights[found[0]].dtype != "float32":
            raise TypeError(f"fine_tune: only float32 weights can learn, and {pattern!r} is none")
        chosen += found
    return list(dict.fromkeys(chosen))
