"""DataFusion as a peer."""

from itertools import chain

import datafusion
import pyarrow as pa

from bench.peers import (
    PARTITION_KEY,
    PARTITIONED,
    Execute,
    bucket_of,
    is_folder,
    memory_limit,
    s3_options,
)


def open_parquet(tables: dict[str, str]) -> Execute:
    """Opens the tables, whose paths may be URLs on S3."""
    settings = {
        "datafusion.execution.parquet.pushdown_filters": "true",
        "datafusion.execution.parquet.reorder_filters": "true",
        "datafusion.execution.batch_size": "65536",
        # A batch of string views would carry whole pages over the wire, filtered rows and all.
        "datafusion.optimizer.expand_views_at_output": "true",
    }
    if bucket := bucket_of(tables):
        # A pushed-down filter costs one round trip for its columns, and one for the rest.
        settings["datafusion.execution.parquet.pushdown_filters"] = "false"
        settings["datafusion.execution.target_partitions"] = "16"
    context = datafusion.SessionContext(datafusion.SessionConfig(settings))
    if bucket:
        endpoint, region, key, secret = s3_options().values()
        store = datafusion.object_store.AmazonS3(
            bucket, region, key, secret, endpoint=endpoint, allow_http=True
        )
        context.register_object_store("s3://", store, bucket)
    if limit := memory_limit():
        context.sql(f"SET datafusion.runtime.memory_limit = '{limit >> 20}M'")
    for kind in ("file_statistics", "list_files", "metadata"):
        context.sql(f"SET datafusion.runtime.{kind}_cache_limit = '1G'")
    for name, path in tables.items():
        keys = [(PARTITION_KEY, pa.int64())] if name in PARTITIONED else None
        location = f"{path}/" if is_folder(path) else path
        context.register_parquet(name, location, table_partition_cols=keys)

    def execute(sql: str) -> pa.RecordBatchReader:
        # Unlike the frame's own Arrow stream, execute_stream runs its partitions in parallel.
        frame = context.sql(sql)
        batches = (batch.to_pyarrow() for batch in frame.execute_stream())
        if (first := next(batches, None)) is None:
            return frame.schema().empty_table().to_reader()
        # The frame's schema is the one from before the views were expanded.
        return pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))

    return execute
