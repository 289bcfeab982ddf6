"""What a server leaves in its disk cache serves the next one, and is never another file's."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import WriterProperties, write_deltalake
from harness import serve, shearwater

ROWS = 100_000


def rows(seed):
    return pa.table({"id": np.arange(ROWS), "key": np.random.default_rng(seed).permutation(ROWS)})


def assert_finds(client, data, key):
    found = client.query(f"SELECT id FROM t WHERE key = {key}")["id"].to_pylist()
    assert found == [data["key"].to_pylist().index(key)]


def await_decoded(cache, chunks):
    deadline = time.monotonic() + 20
    while len(list(cache.glob("*/*/03*"))) != chunks:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_delta_table_on_s3_is_read_from_disk_until_a_file_is_replaced(s3, tmp_path):
    plain = WriterProperties(compression="UNCOMPRESSED")
    for seed in (1, 2):
        write_deltalake(tmp_path / str(seed) / "t", rows(seed), writer_properties=plain)
    [first], [second] = (list((tmp_path / seed).rglob("*.parquet")) for seed in "12")
    assert first.stat().st_size == second.stat().st_size
    url = s3.upload(tmp_path / "1", "disk-cache")
    options = ["--cache-dir", tmp_path / "cache", "--max-staleness", "1h"]
    with serve(url, *options) as client:
        for key in (1, 2):
            assert_finds(client, rows(1), key)
        await_decoded(tmp_path / "cache", 2)
    with serve(url, *options) as client:
        client.query("SELECT count(*) FROM t")
        s3.reset()
        assert_finds(client, rows(1), 3)
        assert s3.counts()["requests"] == 0

    # The log does not change, and says nothing that tells the two files apart.
    s3.upload(second, f"disk-cache/t/{first.name}")
    with serve(url, *options) as client:
        assert_finds(client, rows(2), 3)


def test_a_table_that_left_s3_while_no_server_ran_leaves_the_cache(s3, tmp_path):
    for name in ("t", "u"):
        pq.write_table(rows(1), tmp_path / f"{name}.parquet")
        s3.upload(tmp_path / f"{name}.parquet", f"gone/{name}.parquet")
    url, cache = f"s3://{s3.bucket}/gone", tmp_path / "cache"
    with serve(url, "--cache-dir", cache) as client:
        for key in (1, 2):
            assert_finds(client, rows(1), key)
        await_decoded(cache, 2)
    s3.files.delete_file(f"{s3.bucket}/gone/t.parquet")
    with serve(url, "--cache-dir", cache) as client:
        client.query("SELECT count(*) FROM u")
        await_decoded(cache, 0)


def test_deleted_rows_leave_the_cache_with_no_further_query(tmp_path):
    lake, cache = tmp_path / "lake", tmp_path / "cache"
    lake.mkdir()
    pq.write_table(rows(1), lake / "source.parquet")
    assert shearwater("query", lake, "--writable", "CREATE TABLE t AS TABLE source").returncode == 0
    with serve(lake, "--writable", "--cache-dir", cache) as client:
        for key in (1, 2):
            assert_finds(client, rows(1), key)
        await_decoded(cache, 1)
        client.query("DELETE FROM t WHERE id >= 0")
        await_decoded(cache, 0)


def test_inspect_shows_an_index_that_an_earlier_command_built(tmp_path):
    lake, cache = tmp_path / "lake", ["--cache-dir", tmp_path / "cache"]
    lake.mkdir()
    pq.write_table(rows(1), lake / "t.parquet")
    assert shearwater("query", lake, "CALL index('t', 'key')", *cache).returncode == 0
    assert (
        b"value index of key: 100,000 rows in 1 file" in shearwater("inspect", lake, *cache).stdout
    )


def test_nothing_is_written_in_a_folder_that_is_served(tmp_path):
    pq.write_table(rows(1), tmp_path / "t.parquet")
    with serve(tmp_path, "--cache-dir", tmp_path / ".cache") as client:
        for key in range(3):
            assert_finds(client, rows(1), key)
    assert [path.name for path in tmp_path.iterdir()] == ["t.parquet"]
