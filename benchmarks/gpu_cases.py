"""What the contenders of gpu.py have in common: sizes, inputs, and the way to take turns."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np

LRN_SHAPES = [(128, 55, 55, 96), (128, 27, 27, 256), (128, 56, 56, 192)]
LRN_RADII = [2, 5]
LRN_OPTIONS = {"bias": 2.0, "alpha": 1e-4, "beta": 0.75}
MATMUL_SIDE = 4096
ROW_SHAPES = [(65536, 128), (8192, 1024), (4096, 8192), (1024, 32000), (8, 2**20)]
BATCHES = [1, 64]


def normal(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng().standard_normal(shape, np.float32)


def digits() -> tuple[np.ndarray, np.ndarray, int, int]:
    """Pictures and labels of MNIST's size, the batch size, and the steps of an epoch."""
    batch, steps = 64, 200
    labels = np.random.default_rng(0).integers(10, size=batch * steps)
    return normal((batch * steps, 28, 28, 1)), labels, batch, steps


class Turn:
    """Entering it waits until every contender is ready, and then until the GPU is free."""

    def __init__(self, context, contenders: int) -> None:
        self.alone, self._ready = context.Lock(), context.Barrier(contenders)
        self._has_waited = False

    def withdraw(self) -> None:
        """Let the others start, even if this contender has failed."""
        if not self._has_waited:
            self._has_waited = True
            self._ready.wait()

    def __enter__(self) -> None:
        self.withdraw()
        self.alone.acquire()

    def __exit__(self, *_: object) -> None:
        self.alone.release()

    @staticmethod
    def seconds(call: Callable, wait: Callable = lambda: None) -> float:
        """The median of five rounds of calls, each about 50 ms long, back to back."""

        def timed(count: int) -> float:
            wait()
            start = time.perf_counter()
            for _ in range(count):
                call()
            wait()
            return (time.perf_counter() - start) / count

        timed(2)
        count = max(round(0.05 / timed(2)), 1)
        return median(timed(count) for _ in range(5))
