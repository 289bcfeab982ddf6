"""Starts and stops the servers, each a process on a free loopback port."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.cache import cached
from bench.peers import LOADED

REPOSITORY = Path(__file__).resolve().parents[1]
SHEARWATER = REPOSITORY / "bin/shearwater"

Command = Sequence[str | Path]

_START_SECONDS = 60
_IDLE_MS, _BUSY_SECONDS = 5, 120


class StartError(Exception):
    """A server ended, or stayed silent, instead of printing its address."""


@dataclass(frozen=True)
class Server:
    """A running server."""

    address: str
    pid: int

    def peak_memory(self) -> int:
        """Returns the most bytes that the process has had resident, or 0 if it has ended."""
        return _bytes_in(Path(f"/proc/{self.pid}/status"), "VmHWM")

    def cpu_ms(self) -> float:
        """Returns the CPU time that the process has used."""
        # This is how Linux numbers the clock that clock_getcpuclockid(3) returns.
        return time.clock_gettime(~self.pid << 3 | 2) * 1000

    def await_idle(self, quiet_ms: float = _IDLE_MS) -> float:
        """Waits for the end of what the server does unasked. Returns the CPU time that it took."""
        start = last = self.cpu_ms()
        deadline = time.monotonic() + _BUSY_SECONDS
        while time.monotonic() < deadline:
            time.sleep(quiet_ms / 1000)
            last, before = self.cpu_ms(), last
            if last - before < _IDLE_MS / 4:
                break
        return last - start

    def kill(self) -> None:
        """Ends the process before its `with` block does."""
        os.kill(self.pid, signal.SIGKILL)


def available_memory() -> int:
    """Returns how many more bytes the machine can give to processes."""
    return _bytes_in(Path("/proc/meminfo"), "MemAvailable")


def _bytes_in(report: Path, name: str) -> int:
    found = re.search(rf"{name}:\s*(\d+) kB", report.read_text())
    return int(found[1]) * 1024 if found else 0


def _located(place: str | Path) -> str | Path:
    return place.resolve() if isinstance(place, Path) else place


def shearwater_command(directory: str | Path, *options: str | Path) -> Command:
    """Returns the command with which Shearwater serves a directory or URL."""
    return [SHEARWATER, "serve", _located(directory), "--listen", "127.0.0.1:0", *options]


def peer_command(peer: str, tables: Mapping[str, str | Path]) -> Command:
    """Returns the command with which a peer serves the tables.

    For one of LOADED, it first copies them to that peer's format, unless a copy is there already.
    """
    program = [sys.executable, "-m", "bench.peers"]
    pairs = [f"{name}={_located(path)}" for name, path in tables.items()]
    if peer not in LOADED:
        return [*program, "parquet", peer, *pairs]

    def load(copy: Path) -> None:
        subprocess.run([*program, "load", LOADED[peer], copy, *pairs], cwd=REPOSITORY, check=True)

    first = Path(next(iter(tables.values()))).resolve()
    copy = first.parent.parent / peer / f"{first.parent.name}-{first.stem}"
    return [*program, "copy", LOADED[peer], cached(copy, load)]


@contextmanager
def running(command: Command) -> Iterator[Server]:
    """Runs a server for the length of a `with` block, which begins once it listens.

    Unless the command names a disk cache, it has an empty one of its own.
    Its log is then shown, less the line that each query gets.
    """
    with (
        tempfile.TemporaryFile("a+", errors="replace") as log,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache,
        subprocess.Popen(
            command,
            cwd=REPOSITORY,
            env=os.environ | {"SHEARWATER_CACHE_DIR": cache},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            yield Server(_await_address(process), process.pid)
        finally:
            process.kill()
            log.seek(0)
            sys.stderr.writelines(line for line in log if " msg=query " not in line)


def _await_address(process: subprocess.Popen[str]) -> str:
    deadline = threading.Timer(_START_SECONDS, process.kill)
    deadline.start()
    try:
        for line in process.stdout or ():
            if address := re.search(r"grpc(\+tls)?://127\.0\.0\.1:\d+", line):
                return address[0]
    finally:
        deadline.cancel()
    raise StartError(f"ended with status {process.wait()} before it listened")
