"""A line for each epoch; before it, in a terminal or a notebook, a bar that redraws itself."""

from __future__ import annotations

import shutil
import sys
from datetime import timedelta
from time import perf_counter

from pytfjs.io.printing import printable
from pytfjs.train.logs import Logs, Tally

_BAR_WIDTH = 20
_REDRAW_SECONDS = 0.2


class Progress:
    """`verbose` is 0 for silence, 1 for all, and 2 for no bar."""

    def __init__(self, verbose: int, epochs: int, steps: int | None) -> None:
        self._verbose, self._epochs, self._steps = verbose, epochs, steps
        # A notebook's output is no terminal, but it honours a carriage return.
        self._is_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        is_terminal = sys.stdout is not None and sys.stdout.isatty()
        self._has_bar = verbose == 1 and (self._is_notebook or is_terminal)
        self._shown = 0
        self.begin(0)

    def begin(self, epoch: int) -> None:
        self._title = f"Epoch {epoch + 1:{len(str(self._epochs))}}/{self._epochs}"
        self._start = self._drawn = perf_counter()

    def advance(self, tally: Tally) -> None:
        if not self._has_bar or (now := perf_counter()) < self._drawn + _REDRAW_SECONDS:
            return
        self._drawn, done = now, tally.batches
        state = f"step {done}"
        if self._steps and done <= self._steps:
            left = timedelta(seconds=round((now - self._start) * (self._steps / done - 1)))
            bar = "=" * (_BAR_WIDTH * done // self._steps)
            state = f"[{bar:{_BAR_WIDTH}}] {done}/{self._steps}, {left} left"
        line = f"{self._title}  {state}  {formatted(tally.logs())}"
        # A line that wraps could not be overwritten.
        self._draw(line if self._is_notebook else line[: shutil.get_terminal_size().columns - 1])

    def end(self, steps: int, logs: Logs[float]) -> None:
        self._steps = steps
        self.clear()
        if self._verbose:
            seconds = perf_counter() - self._start
            work = f"{steps} step{'s' * (steps > 1)} in {seconds:.2f} s"
            print(f"{self._title}  {work}  {formatted(logs)}", flush=True)

    def clear(self) -> None:
        if self._shown:
            self._draw("")
            print(end="\r", flush=True)

    def _draw(self, line: str) -> None:
        print(f"\r{line:{self._shown}}", end="", flush=True)
        self._shown = len(line)


def formatted(logs: Logs[float]) -> str:
    return "  ".join(f"{printable(name)}={value:.4g}" for name, value in logs.items())
