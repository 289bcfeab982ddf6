"""ClickHouse as a peer, embedded through chDB."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import chdb
import pyarrow as pa
import pyarrow.parquet as pq

from bench.peers import (
    MANY_CLIENTS,
    PARTITION_KEY,
    PARTITIONED,
    Execute,
    bucket_of,
    files_pattern,
    memory_limit,
    s3_options,
)

# These give a query its standard meaning.
_SETTINGS = {
    "join_use_nulls": 1,
    "group_by_use_nulls": 1,
    "cast_keep_nullable": 1,
    "allow_lossy_numeric_supertype": 1,
    "joined_subquery_requires_alias": 0,
    "union_default_mode": "'DISTINCT'",
    "intersect_default_mode": "'DISTINCT'",
    "except_default_mode": "'DISTINCT'",
    "session_timezone": "'UTC'",
    "input_format_parquet_local_time_as_utc": 0,
}

# Its functions of these names count bytes, fold only ASCII, or estimate.
_DIALECT = {
    r"\b(length|lower|upper|substring)\((?![^()]* FROM )": r"\1UTF8(",
    r"\bmedian\(": "quantileExactInclusive(0.5)(",
    r"\bpercentile_cont\(([\d.]+)\) WITHIN GROUP \(ORDER BY ": r"quantileExactInclusive(\1)(",
    r"\bregexp_replace\(": "replaceRegexpOne(",
    r"\bunnest\(": "arrayJoin(",
    r"::float8\b": "::Float64",
    # TPC-DS 49 needs names to ignore case, and 47 and 57 need columns to drop their qualifier.
    r"\bCATALOG\b": "catalog",
    r"\bv1\.(d_year|avg_monthly_sales|sum_sales)(?=\s*,)": r"v1.\1 AS \1",
}

# TPC-DS 36 and 66 sum a column again after an alias has hidden it. The setting that allows this
# would break the queries that order by such an alias.
_HIDDEN_COLUMN = re.compile(r"sum\((ss_net_profit|jan_sales)\) AS \1", re.IGNORECASE)

# The primary index of each copy: the order of its files, or for TPC-H the specification's key.
_SORT_KEYS = {
    "keys": "sorted_key",
    "orders": "#1",
    "events": "id",
    "many": f"{PARTITION_KEY}, id",
    "visits": f"{PARTITION_KEY}, seen",
    "hits": "site, day",
    "lineitem": "l_orderkey, l_linenumber",
}
_MAX_LOW_CARDINALITY = 10_000


def open_parquet(tables: dict[str, str]) -> Execute:
    """Opens the tables, whose paths may be URLs on S3."""
    db = _connect(":memory:")
    for name, path in tables.items():
        if bucket_of(tables):
            endpoint, _, key, secret = s3_options().values()
            url = files_pattern(name, path).replace("s3:/", endpoint, 1)
            db.query(f"CREATE VIEW {name} AS FROM s3('{url}', '{key}', '{secret}') SELECT *")
        else:
            db.query(f"CREATE TABLE {name} AS {_file(db, name, path)}")
    if MANY_CLIENTS not in os.environ:
        return lambda sql: _stream(db, _translate(sql))

    # A connection runs one query at a time.
    idle = [db, *(_connect(":memory:") for _ in range(64))]

    def execute_beside_others(sql: str) -> pa.RecordBatchReader:
        connection = idle.pop()
        try:
            return _stream(connection, _translate(sql)).read_all().to_reader()
        finally:
            idle.append(connection)

    return execute_beside_others


def load(tables: dict[str, str], copy: Path) -> None:
    """Copies the tables to MergeTree tables of one part each, in a new folder."""
    with _connect(str(copy)) as db:
        for name, path in tables.items():
            source = _file(db, name, path)
            columns = _describe(db, source)
            for column, kind in columns.items():
                if kind in ("String", "Nullable(String)") and _has_few_values(db, source, column):
                    columns[column] = f"LowCardinality({kind})"
            key = _SORT_KEYS.get(name, "#1").replace("#1", next(iter(columns)))
            db.query(
                f"CREATE TABLE {name} ({_structure(columns)}) ENGINE = MergeTree ORDER BY ({key}) "
                "SETTINGS allow_nullable_key = 1, old_parts_lifetime = 0"
            )
            db.query(f"INSERT INTO {name} SELECT * FROM {source}")
            db.query(f"OPTIMIZE TABLE {name} FINAL")


def open_copy(copy: Path) -> Execute:
    """Opens what `load` wrote."""
    db = _connect(str(copy))
    return lambda sql: _stream(db, _translate(sql))


def _connect(path: str) -> Any:
    db = chdb.connect(path)
    db.query(f"SET {', '.join(f'{name} = {value}' for name, value in _SETTINGS.items())}")
    if limit := memory_limit():
        # Its manual advises spilling at half of the limit.
        db.query(
            f"SET max_memory_usage = {limit}, max_bytes_before_external_group_by = {limit // 2}, "
            f"max_bytes_before_external_sort = {limit // 2}"
        )
    return db


def _file(db: Any, name: str, path: str) -> str:
    """Returns a table function that reads a table.

    As ClickHouse's manual advises, a column is Nullable only if it has NULLs.
    """
    pattern = files_pattern(name, path)
    columns = _describe(db, f"file('{pattern}', Parquet)")
    for column in columns.keys() - _columns_with_nulls(Path("/").glob(pattern[1:])):
        columns[column] = re.sub(r"^Nullable\((.*)\)$", r"\1", columns[column])
    if name in PARTITIONED:
        columns[PARTITION_KEY] = "Int64"
    return f"file('{pattern}', Parquet, $${_structure(columns)}$$)"


def _describe(db: Any, source: str) -> dict[str, str]:
    described = db.query_arrow_reader(f"DESCRIBE {source}").read_all()
    return dict(zip(described["name"].to_pylist(), described["type"].to_pylist(), strict=True))


def _structure(columns: dict[str, str]) -> str:
    return ", ".join(f'"{column}" {kind}' for column, kind in columns.items())


def _columns_with_nulls(files: Iterator[Path]) -> set[str]:
    found = set()
    for footer in map(pq.read_metadata, files):
        for group in map(footer.row_group, range(footer.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                if not chunk.is_stats_set or chunk.statistics.null_count != 0:
                    found.add(chunk.path_in_schema)
    return found


def _has_few_values(db: Any, source: str, column: str) -> bool:
    return int(str(db.query(f'SELECT uniq("{column}") FROM {source}'))) <= _MAX_LOW_CARDINALITY


def _translate(sql: str) -> str:
    for pattern, replacement in _DIALECT.items():
        sql = re.sub(pattern, replacement, sql)
    if _HIDDEN_COLUMN.search(sql):
        return f"{sql.rstrip().rstrip(';')} SETTINGS prefer_column_name_to_alias = 1"
    return sql


def _stream(db: Any, sql: str) -> pa.RecordBatchReader:
    query = db.send_query_arrow(sql)
    first = db.streaming_fetch_arrow(query)

    def batches() -> Iterator[list[pa.RecordBatch]]:
        chunk = first
        while found := list(chunk):
            yield found
            chunk = db.streaming_fetch_arrow(query)

    reader = pa.RecordBatchReader.from_batches(first.schema, chain.from_iterable(batches()))
    # Its timestamps always have a zone, here UTC. The tables' have none.
    fields = (
        field.with_type(pa.timestamp(field.type.unit))
        if pa.types.is_timestamp(field.type)
        else field
        for field in first.schema
    )
    return reader.cast(pa.schema(fields))
