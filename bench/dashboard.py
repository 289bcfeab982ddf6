"""Counts the queries that each engine answers for many clients at once."""

import itertools
import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
from pyarrow import flight

from bench import servers
from bench.answers import Answer
from bench.measure import MODES
from bench.peers import MANY_CLIENTS, PEERS
from bench.queries import Query, all_queries
from bench.report import format_number, format_ratio, format_table

GROUP = "dashboard"

_CLIENTS = 64
_SECONDS = 15
_ANALYTIC_SHARE = 0.1


@dataclass(frozen=True)
class _Load:
    """What one engine got through."""

    seconds: float
    latencies_ms: list[float]
    results: dict[int, pa.Table]
    """By the place of the query in the mix."""

    @property
    def rate(self) -> float:
        return len(self.latencies_ms) / self.seconds

    def percentile(self, percent: int) -> float:
        return statistics.quantiles(self.latencies_ms, n=100, method="inclusive")[percent - 1]


class Mix:
    """An endless series of queries, the same for every engine."""

    def __init__(self, queries: list[Query]) -> None:
        self.selective = [query for query in queries if query.group == "selective"]
        self.analytic = [query for query in queries if query.group == "analytic"]
        self.all = self.selective + self.analytic

    def at(self, place: int) -> Query:
        """Returns the query at a place in the series."""
        draw = random.Random(place)
        return draw.choice(self.analytic if draw.random() < _ANALYTIC_SHARE else self.selective)


def run(root: Path, scale: float, _runs: int | None) -> str:
    """Returns the report in Markdown. An error or a wrong answer is raised."""
    mix = Mix(all_queries(root, scale))
    tables = {name: path for query in mix.all for name, path in query.tables().items()}
    [directory] = {path.parent for path in tables.values()}
    commands = {peer: servers.peer_command(peer, tables) for peer in PEERS}
    commands |= {mode: servers.shearwater_command(directory, *MODES[mode]) for mode in MODES}
    with patch.dict(os.environ, {MANY_CLIENTS: "1"}):
        loads = {name: _load(command, mix) for name, command in commands.items()}

    best = max(PEERS, key=lambda peer: loads[peer].rate)
    for name, load in loads.items():
        _compare(name, load, loads[best], mix)
    rows = (
        [
            name,
            *map(format_number, (load.rate, load.percentile(50), load.percentile(99))),
            format_ratio(load.rate / loads[best].rate),
        ]
        for name, load in loads.items()
    )
    header = ["engine", "queries a second", "median ms", "p99 ms", "rate over the best peer's"]
    return f"### {_CLIENTS} clients\n\n{format_table(header, rows)}"


def _load(command: servers.Command, mix: Mix) -> _Load:
    places, latencies, results = itertools.count(), [], {}

    def ask_until(deadline: float, address: str) -> None:
        # Without its own pool, every client would share one connection.
        own = [("grpc.use_local_subchannel_pool", 1)]
        with flight.connect(address, generic_options=own) as client:
            while time.perf_counter() < deadline:
                place = next(places)
                ticket = flight.Ticket(mix.at(place).sql(place).encode())
                sent = time.perf_counter()
                results[place] = client.do_get(ticket).read_all()
                latencies.append((time.perf_counter() - sent) * 1000)

    with servers.running(command) as server, ThreadPoolExecutor(_CLIENTS) as clients:
        with flight.connect(server.address) as client:
            for query in mix.all:
                client.do_get(flight.Ticket(query.sql(0).encode())).read_all()
        start = time.perf_counter()
        list(clients.map(ask_until, [start + _SECONDS] * _CLIENTS, [server.address] * _CLIENTS))
        return _Load(time.perf_counter() - start, latencies, results)


def _compare(name: str, load: _Load, reference: _Load, mix: Mix) -> None:
    for place in load.results.keys() & reference.results.keys():
        query = mix.at(place)
        got, wanted = (
            Answer.of(x.results[place], ordered=query.ordered) for x in (load, reference)
        )
        if difference := got.difference(wanted):
            raise ValueError(f"{name} differs on {query.sql(place)}: {difference}")
