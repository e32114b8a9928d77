"""The vocabulary of all synopses."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from circa import _core
from circa._core import Error, Type, TypeId
from circa.synopses.feed import feed
from circa.values import decoder

_CLASSES: dict[str, type["Synopsis"]] = {}


class Estimate(NamedTuple):
    """The truth lies from `lower` to `upper`. The confidence is that of this one answer."""

    value: float
    lower: float
    upper: float
    guarantee: str  # "exact", "deterministic", "probabilistic" or "asymptotic"
    confidence: float


class Synopsis:
    """The base of every kind. Threads may share one, and calls release the interpreter lock."""

    kind: ClassVar[str]
    # A subclass sets `kind`, and keeps all its state here.
    _native: _core.Synopsis

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _CLASSES.setdefault(cls.kind, cls)

    @property
    def count(self) -> int:
        """The rows that it has seen, whatever their weights."""
        return self._native.count()

    @property
    def nbytes(self) -> int:
        """What it holds in memory."""
        return self._native.nbytes()

    def update(
        self, *data: object, weights: object = None, columns: str | Sequence[str] | None = None
    ) -> Self:
        """Adds rows, and skips those with a NULL value or weight.

        `data` is an Arrow or NumPy array, a series or a list for each column, and `weights` is one
        too. Or it is one table or stream of batches, in which `columns` and `weights` are names.
        """
        feed(self._native, data, weights, columns)
        return self

    def merge(self, other: "Synopsis") -> Self:
        """Adds the rows of another synopsis of the same kind."""
        if not isinstance(other, Synopsis):
            raise Error(f"cannot merge a {type(other).__name__}: give a synopsis, or call update")
        self._native.merge(other._native)
        return self

    def copy(self) -> Self:
        return self._wrap(self._native.clone())

    def serialize(self) -> bytes:
        return self._native.serialize()

    @classmethod
    def deserialize(cls, data: bytes | bytearray | memoryview) -> Self:
        """Refuses bytes that are cut short, damaged, of a newer format or of another class."""
        try:
            whole = data if isinstance(data, bytes) else bytes(memoryview(data))
        except TypeError:
            raise Error(
                f"cannot read a synopsis from a {type(data).__name__}: give bytes"
            ) from None
        native = _core.deserialize_synopsis(whole)
        found = _CLASSES[native.kind()]
        if getattr(cls, "kind", None) == found.kind:
            return cls._wrap(native)
        if not issubclass(found, cls):
            raise Error(
                f"cannot read the synopsis as {cls.__name__}: it is a {found.__name__}. "
                "Read it as that, or with circa.synopses.deserialize"
            )
        return found._wrap(native)

    @classmethod
    def _wrap(cls, native: _core.Synopsis) -> Self:
        synopsis = cls.__new__(cls)
        synopsis._native = native
        return synopsis

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return self.deserialize, (self.serialize(),)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.count:,} rows in {self.nbytes:,} bytes>"


def deserialize(data: bytes | bytearray | memoryview) -> Any:
    """The synopsis, of any kind, that `serialize` made these bytes from."""
    return Synopsis.deserialize(data)


def from_stored(sql_type: Type, stored: Any) -> Any:
    """Python's value, or the stored integer of a time that it cannot hold."""
    decode = decoder(sql_type)
    if decode is None or stored is None:
        return stored
    try:
        if sql_type.name.startswith("TIME") and sql_type.scale == 9 and stored % 1000:
            if sql_type.id == TypeId.TIME:
                return stored
            import pyarrow

            zone = "UTC" if sql_type.id == TypeId.TIMESTAMPTZ else None
            return pyarrow.scalar(stored, pyarrow.timestamp("ns", zone)).as_py()  # needs pandas
        return decode(stored)
    except (OverflowError, ValueError):
        return stored
