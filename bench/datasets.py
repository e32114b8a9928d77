"""The benchmark's tables, as streams of Arrow batches."""

import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.visits import visits

TPCH_TABLES = ("lineitem", "orders", "customer", "part", "partsupp", "supplier", "nation", "region")

_SCALE_FACTOR = 10
_GENERATED_ROWS = 50_000_000
_VISITS = 500_000_000
_BATCH_ROWS = 1 << 20
_READINGS = pa.schema(
    {"id": pa.int64(), "sensor": pa.int64(), "day_number": pa.int64(), "reading": pa.float64()}
)


@dataclass(frozen=True)
class Datasets:
    cache: Path
    real: Path  # holds flights.parquet and retail.parquet
    scale: float

    def path(self, table: str) -> Path:
        if table in TPCH_TABLES:
            return self.cache / f"sf{_SCALE_FACTOR * self.scale:g}" / f"{table}.parquet"
        return self.real / f"{table}.parquet"

    def provide(self, table: str) -> bool:
        """Generates a TPC-H table if need be. False if the table is not to be had."""
        path = self.path(table)
        if table in TPCH_TABLES and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # An interrupted run must not leave half a file in the cache.
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                generator = Path(sys.executable).with_name("tpchgen-cli")
                factor = f"--scale-factor={_SCALE_FACTOR * self.scale:g}"
                arguments = ["parquet", factor, f"--tables={table}", f"--output-dir={folder}"]
                subprocess.run([generator, *arguments], check=True, stdout=sys.stderr)
                Path(folder, path.name).rename(path)
        return path.exists()

    def open(self, table: str, columns: Collection[str] | None = None) -> pa.RecordBatchReader:
        """Those of `columns` that the table has; by default the ones in its file."""
        if table in TPCH_TABLES:
            file = pq.ParquetFile(self.path(table), pre_buffer=False)
            fields = [each for each in file.schema_arrow if columns is None or each.name in columns]
            schema = pa.schema(fields)
            batches = file.iter_batches(_BATCH_ROWS, columns=schema.names)
            return pa.RecordBatchReader.from_batches(schema, batches)
        if table == "visits":
            return visits(self.visit_count())
        if table == "readings":
            return pa.RecordBatchReader.from_batches(_READINGS, self._readings())
        source = pq.read_table(self.path(table))
        if columns is not None:
            if table == "flights":  # the file's own doubles are all whole numbers
                hours = pc.divide(source["air_time"], 60.0)
                source = source.append_column("speed", pc.divide(source["distance"], hours))
            source = source.select([name for name in source.column_names if name in columns])
        return pa.RecordBatchReader.from_batches(source.schema, self._resample(source))

    def visit_count(self) -> int:
        return max(round(_VISITS * self.scale), 1)

    def _resample(self, source: pa.Table) -> Iterator[pa.RecordBatch]:
        (whole,) = source.combine_chunks().to_batches()
        random = np.random.default_rng(0)
        for rows in self._batch_rows():
            yield whole.take(random.integers(len(whole), size=len(rows)))

    def _readings(self) -> Iterator[pa.RecordBatch]:
        """Log-normal doubles that use their whole mantissa, beside independent keys."""
        random = np.random.default_rng(0)
        for rows in self._batch_rows():
            keys = (random.integers(values, size=len(rows)) for values in (10, 365))
            columns = [np.arange(rows.start, rows.stop), *keys, random.lognormal(3, 1, len(rows))]
            yield pa.record_batch(columns, schema=_READINGS)

    def _batch_rows(self) -> Iterator[range]:
        rows = range(max(round(_GENERATED_ROWS * self.scale), 1))
        return (rows[start : start + _BATCH_ROWS] for start in rows[::_BATCH_ROWS])
