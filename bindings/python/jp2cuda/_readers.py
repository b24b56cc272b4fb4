"""File objects, as the library reads them: by ranges, from any thread."""

import io
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ._errors import Error
from ._positions import FSSPEC_LOCAL_FILE, class_name, has_own_position, position_of


class Reader(ABC):
    """The rest of a seekable file object, or all of one that is at its end. Its position is left as it was."""

    max_parallel_reads = 1

    # Whether the caller's own code, such as a loop over an archive, might move the file under a read.
    shares_position = False

    def __init__(self, file: Any, position: int, end: int, request_cost: int) -> None:
        self.file, self.request_cost = file, request_cost
        self.start = position if position < end else 0
        self.size = end - self.start

    @abstractmethod
    def read_at(self, offset: int, length: int) -> bytes:
        """It may give fewer bytes."""

    def read_all(self) -> bytes:
        data = b""
        with file_failures():
            while len(data) < self.size:
                if not (more := self.read_at(len(data), self.size - len(data))):
                    raise EOFError(f"it has no data at byte {len(data)} of {self.size}")
                data += more
        return data


class SeekingReader(Reader):
    def __init__(self, file: Any, request_cost: int) -> None:
        self._position = position_of(file)
        self.shares_position = not has_own_position(file)
        with self._position.borrowed(file) as position:
            file.seek(0, os.SEEK_END)
            super().__init__(file, position, file.tell(), request_cost)

    def read_at(self, offset: int, length: int) -> bytes:
        with self._position.borrowed(self.file):
            self.file.seek(self.start + offset)
            return bytes(self.file.read(length))


class PlainReader(Reader):
    """Part of a file on disk. It is read without a position, which even a forked child would share."""

    max_parallel_reads = 0  # any number

    def __init__(self, file: Any, disk: io.FileIO, part: range, request_cost: int) -> None:
        with position_of(file).lock:
            super().__init__(file, file.tell(), len(part), request_cost)
        self._disk, self._origin, self._version = disk, part.start + self.start, version_of(disk.fileno())

    def read_at(self, offset: int, length: int) -> bytes:
        data = os.pread(self._disk.fileno(), max(min(length, self.size - offset), 0), self._origin + offset)
        if version_of(self._disk.fileno()) != self._version:
            raise OSError("the file has changed since it was opened")
        return data


def version_of(file: int | str) -> tuple[int, int, int]:
    """It changes when a file is rewritten or replaced."""
    facts = os.stat(file)
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


def _disk_file(file: Any) -> io.FileIO | None:
    if class_name(type(file)) == FSSPEC_LOCAL_FILE:
        file = file.f
    raw = file.raw if type(file) is io.BufferedReader else file
    return raw if type(raw) is io.FileIO and stat.S_ISREG(os.fstat(raw.fileno()).st_mode) else None


def reader_of(file: Any, request_cost: int = 0) -> Reader:
    if disk := _disk_file(file):
        return PlainReader(file, disk, range(os.fstat(disk.fileno()).st_size), request_cost)
    if class_name(type(file)) == "tarfile.ExFileObject":
        member = file.raw
        in_one_piece = member.map == [(True, 0, member.size, member.offset)]  # and not sparse
        if in_one_piece and (disk := _disk_file(member.fileobj)):
            return PlainReader(file, disk, range(member.offset, member.offset + member.size), request_cost)
    return SeekingReader(file, request_cost)


def is_seekable(file: Any) -> bool:
    try:
        return hasattr(file, "seek") and getattr(file, "seekable", lambda: True)()
    except AttributeError:  # from a member of a tar file that is read as a stream
        return False


@contextmanager
def file_failures() -> Iterator[None]:
    """Reports what a file object raises on the caller's thread as it would be on one of the library's."""
    try:
        yield
    except Exception as error:
        raise Error(f"the file object failed: {error!r}", "read_failed") from error
