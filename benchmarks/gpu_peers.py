"""The peers of gpu.py. PyTorch is in float32 unless its label says TF32."""

import ctypes
import os
from collections.abc import Callable
from functools import partial

from gpu_cases import (
    LRN_OPTIONS,
    LRN_RADII,
    LRN_SHAPES,
    MATMUL_SIDE,
    ROW_SHAPES,
    Turn,
    digits,
    normal,
)

NETWORKS = {"mobilenet_v2": 224, "inception_v3": 299}
BIAS, ALPHA, BETA = LRN_OPTIONS.values()


def _torch(tf32: bool = False):
    import torch
    import torch._inductor.config

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    torch.backends.cudnn.benchmark = True
    torch._inductor.config.compile_threads = 1
    return torch


def _replayed(torch, call: Callable, repeats: int = 1) -> float:
    """The time of a call within a CUDA graph."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            call()
    return Turn.seconds(graph.replay, torch.cuda.synchronize) / repeats


def network(turn: Turn, name: str, batch: int, tf32: bool, channels_last: bool):
    import torchvision

    torch = _torch(tf32)
    torch._inductor.config.layout_optimization = channels_last
    options = {"aux_logits": False, "init_weights": False} if name == "inception_v3" else {}
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = torchvision.models.get_model(name, num_classes=5, **options).eval()
    with torch.no_grad():
        with turn.alone:  # cuDNN chooses its algorithms by timing them
            model.to("cuda", memory_format=layout)
            x = torch.rand(batch, 3, NETWORKS[name], NETWORKS[name], device="cuda")
            x = x.contiguous(memory_format=layout)
            model(x)
            torch.cuda.synchronize()
        compiled = torch.compile(model)
        compiled(x)
        with turn:
            yield f"{name} batch {batch}", _replayed(torch, lambda: compiled(x))


def matmul(turn: Turn, tf32: bool):
    torch = _torch(tf32)
    a, b = (torch.randn(MATMUL_SIDE, MATMUL_SIDE, device="cuda") for _ in range(2))
    with turn:
        yield f"matmul {MATMUL_SIDE}", _replayed(torch, lambda: a @ b, 5)


def along_rows(turn: Turn):
    torch = _torch()
    cases = {
        "softmax": lambda x: torch.softmax(x, 1),
        "layer norm": lambda x: torch.layer_norm(x, x.shape[1:]),
        "cumsum": lambda x: torch.cumsum(x, 1),
    }
    with turn:
        for shape in ROW_SHAPES:
            x = torch.randn(shape, device="cuda")
            for name, function in cases.items():
                yield f"{name} {shape}", _replayed(torch, partial(function, x), 10)


def _lrn(x, radius: int, pad: Callable):
    squares, channels = pad(x * x, radius), x.shape[-1]
    energy = sum(squares[..., start : start + channels] for start in range(2 * radius + 1))
    return x * (BIAS + ALPHA * energy) ** -BETA


def _lrn_cases(forward: Callable, backward: Callable, to_device: Callable):
    for shape in LRN_SHAPES:
        x, dy = to_device(normal(shape)), to_device(normal(shape))
        for radius in LRN_RADII:
            yield f"LRN {shape} radius {radius}", partial(forward(radius), x)
            yield f"LRN gradient {shape} radius {radius}", partial(backward(radius), x, dy)


def torch_lrn(turn: Turn):
    torch = _torch()
    torch._dynamo.config.recompile_limit = 64

    def plain(radius):
        return partial(_lrn, radius=radius, pad=lambda x, n: torch.nn.functional.pad(x, (n, n)))

    def forward(radius):
        return torch.compile(plain(radius), dynamic=False)

    def backward(radius):
        return torch.compile(lambda x, dy: torch.func.vjp(plain(radius), x)[1](dy), dynamic=False)

    cases = list(_lrn_cases(forward, backward, lambda x: torch.from_numpy(x).cuda()))
    for _, call in cases:
        call()
    with turn:
        for shape in LRN_SHAPES:
            x, dy, out = (torch.randn(shape, device="cuda") for _ in range(3))
            yield f"copy {shape}", _replayed(torch, partial(out.copy_, x), 20)
            yield f"add {shape}", _replayed(torch, partial(torch.add, x, dy, out=out), 20)
        for name, call in cases:
            yield name, _replayed(torch, call, 20)


def jax_lrn(turn: Turn):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    def plain(radius):
        return partial(
            _lrn, radius=radius, pad=lambda x, n: jax.numpy.pad(x, [(0, 0)] * 3 + [(n, n)])
        )

    def backward(radius):
        return jax.jit(lambda x, dy: jax.vjp(plain(radius), x)[1](dy))

    cases = list(_lrn_cases(lambda radius: jax.jit(plain(radius)), backward, jax.device_put))
    for _, call in cases:
        call()
    with turn:
        for name, call in cases:
            yield name, turn.seconds(call, lambda call=call: jax.block_until_ready(call()))


def cudnn_lrn(turn: Turn):
    """On channels-first data, which is cuDNN's own layout."""
    torch = _torch()
    torch.backends.cudnn.version()
    cudnn, pointer = ctypes.CDLL("libcudnn.so.9"), ctypes.c_void_p
    one, zero = ctypes.byref(ctypes.c_float(1)), ctypes.byref(ctypes.c_float(0))

    def call(name, *arguments):
        if status := getattr(cudnn, f"cudnn{name}")(*arguments):
            raise RuntimeError(f"cudnn{name} gave {status}")

    def created(kind):
        made = pointer()
        call(f"Create{kind}", ctypes.byref(made))
        return made

    with turn:
        handle, window, layout = map(created, ("", "LRNDescriptor", "TensorDescriptor"))
        for shape in LRN_SHAPES:
            arrays = [torch.randn(shape, device="cuda") for _ in range(4)]
            x, y, dy, dx = ((layout, pointer(array.data_ptr())) for array in arrays)
            call("SetTensor4dDescriptor", layout, 0, 0, shape[0], shape[3], *shape[1:3])
            for radius in LRN_RADII:
                size = 2 * radius + 1
                call(
                    "SetLRNDescriptor",
                    window,
                    size,
                    *map(ctypes.c_double, (ALPHA * size, BETA, BIAS)),
                )
                start, wait = (handle, window, 0, one), torch.cuda.synchronize
                forward = partial(call, "LRNCrossChannelForward", *start, *x, zero, *y)
                backward = partial(call, "LRNCrossChannelBackward", *start, *y, *dy, *x, zero, *dx)
                yield f"LRN {shape} radius {radius}", turn.seconds(forward, wait)
                yield f"LRN gradient {shape} radius {radius}", turn.seconds(backward, wait)


def training(turn: Turn):
    torch = _torch()
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(1600, 128), nn.ReLU(), nn.Linear(128, 10)),
    ).cuda()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    images, labels, batch, steps = digits()
    x, y = torch.from_numpy(images).reshape(-1, 1, 28, 28).cuda(), torch.from_numpy(labels).cuda()

    def epoch():
        for rows in torch.randperm(len(x), device="cuda").split(batch):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
            optimizer.step()

    with turn:
        yield "training step", turn.seconds(epoch, torch.cuda.synchronize) / steps


def contenders(case: str, networks: list[dict]) -> list[tuple[str, Callable]]:
    precisions = {"": False, " TF32": True}
    layouts = {"NCHW": False, "NHWC": True}
    return {
        "lrn": [("torch.compile", torch_lrn), ("JAX", jax_lrn), ("cuDNN", cudnn_lrn)],
        "rows": [("PyTorch", along_rows)],
        "matmul": [(f"PyTorch{p}", partial(matmul, tf32=tf32)) for p, tf32 in precisions.items()],
        "training": [("PyTorch", training)],
        "models": [
            (f"torch.compile {layout}{p}", partial(network, **sizes, tf32=tf32, channels_last=last))
            for sizes in networks
            for p, tf32 in precisions.items()
            for layout, last in layouts.items()
            if last or not tf32
        ],
    }[case]
