"""`einsum` as matrix products: TF.js's own op multiplies out all terms, and takes few equations."""

from __future__ import annotations

import math
from typing import NamedTuple

from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.einsum import parse


class _Term(NamedTuple):
    """A tensor, and the letter of each of its axes."""

    tensor: Tensor
    letters: str

    def sizes(self, letters: str) -> tuple[int, ...]:
        return tuple(self.tensor.shape[self.letters.index(letter)] for letter in letters)

    def ordered(self, letters: str) -> Tensor:
        if letters == self.letters:
            return self.tensor
        return run("Transpose", self.tensor, perm=tuple(map(self.letters.index, letters)))

    def grouped(self, *groups: str) -> Tensor:
        """One axis for each group of letters."""
        shape = tuple(math.prod(self.sizes(group)) for group in groups)
        return run("Reshape", self.ordered("".join(groups)), shape=shape)


def as_products(*tensors: Tensor, equation: str) -> Tensor:
    parsed = parse(equation, tuple(x.shape for x in tensors))
    if any(len(set(letters)) < len(letters) for letters in parsed.inputs):
        raise ValueError(f"einsum {equation!r} cannot be saved, since it takes a diagonal")
    result, *terms = map(_Term, tensors, parsed.inputs)
    for position, term in enumerate(terms, 1):
        needed = parsed.output + "".join(later.letters for later in terms[position:])
        result = _product(result, term, needed)
    if spare := _without(result.letters, parsed.output):
        total = run("Sum", result.tensor, axis=tuple(map(result.letters.index, spare)))
        result = _Term(total, _without(result.letters, spare))
    return result.ordered(parsed.output)


def _product(a: _Term, b: _Term, needed: str) -> _Term:
    """It sums over the letters that both terms have, unless they are `needed` later."""
    left, right = _without(a.letters, b.letters), _without(b.letters, a.letters)
    summed = _without(a.letters, left + needed)
    batch = _without(a.letters, left + summed)
    matrices = run("BatchMatMul", a.grouped(batch, left, summed), b.grouped(batch, summed, right))
    batch_shape = map(max, a.sizes(batch), b.sizes(batch))
    shape = (*batch_shape, *a.sizes(left), *b.sizes(right))
    return _Term(run("Reshape", matrices, shape=shape), batch + left + right)


def _without(letters: str, others: str) -> str:
    return "".join(letter for letter in letters if letter not in others)
