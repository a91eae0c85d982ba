"""Read a query in the dialect of Google's tool gaarf, or with SQL's habits, to name all that GAQL lacks at once."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from source_google_ads.catalog.gaql.parse import parse
from source_google_ads.catalog.gaql.pieces import Piece, pieces_of, split_at
from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.gaql.tokens import MOST_BYTES, GaqlError, error_at
from source_google_ads.common.problems import quoted, some_of

_DATE_FIELD = re.compile(r"segments\.(week|month|quarter|year)|.*[._]date(_time)?", re.IGNORECASE)
_CLAUSES = ("WHERE", "GROUP", "ORDER", "LIMIT", "PARAMETERS", "FUNCTIONS")
_MOST_EXAMPLES = 10
# The message for each feature that GAQL lacks. Examples from the query go in the braces.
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
    translator = _Translator(text)
    fields = translator.translate() if len(text) <= MOST_BYTES else None
    problems = translator.problems()
    if fields is None or not problems:
        return parse(text)
    try:
        query = parse(translator.plain_text())
    except GaqlError as error:
        raise GaqlError("\n".join([*problems, str(error)])) from None
    if not fields:
        raise GaqlError("\n".join([*problems, "It selects no field. Add one."]))
    return replace(query, fields=tuple(dict.fromkeys(fields)), not_gaql=tuple(problems))


class _Translator:
    """Notes what a query has that GAQL lacks, and blanks it out, so that the rest keeps its lines and columns."""

    def __init__(self, text: str) -> None:
        self._text = text
        # What is left of the text, with one entry for each of its characters.
        self._plain = list(text)
        # By key of `_FIXES`: the places in the query that use that feature.
        self._examples: dict[str, list[str]] = {}

    def problems(self) -> list[str]:
        return [
            fix.format(some_of(self._examples[feature], most=5))
            for feature, fix in _FIXES.items()
            if feature in self._examples
        ]

    def plain_text(self) -> str:
        return "".join(self._plain)

    def translate(self) -> list[str] | None:
        """Go through the query, and give its selected fields, or None if it is not even SELECT ... FROM."""
        pieces = []
        for piece in pieces_of(self._text):
            if piece.kind == "template":
                self._drop("template", [piece])
            else:
                pieces.append(piece)
        words = [piece.upper for piece in pieces]
        if words[:1] != ["SELECT"] or "FROM" not in words[2:]:
            return None
        from_index = words.index("FROM", 2)
        fields = self._translate_select(pieces[1:from_index])
        self._translate_clauses(pieces[from_index:])
        return fields

    def _translate_select(self, pieces: Sequence[Piece]) -> list[str]:
        """Give the fields that the columns between SELECT and FROM use, and blank those columns out."""
        column_pieces = pieces
        if pieces[0].upper == "DISTINCT":
            self._note("DISTINCT", "DISTINCT")
            column_pieces = pieces[1:]
        fields = []
        unreadable_columns = []
        for column in self._split_columns(column_pieces):
            column_fields = self._fields_in(column)
            if column_fields is None:
                unreadable_columns.append(column)
            else:
                fields += column_fields
        # The parser gets the first column that makes no sense, to say why. Otherwise it gets a stand-in field.
        self._blank(pieces)
        if unreadable_columns:
            self._restore(unreadable_columns[0])
        else:
            self._plain[pieces[0].start] = "x" if re.match(r"\w.", pieces[0].text) else " x "
        return fields

    def _split_columns(self, pieces: Sequence[Piece]) -> list[list[Piece]]:
        """Split at the commas, and note and leave out each alias and each empty column."""
        columns = []
        previous: list[Piece] = []
        for column in split_at(",", pieces):
            if not column:
                self._note_stray_comma(previous, pieces)
            elif len(column) > 2 and column[-2].upper == "AS":
                self._note("alias", self._quote(column[-2:]))
                columns.append(column[:-2])
            else:
                columns.append(column)
            previous = column
        return columns

    def _note_stray_comma(self, previous_column: Sequence[Piece], all_columns: Sequence[Piece]) -> None:
        if previous_column:
            offset = previous_column[-1].end
        elif all_columns:
            offset = all_columns[0].start
        else:
            offset = 0
        problem = "a comma has no field after it. Remove it, or put back what was lost after it."
        self._note("comma", str(error_at(self._text, offset, problem)))

    def _fields_in(self, column: Sequence[Piece]) -> list[str] | None:
        """Give the fields that one column uses, or None if it makes no sense in any dialect."""
        signs = {piece.text for piece in column if piece.kind == "sign"}
        if _is_star(column) or (not signs and _lacks_a_comma(column)):
            return None
        for feature in {"path", "index", "macro"} & {piece.kind for piece in column}:
            self._note(feature, self._quote(column))
        names = _names_in(column)
        if not signs and column[0].kind == "word":
            return names
        return self._fields_in_expression(column, names, signs)

    def _fields_in_expression(self, column: Sequence[Piece], names: list[str], signs: set[str]) -> list[str] | None:
        """Note a column as a constant, a function or arithmetic, and give its fields. None if it is none of those."""
        if not any(names):
            self._note("constant", self._quote(column))
            return []
        # gaarf puts JavaScript between backticks.
        is_function = "`" in signs or any(_is_call(piece, following) for piece, following in pairwise(column))
        is_arithmetic = not signs.isdisjoint("+-*/%^")
        if is_function:
            self._note("function", self._quote(column))
        if is_arithmetic:
            self._note("arithmetic", self._quote(column))
        if not is_function and not is_arithmetic:
            return None
        return [name for name in names if "." in name]

    def _translate_clauses(self, pieces: Sequence[Piece]) -> None:
        """Go through the clauses after FROM."""
        starts = [index for index, piece in enumerate(pieces) if piece.upper in _CLAUSES]
        for start, end in pairwise([*starts, len(pieces)]):
            if pieces[start].upper == "FUNCTIONS":
                # All the rest is JavaScript, whatever keywords it has.
                self._note("FUNCTIONS", "FUNCTIONS")
                self._blank(pieces[start:])
                return
            self._translate_clause(pieces[start:end])

    def _translate_clause(self, clause: Sequence[Piece]) -> None:
        keyword = clause[0].upper
        if keyword == "GROUP":
            has_having = any(piece.upper == "HAVING" for piece in clause)
            self._note("GROUP", "GROUP BY or HAVING" if has_having else "GROUP BY")
            self._blank(clause)
        elif keyword == "ORDER" and self._examples:
            # In a query that is known to be in a dialect, a name without a dot is an alias.
            if not _sorts_only_by_fields(clause):
                self._drop("ORDER", clause)
        elif keyword == "WHERE":
            self._translate_where(clause)
        elif any(piece.kind == "macro" for piece in clause):
            self._drop("macro", clause)

    def _translate_where(self, clause: Sequence[Piece]) -> None:
        """Blank out the conditions that have a macro, and join the rest up again."""
        conditions = [condition for condition in split_at("AND", clause[1:]) if condition]
        kept = []
        # Dates go first: a macro there shows that the query is in a dialect, which decides about the other conditions.
        for condition in sorted(conditions, key=lambda condition: not _is_on_a_date(condition)):
            if not self._note_macros(condition):
                kept.append(condition)
        if len(kept) == len(conditions):
            return
        self._blank(clause)
        keyword = "WHERE"
        for condition in sorted(kept, key=lambda condition: condition[0].start):
            self._restore(condition)
            start = condition[0].start
            self._plain[start] = f" {keyword} {self._plain[start]}"
            keyword = "AND"

    def _note_macros(self, condition: Sequence[Piece]) -> bool:
        """Note the macros in a condition, and tell whether it has any."""
        is_date = _is_on_a_date(condition)
        # In plain GAQL, text such as '{lpurl}' is a value. It is a macro only as a date, or in a dialect.
        is_dialect = any(feature != "comma" for feature in self._examples)
        macros = [piece.text for piece in condition if piece.is_macro(in_quotes_too=is_date or is_dialect)]
        feature = "date macro" if is_date and condition[0].text.startswith("segments.") else "macro"
        for macro in macros:
            self._note(feature, macro)
        return bool(macros)

    def _note(self, feature: str, example: str) -> None:
        examples = self._examples.setdefault(feature, [])
        if example not in examples and len(examples) < _MOST_EXAMPLES:
            examples.append(example)

    def _drop(self, feature: str, pieces: Sequence[Piece]) -> None:
        self._note(feature, self._quote(pieces))
        self._blank(pieces)

    def _blank(self, pieces: Sequence[Piece]) -> None:
        """Turn all from the first piece to the last into spaces, except for line breaks."""
        stretch = slice(pieces[0].start, pieces[-1].end)
        self._plain[stretch] = re.sub(r"[^\n]", " ", self._text[stretch])

    def _restore(self, pieces: Sequence[Piece]) -> None:
        """Put back pieces that were blanked out."""
        for piece in pieces:
            self._plain[piece.start : piece.end] = piece.text

    def _quote(self, pieces: Sequence[Piece]) -> str:
        """Quote the text from the first piece to the last on one line, for a message."""
        return quoted(" ".join(self._text[pieces[0].start : pieces[-1].end].split()))


def _is_star(column: Sequence[Piece]) -> bool:
    return len(column) == 1 and column[0].text == "*"


def _lacks_a_comma(column: Sequence[Piece]) -> bool:
    """Tell whether a column that has no signs is anything but one value, with any paths and indexes after it."""
    values = [piece for piece in column if piece.kind not in ("path", "index")]
    return len(values) != 1


def _is_call(piece: Piece, following: Piece | None) -> bool:
    return piece.kind == "word" and following is not None and following.text == "("


def _names_in(column: Sequence[Piece]) -> list[str]:
    """List a column's words, less the name of what is called: `a.b.split(` gives `a.b`, and `SUM(` gives ""."""
    names = []
    for piece, following in zip(column, [*column[1:], None], strict=True):
        if _is_call(piece, following):
            names.append(piece.text.lower().rpartition(".")[0])
        elif piece.kind == "word":
            names.append(piece.text.lower())
    return names


def _sorts_only_by_fields(order_by: Sequence[Piece]) -> bool:
    return all("." in piece.text or piece.upper in (",", ";", "ASC", "DESC") for piece in order_by[2:])


def _is_on_a_date(condition: Sequence[Piece]) -> bool:
    return _DATE_FIELD.fullmatch(condition[0].text) is not None
