"""zarr's arrays of JPEG 2000 chunks."""

import json

import imagecodecs
import imagecodecs.numcodecs
import jp2cuda
import numpy as np
import pytest
import zarr
from pictures import assert_same, noise

CODEC = {"name": "imagecodecs_jpeg2k", "configuration": {"reversible": True}}


@pytest.fixture(autouse=True)
def registered():
    jp2cuda.register("zarr")


@pytest.mark.parametrize(
    ("shape", "chunks", "dtype"),
    [((70, 100, 3), (32, 32, 3), "u1"), ((2, 40, 70), (1, 32, 32), "i2"), ((40, 40), (32, 32), "u2")],
)
@pytest.mark.parametrize("shards", [None, 2])
def test_chunks_are_decoded_together(backend, tmp_path, monkeypatch, shape, chunks, dtype, shards):
    data = noise(shape, dtype=np.dtype(dtype))
    shards = shards and (chunks[0] * shards, chunks[1] * shards, *chunks[2:])
    data[: chunks[0], :32] = 0  # so the store lacks a chunk
    zarr.create_array(tmp_path, data=data, chunks=chunks, shards=shards, serializer=CODEC, compressors=None)
    assert "imagecodecs_jpeg2k" in (tmp_path / "zarr.json").read_text()
    plugin, counts = jp2cuda._zarr_plugin, []
    monkeypatch.setattr(
        plugin, "imread_batch", lambda items, **how: counts.append(len(items)) or jp2cuda.imread_batch(items, **how)
    )
    assert_same(zarr.open_array(tmp_path)[:], data)
    assert max(counts) > 1
    assert shards or len(counts) == 1


def test_channels_may_come_first(cpu, tmp_path):
    data = noise((3, 32, 48))
    planar = CODEC | {"configuration": {"reversible": True, "planar": True}}
    assert_same(
        zarr.create_array(tmp_path, data=data, chunks=(3, 32, 48), serializer=planar, compressors=None)[:], data
    )


def test_a_store_of_format_2(backend, tmp_path):
    data = noise((32, 64, 3))
    facts = {"zarr_format": 2, "shape": data.shape, "chunks": [32, 32, 3], "dtype": "|u1", "order": "C"}
    facts |= {
        "compressor": imagecodecs.numcodecs.Jpeg2k(reversible=True).get_config(),
        "filters": None,
        "fill_value": 0,
    }
    (tmp_path / ".zarray").write_text(json.dumps(facts))
    for column, chunk in enumerate(np.hsplit(data, 2)):
        (tmp_path / f"0.{column}.0").write_bytes(imagecodecs.jpeg2k_encode(chunk, reversible=True))
    assert_same(zarr.open_array(tmp_path)[:], data)
    (tmp_path / "0.1.0").write_bytes((tmp_path / "0.1.0").read_bytes()[:-500])
    with pytest.raises(jp2cuda.Error, match="salvage"):
        zarr.open_array(tmp_path)[:]
