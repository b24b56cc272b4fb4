"""One file has the same colours through the element, the tool, C, Python and GDAL."""

import io
from pathlib import Path

import imagecodecs
import jp2cuda
import numpy as np
import PIL.Image
import PIL.ImageCms
import pytest
import tifffile
from boxes import around, code_points, enumerated, jp2, opacity, palette, profiled
from commands import tool
from front_ends import by_c, by_element, by_gdal, by_python, by_tool
from pictures import assert_same, assert_within, encode, noise

SRGB, GRAY, SYCC, CMYK, YCCK, LAB, CMY, ROMM, BILEVEL, YCBCR_709 = map(
    enumerated, (16, 17, 18, 12, 13, 14, 11, 21, 0, 1)
)
WIDE_PRIMARIES = [0.7, 0.29, 1, 0.17, 0.8, 1, 0.13, 0.04, 1]
WIDE = profiled(imagecodecs.cms_profile("rgb", whitepoint=[0.3457, 0.3585, 1], primaries=WIDE_PRIMARIES, gamma=1.8))
DARK = profiled(imagecodecs.cms_profile("gray", whitepoint=[0.3457, 0.3585, 1], gamma=3.0))

# The number of bands, and the boxes.
FILES = {
    "srgb": (3, SRGB),
    "sycc": (3, SYCC),
    "sycc-alpha": (4, SYCC + opacity(3)),
    "sycc-infrared": (5, SYCC),
    "bt709": (3, YCBCR_709),
    "profile": (3, WIDE),
    "profile-alpha": (4, WIDE + opacity(3)),
    "gray-profile": (1, DARK),
    "premultiplied": (4, SRGB + opacity(3, premultiplied=True)),
    "pq": (3, code_points(9, 16)),
    "pq-ycbcr": (3, code_points(9, 16, 9, full_range=False)),
    "p3": (3, code_points(12, 13)),
    "xyz": (3, code_points(10, 2)),
    "limited-rgb": (3, code_points(1, 13, full_range=False)),
    "cmyk": (4, CMYK),
    "ycck": (4, YCCK),
    "cmy": (3, CMY),
    "lab": (3, LAB),
    "lab-alpha": (4, LAB + opacity(3)),
    "romm": (3, ROMM),
    "bilevel": (1, BILEVEL),
}
SHAPE = (17, 22)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def samples_of(name):
    return noise((*SHAPE, FILES[name][0]))


def written(name):
    Path("in.jp2").write_bytes(jp2(samples_of(name), FILES[name][1]))
    return Path("in.jp2")


def as_rgba(picture):
    bands = picture.shape[2]
    colors = picture[..., :3] if bands >= 3 else picture[..., [0, 0, 0]]
    return np.dstack([colors, picture[..., -1] if bands % 2 == 0 else np.full(picture.shape[:2], 255, "u1")])


def has_python_words(options):
    return options.keys() <= {"components", "reduce"}


def shown_by_all(path, options):
    """The picture, once every front end that can show one has given the same."""
    picture = by_c(path, options, "srgb")
    assert_within(as_rgba(by_tool(path, options, "png")), as_rgba(picture), 1)
    assert_within(by_element(path, options, picture.shape), as_rgba(picture), 1)
    if has_python_words(options):
        assert_same(by_python(path, options, "srgb"), picture)
    return picture


def array_from_all(path, options):
    """The samples, once every front end that gives arrays has given the same."""
    array = by_c(path, options, None)
    assert_same(by_tool(path, options, "npy"), array)
    if has_python_words(options):
        assert_same(by_python(path, options), array)
    if options.keys() <= {"components"}:
        assert_same(by_gdal(path, options), array)
    return array


@pytest.mark.parametrize("name", FILES)
def test_every_front_end_gives_the_same_pixels(backend, name):
    path = written(name)
    picture, array = shown_by_all(path, {}), array_from_all(path, {})
    bands = [2, 0, 1] if FILES[name][0] >= 3 else [0, 0, 0]
    assert_same(shown_by_all(path, {"components": bands}), picture[..., bands])
    assert_same(array_from_all(path, {"components": bands}), array[..., bands])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sycc", {"components": [1]}),
        ("sycc", {"reduce": 1}),
        ("sycc", {"matrix": "bt2020", "range": "limited"}),
        ("sycc", {"color-space": "rgb"}),
        ("sycc", {"color-space": "gray"}),
        ("sycc-alpha", {"components": [2, 1, 0, 3]}),
        ("sycc-infrared", {"components": [4, 0, 1]}),
        ("sycc-infrared", {"components": [0, 1, 2, 4]}),
        ("srgb", {"color-space": "ycbcr", "components": [0, 2, 1]}),
        ("srgb", {"color-space": "xyz"}),
        ("srgb", {"range": "limited"}),
        ("profile", {"color-space": "rgb"}),
        ("profile-alpha", {"components": [1, 3]}),
        ("premultiplied", {"components": [0]}),
        ("pq", {"color-space": "rgb"}),
        ("pq", {"color-space": "ycbcr"}),
        ("xyz", {"color-space": "rgb"}),
        ("cmyk", {"components": [3]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_options_mean_the_same_everywhere(cpu, name, options):
    shown_by_all(written(name), options)
    array_from_all(written(name), options)


@pytest.mark.parametrize("color", [None, "raw", "srgb"])
@pytest.mark.parametrize("name", FILES)
def test_choosing_bands_is_indexing(backend, name, color):
    path = written(name)
    whole = by_python(path, {}, color)
    random = np.random.default_rng(1)
    choices = [[whole.shape[2] - 1] * 2] + [
        random.integers(whole.shape[2], size=size).tolist() for size in (1, 2, 3, 4, 8)
    ]
    for bands in choices:
        assert_same(by_python(path, {"components": bands}, color), whole[..., bands])
    floats = jp2cuda.imread_batch([path], bands=choices[-1], color=color, layout="chw", dtype="float32", std=2)
    assert_same(floats[0], whole[..., choices[-1]].transpose(2, 0, 1) / np.float32(2))


def test_converted_bands_have_the_values_of_the_standards(cpu):
    y, cb, cr = (samples_of("sycc") - [0, 128, 128]).transpose(2, 0, 1)
    blue_and_red = np.dstack([y + 1.772 * cb, y + 1.402 * cr]).clip(0, 255).round().astype("u1")
    assert_within(jp2cuda.imread(written("sycc"), bands=[2, 0]), blue_and_red, 1)
    expected = in_srgb(samples_of("profile"), WIDE[11:])
    assert_within(jp2cuda.imread(written("profile"), bands=[2, 0], color="srgb"), expected[..., [2, 0]], 1)


def test_a_picture_of_a_band_that_is_no_colour_has_the_files_own(cpu):
    bands = [4, 0, 1]
    assert_same(shown_by_all(written("sycc-infrared"), {"components": bands}), samples_of("sycc-infrared")[..., bands])


def in_srgb(samples, profile):
    picture = PIL.Image.fromarray(samples.squeeze())
    srgb = PIL.ImageCms.createProfile("sRGB")
    return np.asarray(PIL.ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB"))


def as_a_viewer_shows(path):
    """An 8-bit TIFF, by its labels."""
    page = tifffile.TiffFile(path).pages[0]
    samples = np.atleast_3d(page.asarray())
    count = {"MINISBLACK": 1, "RGB": 3, "SEPARATED": 4}[page.photometric.name]
    colors, alpha = samples[..., :count], samples[..., count : count + 1] if any(page.extrasamples) else None
    if page.extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,):
        colors = np.where(alpha > 0, colors / alpha.clip(1) * 255, 0).clip(0, 255).round().astype("u1")
    if count == 4:
        colors = ((1 - colors[..., :3] / 255) * (255 - colors[..., 3:])).round().astype("u1")
    if page.iccprofile:
        colors = in_srgb(colors, page.iccprofile)
    return as_rgba(colors if alpha is None else np.dstack([colors, alpha]))


# A TIFF has no label for limited range, and a profile can only approach the tone mapping of HDR.
@pytest.mark.parametrize("name", [name for name in FILES if name not in ("limited-rgb", "pq", "pq-ycbcr")])
def test_a_viewer_shows_the_tiff_as_we_show_the_file(cpu, name):
    path = written(name)
    tool(path, "out.tif")
    assert_within(as_a_viewer_shows("out.tif"), as_rgba(by_python(path, {}, "srgb")), 3)


@pytest.mark.parametrize("name", ["romm", "p3", "xyz", "pq", "premultiplied"])
def test_a_tiff_that_can_label_its_samples_keeps_them(cpu, name):
    assert_same(by_tool(written(name), {}, "tif"), samples_of(name))


def test_the_grays_of_an_hdr_tiff_are_shown_as_we_show_them(cpu):
    Path("in.jp2").write_bytes(jp2(np.arange(256, dtype="u1").reshape(16, 16, 1).repeat(3, 2), FILES["pq"][1]))
    tool("in.jp2", "out.tif")
    assert_within(as_a_viewer_shows("out.tif"), as_rgba(by_python("in.jp2", {}, "srgb")), 2)


@pytest.mark.parametrize("name", ["lab", "ycck", "cmy"])
def test_unmanaged_samples_are_not_called_rgb_or_cmyk(cpu, name):
    assert_same(by_tool(written(name), {"color-management": "false"}, "tif"), samples_of(name))
    assert tifffile.TiffFile("out.tif").pages[0].photometric.name == "MINISBLACK"


@pytest.mark.parametrize(("bits", "dtype"), [(4, "u1"), (12, "u2")])
def test_a_tiffs_opacity_fills_its_samples(cpu, bits, dtype):
    samples = noise((*SHAPE, 4), dtype=dtype, bits=bits)
    Path("in.jp2").write_bytes(jp2(samples, SRGB + opacity(3), bits))
    tiff = by_tool("in.jp2", {}, "tif")
    assert_same(tiff[..., :3], samples[..., :3])
    assert_same(tiff[..., 3], (samples[..., 3] / (2**bits - 1) * np.iinfo(dtype).max).round().astype(dtype))


@pytest.mark.parametrize("origin", [(0, 0), (5, 3)])
def test_a_palette_picture_is_sampled_and_not_filtered(backend, origin):
    indices, entries = noise((90, 70), bits=4), noise((16, 3))
    layers = {"quality_mode": "rates", "quality_layers": [20, 1]}
    codestream = encode(indices, no_jp2=True, tile_size=(32, 48), tile_offset=(0, 0), offset=origin, **layers)
    path = Path("in.jp2")
    path.write_bytes(around(codestream, (90, 70, 1), SRGB + palette(entries)))
    x, y = (-at % 4 for at in origin)
    quarter = entries[indices][y::4, x::4]
    assert_same(shown_by_all(path, {"reduce": 2}), quarter)
    assert_same(array_from_all(path, {"reduce": 2}), quarter)
    assert_same(jp2cuda.imread(path, reduce=2, region=(x + 24, y + 40, 21, 30)), quarter[10:18, 6:12])
    assert_same(jp2cuda.imread(path, layers=1), entries[indices])
    tool("--reduce=2", path, "out.pgx")
    assert Path("out_1.pgx").read_bytes().endswith(quarter[..., 1].tobytes())


def test_a_reduced_palette_picture_is_the_same_in_slices(backend):
    indices, entries = noise((30, 20), bits=4).repeat(20, 0).repeat(30, 1), noise((16, 3))
    Path("in.jp2").write_bytes(
        around(encode(indices, no_jp2=True, tile_size=(128, 128)), (600, 600, 1), SRGB + palette(entries))
    )
    limit = "60K" if backend == "cpu" else "2M"  # the kernels take whole code-blocks
    assert_same(by_tool("in.jp2", {"reduce": 1, "max-memory": limit}, "png"), entries[indices][::2, ::2])
