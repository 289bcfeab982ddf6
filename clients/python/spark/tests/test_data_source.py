"""The data source, in a Spark of two executors, with two replicas over S3."""

import os
import re
import signal
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import reduce
from types import SimpleNamespace
from uuid import UUID

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import trustme
from harness import write
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as f
from relay import relay
from shearwater.spark import ShearwaterDataSource, read

from bench import accounts, cluster, servers
from bench import s3 as s3_server

SALES, SHOPS = 2_000_000, 1000
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
ODD_NAME = 'a "b", ?'
NAN, TOKEN = float("nan"), UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
NOON = datetime(2024, 11, 3, 12)

# Each column is padded with NULLs.
KINDS = {
    "id": pa.array(range(10)),
    "i": pa.array([1, 2, 3], pa.int8()),
    "u": pa.array([0, 2**63, 2**64 - 1], pa.uint64()),
    "x": pa.array([NAN, -0.0, 0.0, 0.1, float("inf")]),
    "r": pa.array([0.1, NAN, 0.5], pa.float32()),
    "d": pa.array([Decimal("1.10"), Decimal("1" * 35 + ".01")], pa.decimal128(38, 2)),
    "s": pa.array(["a%b", "a_b", "axb", "A%B", "a\\b", "'; --", "", "\uff5e", "🐦"]),
    "b": pa.array([b"\x00", b"\xff"]),
    "flag": pa.array([True, False]),
    "day": pa.array([date(1582, 10, 10), date(2024, 2, 29)]),
    "ntz": pa.array([NOON], pa.timestamp("ms")),
    "tz": pa.array([NOON.replace(hour=h, tzinfo=UTC) for h in (5, 6)], pa.timestamp("ns", "UTC")),
    "token": pa.array([TOKEN.bytes], pa.uuid()),
    "p": pa.array([{"a": 1, "b": "x"}, {"a": None, "b": None}]),
    "list": pa.array([[1, None], []], pa.list_(pa.uint8())),
    "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
    ODD_NAME: pa.array([7, 8]),
}

PUSHED = [
    "i = 2", "i != 2", "NOT i <=> 2", "i NOT IN (1, 3)", "i IS NULL",
    "u > 9223372036854775808", "x = double('NaN')", "x > 1e300", "x = 0d", "x < 0d", "x != 0.1d",
    "r = 0.1f", "r >= 0.5f", "d = 1.1", "s = 'a%b'", "s = '\\'; --'", "s > '\uff5e'",
    "startswith(s, 'a%')", "endswith(s, '_b')", "contains(s, '\\\\')", "NOT startswith(s, 'a')",
    "s IN ('A%B', '')", "b > x'7f'", "flag <=> false", "day = date'2024-02-29'",
    "ntz < timestamp_ntz'2024-11-03 12:00:00.000001'", "tz > timestamp'2024-11-03 01:00:00-04:00'",
    f"token != '{str(TOKEN).upper()}'", "p.a = 1", "p.b IS NULL", f"`{ODD_NAME}` = 7",
]  # fmt: skip
KEPT = [
    "x IN (0d, 0.1d)", f"d = {'1' * 35}.01", "day = date'1582-10-10'", "p IS NULL", "s LIKE 'a_b'",
    "s COLLATE UTF8_LCASE = 'a%b'", "i = 1 OR s = 'axb'", "i IN (1, 3, NULL)",
]  # fmt: skip


@pytest.fixture(scope="module")
def spark():
    """It has ended by the time that the other tests start theirs."""
    settings = {
        "spark.driver.extraJavaOptions": QUICK_START,
        "spark.executor.extraJavaOptions": QUICK_START,
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.autoBroadcastJoinThreshold": "-1",
    }
    with cluster.spark(settings) as session:
        assert session.sparkContext.master.startswith("local-cluster")
        yield session


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lake"), np.random.default_rng(8)
    sales = pa.table(
        {
            "id": np.arange(SALES),
            "shop": rng.integers(SHOPS, size=SALES),
            "cents": rng.integers(10**6, size=SALES),
        }
    )
    for part in range(4):
        rows = sales.slice(part * SALES // 4, SALES // 4)
        write(folder / f"sales/{part}.parquet", rows, row_group_size=100_000)
    write(folder / "shops.parquet", {"shop": np.arange(SHOPS), "city": np.arange(SHOPS) % 7})
    padded = {
        name: pa.concat_arrays([v, pa.nulls(10 - len(v), v.type)]) for name, v in KINDS.items()
    }
    write(folder / "kinds.parquet", padded)
    write(folder / "alien.parquet", {"at": [time(1)], "ns": pa.array([1], pa.timestamp("ns"))})
    with s3_server.running() as s3, pytest.MonkeyPatch.context() as patch:
        for name, value in s3.environment.items():
            patch.setenv(name, value)
        root = s3.upload(folder, "lake")
        with cluster.replicas(root) as pair:
            yield SimpleNamespace(folder=folder, root=root, replicas=cluster.addresses(*pair))


def pushed_filters(frame):
    scan = frame._jdf.queryExecution().optimizedPlan().collectLeaves().head().scan()
    return scan.getMetaData().apply("PushedFilters")[1:-1]


def test_a_join_is_exact_although_a_replica_is_killed_midway(spark, lake):
    sql = """SELECT city, count(*), count(DISTINCT id), sum(id), sum(cents)
        FROM {sales} JOIN {shops} USING (shop) WHERE cents >= 1000 GROUP BY city ORDER BY city"""
    files = {"sales": f"'{lake.folder}/sales/*.parquet'", "shops": f"'{lake.folder}/shops.parquet'"}
    expected = duckdb.sql(sql.format(**files)).fetchall()
    with (
        cluster.replicas(lake.root) as (doomed, survivor),
        # A partition has 12 MB.
        relay(doomed.address, 4 << 20, lambda: os.kill(doomed.pid, signal.SIGKILL)) as front,
    ):
        replicas = f"{front},{cluster.addresses(survivor)}"
        sales = read(spark, "sales", where="cents >= 1000", replicas=replicas, endpoints=4)
        shops = read(spark, "shops", replicas=replicas)
        assert list(map(tuple, spark.sql(sql, sales=sales, shops=shops).collect())) == expected
    logs = [path.read_text() for path in cluster.executor_logs(spark).glob("*/stderr")]
    assert [bool(re.search("Finished task", log)) for log in logs] == [True, True]
    taken_over = [int(n) for n in re.findall(rf"{front} failed after (\d+) rows", "".join(logs))]
    assert 0 < max(taken_over) < SALES / 5


def test_filters_and_columns_reach_the_server(spark, lake):
    options = {"replicas": lake.replicas, "endpoints": 20}
    assert read(spark, "sales", **options).rdd.getNumPartitions() == 20
    few = read(
        spark, "sales", columns=["id"], where=f.col("id").between(99_999, 100_000), **options
    )
    assert few.rdd.getNumPartitions() == 2
    assert list(map(tuple, few.collect())) == [(99_999,), (100_000,)]


def test_a_pushed_filter_means_what_it_does_in_spark(spark, lake):
    whole = read(spark, "kinds", replicas=lake.replicas).localCheckpoint()
    conditions = PUSHED + KEPT
    pushed = [read(spark, "kinds", where=each, replicas=lake.replicas) for each in conditions]

    def passing(frames):
        named = (
            rows.select(f.lit(each), "id") for each, rows in zip(conditions, frames, strict=True)
        )
        return sorted(map(tuple, reduce(DataFrame.union, named).coalesce(2).collect()))

    assert passing(pushed) == passing(map(whole.where, conditions))
    for condition, frame in zip(conditions, pushed, strict=True):
        is_pushed = bool(re.sub(r"IsNotNull\(.*?\)(, )?", "", pushed_filters(frame)))
        assert is_pushed == (condition in PUSHED), condition


def test_every_type_arrives_unchanged(spark, lake):
    got = read(spark, "kinds", replicas=lake.replicas).toArrow()
    assert got["token"][0].as_py() == str(TOKEN)
    for name in KINDS.keys() - {"token"}:
        expected = KINDS[name].cast(got[name].type).to_pylist()
        assert repr(got[name].to_pylist()) == repr(expected + [None] * (10 - len(expected))), name


def test_a_frame_can_be_used_again_and_twice_in_one_query(spark, lake):
    def counts(shops):
        low, high = shops.where("shop < 10"), shops.where("shop >= 900")
        return low.count(), shops.count(), low.union(high).count()

    assert counts(read(spark, "shops", replicas=lake.replicas)) == (10, 1000, 110)
    assert counts(read(spark, "shops", where="shop >= 5", replicas=lake.replicas)) == (5, 995, 105)
    # Spark's own fault. Once this fails, the option can be on by default.
    assert counts(read(spark, "shops", pushdown=True, replicas=lake.replicas))[:2] == (10, 10)


def test_a_query_through_the_plain_reader(spark, lake):
    spark.dataSource.register(ShearwaterDataSource)
    reader = spark.read.format("shearwater").option("replicas", lake.replicas)
    query = "SELECT city, count(*) AS n FROM shops GROUP BY city; "
    assert reader.option("query", query).load().where("city = 6").first().n == SHOPS // 7


def test_what_cannot_be_read_says_why(spark, lake):
    for message, options in {
        "no type for the column 'at'": {"table": "alien"},
        "cannot hold the column 'ns'": {"table": "alien", "columns": ["ns"]},
        "does not exist": {"table": 'shops" --'},
        "unknown option 'tabel'": {"tabel": "shops"},
    }.items():
        with pytest.raises(Exception, match=message):
            read(spark, replicas=lake.replicas, **options).collect()
    reader = spark.read.format("shearwater").options(replicas=lake.replicas, table="shops")
    with pytest.raises(PySparkException, match="'shop' is bigint, not string"):
        reader.schema("shop string").load().collect()


def test_tls_and_a_password(spark, lake, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    login = accounts.Accounts.create(tmp_path / "config.yaml")
    tls = "--tls-cert", tmp_path / "pem", "--tls-key", tmp_path / "pem", "--config", login.config
    with servers.running(servers.shearwater_command(lake.folder, *tls)) as server:
        options = {"replicas": cluster.addresses(server), "tls_ca": tmp_path / "ca.pem"}
        shops = read(spark, "shops", user=accounts.USER, password=login.password, **options)
        assert shops.count() == SHOPS
        assert login.password not in shops._jdf.queryExecution().toString()
