"""The ways to ask one query: its spelling, its budget, a forced plan, as a stream, on shards."""

from dataclasses import dataclass, replace

from compare.spellings import with_approx_names, with_parameters

# At the second of these, as at 100%, a single miss is a fault.
USUAL, NEARLY_SURE, SURE = "95", "99.9999999", "100"
METHODS = ["normal", "chebyshev", "bootstrap", "hoeffding"]
IMPLIED_ERROR = 0.02  # of the approx_ names
SHARDED = "shards"


@dataclass(frozen=True)
class Probe:
    path: str  # under which it is counted
    relative: float = 0
    absolute: float = 0
    of_max: float = 0
    groups_above: float = 0
    rows: int | None = None
    joules: float | None = None
    microseconds: int | None = None
    confidence: str | None = None
    method: str | None = None
    plan: str | None = None
    is_stream: bool = False
    has_parameters: bool = False
    has_approx_names: bool = False
    seed: int = 0

    @property
    def has_error(self):
        return bool(self.relative or self.absolute or self.of_max)

    @property
    def has_limit(self):
        return self.rows is not None or self.uses_clock

    @property
    def uses_clock(self):
        """Its answer then need not repeat."""
        return self.joules is not None or self.microseconds is not None

    def call(self, sql):
        is_implied = self.has_approx_names and self.relative == IMPLIED_ERROR
        errors = [f"{self.relative * 100:g}%"] * bool(self.relative and not is_implied)
        errors += [f"{self.of_max * 100:g}% OF MAX"] * bool(self.of_max)
        errors += [f"{self.absolute}"] * bool(self.absolute)
        clauses = {
            "ERROR WITHIN {}": " OR ".join(errors) or None,
            "GROUPS ABOVE {:g}%": self.groups_above * 100 or None,
            "ROWS WITHIN {}": self.rows,
            "ENERGY WITHIN {} J": self.joules,
            "WITHIN {} us": self.microseconds,
            "CONFIDENCE {}%": self.confidence,
            "METHOD {}": self.method,
        }
        budget = [clause.format(value) for clause, value in clauses.items() if value is not None]
        options = {"seed": self.seed} | ({"plan": self.plan} if self.plan else {})
        if self.has_approx_names:
            sql = with_approx_names(sql)
        if self.has_parameters:
            sql, options["parameters"] = with_parameters(sql)
        method = "stream" if self.is_stream else "ask_shards" if self.path == SHARDED else "sql"
        return method, (" ".join([sql, *budget]),), options


class ProbeGenerator:
    """Each public method makes the probe of one path, for tables of about `rows` rows."""

    def __init__(self, random, rows):
        self.random = random
        self.rows = rows

    def _probe(self, path, **fields):
        confidence = self.random.choice([USUAL, NEARLY_SURE])
        return Probe(path, seed=self.random.randrange(10**6), **{"confidence": confidence} | fields)

    def _error(self):
        relative = self.random.choice([1, 0.5, 0.5, 0.2, 0.1, 0.02])
        return self.random.choice(
            [
                *[{"relative": relative}] * 4,
                {"relative": relative, "absolute": self.random.choice([5, 1000])},
                {"of_max": relative / 2},
                {"relative": relative, "groups_above": self.random.choice([0.01, 0.1])},
            ]
        )

    def _limit(self):
        rows = round(self.rows * self.random.choice([0, 0.01, 0.03, 0.1, 0.3, 0.6, 0.95]))
        joules = self.random.choice([1e-4, 1e-3, 5e-3])
        # Without a deadline, a large energy budget calibrates, which takes longer than a scene.
        energy = {"joules": joules, "microseconds": 4_000_000 if self.rows < 500_000 else None}
        time = {"microseconds": self.random.choice([200, 1000])}
        return self.random.choice([*[{"rows": rows}] * 4, energy, time])

    def exact(self):
        return Probe("exact")

    def parameters(self):
        probe = self.random.choice([self.exact, self.error])()
        return replace(probe, path="parameters", has_parameters=True)

    def approx(self):
        relative = self.random.choice([IMPLIED_ERROR, IMPLIED_ERROR, 0.2])
        return self._probe("approx_ names", has_approx_names=True, relative=relative)

    def shards(self):
        if self.random.random() < 0.4:
            return Probe(SHARDED, has_parameters=self.random.random() < 0.3)
        return self._probe(SHARDED, **self._error())

    def error(self):
        plan = self.random.choice([None, None, "row sample"])
        return self._probe("error budget", plan=plan, **self._error())

    def limit(self):
        error = self.random.choice([{}, {}, self._error()])
        probe = self._probe("limit", **self._limit(), **error)
        return replace(probe, confidence=SURE) if self.random.random() < 0.25 else probe

    def stream(self):
        return self._probe("stream", is_stream=True, **self.random.choice([{}, self._error()]))

    def method(self):
        budget = self.random.choice([self._error(), {"rows": self.rows // 5}])
        return self._probe("METHOD", method=self.random.choice(METHODS), **budget)

    def sure(self):
        relative, absolute = self.random.choice(
            [(0.5, 0), (0.1, 0), (0.01, 0), (0.01, 0), (0.0001, 0), (0.01, 100), (0, 5), (0, 0)]
        )
        plan = self.random.choice(["top planes", "top planes", "narrow floats"])
        how = self.random.choice([{"is_stream": True}] * 2 + [{"plan": plan}, {}])
        return Probe("sure bounds", relative, absolute, confidence=SURE, **how)

    def placed(self):
        how = self.random.choice(
            [
                {"plan": "approximate memory"},
                {"plan": "row sample of approximate memory", "rows": self.rows * 2 // 5},
                {"relative": 0.2},
            ]
        )
        # A placement's errors stay the same for all queries, so their misses are not independent.
        return self._probe("placement", confidence=self.random.choice([NEARLY_SURE, SURE]), **how)

    def forced(self, *plans):
        budget = self.random.choice([self._error(), self._error(), {"rows": self.rows // 10}])
        return self._probe("forced plan", plan=self.random.choice(plans), **budget)

    def synopsis(self, *kinds):
        # As for a placement, the chance is over the synopsis's seed.
        plan = self.random.choice([None, *(f"synopsis {kind}" for kind in kinds)])
        budget = self.random.choice([{"relative": 1}] * 3 + [{"relative": 0.1}, {"rows": 0}])
        return self._probe("stored synopsis", plan=plan, confidence=NEARLY_SURE, **budget)
