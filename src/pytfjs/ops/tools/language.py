"""`tf.language`: what kernels are written in. A kernel says what each element of its result is."""

import typing

from pytfjs.compiler.language import *  # noqa: F403
from pytfjs.compiler.transcendental import erf as erf
from pytfjs.compiler.transcendental import exp as exp
from pytfjs.compiler.transcendental import expm1 as expm1
from pytfjs.compiler.transcendental import log as log
from pytfjs.compiler.transcendental import log1p as log1p
from pytfjs.compiler.transcendental import power as power
from pytfjs.compiler.transcendental import sigmoid as sigmoid
from pytfjs.compiler.transcendental import tanh as tanh
from pytfjs.compiler.trigonometry import atan2 as atan2
from pytfjs.compiler.trigonometry import cos as cos
from pytfjs.compiler.trigonometry import sin as sin
from pytfjs.compiler.trigonometry import tan as tan
from pytfjs.ops import namespaces

if not typing.TYPE_CHECKING:
    __all__ = namespaces.imported_names(__name__)
    namespaces.publish(__name__)
