"""Options, compression, cancelling and transactions through the stock ADBC driver."""

import threading

import pyarrow as pa
import pytest
from adbc_driver_flightsql import ConnectionOptions, DatabaseOptions, dbapi
from harness import connect, serve, write

COOKIES = {DatabaseOptions.WITH_COOKIE_MIDDLEWARE.value: "true"}
OPTION = ConnectionOptions.OPTION_SESSION_OPTION_PREFIX.value
HEADER = DatabaseOptions.RPC_CALL_HEADER_PREFIX.value
HOUR = "SELECT extract(hour FROM TIMESTAMPTZ '2024-01-01 00:00Z')"


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sessions")
    write(folder / "words.parquet", {"word": [f"word {n % 7}" for n in range(50_000)]})
    with serve(folder) as client:
        yield client


@pytest.fixture
def client(plain):
    with connect(plain.address, **COOKIES) as client:
        yield client


def test_set_holds_for_one_connection_until_reset(client, plain):
    client.query("SET TIME ZONE 'Asia/Tokyo'")
    assert (client.value(HOUR), plain.value(HOUR)) == (9, 0)
    assert client.connection.adbc_connection.get_option(OPTION + "timezone") == "Asia/Tokyo"
    client.query("RESET timezone")
    assert client.value(HOUR) == 0


def test_set_can_be_an_update(client):
    with client.connection.cursor() as cursor:
        cursor.executescript("SET TIME ZONE 'Asia/Tokyo'")
    assert client.value(HOUR) == 9


def test_a_statement_need_not_be_prepared(client):
    with client.connection.cursor() as cursor:
        cursor.adbc_statement.set_sql_query("SELECT count(*) AS n FROM words")
        stream, _ = cursor.adbc_statement.execute_query()
        assert pa.table(stream).to_pydict() == {"n": [50_000]}


def test_set_without_cookies_is_refused_rather_than_lost(plain):
    assert "cookie" in plain.error("SET TIME ZONE 'Asia/Tokyo'")[1]


def test_session_options(client):
    options = client.connection.adbc_connection
    options.set_options(**{OPTION + "timezone": "Europe/Paris"})
    with pytest.raises(dbapi.Error, match="timezone"):
        options.set_options(**{OPTION + "timezone": "Mars/Olympus"})
    assert client.value(HOUR) == 1


def test_catalog_and_schema(client):
    connection = client.connection
    connection.adbc_current_catalog = "shearwater"
    connection.adbc_current_db_schema = "information_schema"
    assert connection.adbc_current_catalog == "shearwater"
    assert connection.adbc_current_db_schema == "information_schema"
    assert client.value("SELECT table_name FROM tables WHERE table_schema = 'public'") == "words"


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
def test_compression_makes_the_same_rows_smaller(plain, codec):
    # The words take 150 kB, so only a compressed message passes this limit.
    limit = {DatabaseOptions.WITH_MAX_MSG_SIZE.value: "100000"}
    sql = "SELECT word FROM words LIMIT 15000"
    with connect(plain.address, **limit) as uncompressed:
        assert "larger than max" in uncompressed.error(sql)[1]
    with connect(plain.address, **limit, **{HEADER + "compression": codec}) as compressed:
        assert compressed.query(sql) == plain.query(sql)


def test_cancel_ends_an_endless_query(client):
    with client.connection.cursor() as cursor:
        cursor.execute(
            "SELECT n FROM generate_series(1, 1000000000000000) AS t(n) WHERE n % 9e14 = 1"
        )
        threading.Timer(0.1, cursor.adbc_cancel).start()
        with pytest.raises(dbapi.Error, match=r"(?i)cancel"):
            cursor.fetch_arrow_table()
    assert client.value("SELECT 1") == 1


def test_polling(client):
    with client.connection.cursor() as cursor:
        cursor.adbc_statement.set_options(**{"adbc.statement.exec.incremental": "true"})
        [partition], _ = cursor.adbc_execute_partitions("SELECT count(*) FROM words")
        cursor.adbc_read_partition(partition)
        assert cursor.fetchall() == [(50_000,)]


def test_a_connection_that_wants_transactions_works_without(plain):
    with pytest.warns(dbapi.Warning, match="autocommit"):
        connection = dbapi.connect(plain.address)
    with connection, connection.cursor() as cursor:
        for end in (connection.commit, connection.rollback):
            assert cursor.execute("SELECT 1").fetchall() == [(1,)]
            end()
