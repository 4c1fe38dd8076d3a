import json
import math
import os
import statistics
import warnings

import numpy as np
import pytest
from support import assert_close

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

COUNT = 16_000
NORMAL = statistics.NormalDist()


def truncated_cdf(x):
    return (NORMAL.cdf(x) - NORMAL.cdf(-2)) / (2 * NORMAL.cdf(2) - 1)


@pytest.mark.parametrize(
    ("draw", "arguments", "cdf"),
    [
        (tf.random_uniform, (-3, 5), lambda x: (x + 3) / 8),
        (tf.random_uniform, (-3e38, 3e38), lambda x: (x + 3e38) / 6e38),
        (tf.random_uniform_int, (-(2**31), 2**31), lambda x: x / 2**32 + 0.5),
        (tf.random_uniform_int, (-(2**31), 2**30), lambda x: (x + 2**31) / (3 * 2**30)),
        (tf.random_normal, (1, 2), statistics.NormalDist(1, 2).cdf),
        (tf.random_standard_normal, (), NORMAL.cdf),
        (tf.truncated_normal, (1, 2), lambda x: truncated_cdf((x - 1) / 2)),
        (tf.random_gamma, (0.5, 2), lambda x: math.erf(math.sqrt(x / 2))),
        (tf.random_gamma, (1, 3), lambda x: 1 - math.exp(-x / 3)),
        (tf.random_gamma, (2,), lambda x: 1 - math.exp(-x) * (1 + x)),
        (tf.random_gamma, (1e8,), statistics.NormalDist(1e8, 1e4).cdf),
    ],
)
def test_values_follow_their_distribution_and_not_their_neighbours(draw, arguments, cdf):
    shares = np.array([cdf(x) for x in draw([COUNT], *arguments, seed=1).array()])
    # Kolmogorov and Smirnov's test, at a level of one in a thousand.
    assert np.abs(np.sort(shares) - np.linspace(0, 1, COUNT)).max() < 1.95 / math.sqrt(COUNT)
    assert abs(np.corrcoef(shares[1:], shares[:-1])[0, 1]) < 3.3 / math.sqrt(COUNT)


def test_the_bits_are_those_of_threefry():
    key, low, high = np.zeros(2, np.int32), np.int32(-(2**31)), np.int32(2**31 - 1)
    words = tf.run_kernel("RandomUniform", {"key": key, "first": low, "last": high}, {"shape": [1]})
    assert words.array() == [0x6B200159]


def test_uniform_values_stay_below_a_maximum_that_rounding_would_reach():
    assert set(tf.random_uniform([COUNT], 2**24, 2**24 + 4).array()) == {2**24, 2**24 + 2}


def test_uniform_integers_are_even_across_zero():
    counts = np.bincount(tf.random_uniform([COUNT], -2, 2, "int32", seed=1).numpy() + 2)
    assert_close(counts / COUNT, [0.25] * 4, atol=0.015)


def test_uniform_bools_are_a_fair_coin():
    assert abs(tf.random_uniform([COUNT], dtype="bool", seed=1).numpy().mean() - 0.5) < 0.015


def test_normal_integers_are_rounded_to_the_nearest():
    assert tf.random_normal([2], 2.8, 0.01, "int32").array() == [3, 3]


@pytest.mark.parametrize("seed", [0, -1, 3.14, "text", 2**70])
def test_a_seed_repeats_the_numbers_in_any_shape_compiled_or_not(seed):
    flat = tf.random_normal([COUNT], seed=seed).numpy()
    compiled = tf.jit(lambda zero: zero + tf.random_normal([2, 3], seed=seed))
    assert_close(compiled(tf.scalar(0)), flat[:6].reshape(2, 3))
    assert tf.random_normal([6], seed=5).array() != flat[:6].tolist()


def test_equal_seeds_of_different_types_agree():
    draws = [tf.random_uniform([2], seed=seed).array() for seed in (3, 3.0, np.int64(3))]
    assert draws[0] == draws[1] == draws[2]


def test_a_compiled_function_draws_what_its_python_would():
    def draw():
        return tf.random_uniform([3]), tf.random_uniform([3])

    compiled = tf.jit(draw)
    tf.set_seed(1)
    eager = np.array([draw() for _ in range(3)])
    tf.set_seed(1)
    assert_close([compiled() for _ in range(3)], eager)
    assert len(np.unique(eager)) == eager.size


def test_each_step_of_a_scan_draws_anew():
    _, rows = tf.scan(lambda carry, _: (carry, tf.random_uniform([2])), tf.scalar(0), length=3)
    assert len(np.unique(rows)) == 6


def test_the_state_survives_json():
    saved = json.dumps(tf.get_random_state())
    first = tf.random_normal([3]).array()
    tf.set_random_state(json.loads(saved))
    assert tf.random_normal([3]).array() == first


def seed_in_child():
    read, write = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # Python warns of forking with threads
        child = os.fork()
    if not child:
        os.write(write, str(tf.get_random_state().seed).encode())
        os._exit(0)
    os.close(write)
    os.waitpid(child, 0)
    with open(read) as pipe:
        return int(pipe.read())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_children_differ_from_all_others_but_follow_the_seed():
    tf.set_seed(1)
    seeds = [seed_in_child(), seed_in_child()]
    assert len({*seeds, tf.get_random_state().seed}) == 3
    tf.set_seed(1)
    assert [seed_in_child(), seed_in_child()] == seeds


def test_rand_calls_its_function_again_in_each_compiled_call():
    numbers = iter(range(4))
    compiled = tf.jit(lambda: tf.rand([2], numbers.__next__, "int32"))
    assert [compiled().array(), compiled().array()] == [[0, 1], [2, 3]]


@pytest.mark.parametrize("normalized", [False, True])
def test_multinomial_draws_each_row_by_its_own_chances(normalized):
    chances = np.array([[0.1, 0, 0.2, 0.7, 0], [0, 0.5, 0, 0, 0.5]])
    with np.errstate(divide="ignore"):
        scores = chances * 3 if normalized else np.log(chances) + 1000
    outcomes = tf.multinomial(scores, COUNT, 1, normalized).numpy()
    shares = np.array([np.bincount(row, minlength=5) for row in outcomes]) / COUNT
    assert_close(shares, chances, atol=0.015)
    assert not shares[chances == 0].any()


@pytest.mark.parametrize(
    ("scores", "normalized"),
    [([1, math.nan], False), ([-math.inf] * 2, False), ([0, 0], True), ([2, -1], True)],
)
def test_multinomial_refuses_rows_that_are_no_distribution(scores, normalized):
    with pytest.raises(IndexError, match=r"of multinomial (cannot|must)"):
        tf.multinomial(scores, 1, normalized=normalized).array()


def test_empty_and_scalar_shapes_work():
    assert tf.random_normal([0, 3]).shape == (0, 3)
    assert tf.random_normal([]).shape == ()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tf.random_normal([2.5]), "random_normal: shape"),
        (lambda: tf.random_normal([-1]), "random_normal: .*negative"),
        (lambda: tf.random_normal([2], dtype="bool"), "random_normal: dtype"),
        (lambda: tf.random_normal([2], seed=[1]), "seed must be"),
        (lambda: tf.random_uniform([2], 0, math.inf), "random_uniform: maxval"),
        (lambda: tf.random_uniform_int([2], 3, 3), "random_uniform_int: .*not empty"),
        (lambda: tf.random_gamma([2], 0), "random_gamma: alpha"),
        (lambda: tf.multinomial([1], 3), "at least 2 outcomes"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_a_numpy_generator_is_a_repeatable_stream_of_seeds():
    first, second = np.random.default_rng(1), np.random.default_rng(1)
    compiled = tf.jit(lambda: tf.random_uniform([3], seed=second))
    eager = [tf.random_uniform([3], seed=first).array() for _ in range(2)]
    assert_close([compiled(), compiled()], eager)
    assert eager[0] != eager[1]
