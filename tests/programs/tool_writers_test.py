"""The tool's PNG, PNM and PGX files, which it encodes in bands, and its progress over many files."""

import contextlib
import io
import os
import pty
import re
import struct
import subprocess
import time
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pytest
from boxes import around, box, enumerated
from commands import outside, tool
from pictures import assert_same, encode, encode_deep, noise


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_png(path):
    """libpng passes over a wrong Adler-32, and over data past the last row, so zlib reads the stream too."""
    file, at, stream = Path(path).read_bytes(), 8, b""
    while at < len(file):
        length, kind = struct.unpack_from(">I4s", file, at)
        stream += file[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        at += 12 + length
    picture, inflater = imagecodecs.png_decode(file), zlib.decompressobj()
    assert len(inflater.decompress(stream)) == picture.nbytes + len(picture)
    assert inflater.eof and not inflater.unused_data and kind == b"IEND"
    return picture


def waves(shape, dtype):
    """Noise that is stored, a flat part, and between them a slope on which each of Paeth's choices is made."""
    picture = noise(shape, dtype=dtype).reshape(-1)
    third = picture.size // 3
    picture[third : 2 * third] = np.arange(third) // 7 + picture[:third] % 5
    picture[2 * third :] = 0
    return picture.reshape(shape)


# Bands have 256 KB. They end within rows, with rows and with the picture, and a row may have several.
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((1, 1), "u1"),
        ((1024, 512), "u1"),
        ((3, 600_001), "u1"),
        ((270_000, 1), "u1"),
        ((401, 333), "u2"),
        ((401, 333, 3), "u1"),
        ((301, 333, 3), "u2"),
        ((301, 333, 4), "u1"),
        ((201, 333, 4), "u2"),
    ],
    ids=str,
)
def test_a_picture_of_several_bands_keeps_its_pixels(cpu, shape, dtype):
    picture = waves(shape, dtype)
    file = encode_deep(picture, planar=False)
    if shape[2:] == (4,):
        roles = struct.pack(">13H", 4, 0, 0, 1, 1, 0, 2, 2, 0, 3, 3, 1, 0)
        file = around(file, shape, enumerated(16) + box("cdef", roles), 8 * picture.itemsize)
    Path("in.jp2").write_bytes(file)
    for output in "out.png", "out.pnm", "out.pgx":
        tool("in.jp2", output)
    assert_same(read_png("out.png"), picture)
    samples = np.atleast_3d(picture).astype(f">{dtype}")
    assert Path("out.pnm").read_bytes().split(b"\n", 3)[3] == samples[..., :3].tobytes()
    assert Path("out_0.pgx").read_bytes().split(b"\n", 1)[1] == samples[..., 0].tobytes()


def test_a_png_file_is_the_same_on_any_number_of_threads(cpu):
    for name in "abc":
        Path(f"{name}.j2k").write_bytes(encode_deep(waves((600, 500, 3), "u1")))
    tool("a.j2k", "alone.png")
    tool("--max-memory=20M", "a.j2k", "one-thread.png")
    tool("a.j2k", "b.j2k", "c.j2k", "./")
    assert len({path.read_bytes() for path in Path().glob("*.png")}) == 1


@pytest.mark.parametrize("name", ["conformance/jp2/file1.jp2", "real/general/glymur_goodstuff.j2k"])
def test_a_png_file_is_at_most_a_fifth_larger_than_at_zlibs_first_level(cpu, name):
    tool(outside(name), "out.png")
    PIL.Image.open("out.png").save(other := io.BytesIO(), "PNG", compress_level=1)
    assert os.path.getsize("out.png") <= 1.2 * min(
        other.tell(), len(imagecodecs.png_encode(read_png("out.png"), level=1))
    )


@pytest.mark.parametrize("suffix", ["png", "pnm", "tif", "npy", "y4m"])
def test_a_write_that_fails_midway_leaves_the_old_file_and_harms_no_other(cpu, suffix):
    Path("large.j2k").write_bytes(encode_deep(noise((500, 500, 3), dtype="u2")))
    Path("small.j2k").write_bytes(encode_deep(noise()))
    Path("out").mkdir()
    Path(f"out/large.{suffix}").write_bytes(old := bytes(2 << 20))
    command = f"ulimit -f 600; jp2cuda-decode --format {suffix} large.j2k small.j2k out/"
    done = subprocess.run(["bash", "-c", command], capture_output=True, timeout=100)
    assert done.returncode == 1 and b"File too large" in done.stderr
    assert sorted(os.listdir("out")) == [f"large.{suffix}", f"small.{suffix}"]
    assert Path(f"out/large.{suffix}").read_bytes() == old
    tool("--format", suffix, "large.j2k", "out/")
    assert len(os.listdir("out")) == 2 and Path(f"out/large.{suffix}").read_bytes() != old


@pytest.mark.parametrize("unit", ["files", "frames"])
def test_progress_ends_at_the_total_and_is_not_printed_for_each_of_thousands(cpu, unit):
    frame = encode(noise((8, 8)), no_jp2=True)
    inputs = {f"{n}.j2c": frame for n in range(2000)} if unit == "files" else {"film.j2c": 2000 * frame}
    for name, data in inputs.items():
        Path(name).write_bytes(data)
    ours, theirs = pty.openpty()
    start, shown = time.monotonic(), b""
    command = ["jp2cuda-decode", "--format", "png" if unit == "files" else "y4m", *inputs, "out/"]
    with subprocess.Popen(command, stderr=theirs) as process, open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        with contextlib.suppress(OSError):  # as the terminal says that the other side has closed
            while text := terminal.read(4096):
                shown += text
    counts = [int(count) for count in re.findall(rf"\] (\d+) of 2000 {unit}", shown.decode())]
    assert process.returncode == 0 and shown.endswith(b"\r\033[K")
    assert counts == sorted(set(counts)) and (counts[0], counts[-1]) == (1, 2000)
    assert len(counts) <= 32 + 10 * (time.monotonic() - start)  # each step of the bar, and ten a second


def test_several_large_pictures_come_whole_through_pinned_memory(device_backend):
    pictures = [np.full((1030, 1024), 32768, "u2") for _ in range(4)]
    for n, picture in enumerate(pictures):
        picture[300 * n : 300 * n + 8, :8] = noise((8, 8), seed=n, dtype="u2")
        Path(f"{n}.j2k").write_bytes(encode_deep(picture))
    tool("--format=npy", *(f"{n}.j2k" for n in range(4)), "out/")
    for n, picture in enumerate(pictures):
        assert_same(np.load(f"out/{n}.npy"), picture)
