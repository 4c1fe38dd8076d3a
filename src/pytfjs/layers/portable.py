"""What TF.js can be trusted to compute as we do. It ignores many options without a word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytfjs.core.shapes import normalize_axes
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog import cells, convolution, merging, nonlinear, normalization
from pytfjs.layers.catalog.operations import Operation
from pytfjs.layers.catalog.pooling import GlobalAveragePooling1D
from pytfjs.layers.catalog.preprocessing import CategoryEncoding, CenterCrop, Resizing
from pytfjs.layers.catalog.recurrent import RNN, TakesStates
from pytfjs.layers.catalog.reshaping import Flatten, UpSampling2D
from pytfjs.layers.catalog.spatial import Spatial
from pytfjs.layers.catalog.wrappers import Bidirectional, TimeDistributed
from pytfjs.layers.network import Network
from pytfjs.layers.serialization import is_built_in
from pytfjs.layers.symbolic import Node, SymbolicTensor
from pytfjs.layers.topology import has_plain_form

_CLASSES = """
    Activation Add AlphaDropout Average AveragePooling1D AveragePooling2D AveragePooling3D
    BatchNormalization Bidirectional CategoryEncoding CenterCrop Concatenate Conv1D Conv2D
    Conv2DTranspose Conv3D Conv3DTranspose ConvLSTM2D Cropping2D Dense DepthwiseConv2D Dot Dropout
    ELU Embedding Flatten GRU GRUCell GaussianDropout GaussianNoise GlobalAveragePooling1D
    GlobalAveragePooling2D GlobalMaxPooling1D GlobalMaxPooling2D LSTM LSTMCell LayerNormalization
    LeakyReLU Masking MaxPooling1D MaxPooling2D MaxPooling3D Maximum Minimum Model Multiply PReLU
    Permute RNN ReLU RepeatVector Rescaling Reshape Resizing SeparableConv2D Sequential SimpleRNN
    SimpleRNNCell Softmax SpatialDropout1D StackedRNNCells ThresholdedReLU TimeDistributed
    UpSampling2D ZeroPadding2D
"""
_ACTIVATIONS = """
    elu gelu hard_sigmoid linear log_softmax mish relu relu6 selu sigmoid softmax softplus softsign
    swish tanh
"""
CLASSES, ACTIVATIONS = frozenset(_CLASSES.split()), frozenset(_ACTIVATIONS.split())


class NotInTfjs(ValueError):
    """TF.js would refuse the model, or compute something else with it."""

    def __init__(self, reasons: Sequence[str]) -> None:
        self.reasons = list(dict.fromkeys(reasons))
        more = f"; and {len(self.reasons) - 5} more" if len(self.reasons) > 5 else ""
        super().__init__(
            f"TF.js layers lack {'; '.join(self.reasons[:5])}{more}. For the browser, save a graph "
            "model: tf.save_graph_model(model, target). For pytfjs alone: "
            "model.save(target, for_tfjs=False)"
        )


def lacking(network: Network) -> Iterator[str]:
    """All that TF.js lacks for the network's own layers, in words."""
    for node in network.nodes:
        found = list(_lacking_in_call(node))
        if not has_plain_form(node) and not found:
            found = ["tensors outside the first argument"]
        yield from (f"{what} (layer {node.layer.name!r})" for what in found)


def _lacking_in_call(node: Node) -> Iterator[str]:
    layer, x = node.layer, node.inputs[0]
    yield from _lacking_in_layer(layer)
    if not is_built_in(layer):
        return
    match layer:
        case nonlinear.Softmax() if normalize_axes(layer.axis, x.rank) != (x.rank - 1,):
            yield "softmax on another axis than the last"
        case normalization.BatchNormalization() if not isinstance(layer.axis, int):
            yield "batch normalization with several axes"
        case normalization.BatchNormalization() | normalization.LayerNormalization() if x.rank > 4:
            yield "normalization of rank 5 or more"
        case merging.Dot() if any(tensor.rank > 3 for tensor in node.inputs):
            yield "Dot of rank 4 or more"
        case CategoryEncoding() if x.rank > 2 or (
            layer.output_mode == "one_hot" and x.shape[1:] not in ((), (1,))
        ):
            yield f"CategoryEncoding of shape {list(x.shape)}"
        case Resizing():
            yield f"Resizing of shape {list(x.shape)}"
        case Flatten() if x.rank < 3 or None in x.shape[1:]:
            yield f"Flatten of shape {list(x.shape)}"
        case RNN(cell=cells.StackedRNNCells(as_in_keras=True)) if (
            len(node.inputs + node.outputs) > 2
        ):
            yield "Keras's order of the states of stacked cells"


def _lacking_in_layer(layer: Layer) -> Iterator[str]:
    # A layer of the user's own needs a JavaScript twin, and TF.js says so when that is missing.
    if not is_built_in(layer) or layer.is_model:
        return
    if layer.class_name not in CLASSES:
        name = layer.class_name
        yield f"the operation {layer.function}" if isinstance(layer, Operation) else name
        return
    for option in ("activation", "recurrent_activation"):
        if (activation := getattr(layer, option, "linear")) not in ACTIVATIONS:
            yield f"the activation {getattr(activation, '__name__', activation)}"
    if ignored := _ignored_option(layer):
        yield f"{layer.class_name} with {ignored}"
    if type(layer) in (Bidirectional, TimeDistributed, RNN, cells.StackedRNNCells):
        for _, part in layer.sublayers():
            yield from _lacking_in_layer(part)


def _ignored_option(layer: Layer) -> str | None:
    has_channels_first = isinstance(layer, Spatial) and layer.data_format == "channels_first"
    match layer:
        case cells.GRUOptions(reset_after=True):
            return "reset_after"
        case convolution.Conv(padding="causal"):
            return "causal padding"
        case convolution.Conv() if layer.groups > 1:
            return "groups"
        case convolution.ConvTranspose() if layer.output_padding is not None:
            return "output_padding"
        case convolution.ConvTranspose() | convolution.DepthwiseConv2D() if layer.is_dilated:
            return "dilation_rate"
        case nonlinear.ReLU() if layer.negative_slope or layer.threshold:
            return "negative_slope or threshold"
        case UpSampling2D(interpolation="bilinear", as_in_keras=True):
            return "Keras's bilinear sampling"
        case Resizing(as_in_keras=True) | CenterCrop(as_in_keras=True):
            return "Keras's sampling"
        case Bidirectional() if not _differ_only_in_direction(layer.layer, layer.backward_layer):
            return "a different backward_layer"
        case Spatial(rank=1) | Resizing() | CenterCrop() | convolution.SeparableConv2D():
            return "channels_first" if has_channels_first else None
    return None


def _differ_only_in_direction(a: RNN, b: RNN) -> bool:
    ignored = {"name": "", "go_backwards": False}
    return a.class_name == b.class_name and a.get_config() | ignored == b.get_config() | ignored


def lacking_masks(network: Network) -> Iterator[str]:
    """TF.js garbles a mask that is merged or leaves a model, and reuses one that has ended."""
    if not network.has_masks:
        return
    # The tensors whose masks reach a layer in TF.js as they do here.
    intact: set[SymbolicTensor] = set()
    # Those whose padding steps matter, since a recurrent layer would only skip them.
    seen_at_padding = set(network.outputs)
    for node in network.nodes:
        if not isinstance(node.layer, TakesStates):
            seen_at_padding.update(node.inputs)
    for node in network.nodes:
        layer, x, y = node.layer, node.inputs[0], node.outputs[0]
        is_garbled = isinstance(layer, merging.Merge) or layer.is_model
        if y.is_masked and not is_garbled and (x in intact or not x.is_masked):
            intact.add(y)
        if _uses_masks_otherwise(node, x in intact, y in seen_at_padding):
            yield f"this use of masks (layer {layer.name!r})"


def _uses_masks_otherwise(node: Node, is_intact: bool, is_padding_seen: bool) -> bool:
    layer, is_masked = node.layer, node.inputs[0].is_masked
    match layer:
        case TakesStates():
            inner = layer.layer if isinstance(layer, Bidirectional) else layer
            is_zeroed = is_masked and isinstance(inner, RNN) and inner.zero_output_for_mask
            return not is_intact or (is_zeroed and is_padding_seen)
        case nonlinear.Softmax() | GlobalAveragePooling1D(as_in_keras=True):
            return is_masked
        case merging.Multiply(counts_if="any"):
            return any(x.is_masked for x in node.inputs)
    return _holds_mask_reader(layer) and not (layer.is_model and is_intact)


def _holds_mask_reader(layer: Layer) -> bool:
    return any(isinstance(part, TakesStates | nonlinear.Softmax) for part in layer.layers_within())
