import json
import pickle

import numpy as np
import pytest
from support import normal
from train_support import X, arrays_of, line

import pytfjs as tf

L = tf.layers
DATA = normal(8, 3), normal(8, 1)


def network(optimizer):
    tf.set_seed(0)
    frozen = L.dense(3, input_shape=[3], trainable=False)
    noise = [L.dropout(0.3), L.gaussian_noise(0.1, seed=5)]
    model = tf.sequential([frozen, L.batch_normalization(), *noise, L.dense(1)])
    model.compile(optimizer, "mse", "mae")
    return model


def train(model, start, end):
    model.fit(*DATA, batch_size=4, initial_epoch=start, epochs=end, verbose=0)
    return model


def reloaded(model):
    return tf.load_model(model.save({}, include_optimizer=True))


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: "adam",
        lambda: tf.train.rmsprop(0.01, momentum=0.5, centered=True),
        lambda: tf.train.adamw(tf.train.cosine_decay(0.1, 6, warmup_steps=1), clipvalue=0.5),
    ],
)
def test_save_load_and_resume_gives_the_weights_of_uninterrupted_training(optimizer):
    whole = train(network(optimizer()), 0, 4)
    files = train(network(optimizer()), 0, 2).save({}, include_optimizer=True)
    tf.set_seed(None)  # as in a new process
    np.testing.assert_equal(arrays_of(train(tf.load_model(files), 2, 4)), arrays_of(whole))


def test_a_seed_set_after_loading_is_respected():
    files = train(network("adam"), 0, 1).save({}, include_optimizer=True)
    results = []
    for seed in (1, 2):
        model = tf.load_model(files)
        tf.set_seed(seed)
        results.append(train(model, 1, 2).weights[0].numpy())
    assert not np.array_equal(*results)


def test_a_pickled_model_trains_on_like_the_original():
    model = train(network("adam"), 0, 1)
    twin = pickle.loads(pickle.dumps(model))
    for each in (model, twin):
        tf.set_seed(1)
        train(each, 1, 2)
    np.testing.assert_equal(arrays_of(twin), arrays_of(model))


def test_the_training_config_is_written_as_tfjs_writes_it():
    model = line(1, tf.train.momentum(0.5, 0.25), "meanAbsoluteError", metrics="accuracy")
    document = json.loads(model.save({}, include_optimizer=True)["model.json"])
    config = document["trainingConfig"]
    assert (config["loss"], config["metrics"]) == ("mean_absolute_error", ["accuracy"])
    assert config["optimizer_config"] == {
        "class_name": "Momentum",
        "config": {"learningRate": 0.5, "momentum": 0.25, "useNesterov": False},
    }
    names = [w["name"] for w in document["weightsManifest"][0]["weights"] if w.get("group")]
    assert names == ["iter", f"{model.weights[0].name}/momentum"]


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": tf.train.adamw()},
        {"optimizer": tf.train.sgd(1, clipnorm=1)},
        {"loss": "huber"},
        {"metrics": "recall"},
        {"loss_weights": [2]},
    ],
)
def test_what_tfjs_lacks_is_kept_out_of_its_sight(options):
    model = line(**options)
    assert "trainingConfig" not in json.loads(model.save({}, include_optimizer=True)["model.json"])
    twin = reloaded(model)
    assert twin.optimizer.get_config() == model.optimizer.get_config()
    assert twin.evaluate(X, 0 * X, return_dict=True) == model.evaluate(X, 0 * X, return_dict=True)


def test_a_users_loss_is_asked_for_again_and_the_optimizer_is_kept():
    def mse(y_true, y_pred):
        return tf.abs(y_true - y_pred)

    model = line(1, "adam", mse)
    model.train_on_batch(X, 0 * X)
    twin = reloaded(model)
    with pytest.raises(ValueError, match=r"compile first.*'mse'"):
        twin.train_on_batch(X, 0 * X)
    twin.compile(twin.optimizer, mse)
    assert twin.train_on_batch(X, 0 * X) == model.train_on_batch(X, 0 * X)
    np.testing.assert_equal(arrays_of(twin), arrays_of(model))


def test_without_include_optimizer_the_model_loads_uncompiled():
    assert tf.load_model(line().save({})).optimizer is None


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda config: config["optimizer_config"].update(class_name="Lion"), "optimizer 'Lion'"),
        (lambda config: config["optimizer_config"].update(class_name="Adagrad"), "do not fit"),
        (lambda config: config.update(loss=7), "unknown loss 7"),
        (lambda config: config.pop("optimizer_config"), "optimizer_config"),
    ],
)
def test_a_damaged_training_config_is_a_model_error(damage, message):
    files = line(1, "adam").save({}, include_optimizer=True)
    document = json.loads(files["model.json"])
    damage(document["trainingConfig"])
    with pytest.raises(tf.ModelError, match=message):
        tf.load_model(files | {"model.json": json.dumps(document).encode()})


def test_what_was_frozen_stays_frozen():
    base = tf.sequential([L.dense(1, input_shape=[1]), L.dense(1)])
    model = tf.sequential([base, L.dense(1)])
    base.trainable = False
    base.layers[1].trainable = True
    model.layers[1].bias.trainable = False
    model.compile("adam", "mse")
    model.train_on_batch(X, X)
    twin = reloaded(model)
    for each in (model, twin):
        each.train_on_batch(X, X)
    assert len(twin.trainable_weights) == 3
    np.testing.assert_equal(arrays_of(twin), arrays_of(model))
