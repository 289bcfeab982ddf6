"""Times Spark through the data source beside Spark's own Parquet reader, on one S3.

The replicas cache no data, since Spark's reader caches none. Each time includes opening the table.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from shearwater.spark import read

from bench import cluster, report, s3, tables
from bench.answers import Answer

# Gives the columns of `events`, in the rows that pass a condition if there is one.
Reader = Callable[[list[str], str | None], DataFrame]

_WARM_UPS = 2
_SELECTED = 1000
_COLUMNS = ["id", "ts", "dom", "url", "price", "status"]
_TOTALS = "count(*)", "sum(id)", "max(ts)", "max(dom)", "sum(length(url))", "sum(price + status)"


def _some_ids(turn: int, scale: float) -> str:
    """Both readers can prune by a range of integers."""
    first = turn * 1_234_567 % (tables.row_count("events", scale) - _SELECTED)
    return f"id >= {first} AND id < {first + _SELECTED}"


def _s3a_settings(store: s3.S3, jars: Path) -> dict[str, str]:
    s3a = {
        "endpoint": store.options["aws_endpoint"],
        "endpoint.region": store.options["aws_region"],
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": store.options["aws_access_key_id"],
        "secret.key": store.options["aws_secret_access_key"],
        "experimental.input.fadvise": "random",
    }
    settings = {f"spark.hadoop.fs.s3a.{name}": value for name, value in s3a.items()}
    paths = {
        f"spark.{role}.extraClassPath": f"{jars.resolve()}/*" for role in ("driver", "executor")
    }
    return settings | paths


def _native(spark: SparkSession, url: str, columns: list[str], where: str | None) -> DataFrame:
    rows = spark.read.parquet(url.replace("s3:", "s3a:", 1)).select(columns)
    return rows.where(where) if where else rows


def _compare(
    store: s3.S3, readers: list[Reader], where: Callable[[int], str | None], runs: int
) -> list[str]:
    """Returns each reader's median seconds and mebibytes fetched, and the ratio of the seconds."""
    seconds: list[list[float]] = [[] for _ in readers]
    fetched: list[list[int]] = [[] for _ in readers]
    for turn in range(_WARM_UPS + runs):
        answers = []
        for index, reader in enumerate(readers):
            store.reset()
            start = time.perf_counter()
            totals = reader(_COLUMNS, where(turn)).selectExpr(*_TOTALS).toArrow()
            seconds[index].append(time.perf_counter() - start)
            fetched[index].append(store.counts()["bytes"])
            answers.append(Answer.of(totals, ordered=True))
        if difference := answers[1].difference(answers[0]):
            raise SystemExit(f"the answers differ where {where(turn)}: {difference}")
    native, ours = (statistics.median(times[_WARM_UPS:]) for times in seconds)
    sizes = (statistics.median(sizes[_WARM_UPS:]) / 2**20 for sizes in fetched)
    return [f"{native:.2f}", f"{ours:.2f}", f"{native / ours:.2f}x", *(f"{n:.1f}" for n in sizes)]


def main() -> None:
    """Prints a row for a selective scan, and one for a full scan."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("build/data"), help="keeps the tables")
    parser.add_argument("--jars", type=Path, required=True, help="has hadoop-aws, and its SDK")
    parser.add_argument("--scale", type=float, default=1, help="1 is 8,000,000 rows")
    parser.add_argument("--runs", type=int, default=3, help="timed turns of each scan")
    options = parser.parse_args()
    events = tables.generate("events", options.data, options.scale)
    scans: dict[str, Callable[[int], str | None]] = {
        "selective": partial(_some_ids, scale=options.scale),
        "full": lambda _: None,
    }
    with s3.running() as store:
        os.environ |= store.environment
        url = store.upload(events, "lake/events.parquet")
        with (
            cluster.replicas(url, "--cache-size", "0") as pair,
            cluster.spark(_s3a_settings(store, options.jars)) as spark,
        ):

            def ours(columns: list[str], where: str | None) -> DataFrame:
                replicas = cluster.addresses(*pair)
                return read(spark, "events", columns=columns, where=where, replicas=replicas)

            readers: list[Reader] = [partial(_native, spark, url), ours]
            rows = [[n, *_compare(store, readers, scan, options.runs)] for n, scan in scans.items()]
    header = ["Scan", "Spark's reader (s)", "Shearwater (s)", "Ratio"]
    print(report.format_table([*header, "Spark's reader (MiB)", "Shearwater (MiB)"], rows))


if __name__ == "__main__":
    main()
