"""Times the reading of each type, encoding, codec and nesting against DuckDB."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from bench import duel
from bench.cache import cached

GROUP = "formats"

_ROWS = 1_000_000
_GROUP_ROWS = 122_880  # DuckDB's own, which lets it use every core.

# Each column is an expression of a row's number i, and of a random number h.
_TYPES = {
    "bool": "h % 3 = 0",
    "int8": "(h % 100)::tinyint",
    "int16": "(h % 30000)::smallint",
    "int32": "(h % 2000000000)::int",
    "int64": "h",
    "uint8": "(h % 250)::utinyint",
    "uint16": "(h % 60000)::usmallint",
    "uint32": "(h % 4000000000)::uinteger",
    "uint64": "h::ubigint",
    "float32": "(h % 1000000 / 7)::float",
    "float64": "h % 1000000000 / 7",
    "decimal9": "(h % 9999999 / 100)::decimal(9, 2)",
    "decimal18": "(h % 999999999999 / 100)::decimal(18, 2)",
    "decimal38": "h::decimal(38, 10)",
    "text": "'https://example.com/items/' || i // 3 || '/' || h % 1000",
    "unicode": "'Größe 日本語 ' || h % 10000000",
    "bytes": "unhex(md5(i::text))",
    "uuid": "md5(i::text)::uuid",
    "date": "DATE '1990-01-01' + (h % 20000)::int",
    "time": "TIME '00:00' + to_microseconds(h % 86400000000)",
    "millis": "epoch_ms(1600000000000 + 1000 * i + h % 1000)::timestamp_ms",
    "micros": "make_timestamp(1600000000000000 + 1000000 * i + h % 1000000)",
    "nanos": "make_timestamp_ns(1600000000000000000 + 1000000000 * i + h % 1000000000)",
    "instant": "to_timestamp(1600000000 + i)",
    "interval": "to_days((h % 99)::int) + to_seconds(h % 80000)",
}
_REPEATING = {"int64": "h % 5000 * 977", "float64": "h % 5000 / 7", "text": "'city ' || h % 5000"}
_ITEMS = "range(h % 8)"
_NESTED = {
    "struct": "{'a': h, 'b': 'city ' || h % 5000, 'c': h / 7}",
    "deep_struct": "{'a': {'b': {'c': {'d': h, 'e': nullif(h % 5, 0)}}}}",
    "list": f"[h // (k + 1) FOR k IN {_ITEMS}]",
    "text_list": f"['tag ' || (h + k) % 5000 FOR k IN {_ITEMS}]",
    "gappy_list": f"[nullif((h >> k) % 5, 0) FOR k IN {_ITEMS}]",
    "long_list": "CASE WHEN i % 100 = 7 THEN [(h + k)::float FOR k IN range(500)] ELSE [] END",
    "map": f"map(['key ' || k FOR k IN {_ITEMS}], [h % (k + 99) FOR k IN {_ITEMS}])",
    "struct_list": f"[{{'a': h + k, 'b': 'tag ' || k}} FOR k IN {_ITEMS}]",
    "list_list": "[range(h % 1000, h % 1000 + k) FOR k IN range(h % 5)]",
    "deep": "{'a': [{'b': map([k], [[h % 99, k]]), 'c': [k]} FOR k IN range(h % 4)]}",
}
# What a query computes of each nested column x.
_REACHES = {
    "struct": "x.a",
    "deep_struct": "x.a.b.c.e",
    "list": "x[2]",
    "text_list": "x[2]",
    "gappy_list": "x[2]",
    "long_list": "x[400]",
    "map": "x['key 3']",
    "struct_list": "x[2].a",
    "list_list": "x[3][2]",
    "deep": "x.a[2].b[1][1]",
}

# Footers cannot answer these, since they have no sum.
_DECODE = "SELECT max({value}), sum(one) FROM {table}"
_SEND = "SELECT {column} FROM {table}"
_PICK = "SELECT {column} FROM {table} WHERE percent = 7"


@dataclass(frozen=True)
class _File:
    """A table. It has each column twice, the second time with a fifth of it NULL."""

    name: str
    columns: dict[str, str]
    write: Callable[[duckdb.DuckDBPyRelation, Path], None]
    reads: dict[str, str]
    """What to ask of each column, by name."""


def run(root: Path, scale: float, runs: int | None) -> str:
    """Returns the worst ratios in Markdown. An error or a wrong answer is raised."""
    return duel.worst("reads", duel.compare(suite(root, scale), runs or 3))


def suite(root: Path, scale: float) -> duel.Suite:
    """Returns the queries, generating those of their tables that are missing."""
    folder, queries = root / f"formats-{scale:g}", {}
    for file in _files():
        cached(folder / f"{file.name}.parquet", partial(_write, file, round(_ROWS * scale)))
        for kind in file.columns:
            for column in (f"{kind}_full", f"{kind}_nulls"):
                value = column + _REACHES.get(kind, "x").removeprefix("x")
                for read, sql in file.reads.items():
                    name = f"{read} {file.name}.{column}"
                    queries[name] = sql.format(table=file.name, column=column, value=value)
    return duel.Suite(folder, queries)


def _files() -> Iterator[_File]:
    decode = {"decode": _DECODE}
    yield _File("types", _TYPES, _by_duckdb, {"send": _SEND})
    yield _File("nested", _NESTED, _by_duckdb, decode | {"send": _SEND, "pick": _PICK})
    # pyarrow writes every decimal as bytes, and can write timestamps as Spark does.
    older = partial(_by_pyarrow, use_dictionary=False, use_deprecated_int96_timestamps=True)
    yield _File("int96_and_decimals", _only("micros decimal9 decimal18 decimal38"), older, decode)
    for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd"):
        write = partial(_by_pyarrow, use_dictionary=False, compression=codec)
        yield _File(f"codec_{codec}", _only("micros text"), write, decode)
    encodings = {
        "PLAIN": _only("bool int32 int64 float64 text"),
        "RLE": _only("bool") | {"runs": "i // 50 % 2 = 0"},
        "RLE_DICTIONARY": _REPEATING | {"runs": "i // 50"},
        "DELTA_BINARY_PACKED": _only("int32 int64 micros"),
        "DELTA_LENGTH_BYTE_ARRAY": _only("text"),
        "DELTA_BYTE_ARRAY": _only("text decimal38"),
        "BYTE_STREAM_SPLIT": _only("int32 int64 float32 float64"),
    }
    for encoding, columns in encodings.items():
        for version in (1, 2):
            write = partial(_encoded, encoding, data_page_version=f"{version}.0")
            yield _File(f"{encoding.lower()}_v{version}", columns, write, decode)


def _only(kinds: str) -> dict[str, str]:
    return {kind: _TYPES[kind] for kind in kinds.split()}


def _write(file: _File, rows: int, path: Path) -> None:
    columns = ", ".join(
        f"{value} AS {kind}_full, CASE WHEN hash(i, 1) % 5 > 0 THEN {kind}_full END AS {kind}_nulls"
        for kind, value in file.columns.items()
    )
    source = f"(SELECT i, (hash(i) >> 1)::bigint AS h FROM range({rows}) r(i))"
    with duckdb.connect() as db:
        table = db.sql(f"SELECT {columns}, 1 AS one, (h % 100)::int AS percent FROM {source}")
        file.write(table, path)


def _by_duckdb(table: duckdb.DuckDBPyRelation, path: Path) -> None:
    table.write_parquet(str(path))


def _by_pyarrow(table: duckdb.DuckDBPyRelation, path: Path, **options: Any) -> None:
    """Compresses nothing unless it is told to, so that a codec's time hides no other."""
    options = {"compression": "none", "row_group_size": _GROUP_ROWS} | options
    pq.write_table(pa.table(table), path, **options)


def _encoded(encoding: str, table: duckdb.DuckDBPyRelation, path: Path, **options: Any) -> None:
    if encoding != "RLE_DICTIONARY":
        *tested, one, percent = table.columns
        options["column_encoding"] = dict.fromkeys(tested, encoding)
        options["use_dictionary"] = [one, percent]
    _by_pyarrow(table, path, **options)
    if encoding not in pq.read_metadata(path).row_group(0).column(0).encodings:
        raise ValueError(f"pyarrow did not write {encoding}")
