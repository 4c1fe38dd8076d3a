"""Users' values, to and from TensorFlow's types, which are more than tensors have."""

from __future__ import annotations

from typing import Any

import numpy as np

from pytfjs.backends.tensorflow.handles import NUMPY_TYPES
from pytfjs.core.backend import Backend
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray


def require_constant(value: Any) -> None:
    """A gradient that went silently missing would be worse than an error."""
    if Backend.tensors.is_differentiated(value):
        raise TypeError(
            "no gradient passes through TensorFlow's own ops: use tf.stop_gradient, or "
            "tf.register_kernel with tf.register_gradient"
        )


def as_array(value: Any, type: str = "") -> HostArray:
    """The values in one of TensorFlow's types. Without one, a NumPy array keeps its own."""
    require_constant(value)
    if type and type not in NUMPY_TYPES:
        raise TypeError(f"the values must be a {type} handle that an op gave")
    is_typed = isinstance(value, np.ndarray | np.generic)
    array = np.asarray(value if is_typed or type else Backend.tensors.convert(value))
    if array.dtype.kind not in "biufc":
        array = np.asarray(Backend.tensors.convert(value))
    wanted = NUMPY_TYPES[type] if type else array.dtype.newbyteorder("=")
    if array.dtype == wanted or not array.size:
        return array.astype(wanted, copy=False)
    if array.dtype.kind in "iu" and wanted.kind in "iu":
        for extreme in (int(array.min()), int(array.max())):
            if not np.iinfo(wanted).min <= extreme <= np.iinfo(wanted).max:
                raise ValueError(f"{extreme} does not fit {wanted}")
    elif wanted.kind == "O" or not np.can_cast(array.dtype, wanted, "same_kind"):
        given = DTYPE_OF_NUMPY.get(array.dtype, array.dtype)
        raise TypeError(f"the values must be {type}, got {given}")
    return array.astype(wanted)


def as_result(array: HostArray) -> Any:
    """Other widths become int32, float32 and complex64. An integer that does not fit raises."""
    return (
        Backend.tensors.wrap(array)
        if array.dtype in DTYPE_OF_NUMPY
        else Backend.tensors.convert(array)
    )
