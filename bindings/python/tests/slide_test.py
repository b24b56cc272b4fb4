"""open_slide, beside OpenSlide."""

import io
import pickle

import jp2cuda
import numpy as np
import openslide
import PIL.Image
import PIL.ImageCms
import pydicom
import pytest
import tifffile
from pictures import assert_same, assert_within, noise, resized, smooth
from slides import MPP, pyramid, slide_instance, tiles_of, write_dicom_slide, write_directories, write_slide

MISSING, SCAN = (0, 9, 10, 41), noise((176, 208, 3))
for row, column in (divmod(place, 7) for place in MISSING):
    SCAN[32 * row : 32 * row + 32, 32 * column : 32 * column + 32] = 255
LEVELS = pyramid(SCAN, 2, 8)
WRITERS = {
    "svs": lambda folder, **options: write_slide(folder / "a.svs", LEVELS, missing=MISSING, **options),
    "dicom": lambda folder, **options: write_dicom_slide(folder / "a", LEVELS, **options),
    "dicom-sparse": lambda folder, **options: write_dicom_slide(folder / "a", LEVELS, MISSING, **options),
    "dicom-no-table": lambda folder, **options: write_dicom_slide(folder / "a", LEVELS, has_bot=False, **options),
    "dicom-fragments": lambda folder, **options: write_dicom_slide(
        folder / "a", LEVELS, fragments_per_frame=3, **options
    ),
}


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    return WRITERS[request.param](tmp_path)


def a_file_of(path):
    return min(path.iterdir()) if path.is_dir() else path


def on_white(picture):
    return np.asarray(PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture).convert("RGB"))


def test_it_matches_openslide(backend, path):
    theirs, ours = openslide.OpenSlide(a_file_of(path)), jp2cuda.open_slide(path)
    for name in ("dimensions", "level_count", "level_dimensions", "level_downsamples"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.mpp == pytest.approx(MPP)
    for level, step in enumerate((1, 2, 8)):
        assert ours.get_best_level_for_downsample(1.5 * step) == level
        for x, y, size in [
            (0, 0, (208, 176)),
            (3, 17, (70, 41)),
            (-5, -2, (40, 40)),
            (20, 1, (1, 1)),
            (300, 0, (9, 9)),
        ]:
            region = (x * step, y * step), level, size
            assert_within(ours.read_region(*region), on_white(theirs.read_region(*region)), 2)


def test_a_level_of_an_uneven_size_is_blended_as_openslide_does(cpu, tmp_path):
    path = write_slide(tmp_path / "a.svs", pyramid(smooth((301, 403, 3)), 4))
    region = (50, 81), 1, (60, 40)
    assert_within(
        jp2cuda.open_slide(path).read_region(*region), on_white(openslide.OpenSlide(path).read_region(*region)), 2
    )


def test_a_thumbnail_keeps_the_proportions(backend, tmp_path):
    picture = smooth((256, 384, 3))
    slide = jp2cuda.open_slide(write_slide(tmp_path / "a.svs", pyramid(picture, 2)))
    assert_within(slide.get_thumbnail((150, 150)), resized(picture, (150, 100)), 2)
    assert_within(slide.get_thumbnail((500, 50))[1:-1, 1:-1], resized(picture, (75, 50))[1:-1, 1:-1], 3)
    assert_same(slide.get_thumbnail((999, 999)), picture)


def swapped_profile():
    """sRGB, with its red and its blue exchanged."""
    profile = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")


@pytest.mark.parametrize("kind", ["svs", "dicom"])
def test_srgb_applies_the_slides_profile(backend, tmp_path, kind):
    slide = jp2cuda.open_slide(path := WRITERS[kind](tmp_path, profile=swapped_profile()))
    assert slide.icc_profile.replace(b"\0", b"")[-200:] == swapped_profile().replace(b"\0", b"")[-200:]
    assert_same(slide.read_region((0, 0), 1, (60, 50)), LEVELS[1][:50, :60])
    assert_within(slide.read_region((0, 0), 1, (60, 50), color="srgb"), LEVELS[1][:50, :60, ::-1], 1)
    if kind == "svs":
        assert_within(jp2cuda.open_tiff(path, 1, color="srgb")[:], LEVELS[1][..., ::-1], 1)


def test_one_batch_draws_on_many_slides(device_backend, tmp_path):
    slides = [jp2cuda.open_slide(WRITERS[kind](tmp_path)) for kind in ("svs", "dicom")]
    regions = [(100, 70, 40, 30), (90, 80, 40, 30), (180, 60, 40, 30)]
    items = [jp2cuda.Item(slide, region, flip=n == 1) for n, region in enumerate(regions) for slide in slides]
    padded = np.pad(LEVELS[0], ((0, 0), (0, 20), (0, 0)), constant_values=255)
    expected = [
        padded[y : y + h, x : x + w][:, :: -1 if item.flip else 1] for item in items for x, y, w, h in [item.region]
    ]
    assert_same(jp2cuda.imread_batch(items, device="cuda").numpy(), np.stack(expected))
    halved = jp2cuda.imread_batch([jp2cuda.Item(slides[1], lambda w, h: (w // 2, h // 2, 80, 60))], resize=(40, 30))
    assert_same(halved[0], LEVELS[1][44:74, 52:92])


def test_it_pickles_by_its_path(cpu, path):
    copy = pickle.loads(data := pickle.dumps(jp2cuda.open_slide(a_file_of(path))))
    assert len(data) < 1000
    assert_same(copy.read_region((0, 0), 2, (26, 22)), LEVELS[2])
    copy.close()
    with pytest.raises(jp2cuda.RequestError, match="closed"):
        copy.read_region((0, 0), 0, (1, 1))


class Counted(io.BytesIO):
    requests = bytes = 0

    def read(self, size=-1):
        data = super().read(size)
        self.requests, self.bytes = self.requests + 1, self.bytes + len(data)
        return data


def test_opening_reads_only_headers(cpu, tmp_path):
    tile, last = noise((32, 32, 3)), noise((32, 32, 3), 1)
    tiles = [*tiles_of(tile, 32, mct=0) * 159_999, *tiles_of(last, 32, mct=0)]
    path = write_directories(tmp_path / "a.svs", [(32 * n, 32 * n, tiles[-n * n :]) for n in (400, 100, 25)])
    file = Counted(path.read_bytes())
    slide = jp2cuda.open_slide(file)
    assert file.bytes < 200_000 < len(file.getvalue()) / 5
    assert_same(slide.read_region((12800 - 64, 12800 - 32), 0, (64, 32)), np.hstack([tile, last]))
    assert_same(jp2cuda.open_tiff(path)[-32:, -32:], last)


def test_neighbouring_tiles_come_in_one_request(cpu, path):
    files = [Counted(each.read_bytes()) for each in (path.iterdir() if path.is_dir() else [path])]
    slide = jp2cuda.open_slide(files if path.is_dir() else files[0])
    slide.read_region((0, 0), 2, (1, 1))
    before = sum(file.requests for file in files)
    assert_same(slide.read_region((0, 0), 1, (104, 88)), LEVELS[1])
    assert sum(file.requests for file in files) == before + 1


def test_tiles_of_another_kind_are_refused_by_name(cpu, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LEVELS[0], tile=(32, 32), compression="jpeg")
    with pytest.raises(jp2cuda.Error, match="compression is JPEG, not JPEG 2000"):
        jp2cuda.open_slide(tmp_path / "a.tif")
    instance = slide_instance(LEVELS[2], [b"\xff\xd8"], "1.2")
    instance.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    instance.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    with pytest.raises(jp2cuda.Error, match="JPEG Baseline"):
        jp2cuda.open_slide(tmp_path / "a.dcm")


def test_a_file_tells_which_of_a_folders_slides_is_meant(cpu, tmp_path):
    write_dicom_slide(tmp_path, LEVELS, series="1.2.3")
    write_dicom_slide(tmp_path, LEVELS[1:], series="1.2.4")
    (tmp_path / "notes.txt").write_text("two slides")
    assert jp2cuda.open_slide(tmp_path / "1.2.4-label.dcm").level_dimensions == ((104, 88), (26, 22))
    with pytest.raises(jp2cuda.RequestError, match="of 2 DICOM slides"):
        jp2cuda.open_slide(tmp_path)


def test_a_level_may_be_split_over_files_and_have_more_planes(cpu, tmp_path):
    frames = tiles_of(LEVELS[1], 32, mct=0) + tiles_of(255 - LEVELS[1], 32, mct=0)
    for first, end in ((5, 24), (0, 5)):
        instance = slide_instance(LEVELS[1], frames[first:end], "1.2")
        instance.ConcatenationFrameOffsetNumber = first
        instance.save_as(tmp_path / f"{end}.dcm", enforce_file_format=True)
    assert_same(jp2cuda.open_slide(tmp_path).read_region((0, 0), 0, (104, 88)), LEVELS[1])


@pytest.mark.parametrize("has_bot", [True, False])
def test_a_dicom_slide_that_is_cut_short_is_damaged(cpu, tmp_path, has_bot):
    file = write_dicom_slide(tmp_path, LEVELS[:1], has_bot=has_bot) / "1.2.3-9.dcm"
    file.write_bytes(file.read_bytes()[:-20_000])
    assert_same(jp2cuda.open_slide(file).read_region((0, 0), 0, (208, 64)), LEVELS[0][:64])
    with pytest.raises(jp2cuda.Error, match=r"tile \d+: .*salvage=True"):
        jp2cuda.open_slide(file).read_region((0, 0), 0, (208, 176))
    with pytest.warns(jp2cuda.DamageWarning):
        salvaged = jp2cuda.open_slide(file, salvage=True).read_region((0, 0), 0, (208, 176))
    assert_same(salvaged[:64], LEVELS[0][:64])
    assert (salvaged[-16:, -16:] == 255).all()


def test_a_slide_that_is_rewritten_fails(cpu, tmp_path):
    slide = jp2cuda.open_slide(write_slide(tmp_path / "a.svs", LEVELS))
    write_slide(tmp_path / "a.svs", LEVELS[1:])
    with pytest.raises(jp2cuda.Error, match="changed since it was opened"):
        jp2cuda.imread_batch([jp2cuda.Item(slide, (0, 0, 8, 8))])


@pytest.mark.parametrize("axes", ["ZYX", "CYX"])
def test_the_planes_of_an_ome_stack(cpu, tmp_path, axes):
    stack, path = noise((3, 48, 64)), tmp_path / "a.ome.tif"
    metadata = {"axes": axes, "PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
    coding = {"tile": (32, 32), "compression": "jpeg2000", "compressionargs": {"reversible": True}}
    tifffile.imwrite(path, stack, photometric="minisblack", metadata=metadata, **coding)
    assert_same(pickle.loads(pickle.dumps(jp2cuda.open_tiff(path, plane=2)))[:], stack[2])
    with pytest.raises(jp2cuda.Error, match="no plane 3"):
        jp2cuda.open_tiff(path, plane=3)
    slide = jp2cuda.open_slide(path)
    assert slide.mpp == 0.25
    assert_same(slide.read_region((0, 0), 0, (64, 48)), np.dstack(stack if axes == "CYX" else [stack[0]] * 3))
