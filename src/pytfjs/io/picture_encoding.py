"""Encoding pictures, through Pillow."""

from __future__ import annotations

from io import BytesIO

from pytfjs.engine.convert import TensorLike
from pytfjs.io.pictures import as_picture

_JPEG_MODES = {"grayscale": "L", "rgb": "RGB"}
_INCHES_PER_UNIT = {"in": 1, "cm": 1 / 2.54}


def encode_png(image: TensorLike, compression: int = 1) -> bytes:
    """A PNG file of `[height, width, channels]` integers from 0 to 255.

    `compression` runs from 0 (none) to 9 (smallest); -1 is zlib's default.

    >>> tf.io.encode_png(np.zeros([2, 2, 3], np.uint8))[1:4]
    b'PNG'
    """
    if compression not in range(-1, 10):
        raise ValueError(f"encode_png: compression must be from -1 to 9, got {compression!r}")
    file = BytesIO()
    as_picture("encode_png", image).save(file, "PNG", compress_level=compression)
    return file.getvalue()


def encode_jpeg(
    image: TensorLike,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
) -> bytes:
    """A JPEG file of `[height, width, 1 or 3]` integers from 0 to 255.

    `format` is "grayscale" or "rgb", or empty to follow the channels.

    >>> tf.io.decode_jpeg(tf.io.encode_jpeg(np.full([1, 1, 1], 128))).array()
    [[[128]]]
    """
    picture = as_picture("encode_jpeg", image)
    if format and format not in _JPEG_MODES:
        raise ValueError(f"encode_jpeg: format must be grayscale or rgb, got {format!r}")
    if not format and picture.has_transparency_data:
        raise ValueError("encode_jpeg: JPEG has no alpha channel; format='rgb' drops it")
    if quality not in range(101):
        raise ValueError(f"encode_jpeg: quality must be from 0 to 100, got {quality!r}")
    if density_unit not in _INCHES_PER_UNIT:
        raise ValueError(f"encode_jpeg: density_unit must be in or cm, got {density_unit!r}")
    file = BytesIO()
    picture.convert(_JPEG_MODES.get(format, picture.mode)).save(
        file,
        "JPEG",
        quality=quality,
        progressive=progressive,
        optimize=optimize_size,
        subsampling="4:2:0" if chroma_downsampling else "4:4:4",
        dpi=[density / _INCHES_PER_UNIT[density_unit] for density in (x_density, y_density)],
        xmp=xmp_metadata.encode(),
    )
    return file.getvalue()
