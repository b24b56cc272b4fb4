"""An error inside any of our shared objects is reported, whichever C++ unwinder was loaded first."""

import os
import sys

import pytest
from commands import run

# GStreamer brings libunwind. PyGObject loads it for all to see, and so does this.
GSTREAMER = "ctypes.CDLL('libgstreamer-1.0.so.0', ctypes.RTLD_GLOBAL)"
STANDARD_LIBRARY = "ctypes.CDLL('libstdc++.so.6')"
ORDERS = {
    "c++ first": [STANDARD_LIBRARY, GSTREAMER],
    "gstreamer first": [GSTREAMER, STANDARD_LIBRARY],
    "jp2cuda first": ["import jp2cuda", GSTREAMER],
}

PLUGIN = """
gst = ctypes.CDLL("libgstreamer-1.0.so.0")
for function in gst.gst_parse_launch, gst.gst_element_get_bus, gst.gst_bus_timed_pop_filtered:
    function.restype = ctypes.c_void_p
gst.gst_init(None, None)
NULL, PLAYING, ERROR, A_MINUTE = 1, 4, 2, ctypes.c_uint64(60 * 10**9)
for source in "jp2cudasrc location=no", "filesrc location=bad.j2k ! jp2cudadec", "filesrc location=bad.mxf ! decodebin":
    pipeline = ctypes.c_void_p(gst.gst_parse_launch(f"{source} ! fakesink".encode(), None))
    gst.gst_element_set_state(pipeline, PLAYING)
    assert gst.gst_bus_timed_pop_filtered(ctypes.c_void_p(gst.gst_element_get_bus(pipeline)), A_MINUTE, ERROR), source
    gst.gst_element_set_state(pipeline, NULL)
print("reported")
"""
PYTHON = """
import jp2cuda
try:
    jp2cuda.imread("bad.j2k")
except jp2cuda.Error:
    print("reported")
"""
GDAL = """
gdal = ctypes.CDLL(ctypes.util.find_library("gdal"))
gdal.GDALAllRegister()
gdal.CPLGetLastErrorMsg.restype = ctypes.c_char_p
assert gdal.GDALGetDriverByName(b"JP2CUDA")
assert not gdal.GDALOpenEx(b"bad.j2k", 0, (ctypes.c_char_p * 2)(b"JP2CUDA"), None, None)
print("reported" if gdal.CPLGetLastErrorMsg() else "silent")
"""


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("program", [PLUGIN, PYTHON, GDAL], ids=["plugin", "python", "gdal"])
def test_an_error_is_reported_and_does_not_abort(program, order, tmp_path):
    (tmp_path / "bad.j2k").write_bytes(b"\xff\x4f\xff\x51\x00\x29" + bytes(100))
    partition_key = bytes.fromhex("060e2b34020501010d01020101020400")
    (tmp_path / "bad.mxf").write_bytes(partition_key + b"\x58" + bytes(200))
    source = "\n".join(["import ctypes, ctypes.util", *ORDERS[order], program])
    done = run(sys.executable, "-c", source, cwd=tmp_path, env=os.environ | {"JP2CUDA_BACKEND": "cpu"})
    assert done.stdout == b"reported\n"
