"""The manual's tables of figures, in Markdown."""

from collections.abc import Callable, Iterable

from interfaces import SHOWN
from results import (
    BY_MATRIX,
    BY_TABLE,
    LIBRARY,
    OURS,
    PEER,
    PILLOW,
    SRGB,
    Key,
    Results,
    Row,
    bus_share,
    geometric_mean,
    ratios_to_peer,
)
from workloads import WORKLOADS

MEANINGS = {load.name: load.meaning for load in WORKLOADS}
COLUMNS = [name for name in MEANINGS if name in [*SHOWN, "hd-422-ht", "slice-512", "slide-256-ht"]]


def row_key(setting: str, memory: str = "cuda", decoder: str = OURS) -> Key:
    return Key("", decoder, memory, setting)


PATHS = {
    "**The engine**, as above": row_key("full"),
    "From ordinary memory": row_key("ordinary"),
    "To system memory": row_key("full", "system"),
    "On 4 cores, in 2 GB": row_key("small-host"),
    "XYZ to sRGB": row_key("full", decoder=SRGB),
    "By a profile's matrix": row_key("full", decoder=BY_MATRIX),
    "By a profile's table": row_key("full", decoder=BY_TABLE),
    "**GStreamer**: `jp2cudasrc` on numbered files": row_key("numbered"),
    "`jp2cudasrc` on one joined file": row_key("joined"),
    "`filesrc` on that file": row_key("filesrc"),
    "`uridecodebin` on an MXF file": row_key("uridecodebin"),
    "Small pictures from memory": row_key("element"),
    "16 elements in one process": row_key("feeds"),
    "**Python**: `batches` of paths": row_key("batches-of-paths"),
    "256 at a time, to normalised `float16`": row_key("loader-256"),
    "The same, 64 at a time": row_key("loader-64"),
    "`imread_batch` of 2,048 from memory": row_key("imread_batch"),
    "`imread` on 64 threads": row_key("threads"),
    "`imread` by a path, one at a time": row_key("by-path"),
    "`read_dicom` of 500 frames, to NumPy": row_key("dicom", "system"),
    "`open_tiff`: the tiles of a 16384x16384 field, to NumPy": row_key("tiff-field", "system"),
    "`open_tiff`: 1,024 random 256x256 patches": row_key("tiff-patches"),
    "**The tool**, with its start: to TIFF": row_key("to-tif", "system"),
    "To PNG": row_key("to-png", "system"),
    "To PNM": row_key("to-pnm", "system"),
    "To Y4M": row_key("to-y4m", "system"),
}


def number(value: float) -> str:
    """Three significant digits, and all those before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def figure(row: Row | None, name: str, form: Callable[[float], str] = number) -> str:
    return form(row[name]) if row and name in row.figures else ""


def tenths(value: float) -> str:
    return f"{value:.1f}"


def whole(value: float) -> str:
    return f"{value:,.0f}"


def percent(share: float) -> str:
    return f"{share:.0%}"


def with_spread(row: Row | None, name: str) -> str:
    spread = figure(row, f"{name.removesuffix('_ms')}_spread", percent)
    return figure(row, name) + (f" ({spread})" if spread else "")


def table(titles: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def headline_rows(results: Results) -> dict[str, Row]:
    return {name: results[Key(name)] for name in MEANINGS if Key(name) in results}


def text_of(results: Results, name: str, decoder: str = Key("").decoder) -> str:
    return next((row.texts[name] for key, row in results.items() if key.decoder == decoder and name in row.texts), "")


def host_of(results: Results) -> str:
    return f"{text_of(results, 'card')} with {next(iter(headline_rows(results).values()))['host_cores']:.0f} host cores"


def machine(results: Results) -> str:
    software = f"GStreamer {text_of(results, 'gstreamer')} and nvJPEG2000 {text_of(results, 'version', PEER)}"
    row = next(iter(headline_rows(results).values()))
    return (
        f"The figures are from an {host_of(results)}, with {software}.\n"
        f"The bus carried {row['upload_gbs']:.0f} GB/s up, {row['download_gbs']:.0f} down and "
        f"{row['both_ways_gbs']:.0f} both ways at once, and device memory {row['memory_gbs']:,.0f}."
    )


def engine(results: Results) -> str:
    to_peer = ratios_to_peer(results)
    rows = []
    for name, ours in headline_rows(results).items():
        peer = results.get(Key(name, PEER))
        timings = [with_spread(row, column) for row in (ours, peer) for column in ("latency_ms", "fps")]
        ratios = [f"{ratio:.2f}" for ratio in to_peer[name]] if peer else ["", ""]
        costs = [tenths(ours["cores"]), whole(ours["device_mb"]), percent(bus_share(ours))]
        rows.append([f"`{name}`", MEANINGS[name], figure(ours, "input_mb"), *timings, *ratios, *costs])
    means = [f"{ratio:.2f}" for ratio in geometric_mean(to_peer.values())]
    rows.append(["Geometric mean", *[""] * 6, *means, *[""] * 3])
    titles = ["Workload", "What it stands for", "MB", "ms", "fps", "nvJPEG2000 ms", "fps", "Latency, times better"]
    return table([*titles, "Throughput, times", "Host cores", "GPU MB", "Of the bus"], rows)


def rate(results: Results, name: str, key: Key) -> str:
    return figure(results.get(key._replace(workload=name)), "fps")


def interfaces(results: Results) -> str:
    rows = ([title, *(rate(results, name, key) for name in COLUMNS)] for title, key in PATHS.items())
    return table(["Path", *(f"`{name}`" for name in COLUMNS)], (row for row in rows if any(row[1:])))


def live(results: Results) -> str:
    titles = {
        Key("uhd-422-ht", setting="rtp"): "`uhd-422-ht` over RTP at 60 frames a second, with the 99th percentile",
        Key("camera", setting="camera"): "A camera's UHD low-latency frame, flat out through the element",
        Key("camera-part1", setting="camera"): "A Part 1 HT frame of that size and bit rate",
    }
    columns = ("latency_ms", "fps", "cores")
    rows = ([title, *(figure(results.get(key), column) for column in columns)] for key, title in titles.items())
    return table(["Feed", "ms", "fps", "Host cores"], rows)


def datasets(results: Results) -> str:
    titles = {
        Key("photos", setting="crops"): "`batches` of 256 random crops from files, resized, flipped and normalised",
        Key("photos", LIBRARY, setting="crops"): "The library on the same regions and levels, from memory, not resized",
        Key("photos", PILLOW, setting="crops"): "PyTorch's `DataLoader`, with Pillow on every core",
        Key("photos", setting="model"): "A model that keeps the card busy, alone",
        Key("photos", setting="crops-and-model"): "That model, fed by those batches",
        Key("slide-256", setting="slide-patches"): "The tiles of random 256x256 patches from 16 slides",
    }
    return table(["Task", "A second"], ([title, figure(results.get(key), "fps")] for key, title in titles.items()))


def speed(results: Results) -> str:
    """For the README: a few workloads from files through each interface, and the mean of them all."""
    to_peer = ratios_to_peer(results)
    worst = min(to_peer, key=lambda name: to_peer[name].throughput)
    paths = [row_key("numbered"), row_key("batches-of-paths"), row_key("to-tif", "system")]
    rows = []
    for name in [*(name for name in SHOWN if name in to_peer and name != worst), worst]:
        row = results[Key(name)]
        title = MEANINGS[name] + (" (our worst)" if name == worst else "")
        library = [f"{number(row['latency_ms'])} ms", number(row["fps"]), tenths(to_peer[name].throughput)]
        rows.append([title, *library, *(rate(results, name, key) for key in paths)])
    mean = geometric_mean(to_peer.values())
    rows.append([f"Geometric mean of all {len(to_peer)} workloads", "", "", tenths(mean.throughput), "", "", ""])
    titles = ["Stream", "One frame", "The library", "Times nvJPEG2000", "`gst-launch-1.0`", "Python", "The tool"]
    return (
        f"**Speed**, in frames a second, on an {host_of(results)}. The library decodes from pinned to CUDA memory,\n"
        f"beside nvJPEG2000 {text_of(results, 'version', PEER)} at its best. The others read files with default "
        "settings: `gst-launch-1.0` and Python into\nCUDA memory, and the tool into TIFF files, with its start "
        f"([all figures and the method](docs/performance.md)).\n\n{table(titles, rows)}"
    )
