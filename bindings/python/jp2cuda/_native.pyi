from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

_Regions: TypeAlias = Sequence[tuple[int, int, int, int] | None]  # one for each image, or none at all
_Region: TypeAlias = tuple[int, int, int, int]
_Ranges: TypeAlias = Sequence[tuple[int, int]]  # offset and size
_Place: TypeAlias = tuple[int, int, int, int]  # the offset, and the strides of row, column and channel
_Shape: TypeAlias = tuple[int, int, int, int, int]  # height, width, channels, type and depth
_Notes: TypeAlias = list[tuple[int, str, bool]]  # an item's index, a text, and whether it is damage
_RowCopies: TypeAlias = Sequence[tuple[int, int, int, int, int, int]]

version: str
COLOR_DEFAULT: int
COLOR_RAW: int
COLOR_SRGB: int
COLOR_SRGB3: int
SPACE_UNKNOWN: int
SPACE_RGB: int
SPACE_YCBCR: int
MATRIX_AUTO: int
MATRIX_BT601: int
MATRIX_BT709: int
MATRIX_BT2020: int
RANGE_AUTO: int
RANGE_FULL: int
RANGE_LIMITED: int
MEMORY_HOST: int
MEMORY_PINNED: int
MEMORY_DEVICE: int

@final
class Image:
    @property
    def tile_width(self) -> int: ...
    @property
    def tile_height(self) -> int: ...
    @property
    def levels(self) -> int: ...
    @property
    def layers(self) -> int: ...
    @property
    def pictures(self) -> int: ...
    @property
    def color_space(self) -> int: ...
    @property
    def array_colors(self) -> tuple[int, int | None]: ...  # the array's space, and its channel of opacity
    @property
    def resolution(self) -> tuple[float, float]: ...
    @property
    def boxes(self) -> list[tuple[str, bytes, bytes]]: ...  # type, UUID and data
    @property
    def icc_profile(self) -> bytes | None: ...

@final
class Selection:
    def __init__(
        self,
        reduce: int,
        layers: int,
        bands: Sequence[int],
        color: int,
        resize: tuple[int, int] | None,
        box: tuple[float, float, float, float] | None,
    ) -> None: ...
    @property
    def reads_everything(self) -> bool: ...  # but for what a region leaves out

def open_many(
    sources: list[Any], ranges: _Ranges, picture: int | None, decoder: Decoder | None
) -> tuple[list[Image], _Notes]: ...
def shapes(images: list[Image], selection: Selection, regions: _Regions, /) -> list[_Shape]: ...
def prepare(
    sources: list[Any], selection: Selection, regions: _Regions, max_pixels: int, salvage: bool, decoder: Decoder, /
) -> tuple[list[Image], _Notes, list[_Shape]]: ...
def check_size(width: int, height: int, max_pixels: int, host_bytes: int) -> None: ...
def may_stall(sources: list[Any], /) -> bool: ...
def state_colors(images: list[Image], space: int, matrix: int, range: int, /) -> int: ...
def state_unknown_colors(images: list[Image], space: int, matrix: int, range: int, /) -> int: ...
@final
class Destination:
    def __init__(
        self,
        owner: object,
        address: int,
        size: int,
        memory: int,
        type: int,
        after_stream: int | None,
    ) -> None: ...

@final
class Job:
    def __init__(
        self,
        decoder: Decoder,
        images: list[Image],
        selection: Selection,
        regions: _Regions,
        destination: Destination,
        places: Sequence[_Place],
        /,
    ) -> None: ...
    def start(self) -> None: ...
    @property
    def finished(self) -> bool: ...
    def finish(self, salvage: bool, /) -> _Notes: ...
    def cancel(self) -> None: ...
    def close(self) -> None: ...

@final
class Buffer:
    @property
    def address(self) -> int: ...
    def read(self, offset: int, into: int, size: int, /) -> None: ...
    def write(self, offset: int, source: int, size: int, /) -> None: ...
    def copy_rows(self, source: Buffer, copies: _RowCopies, /) -> None: ...

@final
class HostBuffer: ...

@final
class Decoder:
    def __init__(self, backend: str, device: int, max_threads: int, max_memory: int, /) -> None: ...
    @property
    def backend(self) -> str: ...
    @property
    def device(self) -> int: ...
    @property
    def description(self) -> str: ...
    def counter(self, name: str, /) -> int: ...
    def allocate(self, size: int, /) -> Buffer: ...

@final
class ArrayForm:
    def __init__(
        self,
        on_device: bool,
        planar: bool,
        type: int | None,
        mean: Sequence[float],
        std: Sequence[float],
        by_depth: bool,
        skips_bad: bool,
    ) -> None: ...

@final
class ItemForms:
    def __init__(self, flips: Sequence[bool], rescales: Sequence[tuple[float, float]], /) -> None: ...

@final
class Target:
    def __init__(self, memory: Destination, first: _Place, step: int, /) -> None: ...

@final
class Sizes:
    def __init__(self, sources: list[Any], decoder: Decoder, skip_bad: bool, /) -> None: ...
    def wait(self) -> tuple[list[Image], list[tuple[int, int] | str], _Notes]: ...

@final
class Stack:
    def __init__(
        self,
        decoder: Decoder,
        sources: list[Any],
        selection: Selection,
        regions: _Regions,
        max_pixels: int,
        salvage: bool,
        form: ArrayForm,
        items: ItemForms,
        target: Target | None,
    ) -> None: ...
    def start(self) -> None: ...
    @property
    def is_opening(self) -> bool: ...
    @property
    def is_ready(self) -> bool: ...
    @property
    def depth_limit(self) -> int: ...  # how many items like these the decoder can work on at once
    def wait_until_open(self, timeout_ms: int, /) -> bool: ...
    def wait(self) -> None: ...
    @property
    def notes(self) -> _Notes: ...
    @property
    def skipped(self) -> dict[int, str]: ...  # and why
    @property
    def depths(self) -> set[int]: ...
    def result(self) -> tuple[Any, tuple[int, int, int, int]]: ...  # memory; height, width, channels and type
    def close(self) -> None: ...

def common_type(a: int, b: int, /) -> int: ...
def resolve_backend(name: str, /) -> str: ...
def run_on_io_thread(work: Callable[[], object], /) -> None: ...
def current_device() -> int: ...
@final
class View:
    @property
    def address(self) -> int: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]: ...  # in samples
    @property
    def dtype(self) -> tuple[int, int]: ...  # DLPack's type code, and bits

def view_of(capsule_or_buffer: object, /) -> View | None: ...
def exporter(owner: object, address: int, shape: Sequence[int], type_code: int, bits: int, device: int, /) -> Any: ...
@final
class MosaicLevel:
    def __init__(
        self,
        size: tuple[int, int],
        tile: tuple[int, int],
        downsample: float,
        tile_levels: int,
        colors: tuple[int, int, int],
        tiles: bytes,
        /,
    ) -> None: ...

def open_mosaic(
    sources: list[Any],
    levels: Sequence[MosaicLevel],
    planes: int,
    tile_channels: int,
    type: int,
    depth: int,
    background: float,
    in_dicom_items: bool,
    profile: bytes,
    /,
) -> Image: ...
@final
class PixelData:
    def __init__(self, file: object, stated_count: int, extended_table: bytes, /) -> None: ...
    @property
    def faults(self) -> list[str]: ...
    def tiles(self, source: int, /) -> bytes: ...
    def count(self, use_table: bool, /) -> int: ...
    def codestreams(self, numbers: Sequence[int], whole: object) -> tuple[list[Any], _Ranges] | None: ...
