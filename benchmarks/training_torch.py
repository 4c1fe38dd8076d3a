"""The benchmark's layers models in PyTorch's own modules, with the same weights."""

import torch
from torch import nn


def _loaded(module, **values):
    with torch.no_grad():
        for name, value in values.items():
            getattr(module, name).copy_(value)
    return module


def _convolution(layer, kernel, bias, padding):
    is_depthwise = layer.class_name == "DepthwiseConv2D"
    kernel = kernel.permute((2, 3, 0, 1) if is_depthwise else (3, 2, 0, 1))
    filters, depth, size, _ = kernel.shape
    groups = filters if is_depthwise else 1
    padding = size // 2 if layer.padding == "same" else padding
    module = nn.Conv2d(
        depth * groups, filters, size, layer.strides, padding, groups=groups, bias=bool(bias)
    )
    return _loaded(module, weight=kernel, **bias)


class _LastState(nn.LSTM):
    def forward(self, x):
        return super().forward(x)[1][0][0]


def _module(layer, padding):
    weights = [torch.from_numpy(weight.numpy()) for weight in layer.weights]
    match layer.class_name:
        case "Dense":
            return _loaded(nn.Linear(*weights[0].shape), weight=weights[0].T, bias=weights[1])
        case "Conv2D" | "DepthwiseConv2D":
            bias = {"bias": weights[1]} if layer.use_bias else {}
            return _convolution(layer, weights[0], bias, padding)
        case "LSTM":
            kernel, recurrent, bias = weights
            module = _LastState(len(kernel), len(recurrent), batch_first=True)
            module.bias_hh_l0.requires_grad_(False).zero_()
            return _loaded(module, weight_ih_l0=kernel.T, weight_hh_l0=recurrent.T, bias_ih_l0=bias)
        case "BatchNormalization":
            return nn.BatchNorm2d(len(weights[0]), layer.epsilon, 1 - layer.momentum)
        case "LRN":
            size = 2 * layer.radius + 1
            return nn.LocalResponseNorm(size, layer.alpha * size, layer.beta, layer.bias)
        case "MaxPooling2D":
            return nn.MaxPool2d(layer.pool_size)
    return {
        "Add": torch.add,
        "Flatten": lambda x: x.permute(0, 2, 3, 1).flatten(1),
        "GlobalAveragePooling2D": lambda x: x.mean((2, 3)),
        "ReLU": nn.ReLU6(inplace=True),
        "ZeroPadding2D": nn.Identity(),  # the convolution after it pads
    }[layer.class_name]


class Network(nn.Module):
    """Gives logits, since PyTorch's loss includes the softmax."""

    def __init__(self, model):
        super().__init__()
        self.steps, positions, padding = [], {model.input: 0}, 0
        for node in model.network.nodes:
            module = _module(node.layer, padding)
            if isinstance(module, nn.Module):
                self.add_module(node.layer.name, module)
            has_relu = node.layer.get_config().get("activation") == "relu"
            self.steps.append((module, [positions[x] for x in node.inputs], has_relu))
            positions[node.outputs[0]] = len(self.steps)
            padding = int(node.layer.class_name == "ZeroPadding2D")

    def forward(self, x):
        values = [x]
        for module, sources, has_relu in self.steps:
            y = module(*[values[position] for position in sources])
            values.append(y.relu_() if has_relu else y)
        return values[-1]


def training_step(model, x, y, learning_rate, threads, channels_last):
    torch.set_num_threads(threads)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    network = Network(model).to(memory_format=layout)
    inputs, labels = torch.from_numpy(x), torch.from_numpy(y.argmax(-1))
    if inputs.ndim == 4:
        inputs = inputs.permute(0, 3, 1, 2).contiguous(memory_format=layout)
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, eps=1e-7, fused=True)

    def step():
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(inputs), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step
