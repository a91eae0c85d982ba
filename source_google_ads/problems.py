"""Mistakes that only the user can fix, and help with wording them."""

from collections.abc import Iterable

from airbyte_cdk.models import FailureType
from airbyte_cdk.utils.traced_exception import AirbyteTracedException
from rapidfuzz import fuzz, process

_MOST_PROBLEMS_SHOWN = 50


class ConfigError(AirbyteTracedException):
    """One or more problems, each naming its cause and its fix."""

    def __init__(self, *problems: str) -> None:
        self.problems = list(dict.fromkeys(problems))
        shown = self.problems[:_MOST_PROBLEMS_SHOWN]
        if hidden := len(self.problems) - len(shown):
            shown.append(f"There are {hidden} more problems.")
        message = "\n".join(shown)
        super().__init__(message, message, FailureType.config_error)


def quoted(value: object, most: int = 80) -> str:
    """Show what the user typed, cut to a readable length.

    >>> quoted("abcdef", most=3)
    "'abc...'"
    """
    text = str(value)
    return repr(text if len(text) <= most else text[:most] + "...")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """Find the known name that a slip most likely meant.

    >>> nearest("metrics.cost", ["metrics.ctr", "metrics.cost_micros"])
    'metrics.cost_micros'
    >>> nearest("zebra", ["campaign"])
    """
    names = list(known)
    if f"{name}_micros" in names:
        return f"{name}_micros"
    found = process.extractOne(name[:200], names, scorer=fuzz.ratio, score_cutoff=60)
    return found[0] if found else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Offer the nearest known name as a sentence to append, or nothing."""
    found = nearest(name, known)
    return f" Did you mean {found}?" if found else ""
