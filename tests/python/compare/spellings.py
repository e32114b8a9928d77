"""Other ways to write a query, which keep its answer."""

import re
from datetime import date
from decimal import Decimal

_STRING = r"'(?:[^']|'')*'"
# Only after FROM and outside GROUP BY, since the names and the keys of a result go by their text.
_CLAUSE = re.compile(rf"{_STRING}|\b(FROM t|FROM fact|SELECT|WHERE|GROUP BY|ORDER BY|LIMIT)\b")
_OPERAND = re.compile(
    rf"(?:(?<=[<=>] )|(?<=LIKE )|(?<=IN \()|(?<=BETWEEN )|(?<=LIMIT )|(?<=OFFSET ))"
    rf"((?:DATE )?{_STRING}|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|NULL|true|false)(?=[ ,)]|$)|{_STRING}"
)
_APPROXIMATE = {
    "count(DISTINCT ": "approx_count_distinct(",
    "quantile_disc(": "approx_quantile(",
    **{f"{name}(": f"approx_{name}(" for name in ("count", "sum", "avg", "median")},
}
_AGGREGATE = re.compile(rf"{_STRING}|\b(?:{'|'.join(map(re.escape, _APPROXIMATE))})")


def with_approx_names(sql):
    return _AGGREGATE.sub(lambda found: _APPROXIMATE.get(found[0], found[0]), sql)


def _value_of(literal):
    if literal.startswith("DATE"):
        return date.fromisoformat(literal[6:-1])
    if literal.startswith("'"):
        return literal[1:-1].replace("''", "'")
    if literal.isalpha():
        return {"NULL": None, "true": True, "false": False}[literal]
    is_double = "e" in literal or len(literal.lstrip("-").replace(".", "")) > 38
    return (float if is_double else Decimal if "." in literal else int)(literal)


def with_parameters(sql):
    """The query with the constants of its filter and its limit as parameters, and their values."""
    values, stretches, start, is_free, has_source = [], [], 0, False, False

    def parameter(found):
        try:
            values.append(_value_of(found[1] or "a string that is no operand"))
        except ValueError:  # also for a date that Python cannot hold
            return found[0]
        return f"${len(values)}"

    def take(text):
        stretches.append(_OPERAND.sub(parameter, text) if is_free else text)

    for clause in (each for each in _CLAUSE.finditer(sql) if each[1]):
        take(sql[start : clause.start()])
        start = clause.start()
        has_source |= clause[1].startswith("FROM")
        if clause[1] != "WHERE" or not sql[:start].endswith("FILTER ("):
            is_free = has_source and clause[1] in ("WHERE", "LIMIT")
    take(sql[start:])
    return "".join(stretches), values
