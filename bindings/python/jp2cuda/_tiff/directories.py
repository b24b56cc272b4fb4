"""A TIFF's directories, as tifffile reads them: its levels, their planes, and where their tiles are."""

import importlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt

from .._arguments import sample_type_of
from .._errors import Error, RequestError
from .._mosaic import TiledFile, Tiles
from .._readers import FileByRead
from .colors import APERIO_RGB, APERIO_YCBCR, LOSSY, PLAIN, Tags

TILE_OFFSETS, TILE_BYTE_COUNTS = 324, 325
TABLE_TYPES = {3: "u2", 4: "u4", 16: "u8"}
LONG_TABLE = 4096  # tiles


class ShortTables(FileByRead):
    """The file, but that its first directory seems to list one tile, if it has many.

    tifffile makes a Python number of each offset and size, which is nearly all of the time that a slide takes to open.
    """

    def __init__(self, file: Any, size: int) -> None:
        self._file, self._start, self._size = file, int(file.tell()), size
        self._ones: dict[int, bytes] = {}  # by the place of the count that each hides
        self.tables: dict[int, tuple[int, np.dtype[Any], int]] = {}  # for each tag, its offset, type and length
        head = self.read(16)
        order, is_big = "<" if head.startswith(b"II") else ">", 43 in head[2:4]
        word, entry_count = (struct.Struct(order + code) for code in ("QQ" if is_big else "IH"))
        entry = struct.Struct(order + ("HHQQ" if is_big else "HHII"))
        if len(head) == 16 and (at := word.unpack_from(head, word.size)[0]) + entry_count.size <= size:
            self.seek(at)
            (count,) = entry_count.unpack(self.read(entry_count.size))
            at, entries = self.tell(), self.read(min(count, 4096) * entry.size)
            for place in range(0, len(entries) - entry.size + 1, entry.size):
                tag, kind, length, offset = entry.unpack_from(entries, place)
                if tag in (TILE_OFFSETS, TILE_BYTE_COUNTS) and kind in TABLE_TYPES and length >= LONG_TABLE:
                    self.tables[tag] = offset, np.dtype(order + TABLE_TYPES[kind]), length
                    self._ones[at + place + 4] = word.pack(1)
        self.seek(0)

    def tell(self) -> int:
        return int(self._file.tell()) - self._start

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._file.seek(self._start + offset + (self._size if whence == os.SEEK_END else self.tell() if whence else 0))
        return self.tell()

    def read(self, size: int = -1) -> bytes:
        start, data = self.tell(), bytes(self._file.read(size))
        for at, one in self._ones.items():
            if start <= at <= start + len(data) - len(one):
                data = data[: at - start] + one + data[at - start + len(one) :]
        return data


class Series:
    """A pyramid in an open TIFF."""

    def __init__(self, tiff: Any, file: ShortTables, number: int) -> None:
        if number >= len(tiff.series):
            raise RequestError(f"there is no series {number}: the TIFF has {len(tiff.series)}, counted from 0")
        self.tiff, self.first_tables, self.levels = tiff, file.tables, list(tiff.series[number].levels)
        # tifffile takes an Aperio file's second page for a thumbnail, even if it is a tiled level.
        if number == 0 and tiff.is_svs and len(tiff.series) > 1 and tiff.series[1].name == "Thumbnail":
            second = tiff.series[1]
            if second.keyframe.is_tiled and all(second.shape != level.shape for level in self.levels):
                self.levels.insert(1, second)
        self.shapes = [(level.keyframe.imagelength, level.keyframe.imagewidth) for level in self.levels]


@contextmanager
def open_series(file: TiledFile, number: int) -> Iterator[Series]:
    """Of a set of OME-TIFF files, only this one is read."""
    tifffile = importlib.import_module("tifffile")
    with file.parsing() as raw:
        short, name = ShortTables(raw, file.size), getattr(raw, "name", None)
        name = os.path.basename(name) if isinstance(name, str) else "unnamed"
        with tifffile.TiffFile(short, name=name, size=file.size, _multifile=False) as tiff:
            yield Series(tiff, short, number)


class Directory:
    """The pages of one level that make up one picture. Their tiles are listed plane by plane."""

    def __init__(self, series: Series, number: int, plane: int | None) -> None:
        if number >= len(series.levels):
            raise RequestError(f"there is no level {number}: the TIFF has {len(series.levels)}, counted from 0")
        level = series.levels[number]
        page, pages = level.keyframe, _pages_of(level, series.tiff, plane)
        if page.compression not in (APERIO_YCBCR, LOSSY, APERIO_RGB, PLAIN):
            name = getattr(page.compression, "name", page.compression)
            raise Error(f"the TIFF's compression is {name}, not JPEG 2000", "unsupported")
        if page.imagedepth > 1:
            raise Error(f"the TIFF's pages are volumes, {page.imagedepth} samples deep", "unsupported")

        self.height, self.width = series.shapes[number]
        self.tile_channels: int = page.samplesperpixel if page.planarconfig == 1 else 1
        self.planes: int = len(pages) * page.samplesperpixel // self.tile_channels
        self.dtype = sample_type_of(np.uint8 if page.dtype == bool else page.dtype)
        self.bits: int = page.bitspersample
        self.icc_profile: bytes | None = page.iccprofile or series.levels[0].keyframe.iccprofile
        self.tile_shape: tuple[int, int] = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (min(page.rowsperstrip, self.height), self.width)
        )
        self.tags = Tags.of(series.tiff, page)
        down, across = -(-self.height // self.tile_shape[0]), -(-self.width // self.tile_shape[1])
        self._tiles_in_page = down * across * self.planes // len(pages)
        first = series.tiff.pages.first.offset
        self._pages = [
            (own.dataoffsets, own.databytecounts, series.first_tables if own.offset == first else {}) for own in pages
        ]

    def read_tiles(self, file: TiledFile) -> Tiles:
        needed, pages = self._tiles_in_page, []
        for offsets, sizes, hidden in self._pages:
            tables = [
                _read_table(file, *hidden[tag]) if tag in hidden else np.array(listed, np.uint64)
                for tag, listed in ((TILE_OFFSETS, offsets), (TILE_BYTE_COUNTS, sizes))
            ]
            if (count := min(map(len, tables))) < needed:
                raise Error(f"the TIFF lists {count} tiles, and its size needs {needed}")
            offsets, sizes = (table[:needed].astype(np.uint64) for table in tables)
            pages.append(np.stack([offsets, sizes * (offsets > 0), np.zeros_like(offsets)], axis=1))
        return np.concatenate(pages)


def _pages_of(level: Any, tiff: Any, plane: int | None) -> list[Any]:
    """With no plane chosen, a stack of nothing but channels is one picture, and any other gives its first."""
    pages = [page for page in level.pages if page is not None and page.parent is tiff]
    if plane is None:
        return pages[:1] if set(level.axes) - set("YXSC") else pages
    if plane >= len(pages):
        raise RequestError(f"there is no plane {plane}: the TIFF has {len(pages)}, counted from 0")
    return [pages[plane]]


def _read_table(file: TiledFile, offset: int, dtype: np.dtype[Any], length: int) -> npt.NDArray[Any]:
    if offset + length * dtype.itemsize > file.size:
        raise Error(f"the TIFF's table of tiles is cut short, since the file ends at byte {file.size}", "truncated")
    with file.parsing() as raw:
        raw.seek(raw.tell() + offset)
        return np.frombuffer(raw.read(length * dtype.itemsize), dtype, length)
