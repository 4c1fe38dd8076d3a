"""Creating tensors, mathematics on their elements, reductions and rearranging."""

from pytfjs.engine.convert import as_tensor as tensor
from pytfjs.ops.basic import operators
from pytfjs.ops.basic.arithmetic import *
