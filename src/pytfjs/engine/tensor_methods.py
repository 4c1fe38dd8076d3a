"""Where `ops` binds Tensor's methods and operators. The stub beside this file lists them."""

from __future__ import annotations

from typing import NoReturn

from pytfjs.core.naming import missing_name

# A `__getattr__` would need no list, but it slows down every attribute of every tensor.
_TFJS_SPELLINGS = """
    argMax argMin arraySync as1D as2D as3D as4D as5D asScalar asType avgPool batchNorm
    batchToSpaceND broadcastTo bufferSync clipByValue conv2dTranspose dataSync depthToSpace
    depthwiseConv2d divNoNan euclideanNorm expandDims floorDiv greaterEqual isDisposed isFinite
    isInf isNaN leakyRelu lessEqual localResponseNormalization logSigmoid logSoftmax logSumExp
    logicalAnd logicalNot logicalOr logicalXor matMul maxPool mirrorPad notEqual oneHot onesLike
    reshapeAs resizeBilinear resizeNearestNeighbor separableConv2d spaceToBatchND squaredDifference
    stridedSlice toBool toFloat toInt unsortedSegmentSum zerosLike
""".split()  # noqa: SIM905


class _Misspelling:
    """An attribute that only tells its Python spelling."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, _tensor: object, owner: type) -> NoReturn:
        raise missing_name("Tensor", self._name, dir(owner))


class _HidesMisspellings(type):
    def __dir__(cls) -> list[str]:
        return [name for name in super().__dir__() if name not in _TFJS_SPELLINGS]


class TensorMethods(metaclass=_HidesMisspellings):
    __slots__ = ()

    def __dir__(self) -> list[str]:
        return dir(type(self))


for _name in _TFJS_SPELLINGS:
    setattr(TensorMethods, _name, _Misspelling(_name))
