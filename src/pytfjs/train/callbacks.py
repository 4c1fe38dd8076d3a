"""`tf.callbacks`: ready-made callbacks."""

from __future__ import annotations

import math
import os
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from pytfjs.core.errors import ModelError
from pytfjs.engine.tensor import Tensor, data_of
from pytfjs.engine.variable import Variable, store_together
from pytfjs.io import read_artifacts
from pytfjs.train.arguments import amount, count, folded
from pytfjs.train.callback import Callback
from pytfjs.train.logs import Logs
from pytfjs.train.saved_state import training_config
from pytfjs.train.tensorboard import TensorBoard, summary_file_writer

__all__ = [
    "early_stopping",
    "model_checkpoint",
    "reduce_lr_on_plateau",
    "summary_file_writer",
    "tensor_board",
]

Mode: TypeAlias = Literal["auto", "min", "max"]

_HIGHER_IS_BETTER = (
    "acc",
    "accuracy",
    "precision",
    "recall",
    "r2score",
    "auc",
    "f1",
    "f1score",
    "iou",
    "dice",
)
_PATH_FIELD = re.compile(r"\{\w+[:}]")


class _Record:
    """The best value of one score so far."""

    def __init__(
        self, monitor: str, mode: Mode, min_delta: float = 0, baseline: float | None = None
    ) -> None:
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"mode must be 'auto', 'min' or 'max', got {mode!r}")
        rises = folded(monitor).endswith(_HIGHER_IS_BETTER) if mode == "auto" else mode == "max"
        self._monitor, self._sign, self._margin = monitor, -1 if rises else 1, abs(min_delta)
        self._best = math.inf if baseline is None else self._sign * baseline
        # The epochs since the best one.
        self.waited = 0

    def is_beaten(self, logs: Logs[float]) -> bool:
        try:
            value = self._sign * logs[self._monitor]
        except KeyError:
            raise ValueError(
                f"cannot monitor {self._monitor!r}: the logs have {list(logs)} "
                "(val_ scores need validation_data or validation_split)"
            ) from None
        is_better = value < self._best - self._margin
        self._best, self.waited = (value, 0) if is_better else (self._best, self.waited + 1)
        return is_better


@dataclass(eq=False)
class EarlyStopping(Callback):
    """Ends training once a score has not improved by `min_delta` for `patience` epochs.

    With `restore_best_weights`, training ends with the weights of the best epoch.
    """

    monitor: str = "val_loss"
    min_delta: float = 0
    patience: int = 0
    verbose: int = 0
    mode: Mode = "auto"
    baseline: float | None = None
    restore_best_weights: bool = False

    def __post_init__(self) -> None:
        count("patience", self.patience, least=0)
        self.on_train_begin(Logs())

    def on_train_begin(self, logs: Logs[float]) -> None:
        self.stopped_epoch = 0
        self._record = _Record(self.monitor, self.mode, self.min_delta, self.baseline)
        self._best_weights: list[tuple[Variable, Tensor]] = []

    def on_epoch_end(self, epoch: int, logs: Logs[float]) -> None:
        if self._record.is_beaten(logs):
            if self.restore_best_weights:
                self._best_weights = [(weight, weight.value) for weight in self.model.variables()]
        elif self._record.waited >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.verbose:
                print(f"Stopping early after epoch {epoch + 1}")

    def on_train_end(self, logs: Logs[float]) -> None:
        store_together([(weight, data_of(value)) for weight, value in self._best_weights])
        self._best_weights = []


@dataclass(eq=False)
class ReduceLROnPlateau(Callback):
    """Multiplies the learning rate by `factor` whenever a score stalls for `patience` epochs."""

    monitor: str = "val_loss"
    factor: float = 0.1
    patience: int = 10
    mode: Mode = "auto"
    min_delta: float = 1e-4
    min_lr: float = 0

    def __post_init__(self) -> None:
        amount("factor", self.factor, below=1)
        count("patience", self.patience, least=0)

    def on_train_begin(self, logs: Logs[float]) -> None:
        if callable(self.model.optimizer.learning_rate):
            raise ValueError("reduce_lr_on_plateau cannot change a rate that follows a schedule")
        self._record = _Record(self.monitor, self.mode, self.min_delta)

    def on_epoch_end(self, epoch: int, logs: Logs[float]) -> None:
        rate = logs["learning_rate"] = self.model.optimizer.learning_rate
        if not self._record.is_beaten(logs) and self._record.waited >= self.patience:
            self.model.optimizer.learning_rate = min(rate, max(rate * self.factor, self.min_lr))
            self._record.waited = 0


class ModelCheckpoint(Callback):
    """Saves the model with its optimizer after each epoch, or after those that are best so far.

    `{epoch}` in the path becomes the number of epochs done, which is the `initial_epoch` to resume
    with, and `{val_loss:.2f}` that score. To count as the best, a score must also beat `baseline`:
    if the model has trained before, that is by default the score of the checkpoint at the path.
    Other options are those of `save`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        monitor: str = "val_loss",
        save_best_only: bool = False,
        mode: Mode = "auto",
        baseline: float | None = None,
        **options: Any,
    ) -> None:
        self.path = os.fspath(path)
        self.monitor, self.baseline = monitor, baseline
        self._record = _Record(monitor, mode, baseline=baseline) if save_best_only else None
        self._options = options

    def on_train_begin(self, logs: Logs[float]) -> None:
        is_resumed = self.params["initial_epoch"] or self.model.optimizer.iterations
        if self._record and self.baseline is None and is_resumed and Path(self.path).exists():
            saved = _scores_at(self.path)
            if self.monitor in saved:
                self._record.is_beaten(saved)

    def on_epoch_end(self, epoch: int, logs: Logs[float]) -> None:
        floats = (weight for weight in self.model.variables() if weight.dtype == "float32")
        if not all(np.isfinite(np.asarray(weight)).all() for weight in floats):
            warnings.warn("training has diverged, so no checkpoint is saved", stacklevel=1)
        elif self._record is None or self._record.is_beaten(logs):
            self._save(epoch, logs)

    def _save(self, epoch: int, logs: Logs[float]) -> None:
        fields = Logs[float](logs, epoch=epoch + 1)
        path = self.path.format_map(fields) if _PATH_FIELD.search(self.path) else self.path
        if self._record is not None:
            self.model.checkpoint_scores = {self.monitor: float(logs[self.monitor])}
        try:
            self.model.save(path, **self.model.checkpoint_options() | self._options)
        finally:
            self.model.checkpoint_scores = {}


def _scores_at(path: str) -> Logs[float]:
    try:
        return Logs(training_config(read_artifacts(path)).get("scores", {}))
    except (ModelError, FileNotFoundError):  # such as a folder that has no checkpoint yet
        return Logs()


early_stopping, reduce_lr_on_plateau = EarlyStopping, ReduceLROnPlateau
model_checkpoint, tensor_board = ModelCheckpoint, TensorBoard
