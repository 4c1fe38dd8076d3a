"""Logs for TensorBoard, laid out as tfjs-node writes them."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pytfjs.train.arguments import count
from pytfjs.train.callback import Callback
from pytfjs.train.logs import Logs


def summary_file_writer(logdir: str | os.PathLike[str]) -> Any:
    """A tensorboardX `SummaryWriter`, for logs of your own."""
    try:
        from tensorboardX import SummaryWriter
    except ImportError as error:
        raise ImportError("TensorBoard logs need: pip install 'pytfjs[tensorboard]'") from error
    return SummaryWriter(os.fspath(logdir))


@dataclass(eq=False)
class TensorBoard(Callback):
    """Writes the scores to `logdir/train` and `logdir/val`, for each epoch or also each batch.

    Every `histogram_freq` epochs, it adds a histogram of each weight.
    """

    logdir: str | os.PathLike[str] = "./logs"
    update_freq: Literal["epoch", "batch"] = "epoch"
    histogram_freq: int = 0

    def __post_init__(self) -> None:
        if self.update_freq not in ("epoch", "batch"):
            raise ValueError(f"update_freq must be 'epoch' or 'batch', got {self.update_freq!r}")
        count("histogram_freq", self.histogram_freq, least=0)
        self._writers: dict[str, Any] = {}

    def watches_batches(self) -> bool:
        return self.update_freq == "batch"

    def on_train_begin(self, logs: Logs[float]) -> None:
        self._writer("train")

    def on_batch_end(self, batch: int, logs: Logs[float]) -> None:
        if self.watches_batches():
            self._write("batch", logs, self.model.optimizer.iterations)

    def on_epoch_end(self, epoch: int, logs: Logs[float]) -> None:
        self._write("epoch", logs, epoch + 1)
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            for weight in self.model.variables():
                values = np.asarray(weight)
                if (finite := values[np.isfinite(values)]).size:
                    self._writer("train").add_histogram(weight.name, finite, epoch + 1)
        for writer in self._writers.values():
            writer.flush()

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()

    def _write(self, span: str, logs: Logs[float], step: int) -> None:
        for name, value in logs.items():
            if name not in ("batch", "size"):
                writer = self._writer("val" if name.startswith("val_") else "train")
                writer.add_scalar(f"{span}_{name.removeprefix('val_')}", value, step)

    def _writer(self, run: str) -> Any:
        if run not in self._writers:
            self._writers[run] = summary_file_writer(Path(self.logdir, run))
        return self._writers[run]
