"""Files and users spell one name in several ways: `leCunNormal`, `lecun_normal`, `LecunNormal`."""

import functools
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NoReturn

from pytfjs.core.dtypes import DType
from pytfjs.core.naming import missing_name

_last_numbers: Counter[str] = Counter()


@functools.lru_cache(maxsize=1024)
def snake_case(name: str) -> str:
    """As Keras does it, so that `Conv2DTranspose` gives `conv2d_transpose`."""
    return re.sub(r"(?<=[^_])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def folded(name: str) -> str:
    return name.replace("_", "").lower()


def claimed_name(name: Any, class_name: str) -> Any:
    """A new name if none is given. It differs from those of the layers made or loaded so far."""
    stem = snake_case(class_name)
    if not name:
        _last_numbers[stem] += 1
        return f"{stem}_{_last_numbers[stem]}"
    start, _, number = str(name).rpartition("_")
    if start == stem and number.isdecimal():
        _last_numbers[stem] = max(_last_numbers[stem], int(number[:9]))
    return name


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
