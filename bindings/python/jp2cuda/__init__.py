"""Decodes JPEG 2000 and HTJ2K on NVIDIA GPUs, into NumPy arrays or GPU tensors."""

import importlib
from typing import Literal

from . import _native
from ._decoders import DecoderInfo, configure, counter, describe
from ._device_array import DeviceArray
from ._dicom import read_dicom
from ._errors import DamageWarning, Error, FileWarning, RequestError
from ._image import Box, Image, open
from ._items import Item
from ._read import batches, imread, imread_batch
from ._slide import Slide, open_slide
from ._tiff import TiffImage, open_tiff

__all__ = [
    "Box",
    "DamageWarning",
    "DecoderInfo",
    "DeviceArray",
    "Error",
    "FileWarning",
    "Image",
    "Item",
    "RequestError",
    "Slide",
    "TiffImage",
    "batches",
    "configure",
    "counter",
    "describe",
    "imread",
    "imread_batch",
    "open",
    "open_slide",
    "open_tiff",
    "read_dicom",
    "register",
]
__version__: str = _native.version


def register(library: Literal["pydicom", "pillow", "zarr"]) -> None:
    """Offers this decoder to another library. Doing so again changes nothing.

    Pillow then uses it for JPEG 2000 files. pydicom uses it when given decoding_plugin="jp2cuda", or when it has no
    other. zarr uses it for the codec "imagecodecs_jpeg2k", in arrays that are opened afterwards.
    """
    name = str(library).lower()
    if name not in ("pydicom", "pillow", "zarr"):
        raise RequestError(f"there are plugins for 'pydicom', 'pillow' and 'zarr', and none for {library!r}")
    importlib.import_module(f"._{name}_plugin", __name__).register()
