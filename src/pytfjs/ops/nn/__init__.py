"""The ops that neural networks are built from, and those on images."""

from typing import TYPE_CHECKING

from pytfjs.ops.nn import composite, convolution, lrn, normalization, pooling, products, recurrent
from pytfjs.ops.nn import fused as fused
from pytfjs.ops.nn import image as image
from pytfjs.ops.nn import losses as losses
from pytfjs.ops.nn.convolution import *
from pytfjs.ops.nn.losses import Reduction as Reduction
from pytfjs.ops.nn.lrn import *
from pytfjs.ops.nn.normalization import *
from pytfjs.ops.nn.pooling import *
from pytfjs.ops.nn.products import *
from pytfjs.ops.nn.recurrent import *

# A type checker cannot work this list out, and follows the imports above instead.
if not TYPE_CHECKING:
    __all__ = ["Reduction", "fused", "image", "losses"]
    for _family in (convolution, lrn, normalization, pooling, products, recurrent):
        __all__ += _family.__all__
