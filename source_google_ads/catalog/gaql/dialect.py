"""Read a query in gaarf's dialect or with SQL's habits, to name all that GAQL lacks in one round."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from source_google_ads.catalog.gaql.parse import parse
from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.gaql.tokens import MOST_BYTES, GaqlError, error_at
from source_google_ads.common.problems import quoted, some_of

Piece = re.Match[str]

_PIECE = re.compile(
    r"""
      (?P<template>\{%[^%]{0,500}%\} | \{\#[^#]{0,500}\#\})
    | (?P<space>[\s\ufeff\u200b-\u200f\u2060]+ | (?:--|\#|//)[^\r\n]* | /\*(?s:.*?)(?:\*/|\Z))
    | (?P<macro>["']\$\{[^{}\r\n]{0,200}\}["'] | \$?\{\{?[^{}\r\n]{0,200}\}\}?)
    | (?P<string>'(?:[^'\\\r\n]|\\[^\r\n])*+'? | "(?:[^"\\\r\n]|\\[^\r\n])*+"?)
    | (?P<number>[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?(?![A-Za-z_]))
    | (?P<path>:\$?[A-Za-z_][\w.]*) | (?P<index>~[0-9]+)
    | (?P<word>\w[\w.]*)
    | (?P<sign>(?s:.))
    """,
    re.VERBOSE,
)
_QUOTED_MACRO = re.compile(r"""['"]\$?\{\{?\s*[A-Za-z_][^{}]*\}\}?['"]""")
_DATE_FIELD = re.compile(r"segments\.(week|month|quarter|year)|.*[._]date(_time)?", re.IGNORECASE)
_CLAUSES = ("WHERE", "GROUP", "ORDER", "LIMIT", "PARAMETERS", "FUNCTIONS")
_FIXES = {
    "alias": "GAQL has no aliases ({}). Columns are named after their fields; rename them in a view.",
    "arithmetic": "GAQL has no arithmetic ({}). Select the fields, and calculate in the warehouse.",
    "function": "GAQL has no functions ({}). Select the fields, and sum or calculate in the warehouse.",
    "constant": "GAQL has no constant columns ({}). Add them in a view; every row has customer_id and synced_at.",
    "path": "GAQL cannot reach into a field with a colon ({}). Select the whole field, which arrives as JSON text.",
    "index": "GAQL cannot cut a resource name with ~ ({}). Select the whole name, and split it in the warehouse.",
    "date macro": "Macros are not filled in ({}). Remove that filter; start_date and end_date in the config set a "
    "report's days.",
    "macro": "Macros are not filled in ({}). Write in each value. Until then, a corrected query lacks that part.",
    "template": "Templates are not filled in ({}). Write out the query that you mean.",
    "DISTINCT": "GAQL has no {}. Remove it.",
    "GROUP": "GAQL has no {}. Rows are grouped by the resource and the selected segments.",
    "ORDER": "GAQL sorts only by fields ({}). Remove it, since a table has no order.",
    "FUNCTIONS": "GAQL has no {} section. Remove it.",
    "comma": "{}",
}


def parse_dialect(text: str) -> Query:
    """Give the nearest plain query, with what had to go in `not_gaql`. Raise GaqlError if there is none.

    >>> query = parse_dialect("SELECT label.id AS id, label.resource_name~0 FROM label")
    >>> str(query), len(query.not_gaql)
    ('SELECT label.id, label.resource_name FROM label', 2)
    """
    reading = _Reading(text)
    fields = reading.read() if len(text) <= MOST_BYTES else None
    if fields is None or not reading.problems():
        return parse(text)
    try:
        query = parse(reading.rest())
    except GaqlError as error:
        raise GaqlError("\n".join([*reading.problems(), str(error)])) from None
    if not fields:
        raise GaqlError("\n".join([*reading.problems(), "It selects no field. Add one."]))
    return replace(query, fields=tuple(dict.fromkeys(fields)), not_gaql=tuple(reading.problems()))


class _Reading:
    """One pass over a query, which blanks out what GAQL lacks. The rest keeps its lines and columns."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._left = list(text)
        self._found: dict[str, list[str]] = {}

    def problems(self) -> list[str]:
        return [fix.format(some_of(self._found[kind], most=5)) for kind, fix in _FIXES.items() if kind in self._found]

    def rest(self) -> str:
        return "".join(self._left)

    def read(self) -> list[str] | None:
        """Give the selected fields, or None if the text is too far from a query for more than a syntax error."""
        pieces = []
        for piece in _PIECE.finditer(self._text):
            if piece.lastgroup == "template":
                self._drop("template", [piece])
            elif piece.lastgroup != "space":
                pieces.append(piece)
        words = [piece[0].upper() for piece in pieces]
        if words[:1] != ["SELECT"] or "FROM" not in words[2:]:
            return None
        end = words.index("FROM", 2)
        columns = pieces[1:end]
        if words[1] == "DISTINCT":
            self._note("DISTINCT", "DISTINCT")
        fields, unread = self._columns(columns[words[1] == "DISTINCT" :])
        # The parser gets the first column that makes no sense, to say why. Otherwise it gets a stand-in field.
        self._blank(columns)
        if unread:
            self._restore(unread)
        else:
            self._left[columns[0].start()] = "x" if re.match(r"\w.", columns[0][0]) else " x "
        starts = [number for number in range(end, len(words)) if words[number] in _CLAUSES]
        for first, last in pairwise([*starts, len(words)]):
            if words[first] == "FUNCTIONS":
                self._note("FUNCTIONS", "FUNCTIONS")
                self._blank(pieces[first:])
                break
            self._clause(words[first], pieces[first:last])
        return fields

    def _columns(self, pieces: Sequence[Piece]) -> tuple[list[str], list[Piece]]:
        fields: list[str] = []
        unread: list[Piece] = []
        columns = list(_split(pieces, ","))
        for column, last in zip(columns, [None, *(each[-1:] for each in columns)], strict=False):
            if not column:
                after = last[0].end() if last else pieces[0].start() if pieces else 0
                problem = "a comma has no field after it. Remove it, or put back what was lost after it."
                self._note("comma", str(error_at(self._text, after, problem)))
                continue
            if len(column) > 2 and column[-2][0].upper() == "AS":
                self._note("alias", self._shown(column[-2:]))
                column = column[:-2]
            if (selected := self._column(column)) is None:
                unread = unread or column
            fields += selected or ()
        return fields, unread

    def _column(self, column: Sequence[Piece]) -> list[str] | None:
        kinds = [piece.lastgroup for piece in column]
        if [piece[0] for piece in column] == ["*"]:
            return None
        # A word before a bracket is a function, or a field with a method, as in campaign.name.split('_').
        names = [
            piece[0].lower().rpartition(".")[0] if after and after[0] == "(" else piece[0].lower()
            for piece, after in zip(column, [*column[1:], None], strict=True)
            if piece.lastgroup == "word"
        ]
        signs = {piece[0] for piece in column if piece.lastgroup == "sign"}
        if not signs and sum(kind not in ("path", "index") for kind in kinds) != 1:
            return None  # a comma is missing
        for kind in {"path", "index", "macro"} & set(kinds):
            self._note(kind, self._shown(column))
        if not signs and kinds[0] == "word":
            return names
        if not any(names):
            self._note("constant", self._shown(column))
            return []
        is_call = any(one.lastgroup == "word" and other[0] == "(" for one, other in pairwise(column))
        is_arithmetic = bool(signs & set("+-*/%^"))
        for kind in ["function"] * (is_call or "`" in signs) + ["arithmetic"] * is_arithmetic:
            self._note(kind, self._shown(column))
        return [name for name in names if "." in name] if is_call or is_arithmetic or "`" in signs else None

    def _clause(self, keyword: str, pieces: Sequence[Piece]) -> None:
        if keyword == "GROUP":
            self._note(
                "GROUP", "GROUP BY or HAVING" if any(each[0].upper() == "HAVING" for each in pieces) else "GROUP BY"
            )
            self._blank(pieces)
        elif keyword == "ORDER" and self._found:
            names = [each[0] for each in pieces[2:] if each[0].upper() not in (",", ";", "ASC", "DESC")]
            if not all("." in name for name in names):
                self._drop("ORDER", pieces)
        elif keyword == "WHERE":
            self._conditions(pieces)
        elif any(each.lastgroup == "macro" for each in pieces):
            self._drop("macro", pieces)

    def _conditions(self, pieces: Sequence[Piece]) -> None:
        conditions = [each for each in _split(pieces[1:], "AND") if each]
        kept = []
        # Dates go first. In plain GAQL, text such as '{lpurl}' is a value, and only a dialect makes it a macro.
        for condition in sorted(conditions, key=lambda each: not _DATE_FIELD.fullmatch(each[0][0])):
            is_date = _DATE_FIELD.fullmatch(condition[0][0])
            is_dialect = is_date or self._found.keys() - {"comma"}
            macros = [each[0] for each in condition if _is_macro(each, in_quotes_too=bool(is_dialect))]
            for macro in macros:
                self._note("date macro" if is_date and condition[0][0].startswith("segments.") else "macro", macro)
            kept += [] if macros else [condition]
        if len(kept) == len(conditions):
            return
        self._blank(pieces)
        for number, condition in enumerate(sorted(kept, key=lambda each: each[0].start())):
            self._restore(condition)
            first = condition[0].start()
            self._left[first] = f" {'AND' if number else 'WHERE'} {self._left[first]}"

    def _note(self, kind: str, example: str) -> None:
        if example not in (examples := self._found.setdefault(kind, [])) and len(examples) < 10:
            examples.append(example)

    def _drop(self, kind: str, pieces: Sequence[Piece]) -> None:
        self._note(kind, self._shown(pieces))
        self._blank(pieces)

    def _blank(self, pieces: Sequence[Piece]) -> None:
        first, last = pieces[0].start(), pieces[-1].end()
        self._left[first:last] = re.sub(r"[^\n]", " ", self._text[first:last])

    def _restore(self, pieces: Sequence[Piece]) -> None:
        for piece in pieces:
            self._left[piece.start() : piece.end()] = piece[0]

    def _shown(self, pieces: Sequence[Piece]) -> str:
        return quoted(" ".join(self._text[pieces[0].start() : pieces[-1].end()].split()))


def _is_macro(piece: Piece, in_quotes_too: bool) -> bool:
    if piece[0][0] in "'\"":
        return in_quotes_too and _QUOTED_MACRO.fullmatch(piece[0]) is not None
    return piece.lastgroup == "macro"


def _split(pieces: Sequence[Piece], separator: str) -> Iterator[list[Piece]]:
    """Split at a separator, except inside brackets, and at the AND that belongs to a BETWEEN."""
    part: list[Piece] = []
    depth, is_between = 0, False
    for piece in pieces:
        word = piece[0].upper()
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if word == separator and depth <= 0 and not is_between:
            yield part
            part = []
        else:
            is_between = word == "BETWEEN" or (is_between and word != "AND")
            part.append(piece)
    yield part
