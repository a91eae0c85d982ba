"""Read resources that have no change feed: fetch all rows, and compare them with the last read."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.rows import Row
from source_google_ads.common.days import Span
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.readers.contract import Delivery, Fetch, Item, Read, StreamContext, TableRows
from source_google_ads.readers.costs import POLL_COST, queries_a_piece
from source_google_ads.readers.empty_answers import MANY, EmptyAnswers
from source_google_ads.readers.entities.outputs import Found, History
from source_google_ads.readers.queries import SideQuery, fanned_out
from source_google_ads.readers.recordings import Recording
from source_google_ads.readers.replacements import updates_for
from source_google_ads.state.ledgers.entities import EntityRows
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import Cursor

ALL_ROWS = 0


class RereadReader:
    """Reads all of an account's rows at once, for a re-read stream, its history, or a custom query run as written."""

    def __init__(self, context: StreamContext[Cursor]) -> None:
        self.context = context
        self.layout = context.layout()
        self.history = History(context) if context.resource.base else None
        self.columns = self.history.columns if self.history else self.layout.properties
        self.updates = updates_for(context, self.layout.identity)
        self.columns_for_rebuild = self.history.columns_for_rebuild if self.history else ()

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        pass

    def note_config(self, account: Account) -> None:
        pass

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        return [self.whole_read(account)] * is_due

    def whole_read(self, account: Account) -> "WholeRead[Any]":
        return _VersionsRead(self, account, self.history) if self.history else _RowsRead(self, account)

    def resend_unconfirmed(self, account_id: str) -> None:
        if not self.history:
            self.context.state.ledgers.of(account_id).forget_hashes(lambda unit: True)

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        if self.history:
            self.history.rebuild_from_table(account_id, stored.rows)
        self.context.state.cursor(account_id).is_stale = True

    def resend(self, account_id: str, span: Span, is_repair: bool) -> None:
        self.resend_unconfirmed(account_id)
        self.context.state.cursor(account_id).is_stale |= not self.history

    def search(self, client: Client, shared: Recording | None) -> Iterator[list[Row]]:
        """Yield an account's rows from Google, or from a recording of this sync."""
        context, decoder = self.context, self.layout.decoder
        if shared:
            yield from shared.replay(decoder)
            return
        for query in fanned_out(client, context.query, context.resource.fan_outs):
            yield from map(SideQuery(client, context.resource, query).joined_to, client.search(query, decoder))


class WholeRead(Read[Item]):
    """A read of all of one account's rows."""

    def __init__(self, reader: RereadReader, account: Account) -> None:
        self._reader, self._context, self._account = reader, reader.context, account
        self._has_emptied_the_table = False

    @abstractmethod
    def item_of(self, slices: Iterable[list[Row]], left_out: Collection[str]) -> Item:
        """Convert Google's rows, which lack the fields `left_out`, to what `take` takes."""

    def start(self) -> Fetch[Item]:
        shared = self._context.recordings.take(self._context.resource.base, self._account.id)

        def fetch(client: Client) -> Item:
            left_out = shared.left_out if shared else client.field_selection.left_out
            return self.item_of(self._reader.search(client, shared), left_out)

        return lambda client: [[client.restarting(partial(fetch, client))]]

    def finish(self) -> None:
        position, now = self._context.state.position(self._account.id), self._context.now
        position.sent.in_flight = False
        if not position.cursor.doubts:
            position.cursor.note_poll(now, self._account.today(now).toordinal())
            # If the empty reply was wrong, the next sync brings the rows back.
            position.cursor.is_stale = self._has_emptied_the_table

    def _is_doubted(self, rows: int, vanished: int) -> bool:
        context = self._context
        lists_itself = context.resource.name == "customer_client" and self._account.is_manager
        if (context.resource.has_every_client or lists_itself) and context.is_incremental and not rows:
            vanished = MANY  # the account's own row is never dropped
        return EmptyAnswers(context.state.cursor(self._account.id), context.now).doubts_entities(vanished)


class _RowsRead(WholeRead[tuple[Snapshot, Recording]]):
    """A read that sends the rows that differ from the last read."""

    def __init__(self, reader: RereadReader, account: Account) -> None:
        super().__init__(reader, account)
        self.usual_cost = queries_a_piece(reader.context.resource)
        self.cost = max(self.usual_cost, reader.context.state.position(account.id).schedule.costs.get(POLL_COST, 1))

    def item_of(self, slices: Iterable[list[Row]], left_out: Collection[str]) -> tuple[Snapshot, Recording]:
        snapshot, recording, context = Snapshot(), Recording([], None, []), self._context
        for rows in slices:
            snapshot.add(self._reader.layout.convert(rows, self._account.id, left_out))
            if context.resource.name in context.recordings.streams:
                recording.add(rows)
        return snapshot.completed(), recording._replace(left_out=sorted(left_out))

    def take(self, item: tuple[Snapshot, Recording]) -> Delivery:
        (snapshot, recording), context = item, self._context
        if context.resource.name in context.recordings.streams:
            context.recordings.keep(context.resource.name, self._account.id, recording)
        if self._is_doubted(snapshot.count, vanished=0):  # another read undoes a deletion here, so none counts
            return Delivery()
        if not snapshot.count:
            ledger = context.state.ledgers.of(self._account.id)
            self._has_emptied_the_table = ALL_ROWS in ledger and ledger.digest_of(ALL_ROWS) != snapshot.digest
        tombstones = partial(self._reader.layout.tombstones, account_id=self._account.id, day="")
        update = self._reader.updates.of(self._account.id, ALL_ROWS, snapshot, tombstones)
        unread = frozenset(map(column_name, recording.left_out))
        return Delivery(update.chunks, snapshot.count, replaced=[ALL_ROWS] * update.replaces, unread=unread)

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        return {POLL_COST: operations}


class _VersionsRead(WholeRead[EntityRows]):
    """A read for a history stream, which sends only new versions."""

    def __init__(self, reader: RereadReader, account: Account, history: History) -> None:
        super().__init__(reader, account)
        self._history = history
        self.cost = self.usual_cost = 0 if reader.context.base else 1

    def item_of(self, slices: Iterable[list[Row]], left_out: Collection[str]) -> EntityRows:
        found = EntityRows()
        for rows in slices:
            self._history.gather(found, rows, self._account.id, left_out)
        return found

    def take(self, item: EntityRows) -> Delivery:
        found = Found(self._account, item, is_whole=True, changes={}, unsent=())
        vanished = self._history.vanished(found)
        if self._is_doubted(item.count, len(vanished)):
            return Delivery()
        self._has_emptied_the_table = bool(vanished)
        chunks = self._history.chunks(found)
        self._context.state.position(self._account.id).sent.is_untracked = False
        return Delivery(chunks, item.count)
