"""The ops that neural networks are built from, and those on images."""

from pytfjs.ops.nn import convolution, fused, image, lrn, normalization, pooling, products
from pytfjs.ops.nn.convolution import *
from pytfjs.ops.nn.lrn import *
from pytfjs.ops.nn.normalization import *
from pytfjs.ops.nn.pooling import *
from pytfjs.ops.nn.products import *

__all__ = ["fused", "image"]
__all__ += convolution.__all__
__all__ += lrn.__all__
__all__ += normalization.__all__
__all__ += pooling.__all__
__all__ += products.__all__
