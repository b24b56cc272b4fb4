"""File objects, as the library reads them: by ranges, from any thread."""

import io
import mmap
import os
import stat
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ._errors import Error
from ._positions import FSSPEC_FILE, FSSPEC_LOCAL_FILE, class_name, has_own_position, is_a, position_of, wrapped_files

MAX_COPIED_BYTES = 16 << 20  # of a file object, into memory
MAX_READ_WHOLE = 192 << 10  # by the library, when it opens a file

# To seek backwards these start again from their beginning. The last two are the base of GzipFile, BZ2File and the like.
COMPRESSED_FILES = ("zipfile.ZipExtFile", "_compression.BaseStream", "compression._common._streams.BaseStream")

# These caches of fsspec's keep what they have read, and are never the default.
LASTING_CACHES = ("all", "mmap", "parts")


class Reader(ABC):
    """The rest of a seekable file object, or all of one that is at its end. Its position is left as it was."""

    max_parallel_reads = 0  # any number
    may_stall = False
    abandoned = False  # by a call that was interrupted, and may not have ended yet
    min_request = 32  # bytes, for those who parse it as a file

    # Whether the caller's own code, such as a loop over an archive, might move the file under a read.
    shares_position = False

    def __init__(self, file: Any, part: range) -> None:
        """`part` is where all of the file lies in what is read in its place."""
        with position_of(file).lock:
            rest = part[file.tell() :] or part
        self.file, self.start, self.size, self.request_cost = file, rest.start, len(rest), 0

    @abstractmethod
    def read_at(self, offset: int, length: int) -> bytes:
        """The range lies within its size. It may give fewer bytes."""

    def read_all(self) -> bytes:
        data = b""
        with file_failures():
            while len(data) < self.size:
                if not (more := self.read_at(len(data), self.size - len(data))):
                    raise EOFError(f"it has no data at byte {len(data)} of {self.size}")
                data += more
        return data

    def as_file(self) -> AbstractContextManager[Any]:
        """For pydicom and tifffile. The file is at the first of the reader's bytes."""
        return nullcontext(ReaderFile(self))

    def _check_wanted(self) -> None:
        if self.abandoned:
            raise InterruptedError("its call was cancelled")


class SeekingReader(Reader):
    max_parallel_reads, may_stall = 1, True

    def __init__(self, file: Any, base: Any, part: range | None) -> None:
        self._base, self._position = base, position_of(base)
        self.shares_position = not has_own_position(base) or base is not file
        if part is None:
            with self._position.borrowed(base):
                base.seek(0, os.SEEK_END)
                part = range(base.tell())
        super().__init__(file, part)

    def read_at(self, offset: int, length: int) -> bytes:
        with self._position.lock:
            self._check_wanted()
            return self._seek_and_read(offset, length)

    def _seek_and_read(self, offset: int, length: int) -> bytes:
        with self._position.borrowed(self._base):
            self._base.seek(self.start + offset)
            return bytes(self._base.read(length))

    def as_file(self) -> AbstractContextManager[Any]:
        return self._own_file() if self._base is self.file else super().as_file()

    @contextmanager
    def _own_file(self) -> Iterator[Any]:
        with self._position.borrowed(self.file):
            self.file.seek(self.start)
            yield self.file


class PlainReader(Reader):
    """Part of a file on disk. It is read without a position, which even a forked child would share."""

    def __init__(self, file: Any, disk: io.FileIO, part: range | None) -> None:
        self._disk, self._version = disk, version_of(disk.fileno())
        super().__init__(file, range(self._version[1]) if part is None else part)

    def read_at(self, offset: int, length: int) -> bytes:
        data = os.pread(self._disk.fileno(), length, self.start + offset)
        if version_of(self._disk.fileno()) != self._version:
            raise OSError("the file has changed since it was opened")
        return data


class FsspecReader(Reader):
    """Part of a file of fsspec's. It goes round the file's cache, which would fetch megabytes at each seek."""

    may_stall, min_request = True, 16 << 10

    def __init__(self, file: Any, remote: Any, part: range | None) -> None:
        super().__init__(file, range(remote.size) if part is None else part)
        self._fetch, self.shares_position = remote.cache.fetcher, not has_own_position(remote)
        self.max_parallel_reads = 0 if remote.fs.async_impl else 1
        self._position = position_of(remote)

    def read_at(self, offset: int, length: int) -> bytes:
        with self._position.lock if self.max_parallel_reads else nullcontext():
            self._check_wanted()
            return bytes(self._fetch(self.start + offset, self.start + offset + length))


class Copy:
    """The bytes of a compressed file: in memory, or if they are many in a temporary file."""

    def __init__(self, file: Any) -> None:
        with position_of(file).borrowed(file) as self.position:
            self.data = _rest_of(file)
            if self.position and not self.data:
                file.seek(0)
                self.data = _rest_of(file)


# A file's copy serves again while a reader has it. The latest lasts as long as its file, for a loop over windows.
_copies: weakref.WeakKeyDictionary[Any, weakref.ref[Copy]] = weakref.WeakKeyDictionary()
_latest_copy: weakref.WeakKeyDictionary[Any, Copy] = weakref.WeakKeyDictionary()


class CopyReader(Reader):
    """A compressed file, which is inflated once."""

    def __init__(self, file: Any) -> None:
        with position_of(file).lock:
            copy = _copies[file]() if file in _copies else None
            if copy is None or copy.position != file.tell():
                _latest_copy.clear()
                copy = _latest_copy[file] = Copy(file)
                _copies[file] = weakref.ref(copy)
        self._copy, self.data = copy, copy.data
        self.file, self.start, self.size, self.request_cost = file, 0, len(copy.data), 0

    def read_at(self, offset: int, length: int) -> bytes:
        return self.data[offset : offset + length]


def _rest_of(file: Any) -> bytes | mmap.mmap:
    pieces, size = [], 0
    rest = iter(lambda: file.read(1 << 20), b"")
    for piece in rest:
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_COPIED_BYTES:
            with tempfile.TemporaryFile() as copy:
                copy.writelines(pieces)
                copy.writelines(rest)
                copy.flush()
                return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
    return b"".join(pieces)


class FileByRead(io.RawIOBase):
    """For a file whose own method is read(). RawIOBase would make that of readinto()."""

    def readinto(self, buffer: Any) -> int:
        into = memoryview(buffer).cast("B")
        data = self.read(len(into))
        into[: len(data)] = data
        return len(data)


class ReaderFile(FileByRead):
    """A reader as a file. While reads follow one another, it reads ahead by a quarter of what they have covered."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._position = reader, 0
        self._held, self._held_at, self._run_start = b"", 0, 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._reader.size)[whence], 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        start, end = self._position, self._reader.size
        if size >= 0:
            end = min(start + size, end)
        if start < end and not (self._held_at <= start and end <= self._held_at + len(self._held)):
            self._fetch(start, end)
        data = self._held[start - self._held_at : end - self._held_at] if start < end else b""
        self._position += len(data)
        return data

    def _fetch(self, start: int, end: int) -> None:
        reader, least = self._reader, self._reader.min_request
        if not self._held_at <= start <= self._held_at + len(self._held) + least:
            self._run_start, self._held = start, b""
        self._held, self._held_at = self._held[max(start - self._held_at, 0) :], start
        end = min(max(end + min((start - self._run_start) // 4, 256 * least), start + least), reader.size)
        while (at := start + len(self._held)) < end and (more := reader.read_at(at, end - at)):
            self._held += more


def version_of(file: int | str) -> tuple[int, int, int]:
    """It changes when a file is rewritten or replaced."""
    facts = os.stat(file)
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


def _place_in_archive(file: Any) -> tuple[Any, range] | None:
    """For a member that lies in its archive as it is. A short one is left to zipfile, which tests its checksum."""
    if class_name(type(file)) == "tarfile.ExFileObject":
        member = file.raw
        if member.map == [(True, 0, member.size, member.offset)]:  # in one piece, and not sparse
            return member.fileobj, range(member.offset, member.offset + member.size)
    elif class_name(type(file)) == "zipfile.ZipExtFile":
        start, size = file._orig_compress_start, file._orig_file_size
        if file._decompressor is None and file._decrypter is None and MAX_READ_WHOLE < size == file._orig_compress_size:
            return file._fileobj, range(start, start + size)
    return None


def _reader_of(file: Any) -> Reader:
    base, part = file, None
    while place := _place_in_archive(base):
        base, part = place[0], place[1] if part is None else place[1][part.start : part.stop]
    if any(is_a(each, *COMPRESSED_FILES) for each in wrapped_files(base)):
        return CopyReader(file)
    inner = base._file if class_name(type(base)) == "zipfile._SharedFile" else base
    if is_a(inner, FSSPEC_FILE) and inner.size is not None and inner.cache.name not in LASTING_CACHES:
        return FsspecReader(file, inner, part)
    inner = inner.f if class_name(type(inner)) == FSSPEC_LOCAL_FILE else inner
    inner = inner.raw if type(inner) is io.BufferedReader else inner
    if type(inner) is io.FileIO and stat.S_ISREG(os.fstat(inner.fileno()).st_mode):
        return PlainReader(file, inner, part)
    return SeekingReader(file, base, part)


def reader_of(file: Any, request_cost: int = 0) -> Reader:
    with file_failures():
        reader = _reader_of(file)
    reader.request_cost = request_cost
    return reader


def abandon_readers(sources: list[Any]) -> None:
    """Leaves their files alone from now on, but for reads that have begun."""
    for source in sources:
        if isinstance(source, Reader):
            source.abandoned = True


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
