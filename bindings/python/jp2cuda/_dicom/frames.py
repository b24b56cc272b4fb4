"""Finds the frames in DICOM's encapsulated Pixel Data (PS3.5, A.4).

Writers get the count of frames and the offset tables wrong, so a frame is found by its codestream's first bytes.
"""

import itertools
import os
import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from .._errors import Error

ITEM_TAG, ITEM_HEADER_BYTES = b"\xfe\xff\x00\xe0", 8
ITEM_START = struct.Struct("<4sI12s")  # its tag, its length and its first bytes
FILE_START = b"\0\0\0\x0cjP  \r\n\x87\n"
PICTURE_STARTS = (b"\xff\x4f\xff\x51", FILE_START)
CODESTREAM_ENDS = (b"\xff\xd9", b"\xff\xd9\0")  # fragments are padded to an even length
CODESTREAM_BOX = b"jp2c"


class Fragment(NamedTuple):
    start: int  # of its bytes, in the file
    end: int  # as its item says, which may be past the file's
    begins_picture: bool


class PixelData:
    """`faults` has what was worked around."""

    def __init__(self, file: BinaryIO, stated_count: int, extended_table: bytes | None) -> None:
        """The file is at the start of the element's value."""
        self.faults: list[str] = []
        self._file, self._stated_count = file, stated_count
        self._origin = file.tell()  # of the tables' offsets
        file.seek(0, os.SEEK_END)
        self._end = file.tell()
        self._table = np.empty(0, np.uint64)
        self._frames: list[list[Fragment]] | None = None

        first = next(self._fragments(self._origin, self._end), None)
        if first is None:
            if not self._read(self._origin, self._origin + len(FILE_START)).startswith(PICTURE_STARTS):
                raise Error("the Pixel Data cannot be read: it begins with neither an item nor a codestream")
            self.faults.append("the Pixel Data is not encapsulated, and is taken for one frame")
            self._frames = [[Fragment(self._origin, self._end, True)]]
        elif not first.begins_picture:
            table, width = (extended_table, 8) if extended_table else (self._bytes_of(first), 4)
            self._table = np.frombuffer(table, f"<u{width}", len(table) // width)
            self._origin = first.end

    def count(self, use_table: bool) -> int:
        """How many frames there are. A table that agrees with the dataset and the last frame saves a pass."""
        if self._frames is None and not (use_table and self._table_is_plausible()):
            self._frames = self._scan()
        return self._stated_count if self._frames is None else len(self._frames)

    def codestreams(self, numbers: Sequence[int]) -> list[bytes] | None:
        """None if the table proves wrong for one of them. The frames must then be counted without it."""
        frames = list(map(self._listed if self._frames is None else self._frames.__getitem__, numbers))
        if not all(frames):
            return None
        return [b"".join(map(self._bytes_of, frame)) for frame in frames]

    def _bytes_of(self, fragment: Fragment) -> bytes:
        start, end, _ = fragment
        if end <= self._end:
            return self._read(start, end)
        return self._read(start, self._end).partition(ITEM_TAG)[0]  # a wrong length must not take in other items

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def _fragments(self, at: int, end: int) -> Iterator[Fragment]:
        """The items from there on, until something that is none."""
        seek, read, in_boxes = self._file.seek, self._file.read, False
        while at < end:
            seek(at)
            tag, length, head = ITEM_START.unpack(read(ITEM_START.size).ljust(ITEM_START.size, b"\xff"))
            if tag != ITEM_TAG or at + ITEM_HEADER_BYTES > self._end:
                return
            begins = length > 0 and head.startswith(PICTURE_STARTS)
            if begins and in_boxes and self._read(at - len(CODESTREAM_BOX), at) == CODESTREAM_BOX:
                begins = in_boxes = False
            elif begins:
                in_boxes = head == FILE_START
            start = at + ITEM_HEADER_BYTES
            at = start + length
            yield Fragment(start, at, begins)

    def _table_is_plausible(self) -> bool:
        table = self._table
        if len(table) != self._stated_count or table[0] != 0 or not (table[1:] > table[:-1]).all():
            return False
        is_cut = self._origin + int(table[-1]) >= self._end
        return is_cut or bool(self._listed(len(table) - 1))

    def _listed(self, number: int) -> list[Fragment]:
        """What the table gives for a frame, if that is one picture. Otherwise nothing."""
        start, *following = (self._origin + int(offset) for offset in self._table[number : number + 2])
        end = following[0] if following else self._end
        frame = list(self._fragments(start, min(end, self._end)))
        is_one = frame and frame[0].begins_picture and not any(part.begins_picture for part in frame[1:])
        return frame if is_one and (not following or frame[-1].end == end) else []

    def _scan(self) -> list[list[Fragment]]:
        fragments = [part for part in self._fragments(self._origin, self._end) if part.end > part.start]
        offsets = [part.start - ITEM_HEADER_BYTES - self._origin for part in fragments]
        table = self._table.tolist()
        firsts = [n for n, part in enumerate(fragments) if n == 0 or part.begins_picture]
        if len(firsts) < max(self._stated_count, len(table)):
            # A frame whose start is damaged must keep its place, or those after it would have the wrong numbers.
            listed = set(table if len(table) == self._stated_count else ())
            firsts = [
                n
                for n, part in enumerate(fragments)
                if n == 0 or part.begins_picture or offsets[n] in listed or self._ends_picture(fragments[n - 1])
            ]
        if len(firsts) > self._stated_count:
            self.faults.append(f"the Pixel Data has {len(firsts)} frames, and the dataset says {self._stated_count}")
        elif len(firsts) == self._stated_count and table and table != [offsets[n] for n in firsts]:
            self.faults.append("the offset table is wrong, so the frames were found by their codestreams")
        return [fragments[first:end] for first, end in itertools.pairwise([*firsts, len(fragments)])]

    def _ends_picture(self, fragment: Fragment) -> bool:
        return self._read(max(fragment.end - 3, fragment.start), fragment.end).endswith(CODESTREAM_ENDS)
