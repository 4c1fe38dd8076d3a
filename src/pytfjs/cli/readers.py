"""From a file to the examples in it, in the form that a model takes."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import click
import numpy as np

import pytfjs as tf
from pytfjs.cli import tables
from pytfjs.cli.arrays import as_input, check_shape, load_arrays
from pytfjs.cli.files import File
from pytfjs.cli.messages import MISTAKES, explain
from pytfjs.cli.options import Options
from pytfjs.cli.outcomes import Array, Failure, Origin

# Also kinds that cannot be decoded, so that a folder's photos are reported and not passed over.
PICTURES = {".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".webp"}
PICTURES |= {".heic", ".heif", ".avif", ".tif", ".tiff"}
SOUNDS = {".wav", ".flac", ".ogg", ".mp3"}
TABLES = {".csv", ".tsv"}
ARRAYS = {".npy", ".npz"}


class Example(NamedTuple):
    origin: Origin
    # One for each input of the model. uint8 values are pixels, which are still to be scaled.
    inputs: Sequence[Array]
    # Whether they have a first axis of one, along which examples may be joined.
    is_row: bool = True


def is_picture_shape(shape: Sequence[int | None]) -> bool:
    """Whether one example has two axes and then channels, or channels first."""
    return len(shape) == 3 and bool({shape[0], shape[2]} & {1, 3, 4})


@dataclasses.dataclass(frozen=True)
class Reader:
    model: Any
    recipe: tf.models.Recipe
    options: Options

    @cached_property
    def pipeline(self) -> tf.models.Pipeline:
        # Ranking judges the labels, since it also serves several outputs and a lone sigmoid.
        return tf.models.Pipeline(self.model, dataclasses.replace(self.recipe, labels=()))

    @cached_property
    def shape(self) -> Sequence[int | None]:
        """That of one example for the first input."""
        return (self.model.inputs[0].shape or ())[1:]

    @cached_property
    def takes_text(self) -> bool:
        return bool(self.model.inputs[0].dtype == "string")

    @cached_property
    def takes_pictures(self) -> bool:
        return bool(self.recipe.value_range) or is_picture_shape(self.shape)

    @cached_property
    def _might_take_pictures(self) -> bool:
        """A matrix may be a grey picture, or a sequence."""
        return self.takes_pictures or (len(self.shape) == 2 and 1 not in self.shape)

    def reads_in_folders(self, file: File) -> bool:
        if file.suffix in PICTURES:
            return self._might_take_pictures
        if file.suffix in SOUNDS:
            return not (self.takes_pictures or self.takes_text)
        if file.suffix in TABLES:
            return not self.takes_pictures
        return file.suffix in ARRAYS or self.takes_text

    def check_options(self, files: Iterable[File]) -> None:
        """Stop at once for what would make every file of a kind fail."""
        kinds = {self._kind(file) for file in files}
        names = [port.name for port in self.model.inputs]
        if len(names) > 1 and kinds - {"arrays"}:
            raise click.UsageError(f"the model has the inputs {names}: give them in an .npz file")
        if "picture" in kinds and self._might_take_pictures:
            self._require_range()
        if self.options.columns and self.recipe.columns:
            raise click.UsageError("--columns does not apply: the model's side file names them")
        if "sound" in kinds and not self.options.sample_rate:
            raise click.UsageError("give the sample rate that the model expects: --sample-rate HZ")

    def _require_range(self) -> None:
        if not self.recipe.value_range:
            raise click.UsageError(
                "nothing says what the model expects for black and for white, and a wrong guess "
                "gives wrong answers: give --range 0 1, --range -1 1 or --range 0 255"
            )

    def _kind(self, file: File) -> str:
        """By its suffix, or else what the model takes."""
        kinds = {"picture": PICTURES, "sound": SOUNDS, "table": TABLES, "arrays": ARRAYS}
        for kind, suffixes in kinds.items():
            if file.suffix in suffixes:
                return kind
        if self.takes_text:
            return "text"
        return "picture" if self.takes_pictures else "table"

    def read(self, file: File) -> Iterable[Example | Failure]:
        """A picture is decoded now. Other files may be huge, and are read as they are iterated."""
        kind = self._kind(file)
        readers = {
            "picture": self._read_picture,
            "sound": self._read_sound,
            "table": self._read_table,
            "arrays": self._read_arrays,
            "text": self._read_text,
        }
        examples = _reporting(file, readers[kind])
        return list(examples) if kind == "picture" else examples

    def _read_picture(self, file: File) -> Iterator[Example]:
        if not self.recipe.value_range:
            raise ValueError(f"the model takes values of shape {list(self.shape)}, not pictures")
        picture: Any = file.path
        if self.options.size:
            picture = tf.io.read_picture(picture, self.options.size, 0, self.recipe.crop)
        yield Example(Origin(file), [self.pipeline.prepare(picture)[np.newaxis]])

    def _read_text(self, file: File) -> Iterator[Example]:
        lines = tf.data.text_lines(file.path, self.options.encoding)
        for row, text in enumerate(lines, 1) if self.options.lines else [(None, "\n".join(lines))]:
            if text := text.rstrip():
                yield Example(Origin(file, row), [self._as_row(np.array([text], object))])

    def _read_sound(self, file: File) -> Iterator[Example]:
        import soundfile
        import soxr

        try:
            with open(file.path, "rb") as stream:
                channels, rate = soundfile.read(stream, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"not a sound file that can be read: {error.error_string}") from None
        samples = channels.mean(axis=1)
        if rate != self.options.sample_rate:
            samples = soxr.resample(samples, rate, self.options.sample_rate)
        lengths = [size for size in self.shape if size != 1]
        if len(lengths) != 1:
            raise ValueError(f"the model takes values of shape {list(self.shape)}, not a waveform")
        length = lengths[0] or max(len(samples), 1)
        windows = np.pad(samples, (0, -len(samples) % length)).reshape(-1, length)
        for row, window in enumerate(windows):
            yield Example(Origin(file, row), [self._as_row(window)])

    def _read_table(self, file: File) -> Iterator[Example | Failure]:
        encode: Callable[[Any], Array]
        if self.recipe.columns:
            table = tables.described_table(file.path, self.options, self.recipe.columns)
            encode = self.pipeline.prepare
        else:
            table = tables.plain_table(file.path, self.options, self.shape, self.takes_text)
            encode = partial(tables.as_array, is_text=self.takes_text)
        table.column_names()  # a missing column is the file's fault, not each row's
        for row in table.rows():
            try:
                yield Example(Origin(file, row.line), [self._as_row(encode(table.parse(row)))])
            except ValueError as error:
                yield _failure(Origin(file, row.line), error)

    def _as_row(self, values: Array) -> Array:
        port = self.model.inputs[0]
        shape = [-1 if size is None else size for size in self.shape]
        return as_input(values.reshape(1, *shape), port)

    def _read_arrays(self, file: File) -> Iterator[Example]:
        ports = self.model.inputs
        arrays = load_arrays(file.path, [port.name for port in ports])
        pairs = list(zip(arrays, ports, strict=True))
        is_single = all(port.shape and x.ndim == len(port.shape) - 1 for x, port in pairs)
        if is_single:
            arrays = [x[np.newaxis] for x in arrays]
        for x, port in zip(arrays, ports, strict=True):
            check_shape(x, port, is_single)
        is_pixels = len(ports) == 1 and self.takes_pictures and arrays[0].dtype == np.uint8
        if is_pixels:
            self._require_range()

        def inputs(rows: Any) -> list[Array]:
            if is_pixels:
                # The pipeline takes pixels with their channels last, whatever the model does.
                is_channels_first = arrays[0].ndim == 4 and arrays[0].shape[-1] > 4
                return [np.moveaxis(arrays[0][rows], 1 if is_channels_first else -1, -1)]
            return [as_input(x[rows], port) for x, port in zip(arrays, ports, strict=True)]

        has_rows = all(port.shape and port.shape[0] in (None, 1) for port in ports)
        if is_single or not has_rows or len({len(x) for x in arrays}) > 1:
            yield Example(Origin(file), inputs(...), is_row=is_single)
        else:
            for row in range(len(arrays[0])):
                yield Example(Origin(file, row), inputs(slice(row, row + 1)))


def _reporting(
    file: File, read: Callable[[File], Iterator[Example | Failure]]
) -> Iterator[Example | Failure]:
    try:
        examples = read(file)
        yield next(examples, Failure(Origin(file), "it holds no examples"))
        yield from examples
    except MISTAKES as error:
        yield _failure(Origin(file), error)


def _failure(origin: Origin, error: Exception) -> Failure:
    if isinstance(error, OSError) and error.strerror:
        return Failure(origin, error.strerror)
    # The library names the function and the file, and the origin says all that is needed.
    start = rf"^(\w+: )?{re.escape(origin.file.path)}(, line {origin.row})?[:,]? "
    return Failure(origin, explain(ValueError(re.sub(start, "", str(error)))))
