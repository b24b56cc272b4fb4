"""The memory that pictures are decoded into: new arrays, or the caller's."""

import functools
import itertools
import math
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arguments import BFLOAT16, LEGACY_STREAM, NO_STREAM, PER_THREAD_STREAM, SAMPLE_TYPES, TYPE_NAMES, host_type
from ._device_array import DL_CPU, DL_CUDA, DL_CUDA_HOST, DL_CUDA_MANAGED, DL_TYPE_CODES, DeviceArray
from ._errors import RequestError

ALIGNMENT = 256  # of each array in GPU memory, as DLPack asks
MAX_BYTES = (1 << 63) - 1  # what the library can be asked for, and will refuse
DL_SAMPLE_TYPES = {(DL_TYPE_CODES[dtype.kind], 8 * dtype.itemsize): dtype for dtype in SAMPLE_TYPES}
MEMORY_KINDS = {
    DL_CPU: _native.MEMORY_HOST,
    DL_CUDA_HOST: _native.MEMORY_PINNED,
    DL_CUDA: _native.MEMORY_DEVICE,
    DL_CUDA_MANAGED: _native.MEMORY_DEVICE,
}


class Memory(NamedTuple):
    owner: Any
    address: int
    size: int
    kind: int
    dtype: np.dtype[Any]
    after_stream: int | None = None

    def destination(self) -> _native.Destination:
        sample_type = SAMPLE_TYPES.index(self.dtype)
        return _native.Destination(self.owner, self.address, self.size, self.kind, sample_type, self.after_stream)


def picture_shape(height: int, width: int, channels: int) -> tuple[int, ...]:
    return (height, width) if channels == 1 else (height, width, channels)


def contiguous_strides(shape: Sequence[int], dtype: np.dtype[Any]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape))]


def allocate(
    decoder: _native.Decoder, gpu: int | None, shapes: Sequence[tuple[int, ...]], dtype: np.dtype[Any]
) -> tuple[Memory, list[int], Iterable[Any]]:
    """One allocation, and the offset and the array for each shape. The arrays can be made while it is being filled."""
    sizes = {shape: math.prod(shape) * dtype.itemsize for shape in set(shapes)}
    steps = {shape: -(-size // ALIGNMENT) * ALIGNMENT for shape, size in sizes.items()}
    offsets = [0, *itertools.accumulate(map(steps.__getitem__, shapes[:-1]))]
    size = offsets[-1] + sizes[shapes[-1]]
    arrays: Iterable[Any]
    if gpu is None:
        _native.check_size(0, 0, max_pixels=0, host_bytes=min(size, MAX_BYTES))
        block = np.empty(shapes[0] if len(shapes) == 1 else size // dtype.itemsize, dtype)
        views = (np.ndarray(shape, dtype, block, offset) for shape, offset in zip(shapes, offsets, strict=True))
        arrays = [block] if len(shapes) == 1 else views
        return Memory(block, block.ctypes.data, size, _native.MEMORY_HOST, dtype), offsets, arrays
    buffer = decoder.allocate(min(size, MAX_BYTES))
    arrays = map(functools.partial(DeviceArray, decoder.backend, gpu, buffer, dtype=dtype), offsets, shapes)
    return Memory(buffer, buffer.address, size, _native.MEMORY_DEVICE, dtype), offsets, arrays


def on_gpu_of(array: Any, gpu: int) -> AbstractContextManager[Any]:
    """Makes an array's GPU its library's current one.

    PyTorch exports from no other, and CuPy would make us wait for the current stream of the wrong GPU.
    """
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return torch.cuda.device(gpu)  # type: ignore[no-any-return]
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return cupy.cuda.Device(gpu)  # type: ignore[no-any-return]
    return nullcontext()


class Borrowed:
    """The caller's `out`, and the stream whose queued work may still be using it."""

    def __init__(self, out: Any, stream: int | None) -> None:
        if has_bfloat16 := isinstance(out, np.ndarray) and out.dtype in (BFLOAT16, host_type(BFLOAT16)):
            out = out.view(np.uint16)  # the buffer protocol has no name for it
        has_dlpack = hasattr(out, "__dlpack__") and not isinstance(out, np.ndarray)
        device_type, device_index = out.__dlpack_device__() if has_dlpack else (DL_CPU, 0)
        if device_type not in MEMORY_KINDS:
            raise RequestError(f"out is in neither host nor CUDA memory: its DLPack device type is {int(device_type)}")
        self.kind = MEMORY_KINDS[device_type]
        self.gpu: int | None = device_index if self.kind == _native.MEMORY_DEVICE else None
        if self.gpu is not None and stream is None:
            stream = LEGACY_STREAM
        self.after_stream = None if stream == NO_STREAM else stream

        try:
            view = _native.view_of(self._capsule(out, stream) if has_dlpack else memoryview(out))
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise RequestError(f"out must lend its memory through DLPack or the buffer protocol: {error}") from error
        if view is None:
            raise RequestError("out must be a writable array of numbers, in this machine's byte order")
        if view.dtype not in DL_SAMPLE_TYPES:
            raise RequestError(f"out's type must be one of {TYPE_NAMES}, not {getattr(out, 'dtype', 'the one it has')}")
        self.view, self.shape = view, tuple(view.shape)
        self.dtype = BFLOAT16 if has_bfloat16 else DL_SAMPLE_TYPES[view.dtype]
        self.strides = [stride * self.dtype.itemsize for stride in view.strides]
        # Such as a bytearray, which has no type of its own.
        self.untyped = not hasattr(out, "dtype") and len(self.shape) == 1 and self.dtype == np.uint8

    def _capsule(self, out: Any, stream: int | None) -> object:
        """Given a stream, the producer makes it wait for the producer's own current one."""
        # PyTorch refuses the per-thread stream.
        options = {} if self.gpu is None else {"stream": NO_STREAM if stream == PER_THREAD_STREAM else stream}
        with nullcontext() if self.gpu is None else on_gpu_of(out, self.gpu):
            try:
                return out.__dlpack__(**options, max_version=(1, 0))
            except TypeError:  # from before DLPack 1.0
                return out.__dlpack__(**options)

    def fit(self, shapes: Sequence[tuple[int, ...]], dtype: np.dtype[Any]) -> tuple[Memory, int, list[int]]:
        """It must have one of the shapes, or be flat. Returns the offset of its first sample, and its strides."""
        shape, strides = self.shape, self.strides
        if strides == [self.dtype.itemsize] and shape[0] * strides[0] == math.prod(shapes[0]) * dtype.itemsize:
            shape, strides = shapes[0], contiguous_strides(shapes[0], dtype)
        if shape not in shapes:
            raise RequestError(f"out has the shape {self.shape}, and the pictures need {shapes[0]} of {dtype}")
        size = dtype.itemsize
        for stride, length in sorted((abs(stride), length) for stride, length in zip(strides, shape, strict=True)):
            if length > 1 and stride < size:
                raise RequestError(f"out's samples overlap: its shape is {shape}, and its strides {tuple(strides)}")
            size += stride * (length - 1)
        origin = -sum(min(stride, 0) * (length - 1) for stride, length in zip(strides, shape, strict=True))
        return Memory(self.view, self.view.address - origin, size, self.kind, dtype, self.after_stream), origin, strides
