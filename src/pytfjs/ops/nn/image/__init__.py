"""`tf.image`: resizing, warping and recolouring images, and choosing among boxes."""

from pytfjs.ops.namespaces import publish
from pytfjs.ops.nn.image.color import grayscale_to_rgb, rgb_to_grayscale, threshold
from pytfjs.ops.nn.image.resize import resize_bilinear, resize_nearest_neighbor
from pytfjs.ops.nn.image.suppression import (
    non_max_suppression,
    non_max_suppression_padded,
    non_max_suppression_with_score,
)
from pytfjs.ops.nn.image.warping import (
    crop_and_resize,
    flip_left_right,
    rotate_with_offset,
    transform,
)

__all__ = [
    "crop_and_resize",
    "flip_left_right",
    "grayscale_to_rgb",
    "non_max_suppression",
    "non_max_suppression_padded",
    "non_max_suppression_with_score",
    "resize_bilinear",
    "resize_nearest_neighbor",
    "rgb_to_grayscale",
    "rotate_with_offset",
    "threshold",
    "transform",
]
publish(__name__)
