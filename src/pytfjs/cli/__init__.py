"""The `pytfjs` command. It does its work through the public API."""

from __future__ import annotations

import io
import sys
import warnings
from typing import Any

import click

from pytfjs.cli.commands import COMMANDS
from pytfjs.cli.messages import MISTAKES, explain, explain_missing, note


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A terminal's encoding may lack the letters of a label.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                # They are meant for the user, who needs no line of our source with them.
                warnings.simplefilter("default", UserWarning)
                warnings.showwarning = lambda message, *place, **more: note(message)
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except ModuleNotFoundError as error:
            if advice := explain_missing(error.name):
                raise click.ClickException(advice) from error
            raise
        except MISTAKES as error:
            raise click.ClickException(explain(error)) from error


@click.group(
    "pytfjs",
    cls=_Commands,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pytfjs")
def main() -> None:
    """Run, inspect, time and convert TensorFlow.js models.

    A MODEL is a model.json, its folder, a zip or a URL.

    \b
    Examples:
      pytfjs predict my-model.zip photos/ -o labels.csv
      pytfjs inspect my-model/
      pytfjs convert my-model/ model.onnx
      pytfjs convert model.keras web-model/
    """
