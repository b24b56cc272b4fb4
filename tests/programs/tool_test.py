"""The tool on damage, on options that do nothing, on files that it must leave alone, and on what lies beside pixels."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from boxes import around, box, enumerated, jp2, resolution
from commands import gdal_info, outside, require_geotiff, run, tool
from pictures import encode, noise

SRGB = enumerated(16)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frames_in(path):
    return Path(path).read_bytes().split(b"FRAME\n")[1:]


@pytest.mark.parametrize("suffix", ["png", "pnm", "tif", "npy", "y4m"])
@pytest.mark.parametrize("kept", [0.6, 0.97], ids=["tiles-missing", "last-tile-cut"])
def test_a_cut_file_fails_unless_it_is_salvaged(cpu, suffix, kept):
    picture = noise((64, 64))
    file = encode(picture, tile_size=(32, 32))
    Path("cut.jp2").write_bytes(file[: int(kept * len(file))])
    said = tool("cut.jp2", f"out.{suffix}", status=1).stderr
    assert b"damaged: tile 3" in said and b"--salvage" in said and os.listdir() == ["cut.jp2"]
    assert b"warning: " in tool("--salvage", "cut.jp2", f"out.{suffix}").stderr
    read = {"npy": np.load, "y4m": lambda path: np.frombuffer(frames_in(path)[0], "u1").reshape(64, 64)}
    assert (np.asarray(read.get(suffix, PIL.Image.open)(f"out.{suffix}"))[:32] == picture[:32]).all()


HARMS = {
    "no-start": lambda frame: b"junk" + frame[4:],
    "no-coding-style": lambda frame: frame.replace(b"\xff\x52", b"\xff\x64", 1),
    "other-width": lambda frame: frame[:11] + bytes([frame[11] - 1]) + frame[12:],
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(("bad", "stand_in"), [(0, 1), (2, 1), (4, 3)])
def test_one_bad_frame_fails_a_film_but_does_not_lose_it(cpu, harm, bad, stand_in):
    pictures = noise((5, 20, 30))
    frames = [encode(picture, no_jp2=True) for picture in pictures]
    frames[bad] = HARMS[harm](frames[bad])
    Path("film.j2c").write_bytes(b"".join(frames))
    tool("film.j2c", "out.y4m", status=1)
    assert f"warning: frame {bad}: ".encode() in tool("--salvage", "film.j2c", "out.y4m").stderr
    assert frames_in("out.y4m") == [pictures[stand_in if n == bad else n].tobytes() for n in range(5)]


def test_padding_is_no_lost_frame_and_a_new_format_is_no_damage(cpu):
    frame = encode(noise((20, 30)), no_jp2=True)
    Path("padded.j2c").write_bytes(frame + bytes(200) + frame + bytes(5000))
    tool("padded.j2c", "out.y4m")
    assert len(frames_in("out.y4m")) == 2
    Path("two.j2c").write_bytes(2 * frame + 2 * encode(noise((8, 8)), no_jp2=True))
    assert b"a Y4M file has one format" in tool("--salvage", "two.j2c", "out.y4m", status=1).stderr


def test_a_track_file_that_has_lost_frames_fails_unless_it_is_salvaged(cpu):
    whole = outside("packages/tracks/imf-422-709.mxf").read_bytes()
    Path("cut.mxf").write_bytes(whole[:-20])  # in its last index
    tool("--reduce=2", "cut.mxf", "whole.y4m")
    Path("cut.mxf").write_bytes(whole[: whole.rindex(b"\xff\x4f\xff\x51") + 100])
    assert b"--salvage" in tool("--reduce=2", "cut.mxf", "out.y4m", status=1).stderr
    tool("--reduce=2", "--salvage", "cut.mxf", "out.y4m")
    kept, all_frames = frames_in("out.y4m"), frames_in("whole.y4m")
    assert kept == all_frames[:-1] != []


@pytest.mark.parametrize(
    ("option", "idle", "useful"),
    [
        ("--eye=right", "rgb.jp2 out.png", "dcp-stereo out.png"),
        ("--playlist=cpl.xml", "dcp-two-reels/cpl.xml out.png", "dcp-two-reels out.png"),
        ("--keys=keys.txt", "dcp-stereo out.png", "dcp-two-reels out.png"),
        ("--color-management=false", "rgb.jp2 out.npy", "rgb.jp2 out.png"),
        ("--color-management=false", "rgb.jp2 out.tif", "lab.jp2 out.tif"),
        ("--matrix=bt709", "rgb.jp2 out.png", "rgb.jp2 sycc.jp2 out/"),
        ("--range=limited", "rgb.jp2 out.npy", "sycc.jp2 out.npy"),
        ("--adapt-cinema-white", "rgb.jp2 out.png", "--index=0 dcp-two-reels out.y4m"),
        ("--reduce=1", "--info rgb.jp2", "rgb.jp2 out.png"),
    ],
)
def test_an_option_that_applies_to_no_input_gets_a_warning(cpu, monkeypatch, option, idle, useful):
    for name, space in ("rgb", 16), ("sycc", 18), ("lab", 14):
        Path(f"{name}.jp2").write_bytes(jp2(noise(), enumerated(space)))
    for name in "dcp-stereo", "dcp-two-reels", "keys.txt":
        os.symlink(outside("packages") / name, name)
    monkeypatch.setenv("JP2CUDA_KEYS", "keys.txt")
    assert f"warning: {option.split('=')[0]} applies to no input".encode() in tool(option, *idle.split()).stderr
    assert b"applies to no input" not in tool(option, *useful.split()).stderr


def test_every_file_of_a_package_is_left_alone(cpu):
    shutil.copytree(outside("packages/dcp-two-reels"), "film", copy_function=shutil.copyfile)
    Path("film").chmod(0o755)
    Path("film/VOLINDEX").write_text("<VolumeIndex/>")
    Path("a.jp2").write_bytes(encode(noise()))
    for number, file in enumerate(sorted(Path("film").iterdir())):
        before = file.read_bytes()
        os.symlink(file, f"link{number}")
        os.link(file, f"twin{number}")
        for source, output in ("a.jp2", file), ("a.jp2", f"link{number}"), ("film", f"twin{number}"):
            assert (
                b"will not write over"
                in tool("--format=pnm", "--keys", outside("packages/keys.txt"), source, output, status=1).stderr
            )
        assert file.read_bytes() == before
    for _ in range(2):
        tool("a.jp2", "film/still.png")


def test_a_read_only_output_is_left_alone(cpu):
    Path("a.jp2").write_bytes(encode(noise()))
    Path("out.png").write_text("mine")
    Path("out.png").chmod(0o444)
    assert b"it is read-only" in tool("a.jp2", "out.png", status=1).stderr
    assert Path("out.png").read_text() == "mine"


@pytest.mark.parametrize("kind", ["resc", "resd"])
def test_the_resolution_follows_the_pixels(cpu, kind):
    Path("scan.jp2").write_bytes(jp2(noise(), SRGB + resolution(23622, 11811, kind)))
    assert json.loads(tool("--json", "scan.jp2").stdout)["pixels-per-metre"] == [23622, 11811]
    tool("scan.jp2", "out.png")
    assert PIL.Image.open("out.png").info["dpi"] == pytest.approx((600, 300), abs=0.01)
    tool("--reduce=1", "scan.jp2", "out.tif")
    page = tifffile.TiffFile("out.tif").pages[0]
    assert page.resolutionunit.name == "INCH" and page.resolution == pytest.approx((300, 150), abs=0.01)


WORLD = "2.5\n0.25\n-0.5\n-3\n1001.25\n9000\n"
PLACED = [1000.25, 2.5, -0.5, 9001.375, 0.25, -3]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.j2w", WORLD),
        ("map.jp2w", "\ufeff" + WORLD.replace("\n", " \r\n\r\n")),
        ("map.WLD", WORLD.replace(".", ",").replace("9000", "+9e3")),
    ],
)
def test_a_world_file_places_the_picture(cpu, name, text):
    require_geotiff()
    Path("map.jp2").write_bytes(encode(noise()))
    Path(name).write_text(text)
    assert json.loads(tool("--json", "map.jp2").stdout)["geotransform"] == PLACED
    tool("map.jp2", "out.tif")
    assert gdal_info("out.tif", driver="GTiff")["geoTransform"] == PLACED


def test_a_world_file_yields_to_a_box_and_a_broken_one_is_a_warning(cpu):
    require_geotiff()
    Path("map.jp2").write_bytes(encode(noise()))
    Path("map.j2w").write_text(WORLD.replace("1001.25", "1,001.25"))
    said = json.loads(tool("--json", "map.jp2").stdout)
    assert "geotransform" not in said and "map.j2w has '1,001.25'" in said["warnings"][0]
    run("gdal_translate", "-of", "JP2OpenJPEG", "-a_srs", "EPSG:32632", "-a_ullr", 0, 80, 56, 0, "map.jp2", "own.jp2")
    Path("own.j2w").write_text(WORLD)
    assert json.loads(tool("--json", "own.jp2").stdout)["geotransform"] == [0, 1, 0, 80, 0, -2]


@pytest.mark.parametrize(
    ("axes", "longitude_first"),
    [
        ("<axisName>Easting</axisName><axisName>Northing</axisName>", True),
        ("<axisLabels>Long Lat</axisLabels>", True),
        ("<axisName>x</axisName><axisName>y</axisName>", False),
        ("<axisLabels>Lat Long</axisLabels>", False),
    ],
)
def test_the_names_of_gmljp2s_axes_may_put_the_longitude_first(cpu, axes, longitude_first):
    require_geotiff()
    centre, across, down = (
        " ".join(pair[:: 1 if longitude_first else -1]) for pair in (["20.5", "39"], ["1", "0"], ["0", "-2"])
    )
    origin = f'<origin><Point srsName="urn:ogc:def:crs:EPSG::4326"><pos>{centre}</pos></Point></origin>'
    vectors = f"<offsetVector>{across}</offsetVector><offsetVector>{down}</offsetVector>"
    grid = f"<RectifiedGrid>{axes}{origin}{vectors}</RectifiedGrid>"
    Path("map.jp2").write_bytes(jp2(noise(), SRGB, after_header=box("xml ", grid.encode())))
    assert json.loads(tool("--json", "map.jp2").stdout)["geotransform"] == [20, 1, 0, 40, 0, -2]


@pytest.mark.parametrize(
    "epsg", [2154, 27700, 3035, 31467, 2193, 4612, 3031, 32661], ids=lambda code: f"EPSG:{code}"
)  # easting first, northing first, latitude first, and polar in both orders
def test_gmljp2_is_read_for_any_epsg_system(cpu, epsg):
    require_geotiff()
    Path("plain.jp2").write_bytes(encode(noise()))
    place = ["-a_srs", f"EPSG:{epsg}", "-a_ullr", 10, 80, 66, 0]
    run("gdal_translate", "-of", "JP2OpenJPEG", "-co", "GeoJP2=NO", *place, "plain.jp2", "map.jp2")
    said = json.loads(tool("--json", "map.jp2").stdout)
    assert (said["georeferencing"], said["crs"]) == ("GMLJP2", f"EPSG:{epsg}")
    tool("map.jp2", "out.tif")
    written = gdal_info("out.tif", driver="GTiff")
    assert said["geotransform"] == written["geoTransform"] == [10, 1, 0, 80, 0, -2]
    assert written["coordinateSystem"]["wkt"].endswith(f'ID["EPSG",{epsg}]]')


def test_time_is_linear_in_a_files_pictures(cpu):
    pictures = noise((2, 8, 8))
    first, second = (encode(picture, no_jp2=True) for picture in pictures)
    start = around(first, (8, 8, 1), enumerated(17)).replace(b"jp2 \0\0\0\0", b"jpx \0\0\0\0")

    def cpu_seconds(count):
        Path("many.jpx").write_bytes(start + (count - 1) * box("jp2c", second))
        before = os.times()
        tool("many.jpx", "out.y4m")
        after = os.times()
        assert frames_in("out.y4m") == [pictures[0].tobytes()] + (count - 1) * [pictures[1].tobytes()]
        return after.children_user + after.children_system - before.children_user - before.children_system

    assert cpu_seconds(50_000) < 25 * cpu_seconds(5_000)


def test_a_film_may_be_larger_than_its_memory(cpu):
    picture = noise((64, 64))
    frame = encode(picture, no_jp2=True)
    siz_end = 4 + int.from_bytes(frame[4:6])
    comments = 16 * (b"\xff\x64\xff\xff" + bytes(65533))
    Path("film.j2c").write_bytes(100 * (frame[:siz_end] + comments + frame[siz_end:]))
    command = ["jp2cuda-decode", "--backend=cpu", "--max-memory=8M", "film.j2c", "out.y4m"]
    run("/usr/bin/time", "-f", "%M", "-o", "peak", *command)
    assert int(Path("peak").read_text()) < 60_000  # kilobytes, of a film of 100 MB
    assert frames_in("out.y4m") == 100 * [picture.tobytes()]
