"""Runs the programs that measure row after row, so that one that fails or hangs costs a single row."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from results import Samples


class Failure(Exception):
    """A row that could not be measured."""


class Hang(Failure):
    """A row that ran past its time limit."""


@dataclass(frozen=True)
class Host:
    """What a measuring process is given."""

    environment: dict[str, str] = field(default_factory=dict)
    cores: int | None = None


@contextmanager
def on_cores(count: int | None) -> Iterator[None]:
    """Processes that are started meanwhile keep to that many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class Program:
    """jp2cuda-bench or python_rows.py, which is started again only for another host or after a failure."""

    def __init__(self, program: list[str], backend: str, runs: int) -> None:
        self.command = [*program, backend, str(runs)]
        self.host = Host()
        self.process: subprocess.Popen[str] | None = None

    def measure(self, host: Host, request: list[str], seconds: float) -> Samples:
        if not self.process or host != self.host:
            self.stop()
            with on_cores(host.cores):
                environment = os.environ | host.environment
                pipe = subprocess.PIPE
                self.process = subprocess.Popen(self.command, stdin=pipe, stdout=pipe, text=True, env=environment)
            self.host = host
        process = self.process
        assert process.stdin and process.stdout
        start = time.monotonic()
        watchdog = threading.Timer(seconds, process.kill)
        watchdog.start()
        samples: Samples = {}
        try:
            with suppress(BrokenPipeError):
                print(*request, sep="\t", file=process.stdin, flush=True)
            for line in process.stdout:
                if line == "done\n":
                    return samples
                figure, _, value = line.rstrip("\n").partition("\t")
                samples.setdefault(figure, []).append(value)
            status = process.wait()
        finally:
            watchdog.cancel()
        self.stop()
        tried = "".join(f"\n    tried {trial}" for trial in samples.get("tried", []))
        if time.monotonic() - start >= seconds:
            raise Hang(f"took over {seconds:.0f} s{tried}")
        raise Failure(samples.get("failed", [f"ended with status {status}"])[0] + tried)

    def stop(self) -> None:
        """It has nothing to save, and freeing gigabytes in good order is slow."""
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None
