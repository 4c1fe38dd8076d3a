"""Model files, weights and pictures."""

import typing as _typing

from pytfjs.core.naming import missing_name as _missing_name
from pytfjs.io.artifacts import ModelArtifacts
from pytfjs.io.bounds import limits
from pytfjs.io.handlers import http, with_save_handler
from pytfjs.io.memory import decode_weights, encode_weights, from_memory
from pytfjs.io.picture_encoding import encode_jpeg, encode_png
from pytfjs.io.pictures import (
    decode_bmp,
    decode_gif,
    decode_image,
    decode_jpeg,
    decode_png,
    read_picture,
)
from pytfjs.io.reading import load_weights, read_artifacts
from pytfjs.io.sources import Source
from pytfjs.io.writing import Target, write_artifacts

__all__ = [
    "ModelArtifacts",
    "Source",
    "Target",
    "decode_bmp",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "decode_weights",
    "encode_jpeg",
    "encode_png",
    "encode_weights",
    "from_memory",
    "http",
    "limits",
    "load_weights",
    "read_artifacts",
    "read_picture",
    "with_save_handler",
    "write_artifacts",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing_name(__name__, name, __all__)
