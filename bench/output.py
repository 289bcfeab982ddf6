"""Times each output format of `shearwater query` against DuckDB's `COPY TO`, in CPU seconds."""

import resource
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from bench import servers
from bench.functions import mixed_table
from bench.report import format_ratio, format_table

GROUP = "output"

# DuckDB's library has no writer of aligned text or of Arrow. A table is timed against its CSV, and
# Arrow against its record batches, which pyarrow writes.
_COPY_OPTIONS = {
    "table": "FORMAT csv",
    "csv": "FORMAT csv",
    "json": "FORMAT json",
    "arrow": None,
    "parquet": "FORMAT parquet, COMPRESSION zstd",
}
_SQL = "SELECT * FROM mixed"


def run(root: Path, scale: float, runs: int | None) -> str:
    """Returns the least of several times for each format, in Markdown."""
    table, rows = mixed_table(root, scale), []
    with TemporaryDirectory() as folder:
        to = Path(folder, "result")
        for name in _COPY_OPTIONS:
            theirs = min(_duckdb_seconds(table, name, to) for _ in range(runs or 3))
            ours = min(_own_seconds(table, name, to) for _ in range(runs or 3))
            _check(table, name, to)
            rows.append([name, f"{theirs:.2f}", f"{ours:.2f}", format_ratio(theirs / ours)])
    header = ["format", "DuckDB CPU s", "Shearwater CPU s", "ratio"]
    return f"### Writing a result to a file\n\n{format_table(header, rows)}"


def _cpu_seconds(who: int) -> float:
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def _own_seconds(table: Path, name: str, to: Path) -> float:
    before = _cpu_seconds(resource.RUSAGE_CHILDREN)
    with to.open("wb") as out:
        command: servers.Command = [servers.SHEARWATER, "query", table, "--format", name, _SQL]
        subprocess.run(command, stdout=out, check=True)
    return _cpu_seconds(resource.RUSAGE_CHILDREN) - before


def _duckdb_seconds(table: Path, name: str, to: Path) -> float:
    with duckdb.connect() as db:
        db.read_parquet(str(table)).create_view("mixed")
        before = _cpu_seconds(resource.RUSAGE_SELF)
        if options := _COPY_OPTIONS[name]:
            db.execute(f"COPY ({_SQL}) TO $to ({options})", {"to": str(to)})
        else:
            batches = db.sql(_SQL).to_arrow_reader()
            with pa.ipc.new_stream(str(to), batches.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
        return _cpu_seconds(resource.RUSAGE_SELF) - before


def _check(table: Path, name: str, written: Path) -> None:
    """Raises unless the output has every row."""
    with duckdb.connect() as db:
        if name == "arrow":
            result = db.from_arrow(pa.ipc.open_stream(str(written)))
        elif name == "table":
            lines = written.read_text().splitlines()[2:-1]
            result = db.from_arrow(pa.table({"id": [int(line.split()[0]) for line in lines]}))
        else:
            result = db.sql(f"FROM read_{name}($path)", params={"path": str(written)})
        summary = "count(*), sum(id)"
        wanted = db.read_parquet(str(table)).aggregate(summary).fetchall()
        if result.aggregate(summary).fetchall() != wanted:
            raise ValueError(f"--format {name} did not write every row")
