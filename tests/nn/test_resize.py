import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

OPS = {"bilinear": tf.image.resize_bilinear, "nearest": tf.image.resize_nearest_neighbor}
# The shape of the images, then size, align_corners and half_pixel_centers.
CASES = [
    ((1, 1, 5, 1), (3, 1), True, False),
    ((2, 5, 7, 3), (8, 4), False, False),
    ((2, 5, 9, 2), (9, 4), True, False),
    ((0, 2, 2, 3), (3, 3), False, False),
    ((2, 37, 16, 35), (16, 64), False, True),
]


def weights(kind, old, new, align_corners, half_pixel_centers):
    """How much each output along an axis takes from each input."""
    ratio = (old - 1) / (new - 1) if align_corners and new > 1 else old / new
    positions = (np.arange(new) + 0.5 * half_pixel_centers) * ratio
    if kind == "nearest":
        return np.eye(old)[np.floor(positions + 0.5 * align_corners).astype(int)]
    positions = np.clip(positions - 0.5 * half_pixel_centers, 0, old - 1)
    return np.maximum(1 - abs(positions[:, None] - np.arange(old)), 0)


def both_weights(kind, shape, size, *flags):
    return [weights(kind, old, new, *flags) for old, new in zip(shape[1:3], size, strict=True)]


@pytest.mark.parametrize("kind", OPS)
@pytest.mark.parametrize(("shape", "size", "corners", "centers"), CASES)
def test_resizing_matches_numpy(kind, shape, size, corners, centers):
    x, matrices = normal(*shape), both_weights(kind, shape, size, corners, centers)
    expected = np.einsum("bhwc,ih,jw->bijc", x, *matrices, optimize=True)
    assert_close(OPS[kind](x, size, corners, centers), expected)


def test_half_pixel_centers_line_up_the_edges():
    y = tf.image.resize_bilinear([[[1], [2], [3]]], [1, 6], half_pixel_centers=True)
    assert_close(y.data(), [1, 1.25, 1.75, 2.25, 2.75, 3])


def test_only_nearest_neighbor_keeps_integers():
    x = np.full((1, 1, 1), 17378479)
    assert tf.image.resize_nearest_neighbor(x, [1, 2]).data().tolist() == [17378479] * 2
    assert tf.image.resize_bilinear(x, [1, 2]).dtype == "float32"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((normal(2, 2), [1, 1]), "resize_bilinear: images needs rank 3 or 4"),
        ((normal(2, 2, 1), [3]), "size must be 2 whole sizes"),
        ((normal(2, 2, 1), [3, 1.5]), "size must be 2 whole sizes"),
        ((normal(0, 2, 1), [3, 3]), "no pixels"),
        ((normal(2, 2, 1), [3, 3], True, True), "cannot both be set"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        tf.image.resize_bilinear(*arguments)


@pytest.mark.parametrize("kind", OPS)
@pytest.mark.parametrize(("shape", "size", "corners", "centers"), CASES)
def test_gradients_match_numpy(kind, shape, size, corners, centers):
    dy = normal(shape[0], *size, shape[-1])
    matrices = both_weights(kind, shape, size, corners, centers)
    slope = tf.grad(lambda x: OPS[kind](x, size, corners, centers))(normal(*shape), dy)
    assert_close(slope, np.einsum("bijc,ih,jw->bhwc", dy, *matrices, optimize=True), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "shape", "size", "centers", "expected"),
    [
        ("bilinear", (2, 2, 1), (4, 4), True, [4, 4, 4, 4]),
        ("bilinear", (1, 2, 1), (1, 4), False, [1.5, 2.5]),
        ("nearest", (1, 4, 1), (1, 2), True, [0, 1, 0, 1]),
    ],
)
def test_each_pixel_gets_the_weight_that_it_gave(kind, shape, size, centers, expected):
    slope = tf.grad(lambda x: OPS[kind](x, size, half_pixel_centers=centers))(tf.ones(shape))
    assert_close(slope.data(), expected)


@pytest.mark.parametrize("kind", OPS)
def test_gradients_hold_to_second_order(kind):
    assert_gradient(lambda x: OPS[kind](x, (8, 4)).square(), normal(2, 5, 7, 3))


@pytest.mark.parametrize(("old", "new"), [(70_001, 65_537), (600_011, 1_000_003)])
def test_resizing_a_long_signal_does_not_overflow_its_positions(old, new):
    x = np.arange(old, dtype=np.float32).reshape(1, old, 1)
    places = np.arange(new) * old
    assert_close(tf.image.resize_bilinear(x, [1, new]).data(), np.minimum(places / new, old - 1))
    slopes = tf.grad(lambda x: x.resize_nearest_neighbor([1, new]))(x)
    assert_close(slopes.data(), np.bincount(places // new, minlength=old))
