"""What a DICOM dataset says of its frames, and their codestreams. pydicom reads it."""

import importlib
import io
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from .. import _native
from .._arguments import whole_number
from .._errors import DamageWarning, Error, FileWarning, RequestError, parser_failures, with_advice
from .._readers import reader_of

TRANSFER_SYNTAXES = [f"1.2.840.10008.1.2.4.{number}" for number in (90, 91, 201, 202, 203)]
PIXEL_DATA_TAG, ELEMENT_HEADER_BYTES = b"\xe0\x7f\x10\x00", 12

# These describe the decoded components, and the others a transform that decoding undoes.
YCBCR_RANGES = {
    "YBR_FULL": _native.RANGE_FULL,
    "YBR_FULL_422": _native.RANGE_FULL,
    "YBR_PARTIAL_420": _native.RANGE_LIMITED,
    "YBR_PARTIAL_422": _native.RANGE_LIMITED,
}
TRANSFORMS = ("YBR_ICT", "YBR_RCT")
UNSTATED = (_native.SPACE_UNKNOWN, _native.MATRIX_AUTO, _native.RANGE_AUTO)


class Pixels(NamedTuple):
    size: tuple[int, int, int]  # rows, columns and samples
    bits_allocated: int
    signed: bool
    interpretation: str

    def dtype(self, depth: int = 0) -> np.dtype[Any]:
        """The dataset's type, widened if need be for samples of that depth."""
        bits = max(self.bits_allocated, depth)
        return np.dtype(f"{'i' if self.signed else 'u'}{1 if bits <= 8 else 2 if bits <= 16 else 4}")

    def colors(self, is_plain: bool) -> tuple[tuple[int, int, int], str | None]:
        """What a frame's samples are, and a warning if that is a guess. A plain one says nothing of its colours."""
        if self.interpretation in YCBCR_RANGES:
            return (_native.SPACE_YCBCR, _native.MATRIX_BT601, YCBCR_RANGES[self.interpretation]), None
        if not is_plain or self.interpretation not in TRANSFORMS or self.size[2] < 3:
            return UNSTATED, None
        # Converters of slides call Aperio's YCbCr ICT. The RCT's differences would not fit in plain components.
        is_ycbcr = self.interpretation == "YBR_ICT"
        colors = (_native.SPACE_YCBCR, _native.MATRIX_BT601, _native.RANGE_FULL) if is_ycbcr else UNSTATED
        guess = f"the codestream has no colour transform, and is taken for {'YCbCr' if is_ycbcr else 'RGB'}"
        return colors, f"the dataset says {self.interpretation}, but {guess}"

    def state_colors(self, images: list[_native.Image]) -> str | None:
        """Tells the library what the frames' samples are, and returns a warning if that is a guess."""
        colors, guess = self.colors(is_plain=True)
        state = _native.state_unknown_colors if guess else _native.state_colors
        return guess if state(images, *colors) else None


class Loaded(NamedTuple):
    """The frames that are wanted of one dataset."""

    header: Any  # the dataset, which may lack its Pixel Data
    pixels: Pixels
    numbers: Sequence[int]
    sources: list[Any]
    ranges: Sequence[tuple[int, int]]  # of each source, the offset and the size of the codestream
    warnings: list[tuple[str, type[Warning]]]
    decoded: npt.NDArray[Any] | None = None  # by pydicom, in place of sources, if they are not JPEG 2000


def load(source: Any, frames: Any, salvage: bool) -> Loaded:
    pydicom = importlib.import_module("pydicom")
    with parser_failures("the DICOM dataset"):
        if isinstance(source, pydicom.Dataset):
            if not is_jpeg_2000(source):
                return _decode_frames(source, frames)
            if "PixelData" not in source:
                raise Error("the dataset has no Pixel Data")
            if not hasattr(value := source.PixelData, "read"):
                view = memoryview(b"" if value is None else value)
                return _load_frames(source, view, frames, salvage, whole=view)
            with reader_of(value).as_file() as file:
                return _load_frames(source, file, frames, salvage)
        if isinstance(source, str | os.PathLike):
            with io.FileIO(source) as raw, io.BufferedReader(raw) as file:
                return _load_file(file, raw, frames, salvage, whole=os.fsdecode(source))
        if not hasattr(source, "read"):
            raise RequestError(f"DICOM comes from a dataset, a path or a file object, not from {type(source).__name__}")
        with reader_of(source).as_file() as file:
            return _load_file(file, file, frames, salvage)


def _load_file(file: Any, raw: Any, frames: Any, salvage: bool, whole: Any = None) -> Loaded:
    """`raw` is the file without its buffer, which would be filled at each frame that is skipped."""
    pydicom, start = importlib.import_module("pydicom"), file.tell()
    dataset = pydicom.dcmread(file, stop_before_pixels=True)
    if not is_jpeg_2000(dataset):
        file.seek(start)
        return _decode_frames(pydicom.dcmread(file), frames)
    enter_pixel_data(file)
    raw.seek(file.tell())
    return _load_frames(dataset, raw, frames, salvage, whole)


def enter_pixel_data(file: Any) -> None:
    """Moves on to its value, from where pydicom has stopped before it."""
    if not file.read(ELEMENT_HEADER_BYTES).startswith(PIXEL_DATA_TAG):
        raise Error("the dataset has no Pixel Data")


def syntax_of(dataset: Any) -> Any:
    return getattr(dataset, "file_meta", {}).get("TransferSyntaxUID")


def is_jpeg_2000(dataset: Any) -> bool:
    return syntax_of(dataset) in TRANSFER_SYNTAXES


def frame_count(dataset: Any) -> int:
    return max(int(dataset.get("NumberOfFrames") or 1), 1)


def pixel_data(dataset: Any, file: Any) -> _native.PixelData:
    return _native.PixelData(file, frame_count(dataset), bytes(dataset.get("ExtendedOffsetTable") or b""))


def group_of(dataset: Any, frame: int, name: str) -> Any:
    """What says something of a frame: the item of one of its functional groups, or else the dataset."""
    for groups, index in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        if index < len(items := dataset.get(groups) or ()) and (group := items[index].get(name)):
            return group[0]
    return dataset


def describe(dataset: Any) -> Pixels:
    size = (dataset.Rows, dataset.Columns, int(dataset.SamplesPerPixel))
    interpretation = str(dataset.PhotometricInterpretation)
    return Pixels(size, int(dataset.BitsAllocated), bool(dataset.PixelRepresentation), interpretation)


def _decode_frames(dataset: Any, frames: Any) -> Loaded:
    numbers = _frame_numbers(frames, frame_count(dataset))
    try:
        decoded = (
            list(importlib.import_module("pydicom.pixels").iter_pixels(dataset, indices=numbers)) if numbers else []
        )
    except (NotImplementedError, RuntimeError) as error:
        name = getattr(syntax := syntax_of(dataset), "name", syntax)
        raise Error(f"pydicom cannot decode the transfer syntax {name!r}: {error}", "unsupported") from error
    return Loaded(dataset, describe(dataset), numbers, [], [], [], np.array(decoded) if decoded else None)


def _load_frames(dataset: Any, file: Any, frames: Any, salvage: bool, whole: Any = None) -> Loaded:
    """`whole` is the file as a source of the library's, which then reads the frames itself."""
    pixels, stated, data = describe(dataset), frame_count(dataset), pixel_data(dataset, file)
    use_table, codestreams = frames is not None, None
    warnings: list[tuple[str, type[Warning]]] = []
    while codestreams is None:
        count = data.count(use_table)
        if count < stated:
            damage = f"the Pixel Data has no frame {count}, though the dataset says that it has {stated}"
            if not (salvage and count):
                raise with_advice(Error(damage, "damaged")) if count else Error(damage, "truncated")
            warnings.append((damage, DamageWarning))
        numbers = _frame_numbers(frames, count)
        use_table, codestreams = False, data.codestreams(numbers, whole)
    return Loaded(dataset, pixels, numbers, *codestreams, warnings + [(fault, FileWarning) for fault in data.faults])


def _frame_numbers(frames: Any, count: int) -> Sequence[int]:
    if frames is None or isinstance(frames, slice):
        return range(count)[frames or slice(None)]
    numbers = [whole_number("a frame", number, -count) for number in (frames if isinstance(frames, list) else [frames])]
    if max(numbers, default=0) >= count:
        raise RequestError(f"there is no frame {max(numbers)}: the dataset has {count}, counted from 0")
    return [number % count for number in numbers]
