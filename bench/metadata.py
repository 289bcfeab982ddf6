"""Times each metadata call of Flight SQL, against DuckDB's information_schema where that fits."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import flight

from bench import duel
from bench.cache import cached
from bench.report import format_number, format_ratio, format_table

GROUP = "metadata"

_TABLE_COUNTS = (10, 1000)
_COLUMNS = 20
_ONE = "t7"


def _field(number: int, value: str | bytes | bool) -> bytes:
    """Encodes a field of a protobuf message. None here needs a length of two bytes."""
    if isinstance(value, bool):
        return bytes([number << 3, value])
    data = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(data)]) + data


def _command(name: str, *fields: bytes) -> bytes:
    kind = f"type.googleapis.com/arrow.flight.protocol.sql.Command{name}"
    return _field(1, kind) + _field(2, b"".join(fields))


@dataclass(frozen=True)
class _Call:
    request: bytes | str | None
    """A command, a query, or None for ListFlights."""
    peer_sql: str | None = None
    rows: Callable[[int], int] | None = None
    """How many rows it gives for a number of tables, if that depends on them."""


def _calls() -> dict[str, _Call]:
    public, one, schemas = _field(2, "public"), _field(3, _ONE), _field(5, True)
    tables = "SELECT table_schema, table_name, table_type FROM information_schema.tables"
    columns = "SELECT table_name, column_name, data_type FROM information_schema.columns"
    of_all, of_one = " WHERE table_name LIKE 't%'", f" WHERE table_name = '{_ONE}'"
    schemata, keys = " FROM information_schema.schemata", "FROM information_schema.key_column_usage"
    return {
        "GetCatalogs": _Call(_command("GetCatalogs"), "SELECT DISTINCT catalog_name" + schemata),
        "GetDbSchemas": _Call(_command("GetDbSchemas"), "SELECT schema_name" + schemata),
        "GetTableTypes": _Call(_command("GetTableTypes")),
        "GetTables": _Call(_command("GetTables", public), tables, lambda n: n),
        "GetTables, one": _Call(_command("GetTables", one), tables + of_one, lambda _: 1),
        "GetTables with schemas": _Call(
            _command("GetTables", public, schemas), columns, lambda n: n
        ),
        "GetTables with schemas, one": _Call(
            _command("GetTables", one, schemas), columns + of_one, lambda _: 1
        ),
        **{
            name: _Call(_command(name, one), keys + of_one)
            for name in ("GetPrimaryKeys", "GetImportedKeys", "GetExportedKeys")
        },
        "GetCrossReference": _Call(_command("GetCrossReference", one, _field(6, "t8")), keys),
        "GetSqlInfo": _Call(_command("GetSqlInfo")),
        "GetXdbcTypeInfo": _Call(_command("GetXdbcTypeInfo"), "FROM duckdb_types()"),
        "ListFlights": _Call(None, columns, lambda n: n),
        "information_schema.tables": _Call(tables + of_all, tables + of_all, lambda n: n),
        "information_schema.columns": _Call(
            columns + of_all, columns + of_all, lambda n: n * _COLUMNS
        ),
        "information_schema.columns, one": _Call(
            columns + of_one, columns + of_one, lambda _: _COLUMNS
        ),
    }


def run(root: Path, _scale: float, runs: int | None) -> str:
    """Returns the times in Markdown. An error or a wrong number of rows is raised."""
    header, rows = ["call"], {name: [name] for name in _calls()}
    for count in _TABLE_COUNTS:
        header += [f"{count:,} tables: DuckDB ms", "uncached ms", "ratio"]
        folder = cached(root / f"tables-{count}", partial(_write, count))
        with (
            duel.connected(duel.duckdb(folder)) as (_, theirs),
            duel.connected(duel.uncached(folder)) as (_, ours),
        ):
            for name, call in _calls().items():
                found = _ask(ours, call.request)
                if call.rows and found != call.rows(count):
                    raise ValueError(f"{name} gives {found} rows for {count} tables")
                own = _median_ms(ours, call.request, runs or 9)
                duck = _median_ms(theirs, call.peer_sql, runs or 9) if call.peer_sql else None
                rows[name] += [*map(format_number, (duck, own)), format_ratio(duck and duck / own)]
    return f"### Metadata calls\n\n{format_table(header, rows.values())}"


def _write(count: int, folder: Path) -> None:
    folder.mkdir()
    kinds = [pa.int64(), pa.string(), pa.float64(), pa.timestamp("us")]
    for number in range(count):
        columns = {f"c{number}_{i}": pa.nulls(1, kinds[i % len(kinds)]) for i in range(_COLUMNS)}
        pq.write_table(pa.table(columns), folder / f"t{number}.parquet")


def _ask(client: flight.FlightClient, request: bytes | str | None) -> int:
    """Returns the number of rows. A command takes two calls, as it does from a driver."""
    if request is None:
        return sum(1 for _ in client.list_flights())
    if isinstance(request, str):
        return len(client.do_get(flight.Ticket(request.encode())).read_all())
    [endpoint] = client.get_flight_info(flight.FlightDescriptor.for_command(request)).endpoints
    return len(client.do_get(endpoint.ticket).read_all())


def _median_ms(client: flight.FlightClient, request: bytes | str | None, runs: int) -> float:
    """Leaves out a first turn, in which tables are opened."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        _ask(client, request)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times[1:])
