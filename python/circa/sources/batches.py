"""Record batches on their way to the engine."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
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


def select_from_stream(source: object, options: ReadOptions) -> Batches:
    reader = pa.RecordBatchReader.from_stream(source)
    names = select_fields(reader.schema, options, "the Arrow stream")
    schema = pa.schema([reader.schema.field(name) for name in names])
    return Batches(schema, (batch.select(names) for batch in reader), None)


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
