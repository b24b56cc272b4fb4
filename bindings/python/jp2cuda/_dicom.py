"""DICOM frames, decoded together. pydicom reads the dataset."""

import importlib
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arguments import sample_type_of, selection_of, whole_number
from ._device_array import upload
from ._errors import Error, NotFoundError, RequestError
from ._jobs import Jobs
from ._positions import position_of
from ._stack import Output, common_type, read_stack

TRANSFER_SYNTAXES = [f"1.2.840.10008.1.2.4.{number}" for number in (90, 91, 201, 202, 203)]
# These describe the decoded components. YBR_RCT and YBR_ICT describe a transform that decoding undoes.
YCBCR_INTERPRETATIONS = ("YBR_FULL", "YBR_FULL_422")
PIXEL_DATA_TAG, ELEMENT_HEADER_BYTES = b"\xe0\x7f\x10\x00", 12
MAX_FRAMES_SOUGHT = 16  # more than these are found sooner in one pass over them all


class Pixels(NamedTuple):
    """What a dataset says of its frames."""

    dtype: np.dtype[Any]
    size: tuple[int, int, int]  # rows, columns and samples
    ycbcr: bool


def read_dicom(
    source: Any, frames: int | slice | Iterable[int] | None = None, *, device: object = "cpu", backend: str = "auto"
) -> Any:
    """Gives what pydicom's pixel_array would, with all the frames decoded together. It needs pydicom.

    source: a dataset, a path or a file object. A list of them is a series, whose frames are stacked in that order.
    frames: which frames of each dataset, counted from 0. With one index, or one frame in all, the array has no axis
        for frames.
    """
    series = isinstance(source, list | tuple)
    wanted = list(frames) if isinstance(frames, Iterable) else frames
    codestreams: list[bytes] = []
    labels: list[tuple[int, str]] = []
    descriptions: list[Pixels] = []
    for index, member in enumerate(source if series else [source]):
        try:
            pixels, found = _load(member, wanted)
            if descriptions and pixels.ycbcr != descriptions[0].ycbcr:
                raise RequestError("its Photometric Interpretation differs from the first dataset's")
        except Error as error:
            if series:
                error.index, error.args = index, (f"dataset {index}: {error}",)
            raise
        for number, codestream in found:
            codestreams.append(codestream)
            descriptions.append(pixels)
            labels.append((index, f"dataset {index}, frame {number}") if series else (number, f"frame {number}"))
    if not codestreams:
        raise RequestError("there are no frames to read")
    single = not series and len(codestreams) == 1 and not isinstance(wanted, list | slice)
    return _decode(Jobs(labels.__getitem__), codestreams, descriptions, not single, device, backend)


def _decode(
    jobs: Jobs, codestreams: list[bytes], descriptions: list[Pixels], stacked: bool, device: object, backend: str
) -> Any:
    dtype = common_type(list({pixels.dtype for pixels in descriptions}))
    output = Output(device, backend, dtype=dtype, stacked=stacked)
    images = jobs.open(0, codestreams, decoder=output.decoder)
    selection = selection_of(color_space=_native.SPACE_YCBCR if descriptions[0].ycbcr else _native.SPACE_UNKNOWN)
    misfits = []  # frames whose sign or depth is not the dataset's
    for number, shape in enumerate(jobs.shapes(0, images, selection, [])):
        pixels, (depth, signed) = descriptions[number], images[number].channels[0]
        if shape[:3] != pixels.size:
            raise jobs.blame(number, Error(f"its shape is {shape[:3]}, and the dataset says {pixels.size}"))
        if signed != (pixels.dtype.kind == "i") or shape[4] > 8 * pixels.dtype.itemsize:
            misfits.append((number, depth))
    if not misfits:
        return read_stack(jobs, images, [], selection, output)

    # Some writers put two's complement samples in an unsigned codestream, or the reverse.
    wide = read_stack(jobs, images, [], selection, Output("cpu", backend, dtype=np.int32))
    for number, depth in misfits:
        sign_bit = 1 << (depth - 1) if descriptions[number].dtype.kind == "i" else 0
        wide[number] = ((wide[number] & ((1 << depth) - 1)) ^ sign_bit) - sign_bit
    array = (wide if stacked else wide[0]).astype(dtype)
    return array if output.gpu is None else upload(array, output.decoder.backend, output.gpu)


def _load(source: Any, frames: Any) -> tuple[Pixels, list[tuple[int, bytes]]]:
    """Returns the number and the codestream of each wanted frame."""
    pydicom = importlib.import_module("pydicom")
    try:
        if isinstance(source, pydicom.Dataset):
            pixels = _describe(source)
            if "PixelData" not in source:
                raise Error("the dataset has no Pixel Data")
            return pixels, _frames(source, source.PixelData, frames)
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                return _load(file, frames)
        if not hasattr(source, "read"):
            raise RequestError(f"DICOM comes from a dataset, a path or a file object, not from {type(source).__name__}")
        with position_of(source).borrowed(source):
            dataset = pydicom.dcmread(source, stop_before_pixels=True)
            pixels = _describe(dataset)
            if not source.read(ELEMENT_HEADER_BYTES).startswith(PIXEL_DATA_TAG):
                raise Error("the dataset has no Pixel Data")
            return pixels, _frames(dataset, source, frames)
    except (Error, MemoryError, Warning):
        raise
    except FileNotFoundError as error:
        raise NotFoundError(str(error)) from None
    except Exception as error:  # pydicom meets a broken file with exceptions of many kinds
        raise Error(f"the DICOM dataset cannot be read: {error!r}") from error


def _describe(dataset: Any) -> Pixels:
    syntax = getattr(dataset, "file_meta", {}).get("TransferSyntaxUID")
    if syntax not in TRANSFER_SYNTAXES:
        name = getattr(syntax, "name", syntax)
        raise Error(f"the dataset's transfer syntax is {name!r}, not JPEG 2000 or HTJ2K", "unsupported")
    dtype = sample_type_of(f"{'i' if dataset.PixelRepresentation else 'u'}{-(-dataset.BitsAllocated // 8)}")
    size = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
    return Pixels(dtype, size, dataset.PhotometricInterpretation in YCBCR_INTERPRETATIONS)


def _frames(dataset: Any, pixel_data: Any, frames: Any) -> list[tuple[int, bytes]]:
    encaps = importlib.import_module("pydicom.encaps")
    count = int(dataset.get("NumberOfFrames") or 1)
    options: dict[str, Any] = {"number_of_frames": count}
    if dataset.get("ExtendedOffsetTable") and dataset.get("ExtendedOffsetTableLengths"):
        options["extended_offsets"] = (dataset.ExtendedOffsetTable, dataset.ExtendedOffsetTableLengths)
    numbers = _frame_numbers(frames, count)
    if frames is not None and len(numbers) <= MAX_FRAMES_SOUGHT:
        return [(number, encaps.get_frame(pixel_data, number, **options)) for number in numbers]
    kept = numbers if isinstance(numbers, range) else set(numbers)
    found = {n: frame for n, frame in enumerate(encaps.generate_frames(pixel_data, **options)) if n in kept}
    if len(found) < len(kept):
        missing = next(number for number in numbers if number not in found)
        raise Error(f"the Pixel Data has no frame {missing}, though the dataset says that it has {count}", "truncated")
    return [(number, found[number]) for number in numbers]


def _frame_numbers(frames: Any, count: int) -> Sequence[int]:
    if frames is None or isinstance(frames, slice):
        return range(count)[frames or slice(None)]
    numbers = [whole_number("a frame", number, -count) for number in (frames if isinstance(frames, list) else [frames])]
    if max(numbers, default=0) >= count:
        raise RequestError(f"there is no frame {max(numbers)}: the dataset has {count}, counted from 0")
    return [number % count for number in numbers]
