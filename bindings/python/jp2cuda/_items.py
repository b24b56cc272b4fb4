"""The items of a batch, turned into sources and regions."""

import dataclasses
import os
import pathlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from . import _native
from ._arguments import Region, region_of
from ._errors import Error, RequestError
from ._jobs import Jobs
from ._readers import MAX_COPIED_BYTES, CopyReader, Reader, abandon_readers
from ._sources import Opened, Source, name_of, source_of, unify

RegionChooser: TypeAlias = Callable[[int, int], Sequence[int]]


@dataclasses.dataclass(slots=True)
class Item:
    """A picture of a batch, and what to take of it.

    region: (x, y, width, height), or a function that is given the picture's width and height and returns one. The
        functions are called in the items' order, on the thread that asks for the batch.
    flip: from left to right.
    label: anything. `batches` gives it back beside the picture.
    """

    source: Source
    region: Sequence[int] | RegionChooser | None = None
    flip: bool = False
    label: Any = None


AnyItem: TypeAlias = Source | tuple[Source, Sequence[int] | RegionChooser] | Item

SEQUENCES = (tuple, list)
PLAIN_TYPES = frozenset((bytes, str, pathlib.PosixPath))  # os.fspath makes a source of each


def many(items: Iterable[AnyItem]) -> Iterable[AnyItem]:
    if isinstance(items, str | bytes | bytearray | memoryview | os.PathLike | Item) or hasattr(items, "read"):
        raise RequestError(f"items must be a list of pictures, not one {type(items).__name__}")
    return items


class Items:
    """Each is dealt with before the next is asked for, since that may move an archive on to its next member.

    A file that shares its position is copied there and then, if all of it is wanted. That reads a compressed archive
    from front to back, and leaves nothing to be read while the caller's code runs.
    """

    def __init__(
        self,
        items: Iterable[AnyItem],
        region: Region | None,
        selection: _native.Selection,
        first: int = 0,
        skip_bad: bool = False,
    ) -> None:
        """`first` is the index of the first."""
        self.sources: list[Any] = []
        self.regions: list[Region | None] = []
        self.share_positions = False  # whether a file that does is still to be read
        self.failures: dict[int, str] = {}  # that skip_bad has passed over. Each has an empty source, which fails too
        self.labels: dict[int, Any] = {}
        self._first, self._reads_everything, self._skip_bad = first, selection.reads_everything, skip_bad
        self._replaced: dict[int, Any] = {}  # sources in whose place stand their bytes, or their open image
        self._handles: dict[int, tuple[Opened, _native.Image]] = {}
        self._flipped: set[int] = set()
        self._choosers: dict[int, RegionChooser] = {}
        self._sizes: _native.Sizes | None = None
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

    @property
    def forms(self) -> _native.ItemForms:
        flips = list(map(self._flipped.__contains__, range(len(self.sources)))) if self._flipped else []
        return _native.ItemForms(flips, [])

    def label(self, number: int) -> tuple[int, str]:
        """For messages."""
        index, name = self._first + number, name_of(self._replaced.get(number, self.sources[number]))
        return index, f"item {index}" + (f" ({name})" if name else "")

    def open_ahead(self, decoder: _native.Decoder) -> bool:
        """Starts to open those whose sizes choose_regions will need, and returns whether it has."""
        if self._choosers and not self.share_positions:
            self._open(decoder)
        return self._sizes is not None

    def choose_regions(self, decoder: _native.Decoder) -> None:
        if not self._choosers:
            return
        numbers, jobs = sorted(self._choosers), Jobs(self.label)
        try:
            images, sizes, notes = jobs.call(numbers, (self._sizes or self._open(decoder)).wait)
        except BaseException:
            self.cancel()
            raise
        jobs.tell(numbers, notes)
        sources, regions, choosers = self.sources, self.regions, self._choosers
        self._replaced = dict(enumerate(sources)) | self._replaced
        for number, image, size in zip(numbers, images, sizes, strict=True):
            if type(size) is str:
                self._fail(number, Error(size))
                continue
            sources[number], region = image, choosers[number](*size)
            try:
                regions[number] = region_of(region)
            except Error as error:
                self._fail(number, error)

    def cancel(self) -> None:
        """Before their regions are chosen. Their files are left alone from now on."""
        abandon_readers(self.sources)

    def _open(self, decoder: _native.Decoder) -> _native.Sizes:
        numbers = sorted(self._choosers)
        unsized = unify(list(map(self.sources.__getitem__, numbers)))
        self._sizes = Jobs(self.label).call(numbers, _native.Sizes, unsized, decoder, self._skip_bad)
        return self._sizes

    def _convert(self, number: int) -> None:
        item, region = self.sources[number], None
        if isinstance(item, Item):
            if item.flip:
                self._flipped.add(number)
            self.labels[number], region, item = item.label, item.region, item.source
        elif isinstance(item, SEQUENCES) and len(item) == 2:
            item, region = item
        try:
            self.sources[number] = item
            if callable(region):
                self._choosers[number] = region
            elif region is not None:
                self.regions[number] = region_of(region)
            self.sources[number] = os.fspath(item) if type(item) in PLAIN_TYPES else self._source_of(number, item)
        except Error as error:
            self._fail(number, error)

    def _source_of(self, number: int, item: Any) -> Any:
        if id(item) in self._handles:
            return self._handles[id(item)][1]
        source = self.sources[number] = source_of(item)
        if isinstance(item, Opened):
            self._handles[id(item)] = item, source
            self.share_positions |= item._shares_position
        elif isinstance(source, CopyReader):
            self._replaced[number] = source
            return source.data
        elif isinstance(source, Reader) and source.shares_position:
            # A function needs the headers before it tells the region, and a loop over an archive will not wait.
            is_whole = number in self._choosers or (self._reads_everything and not self.regions[number])
            if is_whole and source.size <= MAX_COPIED_BYTES:
                self._replaced[number] = source
                return source.read_all()
            self.share_positions = True
        return source

    def _fail(self, number: int, error: Error) -> None:
        if not self._skip_bad:
            raise Jobs(self.label).blame(number, error)
        self._replaced.setdefault(number, self.sources[number])
        self.sources[number], self.failures[number] = b"", str(error)


def _offset_in_tar(item: Any) -> int:
    file: Any = item.source if isinstance(item, Item) else item[0] if isinstance(item, SEQUENCES) and item else item
    return file.raw.offset if type(file).__name__ == "ExFileObject" and not file.closed else 0
