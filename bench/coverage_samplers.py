"""How often the asymptotic intervals of the Arrow samplers' estimators hold, each by itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from bench.markdown import print_table
from circa import samplers

AGGREGATES: dict[str, Any] = {"n": "count", "total": ("sum", "x"), "mean": ("mean", "x")}
_ROWS = 200_000
_RATE = 0.05
_RESERVOIR = 2000


def orders(rows: int) -> pa.Table:
    """Customers with skewed numbers of rows, whose values are alike. Some keys are NULL."""
    random = np.random.default_rng(0)
    customers = rows // 5
    customer = (random.random(rows) ** 1.5 * customers).astype(np.int64)
    return pa.table(
        {
            "customer": pa.array(customer, mask=random.random(rows) < 20 / rows),
            "shop": random.zipf(2, rows) % 50,
            "x": random.gamma(4, 10, customers)[customer] + random.random(rows),
        }
    )


def _visits(table: pa.Table) -> pa.Table:
    """One or two rows for most customers, in a narrower type, and some for nobody."""
    keys = np.arange(len(table) // 20, len(table) // 4, dtype=np.int32)
    return pa.table({"customer": np.concatenate([keys, keys[::3]])})


def _joined(left: pa.Table, right: pa.Table) -> pa.Table:
    wide = right.set_column(0, "customer", right["customer"].cast(pa.int64()))
    return left.join(wide, "customer", join_type="inner", use_threads=False)


def _universe_join(table: pa.Table, seed: int) -> pa.Table:
    left = samplers.universe(table, "customer", _RATE, seed=seed)
    right = samplers.universe(_visits(table), "customer", 2 * _RATE, seed=seed, weight="other")
    return _joined(left.read_all(), right.read_all())


def _merged(table: pa.Table, seed: int) -> pa.Table:
    parts = table.slice(0, len(table) // 5), table.slice(len(table) // 5)
    each = (samplers.reservoir(t, _RESERVOIR, seed=seed, partition=n) for n, t in enumerate(parts))
    return _in_first_shop(samplers.merge_reservoirs(each, _RESERVOIR).read_all())


def _in_first_shop(table: pa.Table) -> pa.Table:
    return table.filter(table["shop"].to_numpy() == 1)


@dataclass(frozen=True)
class Case:
    name: str
    sample: Callable[[pa.Table, int], Any]
    options: dict[str, Any] = field(default_factory=dict)
    whole: Callable[[pa.Table], pa.Table] = lambda table: table


CASES = [
    Case("uniform", lambda table, seed: samplers.uniform(table, _RATE, seed=seed)),
    Case("distinct", lambda table, seed: samplers.distinct(table, "shop", _RATE, seed=seed)),
    Case(
        "universe",
        lambda table, seed: samplers.universe(table, "customer", _RATE, seed=seed),
        {"universe": "customer"},
    ),
    Case(
        "join of universe samples",
        _universe_join,
        {"universe": "customer", "weight": ["weight", "other"]},
        lambda table: _joined(table, _visits(table)),
    ),
    Case("merged reservoirs, filtered", _merged, {"reservoir_rows": _RESERVOIR}, _in_first_shop),
]


def errors(case: Case, table: pa.Table, runs: int) -> Any:
    """For each run and aggregate, the error as a share of the interval's half width."""
    x = case.whole(table)["x"].to_numpy()
    truth = dict(zip(AGGREGATES, (len(x), x.sum(), x.mean()), strict=True))
    found = []
    for seed in range(runs):
        row = samplers.estimate(case.sample(table, seed), AGGREGATES, **case.options).to_pylist()[0]
        found.append([(row[a] - truth[a]) / (row[f"{a}_hi"] - row[a]) for a in AGGREGATES])
    return np.array(found)


def report(runs: int) -> None:
    table = orders(_ROWS)
    held = {case.name: np.mean(abs(errors(case, table, runs)) <= 1, axis=0) for case in CASES}
    print_table(
        f"Coverage of the samplers' asymptotic intervals over {runs:,} runs at 95% confidence",
        ["sample", *AGGREGATES],
        [[name, *(f"{share:.1%}" for share in shares)] for name, shares in held.items()],
    )
