"""The secrets that this process knows, so that no message holds one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

# Never emptied: one process may run several configs at once.
known_secrets: set[str] = set()

_SHORTEST_SECRET = 6
_SHORTEST_PIECE = 8
_variables: ContextVar[Mapping[str, str]] = ContextVar("variables")


def keep_secret(*values: object) -> None:
    """Hide these from every message. Google has no secret of a few letters, and hiding one would garble words."""
    texts = (each.strip() for each in values if isinstance(each, str))
    known_secrets.update(text for text in texts if len(text) >= _SHORTEST_SECRET)


def redacted(text: str) -> str:
    # The longest go first, since one secret may contain another.
    for secret in sorted(filter(None, known_secrets.copy()), key=len, reverse=True):
        # An exception may quote it as Python does, with a key's line breaks escaped.
        text = text.replace(secret, "****").replace(repr(secret)[1:-1], "****")
    return text


@contextmanager
def hiding_variables(values: Mapping[str, str]) -> Iterator[None]:
    """Have messages name these environment variables instead of quoting them, since any may hold a secret."""
    token = _variables.set({name: value.strip().lower() for name, value in values.items()})
    try:
        yield
    finally:
        _variables.reset(token)


def variable_behind(text: str) -> str | None:
    """Name the hidden variable that a text came from, in whole or in part.

    >>> with hiding_variables({"IDS": "first-secret, second-secret"}):
    ...     variable_behind("second-secret"), variable_behind("campaign")
    ('IDS', None)
    """
    for name, value in _variables.get({}).items():
        shorter, longer = sorted((text.strip().lower(), value), key=len)
        if shorter and (shorter == longer or (len(shorter) >= _SHORTEST_PIECE and shorter in longer)):
            return name
    return None
