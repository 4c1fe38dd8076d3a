"""Layers that disturb their input during training, and do nothing otherwise."""

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.base import SameShape
from pytfjs.layers.options import Rate
from pytfjs.layers.serialization import built_in


@built_in
class Dropout(SameShape):
    rate: Rate

    def call(self, x: Tensor, training: bool) -> Tensor:
        return tf.dropout(x, self.rate) if training else x
