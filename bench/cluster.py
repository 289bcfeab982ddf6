"""Spark with two executor processes, and two replicas for it to read, all on loopback."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql import SparkSession

from bench import servers

EXECUTORS = 2


@contextmanager
def spark(settings: Mapping[str, str]) -> Iterator[SparkSession]:
    """Runs a cluster, in which a task that fails is not tried again."""
    os.environ |= {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
    }
    with TemporaryDirectory() as scratch:
        defaults = {
            "spark.master": f"local-cluster[{EXECUTORS},1,1024]",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
            "spark.task.maxFailures": "1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": scratch,
            "spark.sql.warehouse.dir": scratch,
            "spark.sql.shuffle.partitions": str(EXECUTORS),
        }
        with SparkSession.builder.config(map={**defaults, **settings}).getOrCreate() as session:
            logs = executor_logs(session)
            yield session
        shutil.rmtree(logs, ignore_errors=True)


def executor_logs(session: SparkSession) -> Path:
    """Returns the folder in which each executor has a folder, with a file named stderr."""
    home = Path(sys.modules["pyspark"].__path__[0])
    return home / "work" / str(session.sparkContext.applicationId)


@contextmanager
def replicas(root: str | Path, *options: str) -> Iterator[tuple[servers.Server, servers.Server]]:
    """Runs two servers with one signing key."""
    with TemporaryDirectory() as folder:
        config = Path(folder, "config.yaml")
        config.write_text(f"signing-key: k{secrets.token_hex(32)}\nlog-level: warn\n")
        command = servers.shearwater_command(root, "--config", config, *options)
        with servers.running(command) as first, servers.running(command) as second:
            yield first, second


def addresses(*running: servers.Server) -> str:
    """Returns the data source's option `replicas`."""
    return ",".join(server.address.partition("://")[2] for server in running)
