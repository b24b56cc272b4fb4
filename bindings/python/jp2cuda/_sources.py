"""Where a picture's bytes come from: a path, memory, or a file object that is read by ranges."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, Protocol, TypeAlias

import numpy.typing as npt

from . import _native
from ._errors import RequestError
from ._readers import Reader, file_failures, is_seekable, reader_of


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


class Opened(ABC):
    """A picture whose headers have been read."""

    @abstractmethod
    def _handle(self) -> _native.Image: ...

    @property
    @abstractmethod
    def _shares_position(self) -> bool:
        """As a Reader's."""


Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | npt.NDArray[Any] | Readable | Opened

MAX_NAME = 400  # characters of a path in a message


def source_of(source: Any, request_cost: int = 0) -> Any:
    """What _native.open_many takes."""
    if isinstance(source, str | bytes):
        return source
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, Opened):
        return source._handle()
    try:
        view = memoryview(source)
    except TypeError:
        pass
    else:
        return view if view.c_contiguous else view.tobytes()
    if isinstance(source, io.TextIOBase):
        raise RequestError("the file is open for text; open it with mode 'rb'")
    if not hasattr(source, "read"):
        raise RequestError(f"a picture comes from a path, bytes or a file object, not from {type(source).__name__}")
    if getattr(source, "closed", False):
        raise RequestError("the file object is closed")
    if type(source) is io.BytesIO:
        whole = memoryview(source.getvalue())
        return whole[source.tell() :] or whole
    with file_failures():
        if not is_seekable(source):
            return bytes(source.read())
    return reader_of(source, request_cost)


def unify(sources: list[Any]) -> list[Any]:
    """Makes one object of those that source_of has made of one path, or of one file at one position."""
    firsts: dict[Hashable, Any] = {}
    if set(map(type, sources)) <= {str, _native.Image}:  # the usual ones are their own identities
        return list(map(firsts.setdefault, sources, sources))
    return list(map(firsts.setdefault, map(_identity_of, sources), sources))


def _identity_of(source: Any) -> Hashable:
    if isinstance(source, str):
        return source
    return (id(source.file), source.start) if isinstance(source, Reader) else id(source)


def name_of(source: Any) -> str:
    """For messages. It is empty if the source has no name."""
    name = getattr(source.file, "name", None) if isinstance(source, Reader) else source
    return repr(name[:MAX_NAME]) if isinstance(name, str) else ""
