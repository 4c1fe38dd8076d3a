import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

L = tf.layers


def test_batch_normalization_uses_the_batch_and_moves_its_averages():
    layer = L.batch_normalization(momentum=0.5, epsilon=0)
    assert_close(layer([[1], [5]], training=True), [[-1], [1]])
    assert [w.array() for w in layer.non_trainable_weights] == [[1.5], [2.5]]


def test_frozen_batch_normalization_keeps_to_its_averages():
    layer = L.batch_normalization(trainable=False, epsilon=0)
    assert_close(layer([[1], [5]], training=True), [[1], [5]])
    assert layer.moving_mean.array() == [0]


@pytest.mark.parametrize("make", [L.dropout, L.gaussian_dropout, L.gaussian_noise])
def test_noise_keeps_the_mean_and_acts_only_in_training(make):
    layer, x = make(0.5, seed=1), np.ones((100, 100), np.float32)
    noisy = layer(x, training=True).numpy()
    assert abs(noisy.mean() - 1) < 0.05
    assert noisy.std() > 0.4
    assert_close(layer(x), x)


def test_alpha_dropout_keeps_mean_and_variance():
    noisy = L.alpha_dropout(0.3, seed=1)(normal(100, 100), training=True).numpy()
    assert_close([noisy.mean(), noisy.std()], [0, 1], atol=0.05)


def test_spatial_dropout_drops_whole_channels():
    noisy = L.spatial_dropout1d(0.5, seed=1)(tf.ones([2, 5, 50]), training=True).numpy()
    assert set(noisy.sum(1).flat) == {0, 10}


def test_a_seed_repeats_the_series_of_masks_and_not_one_mask():
    def two_masks():
        layer = L.dropout(0.5, seed=7)
        step = tf.jit(lambda x: layer(x, training=True))
        return [step(tf.ones([1, 64])).array() for _ in range(2)]

    first, second = two_masks()
    assert first != second
    assert two_masks() == [first, second]


RAMP = np.arange(16, dtype=np.float32).reshape(1, 4, 4, 1)


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (L.random_rotation((0.25, 0.25)), np.rot90(RAMP, 1, (1, 2))),
        (L.random_translation((0, 0), (0.25, 0.25), fill_mode="nearest"), RAMP[:, :, [0, 0, 1, 2]]),
        (L.random_zoom((-1, -1)), np.full_like(RAMP, 7.5)),
        (L.random_brightness((0.1, 0.1), value_range=(0, 10)), np.minimum(RAMP + 1, 10)),
        (L.random_contrast((1, -1)), np.full_like(RAMP, 7.5)),
    ],
    ids=lambda value: getattr(value, "class_name", ""),
)
def test_augmentation_with_a_fixed_amount(layer, expected):
    assert_close(layer(RAMP, training=True), expected, atol=1e-4)


def test_random_flip_mirrors_some_pictures():
    flipped = L.random_flip(mode="horizontal", seed=1)(RAMP.repeat(32, 0), training=True)
    assert set(flipped.numpy()[:, 0, 0, 0]) == {0, 3}


def test_random_width_varies_between_calls_of_a_compiled_function():
    layer = L.random_width(0.25, seed=1)
    stretched = tf.jit(lambda x: layer(x, training=True))
    assert {stretched(RAMP).shape[2] for _ in range(20)} == {3, 4, 5}


def one_weight(value, **options):
    return L.dense(1, use_bias=False, weights=[[[value]]], **options)


def test_penalties_add_to_the_loss_and_activity_counts_per_row():
    l1 = tf.regularizers.l1
    layer = one_weight(2, kernel_regularizer=l1(l1=10), activity_regularizer=l1(l1=100))
    model = tf.sequential([tf.input([1]), tf.sequential([layer])])
    model.compile(optimizer="sgd", loss="mean_squared_error")
    assert float(model.train_on_batch([[1], [3]], [[2], [6]])) == 10 * 2 + 100 * (2 + 6) / 2


def test_fit_builds_the_model_keeps_to_constraints_and_leaves_frozen_layers():
    model = tf.sequential(
        [one_weight(1, trainable=False), one_weight(1, kernel_constraint="non_neg")]
    )
    model.compile(optimizer=tf.train.sgd(1), loss="mean_squared_error")
    model.fit([[1]], [[-5]], verbose=0)
    assert [layer.kernel.item() for layer in model.layers] == [1, 0]
