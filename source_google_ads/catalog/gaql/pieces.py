"""Cut a query in any dialect into pieces. Unlike tokens.py, this takes any text, and knows macros and templates."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# A template is `{% ... %}`, a macro `{name}`, a path the `:key` after a field, and an index the `~0` after one.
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


class Piece(NamedTuple):
    """A word, number, sign or the like, and where it is in the query."""

    # The name of the group in `_PIECE` that matched.
    kind: str
    text: str
    start: int
    end: int

    @property
    def upper(self) -> str:
        return self.text.upper()

    def is_macro(self, in_quotes_too: bool) -> bool:
        if self.text[0] in "'\"":
            return in_quotes_too and _QUOTED_MACRO.fullmatch(self.text) is not None
        return self.kind == "macro"


def pieces_of(text: str) -> Iterator[Piece]:
    """Give the pieces of a text, without its white space and comments."""
    for match in _PIECE.finditer(text):
        if match.lastgroup != "space":
            yield Piece(kind=str(match.lastgroup), text=match[0], start=match.start(), end=match.end())


def split_at(separator: str, pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Split at a separator, except inside brackets, and at the AND that belongs to a BETWEEN."""
    part: list[Piece] = []
    depth = 0
    is_in_between = False
    for piece in pieces:
        if piece.text in ("(", "["):
            depth += 1
        elif piece.text in (")", "]"):
            depth -= 1
        if piece.upper == separator and depth <= 0 and not is_in_between:
            yield part
            part = []
            continue
        part.append(piece)
        if piece.upper == "BETWEEN":
            is_in_between = True
        elif piece.upper == "AND":
            is_in_between = False
    yield part
