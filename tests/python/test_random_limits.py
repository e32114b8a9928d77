"""Whatever a limit leaves unread, random queries on awkward columns keep their intervals."""

import random
from collections import Counter

import pytest
from test_random_queries import SEEDS
from test_sure_bounds import assert_none, cell_fault, random_cases

import circa

# At the lower of these, a single miss is a fault too.
CONFIDENCES = ["100%", "99.9999999%"]


def fault_of(case, result, truth):
    n, info = case.keys, result.info
    for row in result:
        if row[:n] not in truth.groups:
            return f"lists {row[:n]}, which has no rows"
        for i, (true, rounding) in enumerate(truth.groups[row[:n]]):
            cell = row[n + 3 * i : n + 3 * i + 3]
            if fault := cell_fault(case, cell, None, true, rounding, is_last=False):
                return f"{row[:n]}[{i}] = {true}: {cell} {fault}"
    listed = {row[:n] for row in result}
    if info["all_groups"] and listed != truth.listed:
        return f"lists {listed}, not {truth.listed}"
    return None


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("rows", "joined"),
    [*((rows, False) for rows in (9, 1500, 6000, 20_000, 150_000)), (8000, True)],
)
def test_random_queries_under_limits_never_miss(seed, rows, joined):
    draw = random.Random(f"{seed} {rows}")
    counts, faults = Counter(), []
    for db, case, truth in random_cases(
        (seed, 77), rows, 40 if rows < 10**5 else 15, joined=joined
    ):
        for _ in range(4):
            most_rows = round(rows * draw.choice([0, 0.01, 0.1, 0.3, 0.6, 0.95]))
            joules = draw.choice([1e-4, 1e-3, 5e-3])
            limit = draw.choice(
                [f"ROWS WITHIN {most_rows}"] * 4 + [f"ENERGY WITHIN {joules} J", "WITHIN 200 us"]
            )
            error = draw.choice(["", "", "ERROR WITHIN 20%"])
            sql = f"{case.sql} {limit} {error} CONFIDENCE {draw.choice(CONFIDENCES)}"
            try:
                result = db.sql(sql, seed=draw.randrange(1000))
            except circa.Error as failure:
                counts["failed on estimates"] += 1
                if "leaves only estimates" not in str(failure):
                    faults.append(f"{sql}: {failure}")
                continue
            counts[result.info["guarantee"]] += 1
            if "ROWS W" in limit and result.info["rows_read"] > most_rows:
                faults.append(f"{sql}: read {result.info['rows_read']} rows")
            if "ENERGY" in limit and result.info["joules"] > joules:
                faults.append(f"{sql}: took {result.info['joules']} J")
            if fault := fault_of(case, result, truth):
                faults.append(f"{sql} -- {result.info['plan']}: {fault}")
    assert_none(faults)
    assert counts["failed on estimates"] < 0.05 * counts.total()
    assert counts["deterministic"] > 0.1 * counts.total()
