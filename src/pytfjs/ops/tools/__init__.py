"""What surrounds the ops: memory, profiling, debugging, DLPack, and kernels of your own."""

import typing

from pytfjs.ops import namespaces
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

if not typing.TYPE_CHECKING:
    __all__ = namespaces.imported_names(__name__, "language")
