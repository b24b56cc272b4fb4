"""Where the frames of a series lie, and what their values measure (PS3.3, C.7.6.2 and C.11.1)."""

import importlib
from typing import Any

import numpy as np
import numpy.typing as npt

from .._errors import RequestError, parser_failures
from .dataset import Loaded, group_of

LEAST_COSINE = 0.99  # between the normals of planes that count as parallel


def in_order(datasets: list[Loaded]) -> list[int]:
    """The places of their frames, by distance along the normal. Those at one distance go by instance number."""
    keys, normal = [], None
    for index, (header, _, numbers, *_) in enumerate(datasets):
        for number in numbers:
            with parser_failures(f"dataset {index}"):
                position = group_of(header, number, "PlanePositionSequence").get("ImagePositionPatient")
                cosines = group_of(header, number, "PlaneOrientationSequence").get("ImageOrientationPatient")
                if not position or not cosines:
                    raise _unsortable(index, "it has no Image Position or no Image Orientation")
                own = np.cross(*np.array(cosines, float).reshape(2, 3))
                normal = own if normal is None else normal
                if not own @ normal >= LEAST_COSINE:
                    raise _unsortable(index, "its plane is not parallel to the first's")
                keys.append((np.array(position, float) @ normal, int(header.get("InstanceNumber") or 0)))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _unsortable(index: int, cause: str) -> RequestError:
    error = RequestError(f"dataset {index} cannot be sorted: {cause}")
    error.index = index
    return error


def rescale_of(dataset: Loaded) -> list[tuple[float, float] | None]:
    """Each frame's slope and intercept, or None if a table takes their place."""
    with parser_failures("the DICOM dataset"):
        return [
            None
            if own.get("ModalityLUTSequence")
            else (_number(own, "RescaleSlope", 1), _number(own, "RescaleIntercept", 0))
            for own in _transformations(dataset)
        ]


def rescaled(dataset: Loaded, frames: npt.NDArray[Any]) -> npt.NDArray[np.float32]:
    result = np.empty(frames.shape, np.float32)
    for place, (own, line) in enumerate(zip(_transformations(dataset), rescale_of(dataset), strict=True)):
        if line:
            result[place] = frames[place] * line[0] + line[1]
        else:
            with parser_failures("the modality LUT"):
                result[place] = importlib.import_module("pydicom.pixels").apply_modality_lut(frames[place], own)
    return result


def _transformations(dataset: Loaded) -> list[Any]:
    return [group_of(dataset.header, number, "PixelValueTransformationSequence") for number in dataset.numbers]


def _number(dataset: Any, name: str, default: float) -> float:
    value = dataset.get(name)
    return float(default if value is None or value == "" else value)
