"""Ops that TF.js lacks or gets wrong. CI compares all the others with TF.js itself."""

import numpy as np
import pytest
from graph_support import Graph, floats
from support import assert_close, normal

import pytfjs as tf
from pytfjs.core.registry import KERNELS
from pytfjs.kernels.tensorflow_ops import OPS
from pytfjs.kernels.tensorflow_ops_fields import ResultCount

ROW = floats(1, 2, 3, 4).reshape(1, 1, 4, 1)
FIRST = {"data_format": "NCHW", "padding": "VALID"}
CHANNELS = ROW.reshape(1, 1, 1, 4)
POINTWISE = {"strides": [1, 1, 1, 1], "padding": "VALID"}
SQUARE = floats([1, 2], [3, 4])
CASES = [
    ("Select", [[True, False], SQUARE, -SQUARE], {}, [[1, 2], [-3, -4]]),
    ("OneHot", [[1, 0, 1], 2, 5, 0], {"axis": 0}, [[0, 5, 0], [5, 0, 5]]),
    ("Erfc", [floats(0, -9)], {}, [1, 2]),
    ("Softsign", [floats(1, -3)], {}, [0.5, -0.75]),
    ("BitwiseAnd", [[6], [3]], {}, [2]),
    ("MatrixBandPart", [SQUARE, 0, -1], {}, [[1, 2], [0, 4]]),
    ("BiasAdd", [SQUARE[None], floats(10, 20)], {"data_format": "NCHW"}, [[[11, 12], [23, 24]]]),
    (
        "MaxPool",
        [ROW.reshape(1, 1, 1, 4)],
        {"ksize": [1, 1, 1, 2], "strides": [1, 1, 1, 2], **FIRST},
        [[[[2, 4]]]],
    ),
    (
        "FusedBatchNormV3",
        [ROW[:, :, ::2], floats(2), floats(1), floats(), floats()],
        {"epsilon": 0.0},
        [[[[-1], [3]]]],
    ),
    ("Conv2D", [CHANNELS, CHANNELS.reshape(1, 1, 2, 2)], POINTWISE, [[[[7, 22]]]]),
    ("Conv2D", [CHANNELS[..., :2], CHANNELS], POINTWISE, [[[[1, 2, 6, 8]]]]),
    ("LeakyRelu", [floats(-1)], {"alpha": {"f": "Infinity"}}, [-np.inf]),
    ("Cast", [floats(1.5)], {"DstT": {"type": 3}}, [1]),
    ("MirrorPad", [floats(1, 2), [[1, 0]]], {"mode": {"s": list(b"SYMMETRIC")}}, [1, 1, 2]),
    ("Squeeze", [ROW], {"squeeze_dims": {"list": {"f": [], "i": [0, "1"]}}}, [[1], [2], [3], [4]]),
    ("EnsureShape", [SQUARE], {"shape": {"shape": {"dim": [{"size": -1}, {"size": 2}]}}}, SQUARE),
    ("RandomUniformInt", [[2], 4, 5], {}, [4, 4]),
    ("Multinomial", [floats([-99, 0]), 2], {}, [[1, 1]]),
    ("Print", [SQUARE, SQUARE], {"message": "x is"}, SQUARE),
    ("RaggedRange:1", [[0, 5], [2, 6], 1], {}, [0, 1, 5]),
    ("RaggedGather:1", [[0, 1, 3], floats(1, 2, 3), [1, 0]], {}, [2, 3, 1]),
    (
        "RaggedTensorToTensor",
        [-1, floats(1, 2, 3), 0.0, [0, 1, 3]],
        {"row_partition_types": ["ROW_SPLITS"]},
        [[1, 0], [2, 3]],
    ),
    ("NonMaxSuppressionV5:2", [floats([0, 0, 1, 1]), floats(1), 5, 0.5, 0.0, 0.0], {}, 1),
    ("ShapeN:1", [ROW, SQUARE], {}, [2, 2]),
]


@pytest.mark.parametrize(("name", "inputs", "attrs", "expected"), CASES, ids=[c[0] for c in CASES])
def test_an_op_gives_what_tensorflow_defines(name, inputs, attrs, expected):
    graph = Graph()
    graph.node(name.partition(":")[0], *inputs, name=name.partition(":")[0], **attrs)
    assert_close(graph.load(name).predict([]), expected)


def test_text_attributes_keep_their_case():
    graph = Graph()
    graph.StaticRegexReplace(np.array(["aA"]), pattern="A", rewrite="B")
    assert graph.load().predict([]).array() == ["aB"]


@pytest.mark.parametrize("op", ["RandomUniform", "RandomStandardNormal", "TruncatedNormal"])
def test_a_random_op_draws_anew_at_each_call(op):
    graph = Graph()
    graph.node(op, [4], dtype="DT_FLOAT", seed=0)
    model = graph.load()
    assert model.predict([]).array() != model.predict([]).array()


@pytest.mark.usefixtures("every_backend")
@pytest.mark.parametrize(("crop", "is_folded"), [(1, True), (4, False)])
def test_a_convolution_between_block_shuffles_becomes_a_dilated_one(crop, is_folded):
    graph = Graph()
    blocks = graph.SpaceToBatchND(graph.input("x"), [2, 2], [[2, 3], [2, 2]])
    window = {"strides": [1] * 4, "padding": "VALID", "fused_ops": ["BiasAdd", "Relu"]}
    middle = graph._FusedConv2D(blocks, normal(3, 3, 2, 4), normal(4), **window)
    graph.BatchToSpaceND(middle, [2, 2], [[0, crop], [0, 0]])
    model, x = graph.load(), normal(1, 7, 6, 2)
    assert_close(model.predict(x), model.execute({middle: model.execute(x, middle)}), atol=1e-5)
    kernels = {node.kernel.name for node in tf.jit(model.predict).trace(x)[0].nodes}
    assert ("SpaceToBatchND" not in kernels) == is_folded


@pytest.mark.parametrize("op", OPS.values(), ids=OPS)
def test_the_table_of_tensorflow_ops_agrees_with_the_kernels(op):
    kernel = KERNELS[op.kernel]
    fields = {f.name for f in op.operands + op.attributes if not isinstance(f, ResultCount)}
    assert set(kernel.attr_names) - kernel.attr_defaults.keys() <= fields <= set(kernel.attr_names)
    assert len(op.layout(len(kernel.input_names))) == len(kernel.input_names) + len(op.operands)


def test_only_n_grams_are_joined_as_text():
    graph = Graph()
    pieces = graph.input("pieces", [None], "string")
    pairs = graph.StringNGrams(pieces, np.int32([0, 3]), ngram_widths=[2])
    graph.ConcatV2(pairs, pieces, 0)
    joined = graph.load().predict(np.array([b"\xc3", b"\xa9", b"a"], object))
    assert joined.data().tolist() == ["é".encode(), "\ufffda".encode(), b"\xc3", b"\xa9", b"a"]
