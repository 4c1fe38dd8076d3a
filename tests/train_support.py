"""Small models whose training a reader can follow by hand."""

import numpy as np

import pytfjs as tf

X = np.float32([[1], [2], [3], [4]])


def line(weight=1.0, optimizer=None, loss="mse", **options):
    """`y = weight * x`, compiled. By default it does not move."""
    start = tf.initializers.constant(value=weight)
    layer = tf.layers.dense(1, use_bias=False, input_shape=[1], kernel_initializer=start)
    model = tf.sequential([layer])
    model.compile(optimizer or tf.train.sgd(0), loss, **options)
    return model


def passing_through(width, loss, metrics=None):
    """Its predictions are its inputs."""
    model = tf.sequential([tf.layers.activation("linear", input_shape=[width])])
    model.compile("sgd", loss, metrics)
    return model


def slope_of(model):
    return model.weights[0].item()


def arrays_of(model):
    return [weight.numpy() for weight in model.weights]
