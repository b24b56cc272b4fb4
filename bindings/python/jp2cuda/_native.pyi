from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

_Regions: TypeAlias = Sequence[tuple[int, int, int, int] | None]  # one for each image, or none at all

version: str
COLOR_DEFAULT: int
COLOR_RAW: int
COLOR_SRGB: int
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
    def boxes(self) -> list[tuple[str, bytes, bytes]]: ...  # type, UUID and data
    @property
    def icc_profile(self) -> bytes | None: ...

@final
class Selection:
    def __init__(self, reduce: int, layers: int, bands: Sequence[int], color: int, /) -> None: ...
    @property
    def reads_everything(self) -> bool: ...  # but for what a region leaves out

def open_many(
    sources: list[Any], ranges: Sequence[tuple[int, int]], picture: int | None, decoder: Decoder | None
) -> tuple[list[Image], list[tuple[int, str]]]: ...

# Height, width, channels, type and depth.
def shapes(images: list[Image], selection: Selection, regions: _Regions, /) -> list[tuple[int, int, int, int, int]]: ...
def check_images(
    images: list[Image], selection: Selection, regions: _Regions, max_pixels: int, salvage: bool, /
) -> None: ...
def check_size(width: int, height: int, max_pixels: int, host_bytes: int) -> None: ...
def may_stall(sources: list[Any], /) -> bool: ...
def state_colors(images: list[Image], space: int, matrix: int, range: int, /) -> None: ...
@final
class Destination:
    def __init__(
        self,
        owner: object,
        address: int,
        size: int,
        memory: int,
        type: int,
        scale: Sequence[float],
        bias: Sequence[float],
        after_stream: int | None,
    ) -> None: ...

@final
class Job:
    @property
    def finished(self) -> bool: ...
    def wait(self, salvage: bool, /) -> list[tuple[int, str, bool]]: ...
    def cancel(self) -> None: ...
    def close(self) -> None: ...

@final
class Buffer:
    @property
    def address(self) -> int: ...
    def read(self, offset: int, into: int, size: int, /) -> None: ...
    def write(self, offset: int, source: int, size: int, /) -> None: ...
    def copy_rows(self, source: Buffer, copies: Sequence[tuple[int, int, int, int, int, int]], /) -> None: ...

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
    def submit(
        self,
        images: list[Image],
        selection: Selection,
        regions: _Regions,
        destination: Destination,
        places: Sequence[tuple[int, int, int, int]],
        /,
    ) -> Job: ...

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
