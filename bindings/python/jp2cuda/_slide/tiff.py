"""Slides in TIFF files: Aperio's SVS, OME-TIFF, and plain pyramids."""

import re
from typing import Any

from .. import _native
from .._mosaic import TiledFile
from .._tiff.colors import ColorSpace
from .._tiff.directories import Directory, open_series
from .._tiff.level import Level
from .pyramid import Pyramid

MICRONS = {"m": 1e6, "cm": 1e4, "mm": 1e3, "µm": 1, "um": 1, "nm": 1e-3}  # in OME's units
MICRONS_IN_RESOLUTION_UNIT = {2: 25400, 3: 1e4}


class TiffPyramid(Pyramid):
    def __init__(self, file: TiledFile, color_space: ColorSpace) -> None:
        self.files, self._color_space = [file], color_space
        with open_series(file, 0) as series:
            self._directories = [Directory(series, number, None) for number in range(len(series.levels))]
            self.mpp = _microns_per_pixel(series.tiff)
        self.sizes = [(level.width, level.height) for level in self._directories]
        first = self._directories[0]
        self.channels, self.icc_profile = first.planes * first.tile_channels, first.icc_profile

    def mosaic(self) -> _native.Image:
        first, *smaller = (Level(self.files[0], level, None, self._color_space) for level in self._directories)
        if first.guess:
            first.warn_of_guess('open it with color_space="rgb"')
        return first.mosaic(smaller, self.downsamples, white=True)


def _microns_per_pixel(tiff: Any) -> float | None:
    page = tiff.pages.first
    if tiff.is_svs:
        stated = re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+)", page.description)
        return float(stated[1].replace(",", ".")) if stated else None
    if tiff.is_ome and (stated := re.search(r'\bPhysicalSizeX="([^"]+)"', page.description)):
        unit = re.search(r'\bPhysicalSizeXUnit="([^"]+)"', page.description)
        scale = MICRONS.get(unit[1].replace("&#181;", "µ") if unit else "µm")
        return float(stated[1]) * scale if scale else None
    pixels, length = page.tags.valueof("XResolution") or (0, 0)
    scale = MICRONS_IN_RESOLUTION_UNIT.get(page.tags.valueof("ResolutionUnit"))
    return float(scale * length / pixels) if scale and pixels and length else None
