"""The GDAL driver, through GDAL's programs and beside its own driver JP2OpenJPEG."""

import gzip
import hashlib
import json
import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import jp2cuda
import numpy as np
import pytest
from commands import gdal, gdal_info, gdal_read, outside, run
from pictures import assert_same, assert_within, encode, encode_deep, encode_scene, noise
from slow_server import serve

PICTURE = noise((600, 700, 3))
IS_THE_SYSTEMS = "JP2CUDA_GDAL" not in os.environ
needs_jp2openjpeg = pytest.mark.skipif(not IS_THE_SYSTEMS, reason="this GDAL has no JP2OpenJPEG")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("gdal") / "scene.jp2"
    path.write_bytes(encode_scene(PICTURE, tile=256))
    return path


@pytest.fixture
def unnamed(monkeypatch):
    """For programs that have no -if: GDAL then takes the driver by itself, as it does with a GPU."""
    monkeypatch.setenv("JP2CUDA_BACKEND", "emulated")


def call(name, *arguments):
    """Runs a function of gdal_calls.py in GDAL's own Python."""
    return json.loads(gdal("python3", "-I", Path(__file__).with_name("gdal_calls.py"), name, *arguments).stdout)


def overview_widths(path):
    return [each["size"][0] for each in gdal_info(path)["bands"][0].get("overviews", [])]


def test_geospatial_files_are_what_jp2openjpeg_says(backend, tmp_path):
    wavelets = []
    for path in sorted(outside("real/geo").iterdir()):
        ours, theirs = (gdal_info(path, driver=driver) for driver in ("JP2CUDA", "JP2OpenJPEG"))
        assert ours["driverShortName"] == "JP2CUDA"
        # Each version of GDAL has its own words for a coordinate system.
        for key in ("size", "geoTransform", *(("coordinateSystem", "gcps", "metadata") if IS_THE_SYSTEMS else ())):
            assert ours.get(key) == theirs.get(key), (path, key)
        for mine, other in zip(ours["bands"], theirs["bands"], strict=True):
            for key in ("type", "metadata", "mask"):
                assert mine.get(key) == other.get(key), (path, key)
        wavelets.append(json.loads(run("jp2cuda-decode", "--json", path).stdout)["wavelet"])
        pixels = [
            gdal_read(path, tmp_path, "-oo", "GEOREF_SOURCES=NONE", driver=driver)
            for driver in ("JP2CUDA", "JP2OpenJPEG")
        ]
        assert_within(*pixels, 0 if wavelets[-1] == "5/3" else 1)
    assert len(wavelets) == 10 and set(wavelets) == {"5/3", "9/7"}


def test_the_manuals_commands_run(cpu, tmp_path):
    manual = Path(os.environ["JP2CUDA_SOURCE"], "docs/scenes.md").read_text()
    commands = re.findall(r"^gdal\w+ .*", manual, re.MULTILINE)
    (tmp_path / "scene.jp2").write_bytes(encode(np.zeros((750, 1200), np.uint8)))
    for command in commands:
        gdal(*command.split(), cwd=tmp_path)
    assert gdal_info(tmp_path / "window.tif", driver="GTiff")["size"] == [640, 480]


def test_windows_bands_and_types_are_the_pictures(backend, scene, tmp_path):
    for x, y, width, height in [(0, 0, 700, 600), (201, 250, 300, 140), (255, 3, 2, 500), (690, 599, 10, 1)]:
        window = PICTURE[y : y + height, x : x + width]
        assert_same(gdal_read(scene, tmp_path, "-srcwin", x, y, width, height), window)
    assert_same(gdal_read(scene, tmp_path, "-b", 3, "-b", 1, "-b", 1), PICTURE[:, :, [2, 0, 0]])
    assert_same(gdal_read(scene, tmp_path, "-ot", "Float32"), PICTURE.astype("f4"))
    # With no room in the cache, requests go straight to the caller's buffer.
    assert_same(gdal_read(scene, tmp_path, "--config", "GDAL_CACHEMAX", 1, "-b", 2, "-b", 1), PICTURE[:, :, [1, 0]])
    assert [band["colorInterpretation"] for band in gdal_info(scene)["bands"]] == ["Red", "Green", "Blue"]


def test_what_was_decoded_is_cached_if_the_cache_has_room(cpu, scene, tmp_path):
    block_bytes = 256 * 256
    served, used = call("rereads", shutil.copy(scene, tmp_path), 16 << 20)
    assert served == ["same", "part", "other band"] and used // block_bytes == 3 * 2 * 3
    assert call("rereads", shutil.copy(scene, tmp_path), 1 << 20) == [[], 0]


def test_a_read_of_whole_blocks_fills_the_cache_from_its_buffer(cpu, tmp_path):
    """It is large enough for two threads to share the copying."""
    picture = noise((22, 24, 3)).repeat(64, 0).repeat(64, 1)[:1400, :1500]
    (tmp_path / "a.jp2").write_bytes(encode(picture, tile_size=(256, 256)))
    expected = picture[256:, 256:, ::-1], picture[256:, 256:].transpose(2, 0, 1)
    digests = [hashlib.sha256(samples.tobytes()).hexdigest() for samples in expected]
    assert call("cached_after_whole_blocks", tmp_path / "a.jp2") == digests


def test_of_many_bands_only_those_of_a_large_read_are_decoded(cpu, tmp_path):
    picture = noise((500, 600, 6))
    (tmp_path / "a.j2k").write_bytes(encode_deep(picture))
    assert_same(gdal_read(tmp_path / "a.j2k", tmp_path, "-b", 5, "-b", 2, "-b", 5), picture[:, :, [4, 1, 4]])
    served, used = call("rereads", tmp_path / "a.j2k", 16 << 20)
    assert served == ["same", "part"] and used // (500 * 600) == 1


def test_a_read_through_the_cache_reports_its_progress_and_can_be_stopped(cpu, scene):
    reported, gave_samples = call("progress", scene)
    assert reported == sorted(reported) and reported[-1] == 1 and not gave_samples


@pytest.mark.parametrize("options", [(), ("-if", "JP2CUDA")], ids=["unnamed", "named"])
def test_gdalinfo_starts_no_decoder_until_it_needs_pixels(unnamed, scene, options):
    """Only a decoder makes a CUDA context."""

    def starts_decoder(*more):
        done = gdal("gdalinfo", "--debug", "JP2CUDA", *options, *more, scene)
        assert b"Driver: JP2CUDA" in done.stdout
        return b"decoding with" in done.stderr

    assert not starts_decoder("-mdd", "all") and starts_decoder("-checksum")


def test_overviews_are_the_resolution_levels(backend, scene, tmp_path):
    assert [each["size"] for each in gdal_info(scene)["bands"][0]["overviews"]] == [[350, 300], [175, 150], [88, 75]]
    expected = gdal_read(scene, tmp_path, "-oo", "OVERVIEW_LEVEL=1", driver="JP2OpenJPEG")
    assert_same(gdal_read(scene, tmp_path, "-outsize", 175, 150), expected)
    assert_same(
        gdal_read(scene, tmp_path, "-oo", "OVERVIEW_LEVEL=1", "-srcwin", 30, 7, 130, 140), expected[7:147, 30:160]
    )


@pytest.mark.parametrize(("dtype", "bits", "name"), [("u2", 15, "UInt16"), ("i2", 12, "Int16"), ("u4", 20, "UInt32")])
def test_deep_and_signed_samples_keep_their_values(cpu, tmp_path, dtype, bits, name):
    picture = noise((40, 50), dtype=dtype, bits=bits)
    (tmp_path / "a.j2k").write_bytes(encode_deep(picture, bits))
    (band,) = gdal_info(tmp_path / "a.j2k")["bands"]
    assert (band["type"], band["metadata"]["IMAGE_STRUCTURE"]["NBITS"]) == (name, str(bits))
    assert_same(gdal_read(tmp_path / "a.j2k", tmp_path)[:, :, 0], picture)


def test_overviews_can_be_turned_off(cpu, scene, tmp_path):
    assert_same(gdal_read(scene, tmp_path, "-oo", "OVERVIEW_LEVEL=NONE", "-outsize", 175, 150), PICTURE[2::4, 2::4])


def test_gdaladdo_builds_every_level_and_takes_them_away(unnamed, scene, tmp_path):
    path = shutil.copy(scene, tmp_path)
    gdal("gdaladdo", "-ro", "-r", "average", path, 2)
    assert overview_widths(path) == [350]
    means = PICTURE.reshape(300, 2, 350, 2, 3).mean(axis=(1, 3)).round().astype("u1")
    assert_within(gdal_read(path, tmp_path, "-outsize", "50%", "50%"), means, 1)
    gdal("gdaladdo", "-ro", "-r", "average", path, 2, 4, 5, 8)
    assert overview_widths(path) == [350, 175, 140, 88]
    gdal("gdaladdo", "-ro", "-clean", path)
    assert overview_widths(path) == [350, 175, 88] and not Path(f"{path}.ovr").exists()


def test_overviews_are_built_with_their_masks(cpu, scene, tmp_path):
    assert call("masked_overviews", shutil.copy(scene, tmp_path)) == [[350, 350 * 100], [175, 175 * 50]]


@pytest.mark.parametrize(
    "name", ["conformance/jp2/file9.jp2", "reported/palette_cmap_junk.jp2", "reported/cmap_outside_jp2h.jp2"]
)
def test_a_palette_is_a_colour_table(cpu, tmp_path, name):
    path = outside(name)
    ours, theirs = (gdal_info(path, "-checksum", driver=name)["bands"] for name in ("JP2CUDA", "JP2OpenJPEG"))
    for key in ("checksum", "colorTable", "colorInterpretation"):
        assert [band[key] for band in ours] == [band[key] for band in theirs]


def test_a_palette_whose_columns_are_reordered_is_applied(cpu, tmp_path):
    path = outside("cases/palette.jp2")
    in_order, reversed_ = (b"".join(bytes([0, 0, 1, column]) for column in order) for order in ([0, 1, 2], [2, 1, 0]))
    (tmp_path / "a.jp2").write_bytes(path.read_bytes().replace(in_order, reversed_))
    colours = gdal_read(path, tmp_path, "-expand", "rgb", driver="JP2OpenJPEG")
    assert_same(gdal_read(tmp_path / "a.jp2", tmp_path), colours[:, :, ::-1])
    assert overview_widths(tmp_path / "a.jp2") == []


def test_a_smaller_palette_picture_is_sampled_from_the_whole_one(cpu, tmp_path):
    path = outside("cases/palette.jp2")
    assert overview_widths(path) == []
    classes = gdal_read(path, tmp_path, driver="JP2OpenJPEG")
    assert_same(gdal_read(path, tmp_path, "-outsize", "25%", "25%"), classes[2::4, 2::4])


def test_ycbcr_is_rgb_in_any_band(cpu, tmp_path):
    path = outside("conformance/jp2/file3.jp2")
    assert_same(gdal_read(path, tmp_path, "-b", 3, "--config", "GDAL_CACHEMAX", 1), jp2cuda.imread(path)[:, :, 2:])


def test_virtual_files_are_read_by_ranges(backend, scene, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(scene, "scene.jp2")
    assert_same(gdal_read(f"/vsizip/{tmp_path}/a.zip/scene.jp2", tmp_path), PICTURE)
    large = np.tile(PICTURE, (2, 2, 1))
    with serve(encode_scene(large, tile=256)) as server:
        assert_same(gdal_read(f"/vsicurl/{server.url}", tmp_path, "-srcwin", 300, 300, 50, 50), large[300:350, 300:350])
        assert 0 < sum(server.sent) < len(server.data) / 4


@pytest.mark.parametrize("padding", [0, 17 << 20], ids=["in memory", "in a temporary file"])
def test_a_compressed_file_is_inflated_once_and_a_stored_one_not_at_all(cpu, tmp_path, padding):
    path, small = tmp_path / "a.jp2", tmp_path / "small.jp2"
    file = encode(noise((2048, 2048)), tile_size=(512, 512), num_resolutions=4)
    at = file.index(b"jp2c") - 4
    path.write_bytes(file[:at] + (padding + 8).to_bytes(4, "big") + b"free" + bytes(padding) + file[at:])
    small.write_bytes(encode(noise()))
    for name, method in [("deflated", zipfile.ZIP_DEFLATED), ("stored", zipfile.ZIP_STORED)]:
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w", method, compresslevel=1) as archive:
            archive.write(path, "in/a.jp2")
            archive.writestr("in/a.jp2.txt", "", zipfile.ZIP_DEFLATED - method)
    (tmp_path / "a.jp2.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    with tarfile.open(tmp_path / "a.tgz", "w:gz", compresslevel=1) as archive:
        archive.add(path, "a.jp2")
    expected = call("cost_of_overview", small, path)[1]
    for name, most in [  # The reads of a temporary file count too.
        (f"/vsizip/{tmp_path}/deflated.zip/in/a.jp2", 1.5),
        (f"/vsizip/{{{tmp_path}/deflated.zip}}/in/a.jp2", 1.5),
        (f"/vsizip/{tmp_path}/stored.zip/in/a.jp2", 0.6),
        (f"/vsigzip/{tmp_path}/a.jp2.gz", 1.5),
        (f"/vsitar/{tmp_path}/a.tgz/a.jp2", 2.5),  # GDAL inflates it to list it
    ]:
        cost, samples = call("cost_of_overview", small, name)
        assert samples == expected and cost < most * len(file), name


def test_the_backend_may_be_a_configuration_option(unnamed, scene):
    assert (
        b"Driver: JP2CUDA"
        not in gdal("gdalinfo", "--config", "JP2CUDA_BACKEND", "cpu", scene, status=int(not IS_THE_SYSTEMS)).stdout
    )
    assert "'café'" in gdal("gdalinfo", "--config", "JP2CUDA_BACKEND", "café", scene, status=1).stderr.decode()


@needs_jp2openjpeg
def test_unnamed_it_takes_a_file_only_with_a_gpu(scene):
    def chosen(backend):
        environment = os.environ | {"JP2CUDA_BACKEND": backend}
        opened = gdal("gdalinfo", scene, env=environment).stdout.split()[1].split(b"/")[0]
        assert gdal("gdalmanage", "identify", scene, env=environment).stdout.split()[-1] == opened
        return opened

    has_gpu = jp2cuda.describe("auto").backend == "cuda"
    assert chosen("") == (b"JP2CUDA" if has_gpu else b"JP2OpenJPEG")
    assert (chosen("CPU"), chosen("emulated")) == (b"JP2OpenJPEG", b"JP2CUDA")


def test_gdal_takes_it_unnamed_or_says_why_not(unnamed, scene):
    assert b"Driver: JP2CUDA" in gdal("gdalinfo", scene).stdout
    refused = gdal("gdalinfo", scene, env=os.environ | {"JP2CUDA_BACKEND": "fast"}, status=1)
    assert b"JP2CUDA_BACKEND must be" in refused.stderr


def test_it_takes_the_open_options_of_jp2openjpeg(cpu, tmp_path):
    (tmp_path / "a.jp2").write_bytes(encode(PICTURE, tile_size=(64, 32)))
    listed = gdal("gdalinfo", "--format", "JP2OpenJPEG", driver="JP2OpenJPEG").stdout.decode()
    options = re.findall(r'name="(\w+)".* default="(.*?)"', listed.partition("<OpenOptionList>")[2])
    words = [word for option in options for word in ("-oo", "=".join(option))]
    assert len(options) >= 5 and gdal("gdalinfo", "-if", "JP2CUDA", *words, tmp_path / "a.jp2").stderr == b""
    assert gdal_info(tmp_path / "a.jp2", "-oo", "USE_TILE_AS_BLOCK=YES")["bands"][0]["block"] == [64, 32]
    window = gdal_read(tmp_path / "a.jp2", tmp_path, "-oo", "USE_TILE_AS_BLOCK=YES", "-srcwin", 630, 570, 70, 30)
    assert_same(window, PICTURE[570:, 630:])


@needs_jp2openjpeg
def test_writing_is_left_to_jp2openjpeg(unnamed, scene, tmp_path):
    assert call("copied_by_its_driver", scene, tmp_path / "copy.jp2") == "JP2OpenJPEG"
    assert_same(gdal_read(tmp_path / "copy.jp2", tmp_path), PICTURE)
    assert gdal("gdal_translate", scene, tmp_path / "copy.jp2").stderr == b""
    gdal("gdal_edit.py", "-mo", "KEY=value", tmp_path / "copy.jp2")
    assert gdal_info(tmp_path / "copy.jp2")["metadata"][""]["KEY"] == "value"


def test_vector_layers_are_read(cpu, scene, tmp_path):
    (tmp_path / "point.json").write_text('{"type": "Point", "coordinates": [1, 2]}')
    definition = json.dumps({"root_instance": {"gml_filelist": [str(tmp_path / "point.json")]}})
    options = ("-a_srs", "EPSG:4326", "-a_ullr", 0, 3, 3, 0, "-co", f"GMLJP2V2_DEF={definition}")
    gdal("gdal_translate", "-srcwin", 0, 0, 32, 32, *options, scene, tmp_path / "a.jp2", driver="JP2OpenJPEG")
    assert call("feature_counts", tmp_path / "a.jp2") == [1]


def test_files_are_managed_with_their_sidecars(unnamed, scene, tmp_path):
    shutil.copy(scene, tmp_path / "a.jp2")
    (tmp_path / "a.j2w").write_text("2\n0\n0\n-2\n11\n19\n")
    gdal("gdalinfo", "-stats", "a.jp2", cwd=tmp_path)
    gdal("gdalmanage", "rename", "a.jp2", "b.jp2", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["b.j2w", "b.jp2", "b.jp2.aux.xml"]
    assert gdal_info(tmp_path / "b.jp2")["geoTransform"] == [10, 2, 0, 20, 0, -2]
    gdal("gdalmanage", "delete", "b.jp2", cwd=tmp_path)
    assert os.listdir(tmp_path) == []


def test_a_file_with_no_whole_header_is_not_opened(cpu, tmp_path):
    (tmp_path / "a.jp2").write_bytes(encode(noise())[:100])
    assert b"truncated" in gdal("gdalinfo", "-if", "JP2CUDA", tmp_path / "a.jp2", status=1).stderr


@pytest.fixture(params=["cut", "zeroed"])
def damaged(request, tmp_path):
    """It has the first four of six rows of tiles."""
    file = encode(PICTURE[:384, :300], tile_size=(64, 64))
    kept = file[: len(file) * 3 // 4]
    (tmp_path / "damaged.jp2").write_bytes(kept.ljust(len(file), b"\0") if request.param == "zeroed" else kept)
    return tmp_path / "damaged.jp2"


def test_damage_is_a_failure_that_names_the_way_to_salvage(backend, damaged, tmp_path):
    for options in [(), ("-oo", "STRICT=YES"), ("-outsize", "50%", "50%"), ("-ot", "Float32")]:
        done = gdal("gdal_translate", "-if", "JP2CUDA", *options, damaged, tmp_path / "a.tif", status=1)
        assert re.search(rb"ERROR.*: damaged: .*tile.*STRICT=NO", done.stderr)


def test_a_read_that_failed_fails_again_and_whole_tiles_are_still_read(backend, damaged):
    assert call("reads", damaged) == {"all": [False] * 2, "row": [False] * 2, "block": [False] * 2, "top": [True] * 2}


def test_whole_tiles_are_read_from_a_block_that_is_damaged(cpu, tmp_path):
    file = encode(PICTURE[:128, :128], tile_size=(32, 32))
    (tmp_path / "a.jp2").write_bytes(file[: len(file) // 2])
    assert_same(gdal_read(tmp_path / "a.jp2", tmp_path, "-srcwin", 3, 2, 100, 30), PICTURE[2:32, 3:103])


def test_a_palette_picture_whose_boxes_contradict_its_size_is_damaged(cpu, tmp_path):
    file = bytearray(outside("cases/palette.jp2").read_bytes())
    file[file.index(b"ihdr") + 11] ^= 1  # the last byte of the width
    (tmp_path / "a.jp2").write_bytes(file)
    assert b"ihdr" in gdal("gdal_translate", "-if", "JP2CUDA", "a.jp2", "a.tif", cwd=tmp_path, status=1).stderr


def test_without_strict_damage_is_a_warning(backend, damaged, tmp_path):
    assert_same(gdal_read(damaged, tmp_path, "-oo", "STRICT=NO")[:256], PICTURE[:256, :300])
    for options in [(), ("-outsize", "50%", "50%")]:
        done = gdal("gdal_translate", "-if", "JP2CUDA", "-oo", "STRICT=NO", *options, damaged, tmp_path / "a.tif")
        assert re.search(rb"Warning.*: damaged: .*tile", done.stderr) and b"ERROR" not in done.stderr
