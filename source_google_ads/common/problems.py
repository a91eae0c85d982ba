"""Failures as the user sees them, and help with wording them."""

import re
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import DamerauLevenshtein

from source_google_ads.common.debugging import debug_traceback
from source_google_ads.common.redaction import redacted, variable_behind

_MOST_PROBLEMS_SHOWN = 50
_PACKAGE = Path(__file__).parents[1]
_OUR_BUG = "This is a bug in source-google-ads"


class SourceError(Exception):
    """A failure whose message is fit for the user, and holds no secret."""

    # Whether the failure may be temporary, so that a retry is worthwhile.
    is_transient = False

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))

    @property
    def tells_of_bug(self) -> bool:
        """Tell from the text whether a bug is behind this. Only text survives in state, or quoted by another error."""
        return _OUR_BUG in str(self)


class Bug(SourceError):
    """An exception that this package did not expect. The fault is ours, and neither Google's nor the user's."""

    # Airbyte retries it, as it does every error that is not the config's.
    is_transient = True

    def __init__(self, error: BaseException) -> None:
        # The exception's type and place, which hold nothing of the user's.
        self.summary = f"{type(error).__name__} at {_place_of(error)}"
        super().__init__(
            f"{_OUR_BUG}: {self.summary}: {redacted(str(error))[:300] or 'no message'}. Upgrade the connector, or "
            "report the bug with this message. GOOGLE_ADS_DEBUG=1 adds a traceback."
        )


class UnreadableValue(SourceError):
    """A value in a reply of Google's that is not of its field's type."""


def as_source_error(error: Exception) -> SourceError:
    """Make any exception fit for the user. One that nothing expected is a bug, unless the machine raised it."""
    debug_traceback(error)
    if isinstance(error, SourceError):
        return error
    if isinstance(error, OSError | MemoryError):
        failure = SourceError(f"{type(error).__name__}: {error}")
        failure.is_transient = True
        return failure
    return Bug(error)


def _place_of(error: BaseException) -> str:
    """Name the last line of this package that an exception went through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        path = Path(frame.f_code.co_filename)
        if path.is_relative_to(_PACKAGE):
            return f"{path.relative_to(_PACKAGE.parent).as_posix()}:{line}"
    return "an unknown line"


class ConfigError(SourceError):
    """One or more problems, each naming its cause and its fix."""

    def __init__(self, *problems: str) -> None:
        self.problems = list(dict.fromkeys(problems))
        shown = self.problems[:_MOST_PROBLEMS_SHOWN]
        if hidden := len(self.problems) - len(shown):
            shown.append(f"There are {hidden} more problems.")
        super().__init__("\n".join(shown))


def missing_extra(purpose: str, extra: str) -> ConfigError:
    """Make the error for an optional dependency that is not installed."""
    from source_google_ads.common.extras import install_command  # what it imports would slow every start

    return ConfigError(
        f"{purpose} needs the extra `{extra}`. Install this package again from its folder or URL, with [{extra}]. "
        f"Or add only what is missing: {install_command(extra)}"
    )


def quoted(value: object, most: int = 80) -> str:
    """Show what the user typed, cut to a readable length.

    >>> quoted("abcdef", most=3)
    "'abc...'"
    """
    if variable := variable_behind(str(value)):
        return f"the value of ${{{variable}}}"
    text = redacted(str(value))  # before it is cut, which would leave half a secret
    return repr(text if len(text) <= most else text[:most] + "...")


def counted(number: int, noun: str) -> str:
    """Write a number with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def some_of(names: Sequence[str], most: int = 10) -> str:
    """List the first few.

    >>> some_of("abc", most=2)
    'a, b, ...'
    """
    shown = list(names[:most])
    if len(names) > most:
        shown.append("...")
    return ", ".join(shown)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """Find the known name that `name` is a typo of: up to 2 edits away, or 1 if it is under 8 letters.

    >>> nearest("metrics.clikcs", ["metrics.clicks"]), nearest("metrics.cpc", ["metrics.ctr"])
    ('metrics.clicks', None)
    """
    last_part = name.rpartition(".")[2]
    max_edits = 1 if len(last_part) < 8 else 2
    match = process.extractOne(name[:200], list(known), scorer=DamerauLevenshtein.distance, score_cutoff=max_edits)
    if not match or _is_other_abbreviation(name, match[0]):
        return None
    return match[0]


def _is_other_abbreviation(name: str, near: str) -> bool:
    """Tell whether the names differ in an abbreviation such as CPA and CPC, which is not a typo."""
    for word, near_word in zip(re.split("[._]", name), re.split("[._]", near), strict=False):
        are_abbreviations = len(word) == len(near_word) == 3 and word[0] == near_word[0] == "c"
        if are_abbreviations and word != near_word:
            return True
    return False


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name as a sentence to append, or nothing."""
    suggestion = nearest(name, known)
    return f" Did you mean {suggestion}?" if suggestion else ""
