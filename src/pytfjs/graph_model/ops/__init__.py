"""The graph ops. Most are one kernel, by the table; the later modules hold the exceptions."""

# isort: off
from pytfjs.graph_model.ops import tabled
from pytfjs.graph_model.ops import arrays, control, lists, networks, plumbing, random, tables
