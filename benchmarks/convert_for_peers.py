"""Convert a model for ONNX Runtime and OpenVINO with the tools that their users have.

Runs in the peers' environment: `convert_for_peers.py MODEL BATCH`.
"""

import importlib.util
import os
import sys
from pathlib import Path

import numpy as np
import peers
from catalog import MODELS, Model


def repair_converters() -> None:
    """Without this, neither converter imports or reads a graph model with current packages."""
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    # Their initialisers import JAX and TF-DF, which would hold TensorFlow at an old version.
    for name in ("tensorflowjs", "tensorflowjs.converters"):
        sys.modules[name] = importlib.util.module_from_spec(importlib.util.find_spec(name))
    from tf2onnx import tf_utils, tfjs_utils

    def with_newer_attributes(node):
        if node["op"] == "TopKV2":
            node["attr"]["index_type"] = {"type": "DT_INT32"}
        if node["op"] == "_FusedConv2D":
            count = int(node["attr"]["num_args"]["i"])
            node["attr"]["TArgs"] = {"list": {"type": ["DT_FLOAT"] * count}}
        return node

    to_node = tfjs_utils.tfjs_node_to_tf_node_def
    tfjs_utils.tfjs_node_to_tf_node_def = lambda node: to_node(with_newer_attributes(node))
    tf_utils.TF_IGNORED_NODE_ATTRS.update({"TArgs", "_input_shapes", "_output_shapes"})
    np.product = np.prod


def freeze_layers(model: Model, shape: list[int], target: Path) -> None:
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
    from tensorflowjs.converters.keras_tfjs_loader import load_keras_model

    layers = load_keras_model(str(model.path))
    function = tf.function(lambda x: layers(x, training=False), autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec(shape, name=model.input_name))
    graph = convert_variables_to_constants_v2(concrete).graph
    target.write_bytes(graph.as_graph_def().SerializeToString())


def convert(model: Model, batch: int) -> None:
    import openvino
    from tf2onnx.convert import _convert_common
    from tf2onnx.tf_loader import from_graphdef

    folder = peers.converted_folder(model.name, batch)
    folder.mkdir(parents=True, exist_ok=True)
    shape = [batch, *model.example_shape]
    feed, fetches = f"{model.input_name}:0", [f"{n}:0" for n in model.outputs or ["Identity"]]
    options = {"input_names": [feed], "output_names": fetches, "shape_override": {feed: shape}}
    if model.outputs:
        # OpenVINO cannot read TensorFlow's fused ops, so a graph model reaches it through ONNX.
        for_openvino = folder / "model.onnx"
        onnx, _ = _convert_common(None, tfjs_path=str(model.path), opset=18, **options)
    else:
        for_openvino = folder / "model.pb"
        freeze_layers(model, shape, for_openvino)
        graph, _, _ = from_graphdef(str(for_openvino), [feed], fetches)
        onnx, _ = _convert_common(graph, opset=18, **options)
    (folder / "model.onnx").write_bytes(onnx.SerializeToString())
    converted = openvino.convert_model(for_openvino, input=[(feed, shape)], output=fetches)
    openvino.save_model(converted, folder / "model.xml", compress_to_fp16=False)


if __name__ == "__main__":
    repair_converters()
    convert(MODELS[sys.argv[1]], int(sys.argv[2]))
