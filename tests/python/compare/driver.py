"""Plays scenes on DuckDB and on several copies of Circa, and counts what happens."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import duckdb
from duckdb_oracle import connect_duckdb

import circa
from bench.answers import too_many_misses
from compare.checks import Reply, Truth, breach_of, disagreement, miss_of
from compare.probes import SHARDED, USUAL
from compare.scenes import Change, Question
from compare.worker import Worker

# The errors that the manual allows.
FORCING = ("cannot force", "there is no plan")
LIMITING = ("leaves only estimates", "cannot keep to the limit")
SHARDING = (" on shards. ",)
ALWAYS = ("a correlated subquery of this shape",)

LONG_ANSWER = 4000
NOTHING = ("tables", (), {})


@dataclass
class Tally:
    queries: int = 0  # that were answered and judged
    counts: dict = field(default_factory=lambda: defaultdict(Counter))
    faults: list[str] = field(default_factory=list)
    # By plan, the probabilistic answers at 95%, and those of them that missed.
    chances: Counter = field(default_factory=Counter)
    misses: dict = field(default_factory=lambda: defaultdict(list))

    def all_faults(self):
        return self.faults + [
            f"{plan} missed in {len(misses)} of {self.chances[plan]} answers, as in {misses[0]}"
            for plan, misses in self.misses.items()
            if too_many_misses(len(misses), self.chances[plan])
        ]


class Oracle:
    """DuckDB, which follows a scene's changes."""

    def __init__(self, scene):
        self.scene, self.changes = scene, []
        self.start()

    def start(self):
        self.db = connect_duckdb()
        self.db.execute("SET threads = 1; SET memory_limit = '1GB'; SET temp_directory = ''")
        if not self.scene.needs_optimizer:
            self.db.execute("PRAGMA disable_optimizer")
        changes, self.changes = self.changes, []
        for change in changes:
            self.follow(change)

    def follow(self, change):
        """False if the change overflows, and so is to be left out."""
        try:
            match change.method, *change.arguments:
                case "sql", sql if not sql.startswith("CREATE"):
                    self.db.execute(sql)
                case "load", name, rows:
                    self.db.register("new", rows).execute(f"CREATE TABLE {name} AS FROM new")
                case "append", name, rows:
                    self.db.register("new", rows).execute(f"INSERT INTO {name} FROM new")
                case "replace_where", name, condition, rows:
                    self.db.execute(f"DELETE FROM {name} WHERE {condition}")
                    self.db.register("new", rows).execute(f"INSERT INTO {name} FROM new")
        except duckdb.DataError:
            return False
        self.changes.append(change)
        return True

    def truth(self, query):
        """None if there is none: whether a query overflows depends on the rows that are skipped."""
        try:
            return Truth(self.db, query)
        except (duckdb.DataError, duckdb.OutOfMemoryException):
            return None
        except duckdb.InternalException:  # a fault of its own, which may leave it unusable
            self.start()
            return None


@dataclass
class Copy:
    target: str
    threads: int
    is_stored: bool

    def __str__(self):
        return f"{self.target}, {self.threads} threads, {'folder' if self.is_stored else 'memory'}"


def copies_of(scene, count):
    """The first is judged. The second differs from it in every way, where the machine allows."""
    targets = circa.simd_targets()
    # On a large table the scalar target takes thirty times as long as the others.
    if scene.rows > 50_000 and count < len(targets):
        targets = [target for target in targets if target != "scalar"]
    targets = scene.draw.sample(targets, len(targets))
    threads = scene.draw.sample([1, scene.draw.choice([2, 2, 3, 8])], 2)
    is_stored = scene.draw.random() < 0.5
    return [
        Copy(targets[i % len(targets)], threads[i % 2], is_stored ^ (i % 2 == 1))
        for i in range(count)
    ]


def plan_of(info):
    """Without the names of samples, and of several synopses."""
    plan = re.sub(r"^sample \w+$", "stored sample", info["plan"])
    return "several synopses" if " + " in plan else plan


class Driver:
    def __init__(self, copies=2):
        self.copies = copies
        self.tally = Tally()
        self.workers = {target: Worker(target) for target in circa.simd_targets()}

    def close(self):
        for worker in self.workers.values():
            worker.close()

    def play(self, scene, only=None):
        """`only` is the number of the one query to ask."""
        script = list(self.script_of(scene, only))
        copies, runs = copies_of(scene, self.copies), []
        for copy in copies:
            # What goes by the clock need not repeat, so only the first copy runs it.
            calls = [NOTHING if runs and uses_clock(step) else call for call, _, step, _ in script]
            outcomes = self.workers[copy.target].run(copy.threads, copy.is_stored, calls)
            if len(outcomes) < len(calls):
                call, number, *_ = script[len(outcomes)]
                self.tally.faults.append(line(scene, number, call, f"crashes on {copy}"))
                return
            runs.append([o if isinstance(o, str) else [Reply(*r) for r in o] for o in outcomes])
        for (call, number, step, truth), outcomes in zip(
            script, zip(*runs, strict=True), strict=True
        ):
            if isinstance(step, Change):
                failures = [each for each in outcomes if isinstance(each, str)]
                fault = None if step.may_fail or not failures else failures[0]
            else:
                fault = self.judge(scene, step, outcomes[0], truth, line(scene, number, call, ""))
                fault = fault or self.repeat(step, copies, outcomes)
            if fault:
                self.tally.faults.append(line(scene, number, call, fault))

    def script_of(self, scene, only):
        """Yields each call, the number of the next query, its step, and a query's truth."""
        oracle, number = Oracle(scene), 0
        for step in scene.steps:
            if isinstance(step, Change):
                if oracle.follow(step):
                    yield (step.method, step.arguments, step.options), number, step, None
                continue
            if only is None or only == number:
                truth = oracle.truth(step.query)
                if truth is None:
                    self.tally.counts["left out"]["DuckDB fails"] += len(step.probes)
                # A long answer takes long to compare, and is asked for only once.
                asked = 0 if truth is None else 1 if len(truth.answer.table) > LONG_ANSWER else None
                for probe in step.probes[:asked]:
                    if probe.has_approx_names and truth.groups is None:
                        continue  # the names of its columns differ, so it is judged by its groups
                    yield probe.call(step.query.sql), number, replace(step, probes=[probe]), truth
            number += 1

    def judge(self, scene, step: Question, replies, truth, where):
        (probe,), tally = step.probes, self.tally
        if isinstance(replies, str):
            allowed = ALWAYS + FORCING * bool(probe.plan) + LIMITING * probe.has_limit
            allowed += SHARDING * (probe.path == SHARDED)
            if cause := next((cause for cause in allowed if cause in replies), None):
                tally.counts["left out"][f'Circa refuses: "{cause}"'] += 1
                return None
            return replies
        if breach := breach_of(probe, replies, truth):
            return breach
        info = replies[-1].info
        if truth.groups is None and not (info["guarantee"] == "exact" and info["all_groups"]):
            tally.counts["left out"]["partial, and of rows or too many groups"] += 1
            return None
        tally.queries += 1
        for title, label in {
            "suite": scene.suite,
            "path": probe.path,
            "after": step.after,
            "plan": plan_of(info),
            "guarantee": info["guarantee"],
        }.items():
            tally.counts[title][label] += 1
        guarantees = {reply.info["guarantee"] for reply in replies}
        may_miss = probe.confidence == USUAL and "probabilistic" in guarantees
        tally.chances[plan_of(info)] += may_miss
        for reply in replies:
            if miss := miss_of(probe, reply, truth):
                guarantee = reply.info["guarantee"]
                miss = f"{reply.info['plan']}, {guarantee}: {miss}"
                if guarantee == "asymptotic":
                    tally.counts["asymptotic misses"][probe.method] += 1
                elif may_miss and guarantee == "probabilistic":
                    tally.misses[plan_of(info)].append(where + miss)
                else:
                    return miss
                break
        return None

    def repeat(self, step, copies, outcomes):
        counts = self.tally.counts
        for copy, outcome in zip(
            copies[:1] if uses_clock(step) else copies, outcomes, strict=False
        ):
            if not isinstance(outcome, str):
                counts["runs by target"][copy.target] += 1
                counts["runs by threads"][str(copy.threads)] += 1
                counts["runs by storage"]["folder" if copy.is_stored else "memory"] += 1
            if found := disagreement(outcomes[0], outcome):
                return f"on {copies[0]} and on {copy}, it {found}"
        return None


def uses_clock(step):
    return isinstance(step, Question) and step.probes[0].uses_clock


def line(scene, number, call, fault):
    method, arguments, options = call
    shown = [each for each in arguments if isinstance(each, str)]
    shown += [f"{name}={value}" for name, value in options.items() if value]
    command = f"./dev compare --scene {scene.name} --query {number}"
    return f"{command}  # {method} {' '.join(shown)} => {fault}"
