"""NumPy's indexing, for a picture that is decoded a window at a time."""

import functools
import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from ._errors import RequestError


class LazyArray(ABC):
    """Indexing decodes the rectangle around what is asked for, and gives a NumPy array."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    tile_shape: tuple[int, int]  # height and width
    _source: Any  # None once it is closed

    @abstractmethod
    def read(self, *, region: Sequence[int] | None = None) -> Any: ...

    @property
    def closed(self) -> bool:
        return self._source is None

    def close(self) -> None:
        """Reads that have begun go on. A file object stays open."""
        self._source = None

    def _open_source(self) -> Any:
        if (source := self._source) is None:
            raise RequestError("the image is closed")
        return source

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def chunks(self) -> tuple[int, ...]:
        """A tile with all its channels, as Dask takes it."""
        return (*self.tile_shape, *self.shape[2:])

    @functools.cached_property
    def _token(self) -> str:
        return uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        """Dask would otherwise name it by its pickle, which is the same for a file that has been replaced."""
        return self._token

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"jp2cuda.{type(self).__name__}(shape={self.shape}, dtype={self.dtype}, tile_shape={self.tile_shape})"

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("a picture cannot become a NumPy array without being decoded")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        self._open_source()
        parts = list(key) if isinstance(key, tuple) else [key]
        spans = [range(length) for length in self.shape[:2]]
        for position, axis in _axes_of(parts, self.ndim):
            if axis < 2:
                spans[axis], parts[position] = _narrow(parts[position], self.shape[axis], axis)
        rows, columns = spans
        if rows and columns:
            window = self.read(region=(columns.start, rows.start, len(columns), len(rows)))
        else:
            window = np.empty((len(rows), len(columns), *self.shape[2:]), self.dtype)
        return window[tuple(parts)]


def _axes_of(parts: list[Any], ndim: int) -> list[tuple[int, int]]:
    """The position of each part of a key that indexes an axis, and that axis."""
    indexing = [position for position, part in enumerate(parts) if part is not None and part is not ...]
    if len(indexing) > ndim:
        raise IndexError(f"too many indices: the picture has {ndim} dimensions, and {len(indexing)} were indexed")
    ellipsis = next((position for position, part in enumerate(parts) if part is ...), len(parts))
    skipped = ndim - len(indexing)
    return [(position, axis + (skipped if position > ellipsis else 0)) for axis, position in enumerate(indexing)]


def _narrow(part: Any, length: int, axis: int) -> tuple[range, Any]:
    """The span of an axis that an index touches, and the same index within that span."""
    if isinstance(part, slice):
        chosen = range(length)[part]
        low, high = sorted((chosen[0], chosen[-1])) if chosen else (0, -1)
        return range(low, high + 1), slice(None, None, chosen.step)
    indices = np.asarray(part)
    if indices.dtype == bool and indices.shape == (length,):
        indices = np.flatnonzero(indices)
    if indices.size == 0:
        return range(0), indices.astype(np.intp)
    if indices.dtype.kind not in "iu":
        raise IndexError("a picture is indexed by integers, slices, arrays of integers, or a mask of one axis")
    if not -length <= int(indices.min()) <= int(indices.max()) < length:
        raise IndexError(f"index {part} is out of bounds for axis {axis} with size {length}")
    indices = indices.astype(np.intp) % length
    span = range(indices.min(), indices.max() + 1)
    return span, indices - span.start
