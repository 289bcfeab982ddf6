"""A Spark data source, in which each endpoint of a query is a partition.

`source` is the data source itself, `filters` turns Spark's filters into SQL, and `schema` fits the
server's types to Spark's. Failing over among replicas is `shearwater.replicas`.
"""

import csv
import io
from collections.abc import Sequence
from typing import Any
from weakref import WeakSet

from pyspark.sql import Column, DataFrame, SparkSession, functions

from shearwater.spark.source import ShearwaterDataSource

__all__ = ["ShearwaterDataSource", "read"]

_registered: WeakSet[SparkSession] = WeakSet()


def read(
    spark: SparkSession,
    table: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    where: Column | str | None = None,
    **options: Any,
) -> DataFrame:
    """Returns a table's rows. The server leaves out the other rows and columns, as far as it can.

    Args:
        spark: The session. The data source is registered with it, and filter pushdown turned on.
        table: The table or view, unless the option `query` is given.
        columns: The columns to read, which include those of `where`. By default, all.
        where: A condition, which means just what it does in `DataFrame.where`.
        **options: The data source's options, such as `replicas`.
    """
    if spark not in _registered:  # Spark warns of a second time
        spark.dataSource.register(ShearwaterDataSource)
        _registered.add(spark)
    options |= {"table": table, "columns": None if columns is None else _joined(columns)}
    reader = spark.read.format(ShearwaterDataSource.name())
    reader = reader.options(**{name: value for name, value in options.items() if value is not None})
    if where is None:
        return reader.load()
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    # Spark gives every scan of one load() the partitions of the last to have filters pushed. All
    # must therefore push the same, and no later filter moves past one that is not deterministic.
    barrier = functions.spark_partition_id() >= 0
    return reader.option("pushdown", True).load().where(where).where(barrier)


def _joined(columns: Sequence[str]) -> str:
    if isinstance(columns, str):
        return columns
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(columns)
    return line.getvalue()
