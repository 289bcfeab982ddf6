"""Simulates how much faster each query would be on 32 cores, and measures what real cores can show.

The simulation schedules the tasks that bench/trace records. It knows nothing of memory bandwidth,
locks or the garbage collector, so it is an upper bound.
"""

import heapq
import json
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pyarrow import flight

from bench import duel, servers
from bench.queries import Query, all_queries
from bench.report import format_number, format_ratio, format_table

GROUP = "speedup"

_WORKERS = 32
_SUITES = {"tpch": 10, "weblog": 1}


@dataclass(frozen=True)
class Task:
    """Work that one core does without waiting, once the tasks at the indexes `after` have ended."""

    name: str
    nanoseconds: int
    after: Sequence[int] | None


@dataclass(frozen=True)
class Simulation:
    """A query's time on one core and on many, and for how long each task's name left cores idle."""

    one_core_ms: float
    many_cores_ms: float
    idle_nanoseconds: Counter[str]

    @property
    def speedup(self) -> float:
        """Returns the ratio of the two times."""
        return self.one_core_ms / self.many_cores_ms


def simulate(tasks: Sequence[Task], cores: int) -> Simulation:
    """Starts each task as soon as it is ready and a core is free, the earliest recorded first."""
    waits_for = [len(set(task.after or ())) for task in tasks]
    followers: list[list[int]] = [[] for _ in tasks]
    for index, task in enumerate(tasks):
        for earlier in set(task.after or ()):
            followers[earlier].append(index)
    ready = [index for index, count in enumerate(waits_for) if not count]
    running: list[tuple[int, int]] = []
    idle: Counter[str] = Counter()
    now = 0
    while ready or running:
        while ready and len(running) < cores:
            index = heapq.heappop(ready)
            heapq.heappush(running, (now + tasks[index].nanoseconds, index))
        idle_cores = cores - len(running)
        end, index = heapq.heappop(running)
        idle[tasks[index].name] += (end - now) * idle_cores // cores
        now = end
        for follower in followers[index]:
            waits_for[follower] -= 1
            if not waits_for[follower]:
                heapq.heappush(ready, follower)
    return Simulation(sum(task.nanoseconds for task in tasks) / 1e6, now / 1e6, idle)


def run(root: Path, _scale: float, runs: int | None) -> str:
    """Returns the simulated speed-ups, and then the real ones, in Markdown."""
    suites = [
        [query for query in all_queries(root, scale) if query.group == group]
        for group, scale in _SUITES.items()
    ]
    found = {name: best for suite in suites for name, best in simulations(suite, runs or 3)}
    return f"{report(found)}\n\n{_on_real_cores(suites, runs or 3)}"


def _folder_of(queries: Sequence[Query]) -> Path:
    return next(iter(queries[0].tables().values())).parent


def simulations(queries: Sequence[Query], runs: int) -> Iterator[tuple[str, Simulation]]:
    """Yields each query's name with its quickest simulation, after a first run that is not used."""
    command = ["go", "run", "./bench/trace", str(_folder_of(queries).resolve()), str(_WORKERS)]
    sql = "".join(f"{json.dumps(query.sql(0))}\n" * (runs + 1) for query in queries)
    traces = subprocess.run(
        command, cwd=servers.REPOSITORY, input=sql, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()
    for i, query in enumerate(queries):
        own = traces[i * (runs + 1) :][1 : runs + 1]
        each = (simulate([Task(**task) for task in json.loads(line)], _WORKERS) for line in own)
        yield query.name, min(each, key=lambda simulation: simulation.many_cores_ms)


def report(found: dict[str, Simulation]) -> str:
    """Returns a table of simulations, under their geometric mean."""

    def row(name: str, simulation: Simulation) -> list[str]:
        [(part, nanoseconds)] = simulation.idle_nanoseconds.most_common(1)
        times = map(format_number, (simulation.one_core_ms, simulation.many_cores_ms))
        serial = f"`{part}`, {format_number(nanoseconds / 1e6)} ms"
        return [name, *times, format_ratio(simulation.speedup), serial]

    mean = statistics.geometric_mean(simulation.speedup for simulation in found.values())
    header = ["query", "1 core, ms", f"{_WORKERS} cores, ms", "speed-up", "longest serial part"]
    table = format_table(header, (row(*item) for item in found.items()))
    return f"### Simulated speed-up on {_WORKERS} cores: {format_ratio(mean)}\n\n{table}"


def _on_real_cores(suites: Sequence[Sequence[Query]], runs: int) -> str:
    rows = []
    for queries in suites:
        with ExitStack() as stack:
            command = duel.uncached(_folder_of(queries))
            sides = [
                stack.enter_context(duel.connected([*command, "--threads", str(threads)]))
                for threads in (1, 2, _WORKERS)
            ]
            costs = [_least_costs(query.sql(0), sides, runs) for query in queries]
        faster = statistics.geometric_mean(one[0] / two[0] for one, two, _ in costs)
        dearer = statistics.geometric_mean(many[1] / two[1] for _, two, many in costs)
        rows.append([queries[0].group, format_ratio(faster), format_ratio(dearer)])
    header = ["group", "speed of 2 threads over 1", f"CPU time of {_WORKERS} threads over 2"]
    return f"### On real cores\n\n{format_table(header, rows)}"


def _least_costs(
    sql: str, sides: Sequence[tuple[servers.Server, flight.FlightClient]], runs: int
) -> list[tuple[float, float]]:
    """Returns each server's least elapsed time and CPU time, in turns."""

    def once(server: servers.Server, client: flight.FlightClient) -> tuple[float, float]:
        start, cpu = time.perf_counter(), server.cpu_ms()
        client.do_get(flight.Ticket(sql.encode())).read_all()
        elapsed = time.perf_counter() - start
        server.await_idle()
        return elapsed, server.cpu_ms() - cpu

    turns = [[once(*side) for side in sides] for _ in range(runs)]
    return [(min(t for t, _ in own), min(c for _, c in own)) for own in zip(*turns, strict=True)]
