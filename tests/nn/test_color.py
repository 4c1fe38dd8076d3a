import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

pytestmark = pytest.mark.usefixtures("every_backend")


def test_grey_is_a_weighted_sum_of_the_colours():
    x = normal(2, 5, 3)
    assert_close(tf.image.rgb_to_grayscale(x), x @ [[0.2989], [0.587], [0.114]])


def test_integer_images_stay_integers():
    grey = tf.image.rgb_to_grayscale(np.array([[0, 100, 0]], np.uint8))
    assert tf.image.grayscale_to_rgb(grey).array() == [[58, 58, 58]]


@pytest.mark.parametrize(("inverted", "expected"), [(False, [0, 0, 255]), (True, [255, 255, 0])])
def test_a_binary_threshold_is_a_share_of_255(inverted, expected):
    y = tf.image.threshold([[[0], [127.5], [128]]], "binary", inverted)
    assert y.data().tolist() == expected


def test_otsu_leaves_the_least_variance_within_the_two_groups():
    x = (normal(30, 30, 1) * 20 + np.where(normal(30, 30, 1, seed=1) > 0.5, 160, 80)).astype(int)
    levels = np.unique(x)[:-1]
    spreads = [sum(g.var() * g.size for g in (x[x <= level], x[x > level])) for level in levels]
    assert_close(tf.image.threshold(x, "otsu"), 255 * (x > levels[np.argmin(spreads)]))


def test_a_wrong_number_of_channels_is_named():
    with pytest.raises(ValueError, match=r"rgb_to_grayscale: image needs .* 3 channels"):
        tf.image.rgb_to_grayscale(normal(2, 2, 4))
