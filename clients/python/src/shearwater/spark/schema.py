"""Fits the server's types to Spark's, changing no value."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema

_UNSIGNED = {
    pa.uint8(): types.ShortType(),
    pa.uint16(): types.IntegerType(),
    pa.uint32(): types.LongType(),
    pa.uint64(): types.DecimalType(20, 0),
}
_REMEDY = "leave it out of the option 'columns', or cast it in the option 'query'"


def spark_schema(schema: pa.Schema) -> types.StructType:
    """Returns the columns as Spark is to see them."""
    return _struct(schema, "")


def _struct(fields: Iterable[pa.Field], prefix: str) -> types.StructType:
    return types.StructType(
        [types.StructField(f.name, _spark_type(f.type, prefix + f.name)) for f in fields]
    )


def _spark_type(kind: pa.DataType, name: str) -> types.DataType:
    if pa.types.is_struct(kind):
        return _struct(kind, name + ".")
    if pa.types.is_map(kind):
        return types.MapType(_spark_type(kind.key_type, name), _spark_type(kind.item_type, name))
    if pa.types.is_list(kind):
        return types.ArrayType(_spark_type(kind.value_type, name))
    if pa.types.is_time(kind) or pa.types.is_interval(kind) or pa.types.is_decimal256(kind):
        raise TypeError(f"Spark has no type for the column {name!r}, which is {kind}: {_REMEDY}")
    return _UNSIGNED.get(kind) or from_arrow_type(kind, prefer_timestamp_ntz=True)


def conformed(
    batches: Iterable[pa.RecordBatch], schema: types.StructType
) -> Iterator[pa.RecordBatch]:
    """Yields the batches in just the Arrow types that Spark expects, which it does not check."""
    expected = to_arrow_schema(schema)
    for batch in batches:
        yield pa.record_batch(list(map(_cast, batch.columns, expected)), schema=expected)


def _cast(column: pa.Array, field: pa.Field) -> pa.Array:
    try:
        return column.cast(field.type)
    except pa.ArrowInvalid as error:
        message = f"Spark cannot hold the column {field.name!r} ({error}): {_REMEDY}"
        raise ValueError(message) from error
