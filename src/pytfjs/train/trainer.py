"""A model's compiled steps."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

import pytfjs as tf
from pytfjs.core.backend import to_host
from pytfjs.core.locks import Lock
from pytfjs.engine.gradients import variable_gradients
from pytfjs.engine.jit import jit_method
from pytfjs.engine.tensor import Tensor, data_of
from pytfjs.engine.variable import Variable
from pytfjs.train.batches import Batch, Layout
from pytfjs.train.logs import Logs, Tally
from pytfjs.train.losses import sparse_categorical_crossentropy
from pytfjs.train.objective import Objective
from pytfjs.train.optimizer import Optimizer
from pytfjs.train.progress import formatted
from pytfjs.train.trainable import Compilation, Trainable


class Trainer:
    """Each step gives the sums from which `objective.scores` follow."""

    def __init__(self, model: Trainable, optimizer: Optimizer, compilation: Compilation) -> None:
        self.model: Trainable = weakref.proxy(model)
        self.optimizer = optimizer
        self.objective = Objective(model.output_names, compilation)
        self.layout = Layout(model.input_names, self.objective.goals)
        self._train, self._test = jit_method(self._train_step), jit_method(self._test_step)
        # Of two threads' steps from the same weights, one would be lost.
        self._stepping = Lock()
        self._slots_key: object = None

    @cached_property
    def _parts(self) -> Sequence[Any]:
        return self.model.freezable_parts()

    def clear(self) -> None:
        """Forget what was traced."""
        self._train.clear()
        self._test.clear()
        vars(self).pop("_parts", None)

    def train(self, batch: Batch) -> Tensor:
        # What else decides the trace: the optimizer's options, and which weights are frozen.
        key = self.optimizer.revision, bytes([part.trainable for part in self._parts])
        try:
            with self._stepping:
                if key != self._slots_key:
                    # Ahead of the step, since `jit` traces twice a function that makes variables.
                    with self.model.frozen_as_compiled():
                        self.optimizer.add_slots(self._learning())
                    self._slots_key = key
                return self._train(*key, *batch)
        except IndexError:
            self._check_labels(batch)
            raise

    def test(self, batch: Batch) -> Tensor:
        try:
            return self._test(*batch)
        except IndexError:
            self._check_labels(batch)
            raise

    def check(self, batch: Batch) -> None:
        """Raise now what a batch of this shape would raise after an epoch's work."""
        self._test.trace(*batch)

    def evaluate(self, batches: Iterable[Batch]) -> Logs[float]:
        tally = Tally(self.objective.scores)
        for batch in batches:
            tally.add(self.test(batch))
        if not tally.batches:
            raise ValueError("the data to evaluate on has no batches")
        return tally.logs()

    def report(self, batches: Iterable[Batch], verbose: int, as_dict: bool) -> Any:
        logs = self.evaluate(batches)
        if verbose:
            print(formatted(logs))
        if as_dict:
            return logs
        values = [tf.scalar(value) for value in logs.values()]
        return values[0] if len(values) == 1 else values

    def logs_of(self, sums: Tensor) -> Logs[float]:
        """The scores of one batch."""
        logs: Logs[float] = Logs()
        values = to_host(data_of(sums)).tolist()
        for name, score in self.objective.scores.items():
            logs[name] = score.result(score.terms(values[: score.width]))
            del values[: score.width]
        return logs

    def _learning(self) -> list[Variable]:
        return [variable for variable in self.model.variables() if variable.trainable]

    def _train_step(self, revision: int, flags: bytes, *batch: Any) -> Tensor:
        trainable = self._learning()
        with self.model.frozen_as_compiled():
            if left_out := [variable.name for variable in trainable if not variable.trainable]:
                warnings.warn(
                    f"{len(left_out)} weights, such as {left_out[0]!r}, were frozen when this "
                    "model was compiled, and learn only once it is compiled again",
                    stacklevel=1,
                )
            return self._learn(batch)

    def _learn(self, batch: Sequence[Any]) -> Tensor:
        inputs, targets, weights = self.layout.parts(batch)
        sums = []

        def loss() -> Tensor:
            result = self.model.forward(inputs, training=True)
            if not self._learning():
                raise ValueError("the model has nothing to train: all of its weights are frozen")
            value, measured = self.objective.measure(result, targets, weights)
            sums.append(measured)
            return value

        _, gradients = variable_gradients(loss)
        # The model's order is that of the optimizer's state; other variables are not ours to move.
        learning = self._learning()
        self.optimizer.apply_gradients(
            [(variable, gradients.get(variable)) for variable in learning]
        )
        for variable in learning:
            self.model.constrain(variable)
        return sums[0]

    def _test_step(self, *batch: Any) -> Tensor:
        inputs, targets, weights = self.layout.parts(batch)
        result = self.model.forward(inputs, training=False)
        return self.objective.measure(result, targets, weights)[1]

    def _check_labels(self, batch: Batch) -> None:
        """After a bad index: say so if it was a class number."""
        inputs, targets, _ = self.layout.parts(batch)
        for goal, target in zip(self.objective.goals, targets, strict=True):
            if goal.loss is sparse_categorical_crossentropy:
                outputs = self.model.forward([tf.tensor(x) for x in inputs], training=False).outputs
                labels, classes = np.asarray(target), outputs[goal.position].shape[-1]
                if (wrong := labels[~((labels >= 0) & (labels < classes))]).size:
                    raise IndexError(
                        f"output {goal.name!r} has the classes 0 to {classes - 1}, "
                        f"but a target is {wrong[0]}"
                    ) from None
