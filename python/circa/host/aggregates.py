"""Which columns of a handed-over query are aggregates, from DuckDB's syntax tree."""

import re
from collections.abc import Collection, Iterator
from typing import Any

Node = dict[str, Any]


def aggregate_columns(
    tree: Node, names: list[str], is_number: list[bool], aggregates: Collection[str]
) -> list[bool]:
    """For each column whether it is computed from an aggregate.

    It follows aliases by their names alone, and so may take a column for one that is not.
    """
    nodes = list(nodes_of(tree))
    # The columns of a PIVOT come from its data.
    if tree["error"] or any(node.get("type") == "PIVOT" for node in nodes):
        return is_number
    aliases: set[str] = set()

    def is_aggregate(expression: Node) -> bool:
        return any(
            node.get("function_name", "").lower() in aggregates
            or (node.get("class") == "COLUMN_REF" and node["column_names"][-1].lower() in aliases)
            for node in nodes_of(expression)
        )

    named = [(node["alias"], node) for node in nodes if "class" in node and "alias" in node]
    for node in nodes:  # as in WITH t(a, b), and in (SELECT …) AS t(a, b)
        if renames := node.get("aliases") or node.get("column_name_alias"):
            inner = node.get("query_node") or node.get("subquery", {}).get("node", {})
            for items in _select_lists(inner):
                named.extend(zip(renames, items, strict=False))
    while more := {
        n.lower() for n, node in named if n.lower() not in aliases and is_aggregate(node)
    }:
        aliases |= more

    def by_name(name: str) -> bool:
        calls = re.findall(r"(\w+)\"?\(", name.lower())
        return name.lower() in aliases or any(call in aggregates for call in calls)

    def flags_of(items: list[Node]) -> list[bool]:
        if len(items) != len(names) or any(item["class"] == "STAR" for item in items):
            return list(map(by_name, names))
        return list(map(is_aggregate, items))

    branches = [flags_of(items) for items in _select_lists(tree["statements"][0]["node"])]
    return [any(flags) for flags in zip(*branches, strict=True)]


def nodes_of(tree: object) -> Iterator[Node]:
    pending = [tree]
    while pending:
        part = pending.pop()
        if isinstance(part, dict):
            yield part
            pending.extend(part.values())
        elif isinstance(part, list):
            pending.extend(part)


def _select_lists(query: Node) -> Iterator[list[Node]]:
    """That of each branch of a set operation. It is empty where the columns cannot be told."""
    if query.get("type") == "SET_OPERATION_NODE" and query["setop_type"] != "UNION_BY_NAME":
        for branch in query["children"]:
            yield from _select_lists(branch)
    else:
        yield query.get("select_list", [])
