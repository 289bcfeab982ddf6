"""Measures what the disk cache and the indexes cost a first query, and a running dashboard."""

import itertools
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyarrow import flight

from bench import duel, servers
from bench.dashboard import Mix
from bench.queries import Query, all_queries
from bench.report import format_number, format_ratio, format_table

GROUP = "background"

_OFF = ("--disk-cache-size", "0")
_SECONDS = 3


def run(root: Path, scale: float, runs: int | None) -> str:
    """Returns the report in Markdown."""
    queries = all_queries(root, scale)
    firsts = [query for query in queries if query.group in ("selective", "sweep")]
    return f"{_first_queries(firsts, runs or 7)}\n\n{_dashboards(queries, runs or 4)}"


def _ask(client: flight.FlightClient, sql: str) -> float:
    start = time.perf_counter()
    client.do_get(flight.Ticket(sql.encode())).read_all()
    return (time.perf_counter() - start) * 1000


def _folder_of(query: Query) -> Path:
    return next(iter(query.tables().values())).parent


def _first_queries(queries: list[Query], runs: int) -> str:
    def first_ms(query: Query, turn: int, options: tuple[str, ...]) -> float:
        with duel.connected(servers.shearwater_command(_folder_of(query), *options)) as (_, client):
            _ask(client, "SELECT 1")
            return _ask(client, query.sql(turn))

    rows, ratios = [], []
    for query in queries:
        turns = [[first_ms(query, turn, options) for options in (_OFF, ())] for turn in range(runs)]
        off, on = map(statistics.median, zip(*turns, strict=True))
        ratios.append(on / off)
        rows.append([query.name, format_number(off), format_number(on), format_ratio(on / off)])
    table = format_table(["query", "no disk cache, ms", "an empty one, ms", "time"], rows)
    mean = format_ratio(statistics.geometric_mean(ratios))
    return f"### A first query takes {mean} the time with an empty disk cache\n\n{table}"


def _rate(address: str, clients: int, sql: Callable[[int], str]) -> float:
    """Returns the queries a second that some clients get through, on the same series each time."""
    deadline = time.perf_counter() + _SECONDS

    def ask(number: int) -> int:
        with flight.connect(address) as client:
            for count in itertools.count():
                if time.perf_counter() > deadline:
                    break
                _ask(client, sql(number * 1000 + count))
            return count

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(ask, range(clients))) / _SECONDS


def _dashboards(queries: list[Query], runs: int) -> str:
    mix = Mix(queries)
    [search] = (query for query in queries if query.name == "lookup-substring")
    hits = f"hits={search.tables()['hits'].resolve()}"
    command = servers.shearwater_command(_folder_of(mix.all[0]), "--table", hits)

    def sql(place: int) -> str:
        return mix.at(place).sql(place)

    def rates(clients: int) -> tuple[float, float]:
        with duel.connected(command) as (server, client):
            for query, turn in itertools.product(mix.all, range(4)):
                _ask(client, query.sql(turn))
                server.await_idle()
            before = _rate(server.address, clients, sql)
            server.await_idle()
            for turn in range(2):
                _ask(client, search.sql(turn))
            during = _rate(server.address, clients, sql)
            built = flight.Ticket(b"SELECT 1 FROM system.indexes WHERE table_name = 'hits'")
            if client.do_get(built).read_all().num_rows:
                raise ValueError("the index was finished before the dashboard was")
            return before, during

    rows = []
    for clients in (1, 16):
        turns = [rates(clients) for _ in range(runs)]
        before, during = map(statistics.median, zip(*turns, strict=True))
        numbers = map(format_number, (before, during))
        rows.append([str(clients), *numbers, format_ratio(during / before)])
    header = ["clients", "queries a second", "while an index is built", "rate"]
    return f"### A dashboard beside background work\n\n{format_table(header, rows)}"
