"""The base class of models that learn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable

if TYPE_CHECKING:
    from pytfjs.io import ModelArtifacts


class Pass(NamedTuple):
    """What one batch gives."""

    outputs: Sequence[Tensor]
    # Scalars to add to the loss: those of regularizers, and any others.
    penalties: Sequence[Tensor] = ()
    # For each output: true for the steps of a sequence that count, or None if all do.
    masks: Sequence[Tensor | None] = ()


class Trainable:
    """A model with `compile`, `fit` and `evaluate`. It needs no `__init__`."""

    # What a subclass defines

    @property
    def input_names(self) -> list[str]:
        raise NotImplementedError

    @property
    def output_names(self) -> list[str]:
        raise NotImplementedError

    def variables(self) -> Sequence[Variable]:
        """Every weight. Those that are `trainable` learn, and optimizers keep them in this order."""
        raise NotImplementedError

    def forward(self, inputs: Sequence[Tensor], training: bool) -> Pass:
        """Check, cast and run one batch. It is traced, and may assign variables."""
        raise NotImplementedError

    def constrain(self, weight: Variable) -> None:
        """Assign a weight what its constraint allows. It is traced after each update."""

    # What a subclass calls

    def forget_steps(self) -> None:
        """After a change to what `forward` computes, or to which `variables` there are."""

    def save_training(self, artifacts: ModelArtifacts, names: Mapping[Variable, str]) -> None:
        """Add the loss, metrics and optimizer to the artifacts, given the weights' names there."""

    def load_training(self, artifacts: ModelArtifacts, names: Mapping[Variable, str]) -> None:
        """Compile as the artifacts say, if they do, and take over their optimizer's state."""
