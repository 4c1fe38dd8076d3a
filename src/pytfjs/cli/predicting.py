"""`pytfjs predict`: from the options to a job, and from its outcomes to the output."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pytfjs as tf
from pytfjs.cli.files import find_files
from pytfjs.cli.messages import counted, note
from pytfjs.cli.options import Options
from pytfjs.cli.outcomes import Failure, Outcome, Result
from pytfjs.cli.output import Output, output_format, protect_inputs
from pytfjs.cli.predictor import Predictor
from pytfjs.cli.progress import progress
from pytfjs.cli.readers import Reader, is_picture_shape


def run_job(options: Options) -> bool:
    """Whether every example gave a result."""
    form, reader = output_format(options), _reader(options)
    files, skipped = find_files(options.inputs, reader.reads_in_folders, options.output)
    if skipped:
        others = f"{counted(len(skipped), 'file')}, such as {skipped[0].name}"
        note(f"passed over what the model does not take: {others}")
    if not files:
        places = ", ".join(options.inputs)
        raise ValueError(f"found nothing in {places} for an input of shape {list(reader.shape)}")
    protect_inputs(options, files)
    reader.check_options(files)
    predictor = Predictor(reader, options.batch_size)
    if options.ray:
        from pytfjs.cli.cluster import run_on_ray

        outcomes = run_on_ray(predictor, files)
    else:
        outcomes = predictor(files)
    tally = _Tally()
    with progress(len(files)) as advance:
        Output(options, form, reader.recipe, files).write(tally.results_among(outcomes, advance))
    if options.output and tally.results:
        note(f"wrote {counted(tally.results, 'result')} to {options.output}")
    if tally.failures and (total := tally.results + tally.failures) > 1:
        note(f"{tally.failures} of {total} failed")
    return not tally.failures


def _reader(options: Options) -> Reader:
    artifacts = tf.io.read_artifacts(options.model)
    model, recipe = tf.load_model(artifacts), tf.models.recipe_of(artifacts)
    if not model.inputs:
        raise ValueError(f"{artifacts.name}: the model has no inputs")
    value_range, port = options.value_range or recipe.value_range, model.inputs[0]
    if not value_range and port.dtype == "int32" and is_picture_shape((port.shape or ())[1:]):
        value_range = (0, 255)  # whole numbers leave no other choice
    recipe = dataclasses.replace(
        recipe,
        value_range=value_range,
        crop=recipe.crop if options.crop is None else options.crop,
        labels=_labels_in(options.labels, options.encoding) if options.labels else recipe.labels,
    )
    return Reader(model, recipe, options)


def _labels_in(path: Path, encoding: str) -> tuple[str, ...]:
    labels = [line.strip() for line in tf.data.text_lines(path, encoding) if line.strip()]
    if not labels:
        raise ValueError(f"{path}: holds no labels")
    # Teachable Machine numbers the lines of its labels.txt.
    if all(label.startswith(f"{number} ") for number, label in enumerate(labels)):
        return tuple(label.split(" ", 1)[1] for label in labels)
    return tuple(labels)


class _Tally:
    results = failures = 0

    def results_among(
        self, outcomes: Iterable[Outcome], advance: Callable[[], None]
    ) -> Iterator[Result]:
        """Reports the failures as it meets them."""
        for _, group in itertools.groupby(outcomes, lambda outcome: outcome.origin.file):
            for outcome in group:
                if isinstance(outcome, Failure):
                    self.failures += 1
                    note(f"{outcome.origin}: {outcome.message}")
                else:
                    self.results += 1
                    yield outcome
            advance()
