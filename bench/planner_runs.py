"""Runs the planner's queries of one table under each kind of budget."""

import itertools
import statistics
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

import circa
from bench.answers import Answer, listed_hold, places_in, to_answer
from bench.settings import Settings
from bench.suite import Query, words_in
from bench.timing import measure

DEADLINES = {1: 300, 10: 100, 100: 20}  # milliseconds, and runs
ERRORS = ("5%", "1%", "0.1%", "1% CONFIDENCE 100%")
SHARES = (0.005, 0.05, 0.5)  # of the exact answer's rows, and of its energy
_SEEDS = 20


@dataclass
class Deadline:
    runs: int = 0
    late: int = 0
    worst: float = 0  # seconds
    used: list[float] = field(default_factory=list)  # by each run that it stopped
    must_be_exact: int = 0
    not_exact: int = 0  # of those


@dataclass
class Choice:
    plan: str
    best_plan: str
    seconds: float
    best_seconds: float
    predicted: float


@dataclass
class Findings:
    exact_seconds: float = 0
    exact_predicted: float = 0
    # For each kind of budget.
    planning_new: list[float] = field(default_factory=list)
    planning_seen: list[float] = field(default_factory=list)
    choices: dict[str, Choice] = field(default_factory=dict)
    deadlines: dict[int, Deadline] = field(default_factory=dict)
    # By kind of budget.
    runs: Counter[str] = field(default_factory=Counter)
    misses: Counter[str] = field(default_factory=Counter)
    exceeded: Counter[str] = field(default_factory=Counter)
    narrowing: dict[str, list[float]] = field(default_factory=dict)  # for ten times the budget


class _Trials:
    def __init__(self, db: circa.Database, query: Query) -> None:
        self._db = db
        self._query = query
        self._sql = query.sql("circa")
        self._seeds = itertools.count(1)
        self.found = Findings()
        # The prediction comes before the query has ever run.
        self.found.exact_predicted = self._chosen(f"{self._sql} WITHIN 60 s")["predicted_seconds"]
        timing, results = measure(lambda: db.sql(self._sql))
        self.found.exact_seconds = timing.median
        self._exact = results[0].info
        self._truth = to_answer(pa.table(results[0]), query.keys)

    def _plans(self, sql: str) -> list[dict[str, Any]]:
        return list(pa.table(self._db.sql(f"EXPLAIN {sql}")).to_pylist())

    def _chosen(self, sql: str) -> dict[str, Any]:
        return next(plan for plan in self._plans(sql) if plan["chosen"])

    def _check(self, kind: str, result: circa.Result) -> Answer:
        answer = to_answer(pa.table(result), self._query.keys)
        if result.info["guarantee"] != "exact":
            self.found.runs[kind] += 1
            self.found.misses[kind] += not listed_hold(
                answer, self._truth, result.info["all_groups"]
            )
        return answer

    def planning(self) -> None:
        budgets = ("", "ERROR WITHIN 1%", "WITHIN 10 ms", "ROWS WITHIN 1%", "ENERGY WITHIN 20 mJ")
        for budget in budgets:
            # Another comment makes another statement.
            texts = [f"{self._sql} {budget} -- {i}" for i in range(7)]
            for seconds in (self.found.planning_new, self.found.planning_seen):
                runs = (self._db.sql(text).info["planning_seconds"] for text in texts)
                seconds.append(statistics.median(runs))

    def _time_forced(self, sql: str, plan: str, chosen: float) -> float | None:
        def run() -> circa.Result:
            return self._db.sql(sql, seed=next(self._seeds), plan=plan)

        try:
            info = run().info
        except circa.Error:
            return None
        if not info["budget_met"]:
            return None
        return info["seconds"] if info["seconds"] > 4 * chosen else measure(run)[0].median

    def choice(self, error: str) -> None:
        sql = f"{self._sql} ERROR WITHIN {error}"
        predicted = self._chosen(sql)["predicted_seconds"]
        timing, results = measure(lambda: self._db.sql(sql, seed=next(self._seeds)))
        for result in results:
            self._check("error", result)
        names = (plan["plan"] for plan in self._plans(sql))
        forced = {name: self._time_forced(sql, name, timing.median) for name in names}
        seconds, best = min((s, name) for name, s in forced.items() if s is not None)
        plan = statistics.mode(result.info["plan"] for result in results)
        self.found.choices[error] = Choice(plan, best, timing.median, seconds, predicted)

    def deadline(self, milliseconds: int, runs: int) -> None:
        sql = f"{self._sql} WITHIN {milliseconds} ms"
        limit = milliseconds / 1000
        results, seconds = [], []
        for _ in range(runs):
            started = time.perf_counter()
            results.append(self._db.sql(sql, seed=next(self._seeds)))
            seconds.append(time.perf_counter() - started)
        stopped = [result.info for result in results if result.info["guarantee"] != "exact"]
        is_quick = self.found.exact_seconds < limit / 2
        self.found.deadlines[milliseconds] = Deadline(
            runs,
            sum(took > 1.1 * limit + 0.0005 for took in seconds),
            max(seconds),
            [info["round_seconds"] / limit for info in stopped],
            runs if is_quick else 0,
            len(stopped) if is_quick else 0,
        )
        for result in results:
            self._check("time", result)

    def limit(self, kind: str) -> None:
        clause, used = {
            "rows": ("ROWS WITHIN {:.0f}", "rows_read"),
            "energy": ("ENERGY WITHIN {:.9f} J", "joules"),
        }[kind]
        answers: list[list[Answer]] = []
        for share in SHARES:
            text = clause.format(share * self._exact[used])
            answers.append([])
            for _ in range(_SEEDS):
                result = self._db.sql(f"{self._sql} {text}", seed=next(self._seeds))
                self.found.exceeded[kind] += result.info[used] > float(text.split()[2])
                answers[-1].append(self._check(kind, result))
        self.found.narrowing[kind] = [
            statistics.median(map(_narrowing, less, more))
            for less, more in itertools.pairwise(answers)
        ]


def _narrowing(wide: Answer, narrow: Answer) -> float:
    """The median ratio of the widths. A group that was not listed before counts as unbounded."""
    places = places_in(narrow, wide)
    after = narrow.values[2::3] - narrow.values[1::3]
    before = np.full_like(after, np.inf)
    before[:, places >= 0] = (wide.values[2::3] - wide.values[1::3])[:, places[places >= 0]]
    is_open = before > 0
    with np.errstate(invalid="ignore"):
        return float(np.median(after[is_open] / before[is_open])) if is_open.any() else 0


def run_table(settings: Settings, queries: list[Query]) -> tuple[float, list[Findings]]:
    """Also returns the seconds that calibration took."""
    table = queries[0].table
    db = circa.connect(threads=settings.threads, host=False)
    db.load(table, settings.datasets.open(table, words_in(queries, table)))
    started = time.perf_counter()
    db.prepare("SELECT 1 WITHIN 1 s")
    calibration = time.perf_counter() - started
    all_trials = [_Trials(db, query) for query in queries]
    for trials in all_trials:
        for milliseconds, runs in DEADLINES.items():
            trials.deadline(milliseconds, max(round(runs * min(settings.datasets.scale, 1)), 2))
        trials.planning()
        for error in ERRORS:
            trials.choice(error)
        trials.limit("rows")
        trials.limit("energy")
    return calibration, [trials.found for trials in all_trials]
