"""Pictures of one shape, decoded into one array."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _native
from ._arguments import SAMPLE_TYPES, Regions, sample_type_of, scale_and_bias, stream_of
from ._decoders import decoder_for, gpu_of
from ._device_array import DeviceArray
from ._errors import RequestError
from ._jobs import CHUNK, Jobs
from ._memory import Borrowed, allocate, contiguous_strides, picture_shape
from ._sources import unify


class Target(NamedTuple):
    array: Any
    dtype: np.dtype[Any]
    destination: _native.Destination
    origin: int
    strides: Sequence[int]  # of item, row, column and channel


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
    ) -> None:
        """If not `stacked`, there is one picture, and the array has no axis for items."""
        if str(layout).lower() not in ("hwc", "chw"):
            raise RequestError(f"layout must be 'hwc' or 'chw', not {layout!r}")
        self.planar = layout.lower() == "chw"
        self.out, self.mean, self.std, self.stacked = out, mean, std, stacked
        self.dtype = None if dtype is None else sample_type_of(dtype)
        self.gpu = gpu_of(device)
        handle = stream_of(stream)
        self.borrowed = None if out is None else Borrowed(out, handle)
        if self.borrowed:
            self._follow(self.borrowed, str(device))
        if mean is not None or std is not None:
            if self.dtype is None:
                self.dtype = np.dtype(np.float32)
            if self.dtype.kind != "f":
                raise RequestError(f"mean and std need float16 or float32, not {self.dtype}")
        self.decoder = decoder_for(backend, self.gpu)
        self._scales: dict[int, tuple[list[float], list[float]]] = {}  # and biases, by the number of channels

    def _follow(self, out: Borrowed, device: str) -> None:
        if self.gpu is not None and (out.gpu is None or (":" in device and out.gpu != self.gpu)):
            place = "in host memory" if out.gpu is None else f"on cuda:{out.gpu}"
            raise RequestError(f"device is {device!r}, but out is {place}")
        self.gpu = out.gpu
        if not out.untyped:
            if self.dtype is not None and self.dtype != out.dtype:
                raise RequestError(f"dtype is {self.dtype}, but out has {out.dtype}")
            self.dtype = out.dtype

    def target(self, count: int, size: tuple[int, int, int], smallest: np.dtype[Any]) -> Target:
        height, width, channels = size
        dtype = smallest if self.dtype is None else self.dtype
        if channels not in self._scales:
            self._scales[channels] = scale_and_bias(self.mean, self.std, channels)
        full = (count, channels, height, width) if self.planar else (count, height, width, channels)
        shapes: list[tuple[int, ...]] = [full]  # the first is the usual one
        if channels == 1:
            shapes.insert(1 if self.planar else 0, (count, height, width))

        if self.borrowed:
            array = self.out
            memory, origin, strides = self.borrowed.fit(shapes, dtype)
            if len(strides) < len(full):
                strides = [strides[0], 0, *strides[1:]] if self.planar else [*strides, 0]
        else:
            memory, _, (array,) = allocate(self.decoder, self.gpu, [shapes[0][0 if self.stacked else 1 :]], dtype)
            origin, strides = 0, contiguous_strides(full, dtype)
        if self.planar:
            strides = [strides[0], strides[2], strides[3], strides[1]]
        return Target(array, dtype, memory.destination(*self._scales[channels]), origin, strides)


def common_type(types: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    """There is none wider than 32 bits. The library refuses a picture that this does not hold."""
    wide = np.result_type(*types)
    return wide if wide.itemsize <= 4 else np.dtype(f"{wide.kind}4")


def read_picture(
    jobs: Jobs,
    source: Any,
    regions: Regions,
    selection: _native.Selection,
    device: object = "cpu",
    backend: str = "auto",
) -> Any:
    """One picture, with no axis for items."""
    sources = [source]
    if _native.may_stall(sources):  # Ctrl-C must be able to leave its opening
        return read_stack(jobs, sources, regions, selection, Output(device, backend, stacked=False))
    gpu = gpu_of(device)
    decoder = decoder_for(backend, gpu)
    memory, (height, width, channels, sample_type, _) = jobs.read_picture(
        sources, selection, regions, decoder, gpu is not None
    )
    shape, dtype = picture_shape(height, width, channels), SAMPLE_TYPES[sample_type]
    return (
        np.ndarray(shape, dtype, memory) if gpu is None else DeviceArray(decoder.backend, gpu, memory, 0, shape, dtype)
    )


def read_stack(
    jobs: Jobs,
    sources: list[Any],
    regions: Regions,
    selection: _native.Selection,
    output: Output,
    wait: bool = True,
) -> Any:
    """Without `wait` it is one job, since a second might wait for room. The array is complete when that has ended."""
    if not sources:
        raise RequestError("there are no pictures to stack")
    if len(regions) > 1 and any(regions):
        sources = unify(sources)
    try:
        return _fill_stack(jobs, sources, regions, selection, output, wait)
    except BaseException:
        jobs.close()
        raise


def _fill_stack(
    jobs: Jobs,
    sources: list[Any],
    regions: Regions,
    selection: _native.Selection,
    output: Output,
    wait: bool,
    least_type: np.dtype[Any] | None = None,
) -> Any:
    count = len(sources)
    target, size, chunk = None, None, CHUNK if wait else count
    for first in range(0, count, chunk):
        end = min(first + chunk, count)
        numbers, own_regions = range(first, end), regions[first:end]
        images, shapes = jobs.prepare(numbers, sources[first:end], selection, own_regions, output.decoder)
        size = size or shapes[0][:3]
        for shape in dict.fromkeys(shapes):
            if shape[:3] != size:
                text = f"its shape is {shape[:3]}, and the first picture's {size}"
                raise jobs.blame(first + shapes.index(shape), RequestError(text))
            dtype = SAMPLE_TYPES[shape[3]]
            least_type = dtype if least_type is None else common_type([least_type, dtype])
        assert least_type is not None
        target = target or output.target(count, size, least_type)
        if output.dtype is None and least_type != target.dtype:
            jobs.close()
            return _fill_stack(jobs, sources, regions, selection, output, wait, least_type)
        step, row, column, channel = target.strides
        place = target.origin + first * step, row, column, channel
        job = _native.Job(output.decoder, images, selection, own_regions, target.destination, [place], step)
        (jobs.run if wait and end == count else jobs.start)(numbers, job)
    assert target
    return target.array
