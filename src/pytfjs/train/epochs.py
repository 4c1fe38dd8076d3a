"""The training loop."""

from __future__ import annotations

import warnings
from typing import Any

from pytfjs.train.batches import Rows, Stream
from pytfjs.train.callback import CallbackList, History
from pytfjs.train.logs import Logs, Tally
from pytfjs.train.progress import Progress
from pytfjs.train.trainable import Trainable
from pytfjs.train.trainer import Trainer


def run_epochs(
    model: Trainable,
    trainer: Trainer,
    batches: Rows | Stream,
    validation: Rows | Stream | None,
    epochs: range,
    callbacks: Any,
    verbose: int,
) -> History:
    listeners = CallbackList(callbacks)
    model.history, model.stop_training = History(), False
    listeners.set_model(model)
    # Only now, so that the model's own history does not refer back to it.
    listeners.append(model.history)
    listeners.set_params(_params(trainer, batches, validation, epochs, verbose))
    progress = Progress(verbose, epochs.stop, batches.size)
    logs: Logs[float] = Logs()
    try:
        if isinstance(validation, Rows):
            trainer.check(next(iter(validation)))
        listeners.on_train_begin(Logs())
        for epoch in epochs:
            listeners.on_epoch_begin(epoch, Logs())
            progress.begin(epoch)
            tally = _run_epoch(trainer, batches, listeners, progress)
            if not tally.batches:
                if epoch == epochs.start:
                    raise ValueError("the dataset has no batches")
                warnings.warn(f"the dataset ran out of batches after {epoch} epochs", stacklevel=3)
                break
            logs = tally.logs()
            if validation is not None:
                logs.update({f"val_{k}": v for k, v in trainer.evaluate(validation).items()})
            progress.end(tally.batches, logs)
            listeners.on_epoch_end(epoch, logs)
            if model.stop_training:
                break
        listeners.on_train_end(logs)
    finally:
        progress.clear()
        listeners.close()
    return model.history


def _run_epoch(
    trainer: Trainer, batches: Rows | Stream, listeners: CallbackList, progress: Progress
) -> Tally:
    tally, is_watched = Tally(trainer.objective.scores), listeners.watches_batches()
    for number, batch in enumerate(batches):
        if is_watched:
            listeners.on_batch_begin(number, Logs(batch=number, size=len(batch[0])))
        sums = trainer.train(batch)
        tally.add(sums)
        if is_watched:
            logs = trainer.logs_of(sums)
            logs.update(batch=number, size=len(batch[0]))
            listeners.on_batch_end(number, logs)
        progress.advance(tally)
        if trainer.model.stop_training:
            break
    return tally


def _params(
    trainer: Trainer, batches: Rows | Stream, validation: object, epochs: range, verbose: int
) -> dict[str, Any]:
    names = list(trainer.objective.scores)
    return {
        "epochs": epochs.stop,
        "initial_epoch": epochs.start,
        "steps": batches.size,
        "samples": batches.rows if isinstance(batches, Rows) else None,
        "batch_size": batches.batch_size if isinstance(batches, Rows) else None,
        "verbose": verbose,
        "do_validation": validation is not None,
        "metrics": names + [f"val_{name}" for name in names if validation is not None],
    }
