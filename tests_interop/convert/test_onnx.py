"""Conversions are run under ONNX Runtime, on other sizes and values than their own check uses."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner
from support import assert_close, normal

import pytfjs as tf
from pytfjs.cli import main
from pytfjs.convert.onnx_export.builder import RULES

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
FILTER = normal(3, 2, 4, 4)


def whole(x):
    return tf.cast(x * 5, "int32")


def each(*names):
    return lambda x: tf.stack([tf.cast(getattr(tf, name)(x), "float32") for name in names])


def each_of_two(*names, convert=lambda x: x):
    def apply(x):
        a, b = convert(x), convert(tf.where(x[::-1] > 0, 0.7, -0.5))
        return tf.stack([tf.cast(getattr(tf, name)(a, b), "float32") for name in names])

    return apply


def resized(x):
    modes = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    functions = tf.image.resize_bilinear, tf.image.resize_nearest_neighbor
    return tf.stack([resize(x, [12, 4], **mode) for resize in functions for mode in modes])


# Each takes a tensor of shape [batch, 6, 7, 4].
CASES = {
    "unary": each("abs", "ceil", "floor", "round", "neg", "sign", "square", "reciprocal", "step"),
    "powers": each("exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "erf"),
    "angles": each("sin", "cos", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
    "activations": each(
        "relu", "relu6", "elu", "selu", "sigmoid", "softplus", "leaky_relu", "tanh"
    ),
    "tests": lambda x: each("is_nan", "is_inf", "is_finite")(tf.log(x) / tf.floor(x)),
    "binary": each_of_two("div", "maximum", "squared_difference", "floor_div", "mod", "atan2"),
    "integers": each_of_two("add", "minimum", "floor_div", "mod", "bitwise_and", convert=whole),
    "comparisons": each_of_two("equal", "not_equal", "less", "greater_equal", convert=whole),
    "logic": lambda x: tf.where(x > 1, x > 2, tf.logical_xor(x > 0, tf.logical_not(x < -1))),
    "mixed dtypes": lambda x: tf.clip_by_value(whole(x), -2, 3) * x,
    "reductions": each("sum", "mean", "max", "min"),
    "along axes": lambda x: tf.prod(x, 1) + tf.cast(tf.any(x > 1, 1), "float32") + tf.argmax(x, 1),
    "cumsum": lambda x: tf.cumsum(x, 2, True, True),
    "top k": lambda x: tf.topk(x, 2).indices,
    "slices": lambda x: x[1:, ::-2, None, -3, 1:3],
    "split and join": lambda x: tf.concat([*tf.split(x, [1, 3], -1)[::-1], x], 3),
    "unstack": lambda x: tf.stack(tf.unstack(x, 3)[::2], 1),
    "moves": lambda x: tf.tile(tf.reverse(tf.transpose(x, [2, 0, 3, 1]), 1), [1, 2, 1, 1]),
    "batch arithmetic": lambda x: x.reshape([x.shape[0] * 6, -1]) + tf.ones([x.shape[0] * 6, 1]),
    "range": lambda x: tf.gather(x, tf.range(x.shape[0] - 1, -1, -1, "int32")),
    "pads": lambda x: tf.mirror_pad(
        tf.mirror_pad(
            tf.pad(x, [[0, 0], [1, 2], [0, 1], [0, 0]], 3),
            [[0, 0], [2, 1], [0, 0], [1, 1]],
            "reflect",
        ),
        [[0, 0], [0, 0], [2, 1], [0, 0]],
        "symmetric",
    ),
    "gather by batch": lambda x: tf.gather(x, tf.argmax(x[:, :2, :3], 3), 2, 1),
    "gather_nd": lambda x: tf.gather_nd(x[0], tf.argmax(x[:, :2, 0], 2)),
    "one hot": lambda x: tf.one_hot(whole(x), 3),
    "strided conv": lambda x: tf.conv2d(x, FILTER, 2, "same"),
    "dilated conv": lambda x: tf.conv2d(x, FILTER, 1, "same", dilations=2),
    "channels first": lambda x: tf.conv2d(x, normal(2, 2, 6, 3), 1, 1, "NCHW"),
    "depthwise": lambda x: tf.depthwise_conv2d(x, FILTER, 2, "valid"),
    "transposed conv": lambda x: tf.conv2d_transpose(x, FILTER, [x.shape[0], 12, 13, 4], 2, "same"),
    "3-D": lambda x: tf.max_pool3d(
        tf.conv3d(x[..., None], normal(2, 2, 2, 1, 2), 1, "same"), 2, 2, "same"
    ),
    "pools": lambda x: tf.max_pool(x, 3, 2, "same") + tf.avg_pool(x, 3, 2, "same"),
    "after a conv": lambda x: tf.pad(
        tf.concat([y := tf.prelu(tf.conv2d(x, FILTER, 1, "same"), normal(4)), y * x], 2),
        [[0, 0], [1, 0], [0, 2], [3, 0]],
    ),
    "resize": resized,
    "depth to space": lambda x: tf.depth_to_space(x, 2),
    "normalisation": lambda x: tf.local_response_normalization(tf.batch_norm(x, 1, 2), 1),
    "products": lambda x: tf.einsum(
        "abcd,abce->ade", tf.matmul(x, x, False, True), tf.log_softmax(x)
    ),
}


def as_model(function, shape):
    return SimpleNamespace(
        inputs=[tf.TensorInfo("x", shape, "float32")],
        outputs=[tf.TensorInfo("y")],
        predict=lambda inputs: function(*inputs),
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def run(path, *inputs):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {p.name: x for p, x in zip(session.get_inputs(), inputs, strict=True)})


@pytest.mark.parametrize("name", CASES)
def test_ops_keep_their_meaning_and_the_batch_stays_free(name, path):
    tf.convert.to_onnx(as_model(CASES[name], (None, 6, 7, 4)), path)
    x = normal(5, 6, 7, 4)
    assert_close(run(path, x)[0], CASES[name](tf.tensor(x)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("size", [(9, 12), (10, 11)])
def test_height_and_width_stay_free(size, path):
    def network(x):
        y = tf.max_pool(tf.conv2d(x, FILTER, 2, "same"), 2, 3, 1)
        return tf.image.resize_bilinear(y, x.shape[1:3]) + x

    tf.convert.to_onnx(as_model(network, (None, None, None, 4)), path)
    x = normal(1, *size, 4)
    assert_close(run(path, x)[0], network(tf.tensor(x)), rtol=1e-4, atol=1e-4)


def test_a_recurrent_layer_is_unrolled(path):
    model = tf.sequential([tf.layers.gru(units=3, input_shape=[4, 2])])
    tf.convert.to_onnx(model, path)
    assert_close(run(path, normal(5, 4, 2))[0], model.predict(normal(5, 4, 2)), atol=1e-5)


def test_the_command_keeps_names_and_transposes_only_at_the_ends(path):
    result = CliRunner().invoke(main, ["convert", str(DIGITS), str(path)])
    assert "the same outputs" in result.stdout
    graph, model = onnx.load(path).graph, tf.load_model(DIGITS)
    assert [graph.input[0].name, graph.output[0].name] == model.input_names + model.output_names
    assert graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert [node.op_type for node in graph.node].count("Transpose") == 2


def test_a_batch_that_cannot_stay_free_is_fixed_with_a_warning(path):
    with pytest.warns(UserWarning, match="fixed at 1"):
        tf.convert.to_onnx(as_model(lambda x: x.reshape([2, 2]), (None, 4)), path)
    assert run(path, np.float32([[1, 2, 3, 4]]))[0].tolist() == [[1, 2], [3, 4]]


def test_a_branch_on_a_batch_of_one_fixes_the_batch(path):
    model = as_model(lambda x: x if len(x) == 1 else x - tf.mean(x, 0), (None, 2))
    with pytest.warns(UserWarning, match="fixed at 1"):
        tf.convert.to_onnx(model, path)
    assert run(path, np.float32([[1, 2]]))[0].tolist() == [[1, 2]]


def test_an_input_can_be_built_in(path):
    files = tf.save_graph_model(lambda x, gain: x * gain, {}, [[None], []])
    tf.convert.to_onnx(files, path, constants={"gain": 3})
    assert run(path, np.float32([1, 2]))[0].tolist() == [3, 6]


def test_an_op_without_a_counterpart_is_named_and_nothing_is_written(path):
    with pytest.raises(ValueError, match="Cumprod cannot be converted"):
        tf.convert.to_onnx(as_model(tf.cumprod, (None, 3)), path)
    assert not path.exists()


def test_a_wrong_conversion_is_caught_and_nothing_is_written(path, monkeypatch):
    monkeypatch.setitem(RULES, "Sin", lambda g, x: g.op("Cos", x))
    with pytest.raises(ValueError, match="output 'y' is off"):
        tf.convert.to_onnx(as_model(tf.sin, (None, 3)), path)
    assert not path.exists()
