"""TIFF files whose tiles are JPEG 2000, such as Aperio's slides."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy.typing as npt

from . import _native
from ._arguments import Color, Region, region_of, whole_number
from ._decoders import decoder_for, gpu_of, pixel_limit
from ._errors import DamageWarning, Error, FileWarning, NotFoundError, RequestError, warn, with_advice
from ._image import picture_shape
from ._jobs import CHUNK, Jobs, Place
from ._lazy_array import LazyArray
from ._memory import allocate
from ._readers import Reader, file_failures, is_seekable, reader_of, version_of
from ._sources import Readable
from ._tiff_colors import ColorSpace
from ._tiff_level import Level


class Overlap(NamedTuple):
    """What one tile gives to one window."""

    window: int
    tile: int
    region: Region  # of the tile
    x: int  # in the window
    y: int
    channel: int


class TiffImage(LazyArray):
    """One level of a TIFF's pyramid. Tiles that the file leaves out are 0.

    Any threads may read it at once. One that came from a path is pickled as that path.
    """

    level_shapes: list[tuple[int, int]]  # the height and width of each level
    icc_profile: bytes | None

    def __init__(
        self,
        source: str | os.PathLike[str] | Readable,
        level: int = 0,
        *,
        series: int = 0,
        color: Color = None,
        color_space: ColorSpace = None,
        salvage: bool = False,
        backend: str = "auto",
    ) -> None:
        level, series = whole_number("level", level), whole_number("series", series)
        if color_space not in (None, "rgb", "ycbcr"):
            raise RequestError(f"color_space must be None, 'rgb' or 'ycbcr', not {color_space!r}")
        self._source: str | Reader | None
        if isinstance(source, str | os.PathLike):
            self._source = os.path.join(os.getcwd(), os.fsdecode(source))
        elif is_seekable(source):
            with file_failures():
                self._source = reader_of(source)
        else:
            raise RequestError("a TIFF comes from a path or a seekable file object")

        own = self._level = Level(self._source, series, level, color, color_space)
        self._channels = own.planes * own.tile_channels
        self.shape, self.dtype = picture_shape(own.height, own.width, self._channels), own.dtype
        self.tile_shape, self.level_shapes, self.icc_profile = own.tile_shape, own.level_shapes, own.icc_profile
        if own.guess and color != "raw":
            advice = 'If the colours are wrong, open it with color="raw"; color_space="ycbcr" confirms the guess'
            warn(f"the TIFF's tiles are taken for YCbCr, {own.guess}. {advice}", FileWarning)
            color_space = "ycbcr"  # so that its copies do not warn again
        self._salvage, self._backend = salvage, backend
        self._choices: dict[str, Any] = {"level": level, "series": series, "color": color, "color_space": color_space}

    @property
    def closed(self) -> bool:
        return self._source is None

    def close(self) -> None:
        self._source = None

    def read(self, region: Sequence[int] | None = None, device: object = "cpu", *, salvage: bool | None = None) -> Any:
        """Decodes (x, y, width, height), in this level's pixels, or all of the level."""
        whole = (0, 0, self.shape[1], self.shape[0])
        return self.read_windows([whole if region is None else region], device, salvage=salvage)[0]

    def read_windows(
        self, windows: Iterable[Sequence[int]], device: object = "cpu", *, salvage: bool | None = None
    ) -> list[Any]:
        """Decodes many regions together, and gives an array for each. The arrays share one allocation."""
        source, level = self._open_source(), self._level
        salvage = self._salvage if salvage is None else salvage
        regions = [self._clipped(number, region_of(window)) for number, window in enumerate(windows)]
        if not regions:
            return []
        gpu = gpu_of(device)
        decoder = decoder_for(self._backend, gpu)
        self._check_unchanged(source)
        needed = [overlap for number, region in enumerate(regions) for overlap in self._overlaps(number, region)]
        present = self._present(needed, salvage)
        shapes = [picture_shape(height, width, self._channels) for _, _, width, height in regions]
        zeroed = salvage or len(present) < len(needed)
        memory, offsets, arrays = allocate(decoder, gpu, shapes, self.dtype, zeroed)
        destination = dataclasses.replace(memory, dtype=level.coded_dtype).destination()

        with Jobs(lambda number: (present[number].window, f"tile {present[number].tile}"), salvage) as jobs:
            for first in range(0, len(present), CHUNK):
                chunk = present[first : first + CHUNK]
                ranges = [level.range_of(overlap.tile) for overlap in chunk]
                images, kept = jobs.open_parts(first, [source] * len(chunk), ranges)
                chunk = [chunk[place] for place in kept]
                present[first : first + len(chunk)] = chunk  # for the labels
                parts = [overlap.region for overlap in chunk]
                _native.state_colors(images, *level.colors)
                for index, shape in enumerate(jobs.shapes(first, images, level.selection, parts)):
                    if shape[:3] != (parts[index][3], parts[index][2], level.tile_channels):
                        raise jobs.blame(first + index, Error("its size or its channels are not what the TIFF says"))
                places = [self._place(overlap, offsets[overlap.window], regions[overlap.window]) for overlap in chunk]
                if images:
                    jobs.submit(first, decoder, images, level.selection, parts, destination, places)
            jobs.finish()
        self._check_unchanged(source)
        return arrays

    def _check_unchanged(self, source: str | Reader) -> None:
        """A path is opened again for each tile, at the offsets that it once had."""
        if not isinstance(source, str):
            return
        try:
            version = version_of(source)
        except FileNotFoundError as error:
            raise NotFoundError(str(error)) from None
        if version != self._level.version:
            raise Error(f"{source!r} has changed since it was opened", "read_failed")

    def _present(self, overlaps: list[Overlap], salvage: bool) -> list[Overlap]:
        """Those whose tiles the file has. It may leave tiles out, but one that lies past its end is damage."""
        ranges, end = self._level.ranges, self._level.file_size
        listed = [overlap for overlap in overlaps if all(ranges[overlap.tile])]
        present = [overlap for overlap in listed if ranges[overlap.tile][0] < end]
        if len(present) < len(listed):
            lost = next(overlap for overlap in listed if ranges[overlap.tile][0] >= end)
            error = Error(f"tile {lost.tile}: it is missing, since the file ends at byte {end}", "damaged")
            error.index = lost.window
            if not salvage:
                raise with_advice(error)
            warn(str(error), DamageWarning)
        return present

    def _clipped(self, number: int, region: Region) -> Region:
        (x, y, width, height), (full_height, full_width) = region, self.shape[:2]
        if x >= full_width or y >= full_height:
            error = RequestError(f"the region {region} lies outside the level, which is {full_width}x{full_height}")
            error.index = number
            raise error
        width, height = min(width, full_width - x), min(height, full_height - y)
        _native.check_size(width, height, pixel_limit(), host_bytes=0)
        return x, y, width, height

    def _overlaps(self, window: int, region: Region) -> Iterator[Overlap]:
        x, y, width, height = region
        level = self._level
        planes = range(level.planes)
        rows, columns = _cut(y, height, self.tile_shape[0]), _cut(x, width, self.tile_shape[1])
        for plane, (row, top, tall, at_y), (column, left, wide, at_x) in itertools.product(planes, rows, columns):
            tile = (plane * level.down + row) * level.across + column
            yield Overlap(window, tile, (left, top, wide, tall), at_x, at_y, plane * level.tile_channels)

    def _place(self, overlap: Overlap, offset: int, window: Region) -> Place:
        sample = self.dtype.itemsize
        pixel = self._channels * sample
        row = window[2] * pixel
        return offset + overlap.y * row + overlap.x * pixel + overlap.channel * sample, row, pixel, sample

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._open_source()
        if not isinstance(source, str):
            raise TypeError("a TIFF that is read from a file object cannot be pickled; open it by its path")
        return functools.partial(TiffImage, **self._choices, salvage=self._salvage, backend=self._backend), (source,)

    def _open_source(self) -> str | Reader:
        source = self._source
        if source is None:
            raise RequestError("the image is closed")
        return source

    def _check_open(self) -> None:
        self._open_source()

    def _read_region(self, region: Region) -> npt.NDArray[Any]:
        window: npt.NDArray[Any] = self.read(region)
        return window


def _cut(start: int, length: int, step: int) -> Iterator[tuple[int, int, int, int]]:
    """For each tile along a span: its number, the start and length within it, and where that lies in the span."""
    for tile in range(start // step, (start + length - 1) // step + 1):
        low, high = max(start, tile * step), min(start + length, (tile + 1) * step)
        yield tile, low - tile * step, high - low, low - start


def open_tiff(
    source: str | os.PathLike[str] | Readable,
    level: int = 0,
    *,
    series: int = 0,
    color: Color = None,
    color_space: ColorSpace = None,
    salvage: bool = False,
    backend: str = "auto",
) -> TiffImage:
    """Opens one level of a TIFF, BigTIFF or SVS file whose tiles or strips are JPEG 2000. It needs tifffile.

    color: as imread's. None turns YCbCr into RGB, and "raw" gives the tiles' own samples.
    color_space: "rgb" or "ycbcr" says what those are. By default that follows from the tags, the tiles and the writer.
    salvage: reads give what can be decoded of damaged tiles, with a DamageWarning. One whose headers are lost is 0.
    """
    return TiffImage(
        source, level, series=series, color=color, color_space=color_space, salvage=salvage, backend=backend
    )
