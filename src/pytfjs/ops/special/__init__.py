"""Random, spectral, linear-algebra, sparse, ragged and string ops."""

import typing

from pytfjs.ops import namespaces
from pytfjs.ops.special import linalg as linalg
from pytfjs.ops.special import math as math
from pytfjs.ops.special import signal as signal
from pytfjs.ops.special import sparse as sparse
from pytfjs.ops.special import spectral as spectral
from pytfjs.ops.special import string as string
from pytfjs.ops.special.ragged import *
from pytfjs.ops.special.random import *
from pytfjs.ops.special.seeding import *
from pytfjs.ops.special.signal import cosine_window as cosine_window
from pytfjs.ops.special.signal import enclosing_power_of_two as enclosing_power_of_two
from pytfjs.ops.special.spectral import *

if not typing.TYPE_CHECKING:
    __all__ = namespaces.imported_names(
        __name__, "linalg", "math", "signal", "sparse", "spectral", "string"
    )
