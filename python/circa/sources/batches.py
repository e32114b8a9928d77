"""Record batches on their way to the engine."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from types import SimpleNamespace

import pyarrow as pa

from circa._core import Error
from circa.sources.options import ReadOptions, select_columns

BATCH_ROWS = 1 << 17


@dataclass
class Batches:
    schema: pa.Schema
    batches: Generator[pa.RecordBatch, None, None]
    rows: int | None
    file_rows: Sequence[int] = ()  # of each file, if they come from files. No batch spans two

    @contextmanager
    def export(self) -> Iterator[object]:
        """Gives a stream capsule. What the batches raise reaches the caller as it was raised."""
        failures: list[BaseException] = []

        def watched() -> Iterator[pa.RecordBatch]:
            try:
                yield from self.batches
            except (Exception, KeyboardInterrupt) as failure:
                failures.append(failure)
                raise

        try:
            with closing(self.batches):
                yield pa.RecordBatchReader.from_batches(self.schema, watched()).__arrow_c_stream__()
        except Error:
            # The C stream carries only a failure's text, which the engine has wrapped.
            if failures:
                raise failures[0] from None
            raise


def select_fields(schema: pa.Schema, options: ReadOptions, source: str) -> list[str]:
    """The wanted columns. If there is none, one that is cheap to load stands for the rows."""

    def cost(field: pa.Field) -> tuple[bool, bool]:
        return pa.types.is_nested(field.type), not pa.types.is_primitive(field.type)

    cheapest = [field.name for field in sorted(schema, key=cost)[:1]]
    return select_columns(schema.names, options, source) or cheapest


def matching_batches(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """pyarrow exports any batch that a generator yields, whose bytes would then be misread."""
    schema = reader.schema
    for batch in reader:
        if batch.schema != schema:
            pairs = zip_longest(*([(f.name, f.type) for f in s] for s in (batch.schema, schema)))
            if odd := next((pair for pair in pairs if pair[0] != pair[1]), None):
                found, wanted = (f'"{c[0]}" of type {c[1]}' if c else "no column" for c in odd)
                raise Error(
                    f"a batch of the Arrow stream has {found} where its schema has {wanted}. "
                    "Cast each batch to the schema"
                )
        yield batch


def select_from_stream(source: object, options: ReadOptions) -> Batches:
    reader: pa.RecordBatchReader = source
    if not isinstance(source, pa.RecordBatchReader):
        reader = pa.RecordBatchReader.from_stream(source)
    schema = reader.schema
    names = select_fields(schema, options, "the Arrow stream")

    def batches() -> Generator[pa.RecordBatch, None, None]:
        try:
            yield from (batch.select(names) for batch in matching_batches(reader))
        except Exception as failure:
            raise Error(f"cannot read the rows to load: {failure}") from failure

    return Batches(pa.schema([schema.field(name) for name in names]), batches(), None)


def select_from_capsule(capsule: object, foreign: list[str]) -> Batches:
    """All columns of a stream that has been exported already. `foreign` have no SQL type."""
    try:
        return select_from_stream(SimpleNamespace(__arrow_c_stream__=lambda _=None: capsule), {})
    except pa.ArrowException as error:
        names = " or ".join(f'"{name}"' for name in foreign)
        raise Error(
            f"cannot load column {names}: its type is not supported ({error}). "
            "Leave it out, or cast it to a number or a string"
        ) from None
