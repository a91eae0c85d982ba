"""What BigQuery would bill for a job, by Google's formula, from its SQL and the rows in the emulator.

A statement is billed for the columns that it names, in the partitions that its constant filters leave. One that changes
rows is also billed for all columns of those partitions. Each table named costs 10 MB at least.

The formula gives clustering no credit. With `skips_accounts`, it is assumed to skip every other account's rows.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from google.cloud.bigquery import Table

from dev.stand_ins.bigquery import Emulator

LEAST_BYTES = 10 * 2**20
_FIXED_BYTES = {"BOOLEAN": 1, "BOOL": 1, "NUMERIC": 16}
_TEXT = re.compile(r"(date '[\d-]+')|'(?:[^'\\]|\\.)*'")
_TABLE = re.compile(r"(?:(delete from|update|insert into|replace table) )?`[\w-]+`\.`\w+`\.`(\w+)`")
_OF_CONSTANTS = {"date", "between", "and", "or", "in", "is", "null"}


class Use(NamedTuple):
    """One mention of a table in a statement."""

    verb: str | None
    table: str
    # Of its whole SELECT or statement.
    words: set[str]
    # The parts of its WHERE that all rows must meet.
    conditions: list[str]

    def filter_on(self, column: str | None) -> str:
        """Give the conditions that compare this column with constants alone.

        >>> sql = "delete from `p`.`d`.`t` where t.d between date '2026-01-01' and date '2026-01-02' and d = e"
        >>> next(uses_in(sql)).filter_on("d")
        "d between date '2026-01-01' and date '2026-01-02'"
        >>> next(uses_in("select a from `p`.`d`.`t` where d in (date '2026-01-01') and a or b")).filter_on("d")
        'true'
        """
        bare = (re.sub(r"\b[a-z]\w*\.", "", each) for each in self.conditions)
        return " and ".join(each for each in bare if _words(each) - _OF_CONSTANTS == {column}) or "true"


def uses_in(statement: str) -> Iterator[Use]:
    for select in _TEXT.sub(lambda found: found[1] or "''", statement).split(" union all "):
        for found in _TABLE.finditer(select):
            rest = _without_brackets(select[found.end() :])
            where = re.search(r" where (.*?)( group by | order by |$)", rest)
            conditions = []
            if where and " or " not in where[1]:
                # Only a bracket's content was hidden, so positions are the same in both texts.
                start = found.end() + where.start(1)
                parts = re.finditer(r"(\S+ between .*? and .*?|.+?)(?: and |$)", where[1])
                conditions = [select[start + each.start(1) : start + each.end(1)] for each in parts]
            words = _words(select) | ({"*"} if re.search(r"(select |, |\.)\*", select) else set())
            yield Use(found[1], found[2], words, conditions)


def billed(
    emulator: Emulator, dataset: str, sql: str, scale: Callable[[Table], float], skips_accounts: bool = False
) -> float:
    """Call it before the job runs. `scale` says how many times as large a table would be."""
    table_of = cache(lambda name: emulator.table(dataset, name))
    sizes_of = cache(lambda name, where: column_bytes(emulator, table_of(name), where))
    total = 0.0
    for statement in sql.split(";\n"):
        by_table: dict[str, float] = {}
        for use in uses_in(statement):
            size = 0.0
            if use.verb not in ("insert into", "replace table"):
                table = table_of(use.table)
                where = use.filter_on(table.time_partitioning and table.time_partitioning.field)
                if skips_accounts and table.clustering_fields:
                    where += f" and {use.filter_on('customer_id')}"
                sizes = sizes_of(use.table, where)
                read = sum(each for name, each in sizes.items() if use.words & {name, "*"})
                size = (read + (sum(sizes.values()) if use.verb else 0)) * scale(table)
            by_table[use.table] = by_table.get(use.table, 0) + size
        total += sum(max(size, LEAST_BYTES) for size in by_table.values())
    return total


def column_bytes(emulator: Emulator, table: Table, where: str = "true") -> dict[str, int]:
    sums = [
        f"sum(2 + byte_length(`{field.name}`))"
        if field.field_type == "STRING"
        else f"count(`{field.name}`) * {_FIXED_BYTES.get(field.field_type, 8)}"
        for field in table.schema
    ]
    (sizes,) = emulator.sql(table.dataset_id, f"select {', '.join(sums)} from `{table.table_id}` where {where}")
    return {field.name: int(size or 0) for field, size in zip(table.schema, sizes, strict=True)}


def _words(sql: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]\w*", sql))


def _without_brackets(sql: str) -> str:
    """Hide what is inside brackets, and stop at one that closes but was not opened."""
    shown, depth = [], 0
    for character in sql:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
        shown.append("#" if depth else character)
    return "".join(shown)
