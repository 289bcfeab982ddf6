"""Split endpoints through ADBC's partitions: planned on one replica, and read from another."""

import os
import shutil
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi
from deltalake import DeltaTable, write_deltalake
from harness import INVALID_ARGUMENT, connect, serve, write
from pyarrow import flight
from pyiceberg.catalog.sql import SqlCatalog
from test_deleted_rows import write_delta, write_iceberg

from bench import accounts, servers

ABORTED = 10
HEADER = "adbc.flight.sql.rpc.call_header.endpoints"


@pytest.fixture(scope="module", autouse=True)
def signing_key():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHEARWATER_SIGNING_KEY", "k" * 32)
        yield


@contextmanager
def replicas(first, second, *options):
    with serve(first, *options) as planner, serve(second, *options) as reader:
        yield SimpleNamespace(folder=first, planner=planner, reader=reader)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    write(folder / "big.parquet", {"n": np.arange(1200)}, row_group_size=100)
    for day in range(8):
        rows = {"n": np.arange(100) + 100 * day, "tags": [[day, 9]] * 100}
        write(folder / f"days/day={day}/secret-name.parquet", rows, row_group_size=50)
    with replicas(folder, folder, "--writable") as lake:
        yield lake


def split(client, sql, parameters=None, endpoints="4"):
    with client.connection.cursor(adbc_stmt_kwargs={HEADER: endpoints}) as cursor:
        return cursor.adbc_execute_partitions(sql, parameters)[0]


def read(client, part):
    with client.connection.cursor() as cursor:
        cursor.adbc_read_partition(part)
        return cursor.fetch_arrow_table()


def column(client, parts):
    return [value for part in parts for value in read(client, part)[0].to_pylist()]


def outcomes(client, parts):
    """Returns each part's first column, or ABORTED."""

    def outcome(part):
        try:
            return column(client, [part])
        except dbapi.Error as error:
            return error.vendor_code

    return list(map(outcome, parts))


@pytest.mark.parametrize(
    ("sql", "sizes"),
    [
        ("SELECT * FROM big", [300] * 4),
        ("SELECT n FROM big WHERE n >= 1000", [100, 100]),
        ("SELECT n + 1, day FROM days WHERE day IN (1, 6) AND n % 2 = 0", [25] * 4),
        ("SELECT * FROM (SELECT n AS m FROM days) AS d WHERE m < 75", [50, 25]),
        ("WITH d AS (SELECT * FROM days) SELECT unnest(tags) FROM d", [400] * 4),
        ("SELECT n FROM big WHERE n < 0", [0]),
        ("SELECT n FROM big WHERE false", [0]),
        ("SELECT count(*) FROM big", [1]),
        ("SELECT DISTINCT day FROM days WHERE day = 1", [1]),
        ("SELECT n FROM big LIMIT 500", [500]),
        ("SELECT n FROM big OFFSET 500", [700]),
        ("SELECT n FROM big ORDER BY n DESC", [1200]),
        ("SELECT n, row_number() OVER () FROM big", [1200]),
        ("SELECT n FROM big JOIN days USING (n)", [800]),
        ("SELECT n FROM big UNION ALL SELECT n FROM days", [2000]),
        ("SELECT n FROM big WHERE random() < 2", [1200]),
        ("EXPLAIN (FORMAT JSON) SELECT * FROM big", [1]),
    ],
)
def test_the_parts_are_pruned_and_balanced_and_make_up_the_result(lake, sql, sizes):
    parts = [read(lake.reader, part) for part in split(lake.planner, sql)]
    assert [part.num_rows for part in parts] == sizes
    assert pa.concat_tables(parts) == lake.planner.query(sql)


def test_a_part_does_not_count_what_the_others_read_as_skipped(lake):
    sql = "SELECT n AS counted FROM big"
    column(lake.reader, split(lake.planner, sql))
    figures = (
        "SELECT row_groups_read, row_groups_total, bytes_skipped < bytes_read "
        f"FROM system.queries WHERE sql = '{sql}'"
    )
    assert lake.reader.rows(figures) == [(3, 3, True)] * 4


def test_the_option(lake):
    assert len(split(lake.planner, "TABLE big", endpoints="1")) == 1
    assert len(split(lake.planner, "TABLE big", endpoints="auto")) == 1
    assert len(split(lake.planner, "TABLE big", endpoints="4096")) == 12
    for wrong in "0", "4097", "many":
        with pytest.raises(dbapi.Error, match="from 1 to 4096") as raised:
            split(lake.planner, "TABLE big", endpoints=wrong)
        assert raised.value.vendor_code == INVALID_ARGUMENT
    cookies = {"adbc.flight.sql.rpc.with_cookie_middleware": "true"}
    with connect(lake.planner.address, **cookies) as client, client.connection.cursor() as cursor:
        assert len(cursor.adbc_execute_partitions("TABLE big")[0]) == 1
        option = {"adbc.flight.sql.session.option.endpoints": 3}
        client.connection.adbc_connection.set_options(**option)
        assert len(cursor.adbc_execute_partitions("TABLE big")[0]) == 3
        assert client.query("TABLE big")["n"].to_pylist() == list(range(1200))


def test_a_long_query_is_repeated_in_fewer_tickets(lake):
    parts = split(lake.planner, "SELECT n FROM big -- " + "x" * 900_000, endpoints="12")
    assert len(parts) == 3
    assert column(lake.reader, parts) == list(range(1200))


def test_parameters_and_the_time_are_the_same_in_every_part(lake):
    parts = split(lake.planner, "SELECT n FROM big WHERE n BETWEEN ? AND ?", (150, 349))
    assert len(parts) == 3
    assert column(lake.reader, parts) == list(range(150, 350))
    assert len(split(lake.planner, "SELECT n FROM big WHERE n > ?", pa.table({"a": [1, 2]}))) == 1
    parts = split(lake.planner, "SELECT now() FROM big")
    assert len(set(column(lake.reader, parts) + column(lake.planner, parts))) == 1


def test_a_part_lasts_a_day_and_can_be_renewed_anywhere(lake):
    [_, part] = split(lake.planner, "TABLE big", endpoints="2")
    [endpoint] = flight.FlightInfo.deserialize(part).endpoints
    assert endpoint.expiration_time.as_py().timestamp() > time.time() + 23 * 3600
    client, encoded = flight.connect(lake.reader.address), endpoint.serialize()
    request = bytes([0x0A, len(encoded) & 0x7F | 0x80, len(encoded) >> 7]) + encoded
    [answer] = client.do_action(("RenewFlightEndpoint", request))
    renewed = flight.FlightEndpoint.deserialize(answer.body.to_pybytes())
    assert renewed.app_metadata == b"repeatable"
    assert client.do_get(renewed.ticket).read_all()["n"].to_pylist() == list(range(600, 1200))


def test_a_folder_that_changes(lake):
    def put(name, values, **more):
        write(lake.folder / f"changing/{name}.parquet", {"n": values, **more}, compression="none")

    for name in range(4):
        put(name, [name])
    parts, starred = (split(lake.planner, f"SELECT {c} FROM changing WHERE n < 9") for c in "n*")
    put("0a", [7], extra=["a new column"])
    assert outcomes(lake.reader, parts) == [[0], [1], [2], [3]]
    assert outcomes(lake.reader, starred) == [ABORTED] * 4

    (lake.folder / "changing/1.parquet").unlink()
    before = (lake.folder / "changing/2.parquet").stat()
    put(2, [8])
    os.utime(lake.folder / "changing/2.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (lake.folder / "changing/2.parquet").stat().st_size == before.st_size
    assert outcomes(lake.reader, parts) == [[0], ABORTED, ABORTED, [3]]

    shutil.rmtree(lake.folder / "changing")
    assert outcomes(lake.reader, parts) == [ABORTED] * 4


def test_a_new_file_that_changes_what_a_filter_means(lake):
    for month in "9", "10":
        write(lake.folder / f"months/m={month}/a.parquet", {"n": [int(month)]})
    parts = split(lake.planner, "SELECT n FROM months WHERE m < '11'")
    assert sorted(column(lake.reader, parts)) == [9, 10]
    write(lake.folder / "months/m=none/a.parquet", {"n": [0]})
    assert outcomes(lake.reader, parts) == [ABORTED] * 2


def test_a_view_that_is_redefined(lake):
    define = "CREATE OR REPLACE VIEW v AS SELECT n FROM big WHERE n IN (1,2,3,4,5,6,7,8,9,{})"
    lake.planner.query(define.format(700))
    parts = split(lake.planner, "TABLE v")
    assert column(lake.reader, parts) == [*range(1, 10), 700]
    lake.planner.query(define.format(701))
    assert outcomes(lake.reader, parts) == [ABORTED] * 2


def test_a_delta_table_that_moves_on(lake):
    path = lake.folder / "delta"
    for n in range(3):
        write_deltalake(path, pa.table({"n": [n, n + 10]}), mode="append")
    parts, planned = split(lake.planner, "TABLE delta"), [[0, 10], [1, 11], [2, 12]]
    write_deltalake(path, pa.table({"n": [3]}), mode="append")
    assert outcomes(lake.reader, parts) == planned
    DeltaTable(path).delete("n = 11")
    DeltaTable(path).optimize.compact()
    DeltaTable(path).create_checkpoint()
    write_deltalake(path, pa.table({"other": ["x"]}), mode="overwrite", schema_mode="overwrite")
    assert outcomes(lake.reader, parts) == planned
    assert lake.reader.rows("TABLE delta") == [("x",)]
    DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert outcomes(lake.reader, parts) == outcomes(lake.planner, parts) == [ABORTED] * 3


def test_an_iceberg_table_that_moves_on(lake):
    catalog = SqlCatalog("lake", uri="sqlite://")
    catalog.create_namespace("n")
    rows = [pa.table({"n": [n]}) for n in range(4)]
    table = catalog.create_table("n.t", rows[0].schema, (lake.folder / "iceberg").as_uri())
    table.append(rows[0])
    table.append(rows[1])
    parts, snapshot = split(lake.planner, "TABLE iceberg"), table.current_snapshot().snapshot_id
    table.append(rows[2])
    assert outcomes(lake.reader, parts) == [[0], [1]]
    table.overwrite(rows[3])
    assert outcomes(lake.reader, parts) == [[0], [1]]
    table.maintenance.expire_snapshots().by_id(snapshot).commit()
    assert outcomes(lake.reader, parts) == [ABORTED] * 2


@pytest.mark.parametrize(
    ("writer", "newest"), [(write_delta, "_delta_log/*.json"), (write_iceberg, "metadata/*.json")]
)
def test_rows_that_are_deleted_from_a_file_later(lake, writer, newest):
    path = lake.folder / writer.__name__
    writer(path)
    commit = max(path.glob(newest))
    aside = commit.rename(path / ".aside")
    before = split(lake.planner, f"SELECT n FROM {path.name}")
    aside.rename(commit)
    after = split(lake.planner, f"SELECT n FROM {path.name}")
    assert column(lake.reader, before) == list(range(10))
    assert column(lake.reader, after) == [2, 3, 4, 6, 7, 8]


def test_replicas_may_mount_the_store_anywhere(lake, tmp_path):
    shutil.copytree(lake.folder / "days", tmp_path / "days")
    with serve(tmp_path) as elsewhere:
        assert column(elsewhere, split(lake.planner, "SELECT n FROM days")) == list(range(800))


def test_a_replica_that_has_not_yet_seen_a_file_or_a_table(s3, tmp_path):
    def put(key, n):
        write(tmp_path / "file", {"n": [n]})
        s3.upload(tmp_path / "file", f"lagging/{key}.parquet")

    put("t/0", 0)
    root = f"s3://{s3.bucket}/lagging"
    with replicas(root, root, "--max-staleness", "1h") as lake:
        assert lake.reader.rows("TABLE t") == [(0,)]
        put("t/0", 5)
        put("t/1", 1)
        assert column(lake.reader, split(lake.planner, "TABLE t")) == [5, 1]
        put("u/0", 2)
        lake.planner.query("CALL refresh()")
        assert column(lake.reader, split(lake.planner, "SELECT sum(n) FROM u")) == [2]


def test_a_version_that_is_vacuumed_from_a_store_while_its_footers_are_known(s3, tmp_path):
    write_deltalake(tmp_path, pa.table({"n": [1]}))
    [first] = tmp_path.glob("*.parquet")
    root = s3.upload(tmp_path, "vacuumed/t")
    with serve(root, "--max-staleness", "1h", "--cache-size", "0") as client:
        parts = split(client, "TABLE t")
        write_deltalake(tmp_path, pa.table({"n": [2]}), mode="overwrite")
        s3.upload(tmp_path, "vacuumed/t")
        s3.files.delete_file(f"{s3.bucket}/vacuumed/t/{first.name}")
        assert outcomes(client, parts) == [ABORTED]


def test_a_row_filter_holds_and_tickets_tell_nothing_of_other_rows(lake, tmp_path):
    def restricted(rows):
        config = tmp_path / f"{len(rows)}.yaml"
        grant = f"days: {{access: read, hide: [day], rows: '{rows}'}}"
        config.write_text(f"roles: {{reader: {{{grant}}}}}\n{logins}")
        return servers.running(servers.shearwater_command(lake.folder, "--config", config))

    login = accounts.Accounts.create(tmp_path / "config.yaml")
    logins = login.config.read_text().partition("}}\n")[2]
    token = {"adbc.flight.sql.authorization_header": f"Bearer {login.token}"}
    with restricted("day < 4 AND n % 100 < 2") as server, connect(server.address, **token) as ana:
        parts = split(ana, "SELECT n FROM days")
        assert column(ana, parts) == [0, 1, 100, 101, 200, 201, 300, 301]
        assert not any(b"secret" in part or b"day=" in part for part in parts)
        # 150 is a row that she may not see, and 999 is none at all.
        probes = [split(ana, f"SELECT n FROM days WHERE n = {n}") for n in (150, 999)]
        assert list(map(len, probes[0])) == list(map(len, probes[1]))
    with restricted("day < 1") as server, connect(server.address, **token) as ana:
        assert outcomes(ana, parts) == [ABORTED] * 4
