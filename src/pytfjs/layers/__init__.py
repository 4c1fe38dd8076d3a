"""Layers, and the models built from them."""

from pytfjs.layers.catalog import (
    convolution,
    inputs,
    linear,
    merging,
    noise,
    nonlinear,
    normalization,
    pooling,
    reshaping,
)
from pytfjs.layers.stack import Sequential
