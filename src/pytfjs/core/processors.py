"""How much of the machine this process may use."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def thread_count() -> int:
    """How many threads the cpu backend uses. It is fixed at first use.

    That is `PYTFJS_THREADS`, or else `OMP_NUM_THREADS`, which Ray and joblib set for their workers,
    or else the processors that affinity and a container's quota allow.

    >>> tf.thread_count() > 0
    True
    """
    if chosen := os.environ.get("PYTFJS_THREADS"):
        if not chosen.isdecimal() or int(chosen) < 1:
            raise ValueError(f"PYTFJS_THREADS must be a positive whole number, got {chosen!r}")
        return int(chosen)
    if (granted := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(granted):
        return int(granted)
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no control group, or "max" for no quota
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(count or 1, math.ceil(quota / period))
    return count or 1
