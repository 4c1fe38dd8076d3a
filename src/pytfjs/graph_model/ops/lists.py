"""Tensor lists, which are values, and TensorFlow 1's tensor arrays, which change in place."""

from __future__ import annotations

from functools import partial

from pytfjs.core.dtypes import DType
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import run_many
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.attributes import PartialShape
from pytfjs.graph_model.ops.plumbing import integers
from pytfjs.graph_model.registry import Ints, Position, Role, graph_op
from pytfjs.graph_model.tensor_list import TensorArray, TensorList

list_op = partial(graph_op, role=Role.HOST)


@list_op("TensorListReserve")
def reserve(shape: PartialShape, size: int, *, element_dtype: DType) -> TensorList:
    return TensorList(element_dtype, shape, size)


@list_op("EmptyTensorList")
def empty(shape: PartialShape, _most: Tensor, *, element_dtype: DType) -> TensorList:
    return TensorList(element_dtype, shape)


@list_op("TensorListFromTensor")
def from_tensor(x: Tensor, _shape: Tensor) -> TensorList:
    return TensorList.of_rows(x)


@list_op("TensorListScatter", "TensorListScatterV2")
def scatter(x: Tensor, indices: Ints, shape: PartialShape, size: int = -1) -> TensorList:
    if 0 <= size <= max(indices, default=-1):
        raise IndexError(f"a list of {size} has no index {max(indices)}")
    return TensorList(x.dtype, shape, max(size, 0)).with_items(indices, x)


def _pieces(x: Tensor, lengths: Ints) -> list[Tensor]:
    return run_many("SplitV", x, num_or_size_splits=lengths) if lengths else []


@list_op("TensorListSplit")
def split(x: Tensor, _shape: Tensor, lengths: Ints) -> TensorList:
    result = TensorList(x.dtype, (None, *x.shape[1:]))
    return result.with_items(range(len(lengths)), _pieces(x, lengths))


@list_op("TensorListSetItem")
def set_item(items: TensorList, index: Position, item: Tensor) -> TensorList:
    return items.with_item(index, item)


@list_op("TensorListPushBack")
def push_back(items: TensorList, item: Tensor) -> TensorList:
    return items.with_item(items.size, item)


@list_op("TensorListPopBack", results=2)
def pop_back(items: TensorList, shape: PartialShape) -> tuple[TensorList, Tensor]:
    last = items.item(items.size - 1, shape)
    return items.resized(items.size - 1), last


@list_op("TensorListResize")
def resize(items: TensorList, size: int) -> TensorList:
    return items.resized(size)


@list_op("TensorListLength")
def length(items: TensorList) -> Tensor:
    return integers(items.size)


@list_op("TensorListGetItem")
def get_item(items: TensorList, index: Position, shape: PartialShape) -> Tensor:
    return items.item(index, shape)


@list_op("TensorListGather")
def gather(items: TensorList, indices: Ints, shape: PartialShape) -> Tensor:
    return items.stacked(indices, shape)


@list_op("TensorListStack")
def stack(items: TensorList, shape: PartialShape, *, num_elements: int = -1) -> Tensor:
    if num_elements not in (-1, items.size):
        raise ValueError(f"the list must have {num_elements} elements, and has {items.size}")
    return items.stacked(range(items.size), shape)


@list_op("TensorListConcat", "TensorListConcatV2", results=2)
def concat(items: TensorList, *_: Tensor, element_shape: PartialShape = None) -> list[Tensor]:
    return items.joined(element_shape)


@list_op("TensorArrayV3", results=2)
def new_array(
    size: int, *, dtype: DType, element_shape: PartialShape = None, dynamic_size: bool = False
) -> tuple[TensorArray, Tensor]:
    return TensorArray(TensorList(dtype, element_shape, size), dynamic_size), as_tensor(0)


@list_op("TensorArrayWriteV3")
def write_array(array: TensorArray, index: Position, item: Tensor, _flow: Tensor) -> Tensor:
    return array.become(array.items.with_item(index, item))


@list_op("TensorArrayScatterV3")
def scatter_array(array: TensorArray, indices: Ints, x: Tensor, _flow: Tensor) -> Tensor:
    return array.become(array.items.with_items(indices, x))


@list_op("TensorArraySplitV3")
def split_array(array: TensorArray, x: Tensor, lengths: Ints, _flow: Tensor) -> Tensor:
    return array.become(array.items.with_items(range(len(lengths)), _pieces(x, lengths)))


@list_op("TensorArrayReadV3")
def read_array(array: TensorArray, index: Position, _flow: Tensor) -> Tensor:
    return array.items.item(index)


@list_op("TensorArrayGatherV3")
def gather_array(
    array: TensorArray, indices: Ints, _flow: Tensor, *, element_shape: PartialShape = None
) -> Tensor:
    return array.items.stacked(indices, element_shape)


@list_op("TensorArrayConcatV3", results=2)
def concat_array(
    array: TensorArray, _flow: Tensor, *, element_shape_except0: PartialShape = None
) -> list[Tensor]:
    rest = element_shape_except0
    return array.items.joined(None if rest is None else (None, *rest))


@list_op("TensorArraySizeV3")
def size_of_array(array: TensorArray, _flow: Tensor) -> Tensor:
    return integers(array.items.size)
