"""Times a cached lookup against `SELECT 1`, on an idle server and on one that is busy scanning."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from adbc_driver_flightsql import dbapi
from pyarrow import flight

from bench import servers
from bench.queries import all_queries
from bench.report import format_number, format_table

GROUP = "latency"

_SCANS = 8
_SCAN = "SELECT count(*) FROM events WHERE md5(url) < '01'"

_Count = Callable[[str], int]
"""Runs a query, and returns how many rows it gave."""


def run(root: Path, scale: float, runs: int | None) -> str:
    """Returns medians and 99th percentiles in Markdown."""
    [lookup] = (query for query in all_queries(root, scale) if query.name == "events-one-id")
    command = servers.shearwater_command(lookup.tables()["events"].parent)
    with (
        servers.running(command) as server,
        flight.connect(server.address) as client,
        dbapi.connect(server.address, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        counts: dict[str, _Count] = {
            "pyarrow.flight": lambda sql: len(client.do_get(flight.Ticket(sql)).read_all()),
            "ADBC": lambda sql: len(cursor.execute(sql).fetch_arrow_table()),
        }

        def rows(state: str) -> Iterator[list[str]]:
            for name, count in counts.items():
                turns = [
                    (_time(count, "SELECT 1"), _time(count, lookup.sql(turn)))
                    for turn in range(max(runs or 300, 2))
                ]
                figures = (f for times in zip(*turns, strict=True) for f in _figures(times))
                yield [f"{name}, {state}", *map(format_number, figures)]

        for turn in range(2):
            counts["ADBC"](lookup.sql(turn))
        server.await_idle()
        table = list(rows("idle"))
        with _scanning(server.address):
            table += rows(f"beside {_SCANS} scans")
    header = ["client", "SELECT 1", "its p99", "lookup", "its p99"]
    return f"### A cached lookup, ms\n\n{format_table(header, table)}"


def _time(count: _Count, sql: str) -> float:
    start = time.perf_counter()
    if (rows := count(sql)) != 1:
        raise ValueError(f"{sql} gave {rows} rows")
    return (time.perf_counter() - start) * 1000


def _figures(times: tuple[float, ...]) -> tuple[float, float]:
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[-1]


@contextmanager
def _scanning(address: str) -> Iterator[None]:
    """Keeps long queries running for the length of a `with` block."""
    done = threading.Event()

    def scan() -> None:
        with flight.connect(address) as client:
            while not done.is_set():
                client.do_get(flight.Ticket(_SCAN)).read_all()

    with ThreadPoolExecutor(_SCANS) as pool:
        scans = [pool.submit(scan) for _ in range(_SCANS)]
        try:
            time.sleep(0.2)
            yield
        finally:
            done.set()
        for ended in scans:
            ended.result()
