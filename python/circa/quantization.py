"""Rounding arrays to reduced-precision floating point. NumPy is imported on the first call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from circa import _core
from circa._core import Error
from circa.arguments import checked_seed, checked_threads, whole_number

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_ROUNDINGS = {rounding.name.lower(): rounding for rounding in _core.Rounding}


def quantize(
    array: ArrayLike,
    format: str | tuple[int, int],
    rounding: Literal["nearest", "toward_zero", "stochastic"] = "nearest",
    saturate: bool = False,
    seed: int = 0,
    *,
    threads: int = 0,
) -> NDArray[Any]:
    """Returns the values rounded once to `format`, as a new array of the same dtype and shape.

    `array` holds float16, float32 or float64; lists and Python numbers are read as float64.
    `format` is "f32", "f16", "bf16", "e4m3", "e5m2", or the (exponent, mantissa) bits of a format
    with IEEE 754's rules. Overflow gives infinity, NaN in "e4m3", or with `saturate` the largest
    finite number. Stochastic rounding depends only on the value, `seed` and the position in C
    order: use a new seed for each call whose errors should be independent.
    """
    import numpy as np

    if not isinstance(rounding, str) or rounding not in _ROUNDINGS:
        raise Error(f"unknown rounding {rounding!r}: use one of {', '.join(_ROUNDINGS)}")
    if not isinstance(saturate, bool | np.bool_):
        raise Error(f"cannot use saturate={saturate!r}: give True or False")
    how = (_format(format), _ROUNDINGS[rounding], bool(saturate))
    values = _floats(array)

    # Only stochastic rounding cares about positions, so the others keep Fortran order uncopied.
    order: Literal["C", "F"] = "F" if values.flags.fnc and rounding != "stochastic" else "C"
    native = values.dtype.newbyteorder("=")
    source = np.require(values, native, (order, "ALIGNED"))
    copied = source.size > 0 and not np.may_share_memory(source, values)
    rounded = source if copied else np.empty_like(source)
    element = np.uint16 if native == np.float16 else native
    flat = (whole.ravel(order).view(element) for whole in (source, rounded))
    _core.quantize(next(flat), next(flat), *how, checked_seed(seed), checked_threads(threads))

    if not values.dtype.isnative:
        rounded = rounded.byteswap(inplace=True).view(values.dtype)
    if isinstance(array, np.ma.MaskedArray):
        mask = np.ma.getmask(array).copy()
        fill_value = None if array is np.ma.masked else array.fill_value
        return np.ma.MaskedArray(rounded, mask, fill_value=fill_value)
    return rounded


def _format(format: object) -> _core.Format:
    if isinstance(format, str):
        return _core.Format.named(format.encode(errors="replace").decode())
    if isinstance(format, tuple | list) and len(format) == 2:
        exponent, mantissa = (whole_number(bits, 2**31) for bits in format)
        if exponent is not None and mantissa is not None:
            return _core.Format(exponent, mantissa)
    raise Error(
        f'cannot use the format {format!r}: give a name such as "e4m3", or the numbers of exponent '
        "and mantissa bits, such as (5, 2)"
    )


def _floats(array: ArrayLike) -> NDArray[Any]:
    import numpy as np

    try:
        values = np.asarray(array)
        is_python = isinstance(array, list | tuple | range | int)
        if is_python and (values.dtype.kind in "iuf" or all(type(x) is int for x in values.flat)):
            return values.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as cause:
        raise Error(f"cannot quantize this {type(array).__name__}: {cause}") from cause
    if values.dtype.type not in (np.float16, np.float32, np.float64):
        raise Error(
            f"cannot quantize values of type {values.dtype}: convert them to float16, float32 or "
            "float64"
        )
    return values
