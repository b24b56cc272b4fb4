"""The tool's TIFF and NumPy files, and what it says of georeferencing."""

import io
import json
import os
import pty
import subprocess

import imagecodecs
import jp2cuda
import numpy as np
import pytest
import tifffile
from commands import gdal_info, outside, require_geotiff, run, tool
from pictures import assert_same, encode, encode_deep, encode_scene, noise


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def both(path, *options):
    tool(*options, path, "out.npy")
    tool(*options, path, "out.tif")
    assert_same(tifffile.imread("out.tif"), np.load("out.npy"))
    return np.load("out.npy")


@pytest.mark.parametrize(
    ("shape", "dtype", "bits"), [((30, 41), "u2", 15), ((300, 270, 5), "i2", 12), ((9, 7, 3), "u4", 20)]
)
def test_every_band_keeps_its_values(backend, tmp_path, shape, dtype, bits):
    picture = noise(shape, dtype=dtype, bits=bits)
    (tmp_path / "a.j2k").write_bytes(encode_deep(picture, bits, mct=False))
    assert_same(both("a.j2k"), picture)
    assert tifffile.TiffFile("out.tif").pages[0].is_tiled


def test_strips_join_up_at_any_level_and_origin(backend, tmp_path):
    file = encode(noise((1300, 500, 4)), tile_size=(200, 200), offset=(5, 3), tile_offset=(0, 0))
    (tmp_path / "a.jp2").write_bytes(file)
    assert_same(both("a.jp2", "--max-memory", "9M"), imagecodecs.jpeg2k_decode(file))
    assert tifffile.TiffFile("out.tif").pages[0].extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)
    limit = "400K" if backend == "cpu" else "9M"  # the kernels take whole code-blocks
    part = both("a.jp2", "--max-memory", limit, "--reduce", 1, "--region", "33,21,450,900", "--components", "2,0")
    assert_same(part, jp2cuda.imread(file, reduce=1, region=(33, 21, 450, 900), bands=[2, 0], backend="cpu"))
    assert_same(
        tifffile.imread(io.BytesIO(tool("--format", "tif", "a.jp2", "-").stdout)), imagecodecs.jpeg2k_decode(file)
    )


def test_the_profile_goes_with_the_samples(cpu):
    path = outside("conformance/jp2/file7.jp2")
    assert_same(both(path), jp2cuda.imread(path))
    assert tifffile.TiffFile("out.tif").pages[0].iccprofile == jp2cuda.open(path).icc_profile


def flat_scene(across, down):
    """A codestream of many copies of one flat tile of 2048x2048."""
    file = encode(np.full((2048, 2048), 7, "u2"), no_jp2=True)
    start = file.index(b"\xff\x90")
    size = (2048 * across).to_bytes(4) + (2048 * down).to_bytes(4)
    tiles = (file[start : start + 4] + n.to_bytes(2) + file[start + 6 : -2] for n in range(across * down))
    return file[:8] + size + file[16:start] + b"".join(tiles) + file[-2:]


def test_a_scene_larger_than_its_memory_shows_a_bar(cpu, tmp_path):
    (tmp_path / "a.j2k").write_bytes(flat_scene(4, 8))
    terminal, its_end = pty.openpty()
    command = ["/usr/bin/time", "-f", "%M", "-o", "peak", "jp2cuda-decode", "--backend=cpu", "--max-memory=64M"]
    subprocess.run([*command, "a.j2k", "out.npy"], stderr=its_end, check=True)
    assert b"[###############               ] 8192 of 16384 rows" in os.read(terminal, 1 << 16)
    assert int((tmp_path / "peak").read_text()) < 128_000  # kilobytes, of a picture of 256 MB
    scene = np.load("out.npy", mmap_mode="r")
    assert (scene.shape, scene.min(), scene.max()) == ((16384, 8192), 7, 7)


def test_over_4_gb_is_bigtiff(cpu, tmp_path):
    (tmp_path / "a.j2k").write_bytes(flat_scene(23, 23)[:200])  # the tiles that it lacks take no time
    try:
        tool("--salvage", "a.j2k", "out.tif")
        with tifffile.TiffFile("out.tif") as file:
            page = file.pages[0]
            assert file.is_bigtiff and page.shape == (47104, 47104) and page.dataoffsets[-1] > 2**32
    finally:
        (tmp_path / "out.tif").unlink(missing_ok=True)


def test_georeferencing_is_gdals_and_follows_region_and_reduce(cpu):
    require_geotiff()
    placed = 0
    for path in sorted(outside("real/geo").iterdir()):
        said, theirs = json.loads(tool("--info", "--json", path).stdout), gdal_info(path, driver="JP2OpenJPEG")
        assert said["size"] == theirs["size"] and not said["warnings"]
        if "geoTransform" not in theirs:
            assert "geotransform" not in said
            continue
        x, xx, xy, y, yx, yy = theirs["geoTransform"]
        assert said["geotransform"] == pytest.approx(theirs["geoTransform"], rel=1e-12), path
        assert f"geotransform: {x:.6f}"[:20].rstrip("0.").encode() in tool("--info", path).stdout
        scale = 2 if said["levels"] else 1
        tool("--region", "4,6,10,12", "--reduce", scale - 1, path, "out.tif")
        written = gdal_info("out.tif", "-proj4", driver="GTiff")
        moved = [x + 4 * xx + 6 * xy, scale * xx, scale * xy, y + 4 * yx + 6 * yy, scale * yx, scale * yy]
        assert written["geoTransform"] == pytest.approx(moved, rel=1e-12), path
        system = gdal_info(path, "-proj4", driver="JP2OpenJPEG").get("coordinateSystem", {})
        assert written.get("coordinateSystem", {}).get("proj4") == system.get("proj4"), path
        placed += 1
    assert placed == 6


@pytest.mark.parametrize(
    "options",
    [
        ["-a_ullr", 1000, 9000, 1560, 8600, "-mo", "AREA_OR_POINT=Point"],
        ["-a_ullr", 1000, 8600, 1560, 9000],
        ["-gcp", 0, 0, 10, 90, "-gcp", 56, 2, 70, 95, "-gcp", 3, 40, 12, 20, "-gcp", 50, 30, 60, 30],
    ],
    ids=["points", "bottom-up", "control-points"],
)
def test_other_kinds_of_georeferencing_move_as_in_gdal(cpu, tmp_path, options):
    require_geotiff()
    (tmp_path / "plain.jp2").write_bytes(encode(noise()))
    run(
        "gdal_translate",
        "-of",
        "JP2OpenJPEG",
        "-co",
        "GMLJP2=NO",
        "-a_srs",
        "EPSG:32632",
        *options,
        "plain.jp2",
        "a.jp2",
    )
    run("gdal_translate", "-if", "JP2OpenJPEG", "-srcwin", 4, 6, 20, 12, "a.jp2", "expected.tif")
    tool("--region", "4,6,20,12", "a.jp2", "out.tif")
    ours, theirs = (gdal_info(name, driver="GTiff") for name in ("out.tif", "expected.tif"))
    assert "geoTransform" in theirs or "gcps" in theirs
    assert [ours.get(key) for key in ("geoTransform", "gcps")] == [theirs.get(key) for key in ("geoTransform", "gcps")]


def test_json_holds_any_name_and_a_broken_box_is_a_warning(cpu, tmp_path):
    file, name = encode(noise()), os.fsdecode(b'a"\x1b\xff.jp2')
    box = (32).to_bytes(4) + b"uuid" + bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03") + b"not tiff"
    (tmp_path / name).write_bytes(file + box)
    said = json.loads(tool("--json", name).stdout)
    assert (said["file"], said["size"], said["channels"][2]["depth"]) == ('a"\x1b\ufffd.jp2', [56, 40], 8)
    assert "the GeoJP2 georeferencing is left out" in said["warnings"][0]


def test_a_window_reads_little_of_the_file(cpu, tmp_path):
    picture = noise((1024, 1536, 3))
    (tmp_path / "a.jp2").write_bytes(encode_scene(picture))

    def bytes_read(*arguments):
        script = 'jp2cuda-decode --backend cpu "$@" >/dev/null; grep rchar /proc/$$/io'
        return int(run("bash", "-c", script, "bash", *arguments).stdout.split()[1])

    for output in ("out.npy", "out.png"):
        window = bytes_read("--region", "600,600,100,100", "a.jp2", output)
        assert 20_000 < window - bytes_read("--version") < picture.nbytes / 6
    assert_same(np.load("out.npy"), picture[600:700, 600:700])


@pytest.mark.parametrize("share", [0, 0.7])
def test_an_input_that_shrinks_fails_alone(backend, tmp_path, share):
    file = encode_scene(noise((8192, 512)), tile=256)
    (tmp_path / "large.jp2").write_bytes(file)
    (tmp_path / "next.jp2").write_bytes(encode(noise()))
    os.mkdir("out")
    os.mkfifo("out/large.npy")
    command = [
        "jp2cuda-decode",
        "--backend",
        backend,
        "--format=npy",
        "--max-memory=3M",
        "large.jp2",
        "next.jp2",
        "out",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, open("out/large.npy", "rb") as pipe:
        os.truncate("large.jp2", int(share * len(file)))
        pipe.read()
        assert b"the file shrank while it was being read" in process.stderr.read()
    assert process.returncode == 1
    assert_same(np.load("out/next.npy"), noise())
