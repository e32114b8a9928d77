"""A result as HTML, for notebooks."""

import html
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from circa.fields import Field, fields
from circa.text import is_text, shortened, summary

if TYPE_CHECKING:
    from circa.result import Result

# Notebooks typeset what stands between dollar signs, except under these classes.
_NO_MATH = "tex2jax_ignore mathjax_ignore"
_MOST_COLUMNS = 50
_MOST_CHARACTERS = 200


def _escaped(text: str) -> str:
    return html.escape(shortened(text, _MOST_CHARACTERS))


def _cell(tag: str, field: Field, content: str) -> str:
    side = "left" if is_text(field.type) else "right"
    return f'<{tag} style="text-align: {side}">{content}</{tag}>'


def _value(field: Field, row: Sequence[str | None]) -> str:
    value, interval = field.spelled(row)
    shown = "<i>NULL</i>" if value is None else _escaped(value)
    if not interval:
        return shown
    return f'{shown}<br><small style="opacity: 0.7">{_escaped(interval)}</small>'


def to_html(result: "Result", most_rows: int) -> str:
    every = fields(result)
    shown = every[:_MOST_COLUMNS]
    head = "".join(_cell("th", field, _escaped(field.name)) for field in shown)
    body = "\n".join(
        f"<tr>{''.join(_cell('td', field, _value(field, row)) for field in shown)}</tr>"
        for row in islice(result.text_rows(), most_rows)
    )
    left_out = {"rows": len(result) - most_rows, "columns": len(every) - len(shown)}
    notes = [f"... and {count:,} more {what}" for what, count in left_out.items() if count > 0]
    footer = "<br>".join([*notes, html.escape(summary(result.info))])
    return (
        f'<div class="{_NO_MATH}"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody>\n'
        f"</table><p><small>{footer}</small></p></div>"
    )
