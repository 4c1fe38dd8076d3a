"""Finding the table in a CSV file: its separator, its header and its rows of text."""

from __future__ import annotations

import csv
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pytfjs.data.cells import MISSING, decimal_mark, is_number, number
from pytfjs.data.text import TextLineDataset

# The layout and the types of the columns are judged by this many lines.
SAMPLE = 200
# On a tie the first wins, since a comma may also be a decimal mark.
SEPARATORS = "\t;,|"
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table:
    def __init__(
        self,
        lines: TextLineDataset,
        delimiter: str | None,
        has_header: bool | None,
        skip_rows: int,
        decimal: str | None,
    ) -> None:
        self._lines, self._skipped_lines = lines, skip_rows
        self.delimiter = delimiter or _likeliest_separator(lines.skip(skip_rows).take(SAMPLE))
        sample = list(itertools.islice(self._records(), SAMPLE))
        if not sample:
            raise ValueError(f"{lines.name}: the file is empty")
        width = Counter(_filled_width(row) for row in sample).most_common(1)[0][0]
        # A title and details of the export are narrower than the table below them.
        start = next(n for n, row in enumerate(sample) if _filled_width(row) >= width)
        if has_header is None:
            has_header = self._is_header(sample[start], sample[start + 1 :])
        if has_header and start and any(map(is_number, sample[start].cells)):
            cause = "is wider than the rows above; if it is the header, pass skip_rows"
            raise self.error(sample[start].line, cause)
        self.header = sample[start] if has_header else None
        self._start = start + 1 if has_header else 0
        self.sample = sample[self._start :]
        self.width = _filled_width(self.header) if self.header else max(map(_filled_width, sample))
        self.decimal = decimal or self._decimal_mark()

    def rows(self) -> Iterator[Row]:
        last = None
        for row in self._body():
            if last:
                yield last
            last = row
        if last and not self._is_total(last):
            yield last

    def holds_numbers(self, column: int) -> bool:
        return _holds_numbers(self.sample, column)

    def is_empty(self, column: int) -> bool:
        return not _values(self.sample, column)

    def number(self, text: str) -> float:
        """Raises ValueError with a clause about the text."""
        value = number(text, self.decimal or ".")
        if self.decimal is None and (other := number(text, ",")) is not None:
            if value is not None and value != other and not math.isnan(value):
                raise ValueError(f"may be {value:g} or {other:g}; pass decimal='.' or ','")
            return other
        if value is None:
            raise ValueError("is not a number")
        return value

    def error(self, line: int, cause: str) -> ValueError:
        return ValueError(f"{self._lines.name}, line {line}: {cause}")

    def _records(self) -> Iterator[Row]:
        """The rows that hold anything."""
        lines: Iterable[str] = itertools.islice(self._lines.with_ends(), self._skipped_lines, None)
        if self.delimiter == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = self._skipped_lines + 1
        try:
            for cells in reader:
                if any(cells := [cell.strip() for cell in cells]):
                    yield Row(line, cells)
                line = self._skipped_lines + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"is not valid CSV; check its quotes ({error})") from None

    def _body(self) -> Iterator[Row]:
        for row in itertools.islice(self._records(), self._start, None):
            if len(row.cells) != self.width:
                if len(row.cells) < self.width or any(row.cells[self.width :]):
                    raise self.error(
                        row.line,
                        f"the table has {self.width} columns, separated by {self.delimiter!r}, "
                        f"but this row has {len(row.cells)}",
                    )
                del row.cells[self.width :]
            yield row

    def _is_header(self, first: Row, below: Sequence[Row]) -> bool:
        cells = first.cells[: _filled_width(first)]
        names = [cell for cell in cells if cell]
        if all(map(is_number, names)):
            # pandas heads unnamed columns with their positions.
            return len(names) > 2 and names == [str(position) for position in range(len(names))]
        above_numbers = [cell for n, cell in enumerate(cells) if _holds_numbers(below, n)]
        if above_numbers and all(map(is_number, above_numbers)):
            raise self.error(first.line, "may be a header or data; pass has_header=True or False")
        return True

    def _decimal_mark(self) -> str | None:
        columns = filter(self.holds_numbers, range(self.width))
        cells = [cell for column in columns for cell in _values(self.sample, column)]
        # Spreadsheets separate by semicolons where the decimal mark is a comma.
        may_be_comma = self.delimiter == ";" or any("," in cell for cell in cells)
        return decimal_mark(cells) or (None if may_be_comma else ".")

    def _is_total(self, last: Row) -> bool:
        """Whether it says that it is a total, and one of its numbers is its column's sum."""
        if not any(_TOTAL.fullmatch(cell) for cell in last.cells):
            return False
        mark = self.decimal or "."
        sums = [0.0] * self.width
        for row in itertools.takewhile(lambda row: row.line < last.line, self._body()):
            sums = [s + (number(cell, mark) or 0) for s, cell in zip(sums, row.cells, strict=True)]
        claims = (number(cell, mark) for cell in last.cells)
        return any(
            c and math.isclose(c, s, rel_tol=1e-3) for c, s in zip(claims, sums, strict=True)
        )


def _likeliest_separator(sample: Iterable[str]) -> str:
    # `csv.Sniffer` is misled by titles, decimal commas and single columns.
    lines = [line for line in sample if line.strip()]

    def agreement(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            widths.update(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        return sum(count for width, count in widths.most_common(1) if width > 1)

    best = max(SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _filled_width(row: Row) -> int:
    return max(position for position, cell in enumerate(row.cells, 1) if cell)


def _values(rows: Sequence[Row], column: int) -> list[str]:
    cells = (row.cells[column] for row in rows if column < len(row.cells))
    return [cell for cell in cells if cell.lower() not in MISSING]


def _holds_numbers(rows: Sequence[Row], column: int) -> bool:
    values = _values(rows, column)
    return bool(values) and 2 * sum(map(is_number, values)) >= len(values)
