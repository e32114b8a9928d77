"""Haar wavelets."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from circa import _core
from circa._core import Error
from circa.arguments import checked_choice, checked_count
from circa.synopses.base import Estimate, Synopsis
from circa.synopses.ranges import Closed, to_range, to_value

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Wavelet(Synopsis):
    """The `size` largest normalised Haar coefficients of a function, with sure bounds.

    A "series" is the numbers that it is fed, at positions 0, 1, ...; a merge appends the other's.
    "frequencies" are how often it is fed each integer, decimal, date or time.
    """

    kind = "wavelet"

    def __init__(self, size: int = 256, *, of: Literal["series", "frequencies"] = "series") -> None:
        checked_choice("of", of, ("series", "frequencies"))
        self._native = _core.new_wavelet(checked_count("size", size), of == "frequencies")

    @property
    def size(self) -> int:
        return _core.wavelet_size(self._native)

    def point(self, at: object) -> Estimate:
        """The series at a position, or the frequency of a value."""
        return Estimate(*_core.wavelet_point(self._native, to_value(at)))

    def range_sum(
        self, lower: object = None, upper: object = None, *, closed: Closed = "both"
    ) -> Estimate:
        """The sum of `point` over a range. Of frequencies, that is the count of the rows in it."""
        return Estimate(*_core.wavelet_sum(self._native, to_range(lower, upper, closed)))

    def coefficients(self) -> dict[int, float]:
        """The kept ones, by their index in the result of `haar_transform`."""
        return _core.wavelet_coefficients(self._native)


def haar_transform(values: "ArrayLike") -> "NDArray[Any]":
    """The mean, then half the differences of ever smaller halves. Zeros pad to a power of two."""
    return _transformed(_core.haar_transform, values)


def inverse_haar_transform(coefficients: "ArrayLike") -> "NDArray[Any]":
    return _transformed(_core.inverse_haar_transform, coefficients)


def _transformed(transform: Callable[[Any], bytearray], given: "ArrayLike") -> "NDArray[Any]":
    import numpy

    if numpy.ma.is_masked(given):
        raise Error("cannot transform masked values: replace them with filled()")
    try:
        numbers = numpy.require(given, numpy.float64, ["C", "A"])
    except (TypeError, ValueError, OverflowError) as failure:
        raise Error(f"cannot transform these values: {failure}. Give numbers") from None
    if numbers.ndim != 1:
        raise Error(f"cannot transform an array of {numbers.ndim} dimensions: give one of 1")
    return numpy.frombuffer(transform(numbers))
