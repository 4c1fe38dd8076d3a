"""What ops accept, and what they say of what they do not."""

import numpy as np
import pytest

import pytfjs as tf

X = np.float32([[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tf.add(X, [1, 2]), ValueError, r"Add: shapes \[2, 3\] and \[2\] cannot be broad"),
        (lambda: tf.add(X, "a"), TypeError, "float32 and string values cannot be combined"),
        (lambda: tf.exp([1j]), TypeError, "Exp: x must be float32 .*, got complex64"),
        (lambda: tf.sqrt(np.int32([4])), TypeError, "Sqrt: x must be float32, got int32"),
        (lambda: tf.zeros([2, 1.5]), TypeError, "zeros: shape takes whole numbers, got 1.5"),
        (lambda: tf.zeros([-2]), ValueError, "negative size"),
        (lambda: tf.zeros([2**20, 2**20]), ValueError, "over the limit"),
        (lambda: tf.range(0, 1e12), ValueError, "over the limit"),
        (lambda: tf.range(0, 1, 0), ValueError, "step not 0"),
        (lambda: tf.tensor([2**31], dtype="int32"), ValueError, "does not fit int32"),
        (lambda: tf.tensor(X, [3, 2]), ValueError, r"tensor: values of shape \[2, 3\] do not fit"),
        (lambda: tf.tensor3d(X), ValueError, "tensor3d: expected a tensor of rank 3, got rank 2"),
        (lambda: tf.reshape(X, [4, -1]), ValueError, r"\[2, 3\] cannot be reshaped to \[4, -1\]"),
        (lambda: tf.sum(X, 2), ValueError, r"Sum: axis must be in \[-2, 2\), got 2"),
        (lambda: tf.squeeze(X, 0), ValueError, "squeeze: axis must name axes of size 1"),
        (lambda: tf.concat([]), ValueError, "concat: tensors must hold at least one"),
        (lambda: tf.split(X, 2, 1), ValueError, "num_or_size_splits must divide or add up to 3"),
        (
            lambda: tf.slice(X, [1, 1], [2, 1]),
            ValueError,
            r"begin \[1, 1\] and size \[2, 1\] do not",
        ),
        (lambda: tf.pad(X, [[1, -1], [0, 0]]), ValueError, "paddings must be 2 pairs"),
        (lambda: tf.gather(X, [0.5]), TypeError, "indices must be int32, got float32"),
        (lambda: tf.gather(tf.zeros([0]), [0]), IndexError, r"indices must be in \[0, 0\)"),
        (lambda: tf.topk(X, 4), ValueError, "TopK: k must be from 0 to the last size"),
        (lambda: tf.argmax([]), ValueError, "axis 0 of shape .* is empty"),
        (lambda: tf.where(X > 0, X), TypeError, "where: give both a and b"),
        (lambda: tf.norm(X, 3), ValueError, "norm: ord must be one of"),
        (lambda: tf.clip_by_value(X, 2, 1), ValueError, "clip_value_min must be at most"),
    ],
)
def test_bad_argument_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("shape", [[3, 2], (3.0, 2.0), np.array([3, 2]), tf.tensor([3, 2])])
def test_a_shape_may_be_any_list_of_whole_numbers(shape):
    assert tf.reshape(X, shape).shape == tf.zeros(shape).shape == (3, 2)


def test_numpys_scalars_serve_as_numbers_and_flags():
    assert tf.sum(X, np.int64(1), np.True_).array() == [[6], [15]]
    assert tf.local_response_normalization([X], np.int64(1)).shape == (1, 2, 3)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([1, 2], "float32"), (np.uint8([1]), "int32"), (np.ones(1), "float32"), (True, "bool")],
)
def test_dtype_is_inferred_as_in_tfjs(values, dtype):
    assert tf.tensor(values).dtype == dtype


def test_joining_keeps_integers_and_widens_mixed_numbers():
    sizes = tf.tensor([16777217], dtype="int32")
    assert tf.concat([sizes, [2]]).array() == tf.stack([sizes[0], 2]).array() == [16777217, 2]
    assert tf.concat([tf.ones([1], "int32"), tf.tensor([0.5])]).array() == [1, 0.5]


def test_a_later_write_to_the_source_changes_no_tensor():
    source = np.float32([1, 2])
    made = [tf.tensor(source), tf.reshape(source, [2]), tf.slice(source, 0), tf.clone(source)]
    source[0] = 9
    assert [x.array() for x in made] == [[1, 2]] * 4


def test_strings_pass_through_the_movement_ops():
    x = tf.tensor([["a", "b\0"], ["c", "é"]])
    assert x.transpose().reverse(1).array() == [["c", "a"], ["é", "b\0"]]
    assert tf.concat([x[0], x[1, :1]]).tile([2]).gather([4, 2]).array() == ["b\0", "c"]
    assert tf.stack(x.unstack(1)[0].unstack()).pad([[1, 0]]).array() == ["", "a", "c"]
    assert tf.where(x == "c", "z", x).split(2)[1].array() == [["z", "é"]]
    assert tf.gather_nd(x, [0, 1]).array() == x[0, 1].array() == "b\0"
    assert tf.tensor(["b", "a", "b"]).unique().values.array() == ["b", "a"]
    assert x.zeros_like().array() == tf.zeros([2, 2], "string").array() == [["", ""]] * 2


def test_complex_numbers_do_arithmetic_eager_and_compiled():
    def formula(z):
        return ((z * z - 1) / z + 2j).sum() + z.mean() - tf.transpose(z, conjugate=True)

    z = np.complex64([1 + 2j, 3 - 1j])
    expected = ((z * z - 1) / z + 2j).sum() + z.mean() - z.conj()
    for function in (formula, tf.jit(formula)):
        np.testing.assert_allclose(function(tf.tensor(z)), expected, rtol=1e-6)


def test_unique_finds_rows_in_order_of_appearance():
    values, indices = tf.unique([[2, np.nan], [1, 0], [2, np.nan]])
    np.testing.assert_equal(values.numpy(), [[2, np.nan], [1, 0]])
    assert indices.array() == [0, 1, 0]
