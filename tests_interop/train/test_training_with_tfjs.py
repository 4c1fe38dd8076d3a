"""Training that passes from pytfjs to TF.js and back ends where uninterrupted training does."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf

L = tf.layers
X, Y = normal(8, 3), np.eye(2, dtype=np.float32)[[0, 1] * 4]
SHARED = {
    "sgd": tf.train.sgd(0.1),
    "momentum": tf.train.momentum(0.1, 0.9, use_nesterov=True),
    "adagrad": tf.train.adagrad(0.1),
    "adadelta": tf.train.adadelta(1, epsilon=1e-3),
    "rmsprop": tf.train.rmsprop(0.01, momentum=0.5, centered=True),
    "adam": tf.train.adam(0.05),
}
OURS_ALONE = {
    "adamw": tf.train.adamw(),
    "adamax": tf.train.adamax(),
    "schedule": tf.train.sgd(tf.train.cosine_decay(0.1, 10)),
}


def train(model, epochs):
    model.fit(X, Y, epochs=epochs, batch_size=4, shuffle=False, verbose=0)
    return model


def assert_same_weights(model, other):
    for ours, theirs in zip(model.weights, other.weights, strict=True):
        assert_close(theirs, ours, rtol=1e-3, atol=1e-4)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """By name, a model after two epochs, and the same after a visit to TF.js."""
    source, target = tmp_path_factory.mktemp("ours"), tmp_path_factory.mktemp("theirs")
    tf.set_seed(0)
    models = {}
    for name, optimizer in (SHARED | OURS_ALONE).items():
        # The same names each time, so that TF.js gives its variables other ones.
        model = models[name] = tf.sequential(
            [
                L.dense(3, input_shape=[3], trainable=False, name="frozen"),
                L.dense(3, activation="tanh", name="hidden"),
                L.batch_normalization(name="norm"),
                L.dense(2, activation="softmax", name="last"),
            ]
        )
        model.compile(optimizer, "categorical_crossentropy", ["accuracy", "mse"])
        train(model, 2).save(source / name, include_optimizer=True)
        (source / name / "data.json").write_text(json.dumps([X.tolist(), Y.tolist()]))
    command = ["node", Path(__file__).with_name("train.js"), source, target]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {name: (model, tf.load_model(target / name)) for name, model in models.items()}


@pytest.mark.parametrize("name", SHARED)
def test_tfjs_resumes_our_training_and_we_resume_its(name, pairs):
    ours, visited = pairs[name]
    assert (visited.optimizer.iterations, visited.metrics_names) == (8, ["loss", "acc", "mse"])
    assert_same_weights(train(ours, 4), train(visited, 2))


@pytest.mark.parametrize("name", OURS_ALONE)
def test_tfjs_loads_a_checkpoint_whose_optimizer_it_lacks(name, pairs):
    assert_same_weights(*pairs[name])
