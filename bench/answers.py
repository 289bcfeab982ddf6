"""Decides whether two engines gave the same answer.

Engines choose their own column names and Arrow types, so only values are compared, by position.
"""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa

# Sums of floats differ in their last digits with the order in which they were added.
_RELATIVE_TOLERANCE = 1e-9
_MOST_ROWS_KEPT = 10_000

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Answer:
    """What is kept of a result in order to compare it."""

    shape: tuple[int, int]
    rows: list[Row]
    """The rows of an ordered result, or of a small one that has nothing nested."""
    digest: int | None
    """For any other result, the sum of its rows' hashes: blind to order, but to no value."""

    @classmethod
    def of(cls, result: pa.Table, *, ordered: bool) -> "Answer":
        """Summarises a result; `ordered` makes the order of its rows count."""
        unsortable = any(map(pa.types.is_nested, result.schema.types))
        if not ordered and (len(result) > _MOST_ROWS_KEPT or unsortable):
            return cls(result.shape, [], _digest(result))
        rows = list(zip(*(column.to_pylist() for column in result.columns), strict=True))
        return cls(result.shape, rows if ordered else sorted(rows, key=_sort_key), None)

    def difference(self, expected: "Answer") -> str | None:
        """Describes the first difference from another answer, if there is any."""
        if self.shape != expected.shape:
            return f"{self.shape} rows and columns instead of {expected.shape}"
        if self.digest != expected.digest:
            return "the same number of rows, but other values"
        for row, expected_row in zip(self.rows, expected.rows, strict=True):
            if not same_row(row, expected_row):
                return f"{row} instead of {expected_row}"
        return None


def same_row(a: Row, b: Row) -> bool:
    """Whether two rows are equal, but for rounding."""
    return all(map(_same_value, a, b))


def _sort_key(row: Row) -> list[tuple[bool, Any]]:
    return [(value is None, value) for value in row]


def _same_value(a: Any, b: Any) -> bool:
    if a == b:
        return True
    if not all(isinstance(value, int | float | Decimal) for value in (a, b)):
        return False
    # A decimal quotient is cut to a scale that each engine chooses for itself.
    steps = {10.0 ** int(v.as_tuple().exponent) if isinstance(v, Decimal) else 0 for v in (a, b)}
    if len(steps) == 2 and not isinstance(a, int) and not isinstance(b, int):
        return math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE, abs_tol=max(steps))
    return float in (type(a), type(b)) and math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE)


def _widening(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "::BIGINT"
    return "::TIMESTAMP" if kind == pa.timestamp("ms") else ""


def _digest(result: pa.Table) -> int:
    columns = (
        f"#{position}{_widening(kind)}"
        for position, kind in enumerate(result.schema.types, start=1)
    )
    with duckdb.connect() as db:
        [(digest,)] = db.from_arrow(result).aggregate(f"sum(hash({', '.join(columns)}))").fetchall()
    return int(digest)
