"""Plans a query on one of several replicas, and reads its parts from whichever is up."""

import logging
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar
from urllib.parse import urlsplit

import pyarrow as pa
from adbc_driver_flightsql import ConnectionOptions
from adbc_driver_manager import AdbcStatusCode
from pyarrow import flight

from shearwater import dbapi

_log = logging.getLogger(__name__)

# The gRPC statuses after which another replica may do better.
_PASSING = {
    4: "DeadlineExceeded",
    8: "ResourceExhausted",
    10: "Aborted",
    13: "Internal",
    14: "Unavailable",
}
# Each replica is tried once after each of these pauses, in seconds.
_PAUSES = (0, 0.5, 2, 5)

_T = TypeVar("_T")


@dataclass(frozen=True)
class Part:
    """One endpoint of a query's result."""

    descriptor: bytes
    replica: int
    """Which replica is asked first."""

    def is_repeatable(self) -> bool:
        """Returns whether the server promises the same rows, in the same order, every time."""
        [endpoint] = flight.FlightInfo.deserialize(self.descriptor).endpoints
        return bool(endpoint.app_metadata == b"repeatable")


@dataclass(frozen=True)
class Replicas:
    """Servers that share a signing key and a store. It holds no connection, and can be pickled."""

    addresses: Sequence[str]
    """Each is HOST or HOST:PORT."""
    login: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Further arguments of `shearwater.connect`."""
    patience: float = 60
    """After how many silent seconds a stream is given up. A server speaks every 20."""

    def schema(self, sql: str) -> pa.Schema:
        """Returns the columns of a query, without running it."""
        return self._ask(lambda cursor: cursor.adbc_execute_schema(sql))

    def split(
        self, sql: str, parameters: pa.RecordBatch | None = None, endpoints: str = "auto"
    ) -> tuple[list[Part], pa.Schema]:
        """Returns the parts of a query's result, shared out among the replicas, and its columns."""

        def plan(cursor: dbapi.Cursor) -> Any:
            header = ConnectionOptions.RPC_CALL_HEADER_PREFIX.value + "endpoints"
            cursor.adbc_statement.set_options(**{header: endpoints})
            return cursor.adbc_execute_partitions(sql, parameters)

        descriptors, schema = self._ask(plan)
        return list(map(Part, descriptors, count(self._any()))), schema

    def read(self, part: Part) -> Iterator[pa.RecordBatch]:
        """Yields each of a part's rows once, going on with another replica if one fails.

        A part that is not repeatable fails instead, once some of its rows have been yielded.
        """
        done, failure = 0, None
        for address in self._in_turn(part.replica):
            try:
                position = 0
                for batch in self._stream(address, part):
                    position += batch.num_rows
                    if position > done:
                        yield batch.slice(batch.num_rows - (position - done))
                        done = position
                return
            except dbapi.Error as error:
                if not _may_pass(error) or (done and not part.is_repeatable()):
                    raise
                _log.warning("%s failed after %d rows: %s", address, done, error)
                failure = error
        raise failure or ValueError("there are no replicas")

    def _stream(self, address: str, part: Part) -> Iterator[pa.RecordBatch]:
        with self._connect(address) as connection, connection.cursor() as cursor:
            # Closing is a call too, which a replica that has frozen would never answer.
            timeout = {ConnectionOptions.TIMEOUT_UPDATE.value: str(self.patience)}
            connection.adbc_connection.set_options(**timeout)
            with self._impatient(connection):
                cursor.adbc_read_partition(part.descriptor)
            batches = cursor.batches()
            while True:
                with self._impatient(connection):
                    batch = next(batches, None)
                if batch is None:
                    return
                yield batch

    @contextmanager
    def _impatient(self, connection: dbapi.Connection) -> Iterator[None]:
        """Ends a wait for a replica that is gone without a word, as when its machine is."""
        rung = threading.Event()

        def ring() -> None:
            rung.set()
            connection.adbc_cancel()

        alarm = threading.Timer(self.patience, ring)
        alarm.start()
        try:
            yield
        finally:
            alarm.cancel()
            alarm.join()
            # A stream that was cancelled may seem to have ended, so it fails whatever it gave.
            if rung.is_set():
                message = f"it has been silent for {self.patience:g} seconds"
                raise dbapi.OperationalError(message, status_code=AdbcStatusCode.TIMEOUT)

    def _ask(self, question: Callable[[dbapi.Cursor], _T]) -> _T:
        failure = None
        for address in self._in_turn(self._any()):
            try:
                with self._connect(address) as connection, connection.cursor() as cursor:
                    return question(cursor)
            except dbapi.Error as error:
                if not _may_pass(error):
                    raise
                _log.warning("%s failed: %s", address, error)
                failure = error
        raise failure or ValueError("there are no replicas")

    def _any(self) -> int:
        return random.randrange(len(self.addresses) or 1)

    def _in_turn(self, first: int) -> Iterator[str]:
        for pause in _PAUSES:
            time.sleep(pause)
            for turn in range(len(self.addresses)):
                yield self.addresses[(first + turn) % len(self.addresses)]

    def _connect(self, address: str) -> dbapi.Connection:
        url = urlsplit(f"//{address}")
        if url.netloc != address or not url.hostname or url.username is not None:
            raise ValueError(f"a replica's address is HOST or HOST:PORT, not {address!r}")
        return dbapi.connect(url.hostname, url.port or dbapi.DEFAULT_PORT, **self.login)


def _may_pass(error: dbapi.Error) -> bool:
    # In the middle of a stream, ADBC gives the status only in words.
    named = re.search(r"rpc error: code = (\w+)", str(error))
    return (
        error.vendor_code in _PASSING
        or error.status_code == AdbcStatusCode.TIMEOUT
        or (named is not None and named[1] in _PASSING.values())
    )
