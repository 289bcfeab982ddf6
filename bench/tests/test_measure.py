"""A peer that fails, hangs or lags costs the run neither its other figures nor its time."""

import sys
from pathlib import Path

from bench import measure, servers
from bench.queries import Query

PEER = """
import sys, time, pyarrow as pa
from pyarrow import flight

class Server(flight.FlightServerBase):
    def do_get(self, context, ticket):
        if sys.argv[1] == "refuses":
            raise flight.FlightServerError("unsupported")
        time.sleep({"hangs": 600, "lags": 0.4}.get(sys.argv[1], 0))
        return flight.RecordBatchStream(pa.table({"n": [int(sys.argv[1] == "errs")]}))

server = Server("grpc://127.0.0.1:0")
print(f"grpc://127.0.0.1:{server.port}", flush=True)
server.serve()
"""


def test_bad_peers_lose_only_their_own_times(monkeypatch):
    monkeypatch.setattr(servers, "peer_command", lambda peer, _: [sys.executable, "-c", PEER, peer])
    monkeypatch.setattr(measure, "_PATIENCE_MS", 2000)
    monkeypatch.setattr(measure, "_LONG_MS", 200)
    query = Query("group", "name", lambda _: "SELECT 0", lambda: {"t": Path("t.parquet")})
    peers = ["good", "lags", "hangs", "refuses", "errs"]
    good, lags, hangs, refuses, errs = measure.measure(query, peers, [], runs=3).outcomes.values()
    assert (good.failure, len(good.runs_ms)) == (None, 3)
    assert (lags.failure, len(lags.runs_ms)) == (None, 1)
    assert hangs.failure.startswith("stopped after")
    assert "unsupported" in refuses.failure
    assert errs.failure.startswith("differs from good")
