"""What each kind of stream must keep within the state size limit, and the messages for exceeding it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from source_google_ads.catalog.resources.attributes import editable_segments
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.problems import ConfigError
from source_google_ads.config import Config
from source_google_ads.readers.daily.windows import WEEKLY_READ_DAYS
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

_SIZE_ADVICE = "You can raise state_limit_mb, or split the accounts over several connections with shard."


class StateTooLarge(ConfigError):
    """A stream's state would exceed the size limit if it kept the keys needed to delete rows."""


def share_of(resource: Resource, state: StreamState[Any], overhead: int | None, now: int) -> StreamShare:
    def on_drop(account_id: str) -> None:
        state.position(account_id).sent.is_untracked = True

    today = datetime.fromtimestamp(now, UTC).toordinal()
    # The newest days gain keys at every poll. A filtered report's own keys show the rows that stopped matching.
    is_plain_report = resource.kind is Kind.REPORT and not resource.is_filtered
    needs = Needs(first_own_keys=resource.period.start(today - 2) if is_plain_report else 0)
    if resource.is_filtered or editable_segments(resource):
        # These keep the keys of all days while there is room, and otherwise of those that may be read again.
        cursors = [each.cursor for each in state.positions.values()]
        weekly_read_at = min((each.weekly_read_at or now for each in cursors), default=now)
        horizon = datetime.fromtimestamp(min(now, weekly_read_at), UTC).toordinal() - WEEKLY_READ_DAYS - 2
        first_unsettled = [each.settled[0].last + 1 if each.settled else 0 for each in cursors]
        needs = needs._replace(first_partition=min([resource.period.start(horizon), *first_unsettled]))
    return StreamShare(state.in_state, overhead, _ledger_kind(resource), needs, on_drop)


def _ledger_kind(resource: Resource) -> LedgerKind:
    if resource.kind is Kind.LOG:
        return LedgerKind.RECENT_ROWS
    if resource.kind is Kind.ENTITY or resource.base:
        return LedgerKind.NAMES
    return LedgerKind.FILTERED_KEYS if resource.is_filtered else LedgerKind.KEYS


def too_large(resource: Resource, config: Config) -> StateTooLarge:
    ways = "" if config.ledger_store or config.uses_revisions else f"{SIZE_LIMIT_ADVICE} "
    if resource.is_filtered and not config.ledger_store:
        ways = "Set ledger_store to a bucket or folder: oversize_reports cannot keep a filtered report right. "
    return StateTooLarge(
        f"{resource.name} has stopped, since its state would pass state_limit_mb ({config.state_limit / 1e6:g} MB "
        f"for all streams). Its table is right as far as it was read. {ways}{_SIZE_ADVICE}"
    )


def require_keys(resource: Resource, state: StreamState[Any], config: Config) -> None:
    """Raise if the state needs a ledger store that is not set, or dropped keys that the config requires."""
    if state.saved.store_token and not config.ledger_store:
        raise ConfigError(
            f"The ledgers of {resource.name} are in a ledger store, but ledger_store is not set. Set it again. Or else "
            f"clear the state and data of {resource.name}, to read it again from its start."
        )
    if not (config.uses_revisions or config.ledger_store) and resource.kind is not Kind.LOG and _inexact(state):
        raise ConfigError(
            f"{resource.name} has stopped: it was too large for its keys to be kept in state, so its raw table may "
            f"hold rows that Google has dropped. "
            f"{SIZE_LIMIT_ADVICE} With a store, refresh it once, removing its records."
        )


def size_warnings(resource: Resource, state: StreamState[Any], config: Config) -> Iterator[str]:
    if config.uses_revisions and resource.kind is not Kind.LOG and (inexact := _inexact(state)):
        yield (
            f"{resource.name} is too large for its keys to be kept in {len(inexact)} accounts, such as {inexact[0]}. "
            "Count only the rows with the greatest revision of their account and day, or set ledger_store."
        )
    if untracked := sorted(account_id for account_id, each in state.positions.items() if each.sent.is_untracked):
        loss = "a removal that Google's change feed does not list goes undetected"
        loss = (
            "its recent rows are sent at every poll"
            if resource.kind is Kind.LOG
            else "a version may repeat"
            if resource.base
            else loss
        )
        yield (
            f"{resource.name} has no room in state for the names of its rows in {len(untracked)} accounts, such as "
            f"{untracked[0]}, so {loss}. "
            "Set ledger_store, or raise state_limit_mb."
        )


def filling_up(limit: StateSizeLimit, config: Config) -> Iterator[str]:
    if limit.needed > limit.limit * WARNING_SHARE and not config.uses_revisions:
        largest = max(limit.streams, key=lambda name: (not limit.streams[name].is_optional, limit.streams[name].size))
        yield (
            f"State needs {limit.needed / limit.limit:.0%} of state_limit_mb, most of it for {largest}. A stream that "
            f"would pass the limit stops. {'' if config.ledger_store else SIZE_LIMIT_ADVICE + ' '}{_SIZE_ADVICE}"
        )


def _inexact(state: StreamState[Any]) -> list[str]:
    return sorted(account_id for account_id, blob in state.saved.ledgers.items() if Traits.INEXACT in traits_of(blob))
