"""How much Python runs for each tile, frame or item: none. It is counted in lines, which load cannot change."""

import gc
import sys
from pathlib import Path

import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, dicom_dataset, encode, noise
from slides import write_slide

PACKAGE = str(Path(jp2cuda.__file__).parent)
PICTURE = noise((16, 16))
FILE = encode(PICTURE, no_jp2=True)


def lines_run(call):
    """The lines of the package that this thread runs, and the result."""
    count = 0

    def trace(frame, event, _):
        nonlocal count
        count += event == "line"
        return trace if frame.f_code.co_filename.startswith(PACKAGE) else None

    call()  # starts the decoder
    gc.collect()  # or other tests' generators could be closed meanwhile
    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        result = call()
    finally:
        sys.settrace(earlier)
    return count, result


def test_a_slides_windows_run_no_python_for_each_tile(cpu, tmp_path):
    level = noise((320, 320, 3))
    slide = jp2cuda.open_tiff(write_slide(tmp_path / "a.svs", [level], tile=16))
    few, _ = lines_run(lambda: slide.read_windows([(0, 0, 48, 48), (16, 16, 32, 32)]))
    many, windows = lines_run(lambda: slide.read_windows([(0, 0, 320, 320), (16, 16, 160, 160)]))
    assert_same(windows[0], level)
    assert_same(windows[1], level[16:176, 16:176])
    assert many == few


@pytest.mark.parametrize("fragments", [1, 2])
@pytest.mark.parametrize("kind", ["dataset", "path"])
def test_dicom_runs_no_python_for_each_frame(cpu, tmp_path, kind, fragments):
    def lines_for(count):
        source = dicom_dataset([FILE] * count, PICTURE.shape, bits=8, fragments_per_frame=fragments)
        if kind == "path":
            source.save_as(source := tmp_path / "a.dcm", enforce_file_format=True)
        lines, frames = lines_run(lambda: jp2cuda.read_dicom(source))
        assert_same(frames, np.stack([PICTURE] * count))
        return lines

    assert lines_for(100) == lines_for(2)


@pytest.mark.parametrize("kind", [bytes, str, Path])
def test_a_batch_runs_no_python_for_each_item(cpu, tmp_path, kind):
    (tmp_path / "a.j2k").write_bytes(FILE)
    item = FILE if kind is bytes else kind(tmp_path / "a.j2k")
    few, _ = lines_run(lambda: jp2cuda.imread_batch([item] * 2))
    many, batch = lines_run(lambda: jp2cuda.imread_batch([item] * 100))
    assert_same(batch, np.stack([PICTURE] * 100))
    assert many == few
