"""Read all of an account's entities once, and then only those that the change feed lists."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.catalog.resources.entities import PARENTS, parents_of
from source_google_ads.common.days import Span
from source_google_ads.common.schedule import MINUTE, WEEK, is_week_over
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Delivery, Fetch, Purpose, Read, StreamContext, TableRows
from source_google_ads.readers.costs import REFETCH_COST, WHOLE_COST
from source_google_ads.readers.empty_answers import EmptyAnswers
from source_google_ads.readers.entities import inheritance
from source_google_ads.readers.entities.change_feed import LONGEST_PAUSE, ChangeFeed, just_after, overlap_start
from source_google_ads.readers.entities.fetching import EntityFetch, EntityItem
from source_google_ads.readers.entities.history import History
from source_google_ads.readers.entities.outputs import FetchedEntities
from source_google_ads.readers.entities.pending_changes import NO_CHANGES, ChangePicker, PendingChanges
from source_google_ads.readers.entities.present_state import PresentState
from source_google_ads.readers.recordings import Recording
from source_google_ads.state.ledgers import entities, versions
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.state.positions import EntityCursor
from source_google_ads.state.reopening import Reason

# The end of the name of a link whose type is newer than the API version. A filter may not find it by that name.
_UNKNOWN_TYPE = "~UNKNOWN"


class EntityReader:
    """Reads one type of entity, or its history, by the change feed that all types share."""

    def __init__(self, context: StreamContext[EntityCursor], feed: ChangeFeed) -> None:
        self.context = context
        self.feed = feed
        self.is_history = bool(context.resource.history_of)
        self.output = History(context) if self.is_history else PresentState(context)
        self.columns = self.output.columns
        self.columns_for_rebuild = self.output.columns_for_rebuild
        # The types of entity whose edits change this stream's rows, and whether it is such a type itself.
        self.parents = parents_of(context.resource)
        self.is_parent = context.is_incremental and context.resource.name in PARENTS
        self.change_picker = ChangePicker(context, feed, self.output, self.parents)

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        pass

    def note_config(self, account: Account) -> None:
        pass

    def reads(self, account: Account, is_due: bool) -> Sequence["EntityRead"]:
        """List a whole read if the feed cannot be relied on. Or else list the poll and the weekly read, if due."""
        cursor = self.context.state.cursor(account.id)
        if _needs_whole_read(cursor, self.context.now):
            return [EntityRead(self, account, Purpose.WHOLE)] if is_due else []
        reads = []
        if is_due:
            reads.append(EntityRead(self, account, Purpose.POLL))
        if self._is_weekly_read_due(cursor, is_poll_due=is_due):
            reads.append(EntityRead(self, account, Purpose.WHOLE, last_whole_read_at=cursor.whole_at))
        return reads

    def resend_unconfirmed(self, account_id: str) -> None:
        if not self.is_history:
            self.context.state.ledgers.of(account_id).forget_hashes(lambda partition: True)

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        self.output.rebuild_from_table(account_id, stored.rows)
        self._schedule_whole_read(account_id)

    def resend(self, account_id: str, span: Span, reason: Reason) -> None:
        """Re-send all entities. A history is left alone, since Google does not serve past versions."""
        if not self.is_history:
            self.resend_unconfirmed(account_id)
            self._schedule_whole_read(account_id)

    def _is_weekly_read_due(self, cursor: EntityCursor, is_poll_due: bool) -> bool:
        """Tell whether to read all entities again, which finds the changes that the feed does not list."""
        # The weekly read starts with a poll. If the budget defers it, it stays due between polls too.
        as_of = self.context.now if is_poll_due else self.context.now - self.context.config.entity_interval
        age = as_of - (cursor.whole_at or 0)
        if self.context.base_state:
            # A history shares its base stream's weekly read, and makes its own only after 2 weeks without one.
            return abs(age) > 2 * WEEK
        return age > 0 and is_week_over(cursor.whole_at, as_of)

    def _schedule_whole_read(self, account_id: str) -> None:
        cursor = self.context.state.cursor(account_id)
        cursor.whole_at = None
        cursor.is_stale = True


def _needs_whole_read(cursor: EntityCursor, now: int) -> bool:
    """Tell whether all entities have to be read, because they are in doubt or the feed does not reach the cursor."""
    if cursor.whole_at is None or cursor.doubts:
        return True
    pause = now - (cursor.polled_at or 0)
    was_clock_wrong = pause < -MINUTE
    return was_clock_wrong or pause > LONGEST_PAUSE


class EntityRead(Read[EntityItem]):
    """A read of one account's entities: all of them, or those that changed.

    The engine reads the account's change feed before `start`, for the `listed_types`, from `since` on.
    """

    shared_request = "change feed"

    def __init__(
        self, reader: EntityReader, account: Account, purpose: Purpose, last_whole_read_at: int | None = None
    ) -> None:
        self._reader = reader
        self._context = reader.context
        self._position = reader.context.state.position(account.id)
        self._cursor = self._position.cursor
        self._entity_type = reader.context.resource.query.resource
        self.listed_types = (self._entity_type, *reader.parents)
        self.purpose = purpose
        self.last_whole_read_at = last_whole_read_at

        # The place in the feed that the last read left, and the zone that it is in.
        self._saved_feed_from = self._cursor.feed_from
        self._saved_zone = self._cursor.time_zone or account.time_zone
        if not account.listed_by:  # its look-up may be a month old, and the feed may have named another zone since
            account = replace(account, time_zone=self._saved_zone)
        self._account = account
        self.cost, self.usual_cost = self._estimate_costs()

        # What `start` works out. A poll may turn out to be whole, there or in the worker.
        self._changes = NO_CHANGES
        self._next_feed_from = ""
        self._is_whole = False
        # What `take` finds: the entities that only an empty reply says are gone.
        self._vanished: set[str] = set()

    @property
    def since(self) -> str | None:
        """Give the account's local time from which changes are needed, if there is one to go by."""
        polled_at = self._cursor.polled_at
        if (polled_at or 0) > self._context.now + MINUTE:  # this machine's clock was wrong
            return None
        if self._has_zone_moved and polled_at:
            return overlap_start(self._account, polled_at)
        return self._saved_feed_from

    def begin(self) -> None:
        """Save the feed's start before a first read, so that after a crash it lists the sent rows since removed."""
        if not self._cursor.feed_from:
            self._cursor.feed_from = overlap_start(self._account, self._context.now)

    def start(self) -> Fetch[EntityItem]:
        self._account = self._reader.feed.in_present_zone(self._account)
        since = self.since or ""
        self._changes = self._reader.change_picker.pending(self._account, since)
        self._next_feed_from = self._feed_from_after(since)
        self._is_whole = self._must_read_all(since)
        recording = self._take_recording_of_base()
        if recording:
            self._is_whole = recording.is_whole
        return EntityFetch(
            context=self._context,
            output=self._reader.output,
            account_id=self._account.id,
            changes=self._changes,
            is_whole=self._is_whole,
            is_parent=self._reader.is_parent,
            to_replay=recording,
        )

    def take(self, item: EntityItem) -> Delivery:
        rows, recording = item
        changes = self._changes
        self._changes = NO_CHANGES  # to free them, since the read is kept until the sync ends
        self._is_whole = recording.is_whole
        if self._context.is_recorded:
            self._context.recordings.keep(self._context.resource.name, self._account.id, recording)

        fetched = FetchedEntities(self._account, rows, self._is_whole, changes.listed, unsent=set(changes.unsent))
        self._vanished = self._reader.output.vanished(fetched)
        if EmptyAnswers(self._cursor, self._context.now).doubts_entities(len(self._vanished)):
            chunks = self._chunks_in_doubt(fetched)
        else:
            chunks = self._record(fetched, changes)
        unread = frozenset(column_name(field) for field in recording.left_out)
        return Delivery(chunks, rows_read=rows.count, unread=unread)

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        # If a poll had to read all entities and did not finish, the next poll will cost as much.
        is_next_poll_alike = self.purpose is Purpose.POLL and not (self._is_whole and is_finished)
        costs = {REFETCH_COST: operations if is_next_poll_alike else 0}
        if self._is_whole and operations:
            costs[WHOLE_COST] = operations
        return costs

    def finish(self) -> None:
        """Move the cursor on in the feed, unless an empty answer is in doubt and has to be asked for again."""
        cursor = self._cursor
        now = self._context.now
        if cursor.doubts:
            return
        cursor.note_poll(now, self._account.today(now).toordinal())
        cursor.feed_from = self._next_feed_from
        cursor.time_zone = self._account.time_zone
        if self._vanished:
            cursor.whole_at = None  # if the empty reply was wrong, the next poll brings them back
        elif self._is_whole:
            cursor.whole_at = now

    @property
    def _ledger(self) -> AccountLedger:
        return self._context.state.ledgers.of(self._account.id)

    @property
    def _has_zone_moved(self) -> bool:
        return self._account.time_zone != self._saved_zone

    @property
    def _is_history_in_doubt(self) -> bool:
        """Tell whether a crashed sync may have sent only some versions, which a whole read has to send again."""
        return self._reader.is_history and versions.is_in_doubt(self._ledger)

    def _estimate_costs(self) -> tuple[int, int]:
        """Give `cost` and `usual_cost`, without the change feed. A poll usually finds no change, and asks nothing."""
        last_costs = self._position.schedule.costs
        if self.purpose is Purpose.POLL:
            return last_costs.get(REFETCH_COST, 0), 0
        base = self._context.base_state
        if base and not self.last_whole_read_at and _needs_whole_read(base.cursor(self._account.id), self._context.now):
            return 0, 0  # it reuses the base stream's whole read
        return last_costs.get(WHOLE_COST, 1), 1

    def _feed_from_after(self, since: str) -> str:
        """Give the local time from which the next poll will need changes, if this read succeeds."""
        if since and self._account.id not in self._reader.feed:
            return since  # the feed could not be read, so the next poll starts where this one should have
        feed_from = max(since, overlap_start(self._account, self._context.now))
        if self._changes.unlisted_until:
            # The whole read covers the changes that could not be listed.
            return max(feed_from, just_after(self._account, self._changes.unlisted_until))
        return feed_from

    def _must_read_all(self, since: str) -> bool:
        """Tell whether all entities have to be read, as planned or because the pending changes are not enough."""
        changes = self._changes
        if self.purpose is not Purpose.POLL:
            return True
        if not since or changes.unlisted_until >= since:  # the feed does not have all changes since the last poll
            return True
        if self._has_zone_moved:  # the polls since it moved may have missed changes
            return True
        if any(name.endswith(_UNKNOWN_TYPE) for name in changes.unsent):
            return True
        if any(f"{parent}.id" not in self._context.query.fields for parent in changes.edited_parents):
            return True  # the query cannot pick out that parent's children
        return self._is_history_in_doubt

    def _take_recording_of_base(self) -> Recording | None:
        """For a history: give its base stream's replies in this sync, if they cover all that this read needs."""
        recording = self._context.recordings.take(self._context.resource.history_of, self._account.id)
        if recording is None or recording.is_whole:
            return recording
        has_all_names = set(self._changes.names_to_refetch()).issubset(recording.names or ())
        return recording if has_all_names and not self._is_whole else None

    def _record(self, fetched: FetchedEntities, changes: PendingChanges) -> Iterable[Chunk]:
        """Record a read that is believed in the ledger, with the changes that it covers, and give the rows to send."""
        has_asked = bool(fetched.is_whole or changes.unsent or changes.edited_parents)
        chunks = self._reader.output.chunks(fetched) if has_asked else ()
        if has_asked and self._reader.is_parent:
            self._note_differences_for_children(fetched)
        # If the feed lists only changes that were sent before, the ledger has them already.
        if self._context.is_incremental and (has_asked or changes.of_parents or not changes.listed):
            self._note_sent_changes(changes)
        if fetched.is_whole:
            self._position.sent.is_untracked = False  # the ledger has all entities again
        return chunks

    def _note_differences_for_children(self, fetched: FetchedEntities) -> None:
        """Leave in the feed what each edit changed, so that children can skip an edit that they do not inherit."""
        differences = inheritance.differences(self._ledger, fetched.rows.handed_down, fetched.unsent, fetched.is_whole)
        self._reader.feed.differences[self._account.id, self._entity_type, self._cursor.polled_at] = differences

    def _note_sent_changes(self, changes: PendingChanges) -> None:
        """Record the changes that the next poll will see again, since polls overlap, so that it can skip them."""
        all_changes = [*changes.listed.values(), *changes.of_parents]
        keys = [change.key for change in all_changes if change.local_time >= self._next_feed_from]
        entities.note_sent_changes(self._ledger, keys)

    def _chunks_in_doubt(self, fetched: FetchedEntities) -> Iterable[Chunk]:
        """Send what the read's other replies found, unless a history first needs a whole read after a crash."""
        if not fetched.rows.count or self._is_history_in_doubt:
            return ()
        without_removals = fetched._replace(is_whole=False, unsent=set(fetched.unsent) - self._vanished)
        return self._reader.output.chunks(without_removals)
