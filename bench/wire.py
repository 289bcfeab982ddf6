"""Times the stream group against Arrow C++ sending the same batches from memory.

`python -m bench.wire FILE` serves the batches of an Arrow stream file for any ticket.
"""

import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import pyarrow as pa
from pyarrow import flight

from bench import servers
from bench.measure import medians_ms
from bench.queries import RUNS, Query, all_queries
from bench.report import format_number, format_table

GROUP = "wire"


def run(root: Path, scale: float, runs: int | None) -> str:
    """Returns the report in Markdown."""
    streams = (query for query in all_queries(root, scale) if query.group == "stream")
    rows = ([query.name, *_time(query, root, runs or RUNS["stream"])] for query in streams)
    table = format_table(["query", "Arrow C++", "Shearwater", "share of its speed"], rows)
    return f"### A cached stream against one from memory, median ms\n\n{table}"


def _time(query: Query, root: Path, runs: int) -> list[str]:
    [directory] = {path.parent for path in query.tables().values()}
    ticket = flight.Ticket(query.sql(0).encode())
    with (
        servers.running(servers.shearwater_command(directory)) as ours,
        flight.connect(ours.address) as our_client,
        NamedTemporaryFile(dir=root) as file,
    ):
        our_client.do_get(ticket).read_all()  # The second use fills the cache.
        result = our_client.do_get(ticket).read_all()
        with pa.ipc.new_stream(file.name, result.schema) as writer:
            writer.write_table(result)
        del result
        ours.await_idle()
        with (
            servers.running([sys.executable, "-m", "bench.wire", file.name]) as theirs,
            flight.connect(theirs.address) as their_client,
        ):
            memory, cached = medians_ms(query.sql(0), [their_client, our_client], runs)
    return [format_number(memory), format_number(cached), f"{memory / cached:.0%}"]


class _Server(flight.FlightServerBase):  # type: ignore[misc]  # pyarrow is untyped.
    def __init__(self, path: str) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self._table = pa.ipc.open_stream(pa.OSFile(path)).read_all()

    def do_get(self, _context: object, _ticket: flight.Ticket) -> flight.RecordBatchStream:
        return flight.RecordBatchStream(self._table)


if __name__ == "__main__":
    server = _Server(sys.argv[1])
    print(f"grpc://127.0.0.1:{server.port}", flush=True)
    server.serve()
