"""The items of a batch, turned into sources and regions."""

import os
import pathlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from . import _native
from ._arguments import Region, region_of
from ._errors import Error, RequestError
from ._jobs import Jobs
from ._readers import MAX_COPIED_BYTES, CopyReader, Reader
from ._sources import Opened, Source, name_of, source_of

Item: TypeAlias = Source | tuple[Source, Sequence[int]]

SEQUENCES = (tuple, list)
PLAIN_TYPES = frozenset((bytes, str, pathlib.PosixPath))  # os.fspath makes a source of each


def many(items: Iterable[Item]) -> Iterable[Item]:
    if isinstance(items, str | bytes | bytearray | memoryview | os.PathLike) or hasattr(items, "read"):
        raise RequestError(f"items must be a list of pictures, not one {type(items).__name__}")
    return items


class Items:
    """Each is dealt with before the next is asked for, since that may move an archive on to its next member.

    A file that shares its position is copied there and then, if all of it is wanted. That reads a compressed archive
    from front to back, and leaves nothing to be read while the caller's code runs.
    """

    def __init__(
        self, items: Iterable[Item], region: Region | None, selection: _native.Selection, first: int = 0
    ) -> None:
        """`first` is the index of the first."""
        self.sources: list[Any] = []
        self.regions: list[Region | None] = []
        self.share_positions = False  # whether a file that does is still to be read
        self._first, self._reads_everything = first, selection.reads_everything
        self._copied: dict[int, Reader] = {}  # whose bytes stand in their place
        if not isinstance(items, list | tuple):
            for number, item in enumerate(items):
                self.sources.append(item)
                self.regions.append(region)
                self._convert(number)
        elif set(map(type, items)) <= PLAIN_TYPES:
            self.sources, self.regions = list(map(os.fspath, items)), [] if region is None else [region] * len(items)
        else:  # a compressed archive is inflated once, whatever the order
            self.sources, self.regions = list(items), [region] * len(items)
            for number in sorted(range(len(items)), key=list(map(_offset_in_tar, items)).__getitem__):
                self._convert(number)

    def label(self, number: int) -> tuple[int, str]:
        index, name = self._first + number, name_of(self._copied.get(number, self.sources[number]))
        return index, f"item {index}" + (f" ({name})" if name else "")

    def _convert(self, number: int) -> None:
        item = self.sources[number]
        try:
            if isinstance(item, SEQUENCES) and len(item) == 2:
                item, self.regions[number] = item[0], region_of(item[1])
            if type(item) in PLAIN_TYPES:
                self.sources[number] = os.fspath(item)
                return
            source = self.sources[number] = source_of(item)
            reader = item._source if isinstance(item, Opened) else source
            if isinstance(source, CopyReader):
                self._copied[number], self.sources[number] = source, source.data
            elif isinstance(reader, Reader) and reader.shares_position:
                is_whole = reader is source and self._reads_everything and not self.regions[number]
                if is_whole and reader.size <= MAX_COPIED_BYTES:
                    self._copied[number], self.sources[number] = reader, reader.read_all()
                else:
                    self.share_positions = True
        except Error as error:
            Jobs(self.label).blame(number, error)
            raise


def _offset_in_tar(item: Any) -> int:
    file = item[0] if isinstance(item, SEQUENCES) and item else item
    return file.raw.offset if type(file).__name__ == "ExFileObject" and not file.closed else 0
