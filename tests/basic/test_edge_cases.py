"""Cases that implementations of these ops are known to get wrong."""

import numpy as np
import pytest
from support import assert_close

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


@pytest.fixture(params=["eager", "compiled"])
def call(request):
    """Small eager calls run in NumPy, so each case also runs compiled."""

    def run(function, *inputs):
        chosen = tf.jit(function) if request.param == "compiled" else function
        return chosen(*map(tf.tensor, inputs)).array()

    return run


def test_nan_and_infinity_are_told_apart(call):
    x = [np.nan, np.inf, -np.inf, 0, 3.4e38]
    assert call(tf.is_nan, x) == [1, 0, 0, 0, 0]
    assert call(tf.is_inf, x) == [0, 1, 1, 0, 0]
    assert call(tf.is_finite, x) == [0, 0, 0, 1, 1]


def test_nan_passes_through_activations_and_extremes(call):
    def all_of(x):
        ops = [tf.relu, tf.relu6, tf.elu, tf.leaky_relu, tf.step, tf.sigmoid, tf.softplus]
        return tf.stack([*(op(x)[1] for op in ops), x.max(), x.min(), x.clip_by_value(0, 1)[1]])

    assert np.isnan(call(all_of, [1, np.nan, 2])).all()


def test_argmax_and_argmin_skip_nan_and_take_the_first_tie(call):
    x = [[np.nan, 3, 1, 3, 1], [np.nan] * 5]
    assert call(lambda x: tf.stack([x.argmax(1), x.argmin(1)]), x) == [[1, 0], [2, 0]]


@pytest.mark.parametrize("gap", [0, np.nan])
def test_argmax_and_argmin_of_long_rows_skip_nan_too(call, gap):
    x = np.zeros((2, 3000))
    x[:, [5, 70, 900, 2999]] = [[gap, 1, -1, 1], [0, -1, 1, -1]]
    assert call(lambda x: tf.stack([x.argmax(1), x.argmin(-1)]), x) == [[70, 900], [900, 70]]


def test_setdiff1d_matches_nan_and_strings():
    assert tf.setdiff1d([1, np.nan, 2], [np.nan, 2]).indices.array() == [0]
    assert tf.setdiff1d(["a", "b", "a"], ["b"]).values.array() == ["a", "a"]


def test_integer_division_rounds_down(call):
    assert call(tf.div, np.int32([-5, -4, 3, 3]), np.int32([3, 2, 2, 3])) == [-2, -2, 1, 1]
    assert call(tf.mod, np.int32([-5, 5]), np.int32([3, -3])) == [1, -1]


def test_integer_division_never_traps(call):
    a, b = np.int32([7, -7, INT32_MIN, 7]), np.int32([0, 0, -1, -1])
    assert call(tf.floor_div, a, b) == [0, 0, INT32_MIN, -7]
    assert call(tf.mod, a, b) == [0, 0, 0, 0]


def test_integers_never_pass_through_float32(call):
    x = np.int32([16777216, 1, 17378479])
    assert call(lambda x: x[:2].sum(), x) == 16777217
    assert call(lambda x: x.slice(2), x) == [17378479]
    assert call(lambda x: x.cumsum().round().abs().clip_by_value(0, np.inf)[1], x) == 16777217
    assert call(lambda x: (x[0] + x[1::-1] % 2).argmin(), x) == 1
    assert call(tf.pow, np.int32([3, 2, -1, 0]), np.int32([19, -1, -3, 0])) == [3**19, 0, -1, 1]


def test_integer_multiplication_wraps(call):
    assert call(tf.mul, np.int32(INT32_MAX), np.int32(INT32_MAX)) == 1


def test_casting_to_int32_saturates(call):
    assert call(tf.Tensor.to_int, [1e10, -np.inf, np.nan, -1.9]) == [INT32_MAX, INT32_MIN, 0, -1]


def test_large_arguments_give_finite_values_and_gradients(call):
    assert call(lambda x: tf.stack([x.softplus(), x[None].logsumexp(), x.tanh()]), 100) == [
        100,
        100,
        1,
    ]
    assert call(tf.grad(lambda x: x.softplus() + x[None].logsumexp() + x.tanh()), 100) == 2


def test_logsumexp_of_infinities(call):
    x = [[-np.inf, -np.inf], [np.inf, 1]]
    assert call(lambda x: x.logsumexp(1), x) == [-np.inf, np.inf]


def test_gradient_of_pow_at_zero_and_for_a_negative_base(call):
    assert call(lambda x, e: tf.stack(tf.grads(tf.pow)([x, e])), [0, 0, -2], [2, 0, 2]) == [
        [0, 0, pytest.approx(-4)],
        [0, 0, 0],
    ]


def test_gradient_of_products_at_zero(call):
    assert call(tf.grad(tf.cumprod), [0, 2, 3]) == [9, 0, 0]
    assert call(tf.grad(lambda x: x.prod(-1)), [[1, 2], [3, 4]]) == [[2, 1], [4, 3]]


def test_gradient_of_gather_in_batches(call):
    assert call(tf.grad(lambda x: x.gather([[1], [0]], 1, 1)), np.ones((2, 2))) == [[0, 1], [1, 0]]


def test_gradient_of_max_goes_to_each_tie(call):
    assert call(tf.grad(tf.max), [3, 3, 1]) == [1, 1, 0]
    assert call(tf.grad(lambda x: x.max(1)), np.zeros((2, 1, 3))) == np.ones((2, 1, 3)).tolist()


def test_gradient_of_mirror_pad_counts_each_copy(call):
    assert call(tf.grad(lambda x: x.mirror_pad([[1, 1]], "reflect")), [1, 2, 3]) == [1, 3, 1]


def test_gradient_of_cumsum_off_the_last_axis(call):
    assert call(tf.grad(tf.cumsum), np.ones((2, 3))) == [[2, 2, 2], [1, 1, 1]]


def test_reducing_nothing_gives_the_identity(call):
    def all_of(x):
        return tf.stack([x.sum(), x.prod(), x.max(), x.min(), x.mean()])

    assert_close(call(all_of, []), [0, 1, -np.inf, np.inf, np.nan])


def test_the_last_update_of_a_position_stays(call):
    assert call(lambda x: tf.tensor_scatter_update(x, [[0], [0]], [5, 6]), [1, 2]) == [6, 2]


@pytest.mark.parametrize("index", [3, -1, INT32_MAX])
@pytest.mark.parametrize(
    "op",
    [
        tf.gather,
        lambda x, i: tf.gather_nd(x, i[:, None]),
        lambda x, i: tf.scatter_nd(i[:, None], x, [3]),
        lambda x, i: tf.tensor_scatter_update(x, i[:, None], x),
        lambda x, i: tf.sparse_to_dense(i, x, [3]),
    ],
)
def test_an_index_out_of_range_is_an_error(call, op, index):
    with pytest.raises(IndexError, match=r"indices must be in \[0, 3\)"):
        call(op, [1, 2, 3], np.int32([0, index, 1]))


def test_an_index_is_checked_along_an_axis_of_one(call):
    with pytest.raises(IndexError, match=r"indices must be in \[0, 1\)"):
        call(tf.gather, [[1, 2]], np.int32([0, 1]))
    with pytest.raises(IndexError, match=r"segment_ids must be in \[0, 1\)"):
        call(lambda x, ids: x.unsorted_segment_sum(ids, 1), [1, 2], np.int32([0, 1]))


def test_a_segment_id_or_count_out_of_range_is_an_error(call):
    with pytest.raises(IndexError, match=r"segment_ids must be in \[0, 2\)"):
        call(lambda x, ids: x.unsorted_segment_sum(ids, 2), [1, 2], np.int32([0, 2]))
    with pytest.raises(IndexError, match="x cannot be negative"):
        call(lambda x: tf.bincount(x, [], 2), np.int32([0, -1]))


@pytest.mark.parametrize("axis", [0, 1])
def test_long_sums_keep_their_precision_along_any_axis(axis):
    x = tf.fill([[2_000_000, 2], [2, 2_000_000]][axis], 0.1)
    assert_close(x.sum(axis), [200_000] * 2, rtol=2e-5)
    assert_close(x.mean(axis), [0.1] * 2, rtol=2e-5)
    assert_close(x.cumsum(axis).max(axis), [200_000] * 2, rtol=2e-5)


def test_long_segment_sums_keep_their_precision():
    ids = tf.zeros([2_000_000], "int32")
    assert_close(tf.fill(ids.shape, 0.1).unsorted_segment_sum(ids, 1), [200_000], rtol=5e-5)


def eager_and_compiled(function, *inputs):
    tensors = list(map(tf.tensor, inputs))
    return function(*tensors).numpy(), tf.jit(function)(*tensors).numpy()


@pytest.mark.parametrize(
    "make",
    [
        lambda zero: tf.fill([1], zero),
        lambda zero: tf.pad(tf.ones([0]), [[1, 0]], zero),
        lambda zero: tf.one_hot([1], 2, 1, zero, "float32")[:, 0],
        lambda zero: tf.clip_by_value([-1], zero, 1),
    ],
)
def test_an_argument_of_minus_zero_is_not_taken_for_an_earlier_zero(make):
    assert [(1 / make(zero)).item() for zero in (0.0, -0.0, 0.0)] == [np.inf, -np.inf, np.inf]


@pytest.mark.parametrize("function", [tf.expm1, tf.log1p, tf.tanh])
def test_functions_through_zero_keep_its_sign(function):
    for result in eager_and_compiled(function, [0.0, -0.0]):
        assert np.signbit(result).tolist() == [False, True]


def test_mod_is_exact_for_divisors_of_any_size_and_has_their_sign():
    random = np.random.default_rng(0)
    a, b = np.float32(random.choice([-1, 1], (2, 4000)) * 2 ** random.uniform(-125, 127, (2, 4000)))
    a[:2], b[:2] = [3, -3], [-1, 1]
    expected = np.mod(a, b)
    is_normal = (expected == 0) | (abs(expected) >= np.finfo(np.float32).tiny)
    assert tf.mod(a, b).numpy()[is_normal].tobytes() == expected[is_normal].tobytes()


@pytest.mark.parametrize("value", [2**31, 3e9, np.inf, np.nan])
def test_a_constant_that_does_not_fit_int32_is_an_error(value):
    whole = tf.ones([1], "int32")
    for op in (lambda x: x.pad([[1, 0]], value), lambda x: x.one_hot(2, value)):
        for function in (op, tf.jit(op)):
            with pytest.raises(ValueError, match="value must fit int32"):
                function(whole)


def test_clipping_int32_to_bounds_beyond_its_range_saturates():
    for result in eager_and_compiled(lambda x: x.clip_by_value(3e9, np.inf), np.int32([1])):
        assert result.tolist() == [2**31 - 1]


@pytest.mark.parametrize("choose", [tf.maximum, tf.minimum])
def test_a_nan_passes_no_gradient_to_the_other_side(choose):
    assert tf.grad(lambda x: choose(np.nan, x))(1.0).item() == 0


@pytest.mark.parametrize(("shape", "k"), [((2049,), 2049), ((2, 2700), 2700), ((5000,), 999)])
def test_a_compiled_sort_of_long_rows_is_stable(shape, k):
    x = np.random.default_rng(0).integers(-99, 99, shape)
    expected = np.argsort(-x, kind="stable")[..., :k]
    assert tf.jit(lambda x: tf.topk(x, k).indices)(x).array() == expected.tolist()


def test_casting_python_integers_to_int32_keeps_every_digit():
    assert tf.cast([16777217], "int32").array() == [16777217]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tf.split(x, 10**10), "must divide"),
        (lambda x: tf.split(x, [[1, 3]]), "split: num_or_size_splits"),
        (lambda x: tf.pad(x, [[None, 0]]), "pad: paddings"),
        (lambda x: tf.strided_slice(x, [0], [1], [1], None), "strided_slice: begin_mask"),
        (lambda x: tf.max_pool(x.reshape([2, 2, 1]), 1, 1, None), "pad must be"),
    ],
)
def test_an_odd_argument_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(tf.ones([4]))
