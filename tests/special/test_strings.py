import numpy as np
import pytest

import pytfjs as tf

# TF.js's `util.fingerPrint64` modulo 2**31, at each end of each range of lengths.
FINGERPRINTS = {
    0: 797982799, 1: 689293162, 3: 2143982309, 4: 1405773205, 7: 1495332972, 8: 160129986,
    16: 549585356, 17: 1307889351, 32: 1030925405, 33: 1379982418, 64: 1601193454,
    65: 1554857701, 128: 815292110, 129: 604378234, 300: 1072489710,
}  # fmt: skip


def test_hashes_are_tensorflows_at_every_length():
    texts = [bytes((i * 37 + length * 11) % 256 for i in range(length)) for length in FINGERPRINTS]
    assert tf.string.string_to_hash_bucket_fast(texts, 2**31).array() == [*FINGERPRINTS.values()]


def test_a_compiled_function_hashes_each_calls_strings():
    hashed = tf.jit(lambda x: tf.string.string_to_hash_bucket_fast(x, 10) + 1)
    assert [hashed(tf.tensor([text])).array() for text in "ad"] == [[10], [6]]


@pytest.mark.parametrize(
    ("delimiter", "skip_empty", "rows"),
    [
        (",", True, [["a", "b;c"], [], ["d"]]),
        (",;", True, [["a", "b", "c"], [], ["d"]]),
        (",", False, [["a", "", "b;c"], [], ["d", ""]]),
        ("", True, [[*"a,,b;c"], [], [*"d,"]]),
    ],
)
def test_split_gives_a_sparse_row_for_each_string(delimiter, skip_empty, rows):
    indices, values, shape = tf.string.string_split(["a,,b;c", "", "d,"], delimiter, skip_empty)
    assert values.array() == [piece for row in rows for piece in row]
    assert indices.array() == [[i, j] for i, row in enumerate(rows) for j in range(len(row))]
    assert shape.array() == [3, len(rows[0])]


@pytest.mark.parametrize(
    ("widths", "pad_width", "preserve", "rows"),
    [
        ([2, 1], 0, False, [["a|b", "b|c", "a", "b", "c"], [], ["d"]]),
        ([2], -1, False, [["<|a", "a|b", "b|c", "c|>"], ["<|>"], ["<|d", "d|>"]]),
        ([3], 0, False, [["a|b|c"], [], []]),
        ([3], 0, True, [["a|b|c"], [], ["d"]]),
        ([9], 1, True, [["<|a|b|c|>"], [], ["<|d|>"]]),
        ([2**31 - 1], 0, False, [[], [], []]),
    ],
)
def test_n_grams_stay_within_their_row(widths, pad_width, preserve, rows):
    grams, splits = tf.string.string_n_grams(
        [*"abcd"], [0, 3, 3, 4], "|", widths, "<", ">", pad_width, preserve
    )
    assert grams.array() == [gram for row in rows for gram in row]
    assert np.diff(splits).tolist() == [len(row) for row in rows]


@pytest.mark.parametrize(
    ("text", "pattern", "rewrite", "expected"),
    [
        ("ab", "(a)(b)", "$2$1$&$$$3\\1$10", "baab$$3\\1a0"),
        ("aab", r"(?<x>a)\k<x>", "$<x>", "ab"),
        ("ab", "(?<=a)b", "-", "a-"),
        ("a\n", "a$", "-", "a\n"),
        ("é\u00a0a", r"\w|\s", "-", "é--"),
        ("é\r", ".", "-", "-\r"),
        ("a[&.$", "[[&&.$]", "", "a"),
        (b"\xffa", "a", "b", b"\xffb"),
    ],
)
def test_regex_replace_follows_javascript(text, pattern, rewrite, expected):
    assert (
        tf.string.static_regex_replace(text, pattern, rewrite).item() == tf.tensor(expected).item()
    )


def test_regex_replace_can_stop_at_the_first_match():
    assert tf.string.static_regex_replace(["aa"], "a", "b", False).array() == ["ba"]


def test_no_strings_give_no_results():
    assert tf.string.string_split([], " ").shape.array() == [0, 0]
    assert tf.string.string_to_hash_bucket_fast([], 3).shape == (0,)
    assert tf.string.static_regex_replace([], "a", "b").shape == (0,)


@pytest.mark.parametrize(
    ("op", "arguments", "message"),
    [
        (tf.string.string_split, ([1], " "), "string_split: input"),
        (tf.string.string_split, ("a", " "), "input needs rank 1"),
        (tf.string.string_to_hash_bucket_fast, (["a"], 0), "num_buckets"),
        (tf.string.static_regex_replace, (["a"], "(", ""), "no regular expression"),
        (tf.string.static_regex_replace, (["a"], "a", "$'"), "rewrite cannot use"),
        (tf.string.static_regex_replace, (["a" * 99], r"(a|aa)+\1b|$c", ""), "took over 1 s"),
        (tf.string.static_regex_replace, (["a"], "((a{999}){999}){999}", ""), "repetitions"),
        (tf.string.string_n_grams, (["a"], [0, 2], "", [1], "", "", 0, False), "data_splits"),
        (tf.string.string_n_grams, (["a"], [0, 1], "", [2**20], "", "", -1, False), "limit"),
    ],
)
def test_bad_arguments_are_named(op, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        op(*arguments)
