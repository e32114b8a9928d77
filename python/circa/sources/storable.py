"""Gives Arrow's other types a form that a table can hold. docs/files.md lists them."""

import warnings
from collections.abc import Generator
from contextlib import closing

import pyarrow as pa

from circa._core import Error
from circa.sources.batches import Batches
from circa.values import DECIMAL_DIGITS

_DIGITS_OF_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_INT64_DIGITS = 19
# What these store is not their value. The engine refuses periods.
_NOT_STORAGE = ("arrow.uuid", "pandas.period")
_BINARY = (
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_binary_view,
    pa.types.is_fixed_size_binary,
)


def _inner_type(kind: pa.DataType) -> pa.DataType | None:
    """The type of the values, if `kind` only wraps or encodes them."""
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name not in _NOT_STORAGE:
        return kind.storage_type
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return kind.value_type
    return None


def value_type(kind: pa.DataType) -> pa.DataType:
    """The plain type in which a table gets the values of that type."""
    if (inner := _inner_type(kind)) is not None:
        return value_type(inner)
    if pa.types.is_duration(kind):
        return pa.decimal128(_INT64_DIGITS, _DIGITS_OF_UNIT[kind.unit])
    is_text = kind == pa.uuid() or pa.types.is_nested(kind) or pa.types.is_interval(kind)
    return pa.large_string() if is_text or any(test(kind) for test in _BINARY) else kind


def stored_type(kind: pa.DataType) -> pa.DataType:
    """As `value_type`, but keeps a dictionary, which is quicker to load."""
    found = value_type(kind)
    return kind if pa.types.is_dictionary(kind) and found == kind.value_type else found


def warn_of_units(field: pa.Field) -> None:
    kind = field.type
    while (inner := _inner_type(kind)) is not None:
        kind = inner
    if pa.types.is_duration(kind):
        message = f'column "{field.name}" holds durations, which are loaded as numbers of seconds'
        warnings.warn(message, stacklevel=1)


def _for_duckdb(kind: pa.DataType) -> pa.DataType:
    """DuckDB lacks half floats and wide decimals, and cuts nanoseconds where a cast refuses."""

    def field(old: pa.Field) -> pa.Field:
        return old.with_type(_for_duckdb(old.type))

    if pa.types.is_struct(kind):
        return pa.struct(map(field, kind))
    if pa.types.is_map(kind):
        return pa.map_(field(kind.key_field), field(kind.item_field), kind.keys_sorted)
    if hasattr(kind, "value_field") and field(kind.value_field) != kind.value_field:
        return pa.large_list(field(kind.value_field))
    if pa.types.is_decimal256(kind):
        return pa.decimal128(DECIMAL_DIGITS, kind.scale)
    if kind == pa.duration("ns"):
        return pa.duration("us")
    return pa.float32() if kind == pa.float16() else kind


def _convert(values: pa.Array) -> pa.Array:
    kind, target = values.type, stored_type(values.type)
    if kind == target:
        return values
    if pa.types.is_dictionary(kind):
        return _convert(values.dictionary).take(values.indices)
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return _convert(pc.run_end_decode(values))
    if _inner_type(kind) is not None:
        return _convert(values.storage).cast(target)
    if pa.types.is_duration(kind):
        return values.view(pa.int64()).cast(pa.decimal128(_INT64_DIGITS, 0)).view(target)

    from circa.sources.duck import evaluate

    if pa.types.is_nested(kind):
        return evaluate("to_json(x)::VARCHAR", values.cast(_for_duckdb(kind))).cast(target)
    if pa.types.is_interval(kind) and evaluate("x", values) != values:
        raise ValueError("an interval has a fraction of a microsecond")
    return evaluate("x::VARCHAR", values).cast(target)


def convert(values: pa.Array, field: pa.Field) -> pa.Array:
    """`values` as the type of `field`. Raises Error if that would change one."""
    if values.type == field.type:
        return values
    try:
        return _convert(values).cast(field.type)
    except (pa.ArrowException, ValueError) as error:
        raise Error(
            f'cannot load column "{field.name}": {error}. Leave it out, or cast it to another type'
        ) from None


def storable(source: Batches) -> Batches:
    schema = pa.schema(field.with_type(stored_type(field.type)) for field in source.schema)
    if schema == source.schema:
        return source
    for field in source.schema:
        warn_of_units(field)

    def batches() -> Generator[pa.RecordBatch, None, None]:
        with closing(source.batches):
            for batch in source.batches:
                yield pa.record_batch(list(map(convert, batch.columns, schema)), schema)

    return Batches(schema, batches(), source.rows)
