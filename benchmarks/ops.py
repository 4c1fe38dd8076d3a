"""Time each family of ops, eager and under `jit`, beside NumPy and PyTorch.

With few cores, set OPENBLAS_THREAD_TIMEOUT=20, or NumPy's idle threads spin while the others run.
"""

import argparse
import inspect
import math
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median

import numpy as np
import torch

import pytfjs as tf

SHAPES = {"small": (5, 7), "large": (1021, 1031)}
F = torch.nn.functional


def add_at(sums, ids, rows):
    np.add.at(sums, ids, rows)
    return sums


def numpy_topk(x, k):
    part = np.argpartition(-x, k - 1)[..., :k]
    return np.take_along_axis(part, np.argsort(-np.take_along_axis(x, part, -1)), -1)


def nchw(images):
    """PyTorch's order of axes over the same memory, which is its fast channels-last format."""
    return images.permute(0, 3, 1, 2)


def numpy_softmax(x):
    weights = np.exp(x - x.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


# The same work in pytfjs, NumPy and PyTorch. One that is `...` or left out is spelled as in pytfjs.
# They take the fields of `inputs`, by name.
CASES: dict[str, tuple[Callable | None, ...]] = {
    "add": (lambda x, y: x + y,),
    "add a row": (lambda x, row: x + row,),
    "times a number": (lambda x: x * 2,),
    "chain of five": (lambda x, y: (x * y + 1) * x - y / 3,),
    "int32 //": (lambda whole: whole // 7,),
    "mod": (lambda x, positive: x % positive,),
    "pow": (lambda positive, y: positive**y,),
    "exp": (lambda x: x.exp(), lambda x: np.exp(x)),
    "log": (lambda positive: positive.log(), lambda positive: np.log(positive)),
    "tanh": (lambda x: x.tanh(), lambda x: np.tanh(x)),
    "sigmoid": (lambda x: x.sigmoid(), lambda x: 1 / (1 + np.exp(-x))),
    "erf": (lambda x: x.erf(), None),
    "sin": (lambda x: x.sin(), lambda x: np.sin(x)),
    "atan2": (lambda x, y: x.atan2(y), lambda x, y: np.arctan2(x, y)),
    "relu": (lambda x: x.relu(), lambda x: np.maximum(x, 0)),
    "softplus": (lambda x: x.softplus(), lambda x: np.logaddexp(x, 0), lambda x: F.softplus(x)),
    "where": (
        lambda x, y: tf.where(x > y, x, y),
        lambda x, y: np.where(x > y, x, y),
        lambda x, y: torch.where(x > y, x, y),
    ),
    "cast": (lambda x: x.to_int(), lambda x: x.astype(np.int32), lambda x: x.int()),
    "sum": (lambda x: x.sum(),),
    "sum of rows": (lambda x: x.sum(1),),
    "sum of columns": (lambda x: x.sum(0),),
    "sum of pixels": (lambda pixels: pixels.sum(0),),
    "sum of channels": (lambda pixels: pixels.sum(1),),
    "max of rows": (lambda x: x.max(1), ..., lambda x: x.amax(1)),
    "argmax": (lambda flat: flat.argmax(),),
    "argmax of rows": (lambda x: x.argmax(1),),
    "argmax of columns": (lambda x: x.argmax(0),),
    "moments": (lambda x: tf.moments(x, 1), lambda x: x.var(1), lambda x: torch.var_mean(x, 1)),
    "logsumexp": (lambda x: x.logsumexp(1), None),
    "cumsum": (lambda flat: flat.cumsum(0),),
    "cumsum of rows": (lambda x: x.cumsum(1),),
    "cumsum of columns": (lambda x: x.cumsum(0),),
    "zeros": (
        lambda x: x.zeros_like(),
        lambda x: np.full_like(x, 0),
        lambda x: torch.zeros_like(x),
    ),
    "transpose": (lambda x: x.transpose(), lambda x: x.T.copy(), lambda x: x.T.contiguous()),
    "transpose pixels": (
        lambda pixels: pixels.transpose(),
        lambda pixels: pixels.T.copy(),
        lambda pixels: pixels.T.contiguous(),
    ),
    "slice": (
        lambda x: x[1:, 2:-1],
        lambda x: x[1:, 2:-1].copy(),
        lambda x: x[1:, 2:-1].contiguous(),
    ),
    "slice channels": (
        lambda pixels: pixels[:, :2],
        lambda pixels: pixels[:, :2].copy(),
        lambda pixels: pixels[:, :2].contiguous(),
    ),
    "reverse": (lambda x: x.reverse(1), lambda x: x[:, ::-1].copy(), lambda x: x.flip(1)),
    "concat": (
        lambda x, y: tf.concat([x, y], 1),
        lambda x, y: np.concat([x, y], 1),
        lambda x, y: torch.cat([x, y], 1),
    ),
    "stack": (
        lambda x, y: tf.stack([x, y], 2),
        lambda x, y: np.stack([x, y], 2),
        lambda x, y: torch.stack([x, y], 2),
    ),
    "tile": (lambda x: x.tile([1, 2]), lambda x: np.tile(x, [1, 2])),
    "pad": (lambda x: x.pad([[1, 1], [1, 1]]), lambda x: np.pad(x, 1), lambda x: F.pad(x, [1] * 4)),
    "mirror_pad": (
        lambda x: x.mirror_pad([[1, 1], [1, 1]], "reflect"),
        lambda x: np.pad(x, 1, "reflect"),
        lambda x: F.pad(x[None], [1] * 4, "reflect"),
    ),
    "gather rows": (
        lambda x, ids: x.gather(ids),
        lambda x, ids: x.take(ids, 0),
        lambda x, ids: x.index_select(0, ids),
    ),
    "gather columns": (
        lambda x, ids: x.gather(ids, 1),
        lambda x, ids: x.take(ids, 1),
        lambda x, ids: x.index_select(1, ids),
    ),
    "segment sum": (
        lambda x, ids: x.unsorted_segment_sum(ids, len(x)),
        lambda x, ids: add_at(np.zeros_like(x), ids, x),
        lambda x, ids: torch.zeros_like(x).index_add_(0, ids, x),
    ),
    "bincount": (
        lambda whole: tf.bincount(whole, [], 256),
        lambda whole: np.bincount(whole),
        lambda whole: whole.bincount(),
    ),
    "one_hot": (
        lambda ids: ids.one_hot(len(ids)),
        lambda ids: np.eye(len(ids), dtype=np.int32)[ids],
        lambda ids: F.one_hot(ids.long(), len(ids)),
    ),
    "topk 100": (
        lambda flat: flat.topk(min(100, len(flat))),
        lambda flat: numpy_topk(flat, min(100, len(flat))),
    ),
    "topk 5 of rows": (lambda x: x.topk(5), lambda x: numpy_topk(x, 5)),
    "topk all": (lambda flat: flat.topk(len(flat)), lambda flat: flat.argsort(kind="stable")),
    "search_sorted": (
        lambda rising, flat: tf.search_sorted(rising, flat),
        lambda rising, flat: rising.searchsorted(flat),
        lambda rising, flat: torch.searchsorted(rising, flat),
    ),
    "boolean mask": (lambda x: x[x > 1],),
    "unique": (
        lambda whole: whole.unique(),
        lambda whole: np.unique(whole, return_inverse=True),
        lambda whole: whole.unique(return_inverse=True),
    ),
    "matmul square": (lambda square: square @ square,),
    "matmul odd": (lambda x, tall: x @ tall,),
    "matmul transposed": (lambda x, y: x.matmul(y, False, True), *[lambda x, y: x @ y.T] * 2),
    "matmul thin": (lambda x, thin: x @ thin,),
    "matmul few rows": (lambda wide, tall: wide @ tall,),
    "matmul short sums": (lambda thin, wide: thin @ wide,),
    "matmul by a vector": (lambda x, row: x @ row,),
    "matmul of a vector": (lambda row, tall: row @ tall,),
    "matmul batched": (lambda stack: stack @ stack,),
    "softmax": (lambda x: x.softmax(), lambda x: numpy_softmax(x), lambda x: x.softmax(1)),
    "conv2d 3x3": (
        lambda images, taps: images.conv2d(taps, 1, "same"),
        None,
        lambda images, taps: F.conv2d(nchw(images), taps.permute(3, 2, 0, 1), padding=1),
    ),
    "conv2d stride 2": (
        lambda images, taps: images.conv2d(taps, 2, 1),
        None,
        lambda images, taps: F.conv2d(nchw(images), taps.permute(3, 2, 0, 1), None, 2, 1),
    ),
    "depthwise_conv2d": (
        lambda images, single: images.depthwise_conv2d(single, 1, "same"),
        None,
        lambda images, single: F.conv2d(
            nchw(images), single.permute(2, 3, 0, 1), padding=1, groups=images.shape[-1]
        ),
    ),
    "max_pool": (
        lambda images: images.max_pool(3, 2, "valid"),
        None,
        lambda images: F.max_pool2d(nchw(images), 3, 2),
    ),
    "avg_pool": (
        lambda images: images.avg_pool(3, 1, "same"),
        None,
        lambda images: F.avg_pool2d(nchw(images), 3, 1, 1, count_include_pad=False),
    ),
    "resize features": (
        lambda images: images.resize_bilinear([99, 99], True),
        None,
        lambda images: F.interpolate(nchw(images), 99, mode="bilinear", align_corners=True),
    ),
    "resize a photo": (
        lambda photo: photo.resize_bilinear([224, 224], True),
        None,
        lambda photo: F.interpolate(nchw(photo), 224, mode="bilinear", align_corners=True),
    ),
    "resize nearest": (
        lambda photo: photo.resize_nearest_neighbor([224, 224]),
        None,
        lambda photo: F.interpolate(nchw(photo), 224),
    ),
}


def inputs(shape: tuple[int, int]) -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    x, y = random.standard_normal((2, *shape), np.float32)
    rows, columns = shape
    side, channels = max(rows // 18, 4), max(rows // 16, 2)
    normal = partial(random.standard_normal, dtype=np.float32)
    return {
        "square": normal((2 ** round(math.log2(rows)),) * 2),
        "tall": normal((columns, rows)),
        "thin": normal((columns, 8)),
        "wide": normal((8, columns)),
        "stack": normal((channels, side, side)),
        "images": normal((4, side, side, channels + 1)),
        "taps": normal((3, 3, channels + 1, channels + 1)),
        "single": normal((3, 3, channels + 1, 1)),
        "photo": normal((1, rows, columns, 3)),
        "x": x,
        "y": y,
        "positive": abs(x) + 0.5,
        "flat": x.ravel(),
        "pixels": x.ravel()[: x.size // 3 * 3].reshape(-1, 3),
        "row": y[0],
        "rising": np.sort(y[0]),
        "whole": random.integers(0, 256, x.size, np.int32),
        "ids": random.integers(0, shape[0], shape[0], np.int32),
    }


def calls(forms: tuple, arrays: dict[str, np.ndarray]) -> dict[str, Callable]:
    ours, in_numpy, in_torch = (forms[0] if f is ... else f for f in (*forms, ..., ...)[:3])
    values = [arrays[name] for name in inspect.signature(ours).parameters]
    tensors = [tf.tensor(value) for value in values]
    bound = {
        "eager": partial(ours, *tensors),
        "jit": partial(tf.jit(ours), *tensors),
        "PyTorch": partial(in_torch, *map(torch.from_numpy, values)),
    }
    return bound | ({"NumPy": partial(in_numpy, *values)} if in_numpy else {})


def microseconds(call: Callable, seconds: float) -> float:
    """The median, once the threads of the previous library have stopped spinning."""
    call()
    busy = 1.0
    while busy > 0.002:
        before = time.process_time()
        time.sleep(0.01)
        busy = time.process_time() - before
    times, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not times:
        call()
        times.append(time.perf_counter() - start)
    return median(times) * 1e6


def best_of_rounds(runners: dict[str, Callable], seconds: float) -> dict[str, float]:
    """They take turns, so that a busy moment spoils one round and not one library."""
    rounds = [{name: microseconds(f, seconds) for name, f in runners.items()} for _ in range(3)]
    return {name: min(times[name] for times in rounds) for name in runners}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", metavar="WORD", help="only cases that hold a word")
    parser.add_argument("--size", choices=SHAPES)
    parser.add_argument("--seconds", type=float, default=0.04, help="for each round")
    options = parser.parse_args()
    columns = ["eager", "jit", "NumPy", "PyTorch"]
    for size in [options.size] if options.size else SHAPES:
        arrays, ratios = inputs(SHAPES[size]), []
        print(
            f"\n{f'µs, {list(SHAPES[size])}':20}",
            *(f"{c:>9}" for c in columns),
            "best peer / eager",
        )
        for name, forms in CASES.items():
            if not options.words or any(word in name for word in options.words):
                times = best_of_rounds(calls(forms, arrays), options.seconds)
                ratios.append(min(times.get(c, math.inf) for c in columns[2:]) / times["eager"])
                cells = (f"{times[c]:9.1f}" if c in times else " " * 9 for c in columns)
                print(f"{name:20}", *cells, f"{ratios[-1]:9.2f}")
        print(f"{'geometric mean':60} {geometric_mean(ratios):9.2f}")


if __name__ == "__main__":
    main()
