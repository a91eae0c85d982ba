"""The secrets that this process knows, so that no message holds one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

# Never emptied: one process may run several configs at once.
known_secrets: set[str] = set()

_SHORTEST_SECRET = 6
_SHORTEST_PIECE = 8
# The variables of the config that this thread is reading: their values, in lower case, by name.
_variables: ContextVar[Mapping[str, str]] = ContextVar("variables")


def keep_secret(*values: object) -> None:
    """Hide these from every message. Google has no secret of a few letters, and hiding one would garble words."""
    texts = [value.strip() for value in values if isinstance(value, str)]
    known_secrets.update(text for text in texts if len(text) >= _SHORTEST_SECRET)


def redacted(text: str) -> str:
    """Replace every known secret in a text with ****."""
    secrets = known_secrets.copy() - {""}  # a copy, since another thread may be adding to them
    # The longest go first, since one secret may contain another.
    for secret in sorted(secrets, key=len, reverse=True):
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
        is_whole = shorter != "" and shorter == longer
        is_piece = len(shorter) >= _SHORTEST_PIECE and shorter in longer
        if is_whole or is_piece:
            return name
    return None
