"""Exceptions and warnings."""

import errno
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

SALVAGE = "salvage=True"


class Error(Exception):
    """Any failure of this package.

    `code` is the C API's name for its kind, such as "damaged" or "unsupported". `index` is the place of the item that
    failed among those of the call, or None.
    """

    code: str = "invalid"
    index: int | None = None

    def __init__(self, message: str, code: str | None = None) -> None:
        Exception.__init__(self, message)
        self.code = code or self.code


class RequestError(Error, ValueError):
    """An argument is wrong, or does not suit the picture."""

    code = "bad_request"


class NotFoundError(Error, FileNotFoundError):
    """A path that leads nowhere."""

    code = "read_failed"


class FileWarning(UserWarning):
    """A fault of a file that was worked around, or something in it that was left out."""


class DamageWarning(FileWarning):
    """The picture is damaged, and the array holds what could be decoded, as salvage=True asked."""


def with_advice(error: Error, way_to_salvage: str = SALVAGE) -> Error:
    """For a failure by damage."""
    error.args = (f"{error}; {way_to_salvage} gives what can be decoded",)
    return error


def from_library(
    code: str, message: str, index: int | None, system_error: int, cause: BaseException | None
) -> BaseException:
    """The native module raises what this returns. `cause` is what a file object raised."""
    if cause is not None and not isinstance(cause, Exception):
        return cause  # such as KeyboardInterrupt
    kind = RequestError if code == "bad_request" else NotFoundError if system_error == errno.ENOENT else Error
    error = kind(message.replace("max-pixels", "max_pixels") if code == "limit" else message, code)
    error.index = index
    if cause is not None:
        error.__cause__ = cause
    return error


@contextmanager
def parser_failures(what: str) -> Iterator[None]:
    """pydicom and tifffile meet a broken file with exceptions of many kinds."""
    try:
        yield
    except (Error, Warning):
        raise
    except FileNotFoundError as error:
        raise NotFoundError(str(error)) from None
    except Exception as error:
        raise Error(f"{what} cannot be read: {error!r}") from error


def warn(message: str, category: type[Warning]) -> None:
    """Blames the line that called into this package."""
    folder = os.path.dirname(__file__) + os.sep
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(folder):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
