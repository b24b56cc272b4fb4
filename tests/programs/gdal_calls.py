"""What gdal_test.py does through GDAL's API. It runs in GDAL's own Python, and prints JSON: FUNCTION ARGUMENT..."""

import hashlib
import json
import sys

from osgeo import gdal


def opened(path):
    return gdal.OpenEx(path, allowed_drivers=["JP2CUDA"])


def masked_overviews(path):
    """Masks all but 200 rows and builds two overviews. Returns the width of each, and its valid pixels."""
    dataset = opened(path)
    dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
    width = dataset.RasterXSize
    dataset.GetRasterBand(1).GetMaskBand().WriteRaster(0, 0, width, 200, b"\xff" * width * 200)
    del dataset
    dataset = opened(path)
    dataset.BuildOverviews("NEAREST", [2, 4])
    del dataset
    dataset = opened(path)
    band = dataset.GetRasterBand(1)
    overviews = map(band.GetOverview, range(band.GetOverviewCount()))
    return [(each.XSize, each.GetMaskBand().ReadRaster().count(255)) for each in overviews]


def copied_by_its_driver(path, copy):
    dataset = opened(path)
    written = dataset.GetDriver().CreateCopy(copy, dataset, options=["REVERSIBLE=YES", "QUALITY=100"])
    return written.GetDriver().ShortName


def feature_counts(path):
    dataset = opened(path)
    return [dataset.GetLayer(number).GetFeatureCount() for number in range(dataset.GetLayerCount())]


def cost_of_overview(small, path):
    """The bytes that the process reads to open a file and take an overview, and that one's samples."""

    def bytes_read():
        with open("/proc/self/io") as counters:
            return int(counters.read().split()[1])

    opened(small).ReadRaster()  # loads the backend
    before, dataset = bytes_read(), opened(path)
    samples = dataset.ReadRaster(buf_xsize=dataset.RasterXSize // 8, buf_ysize=dataset.RasterYSize // 8)
    return bytes_read() - before, samples.hex()


def rereads(path, cache_bytes):
    """Reads a window and empties the file. Returns which reads then give what they should, and the cache's bytes."""
    gdal.SetCacheMax(int(cache_bytes))
    reference, dataset = opened(path), opened(path)
    ways = {
        "same": lambda each: each.GetRasterBand(1).ReadRaster(100, 100, 500, 400),
        "part": lambda each: each.GetRasterBand(1).ReadRaster(300, 200, 200, 200),
        "other band": lambda each: each.GetRasterBand(3).ReadRaster(100, 100, 500, 400),
    }
    expected = {name: read(reference) for name, read in ways.items()}
    del reference
    ways["same"](dataset)
    used = gdal.GetCacheUsed()
    with open(path, "wb"):
        pass
    gdal.DontUseExceptions()
    return [name for name, read in ways.items() if read(dataset) == expected[name]], used


def cached_after_whole_blocks(path):
    """Reads all but the first row and column of blocks, with the bands reversed and side by side, and empties the
    file. Returns the digest of what that gave, and of what the cache then gives in the usual order."""
    gdal.SetCacheMax(64 << 20)
    dataset = opened(path)
    window = 256, 256, dataset.RasterXSize - 256, dataset.RasterYSize - 256
    spaces = {"buf_pixel_space": 3, "buf_line_space": 3 * window[2], "buf_band_space": 1}
    first = dataset.ReadRaster(*window, band_list=[3, 2, 1], **spaces)
    with open(path, "wb"):
        pass
    return [hashlib.sha256(samples).hexdigest() for samples in (first, dataset.ReadRaster(*window))]


def progress(path):
    """What a read reports, and whether one that is told to stop gives samples."""
    reported = []
    opened(path).ReadRaster(9, 9, 600, 500, callback=lambda done, *_: reported.append(done) or 1)
    gdal.DontUseExceptions()
    return reported, opened(path).ReadRaster(9, 9, 600, 500, callback=lambda *_: 0) is not None


def reads(path):
    """Whether each read of one dataset succeeds, the first time and the second."""

    def succeeds(read):
        try:
            return read() is not None
        except RuntimeError:
            return False

    dataset = opened(path)
    width, height = dataset.RasterXSize, dataset.RasterYSize
    dataset.AdviseRead(0, 0, width, height)
    ways = {
        "all": dataset.ReadRaster,
        "row": lambda: dataset.GetRasterBand(2).ReadRaster(0, height - 1, width, 1),
        "block": lambda: dataset.GetRasterBand(3).ReadBlock(0, 1),
        "top": lambda: dataset.ReadRaster(0, 0, width, 10),
    }
    return {name: [succeeds(read), succeeds(read)] for name, read in ways.items()}


gdal.UseExceptions()
print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
