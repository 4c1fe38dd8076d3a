"""The ops that neural networks are built from, and those on images."""

import typing

from pytfjs.ops import namespaces
from pytfjs.ops.nn import composite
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

if not typing.TYPE_CHECKING:
    __all__ = namespaces.imported_names(__name__, "fused", "image", "losses")
