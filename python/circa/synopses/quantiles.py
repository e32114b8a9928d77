"""Quantiles and ranks of a stream."""

from typing import Any, NamedTuple

from circa import _core
from circa.arguments import checked_count, checked_number, checked_seed
from circa.synopses.base import Estimate, Synopsis, from_stored
from circa.synopses.ranges import Closed, to_range, to_value


class ValueEstimate(NamedTuple):
    """An Estimate whose numbers are values of the data, or None if there are none."""

    value: Any
    lower: Any
    upper: Any
    guarantee: str
    confidence: float


class KLL(Synopsis):
    """Keeps about 3 `k` values. Ranks are off by about 2 / `k` of the rows at most, at 95%.

    Parts that will be merged get tighter bounds from the seeds 0, 1, 2, ... than from one seed.
    """

    kind = "kll"

    def __init__(self, k: int = 200, *, seed: int = 0) -> None:
        self._native = _core.new_kll(checked_count("k", k), checked_seed(seed))

    @property
    def k(self) -> int:
        return _core.kll_k(self._native)

    @property
    def min(self) -> Any:
        return self.quantile(0).value

    @property
    def max(self) -> Any:
        return self.quantile(1).value

    def quantile(self, fraction: float, *, confidence: float = 0.95) -> ValueEstimate:
        """The least value that at least this share of the rows does not exceed."""
        value, lower, upper, guarantee, stated = _core.kll_quantile(
            self._native,
            checked_number("fraction", fraction),
            checked_number("confidence", confidence),
        )
        return ValueEstimate(
            from_stored(*value), from_stored(*lower), from_stored(*upper), guarantee, stated
        )

    def rank(self, value: object, *, inclusive: bool = True, confidence: float = 0.95) -> Estimate:
        """The share of the rows that are at most `value`, or else below it."""
        confidence = checked_number("confidence", confidence)
        return Estimate(*_core.kll_rank(self._native, to_value(value), bool(inclusive), confidence))

    def range_count(
        self,
        lower: object = None,
        upper: object = None,
        *,
        closed: Closed = "both",
        confidence: float = 0.95,
    ) -> Estimate:
        """The rows from `lower` to `upper`. None is no limit."""
        confidence = checked_number("confidence", confidence)
        return Estimate(*_core.kll_count(self._native, to_range(lower, upper, closed), confidence))

    def rank_error(self, *, confidence: float = 0.95, all_at_once: bool = False) -> float:
        """The share of the rows by which one rank can be off, or by which all can be at once."""
        confidence = checked_number("confidence", confidence)
        return _core.kll_rank_error(self._native, confidence, bool(all_at_once))
