"""Creating tensors, mathematics on their elements, reductions and rearranging."""

import typing

from pytfjs.ops import namespaces
from pytfjs.ops.basic import methods, operators
from pytfjs.ops.basic.activations import *
from pytfjs.ops.basic.arithmetic import *
from pytfjs.ops.basic.blocks import *
from pytfjs.ops.basic.complex_numbers import *
from pytfjs.ops.basic.creation import *
from pytfjs.ops.basic.cumulative import *
from pytfjs.ops.basic.elementary import *
from pytfjs.ops.basic.gathering import *
from pytfjs.ops.basic.joining import *
from pytfjs.ops.basic.logic import *
from pytfjs.ops.basic.patterns import *
from pytfjs.ops.basic.reductions import *
from pytfjs.ops.basic.scattering import *
from pytfjs.ops.basic.shapes import *
from pytfjs.ops.basic.slicing import *
from pytfjs.ops.basic.sorting import *
from pytfjs.ops.basic.statistics import *
from pytfjs.ops.basic.trigonometry import *

if not typing.TYPE_CHECKING:
    __all__ = namespaces.imported_names(__name__)
