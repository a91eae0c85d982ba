"""Split GAQL text into words, strings, numbers and signs."""

import re
from typing import Literal, NamedTuple, cast

from source_google_ads.common.problems import quoted

MOST_BYTES = 100_000

TokenKind = Literal["word", "string", "number", "sign", "end"]

# Pastes bring byte-order marks, zero-width characters and comments; outside strings all are white space.
_TOKEN = re.compile(
    r"""
      (?P<space>[\s\ufeff\u200b-\u200f\u2060]+ | (?:--|\#|//)[^\r\n]* | /\*(?s:.*?)\*/)
    | (?P<string>'(?:[^'\\\r\n]|\\[^\r\n])*+' | "(?:[^"\\\r\n]|\\[^\r\n])*+")
    | (?P<number>-?(?:[0-9]++(?:\.[0-9]++)?|(?<!\w)\.[0-9]++)(?:[eE][-+]?[0-9]++)?(?![A-Za-z_]))
    | (?P<word>[A-Za-z0-9_][A-Za-z0-9_.]*)
    | (?P<sign>!=|<>|==|<=|>=|(?!/\*)[=<>(),;*/+-])
    """,
    re.VERBOSE,
)


class GaqlError(ValueError):
    """Text that is not GAQL; the message says where, and what to write instead."""


class Token(NamedTuple):
    """A piece of a query, and where it starts."""

    kind: TokenKind
    text: str
    offset: int


def error_at(text: str, offset: int, problem: str) -> GaqlError:
    """Make the error for a problem at `offset` in a query, with its line and column."""
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return GaqlError(f"at line {line}, column {column}: {problem}")


def tokenize(text: str) -> list[Token]:
    """List the tokens of a text, closed by an `end` token.

    >>> [token.text for token in tokenize("a.b = 'x -- y' -- note")]
    ['a.b', '=', "'x -- y'", '']
    """
    if len(text.encode(errors="replace")) > MOST_BYTES:
        raise GaqlError(f"it is longer than {MOST_BYTES:,} bytes. Split it into several queries.")
    tokens = []
    offset = 0
    while offset < len(text):
        match = _TOKEN.match(text, offset)
        if match is None:
            raise error_at(text, offset, _describe_stray(text, offset))
        if match.lastgroup != "space":
            spelled = re.sub(r"^(-?)\.", r"\g<1>0.", match.group())  # .05 is 0.05 to Google
            tokens.append(Token(cast(TokenKind, match.lastgroup), spelled, offset))
        offset = match.end()
    return [*tokens, Token("end", "", offset)]


def _describe_stray(text: str, offset: int) -> str:
    """Say what to do about the character at `offset`, with which no token starts."""
    character = text[offset]
    if character in "\u2018\u2019\u201a\u201c\u201d\u201e":
        return f"the curly quote {character} does not delimit a string. Use straight quotes (' or \")."
    if character in "'\"":
        return "this string is not closed on its line. Add the closing quote."
    if text.startswith("/*", offset):
        return "this comment is not closed. Add */."
    if character in "{$":
        return (
            "macros are not filled in. Write in the value; start_date and end_date in the config set a report's days."
        )
    if character in ":~" and text[:offset][-1:].isalpha():
        return f"GAQL cannot take a part of a field with {character}. Select the whole field."
    return f"{quoted(character)} is not GAQL outside a string. Remove it, or put the value in quotes."
