#!/usr/bin/python3
"""Reads a file's frames into NumPy arrays: frames_to_numpy.py FILE"""

import sys
from collections.abc import Iterator

import gi
import numpy as np
import numpy.typing as npt

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


def frames(path: str) -> Iterator[npt.NDArray[np.uint8]]:
    """Yields each frame as an array of height x width x 3."""
    pipeline = Gst.parse_launch(
        "filesrc name=file ! jp2cudadec ! video/x-raw,format=RGB ! appsink name=sink sync=false max-buffers=4"
    )
    pipeline.get_by_name("file").set_property("location", path)
    sink = pipeline.get_by_name("sink")
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while True:
            sample = sink.emit("try-pull-sample", Gst.SECOND // 10)
            if error := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
                raise RuntimeError(error.parse_error()[0].message)
            if not sample:
                if sink.get_property("eos"):
                    return
                continue
            fields = sample.get_caps().get_structure(0)
            width, height = fields.get_value("width"), fields.get_value("height")
            buffer = sample.get_buffer()
            rows = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8).reshape(height, -1)
            yield rows[:, : 3 * width].reshape(height, width, 3)  # rows are padded to four bytes
    finally:
        pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    Gst.init(None)
    for number, frame in enumerate(frames(sys.argv[1])):
        print(f"frame {number}: sum {frame.sum()}")
