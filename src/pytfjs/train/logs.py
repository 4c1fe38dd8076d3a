"""The numbers that training reports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from pytfjs.core.backend import to_host
from pytfjs.engine.tensor import Tensor, data_of
from pytfjs.train.arguments import folded
from pytfjs.train.scores import Score

T = TypeVar("T")

_MAX_UNREAD = 256


class Logs(dict[str, T]):
    """Values by TF.js's names. Keras's work too: `"val_accuracy"` finds `"val_acc"`."""

    def __missing__(self, name: str) -> T:
        for known, value in self.items():
            if _plain(known) == _plain(str(name)):
                return value
        raise KeyError(f"{name!r} is not among the logs, which are {list(self)}")

    def __contains__(self, name: object) -> bool:
        return _plain(str(name)) in map(_plain, self)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _plain(name: str) -> str:
    return folded(name).replace("accuracy", "acc")


class Tally:
    """The scores of many batches. It reads their sums late, so that a device need not wait."""

    def __init__(self, scores: Mapping[str, Score]) -> None:
        self.batches = 0
        self._scores = scores
        self._unread: list[Tensor] = []
        self._totals: dict[str, Any] = {name: np.zeros(()) for name in scores}

    def add(self, sums: Tensor) -> None:
        self.batches += 1
        self._unread.append(sums)
        if len(self._unread) == _MAX_UNREAD:
            self._read()

    def logs(self) -> Logs[float]:
        if self._unread:
            self._read()
        return Logs(
            {n: score.result(self._totals[n].tolist()) for n, score in self._scores.items()}
        )

    def _read(self) -> None:
        columns = np.array([to_host(data_of(sums)) for sums in self._unread], np.float64).T
        self._unread.clear()
        with np.errstate(invalid="ignore"):  # a loss may have become infinite
            for name, score in self._scores.items():
                terms = score.terms(columns[: score.width])
                self._totals[name] = self._totals[name] + np.sum(terms, axis=1)
                columns = columns[score.width :]
