"""The tables of the limits group, each of which is large in one way."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.cache import cached

NUMBERS = 20_000_000
EMBEDDINGS = 131_072
DOCUMENTS = 300_000
TABLES, GROUPS = 7, 16_000
LOGGED_FILES = 200_000
VALUES = 100_000_000

_MULTIPLIER, _MODULUS = 48_271, 1_000_003
_KEYS = f"i AS id, i * {_MULTIPLIER} % {_MODULUS} AS n"
_DIMENSIONS = 1536


def n_of(row: int) -> int:
    """Returns the column n of `numbers` and `documents`, in the row that has an id."""
    return row * _MULTIPLIER % _MODULUS


@dataclass(frozen=True)
class Folders:
    """Returns folders of tables under root, generating those that are missing."""

    root: Path

    def _folder(self, name: str, tables: dict[str, Callable[[Path], object]]) -> Path:
        folder = self.root / "limits" / name
        for table, write in tables.items():
            cached(folder / table, write)
        return folder

    def numbers(self) -> Path:
        """Has many narrow rows."""
        return self._folder("numbers", {"numbers.parquet": _write_numbers})

    def wide(self) -> Path:
        """Has rows of long lists, and rows of long text."""
        tables = {"embeddings.parquet": _write_embeddings, "documents.parquet": _write_documents}
        return self._folder("wide", {**tables})

    def columns(self) -> Path:
        """Has the same number of values in few columns and in many."""
        tables = {f"c{n}.parquet": partial(_write_columns, n) for n in (50, 5000)}
        return self._folder("columns", {**tables})

    def row_groups(self) -> Path:
        """Has tables whose footers are large."""
        return self._folder("row-groups", {f"t{i}": _write_row_groups for i in range(TABLES)})

    def long_log(self) -> Path:
        """Has a Delta table of very many files."""
        return self._folder("long-log", {"events": _write_long_log})


def _write_numbers(path: Path) -> None:
    with duckdb.connect() as db:
        db.sql(f"SELECT {_KEYS} FROM range({NUMBERS}) r(i)").write_parquet(str(path))


def _write_documents(path: Path) -> None:
    sql = f"SELECT {_KEYS}, repeat(md5(i::text), 64) AS body FROM range({DOCUMENTS}) r(i)"
    with duckdb.connect() as db:
        pq.write_table(db.sql(sql).to_arrow_table(), path, row_group_size=20_000)


def _write_embeddings(path: Path) -> None:
    rows = EMBEDDINGS // 16
    values = pc.random(rows * _DIMENSIONS, initializer=1).cast(pa.float32())
    offsets = pa.array(range(0, len(values) + 1, _DIMENSIONS), pa.int32())
    part = pa.table({"id": range(rows), "embedding": pa.ListArray.from_arrays(offsets, values)})
    pq.write_table(pa.concat_tables([part] * 16), path, row_group_size=rows // 2)


def _write_columns(count: int, path: Path) -> None:
    values = pc.random(VALUES // count, initializer=1)
    pq.write_table(pa.table({f"c{i}": values for i in range(count)}), path, use_dictionary=False)


def _write_row_groups(folder: Path) -> None:
    folder.mkdir()
    table = pa.table({f"c{i}": range(GROUPS // 100) for i in range(1, 21)})
    for file in range(100):
        pq.write_table(table, folder / f"{file}.parquet", row_group_size=1)


def _write_long_log(folder: Path) -> None:
    """Makes each file a link to one of a few, and gives it statistics of that one's row."""
    (folder / "_delta_log").mkdir(parents=True)
    field = {"name": "id", "type": "long", "nullable": True, "metadata": {}}
    schema = json.dumps({"type": "struct", "fields": [field]})
    metadata = {"id": "limits", "format": {"provider": "parquet"}, "schemaString": schema}
    actions: list[dict[str, object]] = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": metadata | {"partitionColumns": [], "configuration": {}}},
    ]
    per_commit, original, value = 2000, folder, 0
    for file in range(LOGGED_FILES):
        path = folder / f"part-{file:08}-0f8fad5b-d9cb-469f-a165-70867728950e.snappy.parquet"
        if file < 10 or file % per_commit == 0:
            original, value = path, file
            pq.write_table(pa.table({"id": [value]}), path)
        else:
            os.link(original, path)
        bounds = {"minValues": {"id": value}, "maxValues": {"id": value}, "nullCount": {"id": 0}}
        add = {"path": path.name, "size": path.stat().st_size, "partitionValues": {}}
        stats = json.dumps({"numRecords": 1} | bounds)
        actions.append({"add": add | {"modificationTime": 0, "dataChange": True, "stats": stats}})
        if (file + 1) % per_commit == 0:
            commit = folder / f"_delta_log/{file // per_commit:020}.json"
            commit.write_text("".join(f"{json.dumps(action)}\n" for action in actions))
            actions = []
