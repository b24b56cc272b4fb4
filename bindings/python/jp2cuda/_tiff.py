"""TIFF files whose tiles are JPEG 2000, such as Aperio's slides. tifffile reads the directories."""

import functools
import importlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._arguments import Region, region_of, sample_type_of, selection_of, whole_number
from ._decoders import decoder_for, gpu_of
from ._errors import Error, NotFoundError, RequestError
from ._image import picture_shape
from ._jobs import CHUNK, Jobs, Place
from ._lazy_array import LazyArray
from ._memory import allocate
from ._positions import position_of
from ._readers import Reader, file_failures, is_seekable, reader_of
from ._sources import Readable

APERIO_YCBCR, LOSSY, APERIO_RGB, PLAIN = 33003, 33004, 33005, 34712  # compressions
PHOTOMETRIC_YCBCR = 6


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

    def __init__(
        self, source: str | os.PathLike[str] | Readable, level: int = 0, *, series: int = 0, backend: str = "auto"
    ) -> None:
        self._level, self._series = whole_number("level", level), whole_number("series", series)
        self._backend = backend
        self._source: str | Reader | None
        if isinstance(source, str | os.PathLike):
            self._source = os.path.join(os.getcwd(), os.fsdecode(source))
        elif is_seekable(source):
            with file_failures():
                self._source = reader_of(source)
        else:
            raise RequestError("a TIFF comes from a path or a seekable file object")
        self._read_directories(self._source)

    def _read_directories(self, source: str | Reader) -> None:
        tifffile = importlib.import_module("tifffile")
        try:
            if isinstance(source, str):
                with tifffile.TiffFile(source) as tiff:
                    self._describe(tiff)
            else:
                with (
                    position_of(source.file).borrowed(source.file),
                    tifffile.TiffFile(source.file, offset=source.start, size=source.size) as tiff,
                ):
                    self._describe(tiff)
        except Error:
            raise
        except FileNotFoundError as error:
            raise NotFoundError(str(error)) from None
        except Exception as error:  # tifffile meets a broken file with exceptions of many kinds
            raise Error(f"the TIFF cannot be read: {error!r}") from error

    def _describe(self, tiff: Any) -> None:
        levels = _levels(tiff, self._series)
        if self._level >= len(levels):
            raise RequestError(f"there is no level {self._level}: the TIFF has {len(levels)}, counted from 0")
        self.level_shapes = [(level.keyframe.imagelength, level.keyframe.imagewidth) for level in levels]
        level = levels[self._level]
        page, pages = level.keyframe, list(level.pages)
        if page.compression not in (APERIO_YCBCR, LOSSY, APERIO_RGB, PLAIN):
            name = getattr(page.compression, "name", page.compression)
            raise Error(f"the TIFF's compression is {name}, not JPEG 2000", "unsupported")
        if set(level.axes) - set("YXSC") or any(other is None or other.parent is not tiff for other in pages):
            raise Error(f"the TIFF is not one picture in one file: its axes are {level.axes}", "unsupported")

        height, width = self.level_shapes[self._level]
        self._channels = len(pages) * page.samplesperpixel
        self._tile_channels = page.samplesperpixel if page.planarconfig == 1 else 1
        self.shape = picture_shape(height, width, self._channels)
        self.dtype = sample_type_of(np.uint8 if page.dtype == bool else page.dtype)
        self.tile_shape = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (min(page.rowsperstrip, height), width)
        )
        self._down, self._across = -(-height // self.tile_shape[0]), -(-width // self.tile_shape[1])
        self._ranges: list[tuple[int, int]] = [
            tile for other in pages for tile in zip(other.dataoffsets, other.databytecounts, strict=True)
        ]
        needed = self._down * self._across * self._channels // self._tile_channels
        if len(self._ranges) < needed:
            raise Error(f"the TIFF lists {len(self._ranges)} tiles, and its size needs {needed}")

        self._color_space = _native.SPACE_UNKNOWN
        if self._tile_channels >= 3 and page.compression == APERIO_RGB:
            self._color_space = _native.SPACE_RGB
        elif self._tile_channels >= 3 and (page.compression == APERIO_YCBCR or page.photometric == PHOTOMETRIC_YCBCR):
            self._color_space = _native.SPACE_YCBCR

    @property
    def closed(self) -> bool:
        return self._source is None

    def close(self) -> None:
        self._source = None

    def read(self, region: Sequence[int] | None = None, device: object = "cpu") -> Any:
        """Decodes (x, y, width, height), in this level's pixels, or all of the level."""
        whole = (0, 0, self.shape[1], self.shape[0])
        return self.read_windows([whole if region is None else region], device)[0]

    def read_windows(self, windows: Iterable[Sequence[int]], device: object = "cpu") -> list[Any]:
        """Decodes many regions together, and gives an array for each. The arrays share one allocation."""
        source = self._open_source()
        regions = [self._clipped(number, region_of(window)) for number, window in enumerate(windows)]
        if not regions:
            return []
        gpu = gpu_of(device)
        decoder = decoder_for(self._backend, gpu)
        needed = [overlap for number, region in enumerate(regions) for overlap in self._overlaps(number, region)]
        present = [overlap for overlap in needed if all(self._ranges[overlap.tile])]
        shapes = [picture_shape(height, width, self._channels) for _, _, width, height in regions]
        memory, offsets, arrays = allocate(decoder, gpu, shapes, self.dtype, zeroed=len(present) < len(needed))
        selection = selection_of(color_space=self._color_space)

        with Jobs(lambda number: (present[number].window, f"tile {present[number].tile}")) as jobs:
            for first in range(0, len(present), CHUNK):
                chunk = present[first : first + CHUNK]
                parts = [overlap.region for overlap in chunk]
                images = jobs.open(first, [source] * len(chunk), [self._ranges[overlap.tile] for overlap in chunk])
                for index, shape in enumerate(jobs.shapes(first, images, selection, parts)):
                    if shape[:3] != (parts[index][3], parts[index][2], self._tile_channels):
                        raise jobs.blame(first + index, Error("its size or its channels are not what the TIFF says"))
                places = [self._place(overlap, offsets[overlap.window], regions[overlap.window]) for overlap in chunk]
                jobs.submit(first, decoder, images, selection, parts, memory.destination(), places)
            jobs.finish()
        return arrays

    def _clipped(self, number: int, region: Region) -> Region:
        (x, y, width, height), (full_height, full_width) = region, self.shape[:2]
        if x >= full_width or y >= full_height:
            error = RequestError(f"the region {region} lies outside the level, which is {full_width}x{full_height}")
            error.index = number
            raise error
        return x, y, min(width, full_width - x), min(height, full_height - y)

    def _overlaps(self, window: int, region: Region) -> Iterator[Overlap]:
        x, y, width, height = region
        planes = range(self._channels // self._tile_channels)
        rows, columns = _cut(y, height, self.tile_shape[0]), _cut(x, width, self.tile_shape[1])
        for plane, (row, top, tall, at_y), (column, left, wide, at_x) in itertools.product(planes, rows, columns):
            tile = (plane * self._down + row) * self._across + column
            yield Overlap(window, tile, (left, top, wide, tall), at_x, at_y, plane * self._tile_channels)

    def _place(self, overlap: Overlap, offset: int, window: Region) -> Place:
        sample = self.dtype.itemsize
        pixel = self._channels * sample
        row = window[2] * pixel
        return offset + overlap.y * row + overlap.x * pixel + overlap.channel * sample, row, pixel, sample

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._open_source()
        if not isinstance(source, str):
            raise TypeError("a TIFF that is read from a file object cannot be pickled; open it by its path")
        return functools.partial(TiffImage, series=self._series, backend=self._backend), (source, self._level)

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


def _levels(tiff: Any, series: int) -> list[Any]:
    if series >= len(tiff.series):
        raise RequestError(f"there is no series {series}: the TIFF has {len(tiff.series)}, counted from 0")
    levels = list(tiff.series[series].levels)
    # tifffile takes an Aperio file's second page for a thumbnail, even if it is a tiled level.
    if series == 0 and tiff.is_svs and len(tiff.series) > 1 and tiff.series[1].name == "Thumbnail":
        second = tiff.series[1]
        if second.keyframe.is_tiled and all(second.shape != level.shape for level in levels):
            levels.insert(1, second)
    return levels


def _cut(start: int, length: int, step: int) -> Iterator[tuple[int, int, int, int]]:
    """For each tile along a span: its number, the start and length within it, and where that lies in the span."""
    for tile in range(start // step, (start + length - 1) // step + 1):
        low, high = max(start, tile * step), min(start + length, (tile + 1) * step)
        yield tile, low - tile * step, high - low, low - start


def open_tiff(
    source: str | os.PathLike[str] | Readable, level: int = 0, *, series: int = 0, backend: str = "auto"
) -> TiffImage:
    """Opens one level of a TIFF, BigTIFF or SVS file whose tiles or strips are JPEG 2000. It needs tifffile."""
    return TiffImage(source, level, series=series, backend=backend)
