"""Read the options that narrow a command to some accounts or streams."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from source_google_ads.catalog.resources import matching
from source_google_ads.common.problems import ConfigError, did_you_mean, quoted
from source_google_ads.config import values

T = TypeVar("T")


def read_option(option: str, parse: Callable[[str], T], text: str) -> T:
    """Parse an option's text. If it is invalid, raise an error that names the option."""
    try:
        return parse(values.trimmed(text))
    except ValueError as error:
        raise ConfigError(f"{option}: {error}") from None


def account_ids_of(texts: Iterable[str | int]) -> list[str]:
    """Read the values of `--account`, each of which may hold several ids."""
    id_lists = [read_option("--account", values.account_ids, str(text)) for text in texts]
    if not all(id_lists):  # such as an unset shell variable, which must not stand for every account
        raise ConfigError("--account: it holds no id. An id has ten digits.")
    return [account_id for ids in id_lists for account_id in ids]


def stream_names_of(option: str, texts: Iterable[str], offered: Collection[str], advice: str = "") -> set[str]:
    """Find the offered streams that match names, presets and % patterns, given alone or with commas between them.

    One that matches nothing is an error, which ends with `advice` unless it looks like a typo.
    """
    names: set[str] = set()
    for text in texts:
        for part in text.split(","):
            selector = values.selector(part)
            matches = set(offered).intersection(matching(selector, offered))
            if not matches:
                hint = did_you_mean(selector, offered) or f" {advice}"
                raise ConfigError(f"{option}: the config has no stream {quoted(part.strip())} for this.{hint}".strip())
            names |= matches
    return names
