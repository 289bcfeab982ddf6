"""A DB-API module: the ADBC Flight SQL driver, with safe defaults and faster rows."""

import ipaddress
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, Self
from uuid import UUID

import adbc_driver_flightsql
import pyarrow as pa
from adbc_driver_flightsql import DatabaseOptions
from adbc_driver_manager import AdbcConnection, _lib, dbapi
from adbc_driver_manager.dbapi import (
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
    apilevel,
    paramstyle,
    threadsafety,
)

from shearwater.rows import Row, rows_of

__all__ = [
    "Binary",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]

Binary = bytes

DEFAULT_PORT = 31337

# A row is never split among messages, so the driver's limit of 16 MiB would be one on rows.
_LARGEST_MESSAGE = 2**31 - 1


class Cursor(dbapi.Cursor):
    """An ADBC cursor that converts whole columns to Python, where ADBC's converts single values."""

    _rows: Iterator[Row] | None = None

    def execute(self, operation: bytes | str, parameters: Any = None) -> Self:
        """Runs a statement, with a value for each `?` or `$n`."""
        if isinstance(parameters, list | tuple):
            parameters = _bindables(parameters) or None
        if isinstance(operation, str) and operation != self._last_query:
            # ADBC would prepare even without parameters, which doubles the round trips,
            # and would hide the server's reason for calling a statement unsupported.
            self._clear()
            self._last_query = None
            self.adbc_statement.set_sql_query(operation)
            if parameters is not None:
                self.adbc_statement.prepare()
            self._last_query = operation
        try:
            return super().execute(operation, parameters)
        finally:
            if parameters is None:
                self._last_query = None

    def executemany(self, operation: bytes | str, seq_of_parameters: Any) -> None:
        """Runs an INSERT or DELETE for each row of values, as one commit."""
        if isinstance(seq_of_parameters, list | tuple):
            seq_of_parameters = [_bindables(row) for row in seq_of_parameters]
        super().executemany(operation, seq_of_parameters)

    @property
    def description(self) -> list[tuple[Any, ...]] | None:
        """The result's columns, or None after a statement that is not a query."""
        return super().description or None

    def fetchone(self) -> Row | None:
        """Returns the next row, or None after the last."""
        return next(self._remaining(), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """Returns the next `size` rows, or as many as are left."""
        return list(islice(self._remaining(), self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        """Returns the rows that are left."""
        return list(self._remaining())

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Returns the Arrow batches that are left."""
        if self._results is None:
            raise ProgrammingError(
                "there is nothing to fetch before execute()",
                status_code=_lib.AdbcStatusCode.INVALID_STATE,
            )
        # Not fetch_record_batch(): its reader raises no DB-API errors, and ignores Ctrl-C.
        read, cancel = self._results.reader.read_next_batch, self.adbc_statement.cancel
        return iter(lambda: _lib._blocking_call(read, (), {}, cancel), None)

    def _clear(self) -> None:
        self._rows = None
        super()._clear()

    def _remaining(self) -> Iterator[Row]:
        if self._rows is None:
            self._rows = rows_of(self.batches())
        return self._rows


class Connection(dbapi.Connection):
    """An ADBC connection with faster cursors. Commit and rollback do nothing."""

    def cursor(self, *, adbc_stmt_kwargs: Mapping[str, Any] | None = None) -> Cursor:
        """Returns a new cursor, which closes with the connection."""
        cursor = Cursor(self, adbc_stmt_kwargs)
        self._cursors.add(cursor)
        return cursor


def connect(
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    *,
    user: str | None = None,
    password: str | None = None,
    token: str | None = None,
    tls: bool | None = None,
    tls_ca: str | Path | None = None,
    tls_cert: str | Path | None = None,
    tls_key: str | Path | None = None,
    timezone: str | None = None,
    compression: str | None = None,
) -> Connection:
    """Opens a connection, with a session of its own.

    Args:
        host: The server's name or address.
        port: The server's port.
        user: Whom to log in as, with `password`.
        password: The user's password.
        token: A bearer token or JWT, in place of a user and password.
        tls: Whether to encrypt. By default, unless the host is loopback and no TLS file is given.
        tls_ca: A PEM file of the authorities to trust, in place of the system's.
        tls_cert: A PEM file with the client's certificate, for mutual TLS.
        tls_key: A PEM file with that certificate's key.
        timezone: The session's time zone, such as `Europe/Paris`.
        compression: `lz4` or `zstd`, to have results compressed.

    Raises:
        ValueError: The arguments contradict each other.
    """
    files = {
        DatabaseOptions.TLS_ROOT_CERTS: tls_ca,
        DatabaseOptions.MTLS_CERT_CHAIN: tls_cert,
        DatabaseOptions.MTLS_PRIVATE_KEY: tls_key,
    }
    if tls is None:
        tls = any(files.values()) or not _is_loopback(host)
    if not tls and any(files.values()):
        raise ValueError("tls_ca, tls_cert and tls_key need TLS, which is turned off")
    options = {
        DatabaseOptions.WITH_COOKIE_MIDDLEWARE.value: "true",
        DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(_LARGEST_MESSAGE),
        **{option.value: Path(path).read_text() for option, path in files.items() if path},
        **_credentials(user, password, token),
    }
    # As headers they cost no round trip, and are what RESET returns to.
    for name, value in (("timezone", timezone), ("compression", compression)):
        if value:
            options[DatabaseOptions.RPC_CALL_HEADER_PREFIX.value + name] = value
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    uri = f"grpc+tls://{address}" if tls else f"grpc://{address}"
    with ExitStack() as on_failure:
        database = on_failure.enter_context(adbc_driver_flightsql.connect(uri, options))
        session = AdbcConnection(database)
        on_failure.pop_all()
    return Connection(database, session, autocommit=True)


def _credentials(user: str | None, password: str | None, token: str | None) -> dict[str, str]:
    if token and (user or password):
        raise ValueError("give a token, or a user and password, but not both")
    if token:
        return {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {token}"}
    if user or password:
        return {"username": user or "", "password": password or ""}
    return {}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _bindables(row: Any) -> Any:
    return [_bindable(value) for value in row] if isinstance(row, list | tuple) else row


def _bindable(value: object) -> object:
    """Returns an equal value for which pyarrow can infer a plain type."""
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return Decimal(value)
    return str(value) if isinstance(value, UUID) else value
