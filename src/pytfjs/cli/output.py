"""Where the results of `predict` go, without harm to what is there."""

from __future__ import annotations

import itertools
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import click

import pytfjs as tf
from pytfjs.cli import writers
from pytfjs.cli.files import File
from pytfjs.cli.messages import note
from pytfjs.cli.options import Options
from pytfjs.cli.outcomes import Ranking, Result

_FORMATS = {".txt": "table", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".npz": "npz"}
_FORMATS |= {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", "": "pictures"}
_USUAL_TOP_K = 3


def output_format(options: Options) -> str:
    path = options.output
    if path is None:
        if options.format in ("npz", "pictures"):
            raise click.UsageError(f"--format {options.format} needs --output")
        return options.format or "table"
    form = options.format or _FORMATS.get("" if path.is_dir() else path.suffix.lower())
    if form is None:
        raise click.UsageError(
            "--output must end in .jsonl, .csv, .npz, .txt, .png or .jpg, or be a folder for "
            "pictures; for another name, give --format"
        )
    return form


def protect_inputs(options: Options, files: Sequence[File]) -> None:
    output = options.output
    if output is None or not output.exists():
        return
    paths = {file.path for file in files}
    if output.is_dir():
        inside, folders = output.resolve(), {os.path.dirname(path) for path in paths}
        clashes = any(Path(folder).resolve().is_relative_to(inside) for folder in folders)
    else:
        paths |= {str(path) for path in (options.model, options.labels) if path}
        clashes = any(os.path.exists(path) and output.samefile(path) for path in paths)
    if clashes:
        raise click.UsageError(f"--output {output} could overwrite the inputs")


class Output:
    def __init__(
        self, options: Options, form: str, recipe: tf.models.Recipe, files: Sequence[File]
    ) -> None:
        self._options, self._form, self._recipe, self._files = options, form, recipe, files
        self._stdout = sys.stdout  # before Ray takes it over

    def write(self, results: Iterator[Result]) -> None:
        """Without a result, nothing is written."""
        first = next(results, None)
        if first is None:
            return
        results = itertools.chain([first], results)
        if self._form == "npz":
            with self._opened() as stream:
                writers.write_npz(results, stream, self._recipe.labels)
        elif self._form in ("pictures", "png", "jpeg"):
            self._write_pictures(results)
        else:
            self._write_text(results)

    def _write_pictures(self, results: Iterator[Result]) -> None:
        value_range = self._options.output_range or self._recipe.value_range
        if value_range is None:
            raise click.UsageError("say what the outputs' black and white are: --output-range")
        if self._form == "pictures":
            assert self._options.output is not None
            writers.write_pictures(results, self._options.output, value_range)
        else:
            with self._opened() as stream:
                writers.write_picture(results, stream, self._form, value_range)

    def _write_text(self, results: Iterator[Result]) -> None:
        options, recipe, ranking = self._options, self._recipe, None
        if (options.top_k or recipe.labels) and not (options.raw or recipe.targets):
            ranking = Ranking(recipe.labels, options.top_k or _USUAL_TOP_K)
        # Excel takes a CSV file for UTF-8 only if it starts with the mark.
        with self._opened("utf-8-sig" if self._form == "csv" else "utf-8") as stream:
            if self._form == "table":
                writers.write_table(results, stream, ranking, self._files)
            elif self._form == "csv":
                writers.write_csv(results, stream, ranking)
            else:
                writers.write_json_lines(results, stream, ranking)

    @contextmanager
    def _opened(self, encoding: str | None = None) -> Iterator[IO[Any]]:
        """Text if there is an encoding. An earlier file stays until the new one is complete."""
        path, mode = self._options.output, "w" if encoding else "wb"
        if path is None:
            yield self._stdout
            return
        if path.exists() and not path.is_file():  # a pipe or a device is not to be replaced
            with path.open(mode, encoding=encoding) as stream:
                yield stream
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.partial")
        try:
            with partial.open(mode, encoding=encoding) as stream:
                with suppress(OSError):
                    shutil.copymode(path, partial)
                yield stream
            partial.replace(path)
        finally:
            if encoding and partial.exists() and partial.stat().st_size:
                note(f"the results so far are in {partial}")
            else:
                partial.unlink(missing_ok=True)
