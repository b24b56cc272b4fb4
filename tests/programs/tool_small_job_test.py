"""Which runs the tool's `auto` leaves to the CPU. The dynamic loader tells whether the driver is looked for."""

import os
import struct
import subprocess
from pathlib import Path

import jp2cuda
import numpy as np
import PIL.Image
import pytest
from boxes import enumerated, jp2
from commands import outside, run
from pictures import assert_same, encode, noise

SAID = b"(a small job, done sooner than a GPU can start)\n"
PICTURE = noise()


def with_segment(codestream, before, marker, body):
    at = codestream.index(before)
    return codestream[:at] + struct.pack(">HH", marker, 2 + len(body)) + body + codestream[at:]


def coding_style(codestream):
    at = codestream.index(b"\xff\x52")
    return codestream[at + 4 : at + 14]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("JP2CUDA_BACKEND", raising=False)
    plain = encode(PICTURE, no_jp2=True)
    lossy_style = coding_style(plain)[:-1] + b"\0"
    tile_part = plain.index(b"\xff\x90")
    open_ended = plain[: tile_part + 6] + bytes(4) + plain[tile_part + 10 :]
    files = {
        "small.j2k": plain,
        "tiled.jp2": encode(PICTURE, tile_size=(16, 16)),
        "open-ended.j2k": open_ended,
        "gray-film.j2k": 3 * encode(PICTURE[..., 0], no_jp2=True),
        "lossy.j2k": encode(PICTURE, no_jp2=True, irreversible=True),
        "lossy-component.j2k": with_segment(plain, b"\xff\x5c", 0xFF53, b"\1\0" + lossy_style[5:]),
        "lossy-tile.j2k": with_segment(open_ended, b"\xff\x93", 0xFF52, lossy_style),
        "lossy-frame.j2k": b"".join(encode(PICTURE[..., 0], no_jp2=True, irreversible=n == 2) for n in range(3)),
        "sycc.jp2": jp2(PICTURE, enumerated(18)),
        "lab.jp2": jp2(PICTURE, enumerated(14)),
    }
    for name, data in files.items():
        Path(name).write_bytes(data)


def decode(*arguments, **options):
    """Returns the run, and whether it looked for the driver."""
    environment = os.environ | {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": "loader"}
    command = ["jp2cuda-decode", "--stats", *arguments]
    done = subprocess.run(command, capture_output=True, timeout=100, env=environment, **options)
    (log,) = Path().glob("loader.*")
    libraries = log.read_text()
    log.unlink()
    assert "libjp2cuda.so" in libraries
    return done, "libcuda.so" in libraries


@pytest.mark.parametrize(
    "arguments",
    [
        "small.j2k out.png",
        "--backend auto --reduce 1 tiled.jp2 out.tif",
        "small.j2k tiled.jp2 open-ended.j2k out/",
        "gray-film.j2k out.y4m",
        "sycc.jp2 out.pgx",
    ],
)
def test_a_small_job_does_not_look_for_the_driver_and_stats_says_so(arguments):
    done, looked = decode(*arguments.split())
    assert done.returncode == 0 and b"on the CPU" not in done.stderr and not looked
    assert done.stdout.startswith(b"backend: cpu\ndevice: OpenJPEG") and SAID in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "--strict small.j2k out.png",
        "--salvage small.j2k out.png",
        "--device 0 small.j2k out.png",
        "--max-memory 1G small.j2k out.png",
        "--range limited small.j2k out.png",
        "small.j2k lossy.j2k out/",
        "lossy-component.j2k out.png",
        "lossy-tile.j2k out.png",
        "lossy-frame.j2k out.y4m",
        "sycc.jp2 out.png",
        "lab.jp2 out.png",
        "small.j2k out.y4m",
    ],
)
def test_a_job_whose_results_could_differ_is_not_left_to_the_cpu(arguments):
    done, _ = decode(*arguments.split())
    assert done.stdout.startswith(b"backend: ") and SAID not in done.stdout


def test_an_ht_stream_is_not_left_to_the_cpu():
    file = outside("real/dicom/openjphjs_CT1.j2c")
    assert b"coder: ht\nwavelet: 5/3\n" in run("jp2cuda-decode", "--info", file).stdout
    done, _ = decode(file, "out.pgx")
    assert done.returncode == 0 and SAID not in done.stdout


def test_a_backend_that_is_named_decodes_a_small_job(monkeypatch):
    assert decode("--backend=emulated", "small.j2k", "out.png")[0].stdout.startswith(b"backend: emulated\n")
    monkeypatch.setenv("JP2CUDA_BACKEND", "emulated")
    assert decode("small.j2k", "out.png")[0].stdout.startswith(b"backend: emulated\n")


@pytest.mark.parametrize("large", ["in-bytes", "in-pixels", "in-files"])
def test_a_large_job_is_not_left_to_the_cpu(large):
    small = Path("small.j2k").read_bytes()
    files = {
        "in-bytes": lambda: [small + bytes(4 << 20)],
        "in-pixels": lambda: 2 * [encode(np.full((4000, 4000), 128, "u1"))],
        "in-files": lambda: 400 * [encode(noise((8, 8)))],
    }[large]()
    for n, data in enumerate(files):
        Path(f"{n}.in").write_bytes(data)
    done, _ = decode("--format=npy", *(f"{n}.in" for n in range(len(files))), "out/")
    assert done.returncode == 0 and SAID not in done.stdout


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_pipe_is_read_once_whichever_backend_takes_it(name):
    done, looked = decode(name, "out.png", input=Path("small.j2k").read_bytes())
    assert SAID in done.stdout and not looked
    assert_same(np.asarray(PIL.Image.open("out.png")), PICTURE)
    done, _ = decode(name, "out.png", input=Path("lossy.j2k").read_bytes())
    assert done.returncode == 0 and SAID not in done.stdout
    assert b"not JPEG 2000" in decode(name, "out.png", input=b"some other file")[0].stderr


def test_any_other_job_looks_for_the_driver():
    try:
        jp2cuda.describe("cuda")
    except jp2cuda.Error as error:
        if "no CUDA kernels" in str(error):
            pytest.skip("this build has no CUDA kernels")
    assert decode("lossy.j2k", "out.png")[1]


def test_a_stream_that_openjpeg_refuses_ends_as_if_the_job_were_not_small():
    """It has a region of interest and coder bypass, of which neither changes so few bit-planes."""
    faint = bytearray(encode(128 + noise((40, 56), bits=1), no_jp2=True))
    faint[faint.index(b"\xff\x52") + 12] |= 1
    Path("roi.j2k").write_bytes(with_segment(bytes(faint), b"\xff\x5c", 0xFF5E, b"\0\0\1"))
    assert b"OpenJPEG cannot decode" in decode("--backend=cpu", "roi.j2k", "out.png")[0].stderr
    names = ["small.j2k", "roi.j2k", "tiled.jp2", "open-ended.j2k"]
    (done, _), (strict, _) = decode(*names, "auto/"), decode("--strict", *names, "strict/")
    assert (done.returncode, done.stderr) == (strict.returncode, strict.stderr) and SAID not in done.stdout
    assert sorted(os.listdir("auto")) == sorted(os.listdir("strict"))
    for name in "small", "tiled", "open-ended":
        assert_same(np.asarray(PIL.Image.open(f"auto/{name}.png")), PICTURE)
