"""Windows of a TIFF's level, put together from its tiles. A tile that several of them share is decoded once."""

import copy
import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import _native
from .._arguments import Region
from .._errors import DamageWarning, Error, warn, with_advice
from .._image import picture_shape
from .._jobs import CHUNK, Jobs
from .._memory import Memory, RowCopy, allocate, copy_rows
from .._readers import Reader
from .level import Level

# Windows are decoded apart if the box around them in a tile is over this many times their area there.
MAX_WASTE = 4


class Piece(NamedTuple):
    """A region of a tile, and where its pixels lie in memory."""

    window: int  # the first that needs it
    region: Region
    offset: int
    row_stride: int


Pieces = dict[int, list[Piece]]  # by the number of their tile in the first plane


class Windows:
    """Those of one call."""

    def __init__(self, source: str | Reader, level: Level, salvage: bool, decoder: _native.Decoder) -> None:
        self._source = copy.copy(source)  # Ctrl-C abandons this call's reader, and not the image's
        self._level, self._salvage, self._decoder = level, salvage, decoder
        self._channels = level.planes * level.tile_channels
        self._pixel_bytes = self._channels * level.dtype.itemsize
        self._present: set[int] = set()
        self._submitted: list[tuple[int, int]] = []  # each item's window and tile

    def read(self, regions: Sequence[Region], gpu: int | None) -> list[Any]:
        covered = [list(self._cut(region)) for region in regions]
        needed = {tile: window for window, parts in reversed(list(enumerate(covered))) for tile, *_ in parts}
        self._present = self._find_present(needed)
        zeroed = self._salvage or len(self._present) < len(needed) * self._level.planes
        memory, offsets, arrays = self._allocate(regions, gpu, zeroed)

        direct: Pieces = defaultdict(list)
        for window, parts in enumerate(covered):
            row_stride = regions[window][2] * self._pixel_bytes
            for tile, part, x, y in parts:
                offset = offsets[window] + y * row_stride + x * self._pixel_bytes
                direct[tile].append(Piece(window, part, offset, row_stride))
        boxes = {tile: box for tile, pieces in direct.items() if (box := _shared_box(pieces))}
        copied = {tile: direct.pop(tile) for tile in boxes}

        with self._jobs(self._submitted) as jobs:
            self._submit(jobs, direct, memory)
            if not boxes:
                jobs.finish()
                return arrays
            scratch, offsets, _ = self._allocate(list(boxes.values()), gpu, zeroed)
            shared = {
                tile: [Piece(needed[tile], box, offset, box[2] * self._pixel_bytes)]
                for (tile, box), offset in zip(boxes.items(), offsets, strict=True)
            }
            self._submit(jobs, shared, scratch)
            jobs.finish()
        copy_rows(memory, scratch, [self._copy(piece, *shared[tile]) for tile in copied for piece in copied[tile]])
        return arrays

    def _cut(self, region: Region) -> Iterator[tuple[int, Region, int, int]]:
        """Each tile that a window touches, the part of it, and where that lies in the window."""
        x, y, width, height = region
        rows, columns = _spans(y, height, self._level.tile_shape[0]), _spans(x, width, self._level.tile_shape[1])
        for (row, top, tall, at_y), (column, left, wide, at_x) in itertools.product(rows, columns):
            yield row * self._level.across + column, (left, top, wide, tall), at_x, at_y

    def _in_all_planes(self, tile: int) -> range:
        each = self._level.down * self._level.across
        return range(tile, each * self._level.planes, each)

    def _find_present(self, needed: dict[int, int]) -> set[int]:
        """The file may leave tiles out, but one that lies past its end is damage."""
        ranges, end = self._level.ranges, self._level.file_size
        listed = [
            (window, tile)
            for first, window in needed.items()
            for tile in self._in_all_planes(first)
            if all(ranges[tile])
        ]
        if lost := [(window, tile) for window, tile in listed if ranges[tile][0] >= end]:
            window, tile = min(lost)
            error = Error(f"tile {tile}: it is missing, since the file ends at byte {end}", "damaged")
            error.index = window
            if not self._salvage:
                raise with_advice(error)
            warn(str(error), DamageWarning)
        return {tile for _, tile in listed if ranges[tile][0] < end}

    def _allocate(
        self, regions: Sequence[Region], gpu: int | None, zeroed: bool
    ) -> tuple[Memory, list[int], list[Any]]:
        shapes = [picture_shape(height, width, self._channels) for _, _, width, height in regions]
        return allocate(self._decoder, gpu, shapes, self._level.dtype, zeroed)

    def _jobs(self, items: list[tuple[int, int]]) -> Jobs:
        return Jobs(lambda number: (items[number][0], f"tile {items[number][1]}"), self._salvage)

    def _submit(self, jobs: Jobs, pieces: Pieces, memory: Memory) -> None:
        """Each tile is opened once, for all its pieces."""
        level, sample = self._level, self._level.dtype.itemsize
        destination = dataclasses.replace(memory, dtype=level.coded_dtype).destination()
        tiles = [
            (tile, plane * level.tile_channels * sample, own)
            for first, own in pieces.items()
            for plane, tile in enumerate(self._in_all_planes(first))
            if tile in self._present
        ]
        for chunk in (tiles[start : start + CHUNK] for start in range(0, len(tiles), CHUNK)):
            opening = self._jobs([(own[0].window, tile) for tile, _, own in chunk])
            ranges = [level.range_of(tile) for tile, _, _ in chunk]
            opened, kept = opening.open_parts(range(len(chunk)), [self._source] * len(chunk), ranges)
            _native.state_colors(opened, *level.colors)
            first, images, parts, places = len(self._submitted), [], [], []
            for image, (tile, channel_offset, own) in zip(opened, map(chunk.__getitem__, kept), strict=True):
                for piece in own:
                    self._submitted.append((piece.window, tile))
                    images.append(image)
                    parts.append(piece.region)
                    places.append((piece.offset + channel_offset, piece.row_stride, self._pixel_bytes, sample))
            numbers = range(first, len(self._submitted))
            for index, shape in enumerate(jobs.shapes(numbers, images, level.selection, parts)):
                if shape[:3] != (parts[index][3], parts[index][2], level.tile_channels):
                    raise jobs.blame(first + index, Error("its size or its channels are not what the TIFF says"))
            if images:
                jobs.submit(numbers, self._decoder, images, level.selection, parts, destination, places)

    def _copy(self, piece: Piece, box: Piece) -> RowCopy:
        x, y, width, height = piece.region
        start = box.offset + (y - box.region[1]) * box.row_stride + (x - box.region[0]) * self._pixel_bytes
        return piece.offset, piece.row_stride, start, box.row_stride, width * self._pixel_bytes, height


def _spans(start: int, length: int, step: int) -> Iterator[tuple[int, int, int, int]]:
    """For each tile along a span: its number, the start and length within it, and where that lies in the span."""
    for tile in range(start // step, (start + length - 1) // step + 1):
        low, high = max(start, tile * step), min(start + length, (tile + 1) * step)
        yield tile, low - tile * step, high - low, low - start


def _shared_box(pieces: list[Piece]) -> Region | None:
    """The region of a tile to decode in place of its pieces, if that is worth it."""
    if len(pieces) == 1:
        return None
    regions = [piece.region for piece in pieces]
    left, top = min(x for x, *_ in regions), min(y for _, y, *_ in regions)
    width, height = max(x + w for x, _, w, _ in regions) - left, max(y + h for _, y, _, h in regions) - top
    return (left, top, width, height) if width * height <= MAX_WASTE * sum(w * h for *_, w, h in regions) else None
