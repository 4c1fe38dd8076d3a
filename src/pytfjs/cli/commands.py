"""The commands' arguments and help. Each imports its work only when it runs."""

from __future__ import annotations

from pathlib import Path

import click


@click.command()
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=Path)
@click.option("-k", "--top-k", type=click.IntRange(1), default=3, help="Classes to show.")
@click.option(
    "--range",
    "value_range",
    type=(float, float),
    metavar="LOW HIGH",
    help="What the model wants for black and for white, such as 0 1, -1 1 or 0 255.",
)
def predict(
    model: str, inputs: tuple[Path, ...], top_k: int, value_range: tuple[float, float] | None
) -> None:
    """Run a model on pictures and .npy files.

    Labels and the range of pixel values come from the metadata.json beside the model.

    \b
    Examples:
      pytfjs predict examples/digits examples/seven.png
      pytfjs predict mobilenet/model.json cat.jpg dog.jpg --range -1 1
    """
    from pytfjs.cli.predicting import predict_files

    predict_files(model, inputs, top_k, value_range)
