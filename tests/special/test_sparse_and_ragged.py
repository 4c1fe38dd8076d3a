import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

SPLITS = [[0, 2, 2, 3], [0, 1, 3, 6]]  # [[[0], [1, 2]], [], [[3, 4, 5]]]


def test_fill_empty_rows_sorts_by_row_and_tells_where_values_went():
    filled = tf.sparse.sparse_fill_empty_rows([[2, 1], [0, 3], [2, 0]], [*"abc"], [4, 5], "-")
    assert filled.output_indices.array() == [[0, 3], [1, 0], [2, 1], [2, 0], [3, 0]]
    assert filled.output_values.array() == [*"b-ac-"]
    assert filled.empty_row_indicator.array() == [False, True, False, True]
    assert filled.reverse_index_map.array() == [2, 0, 3]


def test_sparse_reshape_works_past_the_range_of_int32():
    indices, shape = tf.sparse.sparse_reshape([[2**20 - 1, 5]], [2**20, 2**20], [2**30, -1])
    assert (indices.array(), shape.array()) == ([[2**30 - 2**10, 5]], [2**30, 2**10])


def test_segments_match_a_loop():
    data, rng = normal(7, 3), np.random.default_rng(0)
    indices, ids = rng.integers(7, size=20), np.sort(rng.choice([1, 2, 4, 6], 20))
    sums = np.array([data[indices[ids == i]].sum(0) for i in range(7)])
    assert_close(tf.sparse.sparse_segment_sum(data, indices, ids), sums)
    means = sums / np.maximum(np.bincount(ids), 1)[:, None]
    assert_close(tf.sparse.sparse_segment_mean(data, indices, ids), means)


def test_a_long_segment_keeps_its_precision():
    zeros = np.zeros(10**6, np.int32)
    assert_close(tf.sparse.sparse_segment_mean([[0.1, 0.1]], zeros, zeros), [[0.1, 0.1]])


def test_a_compiled_function_follows_each_calls_number_of_segments():
    doubled = tf.jit(lambda ids: 2 * tf.sparse.sparse_segment_sum([1, 2], [0, 1], ids))
    assert doubled(np.int32([0, 0])).array() == [6]
    assert doubled(np.int32([0, 2])).array() == [2, 0, 4]


def test_ragged_gather_keeps_nested_rows_whole():
    splits, values = tf.ragged_gather(SPLITS, range(6), [2, 1, 0], 2)
    assert [s.array() for s in splits] == [[0, 1, 1, 3], [0, 3, 4, 6]]
    assert values.array() == [3, 4, 5, 0, 1, 2]


def test_ragged_gather_adds_an_axis_for_a_matrix_of_indices():
    splits, values = tf.ragged_gather([[0, 1, 3]], [*"abc"], [[0, 0], [1, 0]], 2)
    assert [s.array() for s in splits] == [[0, 2, 4], [0, 1, 2, 4, 5]]
    assert values.array() == [*"aabca"]


def test_ragged_range_counts_exactly_in_int32():
    splits, values = tf.ragged_range(
        np.int32([2**31 - 3, 2, 0]), np.int32([2**31 - 1, 0, 0]), [1, -1, 1]
    )
    assert (splits.array(), values.array()) == ([0, 2, 4, 4], [2**31 - 3, 2**31 - 2, 2, 1])


@pytest.mark.parametrize(
    ("partitions", "types"),
    [
        (SPLITS, ["ROW_SPLITS"] * 2),
        ([3, [0, 0, 2], [0, 1, 1, 2, 2, 2]], ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"]),
    ],
)
def test_ragged_to_dense_pads_and_cuts(partitions, types):
    dense = tf.ragged_tensor_to_tensor([-1, -1, 2], range(6), 9, partitions, types)
    assert dense.array() == [[[0, 9], [1, 2]], [[9, 9], [9, 9]], [[3, 4], [9, 9]]]


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x: tf.sparse.sparse_segment_sum(x, [2, 0, 2], [0, 0, 2]), [(3, 2)]),
        (lambda x: tf.sparse.sparse_segment_mean(x, [2, 0, 2], [0, 0, 2]), [(3, 2)]),
        (lambda x, d: tf.sparse.sparse_fill_empty_rows([[2], [0]], x, [4], d)[1], [(2,), ()]),
        (lambda x: tf.ragged_gather(SPLITS, x, [2, 2], 2)[1], [(6, 2)]),
        (
            lambda x, d: tf.ragged_tensor_to_tensor([3, 2, 2, 2], x, d, SPLITS, ["ROW_SPLITS"] * 2),
            [(6, 2), (2,)],
        ),
        (lambda a, b: tf.ragged_range(a / 99, [2.5, -1, 1.5], 1 + b / 99)[1], [(3,), ()]),
    ],
)
def test_gradients_match_finite_differences(function, shapes):
    assert_gradient(lambda *xs: tf.square(function(*xs)), *(normal(*shape) for shape in shapes))


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        (tf.sparse.sparse_fill_empty_rows, ([[5, 0]], [1], [5, 5], 0), "first column"),
        (tf.sparse.sparse_reshape, ([[0, 0]], [2, 3], [4, -1]), "cannot be reshaped"),
        (tf.sparse.sparse_segment_sum, ([1, 2], [0, 2], [0, 0]), r"indices must be in \[0, 2\)"),
        (tf.sparse.sparse_segment_sum, ([1, 2], [0, 1], [1, 0]), "segment_ids must be sorted"),
        (tf.sparse.sparse_segment_sum, ([[1, 2]], [0], [2**31 - 1]), "limit"),
        (tf.ragged_gather, ([[0, 3]], [1, 2], [0], 1), "params_nested_splits"),
        (tf.ragged_range, (0, 1, 0), "deltas cannot be 0"),
        (tf.ragged_range, (0, [2e9, 2e9], 1), "limit"),
        (tf.ragged_tensor_to_tensor, (-1, [1], 0, [[0, 2]], ["ROW_SPLITS"]), "describe 2 values"),
        (tf.ragged_tensor_to_tensor, (-1, [1], 0, [[0]], ["VALUE_ROWIDS"]), "FIRST_DIM_SIZE"),
        (tf.ragged_tensor_to_tensor, ([1], [1], 0, [[0, 1]], ["ROW_SPLITS"]), "shape must be"),
    ],
)
def test_bad_arguments_are_named(op, arguments, message):
    with pytest.raises((ValueError, IndexError), match=message):
        op(*arguments)
