"""Files and users spell one name in several ways: `leCunNormal`, `lecun_normal`, `LecunNormal`."""

import functools
import re
from collections.abc import Callable
from typing import Any, NoReturn

from pytfjs.core.dtypes import DType
from pytfjs.core.naming import missing_name


@functools.lru_cache(maxsize=1024)
def snake_case(name: str) -> str:
    """As Keras does it, so that `Conv2DTranspose` gives `conv2d_transpose`."""
    return re.sub(r"(?<=[^_])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def folded(name: str) -> str:
    return name.replace("_", "").lower()


def dtype_named(name: object) -> DType:
    """Ours for a dtype or a dtype policy of Keras. All floats are float32, and all ints int32."""
    text = name if isinstance(name, str) else ""
    if text.startswith(("int", "uint")):
        return "int32"
    return "bool" if text == "bool" else "string" if text == "string" else "float32"


def hinting(namespace: dict[str, Any]) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`, which answers a TF.js spelling with the Python one."""

    def missing(name: str) -> NoReturn:
        raise missing_name(f"tf.{namespace['__name__'].rpartition('.')[2]}", name, namespace)

    return missing
