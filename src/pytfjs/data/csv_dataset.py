"""The rows of a CSV file, as dicts of values."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

import numpy as np

from pytfjs.data.cells import MISSING, folded, is_number
from pytfjs.data.dataset import Dataset
from pytfjs.data.table import Row, Table
from pytfjs.data.text import ENCODING, TextLineDataset, TextSource

_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_DTYPES = (None, "float32", "int32", "bool", "string")


class ColumnConfig(TypedDict, total=False):
    dtype: str
    default: Any
    """For an empty cell, which is None otherwise."""
    required: bool
    is_label: bool


class _Column(NamedTuple):
    name: str
    position: int
    parse: Callable[[str], Any]
    config: ColumnConfig


class CSVDataset(Dataset[dict[str, Any]]):
    """The rows of a CSV file or URL, each a dict by column name, read as they are needed.

    If `column_configs` marks labels, a row is `{"xs": {...}, "ys": {...}}`. The delimiter, the
    header and the decimal mark are found from the first lines, unless they are given.
    """

    def __init__(
        self,
        source: TextSource,
        *,
        has_header: bool | None = None,
        column_names: Sequence[str] | None = None,
        column_configs: Mapping[str, ColumnConfig] | None = None,
        configured_columns_only: bool = False,
        delimiter: str | None = None,
        delim_whitespace: bool = False,
        decimal: str | None = None,
        skip_rows: int = 0,
        encoding: str = ENCODING,
    ) -> None:
        if delimiter is not None and (delim_whitespace or len(delimiter) != 1):
            raise ValueError("csv: delimiter must be one character, or left to delim_whitespace")
        if decimal not in (None, ".", ","):
            raise ValueError(f"csv: decimal must be '.' or ',', got {decimal!r}")
        self._configs = dict(column_configs or {})
        for name, config in self._configs.items():
            known = ColumnConfig.__annotations__.keys()
            if config.keys() - known or config.get("dtype") not in _DTYPES:
                raise ValueError(
                    f"csv: the config of column {name!r} may hold {', '.join(known)}, with a dtype "
                    f"of float32, int32, bool or string; got {config}"
                )
        self._lines = TextLineDataset(source, encoding)
        self._layout = (" " if delim_whitespace else delimiter, has_header, skip_rows, decimal)
        self._given_names, self._configured_only = column_names, configured_columns_only

    def column_names(self) -> list[str]:
        """Those of a row's values. Without a header or given names, they are "0", "1", ..."""
        return [column.name for column in self._columns]

    @property
    def has_header(self) -> bool:
        return self._table.header is not None

    def rows(self) -> Iterator[Row]:
        """The line number and the text of the cells of each row."""
        return self._table.rows()

    def parse(self, row: Row) -> dict[str, Any]:
        """The values of one of `rows`, by name; for going on after a row that is faulty."""
        columns, values = self._columns, {}
        self._table.check_width(row)
        for column in columns:
            text = row.cells[column.position]
            try:
                value = column.parse(text) if text else None
                values[column.name] = _default(column.config) if value is None else value
            except ValueError as error:
                cause = f"{text!r:.60} in column {column.name!r} {error}"
                raise self._table.error(row.line, cause) from None
        return values

    def __iter__(self) -> Iterator[dict[str, Any]]:
        labels = [column.name for column in self._columns if column.config.get("is_label")]
        for row in self.rows():
            values = self.parse(row)
            ys = {name: values.pop(name) for name in labels}
            yield {"xs": values, "ys": ys} if labels else values

    @cached_property
    def _table(self) -> Table:
        return Table(self._lines, *self._layout)

    @cached_property
    def _columns(self) -> list[_Column]:
        positions = self._positions()
        configured = self._configured_among(positions)
        columns = []
        for spelling in configured if self._configured_only else positions:
            name, position = configured.get(spelling, spelling), positions[spelling]
            config = self._configs.get(name, {})
            columns.append(_Column(name, position, self._parser(position, config), config))
        return columns

    def _positions(self) -> dict[str, int]:
        table = self._table
        line, names = table.header or (1, [str(position) for position in range(table.width)])
        names = names[: table.width]
        if self._given_names is not None:
            names = list(self._given_names)
            if len(names) < table.width or (table.header and len(names) > table.width):
                raise table.error(line, f"has {table.width} columns, but column_names {len(names)}")
            table.width = len(names)
        for position, name in enumerate(names):
            # pandas and R leave their first column, of row labels, unnamed.
            if not name and position and not table.is_empty(position):
                cause = f"column {position + 1} has no name; if the header is below, pass skip_rows"
                raise table.error(line, cause)
        for name, count in Counter(filter(None, names)).most_common(1):
            if count > 1:
                raise table.error(line, f"{count} columns are named {name!r}; pass column_names")
        return {name: position for position, name in enumerate(names) if name}

    def _configured_among(self, spellings: Collection[str]) -> dict[str, str]:
        """The name in `column_configs`, by the file's own spelling of it."""
        alike = defaultdict(list)
        for spelling in spellings:
            alike[folded(spelling)].append(spelling)
        configured = {}
        for name in self._configs:
            matches = [name] if name in spellings else alike[folded(name)]
            if len(matches) != 1:
                cause = f"no column {name!r} among {list(spellings)!r:.500}"
                raise ValueError(f"{self._lines.name}: {cause}")
            configured[matches[0]] = name
        return configured

    def _parser(self, position: int, config: ColumnConfig) -> Callable[[str], Any]:
        table, dtype = self._table, config.get("dtype")

        def real(text: str) -> float | None:
            try:
                return table.number(text)
            except ValueError as error:
                if text.lower() in MISSING:
                    return None
                if dtype or is_number(text):
                    raise
                raise ValueError(
                    f"{error}, unlike its neighbours; dtype 'string' keeps text"
                ) from None

        def whole(text: str) -> np.int32 | None:
            value = real(text)
            if value is not None and not -(2**31) <= value < 2**31:
                raise ValueError("does not fit int32")
            return None if value is None else np.int32(math.floor(value))

        if dtype is not None:
            parsers: dict[str, Callable[[str], Any]]
            parsers = {"float32": real, "int32": whole, "bool": _truth, "string": str}
            return parsers[dtype]
        if table.is_empty(position):
            return lambda text: real(text) if is_number(text) or text.lower() in MISSING else text
        return real if table.holds_numbers(position) else str


csv = CSVDataset


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise ValueError("is neither true nor false")
    return _TRUTH[text.lower()]


def _default(config: ColumnConfig) -> Any:
    if "default" in config:
        return np.int32(config["default"]) if config.get("dtype") == "int32" else config["default"]
    if config.get("required") or config.get("is_label"):
        raise ValueError("is no value, and the column is required")
    return None
