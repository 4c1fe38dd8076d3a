import gc
import signal
import sys

import numpy as np
import pytest
from support import assert_close, assert_gradient, normal
from train_support import X, arrays_of, line, slope_of

import pytfjs as tf

L = tf.layers


def losses(model, x=X, y=0 * X, **options):
    return model.fit(x, y, verbose=0, **options).history["loss"]


@pytest.mark.usefixtures("every_backend")
def test_a_step_reports_the_loss_from_before_it_and_moves_the_weights():
    model = line(1, tf.train.sgd(0.1), metrics="mae")
    assert model.train_on_batch([[2]], [0]) == [4, 2]
    assert_close(slope_of(model), 1 - 0.1 * 8)


@pytest.mark.usefixtures("every_backend")
def test_a_network_learns_exclusive_or():
    tf.set_seed(0)
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = tf.sequential([L.dense(8, activation="tanh"), L.dense(1, activation="sigmoid")])
    model.compile(tf.train.adam(0.05), "binary_crossentropy", ["accuracy"])
    assert model.fit(x, y, epochs=100, verbose=0).history["accuracy"][-1] == 1
    assert model.predict(x).numpy().round().ravel().tolist() == y


def test_a_step_is_traced_once():
    traced = []
    model = line(1, "adam", lambda y_true, y_pred: traced.append(y_pred) or y_pred)
    losses(model, batch_size=1)
    assert len(traced) == 1


def test_an_epochs_loss_weighs_a_short_last_batch_by_its_rows():
    assert_close(losses(line(), batch_size=3, epochs=2), [7.5, 7.5])


def test_shuffling_keeps_rows_together_and_changes_their_order():
    tf.set_seed(0)
    seen = []
    watch = {"on_batch_end": lambda batch, logs: seen.append(logs["loss"])}
    losses(line(2), y=X, batch_size=1, epochs=3, callbacks=watch)
    orders = [tuple(seen[start : start + 4]) for start in (0, 4, 8)]
    assert all(sorted(order) == [1, 4, 9, 16] for order in orders) and len(set(orders)) > 1


def test_validation_split_holds_back_the_last_rows():
    history = line().fit(X, 0 * X, validation_split=0.5, verbose=0).history
    assert history == {"loss": [2.5], "val_loss": [12.5]}


@pytest.mark.parametrize(
    "data", [(X, 2 * X), [X, 2 * X], [(X[:2], 2 * X[:2]), (X[2:], 2 * X[2:])], (X, 0 * X, [1] * 4)]
)
def test_validation_data_is_arrays_or_batches(data):
    assert line().fit(X, X, validation_data=data, verbose=0).history["val_loss"] == [7.5]


def test_sample_weights_scale_each_rows_loss_and_gradient():
    model = line(1, tf.train.sgd(0.1))
    assert losses(model, sample_weight=[4, 1, 0, 0]) == [2]
    assert_close(slope_of(model), 1 - 0.1 * 4)


def test_class_weights_apply_to_training_but_not_to_validation():
    options = {"class_weight": {0: 3, 1: 0}, "validation_split": 0.5, "verbose": 0}
    history = line().fit(X, [0, 1, 0, 1], **options).history
    assert history == {"loss": [1.5], "val_loss": [9]}


def two_by_two(**options):
    a, b = tf.input(shape=[1], name="a"), tf.input(shape=[1], name="b")
    ones = {"use_bias": False, "kernel_initializer": "ones"}
    outputs = [L.dense(1, name="p", **ones)(a), L.dense(1, name="q", **ones)(b)]
    model = tf.model(inputs=[a, b], outputs=outputs)
    model.compile(tf.train.sgd(0.1), **options)
    return model


def test_several_outputs_have_their_own_losses_weights_and_metrics():
    model = two_by_two(loss={"p": "mse", "q": "mae"}, loss_weights=[1, 10], metrics={"q": "mse"})
    history = model.fit({"b": [[3]], "a": [[2]]}, [[0], [0]], verbose=0).history
    assert history == {"loss": [34], "p_loss": [4], "q_loss": [3], "q_mse": [9]}
    assert_close(np.ravel(arrays_of(model)), [1 - 0.8, 1 - 3])


def test_an_output_without_a_loss_needs_no_targets():
    model = two_by_two(loss={"q": "mae"})
    assert model.train_on_batch([X, X], 0 * X) == [2.5, 2.5]
    assert_close(np.ravel(arrays_of(model)), [1, 0.75])


def test_freezing_takes_effect_without_compiling_again():
    model = two_by_two(loss="mae")
    model.train_on_batch([X, X], [0 * X, 0 * X])
    model.get_layer("p").trainable = False
    model.train_on_batch([X, X], [0 * X, 0 * X])
    assert [slope_of(model.get_layer(name)) for name in "pq"] == [0.75, 0.5]


def test_a_model_that_was_compiled_all_frozen_has_nothing_to_train():
    model = line()
    model.trainable = False
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="all of its weights are frozen"):
        model.train_on_batch(X, X)


def adversaries():
    """A generator's model and a discriminator, each compiled in turn as for a GAN."""
    judge = line(1, tf.train.sgd(0.25), "mae")
    judge.trainable = False
    both = tf.sequential([line(1), judge])
    both.compile(tf.train.sgd(0.5), "mae")
    return both, judge


def test_a_model_that_is_frozen_within_another_still_learns_by_itself():
    both, judge = adversaries()
    for model in (both, judge, tf.load_model(judge.save({}, include_optimizer=True))):
        model.train_on_batch([[1]], [0])
    assert [slope_of(model) for model in both.layers] == [0.5, 0.75]
    assert judge.trainable_weights == []


def test_what_was_frozen_at_compile_learns_only_after_compiling_again():
    both, judge = adversaries()
    judge.trainable = True
    with pytest.warns(UserWarning, match="learn only once it is compiled again"):
        both.train_on_batch([[1]], [0])
    assert slope_of(judge) == 1
    both.compile(both.optimizer, "mae")
    both.train_on_batch([[1]], [0])
    assert slope_of(judge) == 0.75


def test_a_rate_that_a_callback_changes_holds_from_the_next_step():
    model = tf.sequential([line(), L.dropout(0)])
    model.compile(tf.train.sgd(0), "mse")
    toggle = {"on_epoch_end": lambda epoch, _: setattr(model.layers[1], "rate", 1 - epoch % 2)}
    assert losses(model, epochs=3, callbacks=toggle) == [7.5, 0, 7.5]


def test_a_flat_input_serves_for_a_column_as_in_tfjs():
    assert losses(line(), X.ravel()) == [7.5]
    assert line(2).predict([1, 2]).array() == [[2], [4]]


def test_a_missing_label_is_not_taken_for_class_zero():
    model = tf.sequential([L.dense(2, input_shape=[1], activation="softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    with pytest.raises(IndexError, match="a target is nan"):
        losses(model, y=[0, 1, np.nan, 1])


def constrained(**options):
    layer = L.dense(1, use_bias=False, input_shape=[1], kernel_initializer="ones", **options)
    model = tf.sequential([layer])
    model.compile(tf.train.sgd(0.25), "mse")
    return model


def test_a_regularizer_counts_in_training_but_not_in_evaluation():
    model = constrained(kernel_regularizer=tf.regularizers.l2(l2=1))
    assert model.evaluate(X, X).item() == 0
    assert (model.train_on_batch(X, X), slope_of(model)) == (1, 0.5)


def test_a_constraint_holds_after_each_step():
    model = constrained(kernel_constraint="non_neg")
    model.train_on_batch(X, -X)
    assert slope_of(model) == 0


def test_masked_steps_count_in_neither_loss_nor_metrics():
    model = tf.sequential([L.masking(mask_value=0, input_shape=[3, 1])])
    model.compile("sgd", "mse", "mae")
    assert_close(model.evaluate([[[1], [3], [0]]], [[[0], [0], [100]]]), [5, 2])


def test_dropout_acts_in_training_only():
    model = tf.sequential([line(), L.dropout(0.5)])
    model.compile(tf.train.sgd(0), "mse")
    ones = np.ones([4, 1])
    assert (model.train_on_batch(ones, ones), model.evaluate(ones, ones).item()) == (1, 0)


def test_a_layer_added_after_compile_is_trained():
    model = line(1.25, tf.train.sgd(0.1), "mae")
    model.train_on_batch(X, 0 * X)
    model.add(L.dense(1, use_bias=False, kernel_initializer="ones"))
    model.train_on_batch(X, 0 * X)
    assert_close(np.ravel(arrays_of(model)), [0.75, 0.75])


@pytest.mark.parametrize("form", [np.float64, np.uint8, tf.tensor, np.ndarray.tolist, list])
def test_data_may_come_in_any_form(form):
    assert losses(line(), form(X), form(2 * X)) == [7.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": X[:3]}, r"same number of rows.*\[\[4, 1\], \[3, 1\]\]"),
        ({"x": X[:0], "y": X[:0]}, "at least 1"),
        ({"y": np.ones([4, 2])}, r"output 'dense.*shape \[4, 1\], got \[4, 2\]"),
        ({"x": np.ones([4, 2])}, r"needs shape \[None, 1\]"),
        ({"batch_size": 0}, "batch_size must be an integer of at least 1"),
        ({"validation_split": 0.99}, "leaves a side empty"),
        ({"validation_data": (X, np.ones([4, 2]))}, r"got \[4, 2\]"),
        ({"class_weight": {1: 2}}, r"lacks the classes \[0"),
        ({"sample_weight": np.ones([4, 3])}, r"weights of shape \[4, 3\]"),
    ],
)
def test_bad_data_is_named_before_any_step(options, message):
    model = line(1, tf.train.sgd(0.1))
    with pytest.raises(ValueError, match=message):
        losses(model, **options)
    assert slope_of(model) == 1


def test_a_loss_of_the_whole_batch_cannot_take_sample_weights():
    model = line(loss=tf.losses.absolute_difference)
    assert losses(model) == [2.5]
    with pytest.raises(ValueError, match=r"Reduction\.NONE"):
        losses(model, sample_weight=[1, 1, 1, 0])


def test_fit_before_compile_says_so():
    with pytest.raises(ValueError, match="compile first"):
        tf.sequential([L.dense(1, input_shape=[1])]).fit(X, X)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_at_any_moment_leaves_whole_steps():
    # The gradient of every weight is -1, so that each counts the steps.
    model = tf.sequential([L.dense(1, input_shape=[1], kernel_initializer="zeros")])
    model.compile(tf.train.momentum(1, 0), lambda y_true, y_pred: -y_pred)
    losses(model, [[1]], [0])
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    gc.disable()  # a finaliser of some other test's garbage would swallow the interrupt
    try:
        for delay in np.linspace(1e-4, 2e-3, 100):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                losses(model, np.ones([50, 1]), np.ones(50), batch_size=1, epochs=1000)
            assert [w.item() for w in model.weights] == [model.optimizer.iterations] * 2
    finally:
        gc.enable()
        signal.signal(signal.SIGALRM, before)


def test_memory_is_flat_over_ten_thousand_steps():
    model = tf.sequential([L.dense(4, input_shape=[3]), L.dropout(0.1), L.dense(1)])
    model.compile("adam", "mse", "mae")
    held = {}

    def note(batch, logs):
        if batch in (1_000, 11_000):
            gc.collect()
            held[batch] = sys.getallocatedblocks()

    x = normal(11_001, 3)
    losses(model, x, x[:, 0], batch_size=1, callbacks={"on_batch_end": note})
    # Every tensor and array is a block, so one kept for each step would be ten times this.
    assert held[11_000] - held[1_000] < 1_000


def test_a_layers_own_loss_is_enough_to_train_and_evaluate():
    class Shrinking(L.Layer):
        def call(self, x):
            self.add_loss(tf.mean(x))
            return x

    model = tf.sequential([line(), Shrinking()])
    model.compile(tf.train.sgd(0.25), None)
    assert model.fit(X, verbose=0).history["loss"] == [2.5]
    assert model.evaluate(X).item() == 2.5 * (1 - 0.25 * 2.5)


def test_batch_normalization_in_training_has_true_gradients_to_second_order():
    def standardized(x):
        return L.batch_normalization()(x, training=True)

    assert_gradient(standardized, normal(5, 2))
