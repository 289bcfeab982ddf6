"""What drivers rely on: metadata calls, one schema, small messages, and freedom to leave."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from adbc_driver_flightsql import DatabaseOptions, dbapi
from harness import connect, serve, write
from pyarrow import flight

BIG_ROWS = 4_000_000
GRPC_DEFAULT_LIMIT = 4 * 2**20


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocol")
    fields = [pa.field("id", pa.int64(), nullable=False), ("name", pa.string())]
    people = pa.table([[1, 2], ["Ani", None]], pa.schema(fields))
    write(folder / "people/team=red/a.parquet", people)
    write(folder / "big.parquet", {"n": np.arange(BIG_ROWS)}, row_group_size=200_000)
    texts = [f"{n:08}" * 12_500 for n in range(300)]
    write(folder / "long_values.parquet", {"text": texts, "texts": [[text] for text in texts]})
    write(
        folder / "repeats.parquet",
        {"text": pa.array(texts[:1]).dictionary_encode().take([0] * 300)},
    )
    with serve(folder) as client:
        yield client


def test_get_info(client):
    info = client.connection.adbc_get_info()
    assert info["vendor_name"].lower() == "shearwater"
    assert info["vendor_version"]


def test_get_objects_lists_columns(client):
    objects = client.connection.adbc_get_objects(
        db_schema_filter="public", table_name_filter="peo%"
    )
    [catalog] = objects.read_all().to_pylist()
    [schema] = catalog["catalog_db_schemas"]
    [table] = schema["db_schema_tables"]
    names = catalog["catalog_name"], schema["db_schema_name"], table["table_name"]
    assert names == ("shearwater", "public", "people")
    assert table["table_type"] in client.connection.adbc_get_table_types()
    columns = [(c["ordinal_position"], c["column_name"]) for c in table["table_columns"]]
    assert columns == [(1, "id"), (2, "name"), (3, "team")]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["big", "long_values", "people", "repeats", "queries"]),
        ({"table_name_filter": "b_g"}, ["big"]),
        ({"table_name_filter": "b"}, []),
        ({"db_schema_filter": "other"}, []),
        ({"catalog_filter": "other"}, []),
        ({"table_types_filter": ["VIEW"]}, ["queries"]),
    ],
)
def test_get_objects_filters(client, filters, expected):
    catalogs = client.connection.adbc_get_objects(depth="tables", **filters).read_all().to_pylist()
    schemas = (schema for catalog in catalogs for schema in catalog["catalog_db_schemas"])
    tables = (table for schema in schemas for table in schema["db_schema_tables"])
    assert [table["table_name"] for table in tables] == expected


def test_get_table_schema(client):
    schema = client.connection.adbc_get_table_schema("people")
    assert schema == client.query("SELECT * FROM people").schema
    assert schema.field("id").metadata[b"ARROW:FLIGHT:SQL:TYPE_NAME"] == b"BIGINT"
    with pytest.raises(dbapi.ProgrammingError, match="NOT_FOUND"):
        client.connection.adbc_get_table_schema("nobody")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM people",
        "SELECT * FROM people WHERE team = 'none'",
        "SELECT count(*), min(id), max(name), avg(id) FROM people",
        "SELECT id + 1, NULL, 'text', 1.5 FROM people LIMIT 1",
        "SELECT 1",
        "EXPLAIN SELECT * FROM people",
    ],
)
def test_one_schema_and_one_endpoint(client, sql):
    with client.connection.cursor() as cursor:
        planned = cursor.adbc_execute_schema(sql)
        [endpoint], announced = cursor.adbc_execute_partitions(sql)
        cursor.adbc_read_partition(endpoint)
        streamed = cursor.fetch_arrow_table().schema
    for schema in (announced, streamed, client.query(sql).schema):
        assert schema.equals(planned, check_metadata=True)


def test_a_prepared_statement_runs_again(client):
    with client.connection.cursor() as cursor:
        for _ in range(3):
            cursor.execute("SELECT name FROM people WHERE id = 1")
            assert cursor.fetchall() == [("Ani",)]


@pytest.mark.parametrize(
    ("table", "rows"), [("big", BIG_ROWS), ("long_values", 300), ("repeats", 300)]
)
def test_messages_fit_the_default_grpc_limit(client, table, rows):
    limit = {DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(GRPC_DEFAULT_LIMIT)}
    with connect(client.address, **limit) as strict:
        result = strict.query(f"SELECT * FROM {table}")
    assert len(result) == rows
    assert result.nbytes > 5 * GRPC_DEFAULT_LIMIT


def test_a_ticket_can_be_sql_text(client):
    with flight.connect(client.address) as plain:
        result = plain.do_get(flight.Ticket(b"SELECT name FROM people WHERE id = 1")).read_all()
    assert result.to_pylist() == [{"name": "Ani"}]


def test_clients_that_leave_midway_hold_nothing_up(client):
    for _ in range(20):
        with connect(client.address) as leaver, leaver.connection.cursor() as cursor:
            cursor.execute("SELECT * FROM big")
            assert 0 < len(cursor.fetch_record_batch().read_next_batch()) < BIG_ROWS
    assert client.value("SELECT sum(n) FROM big") == BIG_ROWS * (BIG_ROWS - 1) // 2


def test_clients_that_stop_reading_stall_only_themselves(client):
    deadline = flight.FlightCallOptions(timeout=60)
    with flight.connect(client.address) as idle, flight.connect(client.address) as busy:
        everything = flight.Ticket(b"SELECT * FROM big")
        stalled = [idle.do_get(everything, deadline) for _ in range(16)]
        assert len(busy.do_get(everything, deadline).read_all()) == BIG_ROWS
        for stream in stalled:
            stream.cancel()


def test_concurrent_clients_get_their_own_answers(client):
    def total_below(limit):
        with connect(client.address) as own:
            return own.query(f"SELECT n FROM big WHERE n < {limit}")["n"].to_numpy().sum()

    limits = range(100_000, 1_700_000, 100_000)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(total_below, limits)) == [n * (n - 1) // 2 for n in limits]


@pytest.mark.parametrize("junk", [b"", b"\xff\xfe\x00", b"\x0a\x7ftruncated"])
def test_malformed_messages_are_refused(client, junk):
    command = flight.FlightDescriptor.for_command(junk)
    with flight.connect(client.address) as plain:

        def put():
            writer, _ = plain.do_put(command, pa.schema([]))
            writer.close()

        for call in (
            lambda: plain.do_get(flight.Ticket(junk)).read_all(),
            lambda: plain.get_flight_info(command),
            lambda: list(plain.do_action(("CreatePreparedStatement", junk))),
        ):
            with pytest.raises(pa.ArrowInvalid):
                call()
        # A command that is text makes this a plain Flight upload.
        with pytest.raises(pa.ArrowNotImplementedError if junk.isascii() else pa.ArrowInvalid):
            put()
    assert client.value("SELECT 1") == 1
