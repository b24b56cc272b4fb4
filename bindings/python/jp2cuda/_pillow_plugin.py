"""Takes the place of Pillow's JPEG 2000 decoder. Pillow still reads the headers, and chooses the mode."""

import importlib
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageFile

from ._arguments import SAMPLE_TYPES, selection_of
from ._errors import Error
from ._jobs import ONE, Jobs
from ._sources import source_of
from ._stack import read_picture

WAY_TO_SALVAGE = "PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True, like jp2cuda's salvage=True,"
STRIP_BYTES = 1 << 16


class Decoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: object) -> tuple[int, int]:
        try:
            self._set_in_strips(self._pixels())
        except Error as error:
            raise OSError(str(error)) from error  # as Pillow's callers expect
        return -1, 0

    def _set_in_strips(self, pixels: npt.NDArray[Any]) -> None:
        """Before 9.5 Pillow takes only bytes, and a copy of the whole picture would take longer than decoding it."""
        top, rows = self.state.yoff, max(STRIP_BYTES // pixels[0].nbytes, 1)
        for y in range(0, len(pixels), rows):
            strip = pixels[y : y + rows]
            self.state.yoff, self.state.ysize = top + y, len(strip)
            self.set_as_raw(strip.tobytes())

    def _pixels(self) -> npt.NDArray[Any]:
        _, reduce, layers = self.args[:3]
        jobs = Jobs(salvage=ImageFile.LOAD_TRUNCATED_IMAGES, way_to_salvage=WAY_TO_SALVAGE)
        images = jobs.open(ONE, [source_of(self.fd)])
        samples = np.atleast_3d(read_picture(jobs, images[0], [], selection_of(reduce, layers)))
        if (count := samples.shape[2]) != Image.getmodebands(self.mode):
            raise Error(f"the picture has {count} channels, and its header box says mode {self.mode}")
        if samples.dtype.kind == "f":
            raise Error("Pillow has no mode for half floats", "unsupported")
        # Pillow rounds a reduced size to the nearest pixel, and JPEG 2000 rounds it up.
        samples = samples[: self.state.ysize, : self.state.xsize]
        bits = 16 if self.mode == "I;16" else 8
        bands = [jobs.shapes(ONE, images, selection_of(bands=band), [])[0] for band in range(count)]
        channels = [(depth, SAMPLE_TYPES[sample_type].kind == "i") for *_, sample_type, depth in bands]
        if set(channels) == {(bits, False)}:
            return samples
        return np.dstack([_full_range(samples[..., c], *channel, bits) for c, channel in enumerate(channels)])


def _full_range(samples: npt.NDArray[Any], depth: int, signed: bool, bits: int) -> npt.NDArray[Any]:
    """Pillow's samples are unsigned, and fill their 8 or 16 bits."""
    values: npt.NDArray[Any] = samples.astype("i4" if depth < 31 else "i8") + (1 << (depth - 1) if signed else 0)
    if depth > bits:
        values = np.minimum((values + (1 << (depth - bits - 1))) >> (depth - bits), (1 << bits) - 1)
    return (values << max(bits - depth, 0)).astype(f"<u{bits // 8}")


class SampledIndices(ImageFile.PyDecoder):
    """Indices mean nothing once they are filtered or lack a layer. So all is decoded, and sampled as by imread."""

    _pulls_fd = True

    def decode(self, buffer: object) -> tuple[int, int]:
        assert self.fd is not None
        step = 1 << self.args[1]
        indices = np.asarray(Image.open(self.fd))[::step, ::step]
        self.set_as_raw(indices[: self.state.ysize, : self.state.xsize].tobytes())
        return -1, 0


def _choose_decoder(mode: str, *args: Any) -> Any:
    if mode not in ("P", "PA"):
        return Decoder(mode, *args)
    # The library applies palettes, and these two modes need the indices.
    _, reduce, layers = args[:3]
    if reduce or layers:
        return SampledIndices(mode, *args)
    return importlib.import_module("PIL._imaging").jpeg2k_decoder(mode, *args)


def register() -> None:
    Image.register_decoder("jpeg2k", _choose_decoder)  # type: ignore[arg-type]
