import numpy as np
import pytest
from support import assert_close, assert_gradient, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")

ROW = np.array([1.0, 2, 3, 4]).reshape(1, 1, 4, 1)


def sampled(image, rows, columns, method, fill):
    """One image at positions that are broadcast together."""

    def weights(positions, size):
        distances = np.asarray(positions)[..., None] - np.arange(size)
        return np.maximum(1 - abs(distances), 0) if method == "bilinear" else abs(distances) < 0.5

    down, across = weights(rows, image.shape[0]), weights(columns, image.shape[1])
    return fill + np.einsum("...h,...w,hwc->...c", down * 1.0, across * 1.0, image - fill)


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
@pytest.mark.parametrize(("channels", "size"), [(1, (1, 3)), (19, (23, 9))])
def test_crops_match_numpy(method, channels, size):
    images, sources = normal(2, 11, 14, channels), [1, 0, 1]
    boxes = [[0.11, 0.23, 0.71, 0.97], [0.93, 0.81, 0.03, 0.13], [-0.21, 0.47, 0.69, 1.33]]
    crops = tf.image.crop_and_resize(images, boxes, sources, size, method, -3).numpy()
    for crop, (y1, x1, y2, x2), source in zip(crops, boxes, sources, strict=True):
        ys = np.linspace(y1, y2, size[0]) if size[0] > 1 else np.array([(y1 + y2) / 2])
        ys, xs = np.meshgrid(ys, np.linspace(x1, x2, size[1]), indexing="ij")
        expected = sampled(images[source], ys * 10, xs * 13, method, -3)
        expected[(abs(ys - 0.5) > 0.5) | (abs(xs - 0.5) > 0.5)] = -3
        assert_close(crop, expected, atol=1e-5)


@pytest.mark.parametrize("size", [8, 42, 111])
def test_a_crop_of_the_whole_image_never_falls_off_its_edge(size):
    crop = tf.image.crop_and_resize(np.ones((1, 30, 7, 1), int), [[0, 0, 1, 1]], [0], [size, size])
    assert_close(crop, np.ones((1, size, size, 1)))


def test_no_boxes_give_no_crops():
    assert tf.image.crop_and_resize(ROW, np.ones((0, 4)), [], [2, 2]).shape == (0, 2, 2, 1)


@pytest.mark.parametrize("source", [-1, 1])
def test_a_box_in_a_missing_image_is_an_error(source):
    with pytest.raises(IndexError, match="box_ind"):
        tf.image.crop_and_resize(ROW, [[0, 0, 1, 1]], [source], [1, 2]).numpy()


@pytest.mark.parametrize("method", ["bilinear", "nearest"])
def test_each_image_gets_its_own_transform(method):
    images = normal(2, 9, 12, 5)
    transforms = np.eye(3).ravel()[:8] + normal(2, 8) * [0.2, 0.2, 2, 0.2, 0.2, 2, 0.01, 0.01]
    results = tf.image.transform(images, transforms, method, "constant", 2, [13, 7]).numpy()
    y, x = np.mgrid[:13, :7]
    for result, image, (a, b, c, d, e, f, g, h) in zip(results, images, transforms, strict=True):
        rows, columns = np.array([d * x + e * y + f, a * x + b * y + c]) / (g * x + h * y + 1)
        assert_close(result, sampled(image, rows, columns, method, 2), atol=2e-5)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("constant", [9, 9, 1, 2, 3, 4, 9, 9]),
        ("nearest", [1, 1, 1, 2, 3, 4, 4, 4]),
        ("reflect", [2, 1, 1, 2, 3, 4, 4, 3]),
        ("wrap", [3, 4, 1, 2, 3, 4, 1, 2]),
    ],
)
def test_the_fill_mode_says_what_lies_off_the_image(mode, expected):
    y = tf.image.transform(ROW, [[1, 0, -2, 0, 1, 0, 0, 0]], "nearest", mode, 9, [1, 8])
    assert y.data().tolist() == expected


def test_a_pixel_that_is_projected_to_infinity_is_filled():
    y = tf.image.transform(ROW, [[1, 0, 0, 0, 1, 0, -1, 0]], "bilinear", "nearest", 9)
    assert y.data().tolist() == [1, 9, 1, 1]


def test_a_quarter_turn_about_the_middle_pixel_is_rot90():
    images = normal(2, 5, 5, 3)
    turned = tf.image.rotate_with_offset(images, np.pi / 2, center=0.4)
    assert_close(turned, np.rot90(images, axes=(1, 2)))


def test_a_fill_colour_is_opaque():
    turned = tf.image.rotate_with_offset(np.zeros((1, 1, 1, 4)), np.pi, [10, 20, 30], [2, 2])
    assert turned.data().tolist() == [10, 20, 30, 255]


@pytest.mark.parametrize(
    "op",
    [
        tf.image.flip_left_right,
        lambda x: tf.image.rotate_with_offset(x, 0.7, 1),
        lambda x: tf.image.crop_and_resize(x, [[0.1, -0.2, 0.9, 0.8]], [1], [3, 4]),
    ],
)
def test_image_gradients_hold_to_second_order(op):
    assert_gradient(lambda x: op(x).square(), normal(2, 3, 4, 2))


# In these two, every position stays between the same pixels during a finite difference.
def test_box_gradients_hold_to_second_order():
    def crop(images, boxes):
        return tf.image.crop_and_resize(images, boxes, [0, 0], [1, 2]).square()

    assert_gradient(crop, normal(1, 3, 3, 2), [[0.1, 0.2, 0.4, 0.8], [0.9, 0.7, 0.6, 0.3]])


@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_transform_gradients_hold_to_second_order(mode):
    def warp(images, change):
        transforms = 0.2 * change + [1, 0, -2.5, 0, 1, 0.4, 0, 0]
        return tf.image.transform(images, transforms, "bilinear", mode, 1, [2, 4]).square()

    assert_gradient(warp, normal(2, 3, 3, 2), 0.02 * normal(1, 8))


def test_the_identity_transform_can_learn_a_shift():
    def middle(transforms):
        return tf.image.transform(ROW * ROW, transforms, "bilinear")[0, 0, 1, 0]

    assert tf.grad(middle)([[1, 0, 0, 0, 1, 0, 0, 0]]).array()[0][2] == 9 - 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tf.image.crop_and_resize(ROW, [[0, 0, 1]], [0], [1, 1]), "boxes must have shape"),
        (lambda: tf.image.crop_and_resize(ROW, [[0] * 4], [0], [0, 1]), "crop_size must be"),
        (lambda: tf.image.transform(ROW, np.ones((2, 8))), r"transforms must have shape \[1, 8\]"),
        (lambda: tf.image.transform(ROW, np.ones((1, 8)), "cubic"), "bilinear or nearest"),
        (lambda: tf.image.transform(ROW, np.ones((1, 8)), "nearest", "edge"), "fill_mode must be"),
        (lambda: tf.image.rotate_with_offset(ROW, 1, [1, 2]), "fill_value must be"),
        (lambda: tf.image.flip_left_right(ROW[0]), "image needs rank 4"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
