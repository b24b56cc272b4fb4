"""Arrays in GPU memory, for other libraries to take."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import BFLOAT16, host_type, sample_type_of
from ._decoders import decoder_for

# DLPack's numbers for kinds of memory, and for NumPy's kinds of sample.
DL_CPU, DL_CUDA, DL_CUDA_HOST, DL_CUDA_MANAGED = 1, 2, 3, 13
DL_TYPE_CODES = {"i": 0, "u": 1, "f": 2, BFLOAT16.kind: 4}


class DeviceArray:
    """A contiguous array in GPU memory. torch.from_dlpack() and its like take it with no copy, and keep it alive.

    Decoding has ended before a caller sees one, so work on any stream may read it. Its memory is not used again until
    the work that is queued when its last user lets go has ended.
    """

    def __init__(
        self,
        backend: str,
        gpu: int,
        buffer: _native.Buffer,
        offset: int,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> None:
        self._backend, self._gpu, self._buffer, self._offset = backend, gpu, buffer, offset
        self._shape, self._dtype = shape, dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self._shape) * self._dtype.itemsize

    @property
    def device(self) -> str:
        return f"cuda:{self._gpu}"

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"jp2cuda.DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def numpy(self) -> npt.NDArray[Any]:
        """A copy in host memory."""
        array = np.empty(self._shape, host_type(self._dtype))
        self._buffer.read(self._offset, array.ctypes.data, array.nbytes)
        return array

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("an array in GPU memory cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels through the host. A DataLoader would wait for ever for a batch that cannot be pickled."""
        return upload, (self.numpy(), self._backend, self._gpu)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        data = (self._buffer.address + self._offset, False)
        return {"version": 3, "shape": self._shape, "typestr": self._dtype.str, "data": data, "strides": None}

    def __dlpack_device__(self) -> tuple[int, int]:
        return DL_CUDA, self._gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None and (not isinstance(stream, int) or stream == 0 or stream < -1):
            raise ValueError(f"DLPack's stream is None, -1, 1, 2 or a stream's handle, not {stream!r}")
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != DL_CPU or copy is False:
                raise BufferError(f"the array is on {self.device}, and can only be copied from there to the host")
            return self.numpy().__dlpack__()
        buffer, address = self._buffer, self._buffer.address + self._offset
        if copy:
            buffer = decoder_for(self._backend, self._gpu).allocate(self.nbytes)
            address = buffer.address
            self._buffer.read(self._offset, address, self.nbytes)
        sample = DL_TYPE_CODES[self._dtype.kind], 8 * self._dtype.itemsize
        return _native.exporter(buffer, address, self._shape, *sample, self._gpu).__dlpack__(max_version=max_version)


def upload(array: npt.NDArray[Any], backend: str, gpu: int) -> DeviceArray:
    array = np.ascontiguousarray(array)
    decoder = decoder_for(backend, gpu)
    buffer = decoder.allocate(array.nbytes)
    buffer.write(0, array.ctypes.data, array.nbytes)
    return DeviceArray(decoder.backend, gpu, buffer, 0, array.shape, sample_type_of(array.dtype))


def join(parts: Sequence[tuple[Any, range]]) -> Any:
    """A new array of some rows of each. They are NumPy arrays, or DeviceArrays on one GPU."""
    first = parts[0][0]
    if not isinstance(first, DeviceArray):
        return np.concatenate([np.asarray(array)[rows.start : rows.stop] for array, rows in parts])
    if any(array.dtype != first.dtype for array, _ in parts):
        return upload(join([(array.numpy(), rows) for array, rows in parts]), first._backend, first._gpu)
    step, count = first.nbytes // len(first), 0
    buffer = decoder_for(first._backend, first._gpu).allocate(step * sum(len(rows) for _, rows in parts))
    for array, rows in parts:
        size = len(rows) * step
        buffer.copy_rows(array._buffer, [(count * step, size, array._offset + rows.start * step, size, size, 1)])
        count += len(rows)
    return DeviceArray(first._backend, first._gpu, buffer, 0, (count, *first.shape[1:]), first.dtype)
