"""resize, and the types that go through its step."""

import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, assert_within, encode, encode_deep, noise, resized, smooth

PICTURE = noise((61, 83, 3))
FILE = encode(PICTURE)


@pytest.mark.parametrize("size", [(83, 61), (50, 40), (120, 90), (7, 45), (200, 3)])
@pytest.mark.parametrize("region", [None, (5, 9, 70, 50)])
def test_it_is_pillows_filter_where_no_level_is_dropped(backend, size, region):
    assert_within(jp2cuda.imread(FILE, region=region, resize=size), resized(PICTURE, size, region), 1)


def test_a_region_is_clipped_before_it_is_resized(backend):
    actual = jp2cuda.imread(FILE, region=(60, 40, 100, 100), resize=(20, 20))
    assert_within(actual, resized(PICTURE[40:, 60:], (20, 20)), 1)


def centre_of(picture):
    y, x = np.mgrid[: picture.shape[0], : picture.shape[1]] + 0.5
    return np.array([(x * picture).sum(), (y * picture).sum()]) / picture.sum()


@pytest.mark.parametrize("region", [(0, 0, 256, 256), (13, 27, 201, 190), (70, 61, 129, 131)])
@pytest.mark.parametrize("side", [64, 30, 16])
@pytest.mark.parametrize("offset", [(0, 0), (5, 3)])
def test_a_spot_stays_in_its_place_when_levels_are_dropped(cpu, region, side, offset):
    y, x = np.mgrid[:256, :256]
    spot = (250 * np.exp(-((x - 131) ** 2 + (y - 122) ** 2) / 400)).round().astype(np.uint8)
    file = encode(spot, num_resolutions=6, offset=offset, tile_size=(512, 512))
    actual = jp2cuda.imread(file, region=region, resize=(side, side))
    assert np.abs(centre_of(actual) - centre_of(resized(spot, (side, side), region))).max() < 0.1


def test_levels_are_dropped_while_the_region_is_large_enough(backend):
    """The file is cut within its last resolution level."""
    picture = smooth((128, 160, 3))
    cut = encode(picture, progression="RLCP")[:-200]
    assert_within(jp2cuda.imread(cut, resize=(80, 64))[2:-2, 2:-2], resized(picture, (80, 64))[2:-2, 2:-2], 2)
    with pytest.raises(jp2cuda.Error, match="salvage"):
        jp2cuda.imread(cut, resize=(81, 64))


def test_every_way_to_read_takes_it(device_backend):
    expected = jp2cuda.imread(FILE, resize=(50, 40), backend="cpu")
    image = jp2cuda.open(FILE)
    assert_within(jp2cuda.imread(FILE, resize=(50, 40), device="cuda").numpy(), expected, 1)
    assert_within(image.read(resize=(50, 40), bands=[2, 0]), expected[..., [2, 0]], 1)
    first, second = image.read_windows([(0, 0, 83, 61), (3, 4, 20, 20)], resize=(50, 40))
    assert_within(first, expected, 1)
    assert_within(second, resized(PICTURE, (50, 40), (3, 4, 20, 20)), 1)
    assert_same(image[::16, ::16], PICTURE[::16, ::16])


def test_signed_samples_keep_their_range(backend):
    picture = noise((20, 30), dtype=np.int16, bits=13)
    actual = jp2cuda.imread(encode_deep(picture, 13), resize=(45, 17))
    assert_within(actual, resized(picture.astype(np.float32), (45, 17)).round().astype(np.int16), 1)


@pytest.mark.parametrize("size", [(0, 5), 5, (1, 2, 3), (2.5, 3), (-1, 1)])
def test_a_wrong_size_is_named(cpu, size):
    with pytest.raises(jp2cuda.RequestError, match="resize"):
        jp2cuda.imread(FILE, resize=size)


def test_a_huge_size_is_refused_at_once(cpu):
    with pytest.raises(jp2cuda.Error) as failure:
        jp2cuda.imread(FILE, resize=(1 << 24, 1 << 24))
    assert failure.value.code == "limit"


def test_bfloat16_is_float32_rounded(backend):
    exact = jp2cuda.imread_batch([FILE], mean=100, std=7).view(np.uint32)
    rounded = ((exact + 0x7FFF + (exact >> 16 & 1)) >> 16).astype(np.uint16)
    batch = jp2cuda.imread_batch([FILE], mean=100, std=7, dtype="bfloat16")
    assert_same(batch.view(np.uint16), rounded)
    assert_same(jp2cuda.imread_batch([FILE], mean=100, std=7, out=np.zeros_like(batch)).view(np.uint16), rounded)


def test_a_value_that_float16_cannot_hold_is_an_error(backend):
    picture = np.full((8, 8), 65000, np.uint16)
    assert_same(jp2cuda.imread_batch([encode(picture)], dtype="float16")[0], picture.astype(np.float16))
    brighter = picture.copy()
    brighter[3, 5] = 65535
    with pytest.raises(jp2cuda.RequestError, match=r"item 1.*float16"):
        jp2cuda.imread_batch([encode(picture), encode(brighter)], dtype="float16")
