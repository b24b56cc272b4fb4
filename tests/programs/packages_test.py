"""The tool on DCP and IMF, beside the element and FFmpeg."""

import json
import re
import shutil
from pathlib import Path

import jp2cuda
import numpy as np
import PIL.Image
import pytest
import tifffile
from commands import outside, run, tool
from pictures import assert_same, assert_within, encode, noise


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keys():
    return outside("packages/keys.txt")


def played(name, caps, properties=()):
    """The bytes of all the frames, from the element."""
    source = ["jp2cudasrc", f"location={outside('packages') / name}", f"keys={keys()}", *properties]
    return run("gst-launch-1.0", "-q", *source, "!", "jp2cudadec", "reduce=1", "!", caps, "!", "fdsink").stdout


def frames_of(y4m):
    header, *frames = y4m.split(b"FRAME\n")
    return header.decode().split(), frames


def test_info_describes_a_package_even_without_its_key(cpu):
    said = json.loads(tool("--json", outside("packages/dcp-two-reels")).stdout)
    frames = len(outside("packages/dcp-two-reels.md5").read_text().split())
    assert (said["pictures"], said["reels"], said["frame-rate"]) == (frames, 2, [24, 1])
    assert said["key-ids"] == keys().read_text().split()[:1]
    locked = tool("--info", outside("packages/tracks/imf-encrypted.mxf"))
    assert b"size: " in locked.stdout and b"the codestream is not described" in locked.stderr
    master = tool("--info", outside("packages/tracks/imf-2020-pq.mxf")).stdout
    assert b"primaries: 9 (H.273)\ntransfer: 16 (H.273)" in master and b"mastering-peak: 1000" in master
    assert b"sound: " in tool("--info", outside("packages/dcp-two-reels/sound0.mxf")).stdout


@pytest.mark.parametrize(
    ("name", "index", "eye"),
    [
        ("dcp-two-reels", -1, "left"),
        ("dcp-stereo", 1, "right"),
        ("tracks/imf-2020-pq.mxf", 1, "left"),
        ("tracks/imf-rgb-limited.mxf", 0, "left"),
        ("tracks/imf-422-709.mxf", 1, "left"),
        ("tracks/imf-interlaced.mxf", 5, "left"),
    ],
)
def test_a_frame_is_what_the_element_shows(cpu, name, index, eye):
    path = outside("packages") / name
    count = json.loads(tool("--json", path).stdout)["pictures"]
    tool("--reduce=1", "--index", index % count, "--eye", eye, "--keys", keys(), path, "out.png")
    ours = np.asarray(PIL.Image.open("out.png").convert("RGB"))
    all_frames = played(name, "video/x-raw,format=RGBx,colorimetry=sRGB", [f"eye={eye}"])
    assert_within(ours, np.frombuffer(all_frames, "u1").reshape(count, *ours.shape[:2], 4)[index, :, :, :3], 1)


def test_y4m_keeps_a_masters_samples(backend):
    path = outside("packages/tracks/imf-422-709.mxf")
    done = tool("--format", "y4m", path, "-")
    assert {"C422p10", "XCOLORRANGE=LIMITED", "Ip"} <= set(frames_of(done.stdout)[0])
    assert b"primaries 1, transfer 1, matrix 1" in done.stderr
    ours = run("ffmpeg", "-i", "-", "-f", "rawvideo", "-", input=done.stdout).stdout
    theirs = run("ffmpeg", "-i", path, "-f", "rawvideo", "-").stdout
    assert_within(np.frombuffer(ours, "u2"), np.frombuffer(theirs, "u2"), 1)


@pytest.mark.parametrize(
    ("name", "caps", "tags"),
    [
        ("dcp-two-reels", "format=Y444_12LE,colorimetry=bt709", {"C444p12", "F24:1", "Ip"}),
        ("tracks/imf-interlaced.mxf", "format=I422_10LE", {"C422p10", "F25:1", "It", "H90"}),
        ("tracks/imf-2020-pq.mxf", "format=Y444_10LE,colorimetry=bt2100-pq", {"C444p10"}),
    ],
)
def test_y4m_has_every_frame_as_the_element_gives_it(backend, name, caps, tags):
    tool("--reduce=1", "--keys", keys(), outside("packages") / name, "out.y4m")
    header, frames = frames_of(Path("out.y4m").read_bytes())
    assert tags <= set(header)
    theirs = np.frombuffer(played(name, "video/x-raw," + caps), "u2")
    if (width := int(header[1][1:])) % 2:  # GStreamer pads such rows
        theirs = theirs.reshape(-1, width + 1)[:, :width].ravel()
    assert_within(np.frombuffer(b"".join(frames), "u2"), theirs, 1)


def test_joined_codestreams_are_frames_of_one_format(cpu):
    pictures = noise((3, 20, 30))
    Path("a.j2c").write_bytes(b"".join(encode(picture, no_jp2=True) for picture in pictures))
    assert frames_of(tool("--format=y4m", "a.j2c", "-").stdout)[1] == [picture.tobytes() for picture in pictures]
    assert frames_of(tool("--format=y4m", "--index=2", "a.j2c", "-").stdout)[1] == [pictures[2].tobytes()]
    Path("b.j2c").write_bytes(Path("a.j2c").read_bytes() + encode(noise((8, 8)), no_jp2=True))
    assert b"frame 3: a Y4M file has one format" in tool("b.j2c", "out.y4m", status=1).stderr
    assert not Path("out.y4m").exists()


def test_a_frames_samples_go_to_an_array(cpu):
    path = outside("packages/tracks/imf-rgb-limited.mxf")
    tool("--index", 1, path, "out.npy")
    run("ffmpeg", "-i", path, "-c", "copy", "-f", "image2", "%d.j2c")
    tool("2.j2c", "expected.npy")
    assert_same(np.load("out.npy"), np.load("expected.npy"))


@pytest.mark.parametrize(
    ("options", "rows", "columns"),
    [
        ([], slice(None), slice(None)),
        (["--max-memory=160K"], slice(None), slice(None)),  # in strips
        (["--max-memory=160K", "--region=6,10,300,100"], slice(10, 110), slice(6, 306)),
        (["--max-memory=100K", "--reduce=1"], slice(None), slice(None)),
    ],
)
def test_two_fields_are_woven_in_an_array(cpu, options, rows, columns):
    path = outside("packages/tracks/imf-interlaced.mxf")
    codestreams = [b"\xff\x4f\xff\x51" + part for part in path.read_bytes().split(b"\xff\x4f\xff\x51")[1:]]
    reduce = int("--reduce=1" in options)
    top, bottom = (jp2cuda.imread(field, reduce=reduce, color="raw", bands=[0]) for field in codestreams[2:4])
    woven = np.stack([top, bottom], axis=1).reshape(2 * len(top), -1)[rows, columns]
    for output, read in ("out.npy", np.load), ("out.tif", tifffile.imread):
        tool("--index=1", "--color-space=gray", "--components=0", *options, path, output)
        assert_same(read(output), woven)


def test_failures_name_their_cause_and_no_file_of_a_package_is_overwritten(cpu):
    shutil.copytree(outside("packages/dcp-two-reels"), "film", copy_function=shutil.copyfile)
    assert keys().read_bytes().split()[0] in tool("film", "out.y4m", status=1).stderr
    assert re.search(rb"there is no frame 99: it has \d+", tool("--index=99", "film", "out.png", status=1).stderr)
    assert b"no picture" in tool("film/sound0.mxf", "out.png", status=1).stderr
    shutil.copyfile(keys(), "keys.txt")
    for output in ("film/picture0.mxf", "film/cpl.xml", "keys.txt"):
        assert b"will not write over" in tool("--format=y4m", "--keys=keys.txt", "film", output, status=1).stderr


@pytest.mark.parametrize("name", ["dcp-two-reels/cpl.xml", "tracks/imf-encrypted.mxf"])
def test_gstreamers_own_programs_describe_and_play(cpu, monkeypatch, name):
    monkeypatch.setenv("JP2CUDA_KEYS", str(keys()))
    path, has_sound = outside("packages") / name, name.endswith("xml")
    said = json.loads(tool("--json", path).stdout)
    found = run("gst-discoverer-1.0", path).stdout.decode()
    assert "JPEG 2000" in found and f"Width: {said['size'][0]}" in found and "Seekable: yes" in found
    assert f"Duration: 0:00:{said['seconds']:06.3f}"[:-1] in found and ("Sample rate: 48000" in found) == has_sound
    sinks = ["--videosink=filesink location=picture", "--audiosink=filesink location=sound"]
    run("gst-play-1.0", "--no-interactive", "--use-playbin3", *sinks, path)
    assert Path("picture").stat().st_size >= said["pictures"] * said["size"][0] * said["size"][1]
    assert not has_sound or Path("sound").stat().st_size > 0
