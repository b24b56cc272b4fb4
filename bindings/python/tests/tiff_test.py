import pickle

import jp2cuda
import numpy as np
import openslide
import pytest
import tifffile
from pictures import assert_same, assert_within, noise
from slides import write_slide

LEVELS = [noise((100, 150, 3)), noise((50, 75, 3), seed=1)]


@pytest.mark.parametrize(("compression", "tolerance"), [(33005, 0), (33003, 1)])
def test_an_aperio_slide_matches_openslide(backend, tmp_path, compression, tolerance):
    path = write_slide(tmp_path / "a.svs", LEVELS, compression)
    slide = openslide.OpenSlide(path)
    assert slide.properties["openslide.vendor"] == "aperio"
    for level, size in enumerate(slide.level_dimensions):
        expected = np.asarray(slide.read_region((0, 0), level, size))[..., :3]
        with jp2cuda.open_tiff(path, level) as tiff:
            assert tiff.level_shapes == [(100, 150), (50, 75)]
            assert_within(tiff.read(), expected, tolerance)
            assert_within(tiff[20:70, 31:900], expected[20:70, 31:900], tolerance)


def test_missing_tiles_are_black(backend, tmp_path):
    expected = LEVELS[0].copy()
    expected[32:64, 32:64] = 0
    tiff = jp2cuda.open_tiff(write_slide(tmp_path / "a.svs", LEVELS, missing=[6]))
    windows = [(10, 20, 60, 60), (40, 40, 5, 5), (140, 90, 50, 50)]
    for device in ["cpu"] if backend == "cpu" else ["cpu", "cuda"]:
        for (x, y, width, height), array in zip(windows, tiff.read_windows(windows, device), strict=True):
            assert_same(np.asarray(array), expected[y : y + height, x : x + width])


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (32, 48), "photometric": "rgb", "planarconfig": "separate", "bigtiff": True},
        {"rowsperstrip": 32, "photometric": "minisblack", "ome": True, "metadata": {"axes": "CYX"}},
    ],
    ids=["planes in tiles", "pages in strips"],
)
def test_planes_and_pages_become_channels(backend, tmp_path, options):
    planes = noise((3, 70, 90), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", planes, compression="jpeg2000", **options)
    with open(tmp_path / "a.tif", "rb") as file:
        assert_same(jp2cuda.open_tiff(file)[9:, 5:], planes.transpose(1, 2, 0)[9:, 5:])


def test_overlapping_windows_decode_each_tile_once(backend, tmp_path):
    tiff = jp2cuda.open_tiff(write_slide(tmp_path / "a.svs", LEVELS, missing=[6]))
    expected = LEVELS[0].copy()
    expected[32:64, 32:64] = 0
    windows = [(x, y, 40, 30) for y in range(0, 90, 14) for x in range(0, 130, 22)]
    for device in ["cpu"] if backend == "cpu" else ["cpu", "cuda"]:
        before = jp2cuda.counter("frames-decoded")
        for (x, y, width, height), array in zip(windows, tiff.read_windows(windows, device), strict=True):
            assert_same(np.asarray(array), expected[y : y + height, x : x + width])
        assert jp2cuda.counter("frames-decoded") - before == 4 * 5 - 1


def test_windows_that_overlap_or_lie_far_apart_share_tiles_of_several_planes(backend, tmp_path):
    planes = noise((3, 70, 90), dtype=np.uint16)
    options = {"tile": (32, 48), "photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite(tmp_path / "a.tif", planes, compression="jpeg2000", **options)
    windows = [(0, 0, 2, 2), (44, 28, 3, 3), (50, 5, 30, 40), (60, 15, 30, 40)]
    for (x, y, w, h), array in zip(windows, jp2cuda.open_tiff(tmp_path / "a.tif").read_windows(windows), strict=True):
        assert_same(array, planes.transpose(1, 2, 0)[y : y + h, x : x + w])


def test_a_tiff_is_pickled_as_its_path_and_level(cpu, tmp_path):
    with jp2cuda.open_tiff(write_slide(tmp_path / "a.svs", LEVELS), level=1) as tiff:
        copy = pickle.loads(pickle.dumps(tiff))
    assert_same(copy[:], LEVELS[1])
    with pytest.raises(jp2cuda.RequestError, match="closed"):
        tiff.read()


def test_what_cannot_be_read_is_named(cpu, tmp_path):
    path = write_slide(tmp_path / "a.svs", LEVELS)
    with pytest.raises(jp2cuda.RequestError, match="there is no level 2: the TIFF has 2"):
        jp2cuda.open_tiff(path, level=2)
    with pytest.raises(jp2cuda.RequestError, match="outside the level"):
        jp2cuda.open_tiff(path).read((150, 0, 1, 1))
    path.write_bytes(path.read_bytes().replace(b"\xff\x4f\xff\x51", b"junk", 1))
    with pytest.raises(jp2cuda.Error, match=r"^tile 0: "):
        jp2cuda.open_tiff(path).read()
    tifffile.imwrite(path, LEVELS[0], compression="lzw")
    with pytest.raises(jp2cuda.Error, match="compression is LZW"):
        jp2cuda.open_tiff(path)
    path.write_bytes(b"junk" * 9)
    with pytest.raises(jp2cuda.Error, match="not a TIFF"):
        jp2cuda.open_tiff(path)
