"""Tells the answers that an ORDER BY allows from those that it does not.

Rows that tie may come in any order, and a LIMIT may keep any of them. An engine finds the ties by
running the query twice, with every column as a further sort key: ascending, and then descending.
Each run of rows that tie is then reversed, and nothing else moves.
"""

import re
from collections.abc import Callable

from bench.answers import Answer, Row, same_row

_MOST_CUT = 1000
"""How many rows past a LIMIT are searched for the end of a tie."""


def tied_runs(sql: str, width: int, fetch: Callable[[str], Answer]) -> list[list[Row]]:
    """Cuts the rows of a query that ends in ORDER BY, and perhaps LIMIT, into runs that tie."""
    limit = re.search(r"\s+LIMIT\s+(\d+)\s*$", sql, re.IGNORECASE)
    body, end = (sql[: limit.start()], f"LIMIT {int(limit[1]) + _MOST_CUT}") if limit else (sql, "")
    rising, falling = (
        fetch(f"{body}\n{''.join(f', {at + 1} {way}' for at in range(width))} {end}").rows
        for way in ("ASC NULLS LAST", "DESC NULLS FIRST")
    )
    runs, start = [], 0
    for stop in range(1, min(len(rising), len(falling)) + 1):
        if all(same_row(rising[stop - 1 - i], falling[start + i]) for i in range(stop - start)):
            runs.append(rising[start:stop])
            start = stop
    return runs


def allows(runs: list[list[Row]], rows: list[Row]) -> bool:
    """Whether rows are the first of runs, in any order within each."""
    start = 0
    for run in runs:
        unused = list(run)
        for row in rows[start : start + len(run)]:
            twin = next((other for other in unused if same_row(row, other)), None)
            if twin is None:
                return False
            unused.remove(twin)
        start += len(run)
    return start >= len(rows)
