"""What surrounds the ops: memory, profiling, debugging, DLPack, and kernels of your own."""

import typing as _typing

from pytfjs.ops.tools import (
    buffers,
    calling,
    custom_backends,
    custom_gradients,
    custom_kernels,
    debugging,
    dlpack,
    lifetimes,
    profiling,
)
from pytfjs.ops.tools import language as language
from pytfjs.ops.tools.buffers import *
from pytfjs.ops.tools.calling import *
from pytfjs.ops.tools.custom_backends import *
from pytfjs.ops.tools.custom_gradients import *
from pytfjs.ops.tools.custom_kernels import *
from pytfjs.ops.tools.debugging import *
from pytfjs.ops.tools.dlpack import *
from pytfjs.ops.tools.lifetimes import *
from pytfjs.ops.tools.profiling import *

# A type checker cannot work this list out, and follows the imports above instead.
if not _typing.TYPE_CHECKING:
    __all__ = ["language"]
    for _family in (
        buffers,
        calling,
        custom_backends,
        custom_gradients,
        custom_kernels,
        debugging,
        dlpack,
        lifetimes,
        profiling,
    ):
        __all__ += _family.__all__
