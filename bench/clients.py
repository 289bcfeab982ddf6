"""Times Shearwater through each kind of client, and with authentication against without."""

import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy
from adbc_driver_flightsql import DatabaseOptions, dbapi
from pyarrow import flight

from bench import accounts, servers, tables
from bench.report import format_number, format_ratio, format_table

GROUP = "clients"

_COLUMNS = ["id", "url", "price", "status"]
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM events WHERE id"
_JDBC = servers.REPOSITORY / "clients/jdbc"

Totals = Sequence[float]
"""A result's number of rows, then for each column the sum of its numbers or of its lengths."""

Fetch = Callable[[range], tuple[float, Totals]]
"""Fetches the events with these ids, and returns the milliseconds that it took, and the totals."""


@dataclass(frozen=True)
class _Client:
    name: str
    server: servers.Server
    fetch: Fetch


@dataclass
class _Times:
    wall_ms: list[float] = field(default_factory=list)
    server_cpu_ms: list[float] = field(default_factory=list)

    @property
    def median_ms(self) -> float:
        return statistics.median(self.wall_ms)

    def cells(self) -> list[str]:
        return [format_number(self.median_ms), format_number(statistics.median(self.server_cpu_ms))]


def run(root: Path, scale: float, runs: int | None) -> str:
    """Returns the report in Markdown. An error or a wrong answer is raised."""
    path = tables.generate("events", root, scale)
    events = pq.read_table(path, columns=_COLUMNS)
    # Few enough to be cached by the warm-up, so that no client reads a page for the others.
    points = [range(row, row + 1) for row in random.Random(0).sample(range(len(events)), 20)]
    eighth = [range(len(events) // 8)]

    with ExitStack() as stack:

        def serve(*options: str | Path) -> servers.Server:
            command = servers.shearwater_command(path.parent, *options)
            return stack.enter_context(servers.running(command))

        server = serve()
        clients = [
            _Client(name, server, stack.enter_context(connect(server.address)))
            for name, connect in _CONNECTORS.items()
        ]
        small = _take_turns(clients, events, points, warm_up=600, runs=runs or 200)
        large = _take_turns(clients, events, eighth, warm_up=1, runs=runs or 5)

        folder = Path(stack.enter_context(TemporaryDirectory()))
        logins = accounts.Accounts.create(folder / "shearwater.yaml")
        clients = []
        for name, login in {
            "off": {},
            "password": {"username": accounts.USER, "password": logins.password},
            "token": {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {logins.token}"},
        }.items():
            server = serve("--config", logins.config) if login else serve()
            fetch = stack.enter_context(_prepared_adbc(server.address, login))
            clients.append(_Client(name, server, fetch))
        prepared = _take_turns(clients, events, points, warm_up=100, runs=runs or 600)

    by_client = format_table(
        ["client", "one row", "server CPU", f"{len(eighth[0]):,} rows", "server CPU"],
        ([name, *small[name].cells(), *large[name].cells()] for name in small),
    )
    by_login = format_table(
        ["authentication", "one row", "server CPU", "time divided by off"],
        (
            [name, *times.cells(), format_ratio(times.median_ms / prepared["off"].median_ms)]
            for name, times in prepared.items()
        ),
    )
    return (
        f"### Through each client, median ms\n\n{by_client}\n\n"
        f"### A prepared lookup through ADBC, without TLS, median ms\n\n{by_login}"
    )


def _take_turns(
    clients: Sequence[_Client], events: pa.Table, ids: Sequence[range], warm_up: int, runs: int
) -> dict[str, _Times]:
    # An event's id is its position in the file.
    answers = [_totals(events[wanted.start : wanted.stop]) for wanted in ids]
    times = {client.name: _Times() for client in clients}
    for turn in range(warm_up + runs):
        wanted, expected = ids[turn % len(ids)], answers[turn % len(ids)]
        for client in random.Random(turn).sample(clients, len(clients)):
            cpu_before = client.server.cpu_ms()
            wall_ms, totals = client.fetch(wanted)
            if not all(isclose(a, b, rel_tol=1e-12) for a, b in zip(totals, expected, strict=True)):
                raise ValueError(f"{client.name} got the totals {totals} instead of {expected}")
            if turn >= warm_up:
                times[client.name].wall_ms.append(wall_ms)
                times[client.name].server_cpu_ms.append(client.server.cpu_ms() - cpu_before)
    return times


def _totals(result: pa.Table) -> Totals:
    numbers = (pc.utf8_length(c) if c.type == pa.string() else c for c in result.columns)
    return [len(result), *(pc.sum(column, min_count=0).as_py() for column in numbers)]


def _sql(ids: range) -> str:
    return f"{_SELECT} = {ids[0]}" if len(ids) == 1 else f"{_SELECT} BETWEEN {ids[0]} AND {ids[-1]}"


def _timed(read: Callable[[range], Any], totals: Callable[[Any], Totals] = _totals) -> Fetch:
    def fetch(ids: range) -> tuple[float, Totals]:
        start = time.perf_counter()
        result = read(ids)
        return (time.perf_counter() - start) * 1000, totals(result)

    return fetch


@contextmanager
def _flight(address: str) -> Iterator[Fetch]:
    with flight.connect(address) as client:
        yield _timed(lambda ids: client.do_get(flight.Ticket(_sql(ids).encode())).read_all())


@contextmanager
def _adbc(address: str) -> Iterator[Fetch]:
    with dbapi.connect(address, autocommit=True) as db, db.cursor() as cursor:
        yield _timed(lambda ids: cursor.execute(_sql(ids)).fetch_arrow_table())


@contextmanager
def _prepared_adbc(address: str, login: dict[str, str]) -> Iterator[Fetch]:
    # A cursor prepares again only when its SQL changes.
    with dbapi.connect(address, db_kwargs=login, autocommit=True) as db, db.cursor() as cursor:
        yield _timed(lambda ids: cursor.execute(f"{_SELECT} = ?", [ids[0]]).fetch_arrow_table())


@contextmanager
def _sqlalchemy(address: str) -> Iterator[Fetch]:
    def totals(rows: Sequence[Sequence[Any]]) -> Totals:
        return _totals(pa.table({name: [r[i] for r in rows] for i, name in enumerate(_COLUMNS)}))

    url = address.replace("grpc://", "shearwater://")
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as db:
        yield _timed(lambda ids: db.execute(sqlalchemy.text(_sql(ids))).all(), totals)


@contextmanager
def _jdbc(address: str) -> Iterator[Fetch]:
    download = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies"]
    subprocess.run(download, cwd=_JDBC, check=True, stdout=2)
    command: servers.Command = [
        "java",
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
        "-Djava.util.logging.config.file=/dev/null",
        f"--class-path={_JDBC}/target/dependency/flight-sql-jdbc-driver.jar",
        Path(__file__).with_name("JdbcClient.java"),
        address.replace("grpc://", "jdbc:arrow-flight-sql://") + "?useEncryption=false",
    ]
    # Closing its input, as leaving this block does, ends it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:

        def fetch(ids: range) -> tuple[float, Totals]:
            print(_sql(ids), file=jvm.stdin, flush=True)
            if not jvm.stdout or not (answer := jvm.stdout.readline()):
                raise subprocess.CalledProcessError(jvm.wait(), command)
            wall_ms, *totals = map(float, answer.split())
            return wall_ms, totals

        yield fetch


_CONNECTORS = {"pyarrow.flight": _flight, "ADBC": _adbc, "JDBC": _jdbc, "SQLAlchemy": _sqlalchemy}
