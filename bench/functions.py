"""Times each family of functions and operators against DuckDB, to find any that lags."""

from pathlib import Path

import duckdb

from bench import duel
from bench.cache import cached

GROUP = "functions"

_ROWS = 1_000_000
_TABLE = """
SELECT i AS id, (hash(i) % 1000000)::int AS n, (hash(i + 1) % 100000000000)::bigint AS b,
    hash(i + 2) % 1000000 / 977 + 1 AS f, (hash(i + 3) % 10000000 / 100 + 1)::decimal(12, 2) AS d,
    'user ' || hash(i + 4) % 900000 || ' wrote Something about ' || md5(i::text)[:9] AS s,
    'cat' || hash(i) % 40 AS c, (hash(i + 5) % 1000000)::text AS digits,
    TIMESTAMP '2020-01-01' + to_seconds((hash(i + 6) % 150000000)::bigint) AS ts, ts::text AS tt,
    DATE '2000-01-01' + (hash(i) % 9000)::int AS dt, CASE WHEN i % 3 > 0 THEN n END AS m,
    [n, n + 1, n % 7] AS l, {'a': n, 'b': c} AS st
FROM range($rows) r(i)
"""


def run(root: Path, scale: float, runs: int | None) -> str:
    """Returns the worst ratios in Markdown. An error or a wrong answer is raised."""
    return duel.worst("functions and operators", duel.compare(suite(root, scale), runs or 3))


def suite(root: Path, scale: float) -> duel.Suite:
    """Returns the queries, generating their table if it is missing."""
    return duel.Suite(mixed_table(root, scale).parent, {sql: sql for sql in queries()})


def mixed_table(root: Path, scale: float) -> Path:
    """Returns a table with a column of each common type, generating it if it is missing."""
    return cached(root / f"functions-{scale:g}/mixed.parquet", lambda path: _write(path, scale))


def queries() -> list[str]:
    """Returns the SQL, all of which reads the table `mixed`."""
    return Path(__file__).with_suffix(".sql").read_text().splitlines()[1:]


def _write(path: Path, scale: float) -> None:
    with duckdb.connect() as db:
        db.execute(
            f"COPY ({_TABLE}) TO $to (FORMAT parquet)",
            {"rows": round(_ROWS * scale), "to": str(path)},
        )
