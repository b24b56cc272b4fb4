"""The manual's examples, as they are written there. JP2CUDA_SOURCE may name the tree of an earlier manual."""

import contextlib
import inspect
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from pictures import assert_same, assert_within, dicom_dataset, encode, encoded_stack, noise, resized, tar_of
from slides import write_slide

ROOT = Path(os.environ.get("JP2CUDA_SOURCE", Path(__file__).parents[3]))
SCENE = noise((120, 160, 3))
TRAINING, TRAINING_FILES = encoded_stack(5)
SLICES = noise((3, 16, 24), dtype=np.uint16)
NORMALISED = ((TRAINING - [124, 116, 104]) / [58, 57, 57]).astype("f2").transpose(0, 3, 1, 2)
CROPS = (TRAINING[:4, 4:36, 8:40] / 255).astype("f2").transpose(0, 3, 1, 2)


def on_host(array):
    return np.asarray(array.cpu() if hasattr(array, "cpu") else array)


def check_readme(tensor, **_):
    assert_same(on_host(tensor), SCENE)


def check_scene(scene, overview, corner, windows, **_):
    assert_same(on_host(scene), SCENE)
    assert_same(corner, SCENE[:100, :100])
    assert_same(on_host(windows[1]), SCENE[40:72, 100:132])
    assert overview.shape == (30, 40, 3)


def check_loader(batch, inputs, **_):
    assert_within(on_host(inputs), NORMALISED, 2**-9)


def check_crops(crops, inputs, **_):
    assert_within(on_host(inputs[4:8]), CROPS, 2**-10)


def check_series(volume, first_two, cine, **_):
    assert_same(on_host(volume), SLICES)
    assert_same(first_two, SLICES[:2])
    assert_same(cine, SLICES)


def check_slide(field, patches, **_):
    assert_same(field, SCENE[10:90, 20:140])
    assert_same(on_host(patches[1]), SCENE[:64, 64:128])


def check_augmented(pictures, labels, inputs, **_):
    assert labels == [f"train/{number}.jp2" for number in range(5)]
    assert on_host(inputs).shape == (5, 3, 224, 224)
    assert_within(on_host(inputs).mean(axis=(2, 3), dtype="f4"), NORMALISED.mean(axis=(2, 3), dtype="f4"), 0.25)


def check_shard(loaded, **_):
    ((pictures, labels),) = loaded
    assert_within(on_host(pictures), np.stack([resized(picture, (64, 64)) for picture in TRAINING]), 1)
    assert labels == list("01234")


def check_regions(thumbnail, region, patches, field, **_):
    assert thumbnail.shape == (60, 80, 3)
    assert_same(region, SCENE[10:90, 20:140])
    assert_same(field, region)
    assert_same(on_host(patches)[1], SCENE[:64, 64:128])


def check_scan(scan, first_two, **_):
    assert_same(on_host(scan), SLICES.astype("f4") - 1024)
    assert_same(first_two, SLICES[:2])


def check_map(transform, pixels, **_):
    assert (transform.c, transform.f) == (500_320, 3_999_840)
    assert_same(on_host(pixels), SCENE[16:80, 32:128])


def check_dask(means, **_):
    assert_within(means, SCENE.mean(axis=(0, 1)), 1e-9)


# An example's check is the first that takes its variables. Some are for the last release's manual.
CHECKS = [check_readme, check_scene, check_augmented, check_loader, check_crops, check_shard, check_regions]
CHECKS += [check_slide, check_scan, check_series, check_map, check_dask]
EXAMPLES = {
    f"{page}-{number}": example
    for page in ("README.md", "docs/python.md", "docs/scenes.md")
    for number, example in enumerate(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "scene.jp2").write_bytes(encode(SCENE, tile_size=(64, 64)))
    (folder / "scene.j2w").write_text("10\n0\n0\n-10\n500005\n3999995\n")
    (folder / "shard.tar").write_bytes(tar_of(TRAINING_FILES))
    write_slide(folder / "slide.svs", [SCENE])
    for name in ("train", "series"):
        (folder / name).mkdir()
    for number, file in enumerate(TRAINING_FILES):
        (folder / f"train/{number}.jp2").write_bytes(file)
    frames = [encode(frame, no_jp2=True) for frame in SLICES]
    for name, some in {"cine": frames, **{f"series/{n}": [frame] for n, frame in enumerate(frames)}}.items():
        dataset = dicom_dataset(some, (16, 24), bits=16)
        dataset.ImagePositionPatient, dataset.ImageOrientationPatient = (
            [0, 0, frames.index(some[0])],
            [1, 0, 0, 0, 1, 0],
        )
        dataset.RescaleIntercept = -1024
        dataset.save_as(folder / f"{name}.dcm", enforce_file_format=True)
    return folder


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES.keys())
def test_an_example_gives_what_it_says(device_backend, folder, monkeypatch, example):
    if device_backend == "cuda":
        pytest.importorskip("torch")
    elif "torch.empty" in example:
        pytest.skip("it needs PyTorch and a GPU")
    else:
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(from_dlpack=np.asarray))
    if "rasterio" in example:
        pytest.importorskip("rasterio")
    # With no cluster to connect to, Dask works on threads.
    monkeypatch.setitem(sys.modules, "distributed", SimpleNamespace(Client=contextlib.nullcontext))
    monkeypatch.chdir(folder)
    names = {}
    exec(example, names)
    check = next(each for each in CHECKS if names.keys() >= set(inspect.getfullargspec(each).args))
    check(**names)
