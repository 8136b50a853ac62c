"""Moving an object with many tensors to another process and device, as one block of memory."""

import io
import pickle
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

ALIGNMENT = 256


class Parcel(NamedTuple):
    """`outline` is a pickle whose tensors are in `contents`. Parcels are never read from files."""

    outline: bytes
    contents: Tensor


def pack(thing: object) -> Parcel:
    tensors: list[Tensor] = []
    starts = [0]

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> tuple | None:
            if not isinstance(value, Tensor):
                return None
            tensors.append(value)
            starts.append(starts[-1] + value.nbytes + -value.nbytes % ALIGNMENT)
            return starts[-2], value.dtype, value.shape

    outline = io.BytesIO()
    Packer(outline).dump(thing)
    contents = torch.from_numpy(np.empty(starts[-1], np.uint8))
    for start, tensor in zip(starts, tensors, strict=False):
        _tensor_at(contents, start, tensor.dtype, tensor.shape).copy_(tensor)
    return Parcel(outline.getvalue(), contents)


def unpack(parcel: Parcel, device: torch.device) -> Any:
    contents = parcel.contents.to(device, non_blocking=parcel.contents.is_pinned())

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: tuple) -> Tensor:
            return _tensor_at(contents, *place)

    return Unpacker(io.BytesIO(parcel.outline)).load()


def _tensor_at(contents: Tensor, start: int, dtype: torch.dtype, shape: torch.Size) -> Tensor:
    return contents[start : start + shape.numel() * dtype.itemsize].view(dtype).view(shape)
