"""Sliding windows in plain NumPy, for any number of spatial axes."""

import numpy as np
from support import normal


def windows(x, size, strides, pad, dilations=1, fill=0.0):
    """What lies under each tap at each place, as [*taps, batch, *places, channels]."""
    rank = x.ndim - 2
    size, strides, dilations = (np.broadcast_to(v, rank) for v in (size, strides, dilations))
    image, spans = np.array(x.shape[1:-1]), (size - 1) * dilations + 1
    if pad == "same":
        total = np.maximum((-(-image // strides) - 1) * strides + spans - image, 0)
        pad = [(0, 0), *zip(total // 2, total - total // 2, strict=True), (0, 0)]
    elif not isinstance(pad, list):
        edge = 0 if pad == "valid" else pad
        pad = [(0, 0), *[(edge, edge)] * rank, (0, 0)]
    padded = np.pad(np.asarray(x, np.float64), pad, constant_values=fill)
    views = np.lib.stride_tricks.sliding_window_view(padded, spans, range(1, rank + 1))
    every = [slice(None, None, step) for step in (1, *strides, 1, *dilations)]
    return np.moveaxis(views[tuple(every)], range(-rank, 0), range(rank))


def convolution(x, filter, strides, pad, dilations=1):
    taps = range(filter.ndim - 2)
    under = windows(x, filter.shape[:-2], strides, pad, dilations)
    return np.tensordot(under, filter, ([*taps, -1], [*taps, -2]))


def depthwise_convolution(x, filter, strides, pad, dilations=1):
    under = windows(x, filter.shape[:2], strides, pad, dilations)
    y = np.einsum("ijbhwc,ijcm->bhwcm", under, filter)
    return y.reshape(*y.shape[:3], filter.shape[2] * filter.shape[3])


def pooling(kind, x, size, strides, pad, dilations=1):
    under = windows(x, size, strides, pad, dilations, fill=np.nan)
    return {"max": np.nanmax, "avg": np.nanmean}[kind](under, tuple(range(x.ndim - 2)))


def assert_transposes(linear, dy, actual, shape):
    """Check that `actual` is the transpose of a linear function, applied to `dy`."""
    assert actual.shape == shape
    for seed in range(3):
        probe = normal(*shape, seed=20 + seed)
        terms = actual.numpy().astype(float) * probe
        assert abs(terms.sum() - (linear(probe) * dy).sum()) <= 1e-5 * (np.linalg.norm(terms) + 1)


def distinct(*shape):
    """Values too far apart for a finite difference to change which is the largest."""
    order = np.argsort(normal(*shape), axis=None).reshape(shape)
    return (order - order.size / 2).astype(np.float32) / 8
