"""Turns Spark's filters into SQL, if that is sure to pass the same rows.

The two agree on NULL, on NaN and -0, and on comparing text by its bytes. Values travel as
parameters of their column's type, so none is ever spelt out or read in a time zone.
"""

from datetime import date
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyspark.sql import datasource as spark
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import StructType

_TEMPLATES = {
    spark.IsNull: "{} IS NULL",
    spark.IsNotNull: "{} IS NOT NULL",
    spark.EqualTo: "{} = ?",
    spark.EqualNullSafe: "{} IS NOT DISTINCT FROM ?",
    spark.LessThan: "{} < ?",
    spark.LessThanOrEqual: "{} <= ?",
    spark.GreaterThan: "{} > ?",
    spark.GreaterThanOrEqual: "{} >= ?",
    spark.In: "{} = ANY(?)",
    spark.StringStartsWith: "starts_with({}, ?)",
    spark.StringEndsWith: "ends_with({}, ?)",
    spark.StringContains: "contains({}, ?)",
}

# pyspark rounds a decimal to Python's default precision before we see it.
_ROUNDED_DIGITS = 28
# Earlier values pass through Java's old calendar and time zones, and may come out changed.
_FIRST_YEAR = 1900
# Each ticket repeats the values, and a binding has a limit.
_MOST_BYTES = 64 << 10


def quoted(name: str) -> str:
    """Returns a name as SQL spells it."""
    return '"' + name.replace('"', '""') + '"'


class Conditions:
    """The filters of one scan that the server is to apply."""

    def __init__(self, schema: StructType) -> None:
        self._schema = schema
        self._conjuncts: list[str] = []
        self._values: list[pa.Array] = []

    def add(self, condition: spark.Filter) -> bool:
        """Takes on a filter, or returns False to leave it to Spark."""
        negated = isinstance(condition, spark.Not)
        test = condition.child if negated else condition
        if type(test) not in _TEMPLATES or not (column := self._column(test.attribute)):
            return False
        sql, kind = column
        if hasattr(test, "value"):
            value = _parameter(test.value, kind, is_list=isinstance(test, spark.In))
            if value is None or sum(v.nbytes for v in [*self._values, value]) > _MOST_BYTES:
                return False
            self._values.append(value)
        sql = _TEMPLATES[type(test)].format(sql)
        self._conjuncts.append(f"NOT ({sql})" if negated else f"({sql})")
        return True

    def where(self) -> str:
        """Returns the WHERE clause, if there is one."""
        return " WHERE " + " AND ".join(self._conjuncts) if self._conjuncts else ""

    def parameters(self) -> pa.RecordBatch | None:
        """Returns its parameters, if it has any."""
        names = list(map(str, range(len(self._values))))
        return pa.record_batch(self._values, names=names) if self._values else None

    def _column(self, path: tuple[str, ...]) -> tuple[str, pa.DataType] | None:
        """Returns the SQL and type of a column or a struct's field, unless it is nested itself."""
        sql, kind = "", self._schema
        for name in path:
            if not isinstance(kind, StructType) or name not in kind.names:
                return None
            sql, kind = f"({sql}).{quoted(name)}" if sql else quoted(name), kind[name].dataType
        arrow = to_arrow_type(kind)
        if pa.types.is_nested(arrow):
            return None
        # What Spark takes for text may be a uuid, which compares in another way.
        return f"CAST({sql} AS text)" if pa.types.is_string(arrow) else sql, arrow


def _parameter(value: Any, kind: pa.DataType, *, is_list: bool) -> pa.Array | None:
    """Returns None for a value that may not be the one that Spark means."""
    values = list(value) if is_list else [value]
    # Whether a list of floats that has 0 has -0 too depends on how long it is.
    if not values or not all(map(_is_exact, values)) or (is_list and pa.types.is_floating(kind)):
        return None
    return pa.array([values], pa.list_(kind)) if is_list else pa.array(values, kind)


def _is_exact(value: Any) -> bool:
    if isinstance(value, Decimal):
        return len(value.as_tuple().digits) < _ROUNDED_DIGITS
    if isinstance(value, str):
        return "\ufffd" not in value  # it stands for any bytes that are not UTF-8
    return value is not None and not (isinstance(value, date) and value.year < _FIRST_YEAR)
