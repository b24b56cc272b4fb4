import io

import jp2cuda
import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
from corpus_test import DATA
from pictures import assert_same, encode, encode_deep, noise

FILES = {
    "L": encode(noise((40, 56))),
    "LA": encode(noise((40, 56, 2))),
    "several strips": encode(noise((200, 300, 3))),
    "RGB": encode(noise(), tile_size=(32, 32), quality_layers=[20, 1]),
    "RGBA": encode(noise((40, 56, 4)), no_jp2=True),
    "I;16": encode(noise((40, 56), dtype=np.uint16)),
    "4 bits": encode_deep(noise((40, 56), bits=4), 4),
    "12 bits, signed": encode_deep(noise((40, 56), dtype=np.int16, bits=12), 12),
    "RGB of 12 bits": encode_deep(noise(dtype=np.uint16, bits=12).clip(0, 4087), 12),  # Pillow wraps what rounds to 256
}


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(PIL.Image, "DECODERS", {})


def load(file, **settings):
    image = PIL.Image.open(io.BytesIO(file))
    for name, value in settings.items():
        setattr(image, name, value)
    image.load()
    return np.asarray(image)


@pytest.mark.parametrize(("name", "settings"), [*((name, {}) for name in FILES), ("RGB", {"reduce": 1, "layers": 1})])
def test_the_plugin_gives_what_pillow_does(backend, name, settings):
    expected, before = load(FILES[name], **settings), jp2cuda.counter("frames-decoded")
    jp2cuda.register("Pillow")
    assert_same(load(FILES[name], **settings), expected)
    assert jp2cuda.counter("frames-decoded") == before + 1


@pytest.mark.skipif(not DATA.exists(), reason="needs JP2CUDA_DATA")
def test_a_palette_keeps_its_indices(cpu):
    file = (DATA / "quirks/palette.jp2").read_bytes()
    expected = load(file)
    jp2cuda.register("pillow")
    assert_same(load(file), expected)


@pytest.mark.skipif(not DATA.exists(), reason="needs JP2CUDA_DATA")
@pytest.mark.parametrize("reduce", [1, 2])
def test_a_reduced_palette_picture_is_sampled_as_by_imread(cpu, reduce):
    path = DATA / "cases/palette.jp2"
    jp2cuda.register("pillow")
    with PIL.Image.open(path) as image:
        image.reduce = reduce
        image.load()
        assert image.mode == "P"
        assert_same(np.asarray(image.convert("RGB")), jp2cuda.imread(path, reduce=reduce))


def test_a_truncated_file_fails_unless_pillow_is_told_to_load_it(cpu, monkeypatch):
    jp2cuda.register("pillow")
    with pytest.raises(OSError, match=r"tile.*LOAD_TRUNCATED_IMAGES = True.*salvage=True"):
        load(FILES["RGB"][:-1000])
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.warns(jp2cuda.DamageWarning):
        assert_same(load(FILES["RGB"][:-1000])[:32, :32], noise()[:32, :32])
