"""Decoding pictures, through Pillow, which is imported on first use."""

from __future__ import annotations

import itertools
import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pytfjs.core.dtypes import HostArray
from pytfjs.engine.tensor import Tensor, from_host

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageCms import ImageCmsTransform

Encoded: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]

FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP")
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
# What Pillow raises for a damaged file.
_DAMAGE = (OSError, SyntaxError, ValueError, LookupError, struct.error)
_ORIENTATION_TAG = 0x0112
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def decode_image(
    content: Encoded, channels: int = 0, dtype: str = "int32", expand_animations: bool = True
) -> Tensor:
    """Decode a JPEG, PNG, GIF, BMP or WebP picture, given as bytes or as a path.

    The result is `[height, width, channels]`, from 0 to 255, and upright as a browser shows it.
    `channels` is 1 (grey), 3 (RGB), 4 (RGBA), or 0 for those of the file. A GIF has its frames on
    a first axis, unless `expand_animations` is false.

    >>> tf.io.decode_image(tf.io.encode_png([[[0], [200]]]), channels=3).array()
    [[[0, 0, 0], [200, 200, 200]]]
    """
    return _decode("decode_image", FORMATS, content, channels, dtype, expand_animations)


def decode_jpeg(contents: Encoded, channels: int = 0, ratio: int = 1) -> Tensor:
    """`decode_image` for JPEG only. A `ratio` of 2, 4 or 8 shrinks the picture as it is decoded."""
    if ratio not in (1, 2, 4, 8):
        raise ValueError(f"decode_jpeg: ratio must be 1, 2, 4 or 8, got {ratio!r}")
    _check_channels("decode_jpeg", channels)
    with _opened("decode_jpeg", ("JPEG",), contents) as picture:
        width, height = picture.size
        if min(width, height) >= ratio:
            picture.draft(None, (width // ratio, height // ratio))
            shrunk = _upright(picture)
        else:
            shrunk = _upright(picture).reduce(ratio)
        return from_host(_pixels(shrunk, channels).astype(np.int32))


def decode_png(contents: Encoded, channels: int = 0, dtype: str = "int32") -> Tensor:
    """`decode_image` for PNG only. Of 16-bit values, the upper 8 bits are kept."""
    return _decode("decode_png", ("PNG",), contents, channels, dtype)


def decode_bmp(contents: Encoded, channels: int = 0) -> Tensor:
    """`decode_image` for BMP only."""
    return _decode("decode_bmp", ("BMP",), contents, channels)


def decode_gif(contents: Encoded) -> Tensor:
    """The frames of a GIF, as `[frames, height, width, 3]`."""
    return _decode("decode_gif", ("GIF",), contents, 3)


def read_picture(
    source: Any, size: tuple[int, int] | None = None, channels: int = 3, crop: bool = False
) -> HostArray:
    """A picture as a uint8 array of `size`, (height, width). Fast, and safe to call on threads.

    `source` is a path, a binary file or its bytes, a Pillow image, or integers from 0 to 255. It is
    stretched to the size; with `crop`, it is scaled to cover it and its centre is taken. As on a
    browser's canvas, colours are sRGB, and what is fully transparent is black.

    >>> tf.io.read_picture(np.full([30, 40], 7), (1, 2)).tolist()
    [[[7, 7, 7], [7, 7, 7]]]
    """
    from PIL.Image import Image

    _check_channels("read_picture", channels)
    if size is not None and min(size) < 1:
        raise ValueError(f"read_picture: size must be a positive height and width, got {size}")
    if hasattr(source, "read"):
        source = source.read()
    if isinstance(source, bytes | bytearray | memoryview | str | os.PathLike):
        with _opened("read_picture", FORMATS, source) as picture:
            if size:
                # A JPEG decodes far faster at a fraction of its size. It may yet be turned.
                picture.draft(None, (max(size), max(size)))
            return _fitted(_upright(picture), size, channels, crop)
    # Pillow would clip floats and wide integers, which as an array are checked.
    if isinstance(source, Image) and source.mode not in ("F", "I"):
        return _fitted(_upright(source), size, channels, crop)
    return _fitted(as_picture("read_picture", source), size, channels, crop)


def as_picture(op: str, values: Any) -> Image:
    from PIL.Image import fromarray

    pixels = np.asarray(values)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    if pixels.ndim not in (2, 3) or pixels.shape[2:] > (4,) or not pixels.size:
        raise ValueError(
            f"{op}: a picture has shape [height, width, 1 to 4 channels], got {list(pixels.shape)}"
        )
    # Floats may run from 0 to 1 or from 0 to 255, and nothing tells which.
    if pixels.dtype.kind not in "iu":
        raise TypeError(f"{op}: a picture holds integers from 0 to 255, got {pixels.dtype} values")
    if pixels.dtype != np.uint8 and (pixels.min() < 0 or pixels.max() > 255):
        raise ValueError(
            f"{op}: a picture holds integers from 0 to 255, got {pixels.min()} to {pixels.max()}"
        )
    return fromarray(pixels.astype(np.uint8, copy=False))


def _decode(
    op: str,
    formats: tuple[str, ...],
    content: Encoded,
    channels: int,
    dtype: str = "int32",
    animated: bool = True,
) -> Tensor:
    _check_channels(op, channels)
    if dtype not in ("int32", "float32"):
        raise ValueError(f"{op}: dtype must be int32 or float32, got {dtype!r}")
    with _opened(op, formats, content) as picture:
        if picture.format != "GIF":
            pixels = _pixels(_upright(picture), channels)
        elif animated:
            pixels = np.stack([_pixels(frame, channels or 3) for frame in _frames(picture)])
        else:
            pixels = _pixels(picture, channels or 3)
    return from_host(pixels.astype(dtype))


def _check_channels(op: str, channels: int) -> None:
    if channels not in (0, *MODES):
        raise ValueError(f"{op}: channels must be 0, 1, 2, 3 or 4, got {channels!r}")


@contextmanager
def _opened(op: str, formats: tuple[str, ...], content: Encoded) -> Iterator[Image]:
    from PIL import Image, UnidentifiedImageError

    with (
        open(content, "rb") if isinstance(content, str | os.PathLike) else BytesIO(content) as file
    ):
        name = getattr(file, "name", "the content")
        try:
            yield Image.open(file, formats=formats)
        except UnidentifiedImageError:
            *others, last = formats
            kinds = f"{', '.join(others)} or {last}" if others else last
            raise ValueError(f"{op}: {name} is not a {kinds} picture") from None
        except (*_DAMAGE, Image.DecompressionBombError) as error:
            raise ValueError(f"{op}: {name} cannot be decoded: {error}") from error


def _frames(animation: Image) -> Iterator[Image]:
    from PIL import Image, ImageSequence

    for count, frame in enumerate(ImageSequence.Iterator(animation), 1):
        # Pillow bounds each frame, but a few bytes make another.
        if count * frame.width * frame.height > (Image.MAX_IMAGE_PIXELS or np.inf):
            raise ValueError("its frames hold more pixels than PIL.Image.MAX_IMAGE_PIXELS")
        yield frame


def _upright(picture: Image) -> Image:
    from PIL.Image import Transpose

    # `ImageOps.exif_transpose` also rewrites the EXIF block, and fails on some that cameras write.
    turn = _TURNS.get(picture.getexif().get(_ORIENTATION_TAG, 1))
    return picture.transpose(Transpose[turn]) if turn else picture


def _converted(picture: Image, channels: int) -> Image:
    from PIL.Image import fromarray

    if picture.mode.startswith("I;16"):
        # Pillow's own conversion clips at 255 where it should scale.
        picture = fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if not channels:
        channels = (1 if picture.mode in ("1", "L", "LA") else 3) + picture.has_transparency_data
    if "transparency" in picture.info:
        picture = picture.convert("RGBA")
    return picture if picture.mode == MODES[channels] else picture.convert(MODES[channels])


def _pixels(picture: Image, channels: int) -> HostArray:
    return np.atleast_3d(np.asarray(_converted(picture, channels)))


def _fitted(picture: Image, size: tuple[int, int] | None, channels: int, crop: bool) -> HostArray:
    from PIL.Image import Resampling

    profile = picture.info.get("icc_profile")
    if picture.has_transparency_data:
        channels = channels or len(_converted(picture, 0).mode)
        # Multiplying by alpha and dividing again removes the colours that nobody sees.
        picture = _converted(picture, 4).convert("RGBa").convert("RGBA")
    picture = _converted(picture, channels)
    if size is not None:
        height, width = size
        box = _centre(picture, width, height) if crop else None
        picture = picture.resize((width, height), Resampling.BILINEAR, box, reducing_gap=3)
    if profile and (to_srgb := _colour_transform(profile, picture.mode)):
        picture = to_srgb.apply(picture)
    return _pixels(picture, channels)


@lru_cache(maxsize=16)
def _colour_transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    """None for a profile that changes nothing, as most do, and for one that is unfit or damaged."""
    from PIL import Image, ImageCms

    try:
        to_srgb = ImageCms.buildTransform(
            BytesIO(profile), ImageCms.createProfile("sRGB"), mode, mode
        )
    except ImageCms.PyCMSError:
        return None
    colours = np.array([list(itertools.product(range(0, 256, 51), repeat=3))], np.uint8)
    probe = Image.fromarray(colours).convert(mode)
    change = np.asarray(to_srgb.apply(probe), int) - np.asarray(probe)
    return to_srgb if np.abs(change).max() > 1 else None


def _centre(picture: Image, width: int, height: int) -> tuple[float, float, float, float]:
    """The box to take, rounded as Teachable Machine rounds it: to whole pixels after scaling."""
    scale = max(width / picture.width, height / picture.height)

    def span(whole: int, wanted: int) -> tuple[float, float]:
        scaled = math.ceil(whole * scale)
        start = (scaled - wanted) // 2
        return start * whole / scaled, (start + wanted) * whole / scaled

    (left, right), (top, bottom) = span(picture.width, width), span(picture.height, height)
    return left, top, right, bottom
