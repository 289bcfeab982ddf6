"""Queries whose input grows in some other way than by its rows. `factor` multiplies that way."""

import re
from functools import partial
from pathlib import Path

import duckdb

from bench import duel, functions
from bench.cache import cached

_TABLES = {
    "long": """
        SELECT i AS id, i::int AS n, 'cat' || i % 40 AS c, i::text AS digits, i::text AS tt,
            DATE '2000-01-01' + (i % 90)::int AS dt, TIMESTAMP '2020-01-01' + to_seconds(i) AS ts,
            repeat('user 7 wrote Something about it ', 20 * $factor) || hash(i) AS s,
            range(i, i + 200 * $factor) AS l
        FROM range(1000) r(i)""",
    "tall": """
        SELECT i AS id, (hash(i) % 1000000)::int AS n, n / 7 AS f, 'k' || n AS s,
            n % (10000 * $factor) AS part
        FROM range(200000) r(i)""",
}
_COLUMNS = 150
_FOLDERS = 100

# These join the queries of the functions group that read its text s or its list l.
_OF_LONG_VALUES = [
    "l @> l",
    "l && array_slice(l, cardinality(l), cardinality(l))",
    "array_position(l, -1)",
    "-1 = ANY (l)",
    "cardinality(l || l)",
    "length(l::text)",
    "cardinality(l::text[])",
    "l < array_append(l, 1)",
    "cardinality(string_to_array(s, ' '))",
    "cardinality(regexp_split_to_array(s, ' +'))",
    "length(regexp_replace(s, 'e*', '#', 'g'))",
    "length(translate(s, s, upper(s)))",
    "length(ltrim(s, reverse(s)))",
    "length(lpad(c, length(s), s))",
    "strpos(s || s, right(s, -300))",
    "s LIKE '%it%it%it%it%!'",
    "s LIKE left(s, 20) || '%' || right(s, -30)",
]
_OVER_FRAMES = [
    *("sum(n)", "max(s)", "stddev(f)", "median(f)", "count(DISTINCT n)"),
    *("nth_value(n, 50)", "last_value(s)", "count(*) FILTER (WHERE n > 9)"),
]


def suite(root: Path, factor: int) -> duel.Suite:
    """Returns the queries, generating those of their tables that are missing."""
    folder = root / f"shapes-{factor}"
    columns = [f"c{i}" for i in range(_COLUMNS * factor)]
    values = ", ".join(f"(hash(i, '{name}') % 1000)::int AS {name}" for name in columns)
    for name, sql in (_TABLES | {"wide": f"SELECT {values} FROM range(2000) r(i)"}).items():
        cached(folder / f"{name}.parquet", partial(_write, sql.replace("$factor", str(factor))))
    cached(folder / "folders", partial(_write_folders, _FOLDERS * factor))
    return duel.Suite(
        folder,
        _long_values() | _in_lists(1000 * factor) | _frames(100 * factor) | _partitions()
        | _wide_rows(columns) | _long_conditions(200 * factor) | _joins(20_000 * factor),
    )  # fmt: skip


def _write(sql: str, path: Path) -> None:
    with duckdb.connect() as db:
        db.sql(sql).write_parquet(str(path))


def _write_folders(count: int, path: Path) -> None:
    with duckdb.connect() as db:
        rows = db.sql(f"SELECT i AS id, i // 10 AS part FROM range({10 * count}) r(i)")
        rows.write_parquet(str(path), partition_by=["part"])


def _long_values() -> dict[str, str]:
    reads_one = re.compile(r"(?!.*\b(a|st|f)\b)(.*\b[sl]\b)")
    queries = [sql.replace("mixed", "long") for sql in functions.queries() if reads_one.match(sql)]
    queries += (f"SELECT count({value}) FROM long" for value in _OF_LONG_VALUES)
    queries += ["SELECT count(DISTINCT l) FROM long", "SELECT id FROM long ORDER BY l"]
    return {f"value length: {sql}": sql for sql in queries}


def _in_lists(length: int) -> dict[str, str]:
    def each(item: str, separator: str = ", ") -> str:
        return separator.join(item.format(97 * i) for i in range(length))

    conditions = {
        "integers": f"n IN ({each('{}')})",
        "sorted": f"id IN ({each('{}')})",
        "doubles": f"f IN ({each('{}.5')})",
        "text": f"""s IN ({each("'k{}'")})""",
        "negated": f"n NOT IN ({each('{}')})",
        "pairs": f"(n, id) IN ({each('({0}, {0})')})",
        "VALUES": f"n IN (VALUES {each('({})')})",
        "ANY": f"n = ANY (ARRAY[{each('{}')}])",
    }
    return {
        f"IN list: {name}": f"SELECT count(*) FROM tall WHERE {condition}"
        for name, condition in conditions.items()
    }


def _long_conditions(length: int) -> dict[str, str]:
    def each(item: str, separator: str) -> str:
        return separator.join(item.format(97 * i, 97 * i + 9) for i in range(length))

    values = {
        "ORed pairs": each("(n = {0} AND id = {1})", " OR "),
        "ORed ranges": each("n BETWEEN {0} AND {1}", " OR "),
        "CASE of values": f"CASE n {each('WHEN {0} THEN {1}', ' ')} END > 0",
        "CASE of ranges": f"CASE {each('WHEN n < {0} THEN {1}', ' ')} END > 0",
    }
    return {
        f"condition length: {name}": f"SELECT count(*) FROM tall WHERE {value}"
        for name, value in values.items()
    }


def _joins(rows: int) -> dict[str, str]:
    some = f"(SELECT id, n, id % 4 AS k, nullif(n, 7) AS x FROM tall WHERE id < {rows})"
    latest = f"(SELECT b.id FROM {some} b WHERE b.k = a.k AND b.n < a.n ORDER BY b.n DESC LIMIT 1)"
    tails = {
        "NOT IN of pairs": f"WHERE (a.id, a.x) NOT IN (SELECT b.n, b.x FROM {some} b)",
        "a key and a range": f"JOIN {some} b ON a.k = b.k AND b.id BETWEEN a.id AND a.id + 9",
        "an OR of equalities": f"JOIN {some} b ON a.id = b.id OR a.n = b.id",
        "a filter above LATERAL": f"LEFT JOIN LATERAL {latest} l ON true WHERE a.id < 9",
    }
    return {
        f"join rows: {name}": f"SELECT count(*) FROM {some} a {tail}"
        for name, tail in tails.items()
    }


def _frames(width: int) -> dict[str, str]:
    return {
        f"frame width: {call} over {unit}": _windowed(
            call, f"ORDER BY id {unit} BETWEEN {width} PRECEDING AND {width} FOLLOWING"
        )
        for unit in ("ROWS", "RANGE")
        for call in _OVER_FRAMES
    }


def _windowed(call: str, window: str) -> str:
    return f"SELECT max(x) FROM (SELECT {call} OVER ({window}) AS x FROM tall) q"


def _partitions() -> dict[str, str]:
    windows = {
        call: _windowed(call, "PARTITION BY part ORDER BY id")
        for call in ("rank()", "lag(s)", "sum(n)", "median(f)", "count(DISTINCT n)")
    }
    folders = (
        "SELECT sum(id) FROM folders",
        "SELECT part, sum(id) FROM folders GROUP BY part",
        "SELECT * FROM folders ORDER BY id DESC LIMIT 10",
        "SELECT count(*) FROM folders a JOIN folders b USING (part)",
    )
    return {f"partitions: {name}": sql for name, sql in windows.items()} | {
        f"partitions: {sql}": sql for sql in folders
    }


def _wide_rows(columns: list[str]) -> dict[str, str]:
    def each(item: str, separator: str = ", ") -> str:
        return separator.join(map(item.format, columns))

    queries = {
        "all": "SELECT * FROM wide",
        "expressions": f"SELECT {each('{} + 1')} FROM wide",
        "aggregates": f"SELECT {each('sum({0}), avg({0} + 1)')} FROM wide",
        "distinct counts": f"SELECT {each('count(DISTINCT {})')} FROM wide",
        "filters": f"SELECT count(*) FROM wide WHERE {each('{} <> 1 + c0 * 999', ' AND ')}",
        "grouping": f"SELECT {each('{}')}, count(*) FROM wide GROUP BY {each('{}')}",
        "sorting": f"SELECT * FROM wide ORDER BY {each('{}')}",
        "top ten": "SELECT * FROM wide ORDER BY c0, c1, c2 LIMIT 10",
        "windows": f"SELECT {each('sum({}) OVER (PARTITION BY c0)')} FROM wide",
        "join": f"SELECT * FROM wide a JOIN wide b USING ({each('{}')})",
        "union": "SELECT * FROM wide UNION SELECT * FROM wide",
    }
    return {f"columns: {name}": sql for name, sql in queries.items()}
