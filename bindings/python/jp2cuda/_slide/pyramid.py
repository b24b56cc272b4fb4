"""What a slide's format must tell."""

from abc import ABC, abstractmethod

from .. import _native
from .._mosaic import TiledFile


class Pyramid(ABC):
    """Making one reads only headers."""

    files: list[TiledFile]
    sizes: list[tuple[int, int]]  # the width and height of each level, from the largest down
    channels: int
    mpp: float | None
    icc_profile: bytes | None

    @property
    def downsamples(self) -> list[float]:
        """As OpenSlide has them."""
        full_width, full_height = self.sizes[0]
        return [(full_width / width + full_height / height) / 2 for width, height in self.sizes]

    @abstractmethod
    def mosaic(self) -> _native.Image:
        """Reads the tables of tiles. Its background is white."""
