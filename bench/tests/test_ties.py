"""An answer may settle ties as it likes, and nothing else."""

import duckdb
import pytest

from bench import ties
from bench.answers import Answer

SQL = """SELECT name
FROM (VALUES (1, 'z'), (2, 'a'), (2, NULL), (2, 'a'), (3, 'c'), (3, 'd'), (4, 'e'))
AS t (rank, name) ORDER BY rank LIMIT 5"""


@pytest.mark.parametrize(
    ("names", "allowed"),
    [
        (["z", "a", "a", None, "c"], True),
        (["z", None, "a", "a", "d"], True),
        (["a", "z", "a", None, "c"], False),
        (["z", "a", "a", "a", "c"], False),
        (["z", "a", "a", "c", None], False),
        (["z", "a", "a", None, "e"], False),
    ],
)
def test_only_tied_rows_may_change_places(names, allowed):
    runs = ties.tied_runs(
        SQL, 1, lambda sql: Answer.of(duckdb.sql(sql).to_arrow_table(), ordered=True)
    )
    assert ties.allows(runs, [(name,) for name in names]) == allowed


def test_rows_past_the_known_runs_are_not_allowed():
    assert not ties.allows([[(1,)]], [(1,), (2,)])
