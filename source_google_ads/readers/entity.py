"""Resources that are read whole at first, and then as the change feed lists them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.gaql.query import Query
from source_google_ads.readers.change_feed import LONGEST_PAUSE, ChangeFeed, just_after, overlap_start
from source_google_ads.readers.contract import Delivery, Fetch, Purpose, Read, StreamContext
from source_google_ads.records.changes import CHANGE_COLUMNS, Change, change_columns, gone_entities
from source_google_ads.records.packing import digest
from source_google_ads.records.rows import column
from source_google_ads.records.spool import Chunk, Spool, chunk_of
from source_google_ads.state.positions import EntityPosition
from source_google_ads.timing.schedule import MINUTE, is_week_over

# The ledger's scopes: the entities that the warehouse holds as not removed, and the changes already sent.
_LIVE, _SENT_CHANGES = 0, 1
_NAMES_A_QUERY = 5_000
_ROWS_A_CHUNK = 500


class EntityReader:
    """Reads one type of entity, by the change feed that all types share."""

    def __init__(self, context: StreamContext[EntityPosition], feed: ChangeFeed) -> None:
        self.context, self.feed = context, feed
        self.layout = context.layout(CHANGE_COLUMNS)
        self.columns = self.layout.properties
        fields, selected = context.resource.query.fields, sorted(context.selected or ())
        self.settings = digest(fields, selected, context.config.omitted_as_null)

    def reads(self, account: Account, is_due: bool) -> Sequence["EntityRead"]:
        position, now = self.context.state.position(account.id), self.context.now
        if position.settings != self.settings or not -MINUTE <= now - (position.polled_at or 0) <= LONGEST_PAUSE:
            purposes = [Purpose.WHOLE]
        else:
            purposes = [Purpose.POLL, Purpose.WEEKLY] if is_week_over(position.whole_at, now) else [Purpose.POLL]
        return [EntityRead(self, account, position, purpose) for purpose in purposes if is_due]

    def distrust(self, account_id: str) -> None:
        """The feed lists again whatever a sync that died had fetched."""


class _Found(NamedTuple):
    """The rows of one query, and whether each entity among them is live."""

    rows: Spool
    is_live: dict[str, bool]


class EntityRead(Read[_Found]):
    """One account's entities: all of them, or those that changed."""

    def __init__(self, reader: EntityReader, account: Account, position: EntityPosition, purpose: Purpose) -> None:
        self._reader, self._context, self._account, self._position = reader, reader.context, account, position
        self._name_field = f"{reader.context.resource.name}.resource_name"
        self.purpose = purpose
        self.cost = position.refetches if purpose is Purpose.POLL else 1
        # A position in the future means that this machine's clock was wrong.
        self.since = position.feed_from if (position.polled_at or 0) <= reader.context.now + MINUTE else None
        self._changes: Mapping[str, Change] = {}
        self._is_live: dict[str, bool] = {}

    def begin(self) -> None:
        # The mark of a first read: should it die, what it delivered and Google then dropped is still found.
        self._position.feed_from = self._position.feed_from or overlap_start(self._account, self._context.now)

    def start(self) -> Fetch[_Found]:
        context, since = self._context, self.since or ""
        feed = self._reader.feed.take(self._account.id, context.resource.name)
        self._changes, unlisted_until = feed or ({}, "")
        sent = set(context.state.ledgers.copy_of(self._account.id).keys_of(_SENT_CHANGES) or ())
        self._unsent = [
            name for name, each in self._changes.items() if since and each.local_time >= since and each.key not in sent
        ]
        self._feed_from = since if since and not feed else max(since, overlap_start(self._account, context.now))
        if unlisted_until:
            # The whole read covers the changes that could not be listed.
            self._feed_from = max(self._feed_from, just_after(self._account, unlisted_until))
        self._is_whole = self.purpose is not Purpose.POLL or unlisted_until >= since
        batches = (self._unsent[at : at + _NAMES_A_QUERY] for at in range(0, len(self._unsent), _NAMES_A_QUERY))
        refetches = (context.query.where(self._name_field, "IN", *batch) for batch in batches)
        self._queries = [context.query] if self._is_whole else list(refetches)
        return lambda client: [[client.restarting(partial(self._fetch, client))]]

    def take(self, item: _Found) -> Delivery:
        ledgers = self._context.state.ledgers
        ledger = ledgers.copy_of(self._account.id)
        known = ledger.keys_of(_LIVE) if self._queries else None
        expected = {*self._unsent, *((known or ()) if self._is_whole else ())}
        if self._is_whole or known is not None:
            ledger.keep_keys(_LIVE, {*(known or ())} - expected | {name for name, live in item.is_live.items() if live})
        changes, self._changes = self._changes, {}
        ledger.keep_keys(_SENT_CHANGES, [each.key for each in changes.values() if each.local_time >= self._feed_from])
        chunks = self._chunks(item.rows, sorted(expected - item.is_live.keys()), changes)
        return Delivery(chunks, len(item.is_live), once_sent=partial(ledgers.store, self._account.id, ledger))

    def finish(self) -> None:
        position, now = self._position, self._context.now
        position.polled_at, position.through = now, self._account.today(now).toordinal()
        position.feed_from, position.refetches = self._feed_from, 0 if self._is_whole else len(self._queries)
        if self._is_whole:
            position.whole_at, position.settings = now, self._reader.settings

    def _fetch(self, client: Client) -> _Found:
        found, layout, now = _Found(Spool(), {}), self._reader.layout, self._context.now
        status_field = f"{self._context.resource.name}.status"
        query: Query
        for query in self._queries:
            for rows in client.search(query, layout.decoder):
                names = column(rows, self._name_field)
                statuses = column(rows, status_field) if status_field in query.fields else repeat(None)
                found.is_live.update((name, status != "REMOVED") for name, status in zip(names, statuses, strict=False))
                extras = change_columns(list(map(self._changes.get, names)), self._account.zone, now)
                found.rows.add(chunk_of(layout.convert(rows, self._account.id, extras).lines, self._context.stamps()))
        return found

    def _chunks(self, rows: Spool, gone: Sequence[str], changes: Mapping[str, Change]) -> Iterator[Chunk]:
        yield from rows
        context, account = self._context, self._account
        for start in range(0, len(gone), _ROWS_A_CHUNK):
            last = {name: changes.get(name) for name in gone[start : start + _ROWS_A_CHUNK]}
            lines = gone_entities(context.resource, self._reader.layout, account.id, last, account.zone, context.now)
            yield chunk_of(lines, context.stamps())
