"""The base of every stream that reads a resource from Google."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from source_google_ads.airbyte.state_limit import accounts_without_keys
from source_google_ads.catalog.records.columns import Schema
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError
from source_google_ads.engine.events import Event, Selection
from source_google_ads.state.ledgers.ledger import Needs
from source_google_ads.state.ledgers.size_limit import SIZE_LIMIT_ADVICE, LedgerKind
from source_google_ads.state.saved import StreamState
from source_google_ads.streams.base import GoogleAdsStream
from source_google_ads.streams.options import ReadOptions

if TYPE_CHECKING:
    from source_google_ads.streams.group import StreamGroup


class ResourceStream(GoogleAdsStream):
    """A stream of one resource's rows, with a cursor and a ledger for each account.

    Airbyte limits the size of state, so each kind overrides what its ledgers may give up. By default they keep every
    key, since only a key lets a stream delete a row that Google has dropped. See `LedgerRules` for who asks.
    """

    def __init__(self, resource: Resource, group: "StreamGroup") -> None:
        super().__init__(resource.name, group)
        self.resource = resource
        self.config = group.config

    def table_schema(self) -> Schema:
        return self.group.schema_of(self.resource)

    def events_alone(self, options: ReadOptions) -> Iterator[Event]:
        return self.group.one_by_one.read(self, options)

    def selection(self, options: ReadOptions) -> Selection:
        """Tell the engine what to read. PyAirbyte asks for `incremental` even of a stream that does not offer it."""
        return Selection(
            resource=self.resource,
            is_incremental=options.is_incremental and self.supports_incremental,
            columns=options.columns,
            is_truncating=options.is_truncating,
        )

    @property
    @abstractmethod
    def ledger_kind(self) -> LedgerKind:
        """Tell what its ledgers hold, which decides how they are shrunk."""

    def ledger_needs(self, state: StreamState[Any], now: int) -> Needs:
        """Keep the keys of every partition."""
        return Needs()

    def require_keys(self, state: StreamState[Any]) -> None:
        """Raise if an earlier sync gave up keys, and the config no longer has a way to do without them."""
        if self.config.uses_revisions or self.config.ledger_store:
            return
        if accounts_without_keys(state):
            raise ConfigError(
                f"{self.name} has stopped: it was too large for its keys to be kept in state, so its raw table may "
                f"hold rows that Google has dropped. {SIZE_LIMIT_ADVICE} With a store, refresh it once, removing its "
                "records."
            )

    def size_warnings(self, state: StreamState[Any]) -> Iterator[str]:
        """Warn of the accounts in which only `revision` tells the rows that Google has dropped."""
        if not self.config.uses_revisions:
            return
        if account_ids := accounts_without_keys(state):
            yield (
                f"{self.name} is too large for its keys to be kept in {len(account_ids)} accounts, such as "
                f"{account_ids[0]}. Count only the rows with the greatest revision of their account and day, or set "
                "ledger_store."
            )

    def too_large_advice(self) -> str | None:
        """Suggest a ledger store or revisions, unless the config already has one of them."""
        if self.config.ledger_store or self.config.uses_revisions:
            return None
        return SIZE_LIMIT_ADVICE

    def _warn_of_dropped_ledgers(self, state: StreamState[Any], consequence: str) -> Iterator[str]:
        """For a kind that can go on without its ledgers: name the accounts that have lost theirs."""
        account_ids = [account_id for account_id, position in state.positions.items() if position.sent.is_untracked]
        if account_ids:
            yield (
                f"{self.name} has no room in state for the names of its rows in {len(account_ids)} accounts, such as "
                f"{min(account_ids)}, so {consequence}. Set ledger_store, or raise state_limit_mb."
            )
