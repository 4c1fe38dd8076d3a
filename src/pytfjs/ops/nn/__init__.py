"""The ops that neural networks are built from, and those on images."""

from pytfjs.ops.nn.lrn import *
