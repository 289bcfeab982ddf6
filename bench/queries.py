"""What the benchmark asks, and in which groups."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

from bench import ledger, shop, tables, tpc, weblog

# Timed turns by group: the quicker its queries, the more it takes to steady a median.
RUNS = {
    "selective": 25,
    "lookup": 15,
    "sweep": 9,
    "stream": 7,
    "analytic": 9,
    "flights": 9,
    shop.GROUP: 5,
    weblog.GROUP: 5,
    ledger.GROUP: 5,
    "tpch": 5,
    "tpcds": 3,
}
DEFAULT_GROUPS = ("selective", "sweep", "stream", "analytic", "tpch")


@dataclass(frozen=True)
class Query:
    """One row of the report."""

    group: str
    name: str
    sql: Callable[[int], str]
    """Gives the text for a turn. Literals, where the query has any, differ from turn to turn."""
    tables: Callable[[], dict[str, Path]]
    """Gives the tables to serve, all in one folder, generating those that are missing."""
    ordered: bool = False
    """Whether the order of the rows is part of the answer."""


def all_queries(root: Path, scale: float) -> list[Query]:
    """Returns every query, for tables of the given scale below root."""

    def query(group: str, name: str, sql: Callable[[int], str]) -> Query:
        table = name.partition("-")[0]
        return Query(
            group,
            name,
            sql,
            tables=lambda: {table: tables.generate(table, root, scale)},
            ordered="ORDER BY" in sql(0),
        )

    def any_row(table: str, turn: int) -> int:
        return _spread(turn, tables.row_count(table, scale))

    def ten_minutes(turn: int) -> str:
        second = _spread(turn, tables.row_count("events", scale) - 600)
        start = tables.FIRST_EVENT + timedelta(seconds=second)
        end = start + timedelta(minutes=10)
        return f"SELECT * FROM events WHERE ts >= TIMESTAMP '{start}' AND ts < TIMESTAMP '{end}'"

    def tpc_query(suite: str, index: int) -> Query:
        return Query(
            suite,
            f"{suite}-{index + 1}",
            sql=lambda _: tpc.query_texts(suite, root)[index],
            tables=partial(tpc.generate, suite, root, scale),
            ordered=True,
        )

    texts: dict[str, dict[str, Callable[[int], str]]] = {
        "selective": {
            "keys-sorted-range": partial(one_percent_of_keys, "sorted_key", scale),
            "orders-one-city": lambda turn: (
                "SELECT count(*) AS n, sum(nilai) AS total FROM orders "
                f"WHERE kota = '{_city(turn)}'"
            ),
            "events-one-id": lambda turn: (
                f"SELECT * FROM events WHERE id = {any_row('events', turn)}"
            ),
            "events-ten-minutes": ten_minutes,
            "events-newest": lambda _: "SELECT * FROM events ORDER BY ts DESC LIMIT 10",
            "many-one-partition": lambda turn: (
                "SELECT count(*) AS n, sum(price) AS total FROM many "
                f"WHERE part = {_spread(turn, tables.PARTITIONS)}"
            ),
            "many-one-id": lambda turn: f"SELECT * FROM many WHERE id = {any_row('many', turn)}",
            "many-count": lambda _: "SELECT count(*) AS n FROM many",
        },
        "sweep": {
            "keys-random-range": partial(one_percent_of_keys, "rand_key", scale),
            # Every prefix from 10 to 49 begins the same number of ids.
            "orders-like": lambda turn: (
                f"SELECT count(*) AS n FROM orders WHERE catatan LIKE '%nomor {10 + turn % 40}%'"
            ),
            # Each of the two statuses is on 2% of the rows.
            "events-errors": lambda turn: (
                f"SELECT url FROM events WHERE status = {(404, 500)[turn % 2]}"
            ),
        },
        "stream": {
            "orders-city-rows": lambda turn: f"SELECT * FROM orders WHERE kota = '{_city(turn)}'",
            "events-everything": lambda _: "SELECT * FROM events",
            "wide-three-columns": lambda _: "SELECT c010, c101, c197 FROM wide",
        },
        "analytic": {
            "events-by-domain": lambda _: (
                "SELECT dom, count(*) AS n, avg(price) AS mean FROM events GROUP BY dom"
            )
        },
    }
    if tables.FLIGHTS.exists():
        texts["flights"] = {
            "flights-one-day": _flights_of_one_day,
            "flights-delayed": lambda turn: (
                "SELECT count(*) AS n, avg(distance) AS mean FROM flights "
                f"WHERE delay > {60 + turn}"
            ),
        }
    own = [query(group, *entry) for group, entries in texts.items() for entry in entries.items()]
    hits = partial(weblog.generate, root, scale)
    own += [
        Query(
            "lookup",
            "lookup-key",
            sql=lambda turn: f"SELECT * FROM keys WHERE rand_key = {any_row('keys', turn)}",
            tables=lambda: {"keys": tables.generate("keys", root, scale)},
        ),
        Query(
            "lookup",
            "lookup-url",
            sql=lambda turn: (
                "SELECT site, seen, visitor FROM hits "
                f"WHERE url = '{weblog.rare_url(root, scale, turn)}'"
            ),
            tables=hits,
        ),
        Query(
            "lookup",
            "lookup-substring",
            sql=lambda turn: (
                "SELECT site, seen, visitor FROM hits "
                f"WHERE url LIKE '%{weblog.rare_url(root, scale, turn)[-8:]}%'"
            ),
            tables=hits,
        ),
    ]
    own += [
        Query(
            module.GROUP,
            name,
            sql=partial(module.sql, text),
            tables=partial(module.generate, root, scale),
            ordered=" LIMIT " in text,
        )
        for module in (shop, weblog, ledger)
        for name, text in _templates(module.GROUP).items()
    ]
    return own + [
        tpc_query(suite, index)
        for suite, count in tpc.QUERY_COUNTS.items()
        for index in range(count)
    ]


def one_percent_of_keys(column: str, scale: float, turn: int, table: str = "keys") -> str:
    """Returns a turn's query for a hundredth of `keys`, or of a copy of it."""
    count = tables.row_count("keys", scale)
    width = count // 100
    low = _spread(turn, count - width)
    return (
        f"SELECT count(*) AS n, sum(val) AS total FROM {table} "
        f"WHERE {column} BETWEEN {low} AND {low + width - 1}"
    )


def _templates(group: str) -> dict[str, str]:
    """Reads a group's file of queries, in which each follows a comment that names it."""
    lines = Path(__file__).with_name(f"{group}.sql").read_text().splitlines()[1:]
    return {f"{group}-{name[3:]}": text for name, text in zip(lines[::2], lines[1::2], strict=True)}


def _spread(turn: int, count: int) -> int:
    """Picks from range(count) by steps of the golden ratio, which cover it evenly."""
    return int((turn + 1) * (math.sqrt(5) - 1) / 2 % 1 * count)


def _city(turn: int) -> str:
    return tables.CITIES[turn % len(tables.CITIES)]


def _flights_of_one_day(turn: int) -> str:
    day = f"2001-{1 + turn % 6:02}-{1 + _spread(turn, 28):02}"
    return (
        'SELECT * FROM flights WHERE "date" '
        f"BETWEEN TIMESTAMP '{day} 00:00:00' AND TIMESTAMP '{day} 23:59:59'"
    )
