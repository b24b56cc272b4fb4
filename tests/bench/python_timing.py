"""The stopwatch of the Python package's rows."""

import time
from collections.abc import Callable

RUN_SECONDS = 0.3
MAX_SECONDS = 2  # after which no other run begins


def rates(call: Callable[[], object], frames: int, runs: int) -> list[float]:
    found: list[float] = []
    begun = time.perf_counter()
    while len(found) < runs and (not found or time.perf_counter() - begun < MAX_SECONDS):
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < RUN_SECONDS or not calls:
            call()
            calls += 1
        found.append(calls * frames / elapsed)
    return found
