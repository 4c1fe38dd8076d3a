import numpy as np
import pytest
from train_support import X, line, passing_through

import pytfjs as tf

BATCHES = [(x[None], 0 * x[None]) for x in X]


def losses(dataset, **options):
    return line().fit_dataset(dataset, verbose=0, **options).history["loss"]


def test_each_epoch_is_one_pass_over_a_dataset():
    dataset = tf.data.array([{"xs": x, "ys": 0 * x} for x in X]).batch(3)
    assert losses(dataset, epochs=2) == [7.5, 7.5]


def test_batches_per_epoch_goes_on_where_it_stopped_and_starts_over():
    assert losses(BATCHES, epochs=3, batches_per_epoch=2) == [2.5, 12.5, 2.5]


def test_an_iterator_that_runs_out_ends_training_with_a_warning():
    with pytest.warns(UserWarning, match="ran out of batches after 2 epochs"):
        assert losses(iter(BATCHES), epochs=3, batches_per_epoch=2) == [2.5, 12.5]


def test_validation_takes_the_same_first_batches_each_epoch():
    options = {"validation_data": BATCHES, "validation_batches": 2, "verbose": 0}
    assert line().fit_dataset(BATCHES, epochs=2, **options).history["val_loss"] == [2.5, 2.5]


def test_a_batch_may_bring_weights():
    assert losses([(X, 0 * X, [4, 0, 0, 0])]) == [1]
    assert losses(BATCHES, class_weight={0: 2}) == [15]


def test_evaluate_dataset_takes_all_batches_or_the_first():
    assert line().evaluate_dataset(iter(BATCHES)).item() == 7.5
    assert line().evaluate_dataset(BATCHES, batches=2).item() == 2.5


def test_the_columns_of_a_csv_file_are_one_input(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,p,q\n1,2,1,0\n3,4,3,4\n")
    labels = {"p": {"is_label": True}, "q": {"is_label": True}}
    dataset = tf.data.csv(tmp_path / "rows.csv", column_configs=labels).batch(2)
    assert passing_through(2, "mse").evaluate_dataset(dataset).item() == 1


@pytest.mark.parametrize(
    ("dataset", "error", "message"),
    [
        ([], ValueError, "no batches"),
        (iter(BATCHES), ValueError, "only once"),
        (tf.data.array(BATCHES).repeat(), ValueError, "never ends"),
        ([X], ValueError, r"a batch is \(x, y\)"),
        ([(np.float32(1), np.float32(1))], ValueError, "same number of rows"),
        (X, TypeError, "iterable of batches"),
    ],
)
def test_a_dataset_that_cannot_serve_is_explained(dataset, error, message):
    with pytest.raises(error, match=message):
        losses(dataset, epochs=2)
