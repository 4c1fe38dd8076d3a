import itertools
import math
import threading

import numpy as np
import pytest

import pytfjs as tf

five = tf.data.array(range(5))


@pytest.mark.parametrize(
    ("dataset", "elements"),
    [
        (five.map(lambda n: -n), [0, -1, -2, -3, -4]),
        (five.map(lambda n: -n, workers=2), [0, -1, -2, -3, -4]),
        (five.take(2), [0, 1]),
        (five.take(9).take(-1), [0, 1, 2, 3, 4]),
        (five.skip(3), [3, 4]),
        (five.skip(9).repeat(), []),
        (five.skip(3).repeat(2), [3, 4, 3, 4]),
        (five.skip(3).repeat().take(3), [3, 4, 3]),
        (five.take(1).concatenate(five.skip(4)), [0, 4]),
        (five.prefetch(2), [0, 1, 2, 3, 4]),
        (five.batch(2).map(tf.Tensor.array), [[0, 1], [2, 3], [4]]),
        (five.batch(2, False).map(tf.Tensor.array), [[0, 1], [2, 3]]),
        (tf.data.zip((five.skip(4), {"b": five})), [(4, {"b": 0})]),
        (tf.data.array(tf.tensor([[1], [2]])).map(tf.Tensor.array), [[1], [2]]),
    ],
)
def test_each_pass_gives_the_elements_that_size_promises(dataset, elements):
    assert list(dataset) == dataset.to_array() == elements
    assert dataset.size == len(elements)


def test_filter_leaves_the_size_unknown_and_an_empty_repeat_ends():
    odd = five.filter(lambda n: n % 2)
    assert (odd.size, list(odd)) == (None, [1, 3])
    assert list(five.filter(lambda n: n > 9).repeat()) == []


def test_an_endless_dataset_does_not_become_a_list():
    assert five.repeat().batch(2).size == math.inf
    with pytest.raises(ValueError, match="endless"):
        five.repeat().to_array()


def test_a_data_frame_gives_its_rows_and_not_its_column_names():
    class Frame:
        def __iter__(self):
            return iter(["a", "b"])

        def __array__(self, dtype=None, copy=None):
            return np.array([[1, 2]])

    assert [row.tolist() for row in tf.data.array(Frame())] == [[1, 2]]


def test_func_takes_the_iterator_results_of_javascript():
    results = iter([{"value": 7, "done": False}, {"value": None, "done": True}, 8])
    assert list(tf.data.func(results.__next__)) == [7]


def test_a_generator_that_would_run_only_once_is_refused():
    with pytest.raises(TypeError, match="the function itself"):
        tf.data.generator(n for n in range(3))


def test_a_seed_repeats_the_shuffles_which_differ_by_pass():
    first, second = (tf.data.array(range(30)).shuffle(8, seed="a") for _ in range(2))
    passes = [list(first), list(first)]
    assert passes == [list(second), list(second)]
    assert passes[0] != passes[1]
    assert sorted(passes[0]) == list(range(30))
    fixed = tf.data.array(range(30)).shuffle(99, reshuffle_each_iteration=False)
    assert list(fixed) == list(fixed) != list(range(30))


def test_batch_keeps_the_form_and_makes_tensors():
    element = {"xs": [np.zeros([2, 3]), tf.tensor([True])], "ys": ([1, 2], np.uint8(1))}
    (batch,) = tf.data.array([element] * 4).batch(4)
    assert [(tensor.shape, tensor.dtype) for tensor in (*batch["xs"], *batch["ys"])] == [
        ((4, 2, 3), "float32"),
        ((4, 1), "bool"),
        ((4, 2), "float32"),
        ((4,), "int32"),
    ]


@pytest.mark.parametrize(
    ("other", "cause"),
    [({"x": None}, r"\['x'\].*missing"), ({"x": [1, 2]}, r"\['x'\].*shape"), ({"y": 1}, "keys")],
)
def test_batch_names_what_does_not_stack(other, cause):
    with pytest.raises(ValueError, match=cause):
        list(tf.data.array([{"x": 1}, other]).batch(2))


def test_prefetch_runs_ahead_but_only_so_far():
    made, ahead = [], threading.Event()

    def note(n):
        made.append(n)
        if n == 2:
            ahead.set()
        return n

    elements = iter(tf.data.generator(itertools.count).map(note).prefetch(2))
    assert next(elements) == 0
    assert ahead.wait(30)
    assert made == [0, 1, 2]


def test_an_error_on_a_thread_reaches_the_reader():
    with pytest.raises(ZeroDivisionError):
        list(five.map(lambda n: 1 / (n - 3), workers=2).prefetch(2))


def test_text_lines_come_without_their_ends(tmp_path):
    (tmp_path / "t").write_bytes("\ufeffa\r\n\né\rb".encode())
    assert list(tf.data.text_lines(tmp_path / "t")) == ["a", "", "é", "b"]
