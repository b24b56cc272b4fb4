"""What TIFF files and DICOM slides share: tiles that are codestreams of their own, at known places in files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._errors import Error, RequestError, parser_failures
from ._jobs import BROKEN_HEADERS, reading
from ._readers import Reader, is_seekable, reader_of, version_of
from ._sources import Readable

FileSource: TypeAlias = str | os.PathLike[str] | Readable
Tiles: TypeAlias = npt.NDArray[np.uint64]  # a row for each, as jp2cuda_tile: its offset, its size and its file

MAX_TILES_TRIED = 64  # to find one whose headers speak for them all


class TiledFile:
    """A path is opened again for each read, at the offsets that it once had, so it must not change."""

    def __init__(self, source: FileSource, what: str) -> None:
        self.source: str | Reader
        self._what = what
        if isinstance(source, str | os.PathLike):
            self.source = os.path.join(os.getcwd(), os.fsdecode(source))
            with parser_failures(what):
                self._version = version_of(self.source)
            self.size = self._version[1]
        elif is_seekable(source):
            self.source = reader_of(source)
            self.size = self.source.size
        else:
            raise RequestError(f"{what} comes from a path or a seekable file object")

    @contextmanager
    def parsing(self, buffering: int = -1) -> Iterator[Any]:
        """Gives it as a file object, for tifffile or pydicom."""
        self.check_unchanged()
        source = self.source
        with (
            parser_failures(self._what),
            open(source, "rb", buffering) if isinstance(source, str) else source.as_file() as file,
        ):
            yield file

    def check_unchanged(self) -> None:
        with parser_failures(self._what):
            has_changed = isinstance(self.source, str) and version_of(self.source) != self._version
        if has_changed:
            raise Error(f"{self.source!r} has changed since it was opened", "read_failed")

    def path(self) -> str:
        """For pickling."""
        if not isinstance(self.source, str):
            raise TypeError("a picture that is read from a file object cannot be pickled; open it by its path")
        return self.source


def sample_tile(files: list[TiledFile], tiles: Tiles, header_bytes: int = 0) -> _native.Image | None:
    """The first that can be opened. Each has so many bytes before its codestream."""
    sizes = np.array([file.size for file in files], np.uint64)[tiles[:, 2]]
    present = np.flatnonzero((tiles[:, 1] > header_bytes) & (tiles[:, 0] + header_bytes < sizes))
    for offset, size, number in tiles[present[:MAX_TILES_TRIED]].tolist():
        part = offset + header_bytes, min(size, files[number].size - offset) - header_bytes
        try:
            return reading(_native.open_many, [files[number].source], [part], None, None)[0][0]
        except Error as error:
            error.index = None
            if error.code not in BROKEN_HEADERS:
                raise
    return None
