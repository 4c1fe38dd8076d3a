"""Random, spectral, linear-algebra, sparse, ragged and string ops, and the engine's tools."""

from pytfjs.ops.special import ragged, random, seeding, sparse, string
from pytfjs.ops.special.ragged import *
from pytfjs.ops.special.random import *
from pytfjs.ops.special.seeding import *

__all__ = ["sparse", "string"]
__all__ += ragged.__all__
__all__ += random.__all__
__all__ += seeding.__all__
