"""Shearwater for Python programs that want rows, SQLAlchemy, Superset or Spark.

Everything stands on Apache's ADBC Flight SQL driver. `dbapi` configures it and turns its Arrow
batches into rows, `dialect` puts SQLAlchemy on that, and `superset` puts Superset on the dialect.
SQLAlchemy and Superset find their parts through entry points, so neither needs an import.
`replicas` reads the parts of a query from several servers, and `spark` puts Spark on that.
"""

from shearwater.dbapi import Connection, Cursor, connect

__all__ = ["Connection", "Cursor", "connect"]
