"""A GAQL query as a value, and its text."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

DATE = "segments.date"
PERIODS = ("segments.week", "segments.month", "segments.quarter", "segments.year")
DATE_SEGMENTS = (DATE, *PERIODS)
LIST_OPERATORS = ("IN", "NOT IN", "CONTAINS ANY", "CONTAINS ALL", "CONTAINS NONE")


def literal(text: str) -> str:
    r"""Write text as a GAQL string, so that it stays text.

    >>> print(literal("it's a \\"))
    'it\'s a \\'
    """
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def is_quoted(value: str) -> bool:
    return value[0] in "'\""


def unquoted(value: str) -> str:
    """Read a literal without its quotes; other backslashes stay, since patterns need them."""
    if not is_quoted(value):
        return value
    return re.sub(r"\\(['\"])", r"\1", value[1:-1])


def bare(value: str) -> str:
    """Take the quotes off a literal that is one plain word or number, and put it in capitals.

    >>> bare("'paused'"), bare("'1 OR 2'")
    ('PAUSED', "'1 OR 2'")
    """
    text = unquoted(value)
    return text.upper() if re.fullmatch(r"\w+|-?\d+(\.\d+)?", text, re.ASCII) else value


def is_metric(field: str) -> bool:
    return field.startswith("metrics.")


def is_segment(field: str) -> bool:
    return field.startswith("segments.")


def resource_of(field: str) -> str:
    """Name the resource that a field belongs to, or `metrics` or `segments`."""
    return field.partition(".")[0]


@dataclass(frozen=True)
class Condition:
    """One test in WHERE, whose values are literals in GAQL's own spelling."""

    field: str
    operator: str
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        if self.operator in LIST_OPERATORS:
            return f"{self.field} {self.operator} ({', '.join(self.values)})"
        return f"{self.field} {self.operator} {' AND '.join(self.values)}".rstrip()


@dataclass(frozen=True)
class Query:
    """A whole query; `str` renders it.

    >>> str(Query(("label.id",), "label").where("label.name", "IN", "a", "b").newest_first("label.id"))
    "SELECT label.id FROM label WHERE label.name IN ('a', 'b') ORDER BY label.id DESC"
    """

    fields: tuple[str, ...]
    resource: str
    conditions: tuple[Condition, ...] = ()
    # Pairs of a field and ASC or DESC.
    order_by: tuple[tuple[str, str], ...] = ()
    limit: int | None = None
    parameters: tuple[tuple[str, str], ...] = ()
    # What its text had that GAQL lacks, each with its fix. Such a query is checked, but never sent.
    not_gaql: tuple[str, ...] = ()

    def __str__(self) -> str:
        clauses = {
            "SELECT": ", ".join(self.fields),
            "FROM": self.resource,
            "WHERE": " AND ".join(str(condition) for condition in self.conditions),
            "ORDER BY": ", ".join(f"{field} {direction}" for field, direction in self.order_by),
            "LIMIT": str(self.limit or ""),
            "PARAMETERS": ", ".join(f"{name}={value}" for name, value in self.parameters),
        }
        return " ".join(f"{keyword} {text}" for keyword, text in clauses.items() if text)

    def where(self, field: str, operator: str, *texts: str) -> Self:
        """Add a condition, with each of `texts` as a quoted value."""
        condition = Condition(field, operator, tuple(literal(text) for text in texts))
        return replace(self, conditions=(*self.conditions, condition))

    def newest_first(self, field: str) -> Self:
        return replace(self, order_by=((field, "DESC"),))

    def limited(self, rows: int) -> Self:
        return replace(self, limit=rows)

    @cached_property
    def filtered_fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.field for condition in self.conditions))

    @property
    def filters_on_dates(self) -> bool:
        return any(field in DATE_SEGMENTS for field in self.filtered_fields)

    @property
    def sorted_fields(self) -> tuple[str, ...]:
        """List the fields in ORDER BY."""
        return tuple(field for field, _ in self.order_by)

    @cached_property
    def used_fields(self) -> tuple[str, ...]:
        """List each field in SELECT, WHERE or ORDER BY once."""
        return tuple(dict.fromkeys((*self.fields, *self.filtered_fields, *self.sorted_fields)))

    @cached_property
    def canonical_text(self) -> str:
        """Give a form of the query that ignores layout, order and quoting. Saved hashes depend on its exact text."""
        conditions = []
        for condition in self.conditions:
            values = [unquoted(value) for value in condition.values]
            if condition.operator in LIST_OPERATORS:
                values = sorted(set(values))
            conditions.append((condition.field, condition.operator, values))
        return ascii((self.resource, sorted(self.fields), sorted(conditions)))
