"""File objects that have one position underneath, as the members of a tar file do, and so must take turns."""

import io
import os
import threading
import weakref
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

FSSPEC_FILE = "fsspec.spec.AbstractBufferedFile"
FSSPEC_LOCAL_FILE = "fsspec.implementations.local.LocalFileOpener"

# The attribute in which each of these classes keeps the file that it reads. Their modules need not be imported.
WRAPPERS = {
    "_io.BufferedRandom": "raw",
    "_io.BufferedReader": "raw",
    "bz2.BZ2File": "_fp",
    FSSPEC_LOCAL_FILE: "f",
    "gzip.GzipFile": "fileobj",
    "lzma.LZMAFile": "_fp",
    "tarfile.ExFileObject": "raw",
    "tarfile._FileInFile": "fileobj",
    "tempfile._TemporaryFileWrapper": "file",
    "zipfile.ZipExtFile": "_fileobj",
    "zipfile._SharedFile": "_file",
}


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def is_a(file: Any, *classes: str) -> bool:
    return any(class_name(kind) in classes for kind in type(file).__mro__)


def wrapped_files(file: Any) -> Iterator[Any]:
    """The file, and each that a known class leads to from there."""
    yield file
    while attribute := WRAPPERS.get(class_name(type(file))):
        yield (file := getattr(file, attribute, None))


def has_own_position(file: Any) -> bool:
    """Whether it is known that no other object moves it. fsspec's FTP files share a connection."""
    if isinstance(file, io.BytesIO):
        return type(file).seek is io.BytesIO.seek
    return is_a(file, FSSPEC_FILE) and not hasattr(file.fs, "ftp")


class Position:
    """What all the file objects with one position share. Those of unknown classes are taken to have the same one."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    @contextmanager
    def borrowed(self, file: Any) -> Iterator[int]:
        """Waits for the file's turn and gives its position, which it puts back afterwards."""
        with self.lock:
            position = file.tell()
            try:
                yield position
            except BaseException:
                with suppress(Exception):  # the first failure is the cause
                    file.seek(position)
                raise
            file.seek(position)


_lock = threading.RLock()
_positions: weakref.WeakValueDictionary[Hashable, Position] = weakref.WeakValueDictionary()


def position_of(file: Any) -> Position:
    *_, inner = wrapped_files(file)
    key: Hashable = None
    if type(inner) is io.FileIO:
        facts = os.fstat(inner.fileno())
        key = facts.st_dev, facts.st_ino  # since a descriptor may be a duplicate
    elif has_own_position(inner):
        key = id(inner)
    with _lock:
        return _positions.setdefault(key, Position())


def _unlock_in_child() -> None:
    global _lock
    _lock = threading.RLock()
    for position in _positions.values():
        position.lock = threading.RLock()


os.register_at_fork(after_in_child=_unlock_in_child)
