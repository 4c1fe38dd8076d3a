"""Assertions and inputs that tests share."""

import numpy as np

import pytfjs as tf


def assert_close(actual, expected, rtol=1e-5, atol=1e-6):
    """Shapes must be equal, which NumPy's own check would broadcast away."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def assert_gradient(function, *inputs, order=2, step=1e-2, tolerance=2e-2):
    """Check gradients against central differences along random directions, up to an order."""
    tensors = [tf.tensor(np.asarray(x, np.float32)) for x in inputs]
    weights = normal(*function(*tensors).shape, seed=order)
    slopes = tf.grads(function)(tensors, weights)
    for position, (x, slope) in enumerate(zip(tensors, slopes, strict=True)):
        assert slope.shape == x.shape
        for seed in range(3):
            direction = normal(*x.shape, seed=10 + seed).clip(-1, 1)
            sides = []
            for sign in (1, -1):
                moved = [*tensors[:position], x + sign * step * direction, *tensors[position + 1 :]]
                sides.append(np.sum(function(*moved).numpy() * weights, dtype=np.float64))
            terms = slope.numpy() * direction
            slack = tolerance * (np.linalg.norm(terms) + 1e-2)
            assert abs((sides[0] - sides[1]) / (2 * step) - terms.sum()) <= slack
        if order > 1:

            def first(*xs, position=position):
                return tf.grads(function)(list(xs), weights)[position]

            assert_gradient(first, *inputs, order=order - 1, step=step, tolerance=tolerance)
