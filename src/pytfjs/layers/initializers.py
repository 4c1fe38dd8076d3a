"""The values that weights start with."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from pytfjs.core.dtypes import DType, HostArray
from pytfjs.core.shapes import Shape, check_size
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.options import Configurable
from pytfjs.layers.serialization import built_in, from_spec
from pytfjs.layers.spelling import hinting
from pytfjs.ops.special.seeding import numpy_generator


class Initializer(Configurable):
    """The base class of initializers. A subclass defines `values`.

    >>> tf.initializers.constant(value=3).apply([2]).array()
    [3.0, 3.0]
    """

    def values(self, shape: Shape) -> HostArray:
        raise NotImplementedError

    def apply(self, shape: Sequence[int], dtype: DType = "float32") -> Tensor:
        check_size(tuple(shape))
        return as_tensor(self.values(tuple(shape)), dtype)


def _known_initializer(spec: Any) -> Any:
    return spec if callable(spec) else from_spec(Initializer, spec)


InitializerLike: TypeAlias = Annotated[
    Initializer | str | Callable[[Shape], TensorLike], _known_initializer
]


def initial_value(initializer: InitializerLike, shape: Shape, dtype: DType) -> Tensor:
    if callable(initializer):
        return as_tensor(initializer(shape), dtype)
    return from_spec(Initializer, initializer).apply(shape, dtype)


@built_in
class Zeros(Initializer):
    """All zeros."""

    def values(self, shape: Shape) -> HostArray:
        return np.zeros(shape, np.float32)


@built_in
class Ones(Initializer):
    """All ones."""

    def values(self, shape: Shape) -> HostArray:
        return np.ones(shape, np.float32)


@built_in
class Constant(Initializer):
    """The same value everywhere."""

    value: float

    def values(self, shape: Shape) -> HostArray:
        return np.full(shape, self.value, np.float32)


@built_in
class Identity(Initializer):
    """A multiple of the identity matrix."""

    gain: float = 1.0

    def values(self, shape: Shape) -> HostArray:
        if len(shape) != 2:
            raise ValueError(f"the identity initializer needs a matrix, got shape {list(shape)}")
        return self.gain * np.eye(shape[0], shape[1])


class _Random(Initializer):
    seed: int | None = None

    def generator(self) -> "np.random.Generator":
        return numpy_generator(self.seed)

    def truncated_normal(self, shape: Shape) -> HostArray:
        generator = self.generator()
        values = generator.standard_normal(math.prod(shape), np.float32)
        while (outliers := np.flatnonzero(abs(values) > 2)).size:
            values[outliers] = generator.standard_normal(outliers.size, np.float32)
        return values.reshape(shape)


@built_in
class RandomUniform(_Random):
    """Uniform between `minval` and `maxval`."""

    minval: float = -0.05
    maxval: float = 0.05

    def values(self, shape: Shape) -> HostArray:
        return self.generator().uniform(self.minval, self.maxval, shape)


@built_in
class RandomNormal(_Random):
    """Normal, with `mean` and `stddev`."""

    mean: float = 0.0
    stddev: float = 0.05

    def values(self, shape: Shape) -> HostArray:
        return self.generator().normal(self.mean, self.stddev, shape)


@built_in
class TruncatedNormal(RandomNormal):
    """Normal, with values beyond two standard deviations drawn again."""

    def values(self, shape: Shape) -> HostArray:
        return self.mean + self.stddev * self.truncated_normal(shape)


@built_in
class Orthogonal(_Random):
    """A random orthogonal matrix, whose columns are the last axis."""

    gain: float = 1.0

    def values(self, shape: Shape) -> HostArray:
        if len(shape) < 2:
            raise ValueError(f"the orthogonal initializer needs a matrix, got shape {list(shape)}")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        tall = (max(rows, columns), min(rows, columns))
        q, r = np.linalg.qr(self.generator().standard_normal(tall))
        # Without the signs, the draw would not be uniform over the orthogonal matrices.
        q *= self.gain * np.sign(np.diag(r))
        return np.reshape(q.T if rows < columns else q, shape)


@built_in
class VarianceScaling(_Random):
    """Random, with a variance of `scale` over the number of inputs, outputs, or their mean."""

    scale: float = 1.0
    mode: Literal["fan_in", "fan_out", "fan_avg"] = "fan_in"
    distribution: Literal["normal", "truncated_normal", "uniform"] = "normal"

    def values(self, shape: Shape) -> HostArray:
        fan_in = fan_out = math.sqrt(math.prod(shape))
        if len(shape) > 1:
            fan_in, fan_out = (math.prod(shape[:-2]) * size for size in shape[-2:])
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        stddev = math.sqrt(self.scale / max(fan, 1))
        if self.distribution == "uniform":
            return self.generator().uniform(-1, 1, shape) * math.sqrt(3) * stddev
        return self.truncated_normal(shape) * stddev


@built_in
class GlorotNormal(VarianceScaling):
    """Truncated normal, for a variance of 2 / (inputs + outputs)."""

    mode = "fan_avg"


@built_in
class GlorotUniform(GlorotNormal):
    """Uniform, with a variance of 2 / (inputs + outputs)."""

    distribution = "uniform"


@built_in
class HeNormal(VarianceScaling):
    """Truncated normal, for a variance of 2 / inputs."""

    scale = 2.0


@built_in
class HeUniform(HeNormal):
    """Uniform, with a variance of 2 / inputs."""

    distribution = "uniform"


@built_in
class LeCunNormal(VarianceScaling):
    """Truncated normal, for a variance of 1 / inputs."""


@built_in
class LeCunUniform(VarianceScaling):
    """Uniform, with a variance of 1 / inputs."""

    distribution = "uniform"


constant, identity, ones, zeros = Constant, Identity, Ones, Zeros
random_normal, random_uniform, truncated_normal = RandomNormal, RandomUniform, TruncatedNormal
orthogonal, variance_scaling = Orthogonal, VarianceScaling
glorot_normal, glorot_uniform = GlorotNormal, GlorotUniform
he_normal, he_uniform = HeNormal, HeUniform
lecun_normal, lecun_uniform = LeCunNormal, LeCunUniform

__getattr__ = hinting(globals())
