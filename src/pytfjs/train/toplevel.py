"""The names of this package that are also `tf.name`."""

import pytfjs.train.callbacks as callbacks
import pytfjs.train.metrics as metrics
from pytfjs.train.callback import Callback, CallbackList, CustomCallback, History
from pytfjs.train.callbacks import EarlyStopping
from pytfjs.train.optimizer import Optimizer
from pytfjs.train.optimizers import (
    AdadeltaOptimizer,
    AdagradOptimizer,
    AdamaxOptimizer,
    AdamOptimizer,
    AdamWOptimizer,
    MomentumOptimizer,
    RMSPropOptimizer,
    SGDOptimizer,
)

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "AdamWOptimizer",
    "AdamaxOptimizer",
    "Callback",
    "CallbackList",
    "CustomCallback",
    "EarlyStopping",
    "History",
    "MomentumOptimizer",
    "Optimizer",
    "RMSPropOptimizer",
    "SGDOptimizer",
    "callbacks",
    "metrics",
]
