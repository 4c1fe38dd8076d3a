"""Every family against NumPy: small and eager, and compiled on shapes that reach each code path."""

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

# Odd sizes, sizes of 1 and 0, and enough elements for vectors, their remainders and threads.
SHAPES = [(3, 5, 7), (2, 1, 1), (2, 0, 3), (5, 131, 203)]


def integers(shape, low, high):
    return np.random.default_rng([high, *shape]).integers(low, high, shape, np.int32)


def whole(x):
    return (x * 4).to_int() if isinstance(x, tf.Tensor) else (x * 4).astype(np.int32)


def ids(x, count, axes=1, low=0):
    return integers(x.shape[:axes], low, count)


def segment_sum(x, segments, count):
    return np.stack([x[segments == segment].sum(0) for segment in range(count)])


def updated(x):
    result = x.copy()
    result[1], result[0] = x[0] * 2, x[1] * 2
    return result


# Each takes `x` and a `y` that has only its last axis.
CASES = {
    "arithmetic": (
        lambda x, y: [x + y, x - y, x * y, x / y, -x, abs(x), x.square(), x.reciprocal(), x**5],
        lambda x, y: [x + y, x - y, x * y, x / y, -x, abs(x), x * x, 1 / x, x**5],
    ),
    "pairs": (
        lambda x, y: [x.maximum(y), x.minimum(y), x.squared_difference(y), tf.add_n([x, x, x])],
        lambda x, y: [np.maximum(x, y), np.minimum(x, y), (x - y) ** 2, 3 * x],
    ),
    "rounding": (
        lambda x, y: [x.floor(), x.ceil(), x.round(), x.sign(), x.clip_by_value(-1, 0.5), x.step()],
        lambda x, y: [np.floor(x), np.ceil(x), x.round(), np.sign(x), x.clip(-1, 0.5), x > 0],
    ),
    "integers": (
        lambda x, y: [whole(x) // whole(y), whole(x) % whole(y), whole(x) ** abs(whole(y))],
        lambda x, y: [whole(x) // whole(y), whole(x) % whole(y), whole(x) ** abs(whole(y))],
    ),
    "activations": (
        lambda x, y: [x.relu(), (x * 4).relu6(), x.leaky_relu(0.5), x.prelu(y), x.elu(), x.selu()],
        lambda x, y: [
            *(x.clip(0), (x * 4).clip(0, 6)),
            *(np.where(x > 0, x, below) for below in (x / 2, x * y, np.expm1(x))),
            1.050701 * np.where(x > 0, x, 1.6732632 * np.expm1(x)),
        ],
    ),
    "logic": (
        lambda x, y: [(x < y) & ~(x >= 0), (x <= 0) | (x == y), tf.where((x > y) ^ (y != 0), x, y)],
        lambda x, y: [(x < y) & ~(x >= 0), (x <= 0) | (x == y), np.where((x > y) ^ (y != 0), x, y)],
    ),
    "sums": (
        lambda x, y: [x.sum(), x.sum(0), x.sum([0, 2], True), x.mean(-1), (1 + x / 99).prod(1)],
        lambda x, y: [
            *(x.sum(axis, float, keepdims=axis == (0, 2)) for axis in (None, 0, (0, 2))),
            *(x.mean(-1), (1 + x / 99).prod(1)),
        ],
    ),
    "extremes": (
        lambda x, y: [x.max(-1), x.min(0), (x > 0).all(2), (x > 2).any(1), x.argmax(2), x.argmin()],
        lambda x, y: [x.max(2), x.min(0), (x > 0).all(2), (x > 2).any(1), x.argmax(2), x.argmin(0)],
    ),
    "statistics": (
        lambda x, y: [*tf.moments(x, [0, 2]), x.logsumexp(-1), x.norm(1, 0), x.norm("fro", [0, 2])],
        lambda x, y: [
            *(x.mean((0, 2)), x.var((0, 2)), np.log(np.exp(x).sum(-1))),
            *(abs(x).sum(0), np.linalg.norm(x, axis=(0, 2))),
        ],
    ),
    "running": (
        lambda x, y: [x.cumsum(1), x.flatten().cumsum(0, True, True), (1 + x / 99).cumprod(-1)],
        lambda x, y: [
            x.cumsum(1),
            x.ravel()[::-1].cumsum(dtype=float)[::-1] - x.ravel(),
            (1 + x / 99).cumprod(-1),
        ],
    ),
    "rearranging": (
        lambda x, y: [x.transpose([2, 0, 1]), x.reverse([0, 2]), x.tile([2, 1, 2]), *x.unstack()],
        lambda x, y: [x.transpose(2, 0, 1), x[::-1, :, ::-1], np.tile(x, [2, 1, 2]), *x],
    ),
    "joining": (
        lambda x, y: [tf.concat([x, -x], 2), tf.stack([x, -x], -1), *x.split([1, -1], 2)],
        lambda x, y: [np.concat([x, -x], 2), np.stack([x, -x], -1), *np.split(x, [1], 2)],
    ),
    "padding": (
        lambda x, y: [
            x.pad([[1, 0], [0, 2], [3, 1]], 7),
            x.mirror_pad([[1, 1], [0, 0], [0, 0]], "reflect"),
            x.mirror_pad([[0, 2], [0, 0], [1, 1]], "symmetric"),
        ],
        lambda x, y: [
            np.pad(x, [[1, 0], [0, 2], [3, 1]], constant_values=7),
            np.pad(x, [[1, 1], [0, 0], [0, 0]], "reflect"),
            np.pad(x, [[0, 2], [0, 0], [1, 1]], "symmetric"),
        ],
    ),
    "gathering": (
        lambda x, y: [
            x.gather(integers((2, 9), 0, x.shape[2]), 2),
            x.gather(ids(x, x.shape[2], 2), 2, 2),
            tf.gather_nd(x, [[1], [0]]),
            tf.one_hot(whole(x), 3),
        ],
        lambda x, y: [
            x.take(integers((2, 9), 0, x.shape[2]), 2),
            np.take_along_axis(x, ids(x, x.shape[2], 2)[..., None], 2)[..., 0],
            x[[1, 0]],
            whole(x)[..., None] == np.arange(3),
        ],
    ),
    "scattering": (
        lambda x, y: [
            x.unsorted_segment_sum(ids(x, 4, 2, low=-1), 4),
            tf.scatter_nd(ids(x, 9, 3)[..., None], x, [9]),
            tf.tensor_scatter_update(x, [[1], [0]], x[:2] * 2),
            tf.bincount(abs(whole(x)), [], 6),
        ],
        lambda x, y: [
            segment_sum(x, ids(x, 4, 2, low=-1), 4),
            segment_sum(x, ids(x, 9, 3), 9),
            updated(x),
            np.bincount(abs(whole(x)).ravel(), minlength=6)[:6],
        ],
    ),
}


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("family", CASES)
def test_family_agrees_with_numpy(family, shape):
    function, reference = CASES[family]
    x, y = normal(*shape), normal(shape[-1], seed=1)
    with np.errstate(all="ignore"):
        expected = reference(x, y)
    # A sum of many terms of either sign is only as precise as the terms are.
    slack = 1e-5 + 3e-9 * x.size
    for run in [tf.jit(function), function] if x.size < 1000 else [tf.jit(function)]:
        for actual, wanted in zip(run(tf.tensor(x), tf.tensor(y)), expected, strict=True):
            assert_close(actual, wanted, atol=slack)


@pytest.mark.parametrize(
    ("shape", "k"),
    [
        ((7,), 3),
        ((3, 1001), 5),
        ((100_003,), 100),
        ((2, 2500), 2500),
        ((9001,), 600),
        ((1, 900), 800),
        ((1, 900), 9),
    ],
)
def test_topk_is_a_stable_sort_with_nan_last(shape, k):
    x = normal(*shape).round(1)
    x[..., ::5] = np.nan
    x[..., 1] = -np.inf
    order = np.argsort(-x, kind="stable")[..., :k]
    for values, indices in (tf.topk(x, k), tf.jit(lambda x: tf.topk(x, k))(x)):
        assert_close(indices, order, rtol=0)
        assert_close(values, np.take_along_axis(x, order, -1))


def test_topk_keeps_the_least_int32_apart_from_padding():
    x = np.full(3001, -(2**31), np.int32)
    x[-1] += 1
    for topk in (tf.topk, tf.jit(tf.topk)):
        assert topk(x, 3).indices.array() == [3000, 0, 1]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("size", [0, 1, 6, 3001])
def test_search_sorted_agrees_with_numpy(side, size):
    rows, values = np.sort(normal(2, size).round(1)), normal(2, 37, seed=1).round(1)
    expected = [np.searchsorted(*pair, side) for pair in zip(rows, values, strict=True)]
    assert_close(tf.search_sorted(rows, values, side), expected)
    assert_close(tf.jit(lambda *xs: tf.search_sorted(*xs, side))(rows, values), expected)


def test_many_rows_scatter_into_many_places():
    x, places = np.ones(100_000, np.int32), integers((100_000,), 0, 90_000)
    assert_close(tf.unsorted_segment_sum(x, places, 90_000), np.bincount(places, minlength=90_000))


def test_large_ranges_agree_with_numpy():
    assert_close(
        tf.range(2**24, 2**24 + 90_000, 3, "int32"), np.arange(2**24, 2**24 + 90_000, 3), rtol=0
    )
    assert_close(tf.range(-1, 2, 0.0001), np.arange(-1, 2, 0.0001))
    assert tf.linspace(0.3, 0, 50_001).array()[::50_000] == [np.float32(0.3), 0]


@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
@pytest.mark.parametrize("columns", [(3, 2), (0, 4)])
def test_mirror_pad_of_a_colour_picture_agrees_with_numpy(mode, columns):
    x, paddings = normal(2, 21, 40, 3), [(0, 0), (1, 5), columns, (0, 0)]
    assert_close(tf.mirror_pad(x, paddings, mode), np.pad(x, paddings, mode))
