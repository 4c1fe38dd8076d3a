"""Creating tensors, mathematics on their elements, reductions and rearranging."""

from pytfjs.ops.basic import (
    activations,
    arithmetic,
    blocks,
    complex_numbers,
    creation,
    cumulative,
    elementary,
    gathering,
    joining,
    logic,
    methods,
    operators,
    patterns,
    reductions,
    scattering,
    shapes,
    slicing,
    sorting,
    statistics,
    trigonometry,
)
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

__all__ = []
__all__ += activations.__all__
__all__ += arithmetic.__all__
__all__ += blocks.__all__
__all__ += complex_numbers.__all__
__all__ += creation.__all__
__all__ += cumulative.__all__
__all__ += elementary.__all__
__all__ += gathering.__all__
__all__ += joining.__all__
__all__ += logic.__all__
__all__ += patterns.__all__
__all__ += reductions.__all__
__all__ += scattering.__all__
__all__ += shapes.__all__
__all__ += slicing.__all__
__all__ += sorting.__all__
__all__ += statistics.__all__
__all__ += trigonometry.__all__
