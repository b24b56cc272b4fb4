"""What pydicom asks of a decoding plugin, in 3.0 and in 3.1."""

import jp2cuda
import numpy as np
import pytest
from jp2cuda._pydicom_plugin import decode_frame
from pictures import assert_same, dicom_dataset, encode_deep, noise
from pydicom.pixels import get_decoder, unpack_bits
from pydicom.uid import JPEG2000Lossless

MASKS = noise((3, 9, 13), bits=1)  # a frame is no whole number of bytes


def dataset_of(pictures, depths, **options):
    frames = [encode_deep(picture, depth) for picture, depth in zip(pictures, depths, strict=True)]
    return dicom_dataset(frames, pictures[0].shape, **options)


def masks():
    dataset = dataset_of(MASKS, [1] * 3, bits=1)
    dataset.BitsAllocated = 1
    return dataset


DATASETS = {
    "one bit": masks,
    "depths that differ": lambda: dataset_of([noise((9, 13)), noise((9, 13), dtype="u2", bits=12)], [8, 12]),
    "deeper than it needs": lambda: dataset_of(noise((2, 9, 13)).astype("u2"), [16, 16], bits=8),
    "the wrong sign": lambda: dataset_of(noise((2, 9, 13), dtype="u2", bits=13), [13, 13], bits=13, signed=True),
    "transformed": lambda: dataset_of(noise((2, 9, 13, 3)), [8, 8], bits=8, interpretation="YBR_RCT"),
    "YCbCr": lambda: dataset_of(noise((2, 9, 13, 3)), [8, 8], bits=8, interpretation="YBR_FULL"),
}


@pytest.mark.parametrize("name", DATASETS)
def test_every_way_of_asking_gives_what_pylibjpeg_does(backend, name):
    jp2cuda.register("pydicom")
    decoder = get_decoder(JPEG2000Lossless)

    def results(plugin):
        dataset = DATASETS[name]()
        for options in ({}, {"index": 1}, {"raw": True}):
            yield decoder.as_array(dataset, decoding_plugin=plugin, **options)
        for options in ({}, {"indices": [1, 0]}):
            yield from decoder.iter_array(dataset, decoding_plugin=plugin, **options)
            yield from decoder.iter_buffer(dataset, decoding_plugin=plugin, **options)
        yield decoder.as_buffer(dataset, decoding_plugin=plugin)

    for (pixels, properties), (expected, expected_properties) in zip(
        *map(results, ("jp2cuda", "pylibjpeg")), strict=True
    ):
        assert_same(np.asarray(pixels), np.asarray(expected))
        assert properties == expected_properties


class FrameRunner:
    """The part of pydicom 3.1's DecodeRunner that a plugin uses. It has options for each frame."""

    def __init__(self, shape, bits_allocated, interpretation):
        self.rows, self.columns, self.samples_per_pixel = (*shape, 1)[:3]
        self.bits_allocated, self.pixel_representation = bits_allocated, 0
        self.photometric_interpretation, self.index, self.frames = interpretation, 2, {}

    def get_option(self, name, default=None):
        return default

    def set_frame_option(self, index, name, value):
        self.frames.setdefault(index, {})[name] = value


def test_a_runner_with_frame_options_is_told_of_each_frame(cpu):
    picture, runner = noise((9, 13, 3)), FrameRunner((9, 13, 3), 16, "YBR_RCT")
    assert decode_frame(encode_deep(picture), runner) == picture.tobytes()
    told = {"bits_allocated": 8, "photometric_interpretation": "RGB", "planar_configuration": 0}
    assert runner.frames == {2: told | {"decoding_plugin": "jp2cuda"}}


def test_a_runner_with_frame_options_gets_one_bit_frames_packed(cpu):
    runner = FrameRunner((9, 13), 1, "MONOCHROME2")
    packed = decode_frame(encode_deep(MASKS[0], 1), runner)
    assert (len(packed), runner.frames[2]["bits_allocated"]) == (15, 1)
    assert_same(unpack_bits(packed)[: 9 * 13], MASKS[0].ravel())


def test_read_dicom_gives_one_bit_frames_as_bytes(backend):
    assert_same(jp2cuda.read_dicom(masks()), MASKS)
