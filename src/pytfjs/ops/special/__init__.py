"""Random, spectral, linear-algebra, sparse, ragged and string ops, and the engine's tools."""

import typing as _typing

from pytfjs.ops.special import (
    buffers,
    calling,
    custom_backends,
    custom_gradients,
    custom_kernels,
    debugging,
    dlpack,
    lifetimes,
    profiling,
    ragged,
    random,
    seeding,
)
from pytfjs.ops.special import language as language
from pytfjs.ops.special import linalg as linalg
from pytfjs.ops.special import math as math
from pytfjs.ops.special import signal as signal
from pytfjs.ops.special import sparse as sparse
from pytfjs.ops.special import spectral as spectral
from pytfjs.ops.special import string as string
from pytfjs.ops.special.buffers import *
from pytfjs.ops.special.calling import *
from pytfjs.ops.special.custom_backends import *
from pytfjs.ops.special.custom_gradients import *
from pytfjs.ops.special.custom_kernels import *
from pytfjs.ops.special.debugging import *
from pytfjs.ops.special.dlpack import *
from pytfjs.ops.special.lifetimes import *
from pytfjs.ops.special.profiling import *
from pytfjs.ops.special.ragged import *
from pytfjs.ops.special.random import *
from pytfjs.ops.special.seeding import *
from pytfjs.ops.special.signal import cosine_window as cosine_window
from pytfjs.ops.special.signal import enclosing_power_of_two as enclosing_power_of_two
from pytfjs.ops.special.spectral import *

# Type checkers cannot add lists up, but without one they follow the imports.
if not _typing.TYPE_CHECKING:
    __all__ = ["language", "linalg", "math", "signal", "sparse", "spectral", "string"]
    __all__ += ["cosine_window", "enclosing_power_of_two"]
    __all__ += buffers.__all__
    __all__ += calling.__all__
    __all__ += custom_backends.__all__
    __all__ += custom_gradients.__all__
    __all__ += custom_kernels.__all__
    __all__ += debugging.__all__
    __all__ += dlpack.__all__
    __all__ += lifetimes.__all__
    __all__ += profiling.__all__
    __all__ += ragged.__all__
    __all__ += random.__all__
    __all__ += seeding.__all__
    __all__ += spectral.__all__
