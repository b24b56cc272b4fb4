"""One level of a TIFF: where its tiles are, and what they hold. tifffile reads the directories."""

import importlib
import itertools
import os
from typing import Any

import numpy as np

from .. import _native
from .._arguments import SAMPLE_TYPES, Color, sample_type_of, selection_of
from .._errors import Error, RequestError, parser_failures
from .._jobs import BROKEN_HEADERS, reading
from .._readers import Reader, version_of
from .._sources import name_of
from .colors import APERIO_RGB, APERIO_YCBCR, BLACK_IS_ZERO, LOSSY, PLAIN, RGB, YCBCR, ColorSpace, Tags

MAX_TILES_TRIED = 64  # to find one whose headers speak for them all


class Level:
    """Its tiles are listed plane by plane, and each plane's in raster order."""

    def __init__(self, source: str | Reader, series: int, number: int, color: Color, color_space: ColorSpace) -> None:
        self.selection = selection_of(color=color)
        tags = self._read_directories(source, series, number)
        tile = self._sample_tile(source)
        self.colors, self.guess = tags.tile_colors(tile.color_space if tile else None, color_space)
        if color != "raw":
            self._check_colors(tags, color)
        self.coded_dtype = self.dtype  # what the library is told that it writes
        if tile:
            _native.state_colors([tile], *self.colors)
            self._follow_tile(tile, color)
        with parser_failures("the TIFF"):
            counts = self.down, self.across, self.planes, self.tile_channels
            self.grid = _native.TileGrid(self._ranges, self.file_size, *self.tile_shape, *counts, self.dtype.itemsize)

    def _read_directories(self, source: str | Reader, series: int, number: int) -> Tags:
        tifffile = importlib.import_module("tifffile")
        with parser_failures("the TIFF"):
            self.version = version_of(source) if isinstance(source, str) else None
            self.file_size = os.path.getsize(source) if isinstance(source, str) else source.size
            if isinstance(source, str):
                with tifffile.TiffFile(source) as tiff:
                    return self._describe(tiff, series, number)
            name = os.path.basename(source.file.name) if name_of(source) else "unnamed"
            with source.as_file() as file, tifffile.TiffFile(file, name=name, size=source.size) as tiff:
                return self._describe(tiff, series, number)

    def _describe(self, tiff: Any, series: int, number: int) -> Tags:
        levels = _levels(tiff, series)
        if number >= len(levels):
            raise RequestError(f"there is no level {number}: the TIFF has {len(levels)}, counted from 0")
        self.level_shapes = [(level.keyframe.imagelength, level.keyframe.imagewidth) for level in levels]
        level = levels[number]
        page, pages = level.keyframe, list(level.pages)
        if page.compression not in (APERIO_YCBCR, LOSSY, APERIO_RGB, PLAIN):
            name = getattr(page.compression, "name", page.compression)
            raise Error(f"the TIFF's compression is {name}, not JPEG 2000", "unsupported")
        if set(level.axes) - set("YXSC") or any(other is None or other.parent is not tiff for other in pages):
            raise Error(f"the TIFF is not one picture in one file: its axes are {level.axes}", "unsupported")

        self.height, self.width = self.level_shapes[number]
        self.tile_channels: int = page.samplesperpixel if page.planarconfig == 1 else 1
        self.planes: int = len(pages) * page.samplesperpixel // self.tile_channels
        self.dtype = sample_type_of(np.uint8 if page.dtype == bool else page.dtype)
        self._bits = page.bitspersample
        self.icc_profile: bytes | None = page.iccprofile or levels[0].keyframe.iccprofile
        self.tile_shape: tuple[int, int] = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (min(page.rowsperstrip, self.height), self.width)
        )
        self.down, self.across = -(-self.height // self.tile_shape[0]), -(-self.width // self.tile_shape[1])
        self._ranges: list[tuple[int, int]] = []
        for other in pages:
            self._ranges += zip(other.dataoffsets, other.databytecounts, strict=True)
        if len(self._ranges) < (needed := self.down * self.across * self.planes):
            raise Error(f"the TIFF lists {len(self._ranges)} tiles, and its size needs {needed}")
        return Tags.of(tiff, page)

    def _sample_tile(self, source: str | Reader) -> _native.Image | None:
        present = (
            (at, min(size, self.file_size - at)) for at, size in filter(all, self._ranges) if at < self.file_size
        )
        for part in itertools.islice(present, MAX_TILES_TRIED):
            try:
                return reading(_native.open_many, [source], [part], None, None)[0][0]
            except Error as error:
                error.index = None
                if error.code not in BROKEN_HEADERS:
                    raise
        return None

    def _check_colors(self, tags: Tags, color: Color) -> None:
        """The library converts a codestream at a time, by what it can be told of its samples."""
        advice = 'color="raw" gives the samples'
        if self.colors.space == _native.SPACE_YCBCR and self.tile_channels < 3:
            raise Error(f"YCbCr is converted only where each tile has all three samples; {advice}", "unsupported")
        if color == "srgb" and tags.photometric not in (BLACK_IS_ZERO, RGB, YCBCR):
            raise Error(f"photometric interpretation {tags.photometric} cannot become sRGB; {advice}", "unsupported")
        if color == "srgb" and self.icc_profile:
            raise Error("a TIFF's own colour profile cannot be applied: it is in icc_profile", "unsupported")

    def _follow_tile(self, tile: _native.Image, color: Color) -> None:
        ((_, _, channels, sample_type, depth),) = _native.shapes([tile], self.selection, [])
        coded = SAMPLE_TYPES[sample_type]
        if color == "srgb":
            if self.dtype.kind != "u":
                raise Error(f"samples of {self.dtype} cannot become sRGB", "unsupported")
            self.tile_channels, self.dtype, self.coded_dtype = channels, coded, coded
        elif coded.kind != self.dtype.kind and depth == 8 * self.dtype.itemsize:
            self.coded_dtype = coded  # the same bits: Bio-Formats codes int16 as unsigned
        elif coded.kind == "u" and self.dtype.kind != "u" and depth == self._bits:
            raise Error(f"the TIFF has {self.dtype} samples of {depth} bits in unsigned tiles", "unsupported")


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
