"""Checks what callers pass, and turns it into what the library takes."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._errors import RequestError

Region: TypeAlias = tuple[int, int, int, int]
Regions: TypeAlias = Sequence[Region | None]  # one for each item, or none at all
Color: TypeAlias = Literal["raw", "srgb"] | None

BFLOAT16 = np.dtype([("bfloat16", "u2")])  # NumPy has no such number, so this holds its bits

# In the order of jp2cuda_type.
SAMPLE_TYPES: list[np.dtype[Any]] = [*map(np.dtype, ("u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4")), BFLOAT16]
FLOAT_TYPES = SAMPLE_TYPES[-3:]
TYPE_NAMES = ", ".join([*map(str, SAMPLE_TYPES[:-1]), "bfloat16"])
COLORS = {None: _native.COLOR_DEFAULT, "raw": _native.COLOR_RAW, "srgb": _native.COLOR_SRGB}
EVERYTHING = _native.Selection(0, 0, [], _native.COLOR_DEFAULT, None, None)

# DLPack's numbers for streams, which but for the first are CUDA's handles too.
NO_STREAM, LEGACY_STREAM, PER_THREAD_STREAM = -1, 1, 2


def whole_number(name: str, value: Any, least: int = 0, bits: int = 32) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise RequestError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number < 1 << bits:
        raise RequestError(f"{name} must be from {least} to {(1 << bits) - 1}, not {number}")
    return number


def region_of(region: Any) -> Region:
    try:
        x, y, width, height = region
    except (TypeError, ValueError):
        raise RequestError(f"a region is (x, y, width, height), not {region!r:.60}") from None
    if (
        type(x) is type(y) is type(width) is type(height) is int
        and width
        and height
        and not (x | y | width | height) >> 32
    ):
        return x, y, width, height  # as nearly all are, and there may be one for each item
    return (
        whole_number("a region's x", x),
        whole_number("a region's y", y),
        whole_number("a region's width", width, 1),
        whole_number("a region's height", height, 1),
    )


def size_of(name: str, size: Any) -> tuple[int, int]:
    try:
        width, height = size
    except (TypeError, ValueError):
        raise RequestError(f"{name} is (width, height), not {size!r:.60}") from None
    return whole_number(f"the width of {name}", width, 1), whole_number(f"the height of {name}", height, 1)


def selection_of(
    reduce: int = 0,
    layers: int = 0,
    bands: Sequence[int] | int | None = None,
    color: Color = None,
    resize: Sequence[int] | None = None,
    *,
    box: tuple[float, float, float, float] | None = None,
    mixed: bool = False,
) -> _native.Selection:
    """`box` is a region of a mosaic that need not be whole pixels. `mixed` is for the pictures of a batch."""
    is_plain = bands is None and color is None and resize is None
    if is_plain and type(reduce) is type(layers) is int and not (reduce or layers):
        return EVERYTHING
    if color not in COLORS:
        raise RequestError(f"color must be None, 'raw' or 'srgb', not {color!r}")
    chosen = [] if bands is None else [whole_number("a band", band) for band in np.ravel(bands).tolist()]
    if bands is not None and not chosen:
        raise RequestError("bands is empty; None gives them all")
    size = None if resize is None else size_of("resize", resize)
    colors = _native.COLOR_SRGB3 if mixed and size and color == "srgb" else COLORS[color]
    return _native.Selection(whole_number("reduce", reduce), whole_number("layers", layers), chosen, colors, size, box)


def sample_type_of(dtype: Any) -> np.dtype[Any]:
    """Takes what NumPy takes, and PyTorch's types."""
    try:
        named = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype
        found: np.dtype[Any] = BFLOAT16 if isinstance(named, str) and named == "bfloat16" else np.dtype(named)
        if found in SAMPLE_TYPES:
            return found
        if found.name == "bfloat16":  # from ml_dtypes
            return BFLOAT16
    except TypeError:
        pass
    raise RequestError(f"the sample type must be one of {TYPE_NAMES}, not {dtype}")


def host_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type for a NumPy array. Importing ml_dtypes teaches NumPy bfloat16."""
    return np.dtype(np.sctypeDict.get("bfloat16", dtype)) if dtype is BFLOAT16 else dtype


def stream_of(stream: Any) -> int | None:
    """Takes a handle, or a stream of PyTorch, CuPy or cuda.core. Handle 0 is the legacy default stream."""
    if stream is None:
        return None
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    return whole_number("stream", handle, NO_STREAM, 64) or LEGACY_STREAM


def channel_numbers(name: str, values: Any) -> list[float]:
    """A mean or a deviation: none, one, or one for each channel."""
    if values is None:
        return []
    try:
        numbers = np.asarray(values.tolist() if hasattr(values, "tolist") else values, np.float64).ravel()
    except (TypeError, ValueError):
        raise RequestError(f"{name} must be numbers, not {values!r:.60}") from None
    if not numbers.size or not np.isfinite(numbers).all():
        raise RequestError(f"{name} must be finite numbers, not {values!r:.60}")
    listed: list[float] = numbers.tolist()
    return listed
