"""Read resources that have no change feed: fetch all rows, and compare them with the last read."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.rows import Row
from source_google_ads.common.days import Span
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.readers.contract import Delivery, Fetch, Item, Read, StreamContext, TableRows
from source_google_ads.readers.costs import POLL_COST, queries_a_piece
from source_google_ads.readers.empty_answers import MANY, EmptyAnswers
from source_google_ads.readers.entities.history import History
from source_google_ads.readers.entities.outputs import FetchedEntities
from source_google_ads.readers.queries import SideQuery, fanned_out
from source_google_ads.readers.recordings import Recording
from source_google_ads.readers.replacements import updates_for
from source_google_ads.state.ledgers.entities import EntityRows
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import Cursor
from source_google_ads.state.reopening import Reason

# The one partition of a stream that has no days.
ALL_ROWS = 0


class RereadReader:
    """Reads all of an account's rows at once, for a re-read stream, its history, or a custom query run as written."""

    def __init__(self, context: StreamContext[Cursor]) -> None:
        self.context = context
        self.layout = context.layout()
        self.history = History(context) if context.resource.history_of else None
        self.columns = self.history.columns if self.history else self.layout.properties
        self.updates = updates_for(context, self.layout.identity)
        self.columns_for_rebuild = self.history.columns_for_rebuild if self.history else ()

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        pass

    def note_config(self, account: Account) -> None:
        pass

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        return [self.whole_read(account)] if is_due else []

    def whole_read(self, account: Account) -> "WholeRead[Any]":
        return _VersionsRead(self, account, self.history) if self.history else _RowsRead(self, account)

    def resend_unconfirmed(self, account_id: str) -> None:
        if not self.history:
            self.context.state.ledgers.of(account_id).forget_hashes(lambda partition: True)

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        if self.history:
            self.history.rebuild_from_table(account_id, stored.rows)
        self.context.state.cursor(account_id).is_stale = True

    def resend(self, account_id: str, span: Span, reason: Reason) -> None:
        """Re-send all rows. A history is left alone, since Google does not serve past versions."""
        if not self.history:
            self.resend_unconfirmed(account_id)
            self.context.state.cursor(account_id).is_stale = True

    def search(self, client: Client, recording: Recording | None) -> Iterator[list[Row]]:
        """Yield an account's rows in slices, from Google or from a recording of this sync. Runs in a worker thread."""
        if recording:
            yield from recording.replay(self.layout.decoder)
            return
        resource = self.context.resource
        for query in fanned_out(client, self.context.query, resource.fan_outs):
            side_query = SideQuery(client, resource, query)
            for rows in client.search(query, self.layout.decoder):
                yield side_query.joined_to(rows)


class WholeRead(Read[Item]):
    """A read of all of one account's rows, which arrive as a single item."""

    def __init__(self, reader: RereadReader, account: Account) -> None:
        self._reader = reader
        self._context = reader.context
        self._account = account
        self._position = reader.context.state.position(account.id)
        # Whether stored rows were deleted on no other evidence than an empty reply.
        self._has_emptied_the_table = False

    @abstractmethod
    def item_of(self, slices: Iterable[list[Row]], left_out: Collection[str]) -> Item:
        """Convert Google's rows, which lack the fields `left_out`, to the item for `take`."""

    def start(self) -> Fetch[Item]:
        # A history replays what its base stream has fetched in this sync.
        recording = self._context.recordings.take(self._context.resource.history_of, self._account.id)

        def read_rows(client: Client) -> Item:
            left_out = recording.left_out if recording else client.field_selection.left_out
            return self.item_of(self._reader.search(client, recording), left_out)

        def fetch(client: Client) -> list[list[Item]]:
            item = client.restarting(lambda: read_rows(client))
            return [[item]]

        return fetch

    def finish(self) -> None:
        cursor = self._position.cursor
        now = self._context.now
        self._position.sent.in_flight = False
        if not cursor.doubts:
            cursor.note_poll(now, self._account.today(now).toordinal())
            # If the empty reply was wrong, the next sync brings the rows back.
            cursor.is_stale = self._has_emptied_the_table

    def _is_doubted(self, row_count: int, vanished: int) -> bool:
        """Tell whether to disbelieve a reply that lacks `vanished` stored rows, and note that in the cursor."""
        resource = self._context.resource
        lists_itself = resource.name == "customer_client" and self._account.is_manager
        has_own_row = resource.has_every_client or lists_itself
        if has_own_row and self._context.is_incremental and not row_count:
            vanished = MANY  # the account's own row is never dropped
        return EmptyAnswers(self._position.cursor, self._context.now).doubts_entities(vanished)


class _RowsRead(WholeRead[tuple[Snapshot, Recording]]):
    """A read that sends the rows that differ from the last read."""

    def __init__(self, reader: RereadReader, account: Account) -> None:
        super().__init__(reader, account)
        self.usual_cost = queries_a_piece(reader.context.resource)
        self.cost = max(self.usual_cost, self._position.schedule.costs.get(POLL_COST, 1))

    def item_of(self, slices: Iterable[list[Row]], left_out: Collection[str]) -> tuple[Snapshot, Recording]:
        snapshot = Snapshot()
        recording = Recording(slices=[], names=None, left_out=[])
        for rows in slices:
            snapshot.add(self._reader.layout.convert(rows, self._account.id, left_out))
            if self._context.is_recorded:
                recording.add(rows)
        # `left_out` grows as Google refuses fields, so it is complete only now.
        return snapshot.completed(), recording._replace(left_out=sorted(left_out))

    def take(self, item: tuple[Snapshot, Recording]) -> Delivery:
        snapshot, recording = item
        context = self._context
        if context.is_recorded:
            context.recordings.keep(context.resource.name, self._account.id, recording)
        if self._is_doubted(snapshot.count, vanished=0):  # another read undoes a deletion here, so none counts
            return Delivery()
        if not snapshot.count:
            ledger = context.state.ledgers.of(self._account.id)
            self._has_emptied_the_table = ALL_ROWS in ledger and ledger.digest_of(ALL_ROWS) != snapshot.digest
        update = self._reader.updates.of(self._account.id, ALL_ROWS, snapshot, self._tombstones)
        return Delivery(
            update.chunks,
            rows_read=snapshot.count,
            replaced=[ALL_ROWS] if update.replaces else [],
            unread=frozenset(column_name(field) for field in recording.left_out),
        )

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        return {POLL_COST: operations}

    def _tombstones(self, keys: Sequence[str]) -> list[bytes]:
        return self._reader.layout.tombstones(keys, account_id=self._account.id, day="")


class _VersionsRead(WholeRead[EntityRows]):
    """A read for a history stream, which sends only new versions."""

    def __init__(self, reader: RereadReader, account: Account, history: History) -> None:
        super().__init__(reader, account)
        self._history = history
        # If this sync reads the base stream too, this read only replays its recording.
        self.cost = 0 if reader.context.base_state else 1
        self.usual_cost = self.cost

    def item_of(self, slices: Iterable[list[Row]], left_out: Collection[str]) -> EntityRows:
        entity_rows = EntityRows()
        for rows in slices:
            self._history.gather(entity_rows, rows, self._account.id, left_out)
        return entity_rows

    def take(self, item: EntityRows) -> Delivery:
        fetched = FetchedEntities(self._account, item, is_whole=True, changes={}, unsent=())
        vanished = self._history.vanished(fetched)
        if self._is_doubted(item.count, len(vanished)):
            return Delivery()
        self._has_emptied_the_table = bool(vanished)
        chunks = self._history.chunks(fetched)
        self._position.sent.is_untracked = False  # the ledger has all rows again
        return Delivery(chunks, rows_read=item.count)
