"""What the samples of a TIFF's tiles are. Its writers disagree, and the compression number does not tell."""

from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from .. import _native

ColorSpace: TypeAlias = Literal["rgb", "ycbcr"] | None

APERIO_YCBCR, LOSSY, APERIO_RGB, PLAIN = 33003, 33004, 33005, 34712  # compressions
BLACK_IS_ZERO, RGB, YCBCR = 1, 2, 6  # photometric interpretations

LUMA_WEIGHTS = {  # of red and blue
    _native.MATRIX_BT601: (0.299, 0.114),
    _native.MATRIX_BT709: (0.2126, 0.0722),
    _native.MATRIX_BT2020: (0.2627, 0.0593),
}


class TileColors(NamedTuple):
    """If the space is unknown, the codestreams speak for themselves: subsampled chroma is YCbCr."""

    space: int = _native.SPACE_UNKNOWN
    matrix: int = _native.MATRIX_AUTO
    range: int = _native.RANGE_AUTO


class Tags(NamedTuple):
    """What a level's directory says that bears on its colours."""

    compression: int
    photometric: int
    samples: int  # in each tile
    software: str
    is_aperio: bool
    is_ome: bool
    ycbcr: TileColors  # if they are YCbCr

    @classmethod
    def of(cls, tiff: Any, page: Any) -> Self:
        first = tiff.pages.first  # only that is sure to name the writer
        samples = page.samplesperpixel if page.planarconfig == 1 else 1
        software, is_aperio = first.software or page.software, first.description.startswith("Aperio")
        return cls(page.compression, int(page.photometric), samples, software, is_aperio, tiff.is_ome, _ycbcr(page))

    def tile_colors(self, coded: int | None, stated: ColorSpace) -> tuple[TileColors, str | None]:
        """Also returns the grounds of a guess.

        `coded` is the space of a tile's codestream, if one can be read. A colour transform makes that RGB.
        """
        if stated == "rgb":
            return TileColors(_native.SPACE_RGB), None
        if stated == "ycbcr" or self.photometric == YCBCR:
            return self.ycbcr, None
        if self.samples < 3 or self.photometric != RGB or coded == _native.SPACE_YCBCR:
            return TileColors(), None
        if self.compression == APERIO_YCBCR and coded != _native.SPACE_RGB:
            if self.is_aperio:
                return self.ycbcr, None
            if not (self.is_ome or "Bio-Formats" in self.software or "tifffile" in self.software):
                return self.ycbcr, "as Aperio's of this compression are"
        if self.compression == LOSSY and self.samples == 3 and not self.software and coded != _native.SPACE_UNKNOWN:
            return self.ycbcr, "as libvips writes them"
        return TileColors(), None


def _ycbcr(page: Any) -> TileColors:
    """Full-range BT.601, unless the tags of TIFF 6.0's sections 20 and 21 say otherwise."""
    matrix, limited = _native.MATRIX_BT601, False
    if page.photometric == YCBCR:
        if (weights := _rationals(page, "YCbCrCoefficients")) is not None:
            matrix = min(LUMA_WEIGHTS, key=lambda known: np.abs(weights[::2] - LUMA_WEIGHTS[known]).sum())
        if (levels := _rationals(page, "ReferenceBlackWhite")) is not None:
            limited = levels[0] > 0
    return TileColors(_native.SPACE_YCBCR, matrix, _native.RANGE_LIMITED if limited else _native.RANGE_FULL)


def _rationals(page: Any, name: str) -> Any:
    numbers = page.tags.valueof(name)
    return None if numbers is None else np.divide(numbers[::2], np.maximum(numbers[1::2], 1))
