"""Tables on S3: the same answers as on disk, in few round trips, whatever the network does."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from harness import assert_same_rows, serve, shearwater, write

ROWS = 300_000
# So long that requests which are made together all arrive before one is answered.
SLOW = 400

QUERIES = [
    "SELECT * FROM {t} WHERE id = 123456",
    "SELECT * FROM {t} WHERE id IN (5, 150000, 299999)",
    "SELECT * FROM {t} WHERE id BETWEEN 99990 AND 140000 AND kind = 'k3'",
    "SELECT id, tags FROM {t} WHERE url LIKE '%777%'",
    "SELECT * FROM {t} ORDER BY id DESC LIMIT 5",
    "SELECT * FROM {t} ORDER BY score LIMIT 5",
    "SELECT * FROM {t} LIMIT 3",
    "SELECT kind, count(*), max(url), min(score), count(tags) FROM {t} GROUP BY kind",
]


@pytest.fixture(scope="module")
def lake(running_s3, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lake"), np.random.default_rng(5)
    ids = np.arange(ROWS)
    rows = pa.table(
        {
            "id": ids,
            "kind": pa.array(f"k{n}" for n in range(9)).take(rng.integers(9, size=ROWS)),
            "url": pa.array(rng.integers(10**17, size=ROWS)).cast(pa.string()),
            "score": rng.random(ROWS),
            "tags": pa.ListArray.from_arrays(np.arange(ROWS + 1) // 2, ids[: ROWS // 2]),
        }
    )
    write(folder / "indexed.parquet", rows, write_page_index=True)
    write(folder / "bare.parquet", rows, row_group_size=100_000, data_page_size=20_000)
    for part in range(60):
        path = folder / f"many/city=S%C3%A3o {part}/a+é.parquet"
        write(path, rows.slice(part * 5000, 5000), write_page_index=True)
    with serve(folder) as local:
        yield SimpleNamespace(url=running_s3.upload(folder, "object-stores"), local=local)


def cost(s3, client, sql):
    s3.reset(latency_ms=SLOW)
    client.query(sql)
    counts = s3.counts()
    s3.reset()
    return SimpleNamespace(**counts)


def serve_steadily(url, *options):
    """Serves with no listing in the background to be counted."""
    return serve(url, "--max-staleness", "1h", *options)


@pytest.mark.parametrize(
    ("faults", "options"),
    [
        ({"latency_ms": 30, "refuse": 11, "cut": 7}, []),
        ({}, ["--cache-size", "0", "--memory-limit", "140MiB"]),
    ],
    ids=["unreliable", "little-memory"],
)
def test_answers_equal_those_from_disk(s3, lake, faults, options):
    s3.reset(**faults)
    with serve(lake.url, *options) as client:
        for table in ("indexed", "bare", "many"):
            for sql in (query.format(t=table) for query in QUERIES):
                assert_same_rows(client.query(sql), lake.local.query(sql))
    assert bool(s3.counts()["struck"]) == bool(faults)


def test_round_trips(s3, lake):
    with serve_steadily(lake.url, "--cache-size", "0") as client:
        for table in ("indexed", "bare", "many"):
            client.query(f"SELECT count(*) FROM {table}")
        assert cost(s3, client, "SELECT count(*) FROM many").requests == 0

        # The first lookup has yet to read the page index. The second needs dictionaries.
        assert cost(s3, client, "SELECT * FROM indexed WHERE id = 250000").waves == 2
        lookup = cost(s3, client, "SELECT * FROM indexed WHERE id = 20001")
        assert lookup.waves == 1
        assert lookup.requests <= 10
        assert cost(s3, client, "SELECT * FROM indexed WHERE id = 290000").bytes < 2**20
        assert cost(s3, client, "SELECT * FROM bare WHERE id = 250000").waves == 1
        assert cost(s3, client, "SELECT * FROM many WHERE id = 250000").waves <= 2
        assert cost(s3, client, "SELECT * FROM indexed ORDER BY id DESC LIMIT 5").waves <= 2

        scan = cost(s3, client, "SELECT max(url || kind), sum(score) FROM many")
        assert scan.requests == 60
        assert scan.waves <= 3
        # Rows pass here and there, and must not each wait for a page.
        assert cost(s3, client, "SELECT * FROM indexed WHERE url LIKE '%777%'").waves <= 3


def test_cached_pages_are_not_fetched_again(s3, lake):
    # Warming the caches would make requests meanwhile.
    with serve_steadily(lake.url, "--cache-size", "256MiB", "--background-requests", "0") as client:
        for table in ("indexed", "bare"):
            for sql in (f"SELECT * FROM {table} WHERE id = 5", f"SELECT sum(score) FROM {table}"):
                client.query(sql)
                assert cost(s3, client, sql).requests == 0, sql


def test_a_replaced_object_is_never_mixed_with_the_old(s3, tmp_path):
    def publish(values):
        write(tmp_path / "t.parquet", {"n": values}, compression="none")
        return s3.upload(tmp_path, "replaced")

    with serve_steadily(publish([1, 2, 9]), "--cache-size", "0") as client:
        assert client.value("SELECT sum(n) FROM t") == 12
        # It has the same size and bounds, so only the ETag tells that the listing is old.
        publish([1, 3, 9])
        assert client.value("SELECT sum(n) FROM t") == 13


def test_query_takes_a_url_with_parameters(s3, lake, monkeypatch):
    endpoint = s3.environment["AWS_ENDPOINT_URL"]
    sql = "SELECT count(*) AS n FROM many WHERE city = 'São 7'"
    done = shearwater("query", f"{lake.url}/?endpoint={endpoint}", "--format", "csv", sql)
    assert done.stdout.split() == [b"n", b"5000"], done.stderr

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    for url, cause in {
        lake.url: b"access is denied (SignatureDoesNotMatch)",
        f"{lake.url}?password=a-wrong-secret": b'parameter "password"',
        "s3://key:a-wrong-secret@lake/t": b"credentials come from the environment",
    }.items():
        done = shearwater("query", url, sql)
        assert cause in done.stderr
        assert b"a-wrong-secret" not in done.stderr


def test_lost_acknowledgements_double_no_commit(s3):
    url = f"s3://{s3.bucket}/written"
    s3.files.open_output_stream(f"{s3.bucket}/written/README").close()
    with serve(url, "--writable") as client:
        s3.reset(lose_ack=3, refuse=13)
        client.query("CREATE TABLE t (n bigint, city text) WITH (partition_by = 'city')")
        for n in range(1, 5):
            client.query(f"INSERT INTO t VALUES ({n}, 'São Paulo 5%')")
        client.query("DELETE FROM t WHERE n = 2")
        assert s3.counts()["struck"] > 5
        s3.reset()
        expected = [(n, "São Paulo 5%") for n in (1, 3, 4)]
        assert client.rows("SELECT n, city FROM t ORDER BY n") == expected
    table = DeltaTable(f"{url}/t", storage_options=s3.options)
    assert table.version() == 5
    assert sorted(table.to_pyarrow_dataset().to_table()["n"].to_pylist()) == [1, 3, 4]
