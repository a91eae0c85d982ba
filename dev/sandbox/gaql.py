"""GAQL's grammar: text to a Query, or the error that Google gives."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from dev.sandbox.errors import AdsFailure, query_error

_TOKEN = re.compile(
    r"""(?P<string>'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")|(?P<number>-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)"""
    r"""|(?P<word>[A-Za-z_][\w.]*)|(?P<symbol>[!<>]=|[=<>(),])|(?P<bad>\S)""",
    re.ASCII,
)
_RESERVED = {"SELECT", "FROM", "WHERE", "AND", "ORDER", "BY", "LIMIT", "PARAMETERS", "ASC", "DESC"}
_LIST_OPERATORS = ("IN", "NOT IN", "CONTAINS ANY", "CONTAINS ALL", "CONTAINS NONE")
_OPERATORS = (
    *("=", "!=", ">", ">=", "<", "<=", "BETWEEN", "DURING", "IS NULL", "IS NOT NULL"),
    *("LIKE", "NOT LIKE", "REGEXP_MATCH", "NOT REGEXP_MATCH", *_LIST_OPERATORS),
)
_PARAMETERS = ("include_drafts", "omit_unselected_resource_names")
MAX_LIST = 20_000


class Token(NamedTuple):
    """One word, literal or sign of a query."""

    kind: str
    text: str


class Condition(NamedTuple):
    """One filter of a WHERE clause."""

    field: str
    operator: str
    values: tuple[Token, ...]


class Ordering(NamedTuple):
    """One field of an ORDER BY clause."""

    field: str
    descending: bool


@dataclass(frozen=True)
class Query:
    """A parsed query."""

    select: tuple[str, ...]
    resource: str
    where: tuple[Condition, ...]
    order_by: tuple[Ordering, ...]
    limit: int | None
    parameters: frozenset[str]  # those set to true

    @property
    def used(self) -> list[str]:
        """The fields of every clause."""
        return [*self.select, *(c.field for c in self.where), *(o.field for o in self.order_by)]

    def pinned(self, *fields: str) -> set[str] | None:
        """The fewest values to which `=` or IN holds one of these fields; None if there is no such filter."""
        lists = [{v.text for v in c.values} for c in self.where if c.field in fields and c.operator in ("=", "IN")]
        return min(lists, key=len, default=None)


@lru_cache(maxsize=256)
def parse(text: str, *, with_from: bool = True) -> Query:
    """Parse a query. Those for googleAdsFields have no FROM."""
    return _Parser(text).query(with_from)


def _tokenize(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, token = str(match.lastgroup), match.group()
        if kind == "bad":
            code = "STRING_NOT_TERMINATED" if token in "'\"" else "UNEXPECTED_INPUT"
            raise query_error(code if token.isascii() else "BAD_SYMBOL", f"Error in query: unexpected {token}.")
        tokens.append(Token(kind, re.sub(r"""\\(['"\\])""", r"\1", token[1:-1]) if kind == "string" else token))
    return tokens


class _Parser:
    """Reads one query, token by token."""

    def __init__(self, text: str) -> None:
        self._tokens = _tokenize(text)
        self._at = 0

    def query(self, with_from: bool) -> Query:
        self._expect("SELECT", "EXPECTED_SELECT")
        select = [self._name()]
        while self._accept(","):
            select.append(self._name())
        resource = ""
        if with_from:
            self._expect("FROM", "EXPECTED_FROM")
            resource = self._name("BAD_RESOURCE_TYPE_IN_FROM_CLAUSE")
        where: list[Condition] = []
        while self._accept("AND" if where else "WHERE"):
            where.append(self._condition())
        order_by: list[Ordering] = []
        while self._accept("," if order_by else "ORDER BY"):
            order_by.append(Ordering(self._name(), not self._accept("ASC") and self._accept("DESC")))
        limit = self._limit() if self._accept("LIMIT") else None
        parameters: dict[str, bool] = {}
        while self._accept("," if parameters else "PARAMETERS"):
            parameters.update([self._parameter()])
        if self._at < len(self._tokens):
            raise self._error("UNEXPECTED_INPUT", self._next())
        enabled = frozenset(name for name, value in parameters.items() if value)
        return Query(tuple(dict.fromkeys(select)), resource, tuple(where), tuple(order_by), limit, enabled)

    def _condition(self) -> Condition:
        field = self._name()
        operator = next((candidate for candidate in _OPERATORS if self._accept(candidate)), None)
        if operator is None:
            raise self._error("BAD_OPERATOR", self._next())
        if operator.endswith("NULL"):
            return Condition(field, operator, ())
        if operator in _LIST_OPERATORS:
            return Condition(field, operator, self._list())
        values = [self._value()]
        if operator == "BETWEEN":
            self._expect("AND", "EXPECTED_AND")
            values.append(self._value())
        return Condition(field, operator, tuple(values))

    def _list(self) -> tuple[Token, ...]:
        self._expect("(", "EXPECTED_LIST")
        if self._accept(")"):
            raise query_error("PROHIBITED_EMPTY_LIST_IN_CONDITION")
        values = [self._value()]
        while self._accept(","):
            values.append(self._value())
        self._expect(")", "UNEXPECTED_INPUT")
        if len({value.kind for value in values}) > 1:
            raise query_error("PROHIBITED_VALUE_COMBINATION_IN_LIST")
        if len(values) > MAX_LIST:
            raise query_error("FILTER_HAS_TOO_MANY_VALUES")
        return tuple(values)

    def _value(self) -> Token:
        token = self._next()
        if token.kind == "symbol":
            raise self._error("EXPECTED_SINGLE_VALUE" if token.text == "(" else "BAD_VALUE", token)
        return token

    def _limit(self) -> int:
        token = self._next()
        if token.kind != "number" or not re.fullmatch(r"-?\d{1,18}", token.text):
            raise self._error("BAD_LIMIT_VALUE", token)
        if int(token.text) < 1:
            raise query_error("LIMIT_VALUE_TOO_LOW")
        return int(token.text)

    def _parameter(self) -> tuple[str, bool]:
        name = self._next()
        if name.text not in _PARAMETERS:
            raise self._error("BAD_PARAMETER_NAME", name)
        self._expect("=", "UNEXPECTED_INPUT")
        value = self._next()
        if value.text.lower() not in ("true", "false"):
            raise self._error("BAD_PARAMETER_VALUE", value)
        return name.text, value.text.lower() == "true"

    def _name(self, code: str = "BAD_FIELD_NAME") -> str:
        token = self._next()
        if token.kind != "word" or token.text.upper() in _RESERVED:
            raise self._error(code, token)
        return token.text

    def _next(self) -> Token:
        if self._at == len(self._tokens):
            raise query_error("UNEXPECTED_END_OF_QUERY", "Error in query: unexpected end of query.")
        self._at += 1
        return self._tokens[self._at - 1]

    def _accept(self, phrase: str) -> bool:
        words = phrase.split()
        ahead = self._tokens[self._at : self._at + len(words)]
        if [token.text.upper() for token in ahead if token.kind != "string"] != words:
            return False
        self._at += len(words)
        return True

    def _expect(self, phrase: str, code: str) -> None:
        if not self._accept(phrase):
            raise self._error(code, self._next())

    @staticmethod
    def _error(code: str, token: Token) -> AdsFailure:
        return query_error(code, f"Error in query: unexpected input {token.text}.")
