"""JP2 files with any boxes, around codestreams that another library encodes."""

import struct

import numpy as np
from pictures import encode_deep


def box(kind, body):
    return struct.pack(">I4s", 8 + len(body), kind.encode()) + body


def enumerated(space):
    return box("colr", struct.pack(">3BI", 1, 0, 0, space))


def profiled(profile):
    return box("colr", bytes([2, 0, 0]) + profile)


def code_points(primaries, transfer, matrix=0, full_range=True):
    return box("colr", struct.pack(">3B3HB", 5, 0, 0, primaries, transfer, matrix, full_range << 7))


def opacity(channel, premultiplied=False, colors=3):
    entries = [(number, 0, number + 1) for number in range(colors)] + [(channel, 1 + premultiplied, 0)]
    return box("cdef", struct.pack(">H", len(entries)) + b"".join(struct.pack(">3H", *entry) for entry in entries))


def palette(entries):
    """From an array of (entries, columns) bytes."""
    count, columns = entries.shape
    mapping = b"".join(struct.pack(">HBB", 0, 1, column) for column in range(columns))
    return box("pclr", struct.pack(">HB", count, columns) + bytes([7] * columns) + entries.tobytes()) + box(
        "cmap", mapping
    )


def resolution(across, down, kind="resc"):
    """In pixels a metre."""
    return box("res ", box(kind, struct.pack(">4H2b", down, 1, across, 1, 0, 0)))


def jp2(picture, boxes, bits=None, after_header=b""):
    picture = np.atleast_3d(picture)
    bits = bits or 8 * picture.itemsize
    return around(encode_deep(picture, bits, mct=False, resolutions=2), picture.shape, boxes, bits, after_header)


def around(codestream, shape, boxes, bits=8, after_header=b""):
    header = box("ihdr", struct.pack(">IIH4B", *shape, bits - 1, 7, 0, 0)) + boxes
    start = box("jP  ", b"\r\n\x87\n") + box("ftyp", b"jp2 \0\0\0\0jp2 ")
    return start + box("jp2h", header) + after_header + box("jp2c", codestream)
