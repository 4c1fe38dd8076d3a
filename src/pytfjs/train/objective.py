"""What training minimises and reports: the losses and metrics of a model's outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pytfjs as tf
import pytfjs.train.losses as losses
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.train.arguments import amount, look_up
from pytfjs.train.scores import Mean, Score, along, score_for, total
from pytfjs.train.trainable import Compilation, Pass


class Goal(NamedTuple):
    """An output that has a loss, and so needs targets."""

    position: int
    name: str
    loss: Callable[..., Any]
    weight: float
    scores: list[Score]


def per_name(what: str, given: Any, names: Sequence[str]) -> list[Any]:
    """The values of a dict by name or of a list in order; anything else holds for every name."""
    if isinstance(given, Mapping):
        if unknown := [key for key in given if key not in names]:
            raise ValueError(f"{what} names {unknown}, which are not among {list(names)}")
        return [given.get(name) for name in names]
    if isinstance(given, list | tuple):
        if len(given) != len(names):
            raise ValueError(f"{what} needs an entry for each of {list(names)}, got {len(given)}")
        return list(given)
    return [given] * len(names)


def listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def by_position(given: Compilation, outputs: Sequence[str]) -> Compilation:
    """With a loss, a list of metrics and a weight for each output, in order."""
    is_shared = not isinstance(given.metrics, Mapping) and not any(
        isinstance(entry, list | tuple) for entry in listed(given.metrics)
    )
    metrics = per_name(
        "metrics", [given.metrics] * len(outputs) if is_shared else given.metrics, outputs
    )
    weights = per_name("loss_weights", given.loss_weights, outputs)
    return Compilation(
        per_name("loss", given.loss, outputs),
        [listed(wanted) for wanted in metrics],
        [1.0 if weight is None else amount("a loss weight", weight) for weight in weights],
    )


class Objective:
    def __init__(self, outputs: Sequence[str], compilation: Compilation) -> None:
        entries = zip(*by_position(compilation, outputs), strict=True)
        self.goals: list[Goal] = []
        # With several outputs, each one's loss is reported too.
        self._has_parts = len(outputs) > 1
        # By their names in the logs, in the order of the sums.
        self.scores: dict[str, Score] = {"loss": Mean(tf.mean)}
        named_scores = []
        for position, (given, wanted, weight) in enumerate(entries):
            if given is None:
                continue
            name = outputs[position]
            function = given if callable(given) else look_up("loss", given, losses.BY_NAME)
            scores = [score_for(metric, getattr(function, "func", function)) for metric in wanted]
            self.goals.append(Goal(position, name, function, weight, [s for _, s in scores]))
            prefix = f"{name}_" if self._has_parts else ""
            named_scores += [(prefix + key, score) for key, score in scores]
        parts = [(f"{g.name}_loss", Mean(g.loss)) for g in self.goals if self._has_parts]
        for name, score in [*parts, *named_scores]:
            spellings = (name, *(f"{name}_{n}" for n in range(1, len(self.scores) + 1)))
            self.scores[next(key for key in spellings if key not in self.scores)] = score

    def measure(
        self, result: Pass, targets: Sequence[Tensor], weights: Sequence[Tensor | None]
    ) -> tuple[Tensor, Tensor]:
        """One batch's loss, and the sums of all scores."""
        terms = list(result.penalties)
        if not terms and not self.goals:
            raise ValueError("there is no loss: give compile one, or let a layer call add_loss")
        parts: list[Tensor] = []
        sums: list[Tensor] = []
        rows = tf.scalar(len(result.outputs[0]))
        for goal, target, weight in zip(self.goals, targets, weights, strict=True):
            mask = result.masks[goal.position] if result.masks else None
            try:
                y_true, y_pred = _paired(target, result.outputs[goal.position])
                loss = _mean_loss(as_tensor(goal.loss(y_true, y_pred)), weight, mask)
                sums += [x for score in goal.scores for x in score.sums(y_true, y_pred, mask)]
            except ValueError as error:
                raise ValueError(f"output {goal.name!r}: {error}") from error
            terms.append(loss if goal.weight == 1 else goal.weight * loss)
            if self._has_parts:
                parts += [loss * rows, rows]
        loss = sum(terms[1:], terms[0])
        return loss, tf.stack([loss * rows, rows, *parts, *sums])


def _paired(target: Tensor, output: Tensor) -> tuple[Tensor, Tensor]:
    if target.dtype == "string":
        raise ValueError("its targets are text; turn each label into a number first")
    # A number for each row is a column, so that a loss reduces the right axis.
    y_pred = output[:, None] if output.rank == 1 else output
    is_column = y_pred.shape == (*target.shape, 1)
    return tf.cast(target[..., None] if is_column else target, "float32"), y_pred


def _mean_loss(values: Tensor, weight: Tensor | None, mask: Tensor | None) -> Tensor:
    if weight is not None:
        if not values.rank:
            raise ValueError(
                "its loss gives one number for the whole batch, so rows cannot be weighted "
                "(the functions of tf.losses need reduction=tf.Reduction.NONE)"
            )
        is_column = weight.rank > 1 and weight.shape[-1] == 1
        values *= along(tf.cast(weight[..., 0] if is_column else weight, "float32"), values)
    return tf.mean(values) if mask is None else tf.div_no_nan(*total(values, mask))
