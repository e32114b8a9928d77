"""Whether the bounds of synopses hold, on any kind of input, merged in any order and reloaded."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.answers import too_many_misses
from bench.markdown import Outcome, Target, print_table
from circa.synopses import Estimate, Synopsis, deserialize

SHAPES = ("sorted", "Zipf", "all equal")
# Runs for each number of items. Every second run merges.
_RUNS = {0: 4, 1: 4, 10: 100, 1000: 400, 100_000: 400, 10_000_000: 4, 100_000_000: 2}

Answers = Iterator[tuple[Estimate, float]]  # each with its truth


@dataclass(frozen=True)
class Items:
    """Whole numbers from 0 to max(len(values), 1), and the truth about them."""

    values: NDArray[np.int64]
    keys: NDArray[np.int64]  # the distinct values, in order
    counts: NDArray[np.int64]  # of each key


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[Items, int], Synopsis]  # an empty synopsis, from the items and a seed
    ask: Callable[[Any, Items], Answers]
    update: Callable[[Any, NDArray[np.int64]], object] = Synopsis.update
    in_order: bool = False  # a merge appends, so only neighbours are merged


@dataclass
class Tally:
    answers: int = 0
    misses: int = 0
    confidence: float = 1  # the lowest that an answer stated
    sure_misses: int = 0
    # The answers of one run depend on each other, so the binomial test takes one from each.
    trials: int = 0
    failures: int = 0

    def add(self, answers: Sequence[tuple[Estimate, float]], run: int) -> None:
        missed = [(each, not each.lower <= truth <= each.upper) for each, truth in answers]
        self.answers += len(missed)
        self.misses += sum(miss for _, miss in missed)
        self.sure_misses += sum(miss for each, miss in missed if each.confidence == 1)
        if unsure := [(each, miss) for each, miss in missed if each.confidence < 1]:
            estimate, miss = unsure[run // 2 % len(unsure)]
            self.confidence = min(self.confidence, estimate.confidence)
            self.trials += 1
            self.failures += miss

    def holds(self) -> bool:
        likely = not too_many_misses(self.failures, self.trials, 1 - self.confidence, 1e-4)
        return likely and self.sure_misses == 0

    def __str__(self) -> str:
        return f"{1 - self.misses / self.answers:.1%}" if self.answers else ""


def make_items(shape: str, size: int) -> Items:
    if shape == "sorted":
        values = np.arange(size)
        return Items(values, values, np.broadcast_to(np.int64(1), size))
    if shape == "Zipf":  # the chance of a value falls as 1 / value
        shares = np.random.default_rng(size).random(size)
        values = np.power(size, shares, out=shares).astype(np.int64)
    else:
        values = np.ones(size, np.int64)
    counts = np.bincount(values)
    keys = np.flatnonzero(counts)
    return Items(values, keys, counts[keys])


def build(case: Case, items: Items, run: int) -> Synopsis:
    """An odd run merges up to eight uneven parts in a random order, and reloads every step."""
    random = np.random.default_rng(run)
    cuts = np.sort(random.integers(len(items.values) + 1, size=run % 2 * random.integers(1, 8)))
    parts = []
    for values in np.split(items.values, cuts):
        parts.append(case.make(items, run))
        case.update(parts[-1], values)
    while len(parts) > 1:
        place = random.integers(len(parts) - 1)
        if not case.in_order:
            parts = [parts[i] for i in random.permutation(len(parts))]
        other = deserialize(parts.pop(place + 1).serialize())
        parts[place] = deserialize(parts[place].merge(other).serialize())
    return parts[0]


def tally(case: Case, items: Items, runs: int) -> Tally:
    found = Tally()
    for run in range(runs):
        found.add(list(case.ask(build(case, items, run), items)), run)
    return found


def measure_cases(title: str, cases: Sequence[Case], scale: float) -> Outcome:
    """Prints the share of answers that held, for each case, shape and size."""
    sizes = {
        size: max(2, round(runs * min(1, scale)))
        for size, runs in _RUNS.items()
        if size <= max(1e8 * scale, 1000)
    }
    tallies = {}
    for shape in SHAPES:
        print(f"bench: {title.lower()}, {shape}", file=sys.stderr)
        for size, runs in sizes.items():
            items = make_items(shape, size)
            for case in cases:
                tallies[case.name, shape, size] = tally(case, items, runs)
    rows = [["runs", "", *map(str, sizes.values())]]
    for case in cases:
        for shape in SHAPES:
            found = [tallies[case.name, shape, size] for size in sizes]
            stated = min(each.confidence for each in found)
            rows.append([f"{case.name}, {shape}", f"{stated:.0%}", *map(str, found)])
    print_table(
        f"{title}: answers that held, by items", ["", "stated", *(f"{n:,}" for n in sizes)], rows
    )
    wrong = [
        f"{name} on {size:,} {shape} items: the bounds held in {found}"
        for (name, shape, size), found in tallies.items()
        if not found.holds()
    ]
    measured = f"{len(tallies) - len(wrong)} of {len(tallies)} cases"
    return Outcome([Target(f"{title}: bounds hold", "all cases", measured, not wrong)], wrong)
