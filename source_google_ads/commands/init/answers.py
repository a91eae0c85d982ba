"""What `init` is told by its flags, and how it asks for the rest."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")

# Operations in any 24 hours; 0 is no limit.
ACCESS_LEVELS = {"test": 15_000, "explorer": 2_880, "basic": 15_000, "standard": 0}


class Answers(NamedTuple):
    """The flags of `init`."""

    key_file: str | None
    application_default: bool
    impersonated_email: str | None
    client_id: str | None
    client_secret: str | None
    no_browser: bool
    port: int
    old_config: str | None
    access_level: str | None
    accounts: tuple[str, ...]
    resources: tuple[str, ...]
    start_date: str | None
    secret_file: str | None
    force: bool


class Dialogue(Protocol):
    """The user's side of `init`."""

    def say(self, text: str) -> None:
        """Show the user some text."""

    def ask(self, question: str, flag: str, parse: Callable[[str], T], given: str | None, default: str | None) -> T:
        """Parse what the flag has `given`, or else ask. `parse` raises ValueError or ConfigError for a wrong answer."""


def budget_of(level: str) -> int:
    """Give an access level's daily operations.

    >>> budget_of("Basic Access")
    15000
    """
    name = level.lower().removesuffix("access").strip()
    if name not in ACCESS_LEVELS:
        raise ValueError(
            f"it must be one of: {', '.join(ACCESS_LEVELS)}. The Cloud console shows it on the Google Ads API's page."
        )
    return ACCESS_LEVELS[name]
