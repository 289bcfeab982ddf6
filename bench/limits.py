"""Pushes a server with little memory, many workers and rude clients, and reports what it held.

Each trial checks its answers. One that fails is reported with its error, and the rest go on.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import flight

from bench import limits_data, servers
from bench.answers import Answer
from bench.queries import all_queries
from bench.report import format_number, format_table

GROUP = "limits"

_THREADS = (2, 8, 32)
_USERS = {"rude": "swt_rude", "polite": "swt_polite"}
_UNCACHED = ("--cache-size", "0")


@dataclass(frozen=True)
class Target:
    """A running server, with a client for each of _USERS."""

    server: servers.Server
    clients: dict[str, flight.FlightClient]

    def open(self, sql: str, user: str = "rude") -> flight.FlightStreamReader:
        """Starts a query, and reads none of it."""
        return self.clients[user].do_get(flight.Ticket(sql.encode()), _as(user))

    def rows(self, sql: str, user: str = "rude") -> list[tuple[Any, ...]]:
        """Runs a statement that has a small result, or none."""
        return [tuple(row.values()) for row in self.open(sql, user).read_all().to_pylist()]

    def upload(self, table: str, schema: pa.Schema) -> flight.FlightStreamWriter:
        """Starts an upload on a connection of its own."""
        path = flight.FlightDescriptor.for_path(table)
        return _connect(self.server).do_put(path, schema, _as("rude"))[0]


@dataclass(frozen=True)
class Trial:
    """What clients do to a server of a folder, which is empty and writable if it is None."""

    name: str
    mebibytes: int
    threads: int
    folder: Callable[[], Path] | None
    act: Callable[[Target], str | None]
    options: Sequence[str] = ()


def run(root: Path, _scale: float, _runs: int | None) -> str:
    """Returns each trial's time and peak memory, in Markdown."""
    return report(trials(root))


def report(chosen: Sequence[Trial]) -> str:
    """Runs some trials."""
    header = ["trial", "threads", "limit, MiB", "peak, MiB", "seconds", "outcome"]
    return "### Limits\n\n" + format_table(header, map(_row, chosen))


def _row(trial: Trial) -> list[str]:
    with _serving(trial) as target:
        start = time.perf_counter()
        try:
            outcome = trial.act(target) or "right"
        except (ValueError, pa.ArrowException, adbc.Error) as error:
            outcome = f"**failed:** {str(error)[:150]}"
        seconds, peak = time.perf_counter() - start, target.server.peak_memory() >> 20
    figures = (trial.threads, trial.mebibytes, peak)
    return [trial.name, *map(str, figures), format_number(seconds), outcome]


def _as(user: str) -> flight.FlightCallOptions:
    return flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {_USERS[user]}".encode())])


def _connect(server: servers.Server) -> flight.FlightClient:
    return flight.connect(server.address, generic_options=[("grpc.use_local_subchannel_pool", 1)])


@contextmanager
def _serving(trial: Trial) -> Iterator[Target]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        config, empty = Path(scratch, "config.yaml"), Path(scratch, "tables")
        empty.mkdir()
        tokens = {
            user: {"hash": f"sha256:{sha256(token.encode()).hexdigest()}", "roles": ["all"]}
            for user, token in _USERS.items()
        }
        roles = {"all": {"*": {"access": "write"}}}
        config.write_text(json.dumps({"roles": roles, "tokens": tokens}))
        command = servers.shearwater_command(
            trial.folder() if trial.folder else empty,
            *("--config", config, "--memory-limit", f"{trial.mebibytes}MiB"),
            *("--threads", str(trial.threads), *trial.options),
            *(() if trial.folder else ("--writable",)),
        )
        server = stack.enter_context(servers.running(command))
        yield Target(server, {user: stack.enter_context(_connect(server)) for user in _USERS})


def _expect(got: object, wanted: object) -> None:
    if got != wanted:
        raise ValueError(f"got {got}, not {wanted}")


def _at_once(clients: int, act: Callable[[int], object]) -> None:
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(act, range(clients)))


def _count(reader: flight.FlightStreamReader) -> int:
    return sum(chunk.data.num_rows for chunk in reader)


def _gives(sql: str, *wanted: object) -> Callable[[Target], None]:
    return lambda target: _expect(target.rows(sql), [wanted])


def _streams(sql: str, rows: int) -> Callable[[Target], None]:
    return lambda target: _expect(_count(target.open(sql)), rows)


def _in_lists(target: Target) -> None:
    def ask(client: int) -> None:
        ids = ", ".join(str(7 * i + client) for i in range(100_000))
        for _ in range(3):
            _gives(f"SELECT count(*) FROM numbers WHERE id IN ({ids})", 100_000)(target)

    _at_once(16, ask)


def _uploads(batch_mebibytes: int) -> Callable[[Target], None]:
    rows = batch_mebibytes << 17
    batch = pa.record_batch({"x": pc.random(rows)})

    def act(target: Target) -> None:
        def send(client: int) -> None:
            with target.upload(f"t{client % 6}", batch.schema) as writer:
                for _ in range(30 // batch_mebibytes):
                    writer.write_batch(batch)

        _at_once(60, send)
        _gives("SELECT count(x) FROM t0", 10 * (30 << 17))(target)

    return act


def _slowest_insert(target: Target) -> str:
    times = []
    for i in range(20):
        start = time.perf_counter()
        target.rows(f"INSERT INTO log VALUES ({i})", "polite")
        times.append(time.perf_counter() - start)
        time.sleep(0.05)
    return f"another user's INSERT took at most {format_number(max(times) * 1000)} ms"


def _unread_cursors(count: int, order: str) -> Callable[[Target], str]:
    rows = 3_000_000

    def act(target: Target) -> str:
        target.rows("CREATE TABLE log (x int)")
        series = f"generate_series(1, {rows}) g(i)"
        target.rows(f"CREATE TABLE t AS SELECT i, md5(i::text) AS s FROM {series}")
        cursors = [target.open(f"SELECT * FROM t {order}") for _ in range(count)]
        outcome = _slowest_insert(target)
        _expect(_count(target.open("SELECT * FROM t ORDER BY s", "polite")), rows)
        _expect([_count(cursor) for cursor in cursors], [rows] * count)
        return outcome

    return act


def _idle_uploads(target: Target) -> str:
    target.rows("CREATE TABLE log (x int)")
    batch = pa.record_batch({"s": [f"{i:0200}" for i in range(100_000)]})
    writers = []
    for i in range(40):
        writers.append(target.upload(f"t{i}", batch.schema))
        writers[-1].write_batch(batch)
    outcome = _slowest_insert(target)
    for i, writer in enumerate(writers):
        writer.close()
        _gives(f"SELECT count(s) FROM t{i}", batch.num_rows)(target)
    return outcome


def _auto_endpoints(target: Target) -> None:
    header = "adbc.flight.sql.rpc.call_header."
    options = {f"{header}endpoints": "auto", f"{header}authorization": f"Bearer {_USERS['rude']}"}
    with (
        adbc.connect(target.server.address, options, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        cursor.execute("SELECT * FROM numbers")
        _expect(sum(batch.num_rows for batch in cursor.fetch_record_batch()), limits_data.NUMBERS)


def _each_table(target: Target) -> None:
    for table in [*range(limits_data.TABLES)] * 2:
        _gives(f"SELECT count(c1) FROM t{table} WHERE c1 % 2 = 0", limits_data.GROUPS // 2)(target)


def _small_inserts(count: int) -> Callable[[Target], str]:
    def act(target: Target) -> str:
        target.rows("CREATE TABLE t (id int, note text)")
        cpu = []
        for i in range(count):
            if i % (count // 6) == 0:
                cpu.append(target.server.cpu_ms())
            target.rows(f"INSERT INTO t VALUES ({i}, 'row {i}')")
        cpu.append(target.server.cpu_ms())
        _gives("SELECT count(DISTINCT note) FROM t", count)(target)
        target.rows("DELETE FROM t WHERE id % 2 = 0")
        target.rows("CALL optimize('t')")
        _gives("SELECT count(DISTINCT note) FROM t", count // 2)(target)
        first, last = (format_number((cpu[i + 1] - cpu[i]) / (count // 6)) for i in (0, 5))
        return f"{first} ms of CPU each in the first sixth, and {last} in the last"

    return act


def _long_log(target: Target) -> str:
    times = []
    for day in range(5):
        start = time.perf_counter()
        target.rows("SHOW TABLES")
        _gives(f"SELECT count(id) FROM events WHERE id = {day}", 1)(target)
        times.append(time.perf_counter() - start)
    first, later = format_number(times[0]), format_number(statistics.median(times[1:]) * 1000)
    return f"{first} s at first, and then {later} ms"


def _cost_a_value(target: Target) -> str:
    def nanoseconds(table: str) -> float:
        before = target.server.cpu_ms()
        _count(target.open(f"SELECT * FROM {table}"))
        return (target.server.cpu_ms() - before) * 1e6 / limits_data.VALUES

    narrow, wide = (min(nanoseconds(f"c{columns}") for _ in range(3)) for columns in (50, 5000))
    return f"{format_number(wide)} ns of CPU a value, and {format_number(narrow)} for 50 columns"


def _suite(root: Path, group: str, scale: int, mebibytes: int) -> Iterator[Trial]:
    queries = [query for query in all_queries(root, scale) if query.group == group]
    answers: dict[str, Answer] = {}

    def folder() -> Path:
        return next(iter(queries[0].tables().values())).parent

    def act(target: Target) -> None:
        for query in queries:
            got = Answer.of(target.open(query.sql(0)).read_all(), ordered=False)
            if difference := got.difference(answers.setdefault(query.name, got)):
                raise ValueError(f"{query.name} gives {difference}")

    name = f"{group} at scale {scale}"
    yield Trial(f"{name}, for its answers", 8192, 2, folder, act)
    for threads in _THREADS:
        yield Trial(name, mebibytes, threads, folder, act)


def _windows(folder: Callable[[], Path]) -> Iterator[Trial]:
    rows = limits_data.NUMBERS
    for call, wanted in {
        "sum(1) OVER (ORDER BY n, id)": rows,
        "lag(id) OVER (ORDER BY id DESC)": rows - 1,
        "row_number() OVER (PARTITION BY id < 10 ORDER BY n)": rows - 10,
        "rank() OVER (ORDER BY id % 2)": rows // 2 + 1,
        "count(*) OVER (ORDER BY id RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING)": 11,
        "first_value(id) OVER (PARTITION BY id % 2 ORDER BY id)": 1,
    }.items():
        sql = f"SELECT max(x) FROM (SELECT {call} AS x FROM numbers) q"
        yield Trial(f"`{call}`, 20M rows", 256, 8, folder, _gives(sql, wanted))
    sql = """SELECT max(x) FROM (SELECT sum(1) OVER (ORDER BY n, id, i) AS x
        FROM numbers, generate_series(1, 5) g(i)) q"""
    yield Trial("A running sum over 100M rows", 512, 2, folder, _gives(sql, 5 * rows))
    sql = "SELECT median(id) FROM numbers, generate_series(1, 5) g(i)"
    yield Trial("`median` of 100M rows", 256, 8, folder, _gives(sql, (rows - 1) / 2))
    sql = """SELECT sum(cardinality(l)) FROM
        (SELECT array_agg(id) AS l FROM numbers GROUP BY id % 100000) q"""
    yield Trial("`array_agg` of 20M rows in 100,000 groups", 256, 8, folder, _gives(sql, rows))


def trials(root: Path) -> list[Trial]:
    """Returns all the trials. Each makes its tables when it runs, unless they are there."""
    data = limits_data.Folders(root)
    pairs = " OR ".join(f"(id = {i} AND n = {limits_data.n_of(i)})" for i in range(0, 10**7, 20000))
    pairs = f"SELECT count(*) FROM numbers WHERE {pairs}"
    lists = _streams("SELECT * FROM embeddings", limits_data.EMBEDDINGS)
    wide_sort = _streams("SELECT * FROM documents ORDER BY n", limits_data.DOCUMENTS)
    return [
        Trial("16 clients with `IN` lists of 100,000", 256, 2, data.numbers, _in_lists),
        Trial("60 uploads of 30 MiB, in batches of 1 MiB", 256, 2, None, _uploads(1)),
        Trial("60 uploads of 30 MiB, in one batch", 256, 2, None, _uploads(30)),
        *(Trial("`SELECT *` of 1,536-float lists", 1024, n, data.wide, lists) for n in _THREADS),
        Trial("500 ORed pairs", 1024, 32, data.numbers, _gives(pairs, 500)),
        Trial("A sort of 2 KB rows", 256, 8, data.wide, wide_sort),
        *_windows(data.numbers),
        Trial("100 unread scans", 1024, 32, None, _unread_cursors(100, "")),
        Trial("10 unread sorts", 1024, 32, None, _unread_cursors(10, "ORDER BY s")),
        Trial("40 idle uploads", 512, 2, None, _idle_uploads),
        Trial("ADBC with `endpoints=auto`, 4 slots", 256, 2, data.numbers, _auto_endpoints),
        Trial("Seven tables of 16,000 row groups", 256, 2, data.row_groups, _each_table),
        Trial("12,000 small INSERTs, DELETE and `optimize`", 128, 2, None, _small_inserts(12000)),
        Trial("A Delta log of 200,000 files", 256, 2, data.long_log, _long_log),
        Trial("`SELECT *` of 5,000 columns", 4096, 2, data.columns, _cost_a_value, _UNCACHED),
        *_suite(root, "weblog", 1, 384),
        *_suite(root, "tpch", 10, 1024),
    ]
