"""Times Shearwater against its peers. Exits with 1 if Shearwater fails a query or gets it wrong."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import (
    background,
    clients,
    dashboard,
    formats,
    functions,
    growth,
    latency,
    limits,
    metadata,
    output,
    report,
    s3,
    speedup,
    tpc,
    wire,
    writes,
)
from bench.measure import COMPARISONS, MODES, S3_LATENCY_MS, Conditions, measure
from bench.peers import KEEPS_DATA, LOADED, MEMORY_MIB, PEERS
from bench.queries import DEFAULT_GROUPS, RUNS, all_queries

# These groups have no queries, and write their own reports.
_USUAL = (dashboard, latency, wire, functions, metadata, output, clients, writes)
_OTHERS = {
    module.GROUP: module.run for module in (*_USUAL, background, formats, growth, limits, speedup)
}
_DEFAULTS = (*DEFAULT_GROUPS, *(module.GROUP for module in _USUAL))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    groups = [*RUNS, *_OTHERS]
    add("--group", nargs="+", choices=groups, default=[], help=f"default: {' '.join(_DEFAULTS)}")
    add("--query", nargs="+", default=[], metavar="NAME", help="run these, besides any --group")
    add("--list", action="store_true", help="print each query's group and name, and stop")
    add("--mode", nargs="+", choices=COMPARISONS, default=COMPARISONS, help="default: all")
    add("--peer", nargs="+", choices=PEERS, default=list(PEERS), help="the first is the oracle")
    add("--s3", action="store_true", help=f"read from S3 at {S3_LATENCY_MS} ms; default: selective")
    add("--memory", type=int, metavar="MIB", help="limit each engine's memory, but for Polars")
    add("--restart", action="store_true", help="start from the disk cache of an earlier server")
    add("--runs", type=int, help="timed turns after the first; default: 3 to 25, by group")
    add("--scale", type=float, default=1, help="size of the tables; default: %(default)s")
    add("--data", type=Path, default="build/data", help="keeps the tables; default: %(default)s")
    add("--json", type=Path, default="build/bench.json", help="default: %(default)s")
    return parser


@contextmanager
def _on_s3(data: Path) -> Iterator[s3.S3]:
    """Runs an S3, and sends to it the servers that are started meanwhile."""
    os.environ["DUCKDB_WITH_HTTPFS"] = str(tpc.install_group("httpfs", data / "httpfs").resolve())
    with s3.running() as server:
        os.environ.update(server.environment)
        yield server


def main() -> int:
    """Runs the command line and returns its exit status."""
    parser = _parser()
    args = parser.parse_args()
    if (args.runs is not None and args.runs < 1) or args.scale < 0.01:
        parser.error("--runs must be at least 1, and --scale at least 0.01")
    queries = all_queries(args.data, args.scale)
    if args.list:
        print(*(f"{query.group:10} {query.name}" for query in queries), sep="\n")
        return 0
    known = {name for query in queries for name in (query.group, query.name)}
    if unknown := {*args.group, *args.query} - known - set(_OTHERS):
        parser.error(f"not available: {', '.join(sorted(unknown))}; see --list")

    wanted = {*args.group, *args.query} or ({"selective"} if args.s3 else set(_DEFAULTS))
    peers, modes = list(args.peer), [mode for mode in MODES if mode in args.mode]
    if "loaded" in args.mode and not args.s3:
        peers += [name for name, peer in LOADED.items() if peer in args.peer]
        modes += [] if "default" in modes else ["default"]
    results = []
    options: list[str | Path] = []
    if args.restart:
        os.environ[KEEPS_DATA] = "1"
    if args.memory:
        os.environ[MEMORY_MIB] = str(args.memory)
        options += ["--memory-limit", f"{args.memory}MiB"]
    with _on_s3(args.data) if args.s3 else nullcontext() as store, TemporaryDirectory() as cache:
        options += ["--cache-dir", cache] if args.restart else []
        conditions = Conditions(store, options, args.restart)
        for query in queries:
            if wanted & {query.group, query.name}:
                print(f"timing {query.name}", file=sys.stderr)
                runs = args.runs or RUNS[query.group]
                results.append(measure(query, peers, modes, runs, conditions))

    setup = report.describe_setup(args.peer, args.scale)
    if args.memory:
        setup["memory limit"] = f"{args.memory} MiB"
    if args.s3:
        setup["storage"] = f"SeaweedFS, with {S3_LATENCY_MS} ms added to each request"
        if "duckdb" in setup:
            [older] = distributions(name="duckdb", path=[os.environ["DUCKDB_WITH_HTTPFS"]])
            setup["duckdb"] = older.version
    if results:
        print(report.to_markdown(setup, results), end="\n\n")
        args.json.parent.mkdir(parents=True, exist_ok=True)
        args.json.write_text(report.to_json(setup, results))
    for group, run in _OTHERS.items():
        if group in wanted:
            print(f"timing the {group}", file=sys.stderr)
            print(run(args.data, args.scale, args.runs), end="\n\n")
    return int(any(result.outcomes[mode].failure for result in results for mode in modes))


if __name__ == "__main__":
    # Unwinding, as on Ctrl-C, stops the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main())
