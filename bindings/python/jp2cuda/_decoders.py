"""The process's decoders: one for each backend and GPU, made when it is first needed."""

import atexit
import logging
import os
import re
import threading
from typing import NamedTuple

from . import _native
from ._arguments import whole_number
from ._errors import Error, RequestError

BACKENDS = ("auto", "cuda", "cpu", "emulated")
FORK_ADVICE = (
    "CUDA does not work in the forked child of a process that has used it. Decode in the main process, or start "
    "workers with 'spawn', as DataLoader's multiprocessing_context='spawn' does"
)

_lock = threading.Lock()
_decoders: dict[tuple[str, int], _native.Decoder] = {}
_limits = (0, 0)  # threads and bytes
_max_pixels = 0
_used_cuda = False
_forked = False
_inherited_cuda = False


class DecoderInfo(NamedTuple):
    backend: str  # "cuda" or "cpu"
    gpu: int | None
    description: str  # the GPU's name, or why there is none


def gpu_of(device: object) -> int | None:
    """The GPU that a `device` argument names, or None for the host."""
    if device == "cpu":
        return None
    if device == "cuda":
        return _current_gpu()
    found = re.fullmatch(r"(cpu|cuda)(?::([0-9]{1,4}))?", str(device).lower())
    if not found:
        raise RequestError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if found[1] == "cpu":
        return None
    return int(found[2]) if found[2] else _current_gpu()


def _current_gpu() -> int:
    return 0 if _inherited_cuda else _native.current_device()


def _backend_named(backend: str) -> str:
    """For "auto", what the environment makes of it now."""
    name = backend if backend in BACKENDS else str(backend).strip().lower()
    if name not in BACKENDS:
        raise RequestError(f"backend must be 'auto', 'cuda' or 'cpu', not {backend!r}")
    return _native.resolve_backend(name)


def _create(backend: str, gpu: int) -> _native.Decoder:
    global _used_cuda
    if _inherited_cuda and backend == "cuda":
        raise Error(FORK_ADVICE, "forked")
    decoder = _native.Decoder("cpu" if _inherited_cuda and backend == "auto" else backend, gpu, *_limits)
    _used_cuda |= decoder.backend == "cuda"
    if backend == "auto" and decoder.backend == "cpu":
        reason = FORK_ADVICE if _inherited_cuda else decoder.description
        logging.getLogger("jp2cuda").warning("jp2cuda decodes on the CPU: %s", reason)
    return decoder


def decoder_for(backend: str, gpu: int | None) -> _native.Decoder:
    """The decoder that writes to that GPU's memory, or with None to the host's."""
    name = _backend_named(backend)
    if gpu is not None and name == "cpu":
        raise RequestError("the cpu backend cannot write to GPU memory")
    if gpu is not None and name == "auto":
        name = "cuda"
    index = 0 if name == "cpu" else _current_gpu() if gpu is None else gpu
    if made := _decoders.get((name, index)):
        return made
    with _lock:
        if (name, index) not in _decoders:
            # "auto" shares the GPU's decoder, whichever name was asked for first.
            shared = _decoders.get(("cuda", index)) if name == "auto" else None
            try:
                decoder = _decoders[name, index] = shared or _create(name, index)
            except Error as error:
                if _forked and error.code in ("no_device", "device_failed"):
                    raise Error(f"{error}. {FORK_ADVICE}", error.code) from None
                raise
            _decoders.setdefault((decoder.backend, index), decoder)
        return _decoders[name, index]


def describe(backend: str = "auto", device: object = "cpu") -> DecoderInfo:
    """Tells which decoder serves calls with these arguments, and starts it."""
    decoder = decoder_for(backend, gpu_of(device))
    return DecoderInfo(decoder.backend, None if decoder.backend == "cpu" else decoder.device, decoder.description)


def counter(name: str, backend: str = "auto", device: object = "cpu") -> int:
    """One of that decoder's counters, such as "frames-decoded" or "device-peak-bytes"."""
    return decoder_for(backend, gpu_of(device)).counter(name)


def configure(*, max_threads: int = 0, max_memory: int = 0, max_pixels: int = 0) -> None:
    """Sets all the limits. The present decoders are let go of, with their memory. Their arrays stay valid.

    max_threads, max_memory: each decoder's host threads, and bytes of working memory. 0 is automatic.
    max_pixels: the most pixels that may be asked of one picture, after `region` and `reduce`. 0 is no limit.
    """
    global _limits, _max_pixels
    limits = whole_number("max_threads", max_threads), whole_number("max_memory", max_memory, bits=64)
    pixels = whole_number("max_pixels", max_pixels, bits=64)
    with _lock:
        _limits, _max_pixels = limits, pixels
        _decoders.clear()


def pixel_limit() -> int:
    return _max_pixels


def _start_afresh_in_child() -> None:
    global _lock, _forked, _inherited_cuda
    _lock, _forked, _inherited_cuda = threading.Lock(), True, _used_cuda
    _decoders.clear()


os.register_at_fork(after_in_child=_start_afresh_in_child)
atexit.register(_decoders.clear)  # while CUDA still works
