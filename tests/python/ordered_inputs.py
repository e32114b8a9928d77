"""Columns that are hard on synopses of ordered values, and the truth about their ranges."""

import numpy as np

from circa.synopses import deserialize

CLOSED = ("both", "left", "right", "neither")
INTEGER_SHAPES = {
    "sorted": lambda random, size: np.arange(size),
    "descending": lambda random, size: -3 * np.arange(size),
    "zipf": lambda random, size: random.zipf(1.3, size) % 2**40,
    "equal": lambda random, size: np.full(size, 7),
    "few": lambda random, size: random.integers(-5, 6, size),
    "all bits": lambda random, size: random.integers(-(2**63), 2**63, size),
    "unsigned": lambda random, size: random.integers(2**63 - 999, 2**63 + 999, size, np.uint64),
}
SHAPES = INTEGER_SHAPES | {
    "normal": lambda random, size: random.normal(size=size),
    "single": lambda random, size: random.normal(size=size).astype(np.float32),
    "drifting": lambda random, size: np.cumsum(random.normal(size=size)),
    "narrowing": lambda random, size: random.normal(size=size) * np.geomspace(1, 1e-9, size),
    "magnitudes": lambda random, size: (
        random.normal(size=size) * 10 ** random.uniform(-320, 290, size)
    ),
    "endless": lambda random, size: random.choice(
        [-np.inf, -1.5, -0.0, 0.0, 5e-324, 0.1, 2.0, np.inf, np.nan], size
    ),
}


def build_in_parts(make, values, random):
    """Merges uneven parts in a random order, and reloads some of the steps."""
    cuts = np.sort(random.integers(len(values) + 1, size=random.integers(6)))
    parts = [make().update(part) for part in np.split(values, cuts)]
    while len(parts) > 1:
        into, other = (parts.pop(random.integers(len(parts))) for _ in range(2))
        into.merge(other)
        parts.append(deserialize(into.serialize()) if random.random() < 0.5 else into)
    return parts[0]


def random_ends(values, random):
    """Values of the column, some moved a little, or None."""
    ends = np.sort(random.choice(values, 2)).tolist()
    return tuple(
        None if draw < 0.15 else end + 1 if draw < 0.3 and end < 2**62 else end
        for end, draw in zip(ends, random.random(2), strict=True)
    )


def within(values, lower, upper, closed="both"):
    """In SQL's order."""
    values = values.astype(float) if values.dtype.kind == "f" else values

    def less(a, b):
        return (a < b) | np.logical_and(b != b, a == a)

    inside = np.ones(len(values), bool)
    if lower is not None:
        inside &= ~less(values, lower) if closed in ("both", "left") else less(lower, values)
    if upper is not None:
        inside &= ~less(upper, values) if closed in ("both", "right") else less(values, upper)
    return inside


def assert_sure(estimate, truth):
    assert estimate.confidence == 1
    if truth != truth:
        assert (estimate.lower, estimate.upper) == (-np.inf, np.inf)
        return
    assert estimate.lower <= truth <= estimate.upper
    assert estimate.lower <= estimate.value <= estimate.upper
    assert (estimate.guarantee == "exact") == (estimate.lower == estimate.upper)
