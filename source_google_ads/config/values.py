"""Read single config values as people type them; each raises ValueError with the fix."""

import re
from datetime import date
from typing import Literal, NamedTuple

import xxhash

from source_google_ads.common.problems import quoted

ALL_ACCOUNTS = "all"
# Where `start_positions` has a stream begin.
Start = date | Literal["today"]

# Characters of no width, which come along when text is copied from a web page.
_INVISIBLE = "\ufeff\u200b-\u200f\u202a-\u202e\u2060"
# What people put in and around an id: spaces, quotes and every kind of dash.
_ID_FILLER = re.compile(f"[\\s'\"{_INVISIBLE}\u2010-\u2015\u2212-]")
# 2026-01-31 with any separator, or 20260131. Midnight may follow.
_DAY = re.compile(r"(\d{4})(?:[-/. \u2010-\u2015](\d\d?)[-/. \u2010-\u2015](\d\d?)|(\d\d)(\d\d))(?:[T ]00:00:00Z?)?")
_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Shard(NamedTuple):
    """One of several stable slices of the accounts."""

    number: int = 1
    total: int = 1

    def holds(self, account_id: str) -> bool:
        """Place an account by its id alone, so that it stays put when others join."""
        return xxhash.xxh64_intdigest(account_id.encode()) % self.total == self.number - 1


def trimmed(text: str) -> str:
    """Remove invisible characters, and the spaces at both ends."""
    return re.sub(f"[{_INVISIBLE}]", "", text).strip()


def account_ids(text: str) -> list[str]:
    """Read one id or several.

    >>> account_ids(" 123-456-7890, 234 567 8901")
    ['1234567890', '2345678901']
    """
    ids = []
    for entry in re.split(r"[,;\r\n]", text):
        # Spaces separate ids only if every word has 10 digits. Otherwise they are inside one id.
        words = [_ID_FILLER.sub("", word) for word in entry.split()]
        candidates = words if all(len(word) == 10 for word in words) else ["".join(words)]
        for candidate in candidates:
            digits = candidate.removeprefix("customers/")
            if not digits:
                continue
            if not re.fullmatch("[0-9]{10}", digits):
                raise ValueError(
                    f"{quoted(entry.strip())} is not an account id. An id has ten digits, such as 123-456-7890; "
                    "Google Ads shows it beside the account's name."
                )
            ids.append(digits)
    return ids


def account_id(text: str) -> str:
    ids = account_ids(text)
    if len(ids) != 1:
        raise ValueError(f"it takes one id of ten digits, but has {len(ids)}.")
    return ids[0]


def day(text: str) -> date:
    """Read a date whose year comes first; 01/02/2026 could be two days."""
    if match := _DAY.fullmatch(text):
        year, month, day_of_month = (int(part) for part in match.groups() if part)
        try:
            return date(year, month, day_of_month)
        except ValueError:
            pass
    raise ValueError(f"{quoted(text)} is not a date. Write it as YYYY-MM-DD, such as 2026-01-31.")


def seconds(text: str) -> float:
    """Read an interval.

    >>> seconds("1H 30 min"), seconds("0")
    (5400.0, 0)
    """
    compact = "".join(text.lower().split())
    is_only_durations = compact != "" and _DURATION.sub("", compact) == ""
    if not is_only_durations and compact != "0":
        raise ValueError(
            f"{quoted(text)} is not an interval. Write a number and a unit (s, m, h or d), such as 15m, "
            "or 0 for every sync."
        )
    return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in _DURATION.findall(compact))


def shard(text: str) -> Shard:
    match = re.fullmatch(r"(\d{1,4})\s*(?:/|of)\s*(\d{1,4})", text.lower())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{quoted(text)} is not a shard. Write 2/8 for the second of eight, counting from 1.")
    return Shard(int(match[1]), int(match[2]))


def selector(text: str) -> str:
    """Read a stream's name, a preset or a pattern.

    >>> selector("Ad-Group *")
    'ad_group_%'
    """
    return re.sub(r"[\s-]+", "_", text.strip().lower()).replace("*", "%")


def api_version(text: str) -> str:
    """Read a major version; Google always serves its newest minor one.

    >>> api_version("V26.1"), api_version("25")
    ('v26', 'v25')
    """
    match = re.fullmatch(r"v?\s*([0-9]{1,3})([._][0-9]+)*", text.lower())
    if not match or int(match[1]) < 25:
        raise ValueError(f"{quoted(text)} is not a version that this connector reads. Write v25, v26 or a later one.")
    return f"v{int(match[1])}"
