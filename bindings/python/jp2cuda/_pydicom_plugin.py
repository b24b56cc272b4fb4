"""A decoding plugin for pydicom 3, which calls it once for each frame."""

import functools
import importlib
import weakref
from typing import Any

import numpy as np
import numpy.typing as npt

from ._arguments import selection_of
from ._dicom.dataset import TRANSFER_SYNTAXES, TRANSFORMS, YCBCR_RANGES, Pixels
from ._errors import Error, FileWarning, warn
from ._jobs import ONE, Jobs
from ._stack import read_picture

LABEL = "jp2cuda"
DECODER_DEPENDENCIES = dict.fromkeys(TRANSFER_SYNTAXES, ("jp2cuda",))

# What each runner's dataset says. In pydicom 3.0, what we tell a runner of one frame overwrites that.
_stated: weakref.WeakKeyDictionary[Any, Pixels] = weakref.WeakKeyDictionary()


def is_available(uid: str) -> bool:
    return uid in TRANSFER_SYNTAXES


def decode_frame(codestream: bytes, runner: Any) -> bytearray:
    """pydicom itself corrects the sign, and turns YBR_FULL into RGB. It passes on the caller's salvage=True."""
    size = (runner.rows, runner.columns, runner.samples_per_pixel)
    signed, interpretation = bool(runner.pixel_representation), str(runner.photometric_interpretation)
    pixels = _stated.setdefault(runner, Pixels(size, runner.bits_allocated, signed, interpretation))
    frame = _decode(codestream, pixels, bool(runner.get_option("salvage")))

    has_frame_options = hasattr(runner, "set_frame_option")  # from 3.1 on
    tell = functools.partial(runner.set_frame_option, runner.index) if has_frame_options else runner.set_option
    if pixels.interpretation in TRANSFORMS:
        tell("photometric_interpretation", "RGB")
    if runner.samples_per_pixel > 1:
        tell("planar_configuration", 0)
    if has_frame_options:
        tell("decoding_plugin", LABEL)
    if has_frame_options and pixels.bits_allocated == 1:
        tell("bits_allocated", 1)
        return bytearray(np.packbits(frame, bitorder="little").data)
    tell("bits_allocated", 8 * frame.itemsize)
    return bytearray(frame.data)


def _decode(codestream: bytes, pixels: Pixels, salvage: bool) -> npt.NDArray[Any]:
    jobs = Jobs(salvage=salvage)
    images = jobs.open(ONE, [codestream])
    if guess := pixels.state_colors(images):
        warn(guess, FileWarning)
    selection = selection_of(color="raw" if pixels.interpretation in YCBCR_RANGES else None)
    frame: npt.NDArray[Any] = read_picture(jobs, images[0], [], selection)

    # pydicom puts the frame in an array of the dataset's shape and type, and would wrap what does not fit.
    if (shape := np.atleast_3d(frame).shape) != pixels.size:
        raise Error(f"the frame's shape is {shape}, and the dataset says {pixels.size}; jp2cuda.read_dicom reads it")
    if 8 * frame.itemsize > pixels.bits_allocated and not _fits(frame, pixels):
        bits = pixels.bits_allocated
        raise Error(
            f"the frame needs more than the {bits} bits that the dataset allocates; jp2cuda.read_dicom reads it"
        )
    return frame


def _fits(frame: npt.NDArray[Any], pixels: Pixels) -> bool:
    least = -(1 << (pixels.bits_allocated - 1)) if frame.dtype.kind == "i" else 0
    return least <= int(frame.min()) and int(frame.max()) < least + (1 << pixels.bits_allocated)


def register() -> None:
    get_decoder = importlib.import_module("pydicom.pixels").get_decoder
    for decoder in map(get_decoder, TRANSFER_SYNTAXES):
        if LABEL not in decoder.available_plugins:
            decoder.add_plugin(LABEL, (__name__, decode_frame.__name__))
