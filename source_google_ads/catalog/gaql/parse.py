"""Parse GAQL, and report the line and column of the first syntax error."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from source_google_ads.catalog.gaql.query import LIST_OPERATORS, Condition, Query
from source_google_ads.catalog.gaql.tokens import GaqlError, Token, error_at, tokenize
from source_google_ads.common.problems import quoted

T = TypeVar("T")

_OPERATORS = (
    *LIST_OPERATORS,
    *("=", "!=", ">", ">=", "<", "<=", "LIKE", "NOT LIKE", "IS NULL", "IS NOT NULL"),
    *("DURING", "BETWEEN", "REGEXP_MATCH", "NOT REGEXP_MATCH"),
)
_KEYWORDS = {"SELECT", "FROM", "WHERE", "AND", "ORDER", "LIMIT", "PARAMETERS", "DISTINCT", "NOT", "OR", "AS"}
_NO_ARITHMETIC = "GAQL has no arithmetic. Select the fields and calculate in the warehouse."
_NO_JOINS = "GAQL has no joins. Select the related resource's fields directly."
# What to say when one of these tokens is unexpected.
_SQL_HABITS = {
    "*": "GAQL has no * and no arithmetic. List the fields by name.",
    "(": "GAQL has no functions and no grouping parentheses. Use plain fields, and sum in the warehouse.",
    "AS": "GAQL has no aliases (AS). Columns are named after their fields.",
    "OR": "GAQL joins conditions only with AND, not OR. For several values of one field use IN ('A', 'B').",
    "NOT": "GAQL has no NOT before a condition. Use !=, NOT IN or NOT LIKE.",
    "GROUP": "GAQL has no GROUP BY. Rows are grouped by the resource and the selected segments.",
    "HAVING": "GAQL has no HAVING. Filter metrics in WHERE.",
    "DISTINCT": "GAQL has no DISTINCT. Remove it.",
    "OFFSET": "GAQL has no OFFSET. Remove it: every page is read.",
    "UNION": "GAQL has no UNION. Write two custom queries.",
    "<>": "GAQL writes <> as !=.",
    "==": "GAQL writes == as =.",
    **dict.fromkeys(("/", "+", "-"), _NO_ARITHMETIC + " Dates go in quotes."),
    **dict.fromkeys(("JOIN", "INNER", "LEFT"), _NO_JOINS),
}


def parse(text: str) -> Query:
    """Parse a whole query.

    >>> str(parse("select Campaign.Id from campaign where campaign.status = paused;"))
    'SELECT campaign.id FROM campaign WHERE campaign.status = PAUSED'
    """
    parser = _Parser(text)
    parser.expect("SELECT")
    fields = parser.fields()
    parser.expect("FROM", wanted="a comma or FROM")
    resource = parser.name("a resource")
    conditions = parser.conditions() if parser.accept("WHERE") else ()
    return parser.closing_clauses(Query(fields, resource, conditions))


def parse_parts(resource: str, fields: str, filter_text: str) -> Query:
    """Parse a query given in parts. Each is parsed separately, so that none can inject clauses into another."""
    resource_parser = _Parser(resource)
    fields_parser = _Parser(fields)
    filter_parser = _Parser(filter_text)
    query = Query(fields_parser.fields(), resource_parser.name("a resource"))
    fields_parser.finish()
    resource_parser.finish()
    # The filter may leave out the word WHERE, or have no conditions at all.
    if filter_parser.accept("WHERE") or filter_parser.token.text.upper() not in ("", "ORDER", "LIMIT", "PARAMETERS"):
        query = replace(query, conditions=filter_parser.conditions())
    return filter_parser.closing_clauses(query)


class _Parser:
    """Reads tokens from left to right. A method named after a part of a query reads that part, or raises GaqlError."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = tokenize(text)
        self._index = 0

    @property
    def token(self) -> Token:
        return self._tokens[self._index]

    def accept(self, phrase: str) -> bool:
        """Move past these words if they come next, and tell whether they did."""
        words = phrase.split()
        upcoming = self._tokens[self._index : self._index + len(words)]
        if [token.text.upper() for token in upcoming] != words:
            return False
        self._index += len(words)
        return True

    def expect(self, phrase: str, wanted: str | None = None) -> None:
        """Move past these words, or raise an error that says what was `wanted`."""
        if not self.accept(phrase):
            raise self._unexpected(wanted or phrase)

    def name(self, wanted: str = "a field") -> str:
        if self.token.kind != "word" or self.token.text.upper() in _KEYWORDS:
            raise self._unexpected(wanted)
        return self._take().lower()

    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._separated(self.name)))

    def conditions(self) -> tuple[Condition, ...]:
        return self._separated(self._condition, "AND")

    def closing_clauses(self, query: Query) -> Query:
        """Read ORDER BY, LIMIT and PARAMETERS into the query, and then the end of the text."""
        if self.accept("ORDER BY"):
            query = replace(query, order_by=self._separated(self._ordering))
        if self.accept("LIMIT"):
            if not self.token.text.isdecimal() or len(self.token.text) > 18 or int(self.token.text) < 1:
                raise self._unexpected("a whole number of at least 1")
            query = query.limited(int(self._take()))
        if self.accept("PARAMETERS"):
            query = replace(query, parameters=self._separated(self._parameter))
        self.finish()
        return query

    def finish(self) -> None:
        """Check that nothing but semicolons is left."""
        while self.accept(";"):
            pass
        if self.token.kind != "end":
            raise self._unexpected("the end of the query")

    def _take(self) -> str:
        """Give the next token's text, and move past it."""
        text = self.token.text
        self._index += 1
        return text

    def _accept_any(self, phrases: tuple[str, ...]) -> str | None:
        """Move past the first of these phrases that comes next, and give it."""
        for phrase in phrases:
            if self.accept(phrase):
                return phrase
        return None

    def _separated(self, read_item: Callable[[], T], separator: str = ",") -> tuple[T, ...]:
        """Read one or more items with a separator between them."""
        items = [read_item()]
        while self.accept(separator):
            if separator == "," and self.token.text.upper() in ("FROM", ")", ""):
                comma = self._tokens[self._index - 1]
                problem = "nothing follows this comma. Remove it, or put back what was lost after it."
                raise error_at(self._text, comma.offset, problem)
            items.append(read_item())
        return tuple(items)

    def _condition(self) -> Condition:
        field = self.name()
        operator = self._accept_any(_OPERATORS)
        if operator is None:
            raise self._unexpected("an operator such as =, IN or LIKE")
        if operator in LIST_OPERATORS:
            self.expect("(", wanted="a list in parentheses")
            values = self._separated(self._value)
            self.expect(")", wanted="a comma or )")
        elif operator == "BETWEEN":
            low = self._value()
            self.expect("AND")
            values = (low, self._value())
        elif operator.endswith("NULL"):
            values = ()
        else:
            values = (self._value(),)
        return Condition(field, operator, values)

    def _value(self) -> str:
        if self.token.kind in ("string", "number"):
            return self._take()
        if "." in self.token.text:
            raise self._unexpected("a value (GAQL cannot compare two fields, and text goes in quotes)")
        return self.name("a value").upper()

    def _ordering(self) -> tuple[str, str]:
        field = self.name()
        direction = self._accept_any(("ASC", "DESC")) or "ASC"
        return field, direction

    def _parameter(self) -> tuple[str, str]:
        name = self.name("a parameter")
        self.expect("=")
        return name, self.name("true or false")

    def _unexpected(self, wanted: str) -> GaqlError:
        """Make the error for a next token that is not what was `wanted`."""
        actual = "the end" if self.token.kind == "end" else quoted(self.token.text)
        problem = _SQL_HABITS.get(self.token.text.upper(), f"expected {wanted}, but found {actual}.")
        return error_at(self._text, self.token.offset, problem)
