"""The loss, the metrics and the optimizer in a model's files."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import numpy as np

import pytfjs as tf
import pytfjs.train.losses as losses
import pytfjs.train.optimizers as optimizers
import pytfjs.train.schedules as schedules
import pytfjs.train.scores as scores
from pytfjs.engine.tensor import from_host
from pytfjs.engine.variable import Variable
from pytfjs.io import ModelArtifacts
from pytfjs.train.arguments import count, folded, look_up
from pytfjs.train.objective import by_position, listed
from pytfjs.train.optimizer import CLIPPING, Optimizer
from pytfjs.train.trainable import OWN_KEY, TFJS_KEY, Compilation, Trainable

# In front of the name of a user's function or class, so that no built-in one is taken for it.
_OWN = "custom:"
# TF.js has no AdamW, and cannot restore the state of its Adamax.
_TFJS_OPTIMIZERS = {"SGD", "Momentum", "RMSProp", "Adagrad", "Adadelta", "Adam"}
_TFJS_METRICS = {
    *scores.SHORT_NAMES,
    *("binary_accuracy", "categorical_accuracy", "precision", "mse", "mae", "mape", "cosine"),
    *("categorical_crossentropy", "sparse_categorical_crossentropy"),
}


class Restored(NamedTuple):
    optimizer: Optimizer | None
    compilation: Compilation
    random_state: tuple[int, int] | None
    # The user's functions and classes, of which a file holds only the names.
    missing: list[str]


def write_state(
    artifacts: ModelArtifacts,
    names: Mapping[Variable, str],
    model: Trainable,
    optimizer: Optimizer,
    compilation: Compilation,
) -> None:
    # By position, since an output may have another name in the file.
    compilation = by_position(compilation, model.output_names)
    loss = _mapped(_loss_name, compilation.loss)
    metrics = _mapped(_metric_name, compilation.metrics)
    config = {
        "loss": loss if len(loss) > 1 else loss[0],
        "metrics": metrics[0] if all(wanted == metrics[0] for wanted in metrics) else metrics,
        "optimizer_config": _optimizer_config(optimizer),
        # As text, since JavaScript would round such numbers.
        "random_state": [str(number) for number in tf.get_random_state()],
    }
    if any(weight != 1 for weight in compilation.loss_weights):
        config["loss_weights"] = compilation.loss_weights
    if streams := model.random_streams():
        config["random_streams"] = [json.dumps(stream.bit_generator.state) for stream in streams]
    if model.checkpoint_scores:
        config["scores"] = dict(model.checkpoint_scores)
    trainable_when_loaded = set(model.trainable_when_loaded())
    singled_out = [v for v in names if v.trainable != (v in trainable_when_loaded)]
    if singled_out:
        config["trainable"] = {names[variable]: variable.trainable for variable in singled_out}
    artifacts.fields = {k: v for k, v in artifacts.fields.items() if k not in (TFJS_KEY, OWN_KEY)}
    artifacts.fields[TFJS_KEY if _suits_tfjs(config) else OWN_KEY] = config
    if type(optimizer) not in optimizers.BUILT_IN.values():
        return
    # TF.js matches the state to the trainable weights by position.
    positions = {name: position for position, name in enumerate(artifacts.weights)}
    learning = sorted((v for v in names if v.trainable), key=lambda v: positions[names[v]])
    keys = _keys(optimizer, [names[variable] for variable in learning])
    values = (np.asarray(tensor) for _, tensor in optimizer.get_weights(learning))
    artifacts.optimizer_weights = dict(zip(keys, values, strict=True))


def training_config(artifacts: ModelArtifacts) -> Mapping[str, Any]:
    return artifacts.fields.get(OWN_KEY) or artifacts.fields.get(TFJS_KEY) or {}


def read_state(
    artifacts: ModelArtifacts, names: Mapping[Variable, str], streams: Sequence[np.random.Generator]
) -> Restored:
    """It also restores the variables' `trainable`, and the streams."""
    config = training_config(artifacts)
    missing: list[str] = []

    def known(given: Any) -> Any:
        if str(given).startswith(_OWN):
            missing.append(given.removeprefix(_OWN))
        return given

    for variable, name in names.items():
        variable.trainable = bool(config.get("trainable", {}).get(name, variable.trainable))
    optimizer = _optimizer_from(config["optimizer_config"], known)
    if optimizer is not None and artifacts.optimizer_weights:
        _restore_slots(optimizer, artifacts, names)
    loss, metrics = (_mapped(known, config.get(key)) for key in ("loss", "metrics"))
    for stream, state in zip(streams, config.get("random_streams", ()), strict=False):
        stream.bit_generator.state = json.loads(state)
    random_state = None
    if "random_state" in config:
        seed, draws = (count("random_state", int(x), least=0) for x in config["random_state"])
        random_state = seed, draws
    compilation = Compilation(loss, metrics or None, config.get("loss_weights"))
    return Restored(optimizer, compilation, random_state, missing)


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, Mapping):
        return {key: _mapped(function, value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [_mapped(function, value) for value in tree]
    return None if tree is None else function(tree)


def _loss_name(loss: Any) -> str:
    function = loss if callable(loss) else look_up("loss", loss, losses.BY_NAME)
    return _function_name(function, losses.BY_NAME)


def _metric_name(metric: Any) -> str:
    if callable(metric):
        return _function_name(metric, scores.BY_NAME)
    names = [*scores.SHORT_NAMES, *scores.BY_NAME]
    return look_up("metric", metric, {name: name for name in names})


def _function_name(function: Any, built_in: Mapping[str, Any]) -> str:
    name = scores.name_of(function)
    return name if function in built_in.values() else _OWN + name


def _optimizer_config(optimizer: Optimizer) -> dict[str, Any]:
    if type(optimizer) not in optimizers.BUILT_IN.values():
        return {"class_name": _OWN + type(optimizer).__name__, "config": {}}
    options = {name: value for name, value in optimizer.get_config().items() if value is not None}
    saved = {"class_name": optimizer.class_name}
    if callable(rate := options["learning_rate"]):
        options["learning_rate"] = float(optimizer.current_rate())
        is_known = type(rate) in schedules.BUILT_IN.values()
        name = type(rate).__name__ if is_known else _OWN + scores.name_of(rate)
        settings = {k: np.asarray(v).tolist() for k, v in asdict(rate).items()} if is_known else {}
        options["schedule"] = {"class_name": name, "config": settings}
    return saved | {"config": {_camel_case(name): value for name, value in options.items()}}


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def _optimizer_from(saved: Mapping[str, Any], known: Callable[[Any], Any]) -> Optimizer | None:
    if known(saved["class_name"]).startswith(_OWN):
        return None
    cls = look_up("optimizer", saved["class_name"], optimizers.BUILT_IN)
    given = {folded(key): value for key, value in saved["config"].items() if value is not None}
    options = {f.name: given[folded(f.name)] for f in fields(cls) if folded(f.name) in given}
    schedule = given.get("schedule")
    if schedule and not known(schedule["class_name"]).startswith(_OWN):
        make = look_up("schedule", schedule["class_name"], schedules.BUILT_IN)
        options["learning_rate"] = make(**schedule["config"])
    return cls(**options)


def _suits_tfjs(config: Mapping[str, Any]) -> bool:
    """Whether TF.js would train on in the same way. If not, it must still load the model."""
    optimizer = config["optimizer_config"]
    return (
        optimizer["class_name"] in _TFJS_OPTIMIZERS
        and optimizer["config"].keys().isdisjoint(["schedule", *map(_camel_case, CLIPPING)])
        and config.keys().isdisjoint(["loss_weights", "trainable"])
        and {*listed(config["loss"])} <= {loss.__name__ for loss in losses.IN_TFJS}
        and all(str(metric) in _TFJS_METRICS for metric in config["metrics"])
    )


def _keys(optimizer: Optimizer, weights: Sequence[str]) -> list[str]:
    return ["iter", *(f"{name}/{kind}" for kind in optimizer.slots() for name in weights)]


def _restore_slots(
    optimizer: Optimizer, artifacts: ModelArtifacts, names: Mapping[Variable, str]
) -> None:
    saved = artifacts.optimizer_weights
    variables = [v for v, name in names.items() if set(_keys(optimizer, [name])) <= saved.keys()]
    keys = _keys(optimizer, [names[variable] for variable in variables])
    if set(keys) != saved.keys():
        # TF.js writes its own unique names for the variables, which only the order ties to ours.
        variables, keys = [variable for variable in names if variable.trainable], list(saved)
        if len(keys) != len(_keys(optimizer, [names[variable] for variable in variables])):
            raise ValueError(
                f"{len(keys)} optimizer weights do not fit {optimizer.class_name} "
                f"with {len(variables)} trainable weights"
            )
    optimizer.set_weights([from_host(saved[key]) for key in keys], variables)
