"""The vector functions, against float64 over the whole range of floats."""

import math

import numpy as np
import pytest

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

# The last is the float that is nearest to a multiple of pi / 2.
SPECIAL = np.float32(
    [
        0,
        -0.0,
        1,
        -1,
        0.5,
        2,
        -2,
        3,
        -3,
        np.inf,
        -np.inf,
        np.nan,
        88.7,
        89.4,
        3e38,
        16367173 * 2.0**72,
    ]
)
# Backends may flush what is smaller to zero.
SMALLEST = 4 * np.finfo(np.float32).tiny

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "sqrt")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    "erf": np.vectorize(math.erf),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
}


def floats(seed):
    """Random bits, numbers of ordinary size, and the special ones."""
    random = np.random.default_rng(seed)
    bits = random.integers(0, 2**32, 10_000, np.uint32).view(np.float32)
    ordinary = random.standard_normal(10_000) * 10 ** random.uniform(-2, 2, 10_000)
    return np.concatenate([bits[abs(bits) > SMALLEST], ordinary, SPECIAL], dtype=np.float32)


def assert_within_ulps(op, reference, *inputs, ulps=6):
    actual = op(*inputs).numpy()
    with np.errstate(all="ignore"):
        exact = reference(*(x.astype(np.float64) for x in inputs))
        rounded = exact.astype(np.float32)
        slack = np.maximum(ulps * np.spacing(abs(rounded)), SMALLEST)
        is_right = (abs(actual - exact) <= slack) | (actual == rounded)
    is_right |= np.isnan(actual) & np.isnan(rounded)
    assert is_right.all(), [values[~is_right][:5] for values in (*inputs, actual, rounded)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_is_precise_for_every_kind_of_float(name):
    assert_within_ulps(getattr(tf, name), FUNCTIONS[name], floats(0))


@pytest.mark.parametrize("name", ["pow", "atan2", "mod"])
def test_function_of_two_is_precise_for_every_kind_of_float(name):
    a = np.concatenate([floats(1)[-19_000:], np.repeat(SPECIAL, SPECIAL.size)])
    b = np.concatenate([floats(2)[-19_000:][::-1], np.tile(SPECIAL, SPECIAL.size)])
    if name == "mod":
        b[abs(b) < 1e-30] = 0  # or else the remainders on the way could be flushed
    assert_within_ulps(getattr(tf, name), getattr(np, name), a, b)


def test_pow_stays_precise_up_to_overflow():
    base = np.linspace(0.5, 2, 5000, dtype=np.float32)
    exponent = (np.linspace(-85, 85, 5000) / np.log(base)).astype(np.float32)
    assert_within_ulps(tf.pow, np.pow, base, exponent)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_circular_function_is_precise_beside_its_zeros_and_poles(name):
    assert_within_ulps(getattr(tf, name), FUNCTIONS[name], np.float32(np.arange(9000) * np.pi / 2))


def test_saturating_functions_reach_their_limits_exactly():
    x = np.repeat(np.float32([-1e4, 1e4]), 2000)
    assert set(tf.tanh(x).array()) == set(tf.erf(x).array()) == {-1, 1}
    assert set(tf.sigmoid(x).array()) == {0, 1}
