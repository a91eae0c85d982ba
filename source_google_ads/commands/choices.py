"""Read the options that narrow a command to some accounts or streams."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from source_google_ads.catalog.resources import matching
from source_google_ads.common.problems import ConfigError, did_you_mean, quoted
from source_google_ads.config import values

T = TypeVar("T")


def read_option(option: str, parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(values.trimmed(text))
    except ValueError as error:
        raise ConfigError(f"{option}: {error}") from None


def account_ids_of(texts: Iterable[str | int]) -> list[str]:
    found = [read_option("--account", values.account_ids, str(text)) for text in texts]
    if not all(found):  # such as an unset shell variable, which must not stand for every account
        raise ConfigError("--account: it holds no id. An id has ten digits.")
    return [each for ids in found for each in ids]


def stream_names_of(option: str, texts: Iterable[str], offered: Collection[str], advice: str = "") -> set[str]:
    """Read names, presets and % patterns, alone or with commas between them."""
    names: set[str] = set()
    for text in (part for each in texts for part in each.split(",")):
        selector = values.selector(text)
        if not (found := set(offered).intersection(matching(selector, offered))):
            hint = did_you_mean(selector, offered) or f" {advice}"
            raise ConfigError(f"{option}: the config has no stream {quoted(text.strip())} for this.{hint}".strip())
        names |= found
    return names
