"""Optimizers, callbacks and `fit`."""
