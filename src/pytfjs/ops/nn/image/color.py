"""Between colour, grey, and black and white."""

from __future__ import annotations

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.ops import basic
from pytfjs.ops.operands import as_type

_LEVELS = 256


def _with_channels(op: str, image: TensorLike, *channels: int) -> Tensor:
    image = as_tensor(image)
    if image.rank < 2 or image.shape[-1] not in channels:
        raise ValueError(
            f"{op}: image needs rank 2 or more and {' or '.join(map(str, channels))} channels "
            f"on its last axis, got shape {list(image.shape)}"
        )
    return image


def _brightness(image: Tensor) -> Tensor:
    red, green, blue = basic.split(image, 3, -1)
    return 0.2989 * red + 0.587 * green + 0.114 * blue


def rgb_to_grayscale(image: TensorLike) -> Tensor:
    """One channel of brightness from red, green and blue, in the same dtype.

    >>> tf.image.rgb_to_grayscale([[0, 1000, 0]]).array()
    [[587.0]]
    """
    image = _with_channels("rgb_to_grayscale", image, 3)
    return as_type(_brightness(image), image.dtype)


def grayscale_to_rgb(image: TensorLike) -> Tensor:
    """Three copies of the only channel.

    >>> tf.image.grayscale_to_rgb([[7]]).array()
    [[7.0, 7.0, 7.0]]
    """
    image = _with_channels("grayscale_to_rgb", image, 1)
    return basic.broadcast_to(image, (*image.shape[:-1], 3))


def threshold(
    image: TensorLike, method: str = "binary", inverted: bool = False, thresh_value: float = 0.5
) -> Tensor:
    """An int32 image of one channel: 255 where an image of 0 to 255 is bright, and 0 elsewhere.

    With the method "binary", bright is above `thresh_value * 255`. With "otsu" it is above the
    level that best separates the image's pixels into two groups.

    >>> tf.image.threshold([[[10], [20], [60]]], "otsu").data().tolist()
    [0, 0, 255]
    """
    image = _with_channels("threshold", image, 1, 3)
    if image.rank != 3:
        raise ValueError(f"threshold: image needs rank 3, got shape {list(image.shape)}")
    if image.dtype not in ("float32", "int32"):
        raise TypeError(f"threshold: image must be float32 or int32, got {image.dtype}")
    if method not in ("binary", "otsu"):
        raise ValueError(f"threshold: method must be binary or otsu, got {method!r}")
    grey = _brightness(image) if image.shape[-1] == 3 else as_type(image, "float32")
    level = _otsu_level(grey) if method == "otsu" else as_tensor(thresh_value) * 255
    return as_type(grey <= level if inverted else grey > level, "int32") * 255


def _otsu_level(grey: Tensor) -> Tensor:
    """The level with the most variance between the pixels up to it and those above; or -1."""
    bins = as_type(basic.round(grey).clip_by_value(0, _LEVELS - 1), "int32").flatten()
    counts = as_type(basic.unsorted_segment_sum(basic.ones_like(bins), bins, _LEVELS), "float32")
    levels = basic.range(0, _LEVELS)

    def group(members: Tensor) -> tuple[Tensor, Tensor]:
        size = (members * counts).sum(1)
        return size, (members * counts * levels).sum(1) / basic.maximum(size, 1)

    is_dark = levels <= basic.range(-1, _LEVELS).expand_dims(1)
    (dark, dark_mean), (light, light_mean) = group(is_dark), group(~is_dark)
    return (dark * light * (dark_mean - light_mean).square()).argmax() - 1
