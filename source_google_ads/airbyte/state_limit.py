"""What the limit on the state's size needs to know of a stream, and the messages for exceeding it."""

from collections.abc import Iterator
from typing import Any, Protocol

from source_google_ads.common.problems import ConfigError
from source_google_ads.config import Config
from source_google_ads.state.ledgers.encoding import Traits, traits_of
from source_google_ads.state.ledgers.ledger import Needs
from source_google_ads.state.ledgers.size_limit import (
    SIZE_LIMIT_ADVICE,
    WARNING_SHARE,
    LedgerKind,
    StateSizeLimit,
    StreamShare,
)
from source_google_ads.state.saved import StreamState

_MORE_ROOM_ADVICE = "You can raise state_limit_mb, or split the accounts over several connections with shard."


class LedgerRules(Protocol):
    """What one kind of stream may give up when the state grows too large. Each class in streams/ has its own."""

    @property
    def ledger_kind(self) -> LedgerKind:
        """Tell what its ledgers hold, which decides how they are shrunk."""

    def ledger_needs(self, state: StreamState[Any], now: int) -> Needs:
        """Tell which partitions must keep their keys, however the ledgers are shrunk."""

    def require_keys(self, state: StreamState[Any]) -> None:
        """Raise if an earlier sync gave up keys that the config now requires."""

    def size_warnings(self, state: StreamState[Any]) -> Iterator[str]:
        """Say what its ledgers have given up, and what that means for its table."""

    def too_large_advice(self) -> str | None:
        """Name the options that would let it go on within the limit, if the config has not used them."""


class StateTooLarge(ConfigError):
    """A stream's state would exceed the size limit if it kept the keys needed to delete rows."""

    @classmethod
    def of(cls, stream: str, config: Config, stream_advice: str | None) -> "StateTooLarge":
        advice = f"{stream_advice} {_MORE_ROOM_ADVICE}" if stream_advice else _MORE_ROOM_ADVICE
        return cls(
            f"{stream} has stopped, since its state would pass state_limit_mb ({config.state_limit / 1e6:g} MB "
            f"for all streams). Its table is right as far as it was read. {advice}"
        )


def share_of(rules: LedgerRules, state: StreamState[Any], now: int) -> StreamShare:
    """Describe a stream's state to the size limit."""

    def note_dropped_ledger(account_id: str) -> None:
        state.position(account_id).sent.is_untracked = True

    overhead = None if state.is_new else state.overhead()
    return StreamShare(state.in_state, overhead, rules.ledger_kind, rules.ledger_needs(state, now), note_dropped_ledger)


def nearly_full_warning(size_limit: StateSizeLimit, config: Config) -> str | None:
    """Warn before a stream has to stop. Under `oversize_reports: revisions` it gives up keys instead."""
    if config.uses_revisions or size_limit.needed <= size_limit.limit * WARNING_SHARE:
        return None
    shares = size_limit.streams
    # A stream whose ledgers may be dropped is named only if there is no other.
    largest = max(shares, key=lambda name: (not shares[name].is_optional, shares[name].size))
    advice = _MORE_ROOM_ADVICE if config.ledger_store else f"{SIZE_LIMIT_ADVICE} {_MORE_ROOM_ADVICE}"
    return (
        f"State needs {size_limit.needed / size_limit.limit:.0%} of state_limit_mb, most of it for {largest}. "
        f"A stream that would pass the limit stops. {advice}"
    )


def accounts_without_keys(state: StreamState[Any]) -> list[str]:
    """List the accounts whose ledgers have given up keys, so that only `revision` tells their stale rows."""
    ledgers = state.saved.ledgers
    return sorted(account_id for account_id, ledger in ledgers.items() if Traits.INEXACT in traits_of(ledger))
