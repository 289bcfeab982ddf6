"""DuckDB, DataFusion and Polars, each behind the thinnest Flight server that fits.

`python -m bench.peers PEER NAME=PATH...` serves one of them on a free loopback port and prints the
address. A ticket is SQL text. Each peer is imported only by its own process, so that peak memory
is that peer's alone.
"""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import flight

Execute = Callable[[str], pa.RecordBatchReader]

MANY_CLIENTS = "BENCH_MANY_CLIENTS"
"""Set this variable if queries overlap."""

_PARTITION_KEY = "part"  # Of the one table that is a folder.


def _is_folder(path: str) -> bool:
    return not path.endswith(".parquet")


def _bucket(tables: dict[str, str]) -> str:
    """Names the bucket that holds the tables, if they are on S3."""
    return urlsplit(next(iter(tables.values()))).netloc


def _s3_options() -> dict[str, str]:
    names = ("ENDPOINT_URL", "REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY")
    return {name.lower(): os.environ[f"AWS_{name}"] for name in names}


def _open_duckdb(tables: dict[str, str]) -> Execute:
    import duckdb

    db = duckdb.connect()
    db.execute("SET GLOBAL parquet_metadata_cache = true")
    db.execute("SET validate_external_file_cache = 'NO_VALIDATION'")
    db.execute("SET preserve_insertion_order = false")
    # As the oracle it must mean by a query what PostgreSQL does.
    db.execute("SET GLOBAL integer_division = true")
    db.execute("SET GLOBAL default_null_order = 'nulls_last_on_asc_first_on_desc'")
    if _bucket(tables):
        [httpfs] = Path(os.environ["DUCKDB_WITH_HTTPFS"]).rglob("httpfs.duckdb_extension")
        db.execute("SET autoinstall_known_extensions = false")
        db.load_extension(str(httpfs))
        endpoint, region, key, secret = _s3_options().values()
        db.execute(
            f"CREATE SECRET (TYPE s3, ENDPOINT '{urlsplit(endpoint).netloc}', REGION '{region}', "
            f"KEY_ID '{key}', SECRET '{secret}', URL_STYLE 'path', USE_SSL false)"
        )
        # Like Shearwater's uncached mode, it keeps metadata and no data.
        db.execute("SET enable_http_metadata_cache = true")
        db.execute("SET enable_external_file_cache = false")
        # Each of its threads waits for one request at a time.
        db.execute("SET threads = 16")
    # A connection runs one query at a time.
    many = MANY_CLIENTS in os.environ
    idle = [db, *(db.cursor() for _ in range(64 if many else 0))]
    for name, path in tables.items():
        # Naming the files spares it a listing in every query.
        pattern = f"{path}/*/*.parquet" if _is_folder(path) else path
        files = sorted(file for (file,) in db.execute("FROM glob(?)", [pattern]).fetchall())
        for connection in idle:
            connection.execute(f"SET VARIABLE {name}_files = ?", [files])
        db.execute(
            f"CREATE VIEW {name} AS FROM "
            f"read_parquet(getvariable('{name}_files'), hive_partitioning = {_is_folder(path)})"
        )

    def execute_beside_others(sql: str) -> pa.RecordBatchReader:
        connection = idle.pop()
        try:
            return connection.sql(sql).to_arrow_table().to_reader()
        finally:
            idle.append(connection)

    if many:
        return execute_beside_others
    return lambda sql: db.sql(sql).to_arrow_reader(batch_size=65_536)


def _open_datafusion(tables: dict[str, str]) -> Execute:
    import datafusion

    settings = {
        "datafusion.execution.parquet.pushdown_filters": "true",
        "datafusion.execution.parquet.reorder_filters": "true",
        "datafusion.execution.batch_size": "65536",
        # A batch of string views would carry whole pages over the wire, filtered rows and all.
        "datafusion.optimizer.expand_views_at_output": "true",
    }
    if bucket := _bucket(tables):
        # A pushed-down filter costs one round trip for its columns, and one for the rest.
        settings["datafusion.execution.parquet.pushdown_filters"] = "false"
        settings["datafusion.execution.target_partitions"] = "16"
    context = datafusion.SessionContext(datafusion.SessionConfig(settings))
    if bucket:
        endpoint, region, key, secret = _s3_options().values()
        store = datafusion.object_store.AmazonS3(
            bucket, region, key, secret, endpoint=endpoint, allow_http=True
        )
        context.register_object_store("s3://", store, bucket)
    for kind in ("file_statistics", "list_files", "metadata"):
        context.sql(f"SET datafusion.runtime.{kind}_cache_limit = '1G'")
    for name, path in tables.items():
        keys = [(_PARTITION_KEY, pa.int64())] if _is_folder(path) else None
        context.register_parquet(name, f"{path}/" if keys else path, table_partition_cols=keys)

    def execute(sql: str) -> pa.RecordBatchReader:
        # Unlike the frame's own Arrow stream, execute_stream runs its partitions in parallel.
        frame = context.sql(sql)
        batches = (batch.to_pyarrow() for batch in frame.execute_stream())
        if (first := next(batches, None)) is None:
            return frame.schema().empty_table().to_reader()
        # The frame's schema is the one from before the views were expanded.
        return pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))

    return execute


def _open_polars(tables: dict[str, str]) -> Execute:
    import polars as pl

    options = None
    if _bucket(tables):
        options = {f"aws_{name}": value for name, value in _s3_options().items()}
        options["aws_allow_http"] = "true"
    frames = {
        name: pl.scan_parquet(
            f"{path}/" if _is_folder(path) else path,
            storage_options=options,
            credential_provider=None,
        )
        for name, path in tables.items()
    }
    for frame in frames.values():
        frame.collect_schema()  # The frame keeps the listing and metadata that this resolves.
    context = pl.SQLContext(frames, eager=False)
    planning = threading.Lock()  # A context plans one query at a time.

    def execute(sql: str) -> pa.RecordBatchReader:
        with planning:
            frame = context.execute(sql)
        # No chunk_size: every slice of a string view would be sent with all of its parent's text.
        batches = frame.collect_batches(maintain_order="ORDER BY" in sql)
        return pa.RecordBatchReader.from_stream(batches)

    return execute


PEERS = {"duckdb": _open_duckdb, "datafusion": _open_datafusion, "polars": _open_polars}
"""By the name of the peer's package."""


class _Server(flight.FlightServerBase):  # type: ignore[misc]  # pyarrow is untyped.
    def __init__(self, peer: str, tables: dict[str, str]) -> None:
        super().__init__("grpc://127.0.0.1:0")
        importlib.import_module(peer)
        # Tables are opened once, by the first query, which is when Shearwater opens them too.
        self._open = cache(partial(PEERS[peer], tables))

    def do_get(self, _context: object, ticket: flight.Ticket) -> flight.RecordBatchStream:
        return flight.RecordBatchStream(self._open()(ticket.ticket.decode()))


def _serve(peer: str, *tables: str) -> None:
    if peer == "duckdb" and (older := os.environ.get("DUCKDB_WITH_HTTPFS")):
        sys.path.insert(0, older)
    server = _Server(peer, dict(table.split("=", 1) for table in tables))
    print(f"grpc://127.0.0.1:{server.port}", flush=True)
    server.serve()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
