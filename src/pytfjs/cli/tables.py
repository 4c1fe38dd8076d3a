"""The rows of a CSV file as a model's inputs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import pytfjs as tf
from pytfjs.cli.options import Options
from pytfjs.cli.outcomes import Array


def described_table(
    path: str, options: Options, columns: Sequence[tf.models.Column]
) -> tf.data.CSVDataset:
    """The columns that a side file names."""
    dtypes = {column.name: "string" if column.categories else "float32" for column in columns}
    table = _open(path, options, dtypes)
    # ml5.js orders named inputs as JavaScript ordered some keys, which few users know.
    if not table.has_header and not all(map(str.isdigit, dtypes)):
        raise ValueError(f"it needs a header that names the columns {', '.join(dtypes)}")
    return table


def plain_table(
    path: str, options: Options, shape: Sequence[int | None], is_text: bool
) -> tf.data.CSVDataset:
    """The columns that the user chose, or all, which must fill an input of this shape."""
    dtypes = dict.fromkeys(options.columns, "string" if is_text else "float32")
    table = _open(path, options, dtypes)
    names, width = table.column_names(), math.prod(size or 0 for size in shape)
    if width and len(names) != width:
        raise ValueError(
            f"the model takes {width} values, and there are {len(names)} columns, "
            f"{names!r:.200}; choose with --columns"
        )
    return table if dtypes or not is_text else _open(path, options, dict.fromkeys(names, "string"))


def as_array(cells: Mapping[str, Any], is_text: bool) -> Array:
    for name, cell in cells.items():
        if cell is None:
            raise ValueError(f"column {name!r} is empty")
        if isinstance(cell, str) and not is_text:
            raise ValueError(f"{cell!r:.60} in column {name!r} is not a number")
    return np.array(list(cells.values()), object if is_text else np.float64)


def _open(path: str, options: Options, dtypes: Mapping[str, str]) -> tf.data.CSVDataset:
    return tf.data.csv(
        path,
        column_configs={name: {"dtype": dtype} for name, dtype in dtypes.items()},
        configured_columns_only=bool(dtypes),
        has_header=options.has_header,
        delimiter=options.delimiter,
        decimal=options.decimal,
        skip_rows=options.skip_rows,
        encoding=options.encoding,
    )
