"""`shearwater load`, into a running server and into a folder."""

import os
import pty
import select
import subprocess
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import serve, shearwater, write
from pyarrow import flight

from bench import servers


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    with serve(folder, "--writable") as client:
        yield folder, client


def load(target, table, *arguments):
    ran = shearwater("load", target, table, *arguments)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.decode()


def refusal(target, table, *arguments):
    ran = shearwater("load", target, table, *arguments)
    assert (ran.returncode, ran.stdout) == (1, b"")
    return ran.stderr.decode()


def saved(path, text):
    path.write_text(text)
    return path


@pytest.mark.parametrize("kind", ["address", "folder"])
def test_modes(lake, kind, tmp_path):
    folder, client = lake
    target = client.address if kind == "address" else folder
    first = saved(tmp_path / "1.csv", "day;n\n2025-01-01;1\n2025-01-02;2\n")
    second = saved(tmp_path / "2.jsonl", '{"n": 3, "day": "2025-01-02"}\n')
    numbers = f"SELECT array_agg(n ORDER BY n) FROM {kind}"

    assert "Loaded 2 rows" in load(target, kind, first, "--partition-by", "day", "--sort-by", "n")
    assert "already exists" in refusal(target, kind, first)
    load(target, kind, second, "--mode", "append")
    assert client.value(numbers) == [1, 2, 3]
    load(target, kind, second, "--mode", "replace-partitions")
    assert client.value(numbers) == [1, 3]
    load(target, kind, second, "--mode", "replace")
    assert client.rows(f"SELECT * FROM {kind}") == [(3, date(2025, 1, 2))]


def test_a_late_failure_loads_nothing(lake, tmp_path):
    _, client = lake
    load(client.address, "whole", saved(tmp_path / "0.csv", "n\n"), "--type", "n=integer")
    good = saved(tmp_path / "1.csv", "n\n" + "1234\n" * 300_000)
    bad = saved(tmp_path / "2.csv", "n\n1\n\x1b[2J\n")
    message = refusal(client.address, "whole", good, bad, "--mode", "append")
    assert f"{bad}, line 3" in message
    assert "\x1b" not in message
    assert client.value("SELECT count(*) FROM whole") == 0


def test_the_servers_refusal_is_passed_on(lake, tmp_path):
    _, client = lake
    large = saved(tmp_path / "1.csv", "n\n" + "1234\n" * 1_000_000)
    assert "nmae" in refusal(client.address, "refused", large, "--sort-by", "nmae")
    assert "refused" not in client.table_names()


def test_parquet_files_are_united_and_lend_their_types(lake, tmp_path):
    _, client = lake
    write(tmp_path / "1.parquet", {"n": pa.array([1], pa.int32()), "d": [Decimal("1.50")]})
    write(tmp_path / "2.parquet", {"tags": [["a"]], "N": [2**40]})
    files = tmp_path / "1.parquet", tmp_path / "2.parquet", saved(tmp_path / "3", "d,n\n2.5,03\n")
    load(client.address, "united", *files)
    assert client.rows("SELECT * FROM united") == [
        (1, Decimal("1.50"), None),
        (2**40, None, ["a"]),
        (3, Decimal("2.50"), None),
    ]
    write(tmp_path / "4.parquet", {"n": ["1"]})
    assert "is text, not bigint" in refusal(
        client.address, "united", tmp_path / "4.parquet", "--mode", "append"
    )


def test_standard_input_with_progress_on_a_terminal(tmp_path):
    def shown_until(text):
        shown = b""
        while text not in shown:
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 1 << 16)

    ours, theirs = pty.openpty()
    (tmp_path / "lake").mkdir()
    with (
        serve(tmp_path / "lake", "--writable", "--max-running", "1") as client,
        flight.connect(client.address) as plain,
        saved(tmp_path / "rows", "n\n7\n").open() as rows,
    ):
        # Only work that lasts shows progress, so the load has to wait for this one's slot.
        # Its one row comes at once, and it then runs on.
        sql = (
            b"SELECT 1 UNION ALL SELECT n FROM generate_series(1, 1000000000000) n WHERE n % 7 = 9"
        )
        endless = plain.do_get(flight.Ticket(sql))
        command = [servers.SHEARWATER, "load", client.address, "piped", "-"]
        with subprocess.Popen(command, stdin=rows, stdout=theirs, stderr=theirs) as loading:
            try:
                shown_until(b"Loading [")
            finally:
                endless.cancel()
            shown_until(b"\r\x1b[KLoaded 1 row")
        assert loading.returncode == 0
        assert client.rows("SELECT * FROM piped") == [(7,)]
    os.close(ours)
    os.close(theirs)


def test_the_keys_of_folders_become_columns(lake, tmp_path):
    _, client = lake
    first, second = tmp_path / "day=2024-02-29/zip=007", tmp_path / "day=2024-03-01/zip=a%2Fb"
    nulls = tmp_path / "day=__HIVE_DEFAULT_PARTITION__/zip=1"
    write(first / "a.parquet", {"n": [1, 2]})
    write(second / "b.parquet", {"n": [3], "ZIP": ["its own"]})
    nulls.mkdir(parents=True)
    files = [first / "a.parquet", second / "b.parquet", saved(second / "c.csv", "n\n4\n")]
    load(client.address, "hive", *files, saved(nulls / "d.json", '{"n": 5}'))
    assert client.rows("SELECT n, day, zip FROM hive ORDER BY n") == [
        (1, date(2024, 2, 29), "007"),
        (2, date(2024, 2, 29), "007"),
        (3, date(2024, 3, 1), "its own"),
        (4, date(2024, 3, 1), "a/b"),
        (5, None, "1"),
    ]
    for folder, mention in ("day=soon", '"day" is declared as date'), ("x=1", '"x" in its path'):
        write(path := tmp_path / folder / "e.parquet", {"n": [6]})
        assert mention in refusal(client.address, "hive", path, "--mode", "append")
