"""Decoding and encoding pictures, through Pillow."""

from __future__ import annotations

import os
from io import BytesIO
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.engine.tensor import Tensor, from_host

if TYPE_CHECKING:
    from PIL.Image import Image

Encoded: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]

FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP")
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def decode_image(
    content: Encoded, channels: int = 0, dtype: str = "int32", expand_animations: bool = True
) -> Tensor:
    """Decode a JPEG, PNG, GIF, BMP or WebP picture, given as bytes or as a path.

    The result is `[height, width, channels]`, from 0 to 255, and upright as a browser shows it.
    `channels` is 1 (grey), 3 (RGB), 4 (RGBA), or 0 for those of the file. A GIF has its frames on
    a first axis, unless `expand_animations` is false.
    """
    return _decode("decode_image", FORMATS, content, channels, dtype, expand_animations)


def _decode(
    op: str,
    formats: tuple[str, ...],
    content: Encoded,
    channels: int,
    dtype: str = "int32",
    animated: bool = True,
) -> Tensor:
    from PIL import Image, ImageOps, ImageSequence

    if channels != 0 and channels not in MODES:
        raise ValueError(f"{op}: channels must be 0, 1, 2, 3 or 4, got {channels!r}")
    if dtype not in ("int32", "float32"):
        raise ValueError(f"{op}: dtype must be int32 or float32, got {dtype!r}")
    if isinstance(content, str | os.PathLike):
        name = os.fspath(content)
        with open(content, "rb") as file:
            content = file.read()
    else:
        name = "the content"
    try:
        with Image.open(BytesIO(content), formats=formats) as picture:
            if picture.format == "GIF":
                channels = channels or 3
            if picture.format == "GIF" and animated:
                pixels = np.stack([pixels_of(f, channels) for f in ImageSequence.Iterator(picture)])
            else:
                ImageOps.exif_transpose(picture, in_place=True)
                pixels = pixels_of(picture, channels)
    except Image.UnidentifiedImageError:
        raise ValueError(f"{op}: {name} is not a {' or '.join(formats)} picture") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{op}: {name} cannot be decoded: {error}") from error
    return from_host(pixels.astype(dtype))


def pixels_of(picture: Image, channels: int) -> HostArray:
    """A picture's values as uint8, `[height, width, channels]`; 0 channels means its own."""
    from PIL.Image import fromarray

    if picture.mode.startswith("I;16"):
        # Pillow's own conversion clips at 255 where it should scale.
        picture = fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if not channels:
        channels = (1 if picture.mode in ("1", "L", "LA") else 3) + picture.has_transparency_data
    if "transparency" in picture.info:
        picture = picture.convert("RGBA")
    pixels = np.asarray(picture.convert(MODES[channels]))
    return pixels.reshape(picture.height, picture.width, channels)
