"""Times many short queries on one uncached Shearwater and one DuckDB, to find any that lags."""

import statistics
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow import flight

from bench import servers
from bench.answers import Answer
from bench.measure import MODES, medians_ms
from bench.report import format_number, format_ratio, format_table

_SHOWN = 25


@dataclass(frozen=True)
class Suite:
    """A folder of tables, and queries by name in SQL that means the same to DuckDB."""

    folder: Path
    queries: dict[str, str]


@contextmanager
def connected(command: servers.Command) -> Iterator[tuple[servers.Server, flight.FlightClient]]:
    """Runs a server, with a client of it."""
    with servers.running(command) as server, flight.connect(server.address) as client:
        yield server, client


def uncached(folder: Path) -> servers.Command:
    """Returns the command with which Shearwater serves a folder without caching its data."""
    return servers.shearwater_command(folder, *MODES["uncached"])


def duckdb(folder: Path) -> servers.Command:
    """Returns the command with which DuckDB serves the same."""
    return servers.peer_command("duckdb", {path.stem: path for path in folder.iterdir()})


def compare(suite: Suite, runs: int) -> dict[str, list[float]]:
    """Returns DuckDB's median and ours for each query. An error or a wrong answer is raised."""
    with (
        connected(duckdb(suite.folder)) as (_, theirs),
        connected(uncached(suite.folder)) as (_, ours),
    ):
        times = {}
        for name, sql in suite.queries.items():
            wanted, got = (_answer(client, sql) for client in (theirs, ours))
            if difference := got.difference(wanted):
                raise ValueError(f"{name} gives {difference}")
            times[name] = medians_ms(sql, [theirs, ours], runs)
        return times


def _answer(client: flight.FlightClient, sql: str) -> Answer:
    result = client.do_get(flight.Ticket(sql.encode())).read_all()
    return Answer.of(result, ordered="ORDER BY" in sql)


def worst(what: str, times: Mapping[str, list[float]]) -> str:
    """Returns the worst ratios of what `compare` gave, in Markdown."""
    ratios = {name: duck / own for name, (duck, own) in times.items()}
    rows = (
        [as_code(name), *map(format_number, times[name]), format_ratio(ratio)]
        for name, ratio in sorted(ratios.items(), key=lambda item: item[1])[:_SHOWN]
    )
    mean = format_ratio(statistics.geometric_mean(ratios.values()))
    table = format_table(["query", "DuckDB ms", "uncached ms", "ratio"], rows)
    return f"### The worst of {len(times)} {what}, whose geometric mean is {mean}\n\n{table}"


def as_code(name: str) -> str:
    """Quotes a query's name for a cell of a table."""
    return "`" + name.replace("|", r"\|") + "`"
