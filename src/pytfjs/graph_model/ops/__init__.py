"""The graph ops. Most are one kernel, by the table; the other modules hold the exceptions."""

# The table comes first, since some exceptions replace an entry of it.
from pytfjs.graph_model.ops import tabled

# isort: split
from pytfjs.graph_model.ops import (
    arithmetic,
    control,
    finding,
    lists,
    movement,
    networks,
    plumbing,
    random,
    tables,
)
