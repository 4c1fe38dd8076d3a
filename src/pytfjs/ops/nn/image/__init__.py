"""`tf.image`: resizing, warping and recolouring images, and choosing among boxes."""

from pytfjs.ops.nn.image.resize import resize_bilinear, resize_nearest_neighbor

__all__ = ["resize_bilinear", "resize_nearest_neighbor"]
