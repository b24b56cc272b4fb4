"""Batches of Items: crops, flips, labels, mixed pictures and bad files."""

import io
import itertools
import tarfile
import threading
import warnings

import jp2cuda
import numpy as np
import pytest
from jp2cuda import Item
from pictures import assert_same, assert_within, encode, encode_deep, encoded_stack, noise, resized, tar_of

STACK, FILES = encoded_stack(23, (8, 8, 3))
MIXED = [noise(shape, seed) for seed, shape in enumerate([(40, 56, 3), (33, 31), (50, 38, 3), (30, 44, 4)])]
MEAN, STD = np.array([124, 116, 104]), np.array([58, 57, 57])


def as_rgb(picture):
    return picture[..., :3] if picture.ndim == 3 else np.stack([picture] * 3, -1)


def test_mixed_pictures_are_cropped_flipped_and_normalised(backend):
    def crop(width, height):
        return 3, 2, width - 5, height  # which is past the edge

    items = [Item(encode(picture), crop, flip=n % 2 == 1, label=f"label {n}") for n, picture in enumerate(MIXED)]
    form = {"layout": "chw", "dtype": "float16", "mean": MEAN, "std": STD}
    ((batch, labels),) = jp2cuda.batches(items, resize=(24, 20), color="srgb", with_labels=True, **form)
    crops = [resized(as_rgb(picture)[2:, 3:-2], (24, 20))[:, :: (-1) ** n] for n, picture in enumerate(MIXED)]
    assert_within(batch, ((np.stack(crops) - MEAN) / STD).astype("f2").transpose(0, 3, 1, 2), 1.2 / 57)
    assert labels == [item.label for item in items]


def test_a_flip_needs_no_resize(backend):
    batch = jp2cuda.imread_batch([Item(FILES[0], (1, 2, 5, 4), flip=True), Item(FILES[1])], region=(0, 0, 5, 4))
    assert_same(batch, np.stack([STACK[0, 2:6, 5:0:-1], STACK[1, :4, :5]]))


def test_gray_among_rgb_is_an_error_without_srgb(cpu):
    with pytest.raises(jp2cuda.RequestError, match=r"item 1: its shape is \(8, 8, 1\)"):
        jp2cuda.imread_batch(map(encode, MIXED), resize=(8, 8))


def test_functions_are_called_in_order_on_the_callers_thread(cpu):
    calls = []

    def crop(number):
        return lambda *size: calls.append((number, size, threading.get_ident())) or (number % 4, 0, 4, 8)

    batches = list(jp2cuda.batches((Item(file, crop(n)) for n, file in enumerate(FILES)), 5))
    assert calls == [(number, (8, 8), threading.get_ident()) for number in range(23)]
    assert_same(np.concatenate(batches), np.stack([STACK[n, :, n % 4 : n % 4 + 4] for n in range(23)]))


def test_a_failure_among_functions_comes_when_its_batch_is_due(cpu):
    def items():
        yield from (Item(file, lambda *size: (0, 0, *size)) for file in FILES[:6])
        raise KeyError("the caller's own")

    batches = jp2cuda.batches(items(), 3, skip_bad=True)
    assert_same(np.concatenate([next(batches), next(batches)]), STACK[:6])
    with pytest.raises(KeyError, match="own"):
        next(batches)


def test_members_of_a_streamed_archive_take_functions(cpu):
    with tarfile.open(fileobj=io.BytesIO(tar_of(FILES, "w:gz")), mode="r|*") as shard:
        items = (Item(shard.extractfile(member), lambda w, h: (1, 1, w, h), label=member.name) for member in shard)
        arrays, labels = zip(*jp2cuda.batches(items, 4, with_labels=True), strict=True)
    assert_same(np.concatenate(arrays), STACK[:, 1:, 1:])
    assert list(itertools.chain(*labels)) == list(map(str, range(23)))


def with_bad_items(tmp_path):
    closed = io.BytesIO()
    closed.close()
    bad = {
        0: Item(tmp_path / "absent.jp2"),
        5: Item(FILES[5][:-40]),
        6: Item(b"text", lambda *_: (0, 0, 8, 8)),
        7: Item(closed),
        8: Item(FILES[8], (9, 9, 8, 8)),
        9: Item(FILES[9], lambda *_: (-1, 0, 8, 8)),
        10: Item(b""),
        11: Item(b"\xff\x4f\xff\x51"),
        22: Item(FILES[22][:60]),
    }
    return [bad.get(n, Item(file, label=n)) for n, file in enumerate(FILES)], sorted(bad)


@pytest.mark.parametrize("options", [{}, {"resize": (8, 8)}, {"device": "cuda"}, {"drop_last": True}, {"ahead": 0}])
def test_bad_items_are_skipped_and_batches_stay_full(device_backend, tmp_path, options):
    items, bad = with_bad_items(tmp_path)
    with pytest.warns(jp2cuda.FileWarning) as told:
        arrays, labels = zip(*jp2cuda.batches(items, 4, with_labels=True, skip_bad=True, **options), strict=True)
    assert [int(str(warning.message).split()[1]) for warning in told] == bad
    assert "absent.jp2') is skipped" in str(told[0].message)
    good = [number for number in range(23) if number not in bad][: 12 if "drop_last" in options else None]
    assert list(labels) == [good[first : first + 4] for first in range(0, len(good), 4)]
    for array, numbers in zip(arrays, labels, strict=True):
        assert_same(np.asarray(array), STACK[numbers])


def test_a_bad_item_is_an_error_by_default(cpu, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"item 0 .*absent"):
        list(jp2cuda.batches(with_bad_items(tmp_path)[0][:4], 4))


def test_a_picture_that_gives_a_function_no_size_is_named(cpu):
    with pytest.raises(jp2cuda.Error, match="item 2: ") as failure:
        jp2cuda.imread_batch([FILES[0], *(Item(file, lambda *size: (0, 0, *size)) for file in (FILES[1], b"text"))])
    assert failure.value.index == 2


def test_batches_are_not_copied_for_long_after_a_skip(cpu):
    with pytest.warns(jp2cuda.FileWarning, match="item 0 is skipped"):
        batches = list(jp2cuda.batches([b"", *FILES * 4], 4, skip_bad=True, ahead=2))
    assert_same(np.concatenate(batches), np.concatenate([STACK] * 4))
    assert [batch.flags.owndata for batch in batches] == [True] * 3 + [False] * 20


def test_depths_that_differ_warn_unless_each_is_scaled_by_its_own(backend):
    shallow, deep = noise((8, 8)), noise((8, 8), dtype=np.uint16, bits=12)
    files = [encode(shallow), encode_deep(deep, 12)]
    expected = np.stack([shallow / 255, deep / 4095]).astype("f4")
    assert_within(jp2cuda.imread_batch(files, std="depth"), expected, 1e-6)
    assert_within(jp2cuda.imread_batch(files, std="depth", resize=(8, 8)), expected, 1e-6)
    for size in (1, 2):
        with warnings.catch_warnings(record=True, action="always") as told:
            list(jp2cuda.batches(files * 3, size, std=255))
        assert ["8 and 12 bits" in str(warning.message) for warning in told] == [True]
