"""The data source. Spark makes it and plans in processes on the driver, and reads on executors."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.types import StructType

from shearwater.replicas import Replicas
from shearwater.spark.filters import Conditions, quoted
from shearwater.spark.schema import conformed, spark_schema

_LOGIN = {"user", "password", "token", "tls_ca", "tls_cert", "tls_key", "timezone", "compression"}
_SCAN = {"schema", "table", "query", "columns", "endpoints", "pushdown"}
_OPTIONS = _LOGIN | _SCAN | {"replicas", "patience", "tls"}


class ShearwaterDataSource(DataSource):  # type: ignore[misc]
    """Reads a table or a query. Once registered, it is the format `shearwater`."""

    @classmethod
    def name(cls) -> str:
        """Returns the name of the format."""
        return "shearwater"

    def schema(self) -> StructType:
        """Asks a replica for the columns."""
        replicas = _replicas(self.options)
        return spark_schema(replicas.schema(_select(self.options, _columns(self.options))))

    def reader(self, schema: StructType) -> DataSourceReader:
        """Returns a reader of those columns."""
        reader = _FilteringReader if _flag(self.options, "pushdown") else _Reader
        return reader(self.options, schema)


class _Reader(DataSourceReader):  # type: ignore[misc]
    def __init__(self, options: Mapping[str, str], schema: StructType) -> None:
        self._replicas, self._endpoints = _replicas(options), options.get("endpoints", "auto")
        self._select, self._schema = _select(options, schema.names), schema
        self._conditions = Conditions(schema)

    def partitions(self) -> list[InputPartition]:
        sql = self._select + self._conditions.where()
        parts, served = self._replicas.split(sql, self._conditions.parameters(), self._endpoints)
        for now, expected in zip(spark_schema(served), self._schema, strict=True):
            if now.dataType != expected.dataType:
                raise TypeError(
                    f"the column {now.name!r} is {now.dataType.simpleString()}, "
                    f"not {expected.dataType.simpleString()}; load the table again"
                )
        return [InputPartition(part) for part in parts]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        return conformed(self._replicas.read(partition.value), self._schema)


class _FilteringReader(_Reader):
    """Spark refuses a reader that has this method unless pushdown is enabled."""

    def pushFilters(self, filters: Iterable[Filter]) -> list[Filter]:  # noqa: N802
        return [each for each in filters if not self._conditions.add(each)]


def _replicas(options: Mapping[str, str]) -> Replicas:
    if unknown := sorted(set(options) - _OPTIONS):
        known = ", ".join(sorted(_OPTIONS))
        raise ValueError(f"unknown option {unknown[0]!r}; the options are {known}")
    login: dict[str, Any] = {name: options[name] for name in _LOGIN & set(options)}
    addresses = [address.strip() for address in options.get("replicas", "127.0.0.1").split(",")]
    patience = float(options.get("patience", Replicas.patience))
    return Replicas(addresses, login | {"tls": _flag(options, "tls")}, patience)


def _flag(options: Mapping[str, str], name: str) -> bool | None:
    value = options.get(name, "").lower()
    if value not in ("true", "false", ""):
        raise ValueError(f"the option {name!r} is true or false, not {value!r}")
    return value == "true" if value else None


def _columns(options: Mapping[str, str]) -> list[str] | None:
    if "columns" not in options:
        return None
    rows = csv.reader(io.StringIO(options["columns"], newline=""), skipinitialspace=True)
    if names := [name for row in rows for name in row]:
        return names
    raise ValueError("the option 'columns' names no column")


def _select(options: Mapping[str, str], columns: Sequence[str] | None) -> str:
    if ("table" in options) == ("query" in options) or {"query", "schema"} <= set(options):
        raise ValueError("give the option 'table', perhaps with 'schema', or else 'query'")
    if "table" in options:
        source = ".".join(quoted(options[name]) for name in ("schema", "table") if name in options)
    else:
        source = f"({options['query'].rstrip().removesuffix(';')}\n) AS query"
    return f"SELECT {', '.join(map(quoted, columns)) if columns else '*'} FROM {source}"
