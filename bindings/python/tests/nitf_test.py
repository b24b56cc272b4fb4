"""The JPEG 2000 image segments of NITF files (MIL-STD-2500C)."""

import io

import jp2cuda
import pytest
from pictures import assert_same, encode, noise

PICTURES = [noise((40, 56)), noise((1024, 1024, 3))]
CODESTREAMS = [encode(picture, no_jp2=True, tile_size=(128, 128)) for picture in PICTURES]


def subheader(picture, compression="C8", comments=0):
    height, width, bands = (*picture.shape, 1)[:3]
    fields = ["IM", " " * 121, "U", " " * 166, "0", " " * 42, f"{height:08}{width:08}INT"]
    fields += [
        "RGB     " if bands == 3 else "MONO    ",
        "VIS     08R ",
        str(comments),
        " " * 80 * comments,
        compression,
    ]
    fields += [
        "N080" * (compression != "NC"),
        str(bands),
        *(f"{name:8}N   0" for name in ("RGB" if bands == 3 else "M")),
    ]
    fields += [f"0B00010001{width:04}{height:04}08001000", "0" * 10, "1.0 ", "0" * 10]
    return "".join(fields).encode()


def nitf(*segments):
    """Each is a subheader and its data."""
    lengths = "".join(f"{len(header):06}{len(data):010}" for header, data in segments)
    rest = f"{len(segments):03}{lengths}" + "0" * 25
    body = b"".join(header + data for header, data in segments)
    size = 360 + len(rest)
    return f"{'NITF02.1003BF01':342}{size + len(body):012}{size:06}{rest}".encode() + body


FILE = nitf(
    (subheader(PICTURES[0], "NC"), PICTURES[0].tobytes()),
    (subheader(PICTURES[0], comments=2), CODESTREAMS[0]),
    (subheader(PICTURES[1]), CODESTREAMS[1]),
)


class Counted(io.BytesIO):
    count = 0

    def read(self, size=-1):
        self.count += len(data := super().read(size))
        return data


def test_its_jpeg_2000_segments_are_pictures(backend):
    assert_same(jp2cuda.imread(nitf((subheader(PICTURES[0]), CODESTREAMS[0]))), PICTURES[0])
    with pytest.warns(jp2cuda.FileWarning, match="1 of the NITF file's image segments"):
        image = jp2cuda.open(FILE, picture=0)
    assert image.pictures == 2
    assert_same(image[:], PICTURES[0])


@pytest.mark.filterwarnings("ignore:.*not counted")
def test_a_window_costs_its_own_bytes(cpu):
    image = jp2cuda.open(file := Counted(FILE), picture=1)
    assert_same(image[700:720, 530:560], PICTURES[1][700:720, 530:560])
    assert file.count < len(FILE) / 10


def test_another_compression_is_named(cpu):
    with pytest.raises(jp2cuda.Error, match="C3"):
        jp2cuda.imread(nitf((subheader(PICTURES[0], "C3"), b"\xff\xd8")))


def test_any_cut_is_an_error(cpu):
    file = nitf((subheader(PICTURES[0]), CODESTREAMS[0]))
    for size in [*range(0, 1000, 7), len(file) - 100]:
        with pytest.raises(jp2cuda.Error):
            jp2cuda.imread(file[:size])
