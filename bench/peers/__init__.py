"""ClickHouse, DuckDB, DataFusion and Polars, each behind the thinnest Flight server that fits.

A peer is a module here. Its `open_parquet` returns a function that runs SQL on the given tables.
A peer with a format of its own also has `load`, which copies the tables to it, and `open_copy`.
Each is imported only by its own process, so that peak memory is that peer's alone.
"""

import os
from collections.abc import Callable
from urllib.parse import urlsplit

import pyarrow as pa

Execute = Callable[[str], pa.RecordBatchReader]

PEERS = {
    "duckdb": "duckdb",
    "clickhouse": "chdb-core",
    "datafusion": "datafusion",
    "polars": "polars",
}
"""The package that has each peer's engine."""

LOADED = {"duckdb-loaded": "duckdb", "clickhouse-loaded": "clickhouse"}
"""The names under which peers run on copies in their own formats."""

MANY_CLIENTS = "BENCH_MANY_CLIENTS"
"""Set this variable if queries overlap."""

KEEPS_DATA = "BENCH_KEEPS_DATA"
"""Set this variable for peers to cache what they read from S3, if they can."""

MEMORY_MIB = "BENCH_MEMORY_MIB"
"""Set this variable to limit the memory of the peers that have a setting for it."""

PARTITION_KEY = "part"
PARTITIONED = ("many", "visits")
"""The tables whose folders are named for a value of PARTITION_KEY."""


def memory_limit() -> int | None:
    """Returns the bytes to which a peer is to keep, if any."""
    return int(os.environ[MEMORY_MIB]) << 20 if MEMORY_MIB in os.environ else None


def is_folder(path: str) -> bool:
    """Whether a table is a folder of files."""
    return not path.endswith(".parquet")


def files_pattern(name: str, path: str) -> str:
    """Returns a glob that matches a table's files."""
    if name in PARTITIONED:
        return f"{path}/*/*.parquet"
    return f"{path}/*.parquet" if is_folder(path) else path


def bucket_of(tables: dict[str, str]) -> str:
    """Names the bucket that holds the tables, if they are on S3."""
    return urlsplit(next(iter(tables.values()))).netloc


def s3_options() -> dict[str, str]:
    """Returns the endpoint, region, key and secret with which to reach S3."""
    names = ("ENDPOINT_URL", "REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY")
    return {name.lower(): os.environ[f"AWS_{name}"] for name in names}
