"""`tf.string`: splitting, joining, rewriting and hashing strings."""

from __future__ import annotations

from typing import NamedTuple

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.namespaces import publish
from pytfjs.ops.operands import Integers, as_indices, integer, integer_list

__all__ = ["static_regex_replace", "string_n_grams", "string_split", "string_to_hash_bucket_fast"]
publish(__name__)


class NGrams(NamedTuple):
    n_grams: Tensor
    n_grams_splits: Tensor


class SplitStrings(NamedTuple):
    indices: Tensor
    values: Tensor
    shape: Tensor


def _texts(op: str, **arguments: object) -> dict[str, object]:
    for name, value in arguments.items():
        if not isinstance(value, str | bytes):
            raise TypeError(f"{op}: {name} must be a string, got {value!r}")
    return arguments


def _as_strings(op: str, name: str, value: TensorLike) -> Tensor:
    try:
        return as_tensor(value, "string")
    except TypeError as error:
        raise TypeError(f"{op}: {name}: {error}") from None


def string_n_grams(
    data: TensorLike,
    data_splits: TensorLike,
    separator: str | bytes,
    n_gram_widths: Integers,
    left_pad: str | bytes,
    right_pad: str | bytes,
    pad_width: int,
    preserve_short_sequences: bool,
) -> NGrams:
    """Join each run of neighbouring strings, of each of the widths, within the rows of `data`.

    A row gets `pad_width` pads on each side: at most, and for -1, one less than the width. With
    `preserve_short_sequences`, a row that is too short for every width is joined whole.

    >>> grams = tf.string.string_n_grams(["a", "b"], [0, 2], " ", [2], "<", ">", -1, False)
    >>> grams.n_grams.array(), grams.n_grams_splits.array()
    (['< a', 'a b', 'b >'], [0, 3])
    """
    op = "string_n_grams"
    results = run_many(
        "StringNGrams",
        _as_strings(op, "data", data),
        as_indices(data_splits),
        **_texts(op, separator=separator, left_pad=left_pad, right_pad=right_pad),
        n_gram_widths=integer_list(op, "n_gram_widths", n_gram_widths),
        pad_width=integer(op, "pad_width", pad_width),
        preserve_short_sequences=bool(preserve_short_sequences),
    )
    return NGrams(*results)


def string_split(input: TensorLike, delimiter: TensorLike, skip_empty: bool = True) -> SplitStrings:
    """Split strings at each byte of `delimiter`, or into bytes if it is empty: a sparse tensor.

    >>> [t.array() for t in tf.string.string_split(["a b", "c"], " ")]
    [[[0, 0], [0, 1], [1, 0]], ['a', 'b', 'c'], [2, 2]]
    """
    texts = _as_strings("string_split", "input", input)
    separators = _as_strings("string_split", "delimiter", delimiter)
    return SplitStrings(*run_many("StringSplit", texts, separators, skip_empty=bool(skip_empty)))


def string_to_hash_bucket_fast(input: TensorLike, num_buckets: int) -> Tensor:
    """Each string's fingerprint modulo `num_buckets`, as in TensorFlow. It is not cryptographic.

    >>> tf.string.string_to_hash_bucket_fast(["a", "b", "d"], 10).array()
    [9, 2, 5]
    """
    op = "string_to_hash_bucket_fast"
    buckets = integer(op, "num_buckets", num_buckets)
    return run("StringToHashBucketFast", _as_strings(op, "input", input), num_buckets=buckets)


def static_regex_replace(
    input: TensorLike, pattern: str | bytes, rewrite: str | bytes, replace_global: bool = True
) -> Tensor:
    """Replace every match, or the first. Both patterns are in JavaScript's syntax.

    >>> tf.string.static_regex_replace(["1-2 3-4"], "([0-9])-([0-9])", "$2$1").array()
    ['21 43']
    """
    op = "static_regex_replace"
    return run(
        "StaticRegexReplace",
        _as_strings(op, "input", input),
        **_texts(op, pattern=pattern, rewrite=rewrite),
        replace_global=bool(replace_global),
    )
