"""Pictures of one shape, decoded into one array."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _native
from ._arguments import SAMPLE_TYPES, Regions, sample_type_of, scale_and_bias, stream_of
from ._decoders import decoder_for, gpu_of
from ._errors import RequestError
from ._jobs import CHUNK, Jobs, Place
from ._memory import Borrowed, allocate, contiguous_strides


class Target(NamedTuple):
    array: Any
    dtype: np.dtype[Any]
    destination: _native.Destination
    origin: int
    strides: Sequence[int]  # of item, row, column and channel

    def places(self, items: range) -> list[Place]:
        origin, (item, row, column, channel) = self.origin, self.strides
        return [(origin + number * item, row, column, channel) for number in items]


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
        scale, bias = scale_and_bias(self.mean, self.std, channels)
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
        return Target(array, dtype, memory.destination(scale, bias), origin, strides)


def common_type(types: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    """There is none wider than 32 bits. The library refuses a picture that this does not hold."""
    wide = np.result_type(*types)
    return wide if wide.itemsize <= 4 else np.dtype(f"{wide.kind}4")


def start_stack(
    jobs: Jobs,
    sources: list[Any],
    regions: Regions,
    selection: _native.Selection,
    output: Output,
    chunk: int = CHUNK,
    least_type: np.dtype[Any] | None = None,
) -> Any:
    """Returns the array, which is complete once the jobs have finished."""
    target, size = None, None
    open_images = jobs.open_for_windows if len(regions) > 1 and any(regions) else jobs.open
    for first in range(0, len(sources), chunk):
        part = slice(first, first + chunk)
        numbers, own_regions = range(len(sources))[part], regions[part]
        images = open_images(numbers, sources[part], decoder=output.decoder)
        shapes = jobs.shapes(numbers, images, selection, own_regions)
        size = size or shapes[0][:3]
        distinct = set(shapes)
        if any(shape[:3] != size for shape in distinct):
            index, other = next((index, shape[:3]) for index, shape in enumerate(shapes) if shape[:3] != size)
            raise jobs.blame(first + index, RequestError(f"its shape is {other}, and the first picture's {size}"))
        jobs.check(numbers, images, selection, own_regions)
        types = [SAMPLE_TYPES[shape[3]] for shape in distinct]
        least_type = common_type(types if least_type is None else [least_type, *types])
        target = target or output.target(len(sources), size, least_type)
        if output.dtype is None and least_type != target.dtype:
            jobs.close()
            return start_stack(jobs, sources, regions, selection, output, chunk, least_type)
        jobs.submit(numbers, output.decoder, images, selection, own_regions, target.destination, target.places(numbers))
    if target is None:
        raise RequestError("there are no pictures to stack")
    return target.array


def read_stack(jobs: Jobs, sources: list[Any], regions: Regions, selection: _native.Selection, output: Output) -> Any:
    with jobs:
        array = start_stack(jobs, sources, regions, selection, output)
        jobs.finish()
    return array
