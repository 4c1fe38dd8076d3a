import io
import re
import struct
import sys

import numpy as np
import pytest
from train_support import X, line, slope_of

import pytfjs as tf


def overshooting(*callbacks, **options):
    """The slope goes 1, 2, 3, ..., and the validation's loss is least at 3."""
    model = line(0, tf.train.sgd(1), "mae")
    options = {"epochs": 8, "validation_data": ([[1]], [3]), "verbose": 0} | options
    model.fit([[1]], [100], callbacks=callbacks, **options)
    return model


def test_events_come_in_order_with_their_logs():
    events = []
    names = [
        f"on_{span}_{edge}" for span in ("train", "epoch", "batch") for edge in ("begin", "end")
    ]
    functions = {name: lambda *args, name=name: events.append((name, *args)) for name in names}
    options = {"initial_epoch": 1, "epochs": 2, "verbose": 0}
    line().fit(X, 0 * X, callbacks=tf.CustomCallback(**functions), **options)
    assert events == [
        ("on_train_begin", {}),
        ("on_epoch_begin", 1, {}),
        ("on_batch_begin", 0, {"batch": 0, "size": 4}),
        ("on_batch_end", 0, {"batch": 0, "size": 4, "loss": 7.5}),
        ("on_epoch_end", 1, {"loss": 7.5}),
        ("on_train_end", {"loss": 7.5}),
    ]


def test_a_callback_can_stop_training_within_an_epoch():
    class Stop(tf.Callback):
        def on_batch_end(self, batch, logs):
            self.model.stop_training = batch == self.params["steps"] // 2

    model = line()
    assert model.fit(X, X, batch_size=1, epochs=5, callbacks=Stop(), verbose=0).epoch == [0]
    assert model.optimizer.iterations == 3


def test_an_event_spelled_as_in_javascript_is_refused():
    with pytest.raises(TypeError, match="on_epoch_end"):
        overshooting({"onEpochEnd": print})


@pytest.mark.parametrize("name", ["onBatchEnd", "on_train_batch_end"])
def test_a_method_that_would_never_be_called_is_refused(name):
    with pytest.raises(TypeError, match="name it on_batch_end"):
        type("Ported", (tf.Callback,), {name: print})


def test_an_assignment_that_would_do_nothing_is_refused():
    with pytest.raises(AttributeError, match="stop_training"):
        line().stopTraining = True
    with pytest.raises(AttributeError, match="learning_rate"):
        line().optimizer.lr = 0.1


def test_logs_answer_to_the_names_of_keras_however_they_are_asked():
    logs = line(metrics="accuracy").fit(X, X, verbose=0).history
    assert "accuracy" in logs and logs.get("accuracy") == logs["acc"]
    assert "val_accuracy" not in logs and logs.get("val_accuracy", 7) == 7


def test_the_history_so_far_survives_an_interruption():
    def interrupt(epoch, logs):
        if epoch == 1:
            raise KeyboardInterrupt

    model = line()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, 0 * X, epochs=3, callbacks={"on_epoch_begin": interrupt}, verbose=0)
    assert model.history.history == {"loss": [7.5]}


@pytest.mark.parametrize(
    ("options", "slope"),
    [
        ({}, 4),
        ({"patience": 2}, 5),
        ({"patience": 2, "restore_best_weights": True}, 3),
        ({"min_delta": 1}, 2),
        ({"baseline": 0}, 1),
        ({"mode": "max"}, 2),
        ({"monitor": "loss"}, 8),
    ],
)
def test_early_stopping_ends_when_the_score_stalls(options, slope):
    assert slope_of(overshooting(tf.callbacks.early_stopping(**options))) == slope


def test_monitoring_a_score_that_is_not_logged_is_an_error():
    with pytest.raises(ValueError, match=r"cannot monitor 'val_loss'.*\['loss'\]"):
        overshooting(tf.callbacks.early_stopping(), validation_data=None)


def test_the_learning_rate_falls_on_a_plateau():
    plateau = tf.callbacks.reduce_lr_on_plateau(factor=0.5, patience=2, min_lr=0.3)
    rates = overshooting(plateau).history.history["learning_rate"]
    assert rates == [1, 1, 1, 1, 1, 0.5, 0.5, 0.3]


def test_checkpoints_keep_the_best_epoch_with_its_optimizer(tmp_path):
    overshooting(tf.callbacks.model_checkpoint(tmp_path, save_best_only=True))
    later = tf.callbacks.model_checkpoint(tmp_path, save_best_only=True, baseline=0)
    overshooting(later, epochs=1)
    best = tf.load_model(tmp_path)
    assert (slope_of(best), best.optimizer.iterations) == (3, 3)


def test_resumed_training_leaves_a_better_checkpoint_and_a_new_model_replaces_it(tmp_path):
    def best():
        return tf.callbacks.model_checkpoint(tmp_path, save_best_only=True)

    overshooting(best(), epochs=4)
    options = {"validation_data": ([[1]], [3]), "verbose": 0}
    tf.load_model(tmp_path).fit([[1]], [100], callbacks=best(), **options)
    assert slope_of(tf.load_model(tmp_path)) == 3
    overshooting(best(), epochs=1)
    assert slope_of(tf.load_model(tmp_path)) == 1


def test_a_checkpoints_path_may_hold_the_epoch_and_scores(tmp_path):
    overshooting(tf.callbacks.model_checkpoint(tmp_path / "{val_loss:.0f}-{epoch:02}"), epochs=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1-02", "2-01"]


def test_a_model_gone_to_nan_does_not_replace_its_checkpoint(tmp_path):
    model, checkpoint = line(1, tf.train.sgd(0.1)), tf.callbacks.model_checkpoint(tmp_path)
    model.fit(X, X, callbacks=checkpoint, verbose=0)
    with pytest.warns(UserWarning, match="no checkpoint"):
        # The loss is still finite: only the update overflows.
        model.optimizer.learning_rate = 1e38
        model.fit(X, 0 * X, callbacks=checkpoint, verbose=0)
    assert slope_of(tf.load_model(tmp_path)) == 1


def summaries_in(folder):
    from tensorboardX.proto.event_pb2 import Event

    (path,) = folder.iterdir()
    stream, found = io.BytesIO(path.read_bytes()), []
    while header := stream.read(12):
        event = Event.FromString(stream.read(struct.unpack("<QI", header)[0] + 4)[:-4])
        found += [(value.tag, event.step, value.simple_value) for value in event.summary.value]
    return found


def test_tensorboard_gets_the_tags_and_steps_of_tfjs_node(tmp_path):
    board = tf.callbacks.tensor_board(tmp_path, update_freq="batch", histogram_freq=2)
    name = overshooting(board, epochs=2).weights[0].name
    assert summaries_in(tmp_path / "val") == [("epoch_loss", 1, 2), ("epoch_loss", 2, 1)]
    assert summaries_in(tmp_path / "train") == [
        ("batch_loss", 1, 100),
        ("epoch_loss", 1, 100),
        (name, 1, 0),
        ("batch_loss", 2, 99),
        ("epoch_loss", 2, 99),
    ]


def test_a_log_file_gets_one_plain_line_for_each_epoch(capsys):
    overshooting(epochs=2, verbose=1)
    assert re.sub(r"[\d.]+ s ", "T s ", capsys.readouterr().out) == (
        "Epoch 1/2  1 step in T s  loss=100  val_loss=2\n"
        "Epoch 2/2  1 step in T s  loss=99  val_loss=1\n"
    )


def test_a_terminal_gets_a_bar_that_fits_and_is_replaced_by_the_line(capsys, monkeypatch):
    clock = iter(np.arange(100.0))
    monkeypatch.setattr("pytfjs.train.progress.perf_counter", lambda: next(clock))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "56")
    line().fit(X, 0 * X, batch_size=2, shuffle=False)
    _, first, *_, erased, last = capsys.readouterr().out.split("\r")
    assert first == "Epoch 1/1  [==========          ] 1/2, 0:00:01 left  lo"
    assert (erased, last) == (" " * 55, "Epoch 1/1  2 steps in 3.00 s  loss=7.5\n")
