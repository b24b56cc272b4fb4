"""The array that a stack of pictures is decoded into."""

import ctypes
import sys
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import (
    BFLOAT16,
    FLOAT_TYPES,
    SAMPLE_TYPES,
    channel_numbers,
    host_type,
    sample_type_of,
    stream_of,
)
from ._decoders import decoder_for, gpu_of
from ._device_array import DeviceArray, upload
from ._errors import FileWarning, RequestError, warn
from ._memory import Borrowed, Memory


class Output:
    """What the caller asks of the array, and the decoder that can write it."""

    def __init__(
        self,
        device: object,
        backend: str,
        *,
        out: Any = None,
        layout: Literal["hwc", "chw"] = "hwc",
        dtype: Any = None,
        mean: Any = None,
        std: Any = None,
        stream: Any = None,
        stacked: bool = True,
        rescaled: bool = False,
        skip_bad: bool = False,
    ) -> None:
        """If not `stacked`, there is one picture, and the array has no axis for items."""
        if str(layout).lower() not in ("hwc", "chw"):
            raise RequestError(f"layout must be 'hwc' or 'chw', not {layout!r}")
        self.planar = layout.lower() == "chw"
        self.out, self.stacked = out, stacked
        self.dtype = None if dtype is None else sample_type_of(dtype)
        self.gpu = gpu_of(device)
        handle = stream_of(stream)
        self.borrowed = None if out is None else Borrowed(out, handle)
        if self.borrowed:
            self._follow(self.borrowed, str(device))
        self._by_depth = isinstance(std, str) and std == "depth"
        self._means, self._stds = channel_numbers("mean", mean), channel_numbers("std", None if self._by_depth else std)
        if not all(self._stds):
            raise RequestError("std must not be 0")
        if mean is not None or std is not None or rescaled:
            if self.dtype is None:
                self.dtype = np.dtype(np.float32)
            if self.dtype not in FLOAT_TYPES:
                needs = "rescale needs" if rescaled else "mean and std need"
                raise RequestError(f"{needs} float16, bfloat16 or float32, not {self.dtype}")
        self.skip_bad = bool(skip_bad)
        self._depths: set[int] = set()
        self.decoder = decoder_for(backend, self.gpu)
        self.form = self._form()

    def _follow(self, out: Borrowed, device: str) -> None:
        if self.gpu is not None and (out.gpu is None or (":" in device and out.gpu != self.gpu)):
            place = "in host memory" if out.gpu is None else f"on cuda:{out.gpu}"
            raise RequestError(f"device is {device!r}, but out is {place}")
        self.gpu = out.gpu
        if not out.untyped:
            if self.dtype is not None and self.dtype != out.dtype:
                raise RequestError(f"dtype is {self.dtype}, but out has {out.dtype}")
            self.dtype = out.dtype

    def _form(self) -> _native.ArrayForm:
        sample_type = None if self.dtype is None else SAMPLE_TYPES.index(self.dtype)
        scales = self._means, self._stds, self._by_depth
        return _native.ArrayForm(self.gpu is not None, self.planar, sample_type, *scales, self.skip_bad)

    def note_depths(self, depths: set[int]) -> None:
        """Warns once if the same numbers normalise pictures of several depths."""
        if len(self._depths) < 2 and (any(self._means) or self._stds):
            self._depths |= depths
            if len(self._depths) > 1:
                known = " and ".join(map(str, sorted(self._depths)))
                advice = 'std="depth" with no mean scales each by its own'
                warn(f"the pictures have {known} bits, and mean and std are the same for all; {advice}", FileWarning)

    def _shapes(self, count: int, height: int, width: int, channels: int) -> list[tuple[int, ...]]:
        """Those that the array may have. The first is the usual one."""
        full = (count, channels, height, width) if self.planar else (count, height, width, channels)
        if channels > 1:
            return [full]
        return [full, (count, height, width)] if self.planar else [(count, height, width), full]

    def fit(self, count: int, size: tuple[int, int, int], smallest: np.dtype[Any]) -> _native.Target:
        """Places the pictures in `out`."""
        if self.dtype is None:
            self.dtype = smallest
            self.form = self._form()
        memory, origin, strides = self._fit(count, size)
        if len(strides) == 3:
            strides = [*strides, 0]
        elif self.planar:
            strides = [strides[0], strides[2], strides[3], strides[1]]
        step, row, column, channel = strides
        return _native.Target(memory.destination(), (origin, row, column, channel), step)

    def _fit(self, count: int, size: tuple[int, int, int]) -> tuple[Memory, int, list[int]]:
        assert self.borrowed
        assert self.dtype is not None
        memory, origin, strides = self.borrowed.fit(
            [s[not self.stacked :] for s in self._shapes(count, *size)], self.dtype
        )
        return memory, origin, strides if self.stacked else [0, *strides]

    def copy_of(self, pictures: npt.NDArray[Any]) -> Any:
        """The result, if the pictures have been stacked on the host as "hwc"."""
        count, height, width, channels = (*pictures.shape, 1)[:4]
        if self.dtype is None:
            self.dtype = pictures.dtype
        if self.dtype not in FLOAT_TYPES and not np.can_cast(pictures.dtype, self.dtype):
            raise RequestError(f"{self.dtype} cannot hold samples of {pictures.dtype}")
        if self.dtype == BFLOAT16:
            raise RequestError("samples that are changed on the host cannot become bfloat16")
        if self.dtype == np.float16 and np.abs(pictures).max() > np.finfo(np.float16).max:
            raise RequestError("a value is too large for float16")
        array = (pictures if self.stacked else pictures[0]).astype(self.dtype, copy=False)
        if not self.borrowed:
            return array if self.gpu is None else upload(array, self.decoder.backend, self.gpu)
        memory, origin, strides = self._fit(count, (height, width, channels))
        if self.gpu is None:
            whole = memoryview((ctypes.c_char * memory.size).from_address(memory.address))
            np.ndarray(pictures.shape, self.dtype, whole, origin, strides[: pictures.ndim])[...] = array
        else:  # its own library knows its streams
            library = sys.modules[type(self.out).__module__.partition(".")[0]]
            self.out[...] = library.from_dlpack(upload(array, self.decoder.backend, self.gpu)).reshape(self.out.shape)
        return self.out

    def array(self, memory: Any, count: int, height: int, width: int, channels: int, sample_type: int) -> Any:
        if self.borrowed:
            return self.out
        shape, dtype = self._shapes(count, height, width, channels)[0][not self.stacked :], SAMPLE_TYPES[sample_type]
        if self.gpu is None:
            return np.ndarray(shape, host_type(dtype), memory)
        return DeviceArray(self.decoder.backend, self.gpu, memory, 0, shape, dtype)
