"""Two processes with one signing key, which serve what the other has issued."""

import os
import signal
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from harness import write
from pyarrow import flight
from relay import relay
from shearwater import dbapi
from shearwater.replicas import Replicas

from bench import accounts, servers

ROWS = 1_000_000
MIDWAY = 3 << 20


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("replicas")
    write(home / "tables/t.parquet", {"n": np.arange(ROWS)}, row_group_size=ROWS // 10)
    login = accounts.Accounts.create(home / "config.yaml")
    with login.config.open("a") as config:
        config.write(f"signing-key: {'k' * 32}\n")
    command = servers.shearwater_command(home / "tables", "--config", login.config)
    with servers.running(command) as first, servers.running(command) as second:
        yield SimpleNamespace(command=command, login=login, first=first, second=second)


def bare(server):
    return server.address.partition("://")[2]


def numbers(batches):
    return pa.Table.from_batches(list(batches))["n"].to_numpy()


def field(number, content):
    """Encodes a protobuf field of bytes, since pyarrow has no Flight SQL."""
    size, length = len(content), b""
    while size >= 0x80:
        length, size = length + bytes([size & 0x7F | 0x80]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def packed(name, content):
    return field(1, b"type.googleapis.com/arrow.flight.protocol.sql." + name) + field(2, content)


def first_field(message, skipped=0):
    """Returns a message's first field of bytes, after so many."""
    size, shift, at = 0, 0, 1
    while True:
        size, shift, at = size | (message[at] & 0x7F) << shift, shift + 7, at + 1
        if message[at - 1] < 0x80:
            break
    return first_field(message[at + size :], skipped - 1) if skipped else message[at : at + size]


def test_a_login_a_session_a_handle_and_a_ticket_each_cross_over(site):
    jar = {}

    class Keep(flight.ClientMiddleware):
        def sending_headers(self):
            return {"cookie": "; ".join(map("=".join, jar.items()))} if jar else {}

        def received_headers(self, headers):
            jar.update(cookie.split("=", 1) for cookie in headers.get("set-cookie", []))

    class Cookies(flight.ClientMiddlewareFactory):
        def start_call(self, info):
            return Keep()

    a, b = (flight.connect(s.address, middleware=[Cookies()]) for s in (site.first, site.second))
    token = a.authenticate_basic_token(accounts.USER, site.login.password)
    login = flight.FlightCallOptions(headers=[token])

    def prepare(client, sql):
        request = packed(b"ActionCreatePreparedStatementRequest", field(1, sql))
        [answer] = client.do_action(("CreatePreparedStatement", request), login)
        handle = first_field(first_field(answer.body.to_pybytes(), skipped=1))
        command = packed(b"CommandPreparedStatementQuery", field(1, handle))
        return flight.FlightDescriptor.for_command(command)

    b.get_flight_info(prepare(a, b"SET timezone = 'Asia/Tokyo'"), login)
    query = prepare(b, b"SELECT current_user AS who, (timestamptz '2024-01-01 00:00Z')::text AS at")
    [endpoint] = a.get_flight_info(query, login).endpoints
    assert b.do_get(endpoint.ticket, login).read_all().to_pylist() == [
        {"who": accounts.USER, "at": "2024-01-01 09:00:00+09"}
    ]


@contextmanager
def killed_midway(site):
    """Yields two replicas, of which the first dies in the middle of its first large result."""
    with (
        servers.running(site.command) as doomed,
        relay(doomed.address, MIDWAY, lambda: os.kill(doomed.pid, signal.SIGKILL)) as front,
    ):
        yield Replicas([front, bare(site.second)], {"token": site.login.token})


def test_a_read_goes_on_where_a_killed_replica_stopped(site, caplog):
    with killed_midway(site) as replicas:
        parts, _ = replicas.split("SELECT n FROM t", endpoints="2")
        batches = [batch for part in parts for batch in replicas.read(part)]
        assert replicas.schema("SELECT n FROM t").names == ["n"]
    assert np.array_equal(numbers(batches), np.arange(ROWS))
    assert 0 < caplog.records[0].args[1] < ROWS / 2


def test_a_read_leaves_a_replica_that_falls_silent(site, caplog):
    with relay(site.first.address, MIDWAY, lambda: None) as front:
        replicas = Replicas([front, bare(site.second)], {"token": site.login.token}, patience=0.7)
        parts, _ = replicas.split("SELECT n FROM t", endpoints="2")
        batches = [batch for part in parts for batch in replicas.read(part)]
    assert np.array_equal(numbers(batches), np.arange(ROWS))
    assert "silent" in caplog.text


def test_a_result_that_may_differ_is_not_resumed(site):
    with killed_midway(site) as replicas:
        [part], _ = replicas.split("SELECT n FROM t WHERE random() < 0.9", endpoints="2")
        with pytest.raises(dbapi.OperationalError):
            list(replicas.read(replace(part, replica=0)))


def test_a_refusal_is_not_taken_to_another_replica(site, caplog):
    addresses = [bare(site.first), bare(site.second)]
    with pytest.raises(dbapi.Error, match="nothing"):
        Replicas(addresses, {"token": site.login.token}).split("SELECT * FROM nothing")
    with pytest.raises(dbapi.Error, match="Unauthenticated"):
        Replicas(addresses, {"token": "swt_wrong"}).schema("SELECT 1")
    with pytest.raises(ValueError, match="HOST:PORT"):
        Replicas([site.first.address]).schema("SELECT 1")
    assert not caplog.records
