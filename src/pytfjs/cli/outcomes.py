"""What `predict` makes of a file: results, one for each example in it, and failures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pytfjs.cli.files import File

Array: TypeAlias = NDArray[Any]


class Origin(NamedTuple):
    file: File
    # In a file of several examples: the line of a text or CSV file, or else the index from 0.
    row: int | None = None

    def __str__(self) -> str:
        return self.file.name if self.row is None else f"{self.file.name}:{self.row}"


class Result(NamedTuple):
    origin: Origin
    outputs: dict[str, Array]


class Failure(NamedTuple):
    origin: Origin
    message: str


Outcome: TypeAlias = Result | Failure


class Ranking(NamedTuple):
    """Reads an output as scores of classes. Without labels, their numbers stand in."""

    labels: Sequence[str]
    top_k: int

    def best(self, outputs: dict[str, Array]) -> list[tuple[str, Array]]:
        scores = self._scores(outputs)
        order = np.argsort(-scores, kind="stable")[: self.top_k].tolist()
        return [(self.labels[i] if self.labels else str(i), scores[i]) for i in order]

    def _scores(self, outputs: dict[str, Array]) -> Array:
        vectors = [
            y.ravel() for y in outputs.values() if y.dtype.kind == "f" and y.squeeze().ndim < 2
        ]
        fitting = [y for y in vectors if not self.labels or y.size == len(self.labels)]
        if len(fitting) == 1:
            return fitting[0]
        if len(self.labels) == 2 and [y.size for y in vectors] == [1] and 0 <= vectors[0][0] <= 1:
            return np.concatenate([1 - vectors[0], vectors[0]])  # a sigmoid gives the second's
        shapes = ", ".join(f"{name} {list(y.shape)}" for name, y in outputs.items())
        wanted = f"of {len(self.labels)} scores, one for each label" if self.labels else "of scores"
        raise ValueError(
            f"ranking needs exactly one output {wanted}, and the model gives {shapes}; "
            "--raw shows the outputs as they are"
        )
