"""Layers, and the models built from them. `tf.layers.dense` is the class `tf.layers.Dense`."""

from pytfjs.layers import stack  # registers Sequential, which nothing else here imports
from pytfjs.layers.base import Layer as Layer
from pytfjs.layers.catalog.attention import (
    AdditiveAttention,
    Attention,
    EinsumDense,
    MultiHeadAttention,
)
from pytfjs.layers.catalog.augmentation import (
    RandomBrightness,
    RandomContrast,
    RandomFlip,
    RandomHeight,
    RandomRotation,
    RandomTranslation,
    RandomWidth,
    RandomZoom,
)
from pytfjs.layers.catalog.cells import (
    ConvLSTM1DCell,
    ConvLSTM2DCell,
    GRUCell,
    LSTMCell,
    SimpleRNNCell,
    StackedRNNCells,
)
from pytfjs.layers.catalog.cells import RNNCell as RNNCell
from pytfjs.layers.catalog.convolution import (
    Conv1D,
    Conv1DTranspose,
    Conv2D,
    Conv2DTranspose,
    Conv3D,
    Conv3DTranspose,
    DepthwiseConv1D,
    DepthwiseConv2D,
    SeparableConv1D,
    SeparableConv2D,
)
from pytfjs.layers.catalog.inputs import InputLayer
from pytfjs.layers.catalog.inputs import input as input
from pytfjs.layers.catalog.linear import Dense, Embedding
from pytfjs.layers.catalog.merging import (
    Add,
    Average,
    Concatenate,
    Dot,
    Maximum,
    Minimum,
    Multiply,
    Subtract,
)
from pytfjs.layers.catalog.noise import (
    AlphaDropout,
    Dropout,
    GaussianDropout,
    GaussianNoise,
    SpatialDropout1D,
    SpatialDropout2D,
    SpatialDropout3D,
)
from pytfjs.layers.catalog.nonlinear import (
    ELU,
    Activation,
    LeakyReLU,
    PReLU,
    ReLU,
    Softmax,
    ThresholdedReLU,
)
from pytfjs.layers.catalog.normalization import (
    BatchNormalization,
    GroupNormalization,
    LayerNormalization,
    Normalization,
    RMSNormalization,
    UnitNormalization,
)
from pytfjs.layers.catalog.operations import Lambda as Lambda
from pytfjs.layers.catalog.pooling import (
    AveragePooling1D,
    AveragePooling2D,
    AveragePooling3D,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalAveragePooling3D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    GlobalMaxPooling3D,
    MaxPooling1D,
    MaxPooling2D,
    MaxPooling3D,
)
from pytfjs.layers.catalog.preprocessing import (
    CategoryEncoding,
    CenterCrop,
    Masking,
    Rescaling,
    Resizing,
)
from pytfjs.layers.catalog.recurrent import GRU, LSTM, ConvLSTM1D, ConvLSTM2D, SimpleRNN
from pytfjs.layers.catalog.recurrent import RNN as RNN
from pytfjs.layers.catalog.reshaping import (
    Cropping1D,
    Cropping2D,
    Cropping3D,
    Flatten,
    Identity,
    Permute,
    RepeatVector,
    Reshape,
    UpSampling1D,
    UpSampling2D,
    UpSampling3D,
    ZeroPadding1D,
    ZeroPadding2D,
    ZeroPadding3D,
)
from pytfjs.layers.catalog.wrappers import Bidirectional, TimeDistributed
from pytfjs.layers.spelling import hinting as _hinting

einsum_dense = EinsumDense
multi_head_attention = MultiHeadAttention
attention = Attention
additive_attention = AdditiveAttention

random_flip = RandomFlip
random_brightness = RandomBrightness
random_contrast = RandomContrast
random_rotation = RandomRotation
random_translation = RandomTranslation
random_zoom = RandomZoom
random_height = RandomHeight
random_width = RandomWidth

simple_rnn_cell = SimpleRNNCell
gru_cell = GRUCell
lstm_cell = LSTMCell
conv_lstm1d_cell = ConvLSTM1DCell
conv_lstm2d_cell = ConvLSTM2DCell
stacked_rnn_cells = StackedRNNCells

conv1d = Conv1D
conv2d = Conv2D
conv3d = Conv3D
depthwise_conv1d = DepthwiseConv1D
depthwise_conv2d = DepthwiseConv2D
separable_conv1d = SeparableConv1D
separable_conv2d = SeparableConv2D
conv1d_transpose = Conv1DTranspose
conv2d_transpose = Conv2DTranspose
conv3d_transpose = Conv3DTranspose

input_layer = InputLayer

dense = Dense
embedding = Embedding

add = Add
average = Average
subtract = Subtract
multiply = Multiply
maximum = Maximum
minimum = Minimum
concatenate = Concatenate
dot = Dot

dropout = Dropout
spatial_dropout1d = SpatialDropout1D
spatial_dropout2d = SpatialDropout2D
spatial_dropout3d = SpatialDropout3D
alpha_dropout = AlphaDropout
gaussian_dropout = GaussianDropout
gaussian_noise = GaussianNoise

activation = Activation
relu = ReLU
leaky_relu = LeakyReLU
prelu = PReLU
elu = ELU
thresholded_relu = ThresholdedReLU
softmax = Softmax

batch_normalization = BatchNormalization
layer_normalization = LayerNormalization
group_normalization = GroupNormalization
rms_normalization = RMSNormalization
unit_normalization = UnitNormalization
normalization = Normalization


max_pooling1d = max_pool1d = MaxPooling1D
max_pooling2d = max_pool2d = MaxPooling2D
max_pooling3d = MaxPooling3D
average_pooling1d = avg_pool1d = avg_pooling1d = AveragePooling1D
average_pooling2d = avg_pool2d = avg_pooling2d = AveragePooling2D
average_pooling3d = avg_pool3d = avg_pooling3d = AveragePooling3D
global_max_pooling1d = global_max_pool1d = GlobalMaxPooling1D
global_max_pooling2d = global_max_pool2d = GlobalMaxPooling2D
global_max_pooling3d = GlobalMaxPooling3D
global_average_pooling1d = GlobalAveragePooling1D
global_average_pooling2d = GlobalAveragePooling2D
global_average_pooling3d = GlobalAveragePooling3D

rescaling = Rescaling
masking = Masking
category_encoding = CategoryEncoding
resizing = Resizing
center_crop = CenterCrop

rnn = RNN
simple_rnn = SimpleRNN
gru = GRU
lstm = LSTM
conv_lstm1d = ConvLSTM1D
conv_lstm2d = ConvLSTM2D

identity = Identity
flatten = Flatten
reshape = Reshape
permute = Permute
repeat_vector = RepeatVector
up_sampling2d = UpSampling2D
up_sampling1d = UpSampling1D
up_sampling3d = UpSampling3D
zero_padding1d = ZeroPadding1D
zero_padding2d = ZeroPadding2D
zero_padding3d = ZeroPadding3D
cropping1d = Cropping1D
cropping2d = Cropping2D
cropping3d = Cropping3D

time_distributed = TimeDistributed
bidirectional = Bidirectional

__getattr__ = _hinting(globals())
