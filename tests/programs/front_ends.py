"""Reads a file through each front end, as (height, width, bands). Options have the element's names."""

import ctypes
import os
import shutil
from pathlib import Path

import imagecodecs
import jp2cuda
import numpy as np
import tifffile
from commands import gdal_read, run, tool


def listed(value):
    return ",".join(map(str, value)) if isinstance(value, list) else value


def flags(options):
    return [f"--{name}={listed(value)}" for name, value in options.items()]


def by_element(path, options, shape):
    """In sRGB of 8 bits."""
    settings = [f"{name}=<{listed(v)}>" if isinstance(v, list) else f"{name}={v}" for name, v in options.items()]
    decoder = ["jp2cudadec", f"backend={os.environ['JP2CUDA_BACKEND']}", *settings]
    caps = "video/x-raw,format=RGBA,colorimetry=sRGB"
    frame = run("gst-launch-1.0", "-q", "filesrc", f"location={path}", "!", *decoder, "!", caps, "!", "fdsink").stdout
    return np.frombuffer(frame, "u1").reshape(*shape[:2], 4)


def by_tool(path, options, suffix):
    tool(*flags(options), path, f"out.{suffix}")
    return np.atleast_3d({"png": imagecodecs.imread, "tif": tifffile.imread, "npy": np.load}[suffix](f"out.{suffix}"))


def by_python(path, options, color=None):
    return np.atleast_3d(
        jp2cuda.imread(path, color=color, bands=options.get("components"), reduce=options.get("reduce", 0))
    )


def by_gdal(path, options):
    bands = [word for band in options.get("components", []) for word in ("-b", band + 1)]
    return gdal_read(path, Path(), *bands)


def structure(**members):
    """The start of one of the C API's structs, as an older header might have it."""
    fields = [("struct_size", ctypes.c_size_t), *((name, type(value)) for name, value in members.items())]
    kind = type("Struct", (ctypes.Structure,), {"_fields_": fields})
    return kind(ctypes.sizeof(kind), *members.values())


def by_c(path, options, color):
    library = ctypes.CDLL(str(Path(shutil.which("jp2cuda-decode")).with_name("libjp2cuda.so")))
    u32, size, pointer = ctypes.c_uint32, ctypes.c_size_t, ctypes.c_void_p

    def call(name, *arguments):
        assert getattr(library, f"jp2cuda_{name}")(*arguments, None) == 0, name

    def choice(option, *names):
        return u32(names.index(options.get(option, "auto")))

    bands = np.array(options.get("components", []), "u4")
    selection = structure(
        reduce=u32(options.get("reduce", 0)),
        layers_and_region=(u32 * 6)(),
        band_count=u32(len(bands)),
        bands=pointer(bands.ctypes.data),
        color=u32([None, "raw", "srgb"].index(color)),
        color_space=choice("color-space", "auto", "gray", "rgb", "ycbcr", "xyz"),
        matrix=choice("matrix", "auto", "bt601", "bt709", "bt2020"),
        range=choice("range", "auto", "full", "limited"),
    )
    image, decoder, job = pointer(), pointer(), pointer()
    call("image_open", ctypes.byref(structure(data=pointer(), path=ctypes.c_char_p(bytes(path)))), ctypes.byref(image))
    shape = structure(sizes=(u32 * 3)(), type=u32())
    call("image_shape", image, ctypes.byref(selection), ctypes.byref(shape))
    array = np.empty(tuple(shape.sizes), ["u1", "i1", "u2", "i2"][shape.type])
    destination = structure(
        data=pointer(array.ctypes.data), size=size(array.nbytes), offset=size(), memory=u32(), type=u32(shape.type)
    )
    item = structure(image=image, selection=ctypes.pointer(selection), destination=ctypes.pointer(destination))
    backend = ["auto", "cuda", "cpu", "emulated"].index(os.environ["JP2CUDA_BACKEND"])
    call("decoder_create", ctypes.byref(structure(backend=u32(backend))), ctypes.byref(decoder))
    call("submit", decoder, ctypes.byref(item), size(1), None, -1, ctypes.byref(job))
    call("job_wait", job, -1)
    library.jp2cuda_job_release(job)
    library.jp2cuda_decoder_destroy(decoder)
    library.jp2cuda_image_close(image)
    return array
