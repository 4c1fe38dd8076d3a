"""Configs as their writers mean them, turned into ours.

A file is taken to mean what its writer computed, also where TF.js would compute something else.
"""

from __future__ import annotations

import re
from typing import Any

from pytfjs.layers.base import Layer
from pytfjs.layers.initializers import Initializer
from pytfjs.layers.keras_ops import operation_named
from pytfjs.layers.options import Config
from pytfjs.layers.serialization import Dialect, built_in_class, from_spec
from pytfjs.layers.spelling import dtype_named

# TF.js passes over these keys. They hold what it would refuse, and only training needs.
HIDDEN_REGULARIZER, HIDDEN_LAYER = "output_regularizer", "in_training"
# It refuses a model whose class starts with this.
NOT_FOR_TFJS = "pytfjs>"

_CLASS_NAMES = {
    # Keras 2 lists these two beside the layers. They lead to no output, and so are left out.
    "AddLoss": "Identity",
    "AddMetric": "Identity",
    "BatchNormalizationV1": "BatchNormalization",
    "Functional": "Model",
    "SyncBatchNormalization": "BatchNormalization",
    "UnifiedGRU": "GRU",
    "UnifiedLSTM": "LSTM",
}
_MODELS = ("Model", "Sequential")
_DIFFERENT_IN_KERAS = ("CenterCrop", "GlobalAveragePooling1D", "Resizing", "StackedRNNCells")
_MERGES = ("Add", "Average", "Concatenate", "Maximum", "Minimum", "Multiply", "Subtract")
_UNSUPPORTED = ("causal", "rms_scaling", "time_major")
# Options of Keras 3 that we lack, and that do not change the result.
_IRRELEVANT = {
    *("autocast", "build_config", "fill_mode", "flash_attention", "implementation", "optional"),
    *("batch_size", "input_dim", "input_shape"),
    *("renorm_momentum", "seed", "sparse", "synchronized", "use_cudnn", "value_range"),
}


def dialect_of(keras_version: object) -> Dialect:
    """TF.js writes `tfjs-layers 4.22.0` for the version, and Keras `2.15.0` or `2.2.4-tf`."""
    numbers = re.match(r"(\d+)\.(\d+)\S*?(-tf)?$", str(keras_version))
    if numbers is None:
        return TfjsDialect() if str(keras_version).startswith("tfjs") else CommonDialect()
    version = int(numbers[1]), int(numbers[2])
    if version >= (3, 0):
        return Keras3Dialect(version)
    return KerasDialect(max(version, (2, 3)) if numbers[3] else version)


class CommonDialect(Dialect):
    """What any file may need, since people repair files by hand."""

    def common(self, config: Config) -> Config:
        if "batch_shape" in config:
            config.setdefault("batch_input_shape", config.pop("batch_shape"))
        if HIDDEN_REGULARIZER in config:
            config["activity_regularizer"] = config.pop(HIDDEN_REGULARIZER)
        if "dtype" in config:
            config["dtype"] = dtype_named(config["dtype"])
        return config

    def built_in(self, name: str, config: Config) -> tuple[str, Config]:
        if original := config.pop(HIDDEN_LAYER, None):
            name = original["class_name"]
            shape = {"batch_input_shape": config.get("batch_input_shape")}
            config = self.common(original["config"] | shape)
        name = _CLASS_NAMES.get(name, name).removeprefix(NOT_FOR_TFJS)
        for key in [key for key in config if key.endswith("_initializer")]:
            # The file has the weights, so an initializer that we lack need not stop it.
            try:
                config[key] = from_spec(Initializer, config[key])
            except (ValueError, TypeError):
                del config[key]
        if config.get("input_shape") and not config.get("batch_input_shape"):
            config["batch_input_shape"] = [None, *config.pop("input_shape")]
        match name:
            case "LeakyReLU" if "negative_slope" in config:
                config["alpha"] = config.pop("negative_slope")
            case "MultiHeadAttention" | "EinsumDense" if "output_shape" in config:
                config["output_size"] = config.pop("output_shape")
            case "ReLU" if isinstance(config.get("max_value"), dict):
                config["max_value"] = config["max_value"]["value"]
            case "ActivityRegularization":
                rates = {rate: config.pop(rate, 0) for rate in ("l1", "l2")}
                config["activity_regularizer"] = {"class_name": "L1L2", "config": rates}
                name = "Identity"
            case "TFOpLambda" | "SlicingOpLambda":
                name = "Operation"
            case "TensorFlowOpLayer":
                config |= {"function": config["node_def"]["op"]}
                config["constants"] = config.get("constants") or {}
                name = "Operation"
        return name, config


class TfjsDialect(CommonDialect):
    def built_in(self, name: str, config: Config) -> tuple[str, Config]:
        if name == "DepthwiseConv2D":
            config.pop("dilation_rate", None)  # TF.js saves the option, and never uses it
        return super().built_in(name, config)


class KerasDialect(CommonDialect):
    def __init__(self, version: tuple[int, int]) -> None:
        self.version = version

    def built_in(self, name: str, config: Config) -> tuple[str, Config]:
        name, config = super().built_in(name, config)
        if name in _DIFFERENT_IN_KERAS:
            config["as_in_keras"] = not config.pop("reverse_state_order", False)
        if name == "UpSampling2D":
            config["as_in_keras"] = self.version >= (2, 3)  # which came with TensorFlow 2
        if name == "Bidirectional":
            for key in filter(config.get, ("layer", "backward_layer")):
                config[key] = _one_direction(config[key])
        self.refuse(name, [key for key in _UNSUPPORTED if config.get(key)])
        return name, config

    def refuse(self, name: str, options: list[str]) -> None:
        if options:
            raise ValueError(f"{name} does not support {' and '.join(options)}")


def _one_direction(spec: dict[str, Any]) -> dict[str, Any]:
    config = dict(spec["config"])
    config["name"] = str(config.get("name", "")).removeprefix("forward_")
    config["zero_output_for_mask"] = bool(config.get("return_sequences"))
    return spec | {"config": config}


class Keras3Dialect(KerasDialect):
    def built_in(self, name: str, config: Config) -> tuple[str, Config]:
        # Operations stand among the layers under names like `Add`, but have no `trainable`.
        is_layer = "trainable" in config or (
            built_in_class(Layer, name) and not config.keys().isdisjoint(("dtype", "target_shape"))
        )
        if not is_layer and operation_named(name):
            label = config.pop("name", "")
            return "Operation", {"name": label, "function": name, "arguments": config}
        name, config = super().built_in(name, config)
        for key in ("activation", "recurrent_activation"):
            if config.get(key) == "hard_sigmoid":
                config[key] = "hard_sigmoid6"
        # Each of these changed what a mask does, and so what a model has learnt to expect.
        if name in _MERGES:
            config["counts_if"] = "any"
        if name == "MultiHeadAttention":
            config["takes_masks_off"] = self.version >= (3, 8)
        cls = built_in_class(Layer, name)
        if cls is not None and "passes_mask" in cls.fields:
            config["passes_mask"] = self.version < (3, 16)
        # Keras 3 still gains options, so one that is set and that we do not know may matter.
        if cls is not None and name not in (*_MODELS, "Lambda"):
            unknown = config.keys() - cls.fields.keys() - _IRRELEVANT
            self.refuse(name, sorted(key for key in unknown if config[key]))
        return name, config
