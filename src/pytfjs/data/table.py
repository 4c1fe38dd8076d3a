"""Finding the table in a CSV file: its separator, its header and its rows of text."""

from __future__ import annotations

import csv
import itertools
import math
import re
from collections import Counter, defaultdict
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
    """What is None among the arguments is found from the first rows."""

    def __init__(
        self,
        file: TextLineDataset,
        delimiter: str | None,
        has_header: bool | None,
        skip_rows: int,
        decimal: str | None,
    ) -> None:
        self._file, self._skipped_lines = file, skip_rows
        # One reading serves both, since the file may have to be downloaded.
        lines, first_lines = itertools.tee(self._lines())
        self.delimiter = delimiter or _likeliest_separator(itertools.islice(first_lines, SAMPLE))
        sample = list(itertools.islice(self._records(lines), SAMPLE))
        if not sample:
            raise ValueError(f"{file.name}: the file is empty")
        self.header, self._start = self._find_start(sample, has_header)
        self._sample = sample[self._start :]
        self.width = max(map(_filled_width, [self.header] if self.header else sample))
        self._decimal = decimal or self._decimal_mark()

    def rows(self) -> Iterator[Row]:
        """Those below the header, without a total at the end."""
        held = None
        for row in self._body():
            if held:
                yield held
            held = row if any(map(_TOTAL.fullmatch, row.cells)) else None
            if not held:
                yield row
        if held and not self._sums_up(held):
            yield held

    def check_width(self, row: Row) -> None:
        if len(row.cells) < self.width or any(row.cells[self.width :]):
            raise self.error(
                row.line,
                f"the table has {self.width} columns, separated by {self.delimiter!r}, "
                f"but this row has {len(row.cells)}",
            )

    def holds_numbers(self, column: int) -> bool:
        return _holds_numbers(self._sample, column)

    def is_empty(self, column: int) -> bool:
        return not _values(self._sample, column)

    def number(self, text: str) -> float:
        """Raises ValueError with a clause about the text."""
        value = number(text, self._decimal or ".")
        if self._decimal is None and (other := number(text, ",")) is not None:
            if value is not None and value != other and not math.isnan(value):
                raise ValueError(f"may be {value:g} or {other:g}; pass decimal='.' or ','")
            return other
        if value is None:
            raise ValueError("is not a number")
        return value

    def error(self, line: int, cause: str) -> ValueError:
        return ValueError(f"{self._file.name}, line {line}: {cause}")

    def _lines(self) -> Iterator[str]:
        return itertools.islice(self._file.with_ends(), self._skipped_lines, None)

    def _records(self, lines: Iterable[str]) -> Iterator[Row]:
        """The rows that hold anything."""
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
        return itertools.islice(self._records(self._lines()), self._start, None)

    def _find_start(self, sample: list[Row], has_header: bool | None) -> tuple[Row | None, int]:
        """The header, and how many rows come before the data."""
        if has_header is False:
            return None, 0
        width = Counter(map(_filled_width, sample)).most_common(1)[0][0]
        # A title and details of the export are narrower than the table below them.
        start = next(n for n, row in enumerate(sample) if _filled_width(row) >= width)
        above, first = sample[:start], sample[start]
        if not has_header and not self._is_header(first, sample[start + 1 :]):
            # Above two columns, a title may be the name of one that has decimal commas.
            return None, start if width > 2 and all(map(_is_title, above)) else 0
        if above and _may_be_data(first, above[-1], sample[start + 1 :]):
            cause = "is wider than the rows above; if it is the header, pass skip_rows"
            raise self.error(first.line, cause)
        return first, start + 1

    def _is_header(self, first: Row, below: Sequence[Row]) -> bool:
        cells = first.cells[: _filled_width(first)]
        filled = [cell for cell in cells if cell.lower() not in MISSING]
        numbers = list(filter(is_number, filled))
        # pandas heads unnamed columns with their positions, but data may count up too.
        are_positions = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
        if are_positions and not is_number(cells[0]) and _holds_numbers(below, 0):
            return True
        counts_up = are_positions and len(numbers) > 2
        if numbers == filled and not counts_up:
            return False
        if counts_up or any(is_number(c) and _holds_numbers(below, n) for n, c in enumerate(cells)):
            raise self.error(first.line, "may be a header or data; pass has_header=True or False")
        return True

    def _decimal_mark(self) -> str | None:
        columns = filter(self.holds_numbers, range(self.width))
        cells = [cell for column in columns for cell in _values(self._sample, column)]
        # Spreadsheets separate by semicolons where the decimal mark is a comma.
        may_be_comma = self.delimiter == ";" or any("," in cell for cell in cells)
        return decimal_mark(cells) or (None if may_be_comma else ".")

    def _sums_up(self, last: Row) -> bool:
        """Whether one of its numbers is the sum of its column."""
        mark = self._decimal or "."
        sums: defaultdict[int, float] = defaultdict(float)
        for row in itertools.takewhile(lambda row: row.line < last.line, self._body()):
            for column, cell in enumerate(row.cells):
                sums[column] += number(cell, mark) or 0
        claims = enumerate(number(cell, mark) for cell in last.cells)
        # The sum may be of values that were rounded afterwards.
        return any(claim and math.isclose(claim, sums[n], rel_tol=1e-3) for n, claim in claims)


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


def _may_be_data(row: Row, above: Row, below: Sequence[Row]) -> bool:
    """Whether the narrower row above may be the header, with a name missing."""
    if any(map(is_number, row.cells)):
        return True
    is_all_text = not any(_holds_numbers(below, column) for column in range(len(row.cells)))
    return is_all_text and above.line + 1 == row.line and not _is_title(above)


def _is_title(row: Row) -> bool:
    return _filled_width(row) == 1 and not is_number(row.cells[0])


def _values(rows: Sequence[Row], column: int) -> list[str]:
    cells = (row.cells[column] for row in rows if column < len(row.cells))
    return [cell for cell in cells if cell.lower() not in MISSING]


def _holds_numbers(rows: Sequence[Row], column: int) -> bool:
    values = _values(rows, column)
    return bool(values) and 2 * sum(map(is_number, values)) >= len(values)
