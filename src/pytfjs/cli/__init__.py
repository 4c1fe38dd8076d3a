"""The `pytfjs` command. It calls only the public API, and loads none of it for `--help`."""

from __future__ import annotations

from typing import Any

import click

from pytfjs.cli.commands import predict
from pytfjs.cli.messages import explain, mistakes


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except mistakes() as error:
            raise click.ClickException(explain(error)) from error


@click.group(
    "pytfjs",
    cls=_Commands,
    commands=[predict],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pytfjs")
def main() -> None:
    """Run TensorFlow.js models.

    \b
    Example:
      pytfjs predict my-model/ cat.jpg
    """
