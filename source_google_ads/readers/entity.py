"""Resources that are read whole at first, and then as the change feed lists them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.readers.change_feed import LONGEST_PAUSE, ChangeFeed, just_after, overlap_start
from source_google_ads.readers.contract import Delivery, Fetch, Purpose, Read, StreamContext
from source_google_ads.records.changes import CHANGE_COLUMNS, Change, change_columns, gone_entities, with_columns
from source_google_ads.records.rows import column
from source_google_ads.records.spool import Chunk, chunk_of
from source_google_ads.state.positions import EntityPosition
from source_google_ads.timing.days import Span
from source_google_ads.timing.schedule import MINUTE, is_week_over
from source_google_ads.tracking import entities
from source_google_ads.tracking.entities import EntityRows

_NAMES_A_QUERY = 5_000
_ROWS_A_CHUNK = 500


class EntityReader:
    """Reads one type of entity, by the change feed that all types share."""

    def __init__(self, context: StreamContext[EntityPosition], feed: ChangeFeed) -> None:
        self.context, self.feed = context, feed
        # A row's fingerprint leaves the change columns out, since they move though nothing has changed.
        self.layout, self.full_layout = context.layout(), context.layout(CHANGE_COLUMNS)
        self.columns = self.full_layout.properties

    def reads(self, account: Account, is_due: bool) -> Sequence["EntityRead"]:
        position, now = self.context.state.position(account.id), self.context.now
        if position.whole_at is None or not -MINUTE <= now - (position.polled_at or 0) <= LONGEST_PAUSE:
            purposes = [Purpose.WHOLE]
        else:
            purposes = [Purpose.POLL, Purpose.WEEKLY] if is_week_over(position.whole_at, now) else [Purpose.POLL]
        return [EntityRead(self, account, position, purpose) for purpose in purposes if is_due]

    def distrust(self, account_id: str) -> None:
        self.context.state.ledgers.of(account_id).distrust(lambda scope: True)

    def resend(self, account_id: str, span: Span, is_repair: bool) -> None:
        self.distrust(account_id)
        position = self.context.state.position(account_id)
        position.whole_at, position.is_stale = None, True


class EntityRead(Read[EntityRows]):
    """One account's entities: all of them, or those that changed."""

    def __init__(self, reader: EntityReader, account: Account, position: EntityPosition, purpose: Purpose) -> None:
        self._reader, self._context, self._account, self._position = reader, reader.context, account, position
        self._name_field = f"{reader.context.resource.name}.resource_name"
        self.purpose = purpose
        self.cost = position.refetches if purpose is Purpose.POLL else 1
        # A position in the future means that this machine's clock was wrong.
        self.since = position.feed_from if (position.polled_at or 0) <= reader.context.now + MINUTE else None

    def begin(self) -> None:
        # The mark of a first read: should it die, what it delivered and Google then dropped is still found.
        self._position.feed_from = self._position.feed_from or overlap_start(self._account, self._context.now)

    def start(self) -> Fetch[EntityRows]:
        context, since = self._context, self.since or ""
        feed = self._reader.feed.take(self._account.id, context.resource.name)
        self._changes, unlisted_until = feed or ({}, "")
        recent = {name: each for name, each in self._changes.items() if since and each.local_time >= since}
        sent = entities.sent_changes(context.state.ledgers.of(self._account.id)) if recent else set()
        self._unsent = [name for name, each in recent.items() if each.key not in sent]
        self._feed_from = since if since and not feed else max(since, overlap_start(self._account, context.now))
        if unlisted_until:
            # The whole read covers the changes that could not be listed.
            self._feed_from = max(self._feed_from, just_after(self._account, unlisted_until))
        self._is_whole = self.purpose is not Purpose.POLL or unlisted_until >= since
        batches = (self._unsent[at : at + _NAMES_A_QUERY] for at in range(0, len(self._unsent), _NAMES_A_QUERY))
        refetches = (context.query.where(self._name_field, "IN", *batch) for batch in batches)
        self._queries = [context.query] if self._is_whole else list(refetches)
        return lambda client: [[client.restarting(partial(self._fetch, client))]]

    def take(self, item: EntityRows) -> Delivery:
        changes, unsent, self._changes, self._unsent = self._changes, set(self._unsent), {}, []
        if not self._context.is_incremental:
            return Delivery(self._chunks(item, None, [], changes), len(item.names))
        ledger = self._context.state.ledgers.of(self._account.id)
        wanted, gone = entities.compare(ledger, item, unsent, self._is_whole) if self._queries else (None, [])
        if self._queries or not changes:
            entities.note_sent_changes(
                ledger, [each.key for each in changes.values() if each.local_time >= self._feed_from]
            )
        self._position.is_untracked &= not self._is_whole
        return Delivery(self._chunks(item, wanted, gone, changes), len(item.names))

    def finish(self) -> None:
        position, now = self._position, self._context.now
        position.note_poll(now, self._account.today(now).toordinal())
        position.feed_from, position.refetches = self._feed_from, 0 if self._is_whole else len(self._queries)
        position.whole_at = now if self._is_whole else position.whole_at

    def _fetch(self, client: Client) -> EntityRows:
        found, layout, status = EntityRows(), self._reader.layout, f"{self._context.resource.name}.status"
        for query in self._queries:
            for rows in client.search(query, layout.decoder):
                statuses = column(rows, status) if status in query.fields else repeat(None, len(rows))
                found.add(layout.convert(rows, self._account.id), (each != "REMOVED" for each in statuses))
        return found

    def _chunks(
        self, found: EntityRows, wanted: Sequence[bool] | None, gone: Sequence[str], changes: Mapping[str, Change]
    ) -> Iterator[Chunk]:
        context, account = self._context, self._account
        for rows in found.wanted(wanted):
            added = change_columns(list(map(changes.get, rows.keys)), account.zone, context.now)
            yield chunk_of(with_columns(rows.lines, added, context.selected), context.stamps())
        for start in range(0, len(gone), _ROWS_A_CHUNK):
            last = {name: changes.get(name) for name in gone[start : start + _ROWS_A_CHUNK]}
            lines = gone_entities(
                context.resource, self._reader.full_layout, account.id, last, account.zone, context.now
            )
            yield chunk_of(lines, context.stamps())
