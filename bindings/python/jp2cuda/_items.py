"""The items of a batch, turned into sources and regions."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from . import _native
from ._arguments import Region, region_of
from ._errors import Error, RequestError
from ._jobs import Jobs
from ._readers import Reader
from ._sources import Opened, Source, name_of, source_of

Item: TypeAlias = Source | tuple[Source, Sequence[int]]

READY_TYPES = frozenset((bytes, str))
MAX_COPIED_BYTES = 16 << 20  # a file object that is longer may hold much besides its picture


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
        self._names: dict[int, str] = {}  # of the files that were copied
        if isinstance(items, list | tuple) and READY_TYPES.issuperset(map(type, items)):
            self.sources, self.regions = list(items), [] if region is None else [region] * len(items)
            return
        for item in items:
            self.sources.append(item)
            self.regions.append(region)
            if type(item) not in READY_TYPES:
                try:
                    self._convert_last(item)
                except Error as error:
                    Jobs(self.label).blame(len(self.sources) - 1, error)
                    raise

    def label(self, number: int) -> tuple[int, str]:
        index, name = self._first + number, self._names.get(number) or name_of(self.sources[number])
        return index, f"item {index}" + (f" ({name})" if name else "")

    def _convert_last(self, item: Any) -> None:
        if isinstance(item, tuple | list) and len(item) == 2:
            item, self.regions[-1] = item[0], region_of(item[1])
        source = self.sources[-1] = source_of(item)
        reader = item._source if isinstance(item, Opened) else source
        if not (isinstance(reader, Reader) and reader.shares_position):
            return
        if reader is source and self._reads_everything and not self.regions[-1] and reader.size <= MAX_COPIED_BYTES:
            self._names[len(self.sources) - 1] = name_of(reader)
            self.sources[-1] = reader.read_all()
        else:
            self.share_positions = True
