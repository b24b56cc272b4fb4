"""The codec that zarr's stores name imagecodecs_jpeg2k. Chunks are decoded here, and encoded by imagecodecs."""

import asyncio
import dataclasses
import importlib
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numcodecs
import numpy as np
import numpy.typing as npt
import zarr
from zarr.abc.codec import ArrayBytesCodec
from zarr.registry import fully_qualified_name, register_codec

from ._errors import Error
from ._read import imread, imread_batch

NAME = "imagecodecs_jpeg2k"
BATCH_SIZE = 64  # chunks. zarr has ten such batches going at once


def _encoder(configuration: dict[str, Any]) -> Any:
    return importlib.import_module("imagecodecs.numcodecs").Jpeg2k(**configuration)


def _as_chunk(picture: npt.NDArray[Any], shape: tuple[int, ...], is_planar: bool) -> npt.NDArray[Any]:
    """A chunk may have axes of length 1 anywhere, and its channels first or last."""
    forms = [picture, np.moveaxis(picture, -1, 0)] if picture.ndim == 3 else [picture]
    for form in reversed(forms) if is_planar else forms:
        if form.squeeze().shape == tuple(length for length in shape if length != 1):
            return form.reshape(shape)
    raise Error(f"a chunk's picture has the shape {picture.shape}, and the array's chunks {shape}")


@dataclasses.dataclass(frozen=True)
class Jpeg2k(ArrayBytesCodec):  # type: ignore[misc]
    """For arrays of zarr's format 3."""

    configuration: dict[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    is_fixed_size = False

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME, "configuration": self.configuration}

    def compute_encoded_size(self, *_: object) -> int:
        raise NotImplementedError  # as zarr asks of a codec that cannot know

    async def decode(self, chunks_and_specs: Iterable[tuple[Any, Any]]) -> Iterable[Any]:
        return await asyncio.to_thread(self._decode_together, list(chunks_and_specs))

    def _decode_together(self, chunks: Sequence[tuple[Any, Any]]) -> list[Any]:
        """A chunk that the store lacks is None."""
        stored = [(data.as_numpy_array(), spec) for data, spec in chunks if data is not None]
        if not stored:
            return [None] * len(chunks)
        dtype, is_planar = stored[0][1].dtype.to_native_dtype(), bool(self.configuration.get("planar"))
        sample_type = np.uint8 if dtype.kind == "b" else dtype.newbyteorder("=")
        pictures = iter(imread_batch([data for data, _ in stored], dtype=sample_type).astype(dtype, copy=False))
        return [
            None
            if data is None
            else spec.prototype.nd_buffer.from_numpy_array(_as_chunk(next(pictures), spec.shape, is_planar))
            for data, spec in chunks
        ]

    async def _encode_single(self, chunk: Any, spec: Any) -> Any:
        encoded = await asyncio.to_thread(_encoder(self.configuration).encode, chunk.as_numpy_array())
        return spec.prototype.buffer.from_bytes(encoded)


class Jpeg2kCompressor(numcodecs.abc.Codec):  # type: ignore[misc]
    """For arrays of format 2. zarr calls it for a chunk on each of its threads, and the decoder batches those."""

    codec_id = NAME

    def __init__(self, **configuration: Any) -> None:
        self._configuration = configuration

    def get_config(self) -> dict[str, Any]:
        return {"id": NAME, **self._configuration}

    def encode(self, buf: Any) -> Any:
        return _encoder(self._configuration).encode(buf)

    def decode(self, buf: Any, out: Any = None) -> Any:
        picture = imread(buf)
        if self._configuration.get("planar") and picture.ndim == 3:
            picture = np.ascontiguousarray(np.moveaxis(picture, -1, 0))
        return numcodecs.compat.ndarray_copy(picture, out)


def register() -> None:
    """zarr gives a codec one chunk at a time unless it is told otherwise."""
    register_codec(NAME, Jpeg2k)
    zarr.config.set({f"codecs.{NAME}": fully_qualified_name(Jpeg2k)})
    if zarr.config.get("codec_pipeline.batch_size") == 1:
        zarr.config.set({"codec_pipeline.batch_size": BATCH_SIZE})
    numcodecs.register_codec(Jpeg2kCompressor)
