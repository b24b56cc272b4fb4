"""Runs the tool, and the programs that judge it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest


def run(*command, status=0, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, timeout=100, **options)
    assert done.returncode == status, done.stderr
    return done


def tool(*arguments, **options):
    return run("jp2cuda-decode", "--backend", os.environ.get("JP2CUDA_BACKEND", "cpu"), *arguments, **options)


def require_geotiff():
    """Skips the test if the tool was built without libgeotiff and PROJ."""
    if b"libgeotiff" not in run("ldd", shutil.which("jp2cuda-decode")).stdout:
        pytest.skip("this build has no libgeotiff and PROJ")


def gdal(name, *arguments, driver="JP2CUDA", **options):
    """Runs a program of the GDAL at JP2CUDA_GDAL, or else the system's, which JP2OpenJPEG always comes from."""
    if driver == "JP2OpenJPEG":
        return run(f"/usr/bin/{name}", *arguments, env=os.environ | {"GDAL_DRIVER_PATH": "disable"}, **options)
    return run(Path(os.environ.get("JP2CUDA_GDAL", "/usr"), "bin", name), *arguments, **options)


def gdal_info(path, *options, driver="JP2CUDA"):
    options = ("--config", "GDAL_PAM_ENABLED", "NO", "-json", "-if", driver, *options)
    return json.loads(gdal("gdalinfo", *options, path, driver=driver).stdout)


def gdal_read(path, folder, *options, driver="JP2CUDA"):
    """As (height, width, bands)."""
    options = ("-q", "-if", driver, "-of", "ENVI", "-co", "INTERLEAVE=BIP", *options)
    gdal("gdal_translate", *options, path, folder / "o.raw", driver=driver)
    info = gdal_info(folder / "o.raw", driver="ENVI")
    dtype = info["bands"][0]["type"].lower().replace("byte", "uint8")
    return np.fromfile(folder / "o.raw", dtype).reshape(*info["size"][::-1], -1)


def outside(name):
    data = Path(os.environ.get("JP2CUDA_DATA", "no-data"))
    if not data.is_dir() and not os.environ.get("JP2CUDA_REQUIRE_DATA"):
        pytest.skip("the outside files are not here")
    return data / name
