"""What the two outputs of a read of entities share: their present state, and their history."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from source_google_ads.catalog.records.changes import (
    CHANGE_COLUMNS,
    Change,
    change_columns,
    gone_entities,
    status_columns,
    with_columns,
)
from source_google_ads.catalog.records.layout import KeyedRows, Properties
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.ledgers.entities import EntityRows

_ROWS_A_CHUNK = 500


class FetchedEntities(NamedTuple):
    """The entities that one account's read fetched, with their changes from the change feed."""

    account: Account
    rows: EntityRows
    # Whether the read asked for all entities, so that any that it lacks is gone.
    is_whole: bool
    # By name: each entity's latest change in the feed.
    changes: Mapping[str, Change]
    # The entities with a change that has not been sent.
    unsent: Collection[str]

    def cause(self, name: str) -> Change | None:
        """Give the change that dates a row: its own if that is new, or else a parent's new one, or its own last."""
        if name not in self.unsent and name in self.rows.inherited:
            return self.rows.inherited[name]._replace(status="CHANGED")
        return self.changes.get(name)


class EntityOutput(ABC):
    """Converts one stream's fetched entities, compares them with the ledger, and gives the rows to send."""

    def __init__(self, context: StreamContext[Any]) -> None:
        self._context = context
        # The history of a re-read has no change feed.
        self._change_columns: Properties = CHANGE_COLUMNS if context.resource.kind is Kind.ENTITY else {}
        # Fingerprints leave out the change columns, which can differ between reads of an unchanged entity.
        self.layout = context.layout()
        self._full_layout = context.layout(self._change_columns)
        self.columns = self._full_layout.properties
        self._status_columns = status_columns(context.resource, self.columns)
        self.columns_for_rebuild: Sequence[str] = ("id", *self._status_columns)

    @abstractmethod
    def chunks(self, fetched: FetchedEntities) -> Iterator[Chunk]:
        """Compare a read with the ledger and record it there, at once. Give the rows to send, which are made lazily."""

    @abstractmethod
    def rebuild_from_table(self, account_id: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Rebuild an account's ledger from its rows in the warehouse, which have the `columns_for_rebuild`."""

    @abstractmethod
    def names_in_ledger(self, account_id: str) -> Iterable[str]:
        """Name all the entities that an account's ledger has, including those that are gone."""

    @abstractmethod
    def _last_returned(self, account_id: str) -> dict[str, bool]:
        """Name the entities that Google returned last, each with whether it is live."""

    @abstractmethod
    def _fingerprints(
        self, gathered: EntityRows, converted: KeyedRows, rows: list[Row], account_id: str
    ) -> Iterable[int]:
        """Hash each of Google's `rows`, which are also given `converted`, before they are added to `gathered`."""

    def gather(self, gathered: EntityRows, rows: list[Row], account_id: str, left_out: Collection[str]) -> None:
        """Convert some rows, which lack the fields `left_out`, and add them to `gathered`. Runs in a worker thread."""
        query = self._context.resource.query
        status_field = f"{query.resource}.status"
        if status_field in query.fields:
            are_live = [status != "REMOVED" for status in column(rows, status_field)]
        else:
            are_live = [True] * len(rows)
        converted = self.layout.convert(rows, account_id, left_out)
        gathered.add(converted, self._fingerprints(gathered, converted, rows, account_id), are_live)

    def vanished(self, fetched: FetchedEntities) -> set[str]:
        """Name the entities that only an empty reply says are gone. The feed's word confirms a removal."""
        had_empty_reply = fetched.rows.has_empty_reply or not fetched.rows.count
        if not (self._context.is_incremental and had_empty_reply):
            return set()
        # The entities that should have come, each with whether it counts as live.
        expected = self._last_returned(fetched.account.id) if fetched.is_whole else {}
        expected |= dict.fromkeys(fetched.unsent, True)
        lacking = expected.keys() - fetched.rows.names.keys()
        removed_in_feed = {name for name, change in fetched.changes.items() if change.status == "REMOVED"}
        unexplained = lacking - {name for name in removed_in_feed if expected.get(name)}
        is_live_entity_at_stake = any(expected[name] for name in unexplained)
        return unexplained if is_live_entity_at_stake else set()

    def _is_live(self, stored_row: Mapping[str, Any]) -> bool:
        return all(stored_row[name] != "REMOVED" for name in self._status_columns)

    def _returned_rows(self, fetched: FetchedEntities, wanted: Sequence[bool] | None) -> Iterator[KeyedRows]:
        """Yield the fetched rows that are `wanted`, or all, with their change columns added."""
        # If no parent was edited, a row's cause is its own change, which is quicker to look up.
        cause_of = fetched.cause if fetched.rows.inherited else fetched.changes.get
        for rows in fetched.rows.batches(wanted):
            added = {}
            if self._change_columns:
                added = change_columns(list(map(cause_of, rows.keys)), fetched.account.zone, self._context.now)
            yield KeyedRows(rows.keys, with_columns(rows.lines, added, self._context.selected))

    def _gone_rows(self, fetched: FetchedEntities, gone: Sequence[str]) -> Iterator[KeyedRows]:
        """Yield rows that say REMOVED of the entities that Google no longer returns."""
        account = fetched.account
        for start in range(0, len(gone), _ROWS_A_CHUNK):
            last_changes = {name: fetched.changes.get(name) for name in gone[start : start + _ROWS_A_CHUNK]}
            lines = gone_entities(
                self._context.resource, self._full_layout, account.id, last_changes, account.zone, self._context.now
            )
            yield KeyedRows(list(last_changes), lines)
