"""The commands' arguments and help. Each imports its work only when it runs, for a quick start."""

from __future__ import annotations

import codecs
import json
import math
import re
from pathlib import Path
from typing import Any

import click

import pytfjs as tf

_POSITIVE = click.IntRange(1)


def _set_backend(context: click.Context, option: click.Parameter, name: str | None) -> None:
    if name:
        tf.set_backend(name)


def _range(context: click.Context, option: click.Parameter, ends: Any) -> Any:
    if ends and (ends[0] == ends[1] or not all(map(math.isfinite, ends))):
        raise click.BadParameter("it needs two different numbers")
    return ends


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise click.BadParameter(str(error)) from None


def _columns(context: click.Context, option: click.Parameter, names: str | None) -> list[str]:
    return [name.strip() for name in names.split(",")] if names else []


def _delimiter(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    return "\t" if text in (r"\t", "tab") else text


def _shapes(context: click.Context, option: click.Parameter, entries: Any) -> dict[Any, Any]:
    """By an input's name, or by its position if it has none."""
    shapes = {}
    for position, entry in enumerate(entries):
        name, _, sizes = entry.rpartition("=")
        if not re.fullmatch(r"((\d+|\?)([,x](\d+|\?))*)?", sizes):
            raise click.BadParameter(f"{entry!r} is not like 1,224,224,3 or image=1,224,224,3")
        listed = re.findall(r"\d+|\?", sizes)
        shapes[name or position] = [None if size == "?" else int(size) for size in listed]
    return shapes


def _constants(context: click.Context, option: click.Parameter, entries: Any) -> dict[str, Any]:
    try:
        return {name: json.loads(text) for name, text in (e.rsplit("=", 1) for e in entries)}
    except ValueError:
        raise click.BadParameter("it must be like ratio=0.5 or sizes=[1,2]") from None


_backend = click.option(
    "--backend", metavar="NAME", callback=_set_backend, expose_value=False, help="Default: cpu."
)
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_shape = click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="[NAME=]1,224,224,3",
    callback=_shapes,
    help="An input's shape, where the model leaves sizes free. Repeat it for several inputs.",
)
_RANGE: dict[str, Any] = {"type": (float, float), "metavar": "LOW HIGH", "callback": _range}


@click.command(short_help="Run a model on pictures, sound, tables, text or arrays.")
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A .csv, .jsonl or .npz file; for a model that makes pictures, a folder or a .png.",
)
@click.option(
    "--format",
    type=click.Choice(["table", "jsonl", "csv", "npz", "pictures"]),
    help="Default: by the output's name, or else a table.",
)
@click.option("--labels", type=click.Path(path_type=Path), help="A text file with a label a line.")
@click.option("-k", "--top-k", type=_POSITIVE, metavar="K", help="Classes to give. Default: 3.")
@click.option("--raw", is_flag=True, help="Give the outputs' values, not ranked classes.")
@click.option("--range", "value_range", help="Pictures: what black and white become.", **_RANGE)
@click.option("--output-range", help="The same for the model's own. Default: --range.", **_RANGE)
@click.option(
    "--size", type=(_POSITIVE, _POSITIVE), metavar="HEIGHT WIDTH", help="Pictures: resize first."
)
@click.option("--crop/--stretch", default=None, help="Pictures: take the centre, or all of it.")
@click.option("--sample-rate", type=_POSITIVE, metavar="HZ", help="Sound: the model's rate.")
@click.option("--lines", is_flag=True, help="Text: each line is an example, not each file.")
@click.option("--columns", metavar="A,B,C", callback=_columns, help="Tables: which, in order.")
@click.option("--header/--no-header", "has_header", default=None, help="Tables: if in doubt.")
@click.option("--delimiter", metavar="CHAR", callback=_delimiter, help="Tables: if in doubt.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Tables: if in doubt.")
@click.option(
    "--skip-rows", type=click.IntRange(0), default=0, metavar="N", help="Tables: lines above."
)
@click.option("--encoding", default="utf-8-sig", callback=_encoding, help="Default: UTF-8.")
@click.option("--batch-size", type=_POSITIVE, metavar="N", help="Default: by the input's size.")
@_backend
@click.option("--ray", is_flag=True, help="Join the Ray cluster here, or at RAY_ADDRESS.")
def predict(**options: Any) -> None:
    """Run a model on files, folders and globs: pictures, sound, CSV, text, .npy or .npz.

    Labels, cropping and the range of pixel values come from the model's side files, as Teachable
    Machine and ml5.js write them, or from the options. A file that cannot be read is reported, the
    rest go on, and the exit status is 1.

    \b
    Examples:
      pytfjs predict my-model.zip photos/ -o labels.csv
      pytfjs predict mobilenet/ "shots/**/*.jpg" --range -1 1 --labels imagenet.txt -k 5
      pytfjs predict upscaler/ small/ --range 0 255 -o large/
      pytfjs predict prices/ houses.csv --columns rooms,area --format jsonl
    """
    from pytfjs.cli.options import Options
    from pytfjs.cli.predicting import run_job

    if not run_job(Options(**options)):
        raise SystemExit(1)


@click.command(short_help="Show a model's inputs, outputs, weights and ops.")
@click.argument("model")
@_as_json
def inspect(model: str, as_json: bool) -> None:
    """Show a model's inputs, outputs, parameters, quantisation and ops, and what is unsupported.

    \b
    Example:
      pytfjs inspect my-model/model.json
    """
    report = tf.models.inspect(model)
    click.echo(json.dumps(report.to_dict(), indent=2) if as_json else report)


@click.command(short_help="Time a model, and show where the time goes.")
@click.argument("model")
@_shape
@click.option("--batch-size", type=_POSITIVE, default=1, metavar="N", help="Default: 1.")
@click.option("--seconds", type=click.FloatRange(0), default=1.0, help="How long. Default: 1.")
@click.option("--kernels", type=click.IntRange(0), default=10, metavar="N", help="Default: 10.")
@_backend
@_as_json
def bench(model: str, kernels: int, as_json: bool, **options: Any) -> None:
    """Time a model on made-up inputs: latency, throughput and the slowest kernels.

    \b
    Examples:
      pytfjs bench my-model/
      pytfjs bench upscaler/ --shape 1,256,256,3 --backend cuda
    """
    from pytfjs.cli.timing import describe, measure

    figures = measure(model, **options)
    click.echo(json.dumps(figures, indent=2) if as_json else describe(figures, kernels))


@click.command(short_help="Convert to ONNX, to safetensors, or from Keras to TF.js.")
@click.argument("source")
@click.argument("target", type=click.Path(path_type=Path))
@click.option(
    "--quantize", type=click.Choice(["float16", "uint16", "uint8"]), help="TF.js: smaller weights."
)
@click.option("--shard-size", type=click.FloatRange(0), metavar="MIB", help="TF.js. Default: 4.")
@_shape
@click.option(
    "--constant",
    "constants",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_constants,
    help="ONNX: build an input's value in, as one that decides sizes or branches must be.",
)
def convert(**options: Any) -> None:
    """Convert a TF.js model, or a Keras .keras or .h5 file, to what TARGET's name says.

    \b
    Examples:
      pytfjs convert my-model/ model.onnx            checked under ONNX Runtime
      pytfjs convert my-model/ weights.safetensors
      pytfjs convert my-model/ small/ --quantize float16
      pytfjs convert model.keras web-model/          for the browser, without TensorFlow
    """
    from pytfjs.cli.converting import convert_model

    convert_model(**options)


@click.command(short_help="Show which backends work here, and how to get the rest.")
@click.option("--kernels", is_flag=True, help="Also list the kernels that each leaves to cpu.")
@_as_json
def backends(kernels: bool, as_json: bool) -> None:
    """Show which backends work here, and how to get the rest.

    \b
    Example:
      pytfjs backends
    """
    from pytfjs.cli.availability import describe, survey

    found = survey()
    click.echo(json.dumps(found, indent=2) if as_json else describe(found, kernels))


COMMANDS = [predict, inspect, bench, convert, backends]
