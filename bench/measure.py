"""Times one query on freshly started servers, turn by turn."""

import json
import math
import random
import re
import statistics
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import pyarrow as pa
from pyarrow import flight

from bench import servers, ties
from bench.answers import Answer, Row
from bench.peers import LOADED
from bench.queries import Query
from bench.s3 import S3

MODES = {"uncached": ("--cache-size", "0"), "default": ()}
"""The ways in which Shearwater runs, and the options for each."""

COMPARISONS = (*MODES, "loaded")
"""Each mode against the peers on Parquet, and the default against those on their own copies."""

S3_LATENCY_MS = 30

_EARLIER_TURNS = 3
_CALL = flight.FlightCallOptions(timeout=300)

# A peer is stopped if the machine has less than _LEAST_MEMORY left, or if a turn takes it
# _PATIENCE_MS more than _PATIENCE times what it took the first peer.
_LEAST_MEMORY = 2**30
_PATIENCE, _PATIENCE_MS = 10, 15_000

# A peer takes no more turns once its best, of two or more, is over _LONG_MS and is _OUTRUN times
# another peer's worst. It cannot be the fastest, and would take up most of the run.
_OUTRUN, _LONG_MS = 1.5, 1000


@dataclass
class Outcome:
    """How one engine, a peer or one of MODES, did on one query."""

    first_ms: float | None = None
    runs_ms: list[float] = field(default_factory=list)
    peak_memory: int | None = None
    unasked_cpu_ms: float = 0
    """What the engine used between calls, as for warming a cache or freeing memory."""
    bytes_read: int | None = None
    """Only Shearwater reports it; this is for the last turn."""
    requests: list[int] = field(default_factory=list)
    """What each timed turn asked of S3, if the tables are there."""
    failure: str | None = None
    """An error or a wrong answer in any turn. It voids all of the engine's times."""

    @property
    def median_ms(self) -> float | None:
        """The median of the turns after the first."""
        return None if self.failure else statistics.median(self.runs_ms)

    @property
    def turns_ms(self) -> list[float]:
        """The times of all turns so far."""
        return [] if self.first_ms is None else [self.first_ms, *self.runs_ms]


@dataclass(frozen=True)
class Result:
    """How every engine did on one query."""

    group: str
    query: str
    first_sql: str
    outcomes: dict[str, Outcome]

    @property
    def comparisons(self) -> list[str]:
        """Those of COMPARISONS for which both sides ran."""
        return [c for c in COMPARISONS if _our_mode(c) in self.outcomes and self._rivals(c)]

    def ratio(self, comparison: str) -> float | None:
        """Returns the fastest rival's median divided by ours, if both exist."""
        ours = self.outcomes[_our_mode(comparison)].median_ms
        fastest = min(filter(None, (o.median_ms for o in self._rivals(comparison))), default=None)
        return fastest / ours if fastest and ours else None

    def _rivals(self, comparison: str) -> list[Outcome]:
        peers = (name for name in self.outcomes if name not in MODES)
        return [self.outcomes[p] for p in peers if (p in LOADED) == (comparison == "loaded")]


def _our_mode(comparison: str) -> str:
    return comparison if comparison in MODES else "default"


@dataclass(frozen=True)
class _Engine:
    name: str
    server: servers.Server
    client: flight.FlightClient
    outcome: Outcome

    def fetch(self, sql: str) -> tuple[pa.Table, float]:
        ticket = flight.Ticket(sql.encode())
        start = time.perf_counter()
        result = self.client.do_get(ticket, _CALL).read_all()
        return result, (time.perf_counter() - start) * 1000

    def fail(self, reason: str) -> None:
        """Voids the engine's times, and frees the cores and memory that it may still be using."""
        self.outcome.failure = self.outcome.failure or reason
        self.server.kill()


@dataclass
class _Reference:
    """The answer with which the others of a turn are compared."""

    engine: _Engine
    sql: str
    answer: Answer

    @cached_property
    def tied_runs(self) -> list[list[Row]]:
        def fetch(sql: str) -> Answer:
            return Answer.of(self.engine.fetch(sql)[0], ordered=True)

        with suppress(pa.ArrowException):  # The query does not end in ORDER BY.
            return ties.tied_runs(self.sql, self.answer.shape[1], fetch)
        return []

    def difference(self, answer: Answer, *, ordered: bool) -> str | None:
        difference = answer.difference(self.answer)
        may_tie = difference and ordered and answer.shape == self.answer.shape
        return None if may_tie and ties.allows(self.tied_runs, answer.rows) else difference


@dataclass(frozen=True)
class Conditions:
    """Where the tables are, and how Shearwater is started."""

    s3: S3 | None = None
    options: Sequence[str | Path] = ()
    """Given to Shearwater in each mode."""
    restarts: bool = False
    """Whether an earlier server has run the query, with other literals and the same options."""


def measure(
    query: Query,
    peers: Sequence[str],
    modes: Sequence[str],
    runs: int,
    conditions: Conditions = Conditions(),
) -> Result:
    """Runs a first turn and then `runs` more, on servers started for this query alone."""
    s3 = conditions.s3
    tables, directory = _place(query.tables(), s3)
    commands = {peer: servers.peer_command(peer, tables) for peer in peers}
    for mode in modes:
        commands[mode] = servers.shearwater_command(directory, *MODES[mode], *conditions.options)
    if conditions.restarts and "default" in modes:
        _run_earlier(commands["default"], query, range(runs + 1, runs + 1 + _EARLIER_TURNS))
    outcomes = {name: Outcome() for name in commands}
    with ExitStack() as stack:
        engines = []
        with ThreadPoolExecutor(len(commands)) as pool:
            starts = [
                pool.submit(stack.enter_context, servers.running(c)) for c in commands.values()
            ]
        for name, start in zip(commands, starts, strict=True):
            try:
                server = start.result()
            except (OSError, servers.StartError) as error:
                outcomes[name].failure = f"did not start: {error}"
                continue
            client = stack.enter_context(flight.connect(server.address))
            engines.append(_Engine(name, server, client, outcomes[name]))
            _connect(client)
        for turn in range(runs + 1):
            _take_turn(query, turn, [e for e in engines if not _is_outrun(e, engines)], s3)
            engines = [engine for engine in engines if not engine.outcome.failure]
        for engine in engines:
            _record_footprint(engine, query.sql(runs))
    return Result(query.group, query.name, query.sql(0), outcomes)


def _run_earlier(command: servers.Command, query: Query, turns: range) -> None:
    """Runs some turns on a server that is then killed, once its background work has ended."""
    with servers.running(command) as server, flight.connect(server.address) as client:
        for turn in turns:
            client.do_get(flight.Ticket(query.sql(turn).encode()), _CALL).read_all()
            # It uses no CPU while it waits for S3.
            server.await_idle(quiet_ms=4 * S3_LATENCY_MS)


def _place(paths: dict[str, Path], s3: S3 | None) -> tuple[Mapping[str, str | Path], str | Path]:
    """Returns where the tables are served from, and the folder that holds them."""
    [folder] = {path.parent for path in paths.values()}
    if not s3:
        return paths, folder
    urls = {name: _upload_once(s3, path) for name, path in paths.items()}
    return urls, f"s3://{s3.bucket}/{folder.name}"


@cache
def _upload_once(s3: S3, path: Path) -> str:
    return s3.upload(path, f"{path.parent.name}/{path.name}")


def _connect(client: flight.FlightClient) -> None:
    """Opens the connection, so that the first query is not charged for it."""
    with suppress(NotImplementedError):
        client.list_actions(_CALL)


def _is_outrun(engine: _Engine, engines: list[_Engine]) -> bool:
    """The first peer never is: its answers are the reference."""
    if engine.name in MODES or engine is engines[0] or not engine.outcome.runs_ms:
        return False
    peers = (e for e in engines if e.name not in MODES)
    rivals = (peer for peer in peers if (peer.name in LOADED) == (engine.name in LOADED))
    least_worst = min(max(rival.outcome.runs_ms) for rival in rivals)
    return min(engine.outcome.turns_ms) > max(_LONG_MS, _OUTRUN * least_worst)


@contextmanager
def _watching(engine: _Engine, known_ms: list[float]) -> Iterator[None]:
    """Fails a peer that hangs, or is about to take the machine's last memory."""
    allowed_s = (_PATIENCE_MS + _PATIENCE * known_ms[0]) / 1000 if known_ms else math.inf
    deadline, done = time.monotonic() + allowed_s, threading.Event()

    def watch() -> None:
        while engine.name not in MODES and not done.wait(0.2):
            if time.monotonic() > deadline:
                engine.fail(f"stopped after {allowed_s:.0f} s")
            elif servers.available_memory() < _LEAST_MEMORY:
                engine.fail("stopped with the machine out of memory")

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _take_turn(query: Query, turn: int, engines: list[_Engine], s3: S3 | None) -> None:
    sql = query.sql(turn)
    answers: dict[str, Answer] = {}
    times: dict[str, float] = {}
    # Shuffled, so that no engine always runs in the wake of the same other. The first turn starts
    # with the first peer, whose time tells how long to wait for the others.
    for engine in random.Random(turn).sample(engines, len(engines)) if turn else engines:
        if s3:
            s3.reset(latency_ms=S3_LATENCY_MS)
        try:
            with _watching(engine, [*engines[0].outcome.turns_ms, *times.values()]):
                result, times[engine.name] = engine.fetch(sql)
        except (pa.ArrowException, OSError) as error:
            engine.fail(_summarise(error))
            continue
        # What an engine does between calls must not slow the next one down.
        engine.outcome.unasked_cpu_ms += engine.server.await_idle()
        if s3 and turn > 0:
            engine.outcome.requests.append(s3.counts()["requests"])
        answers[engine.name] = Answer.of(result, ordered=query.ordered)
        del result

    answered = [engine for engine in engines if engine.name in answers]
    # The first peer's answer is the reference; without one, no time of ours is known to be right.
    peers = (engine for engine in answered if engine.name not in MODES)
    reference = next((_Reference(peer, sql, answers[peer.name]) for peer in peers), None)
    for engine in answered:
        if reference is None:
            engine.outcome.failure = "no peer gave an answer to compare with"
        elif difference := reference.difference(answers[engine.name], ordered=query.ordered):
            engine.fail(f"differs from {reference.engine.name} in turn {turn}: {difference}")
        elif turn == 0:
            engine.outcome.first_ms = times[engine.name]
        else:
            engine.outcome.runs_ms.append(times[engine.name])


def _record_footprint(engine: _Engine, sql: str) -> None:
    engine.outcome.peak_memory = engine.server.peak_memory()
    if engine.name not in MODES:
        return
    try:
        engine.outcome.bytes_read = bytes_read(engine.client, sql)
    except (pa.ArrowException, OSError) as error:
        engine.outcome.failure = f"EXPLAIN: {_summarise(error)}"


def medians_ms(sql: str, clients: Sequence[flight.FlightClient], runs: int) -> list[float]:
    """Times one query on each client, in shuffled turns."""
    ticket = flight.Ticket(sql.encode())
    turns: list[tuple[flight.FlightClient, list[float]]] = [(client, []) for client in clients]
    for turn in range(runs):
        for client, times in random.Random(turn).sample(turns, len(turns)):
            start = time.perf_counter()
            client.do_get(ticket, _CALL).read_all()
            times.append((time.perf_counter() - start) * 1000)
    return [statistics.median(times) for _, times in turns]


def bytes_read(client: flight.FlightClient, sql: str) -> int:
    """Runs a query on Shearwater, and returns how much of its files it read."""
    ticket = flight.Ticket(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}".encode())
    scans = json.loads(client.do_get(ticket, _CALL).read_all()[0][0].as_py())["scans"]
    return sum(scan["bytes"]["read"] for scan in scans)


def _summarise(error: Exception) -> str:
    """Drops the traceback and gRPC context that pyarrow appends to a message."""
    return re.split(r"\n|\. Detail:|\. gRPC client debug", str(error))[0]
