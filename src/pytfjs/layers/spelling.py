"""Files and users spell one name in several ways: `leCunNormal`, `lecun_normal`, `LecunNormal`."""

import functools
import re


@functools.lru_cache(maxsize=1024)
def snake_case(name: str) -> str:
    """As Keras does it, so that `Conv2DTranspose` gives `conv2d_transpose`."""
    return re.sub(r"(?<=[^_])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def folded(name: str) -> str:
    return name.replace("_", "").lower()
