import numpy as np
import pytest
from support import assert_close, normal

import pytfjs as tf


def scattered(count):
    """Boxes with corners in any order, and scores with ties."""
    corners = 3 * normal(count, 2)
    return np.hstack([corners, corners + normal(count, 2, seed=1) * 2]), normal(count).round(1) + 4


def overlap(a, b):
    a, b = np.sort(a.reshape(2, 2), 0), np.sort(b.reshape(2, 2), 0)
    shared = np.maximum(np.minimum(a[1], b[1]) - np.maximum(a[0], b[0]), 0).prod()
    return shared / ((a[1] - a[0]).prod() + (b[1] - b[0]).prod() - shared)


def reference(boxes, scores, limit, iou_threshold, score_threshold, sigma=np.inf):
    waiting, kept = dict(enumerate(scores.astype(float))), {}
    while len(kept) < limit and max(waiting.values(), default=-np.inf) > score_threshold:
        best = max(waiting, key=waiting.get)
        kept[best] = waiting.pop(best)
        overlaps = {i: float(overlap(boxes[best], boxes[i])) for i in waiting}
        waiting = {
            i: waiting[i] * np.exp(-0.5 * iou**2 / sigma)
            for i, iou in overlaps.items()
            if iou < iou_threshold
        }
    return kept


@pytest.mark.parametrize(
    ("count", "limit"), [(0, 5), (1, 5), (40, 0), (40, 7), (300, 300), (300, 60)]
)
def test_suppression_matches_one_box_at_a_time(count, limit):
    arguments = (*scattered(count), limit, 0.1, 2.55)
    assert tf.image.non_max_suppression(*arguments).array() == list(reference(*arguments))


def test_soft_suppression_matches_one_box_at_a_time():
    arguments = (*scattered(60), 50, 0.4, 2.55, 0.1)
    chosen, scores = tf.image.non_max_suppression_with_score(*arguments)
    expected = reference(*arguments)
    assert chosen.array() == list(expected)
    assert_close(scores, list(expected.values()))


def test_empty_boxes_overlap_nothing_and_nan_scores_are_dropped():
    chosen = tf.image.non_max_suppression(np.ones((3, 4)), [0.1, np.nan, 0.2], np.inf)
    assert chosen.array() == [2, 0]


@pytest.mark.usefixtures("every_backend")
def test_a_compiled_function_can_keep_another_number_of_boxes_at_each_call():
    best = tf.jit(lambda boxes, s: tf.gather(s, tf.image.non_max_suppression(boxes, s, 5, 0.5, 0)))
    boxes = tf.tensor([[0, 0, 1, 1], [2, 2, 3, 3]])
    assert best(boxes, tf.tensor([1, 2])).array() == [2, 1]
    assert best(boxes, tf.tensor([1, -2])).array() == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((normal(2, 3), [1, 2], 1), r"boxes must have shape \[count, 4\]"),
        ((normal(2, 4), [1], 1), r"scores must have shape \[2\]"),
        ((normal(2, 4), [1, 2], -1), "max_output_size cannot be negative"),
        ((normal(2, 4), [1, 2], 1, 1.5), r"iou_threshold must be in \[0, 1\]"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        tf.image.non_max_suppression(*arguments)


def test_scores_of_either_sign_are_ordered_and_ties_keep_their_order():
    scores = [-2, -0.0, np.inf, 0.0, -1e-30, 3, -2]
    chosen = tf.image.non_max_suppression(np.zeros((7, 4)), scores, 7)
    assert chosen.array() == [2, 5, 1, 3, 4, 0, 6]


def test_a_threshold_of_zero_keeps_only_the_best_box():
    assert tf.image.non_max_suppression([[0, 0, 1, 1], [5, 5, 6, 6]], [1, 2], 2, 0).array() == [1]


def test_more_than_a_thousand_boxes_can_be_kept_and_may_be_given_in_whole_pixels():
    left = np.arange(3000) // 2 * 10  # each box has a twin
    boxes = np.stack([0 * left, left, 0 * left + 9, left + 9], 1)
    assert tf.image.non_max_suppression(boxes, np.ones(3000), 5000).array() == [*range(0, 3000, 2)]


def test_a_poor_box_is_reached_when_hundreds_of_better_ones_are_dropped():
    boxes = [[0, 0, 1, 1]] * 500 + [[5, 5, 6, 6]]
    assert tf.image.non_max_suppression(boxes, -np.arange(501), 2).array() == [0, 500]
