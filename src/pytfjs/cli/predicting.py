"""`pytfjs predict`: from the options to a job, and from its outcomes to the output."""

from __future__ import annotations

import dataclasses
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

import click

import pytfjs as tf
from pytfjs.cli import writers
from pytfjs.cli.files import File, find_files
from pytfjs.cli.messages import printable
from pytfjs.cli.outcomes import Failure, Outcome, Ranking, Result
from pytfjs.cli.predictor import Predictor
from pytfjs.cli.progress import progress
from pytfjs.cli.readers import Reader

_FORMATS = {".txt": "table", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".npz": "npz"}
_FORMATS |= {".png": "picture", ".jpg": "picture", ".jpeg": "picture", "": "pictures"}
_USUAL_TOP_K = 3


@dataclasses.dataclass
class Job:
    """The command's options, by the names that `commands.py` gives them."""

    model: str
    inputs: Sequence[str]
    output: Path | None
    format: str | None
    labels: Path | None
    top_k: int | None
    raw: bool
    value_range: tuple[float, float] | None
    output_range: tuple[float, float] | None
    size: tuple[int, int] | None
    crop: bool | None
    sample_rate: int | None
    lines: bool
    columns: str | None
    has_header: bool | None
    delimiter: str | None
    decimal: str | None
    skip_rows: int
    encoding: str
    batch_size: int | None
    ray: bool

    def run(self) -> bool:
        """Whether every example gave a result."""
        form, reader = self._output_format(), self._reader()
        files, skipped = find_files(self.inputs, reader.reads_in_folders, self.output)
        if skipped:
            _note(f"passed over {skipped} file(s) of kinds that the model does not take")
        if not files:
            raise ValueError(f"found nothing for the model in {', '.join(self.inputs)}")
        self._protect(files)
        reader.check_options(files)
        predictor = Predictor(reader, self.batch_size)
        if self.ray:
            from pytfjs.cli.cluster import run_on_ray
        outcomes = run_on_ray(predictor, files) if self.ray else predictor(files)
        tally = _Tally()
        with progress(len(files)) as advance:
            self._stdout = sys.stdout  # now that the bar has taken it over, and before Ray does
            results = tally.results_among(outcomes, advance)
            # An earlier output stays as it is until there is something to replace it with.
            for first in results:
                self._write(form, first, results, reader.recipe, files)
        if tally.failed and tally.total > 1:
            _note(f"{tally.failed} of {tally.total} failed")
        return not tally.failed

    def _output_format(self) -> str:
        if self.output is None:
            if self.format in ("npz", "pictures"):
                raise click.UsageError(f"--format {self.format} needs --output")
            return self.format or "table"
        form = self.format or _FORMATS.get("" if self.output.is_dir() else self._suffix)
        if form is None:
            raise click.UsageError(
                "--output must end in .jsonl, .csv, .npz, .txt, .png or .jpg, or be a folder for "
                "pictures; for another name, give --format"
            )
        return form

    @property
    def _suffix(self) -> str:
        return self.output.suffix.lower() if self.output else ""

    def _reader(self) -> Reader:
        artifacts = tf.io.read_artifacts(self.model)
        model, recipe = tf.load_model(artifacts), tf.models.recipe_of(artifacts)
        if not model.inputs:
            raise ValueError(f"{artifacts.name}: the model has no inputs")
        delimiter = "\t" if self.delimiter in (r"\t", "tab") else self.delimiter
        table = {"has_header": self.has_header, "decimal": self.decimal}
        table_options = {**table, "delimiter": delimiter, "skip_rows": self.skip_rows}
        columns = [name.strip() for name in self.columns.split(",")] if self.columns else []
        given = {"value_range": self.value_range, "crop": self.crop, "labels": self._labels()}
        changes: Any = {name: value for name, value in given.items() if value is not None}
        recipe = dataclasses.replace(recipe, **changes)
        options = (self.size, self.sample_rate, self.lines, columns, self.encoding, table_options)
        reader = Reader(model, recipe, *options)
        if reader.takes_pictures and not recipe.value_range and model.inputs[0].dtype == "int32":
            # Whole numbers leave no other choice.
            return Reader(model, dataclasses.replace(recipe, value_range=(0, 255)), *options)
        return reader

    def _labels(self) -> tuple[str, ...] | None:
        if self.labels is None:
            return None
        try:
            lines = self.labels.read_text(self.encoding).split("\n")
        except UnicodeDecodeError as error:
            raise ValueError(f"{self.labels}: not {error.encoding} text; give --encoding") from None
        labels = [line.strip() for line in lines if line.strip()]
        if not labels:
            raise ValueError(f"{self.labels}: holds no labels")
        # Teachable Machine numbers the lines of its labels.txt.
        if all(label.startswith(f"{number} ") for number, label in enumerate(labels)):
            return tuple(label.split(" ", 1)[1] for label in labels)
        return tuple(labels)

    def _protect(self, files: Sequence[File]) -> None:
        """Refuse an output that could replace an input."""
        if self.output is None or not self.output.exists():
            return
        paths = {file.path for file in files}
        if self.output.is_dir():
            inside = self.output.resolve()
            folders = {os.path.dirname(path) for path in paths}
            clashes = any(Path(folder).resolve().is_relative_to(inside) for folder in folders)
        else:
            paths |= {str(path) for path in (self.model, self.labels) if path}
            clashes = any(os.path.exists(path) and self.output.samefile(path) for path in paths)
        if clashes:
            raise click.UsageError(f"--output {self.output} could overwrite the inputs")

    def _write(
        self,
        form: str,
        first: Result,
        rest: Iterator[Result],
        recipe: tf.models.Recipe,
        files: Sequence[File],
    ) -> None:
        results = itertools.chain([first], rest)
        if form.startswith("picture"):
            assert self.output is not None
            value_range = self.output_range or recipe.value_range
            if value_range is None:
                raise click.UsageError("say what the outputs' black and white are: --output-range")
            writers.as_pixels(first.outputs, value_range)
            if form == "pictures":
                return writers.write_pictures(results, self.output, value_range)
            with self._opened("wb") as stream:
                return writers.write_picture(results, stream, self._suffix, value_range)
        if form == "npz":
            with self._opened("wb") as stream:
                return writers.write_npz(results, stream, recipe.labels)
        ranking = None
        if (self.top_k or recipe.labels) and not (self.raw or recipe.targets):
            ranking = Ranking(recipe.labels, self.top_k or _USUAL_TOP_K)
            ranking.best(first.outputs)
        # Excel takes a CSV file for UTF-8 only if it starts with the mark.
        with self._opened("w", "utf-8-sig" if form == "csv" else "utf-8") as stream:
            if form == "table":
                return writers.write_table(results, stream, ranking, files)
            write = writers.write_csv if form == "csv" else writers.write_json_lines
            return write(results, stream, ranking)

    def _opened(self, mode: str, encoding: str | None = None) -> AbstractContextManager[IO[Any]]:
        if self.output is None:
            return nullcontext(self._stdout)
        self.output.parent.mkdir(parents=True, exist_ok=True)
        return self.output.open(mode, encoding=encoding)


class _Tally:
    total = failed = 0

    def results_among(
        self, outcomes: Iterable[Outcome], advance: Callable[[], None]
    ) -> Iterator[Result]:
        """Reports the failures as it meets them."""
        for _, group in itertools.groupby(outcomes, lambda outcome: outcome.origin.file):
            for outcome in group:
                self.total += 1
                if isinstance(outcome, Failure):
                    self.failed += 1
                    _note(f"{outcome.origin}: {outcome.message}")
                else:
                    yield outcome
            advance()


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)
