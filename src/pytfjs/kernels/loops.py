"""The loop behind `tf.scan`."""

from __future__ import annotations

from pytfjs.compiler.language import Array, Index, compute, repeat
from pytfjs.compiler.lowering import inline_graph
from pytfjs.core.graph import Subgraph
from pytfjs.kernels.registration import kernel


@kernel("Scan")
def scan(
    *tensors: Array, body: Subgraph, carries: int, sequences: int, steps: int, reverse: bool
) -> list[Array]:
    """The tensors are the first carries, the sequences to slice, and what every step reads."""

    def row(sequence: Array, number: Index) -> Array:
        return compute(sequence.shape[1:], lambda *index: sequence[(number, *index)])

    def step(number: Index, states: list[Array]) -> tuple[list[Array], list[Array]]:
        rows = [row(sequence, number) for sequence in tensors[carries : carries + sequences]]
        results = inline_graph(body.graph, [*states, *rows, *tensors[carries + sequences :]])
        return results[:carries], results[carries:]

    finals, stacked = repeat(steps, tensors[:carries], step, reverse)
    return [*finals, *stacked]
