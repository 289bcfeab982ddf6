"""DuckDB as a peer, and as the oracle whose answers the others must match."""

import os
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pyarrow as pa

from bench.peers import (
    KEEPS_DATA,
    MANY_CLIENTS,
    PARTITIONED,
    Execute,
    bucket_of,
    files_pattern,
    memory_limit,
    s3_options,
)


def open_parquet(tables: dict[str, str]) -> Execute:
    """Opens the tables, whose paths may be URLs on S3."""
    db = _configured(duckdb.connect())
    db.execute("SET GLOBAL parquet_metadata_cache = true")
    db.execute("SET validate_external_file_cache = 'NO_VALIDATION'")
    if bucket_of(tables):
        _reach_s3(db)
    # A connection runs one query at a time.
    many = MANY_CLIENTS in os.environ
    idle = [db, *(db.cursor() for _ in range(64 if many else 0))]
    for name, path in tables.items():
        # Naming the files spares it a listing in every query.
        listing = db.execute("FROM glob(?)", [files_pattern(name, path)]).fetchall()
        for connection in idle:
            connection.execute(f"SET VARIABLE {name}_files = ?", [sorted(f for (f,) in listing)])
        db.execute(
            f"CREATE VIEW {name} AS FROM "
            f"read_parquet(getvariable('{name}_files'), hive_partitioning = {name in PARTITIONED})"
        )

    def execute_beside_others(sql: str) -> pa.RecordBatchReader:
        connection = idle.pop()
        try:
            return connection.sql(sql).to_arrow_table().to_reader()
        finally:
            idle.append(connection)

    return execute_beside_others if many else _streaming(db)


def load(tables: dict[str, str], copy: Path) -> None:
    """Copies the tables, in the order of their rows, to a new database file."""
    with duckdb.connect(copy) as db:
        for name, path in tables.items():
            db.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [files_pattern(name, path)])


def open_copy(copy: Path) -> Execute:
    """Opens what `load` wrote."""
    return _streaming(_configured(duckdb.connect(copy, read_only=True)))


def _configured(db: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    db.execute("SET preserve_insertion_order = false")
    if limit := memory_limit():
        db.execute(f"SET memory_limit = '{limit}B'")
        db.execute("SET temp_directory = ?", [f"{tempfile.gettempdir()}/duckdb-{os.getpid()}"])
    # As the oracle it must mean by a query what PostgreSQL does.
    db.execute("SET GLOBAL integer_division = true")
    db.execute("SET GLOBAL default_null_order = 'nulls_last_on_asc_first_on_desc'")
    return db


def _streaming(db: duckdb.DuckDBPyConnection) -> Execute:
    return lambda sql: db.sql(sql).to_arrow_reader(batch_size=65_536)


def _reach_s3(db: duckdb.DuckDBPyConnection) -> None:
    [httpfs] = Path(os.environ["DUCKDB_WITH_HTTPFS"]).rglob("httpfs.duckdb_extension")
    db.execute("SET autoinstall_known_extensions = false")
    db.load_extension(str(httpfs))
    endpoint, region, key, secret = s3_options().values()
    db.execute(
        f"CREATE SECRET (TYPE s3, ENDPOINT '{urlsplit(endpoint).netloc}', REGION '{region}', "
        f"KEY_ID '{key}', SECRET '{secret}', URL_STYLE 'path', USE_SSL false)"
    )
    # Like Shearwater's uncached mode, it keeps metadata and no data, unless caches are compared.
    db.execute("SET enable_http_metadata_cache = true")
    db.execute(f"SET enable_external_file_cache = {KEEPS_DATA in os.environ}")
    # Each of its threads waits for one request at a time.
    db.execute("SET threads = 16")
