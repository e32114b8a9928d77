"""Converts between Python's values and the integers, floats and strings that the engine holds."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from circa._core import Error, Type, TypeId, Value
from circa.arguments import checked_text, is_a

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
DECIMAL_DIGITS = 38
_INTEGER_TYPES = ((TypeId.INTEGER, 2**31), (TypeId.BIGINT, 2**63), (TypeId.HUGEINT, 2**127))


def listed_parameters(values: Iterable[object]) -> list[object]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise Error("parameters must be a list with one value for each placeholder")
    return list(values)


def to_parameters(values: Iterable[object]) -> list[Value]:
    return [_to_parameter(value) for value in listed_parameters(values)]


def _to_parameter(value: object) -> Value:
    match value:
        case _ if is_a(value, "numpy", "timedelta64") or getattr(value, "nanoseconds", 0) > 0:
            pass  # the first would pass for an integer, and an INTERVAL has no nanoseconds
        case None:
            return Value(TypeId.NULL, None)
        case bool():
            return Value(TypeId.BOOLEAN, int(value))
        case str():
            return Value(TypeId.VARCHAR, checked_text("a parameter", value))
        case int() | numbers.Integral():
            return _integer(int(value))
        case float() | numbers.Real():
            return Value(TypeId.DOUBLE, float(value))
        case Decimal():
            return _decimal(value)
        case datetime():
            return _timestamp(value)
        case date():
            return Value(TypeId.DATE, (value - _EPOCH.date()).days)
        case time(tzinfo=None):
            since_midnight = datetime.combine(_EPOCH, value) - _EPOCH
            return Value(TypeId.TIME, since_midnight // _MICROSECOND, scale=6)
        case timedelta():
            microseconds = value.seconds * 10**6 + value.microseconds
            return Value(TypeId.INTERVAL, (value.days % 2**32) << 64 | microseconds)
    if is_a(value, "numpy", "bool_"):
        return _to_parameter(bool(value))
    raise Error(
        f"cannot use {value!r} as a parameter: pass None, a bool, int, float, str, Decimal, date, "
        "datetime, timedelta of whole microseconds or a time without a zone"
    )


def _integer(value: int) -> Value:
    for type_id, limit in _INTEGER_TYPES:
        if -limit <= value < limit:
            return Value(type_id, value)
    raise Error("an integer parameter has more than 128 bits: pass it as a float")


def _decimal(value: Decimal) -> Value:
    _, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):  # NaN or an infinity
        return Value(TypeId.DOUBLE, float(value))
    scale = max(-exponent, 0)
    # As in a literal, the zero of 0.05 counts if there is room for it.
    precision = max(len(digits) + max(exponent, 0), scale + (scale < DECIMAL_DIGITS))
    if precision > DECIMAL_DIGITS:
        raise Error(f"the parameter {value} has over {DECIMAL_DIGITS} digits: pass it as a float")
    numerator, denominator = value.as_integer_ratio()
    return Value(TypeId.DECIMAL, numerator * 10**scale // denominator, precision, scale)


def _timestamp(value: datetime) -> Value:
    if value != value:  # pandas.NaT
        return Value(TypeId.TIMESTAMP, None, scale=6)
    naive = value.utcoffset() is None
    type_id, epoch = (TypeId.TIMESTAMP, _EPOCH) if naive else (TypeId.TIMESTAMPTZ, _EPOCH_UTC)
    microseconds = (value - epoch) // _MICROSECOND
    if nanoseconds := getattr(value, "nanosecond", 0):  # pandas.Timestamp
        return Value(type_id, microseconds * 1000 + nanoseconds, scale=9)
    return Value(type_id, microseconds, scale=6)


def decoder(sql_type: Type) -> Callable[[int], Any] | None:
    """What turns a stored value into Python's, or None if it already is.

    The function raises OverflowError for a date or time that Python cannot hold.
    """
    scale = sql_type.scale

    def elapsed(stored: int) -> timedelta:
        return timedelta(microseconds=stored * 10**6 // 10**scale)

    def time_of_day(stored: int) -> time:
        if elapsed(stored).days:
            raise OverflowError
        return (_EPOCH + elapsed(stored)).time()

    decoders: dict[TypeId, Callable[[int], Any]] = {
        TypeId.BOOLEAN: bool,
        TypeId.DECIMAL: lambda stored: Decimal(f"{stored}e-{scale}"),
        TypeId.DATE: lambda stored: _EPOCH.date() + timedelta(days=stored),
        TypeId.TIME: time_of_day,
        TypeId.TIMESTAMP: lambda stored: _EPOCH + elapsed(stored),
        TypeId.TIMESTAMPTZ: lambda stored: _EPOCH_UTC + elapsed(stored),
        TypeId.INTERVAL: _interval,
    }
    return decoders.get(sql_type.id)


def _interval(stored: int) -> timedelta:
    def signed(shift: int, bits: int) -> int:
        half = 1 << (bits - 1)
        return ((stored >> shift) + half) % (2 * half) - half

    return timedelta(days=30 * signed(96, 32) + signed(64, 32), microseconds=signed(0, 64))
