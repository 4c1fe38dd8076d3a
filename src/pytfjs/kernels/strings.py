"""Kernels on strings, which are bytes."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import MAX_ELEMENTS, Spec, check_size
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.fingerprint import fingerprints
from pytfjs.kernels.partitions import require_array, require_splits, rows_and_columns, splits_of
from pytfjs.kernels.regex import replacer
from pytfjs.kernels.registration import host_kernel

Text = str | bytes

_SINGLE_BYTES = np.array([bytes([code]) for code in range(256)], object)


def _encoded(text: Text) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _decoded(text: Text) -> str:
    """Bytes that are no UTF-8 come back unchanged from `surrogateescape`."""
    return text if isinstance(text, str) else text.decode(errors="surrogateescape")


def _strings(items: Iterable[bytes]) -> HostArray:
    return np.fromiter(items, object)


def _bucket_spec(input: Spec, *, num_buckets: int) -> Spec:
    require_dtype("input", input, "string")
    if not 0 < num_buckets <= 2**31:
        raise ValueError(f"num_buckets must be from 1 to {2**31}, got {num_buckets}")
    return Spec(input.shape, "int32")


@host_kernel("StringToHashBucketFast", _bucket_spec)
def string_to_hash_bucket_fast(input: HostArray, *, num_buckets: int) -> HostArray:
    return (fingerprints(input.ravel().tolist()) % num_buckets).reshape(input.shape)


def _replaced_spec(x: Spec, **_: object) -> Spec:
    require_dtype("x", x, "string")
    return x


@host_kernel("StaticRegexReplace", _replaced_spec)
def static_regex_replace(
    x: HostArray, *, pattern: Text, rewrite: Text, replace_global: bool = True
) -> HostArray:
    replace = replacer(_decoded(pattern), _decoded(rewrite), replace_global)
    replaced = (replace(_decoded(text)) for text in x.flat)
    return _strings(text.encode(errors="surrogateescape") for text in replaced).reshape(x.shape)


@host_kernel("StringSplit")
def string_split(
    input: HostArray, delimiter: HostArray, *, skip_empty: bool = True
) -> list[HostArray]:
    require_array("input", input, "string", 1)
    require_array("delimiter", delimiter, "string", 0)
    texts, separators = input.tolist(), delimiter.item()
    if separators:
        unified = bytes.maketrans(separators, separators[:1] * len(separators))
        pieces = [text.translate(unified).split(separators[:1]) if text else () for text in texts]
        if skip_empty:
            pieces = [[*filter(None, row)] for row in pieces]
        values = _strings(chain.from_iterable(pieces))
    else:
        pieces, values = texts, _SINGLE_BYTES[np.frombuffer(b"".join(texts), np.uint8)]
    lengths = np.fromiter(map(len, pieces), np.int32, len(pieces))
    shape = np.array([len(texts), lengths.max(initial=0)], np.int32)
    return [np.stack(rows_and_columns(lengths), 1), values, shape]


@host_kernel("StringNGrams")
def string_n_grams(
    data: HostArray,
    data_splits: HostArray,
    *,
    separator: Text,
    n_gram_widths: tuple[int, ...],
    left_pad: Text,
    right_pad: Text,
    pad_width: int,
    preserve_short_sequences: bool,
) -> list[HostArray]:
    require_array("data", data, "string", 1)
    if data_splits.size:
        require_splits("data_splits", data_splits, data.size)
    if not all(1 <= width <= MAX_ELEMENTS for width in n_gram_widths):
        raise ValueError(f"n_gram_widths must be from 1 to {MAX_ELEMENTS}, got {n_gram_widths}")
    if not data.size or not data_splits.size:
        return [_strings(()), np.zeros(data_splits.size, np.int32)]
    lengths = np.diff(data_splits).astype(np.int64)
    tokens = np.concatenate([data, _strings(map(_encoded, (left_pad, right_pad)))])
    totals, owners, grams = np.zeros_like(lengths), [lengths[:0]], [data[:0]]

    def add_grams(counts: HostArray, width: int, padding: int) -> None:
        check_size((int(counts.sum()), width))
        rows, starts = rows_and_columns(counts)
        if rows.size:
            places = starts[:, None] + (np.arange(width) - padding)
            picks = np.where(places < lengths[rows, None], data_splits[rows, None] + places, -1)
            windows = tokens[np.where(places < 0, -2, picks)].tolist()
            grams.append(_strings(map(_encoded(separator).join, windows)))
            owners.append(rows)
            np.add(totals, counts, out=totals)

    for width in n_gram_widths:
        padding = width - 1 if pad_width < 0 else min(pad_width, width - 1)
        add_grams(np.maximum(lengths + 2 * padding - width + 1, 0), width, padding)
    if preserve_short_sequences:
        padding = max(pad_width, 0)
        for length in set(lengths[totals == 0].tolist()) - {0}:
            add_grams((lengths == length).astype(np.int64), length + 2 * padding, padding)
    by_row = np.argsort(np.concatenate(owners), kind="stable")
    return [np.concatenate(grams)[by_row], splits_of(totals)]
