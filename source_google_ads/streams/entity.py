"""Resources that are read whole at first, and then as the change feed lists them."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

from source_google_ads.accounts.account import Account
from source_google_ads.api.errors import ApiError, Scope
from source_google_ads.engine.field_types import digest
from source_google_ads.engine.plan import Task
from source_google_ads.gaql.query import Query
from source_google_ads.readers.change_feed import LONGEST_PAUSE, Changes, just_after, overlap_start
from source_google_ads.records.changes import CHANGE_COLUMNS, Change, change_columns, gone_entities
from source_google_ads.records.rows import Row, column
from source_google_ads.records.spool import Chunk, chunk_of
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import Position
from source_google_ads.streams.polled import PolledStream
from source_google_ads.streams.run import Run
from source_google_ads.timing.schedule import MINUTE, WEEK, is_week_over, urgency
from source_google_ads.tracking.ledger import MOST_KEYS, Ledger

# The ledger's scopes: the entities that the warehouse holds as not removed, and the changes already sent.
_LIVE, _SENT_CHANGES = 0, 1
_NAMES_A_QUERY = 5_000
_ROWS_A_CHUNK = 500


class _Outcome(NamedTuple):
    ledger: Ledger
    feed_from: str
    was_whole: bool
    refetches: int


class EntityStream(PolledStream):
    extra_columns = CHANGE_COLUMNS

    def __init__(self, resource: Resource, run: Run) -> None:
        super().__init__(resource, run)
        self._name_field = f"{resource.name}.resource_name"
        self._since: dict[str, str] = {}
        self._outcomes: dict[Task, _Outcome] = {}

    @cached_property
    def _settings(self) -> str:
        return digest(self.resource.query.fields, sorted(self.selected or ()), self.run.config.omitted_as_null)

    def tasks_of(self, account: Account, position: Position) -> Iterable[Task]:
        now = self.run.now
        is_outdated = position.settings != self._settings or not -MINUTE <= now - position.polled_at <= LONGEST_PAUSE
        if not self.demand.is_due(account.id, position):
            return []
        whole = self.demand.poll(account.id, position, 1, shares=("whole", account.id), is_whole=True)
        if is_outdated:
            return [whole]
        poll = self.demand.poll(account.id, position, position.refetches, shares=("feed", account.id))
        if is_week_over(position.deep_at, now):
            return [poll, replace(whole, urgency=min(poll.urgency, urgency(abs(now - position.deep_at), WEEK)))]
        return [poll]

    def planned(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            position = self.memory.position(task.account_id)
            # A position in the future means that this machine's clock was wrong.
            since = position.feed_from if position.polled_at <= self.run.now + MINUTE else ""
            self._since[task.account_id] = since
            self.run.feed.expect(task.account_id, self.name, since, task.is_whole)

    def begin(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            # The mark of a first read: should it die, what it delivered and Google then dropped is still found.
            position = self.memory.position(task.account_id)
            position.feed_from = position.feed_from or overlap_start(self.accounts[task.account_id], self.run.now)

    def fetch(self, task: Task, account: Account) -> Iterator[Sequence[Chunk | _Outcome]]:
        feed = self._changes(task, account)
        changes, unlisted_until = feed or ({}, "")
        since, ledger = self._since[account.id], self.memory.ledgers.copy_of(account.id)
        sent = set(ledger.keys_of(_SENT_CHANGES) or ())
        unsent = [
            name for name, change in changes.items() if since and change.local_time >= since and change.key not in sent
        ]
        is_whole = task.is_whole or unlisted_until >= since
        known = ledger.keys_of(_LIVE)

        if is_whole:
            queries, expected = [self.query], {*unsent, *(known or ())}
            live: set[str] | None = set()
        else:
            batches = (unsent[start : start + _NAMES_A_QUERY] for start in range(0, len(unsent), _NAMES_A_QUERY))
            queries, expected = ([self.query.where(self._name_field, "IN", *batch) for batch in batches], set(unsent))
            live = None if known is None else set(known) - expected
        status_field = f"{self.name}.status"
        for query in queries:
            for rows in self._each_once(account, query):
                names = column(rows, self._name_field)
                expected.difference_update(names)
                if live is not None and len(live) <= MOST_KEYS:
                    statuses = column(rows, status_field) if status_field in query.fields else repeat(None)
                    live.update(name for name, status in zip(names, statuses, strict=False) if status != "REMOVED")
                extras = change_columns(list(map(changes.get, names)), account.zone, self.run.now)
                yield [chunk_of(self.layout.convert(rows, account.id, extras).lines, self.stamp())]
        yield from self._gone(account, sorted(expected), changes)

        feed_from = since if since and not feed else max(since, overlap_start(account, self.run.now))
        if unlisted_until:
            # The whole read has covered the changes that could not be listed.
            feed_from = max(feed_from, just_after(account, unlisted_until))
        if queries:
            ledger.keep_keys(_LIVE, live)
        ledger.keep_keys(_SENT_CHANGES, [change.key for change in changes.values() if change.local_time >= feed_from])
        yield [_Outcome(ledger, feed_from, is_whole, 0 if is_whole else len(queries))]

    def take(self, task: Task, item: Chunk | _Outcome) -> None:
        if isinstance(item, Chunk):
            self.progress.rows_read += item.rows
            self.outbox.add([item])
        else:
            self._outcomes[task] = item

    def finish(self, task: Task, position: Position) -> None:
        super().finish(task, position)
        outcome = self._outcomes.pop(task)
        self.memory.ledgers.store(task.account_id, outcome.ledger)
        position.feed_from, position.refetches = outcome.feed_from, outcome.refetches
        if outcome.was_whole:
            position.deep_at, position.settings = self.run.now, self._settings

    def _changes(self, task: Task, account: Account) -> Changes | None:
        """Read the feed; a whole read needs it only for the times of changes, and goes on without."""
        try:
            return self.run.feed.changes(self.client, account, self.name)
        except ApiError as error:
            if not task.is_whole or error.postpones or error.rule.scope in (Scope.ACCOUNT, Scope.SOURCE):
                raise
            self.run.warn(f"The entities of account {account} are read whole, without their change times. {error}")
            return None

    def _each_once(self, account: Account, query: Query) -> Iterator[list[Row]]:
        """Yield a query's rows as they come, and none again if the query has to be restarted."""
        yielded = array("q")  # hashes, since an account may have millions of names
        restarts = count()
        while True:
            skipped = set(yielded)
            try:
                for rows in self.client.search(account.id, account.login, query, self.layout.decoder):
                    hashes = map(hash, column(rows, self._name_field))
                    new = {name: row for name, row in zip(hashes, rows, strict=True) if name not in skipped}
                    yielded.extend(new)
                    yield list(new.values())
                return
            except ApiError as error:
                self.client.allow_restart(error, next(restarts))

    def _gone(self, account: Account, names: Sequence[str], changes: Mapping[str, Change]) -> Iterator[list[Chunk]]:
        for start in range(0, len(names), _ROWS_A_CHUNK):
            gone = {name: changes.get(name) for name in names[start : start + _ROWS_A_CHUNK]}
            lines = gone_entities(self.resource, self.layout, account.id, gone, account.zone, self.run.now)
            yield [chunk_of(lines, self.stamp())]
