"""Read all of an account's entities once, and then only those that the change feed lists."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from source_google_ads.catalog.gaql.query import literal
from source_google_ads.catalog.records.changes import Change
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.records.spool import Chunk
from source_google_ads.catalog.resources.entities import PARENTS, inherits_from, parents_of
from source_google_ads.common.days import Span
from source_google_ads.common.schedule import HOUR, MINUTE, WEEK, is_week_over
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError
from source_google_ads.readers.contract import Delivery, Fetch, Purpose, Read, StreamContext, TableRows
from source_google_ads.readers.costs import REFETCH_COST, WHOLE_COST
from source_google_ads.readers.empty_answers import EmptyAnswers
from source_google_ads.readers.entities import inheritance
from source_google_ads.readers.entities.change_feed import LONGEST_PAUSE, ChangeFeed, just_after, overlap_start
from source_google_ads.readers.entities.outputs import Found, History, PresentState
from source_google_ads.readers.entities.queries import read_all, read_some
from source_google_ads.readers.recordings import Recording
from source_google_ads.state.ledgers import entities, versions
from source_google_ads.state.ledgers.entities import EntityRows
from source_google_ads.state.positions import EntityCursor

_Fetched = tuple[EntityRows, Recording]
# The end of the name of a link whose type is newer than the API version. A filter may not find it by that name.
_UNKNOWN_TYPE = "~UNKNOWN"


class EntityReader:
    """Reads one type of entity, or its history, by the change feed that all types share."""

    def __init__(self, context: StreamContext[EntityCursor], feed: ChangeFeed) -> None:
        self.context, self.feed = context, feed
        self.output = (History if context.resource.base else PresentState)(context)
        self.columns, self.columns_for_rebuild = self.output.columns, self.output.columns_for_rebuild
        self.parents = parents_of(context.resource)
        self.is_parent = context.is_incremental and context.resource.name in PARENTS

    def note_lost_columns(self, account_id: str, hashes: Collection[int]) -> None:
        pass

    def note_config(self, account: Account) -> None:
        pass

    def reads(self, account: Account, is_due: bool) -> Sequence["EntityRead"]:
        cursor, now = self.context.state.cursor(account.id), self.context.now
        if _needs_whole_read(cursor, now):
            return [EntityRead(self, account, Purpose.WHOLE)] * is_due
        # The weekly read starts with a poll. If the budget defers it, it stays due between polls too.
        since = now if is_due else now - self.context.config.entity_interval
        # A history shares its base stream's weekly read, and makes its own only after 2 weeks without one.
        age = since - (cursor.whole_at or 0)
        is_weekly_due = abs(age) > 2 * WEEK if self.context.base else age > 0 and is_week_over(cursor.whole_at, since)
        weekly = [EntityRead(self, account, Purpose.WHOLE, cursor.whole_at)] if is_weekly_due else []
        return [EntityRead(self, account, Purpose.POLL), *weekly] if is_due else weekly

    def resend_unconfirmed(self, account_id: str) -> None:
        if not self.context.resource.base:
            self.context.state.ledgers.of(account_id).forget_hashes(lambda unit: True)

    def rebuild_from_table(self, account_id: str, stored: TableRows) -> None:
        self.output.rebuild_from_table(account_id, stored.rows)
        cursor = self.context.state.cursor(account_id)
        cursor.whole_at, cursor.is_stale = None, True

    def resend(self, account_id: str, span: Span, is_repair: bool) -> None:
        """Re-send all entities. A history is left alone, since Google does not serve past versions."""
        if not self.context.resource.base:
            self.resend_unconfirmed(account_id)
            cursor = self.context.state.cursor(account_id)
            cursor.whole_at, cursor.is_stale = None, True


def _needs_whole_read(cursor: EntityCursor, now: int) -> bool:
    """Tell whether all entities have to be read, because they are in doubt or the feed does not reach the cursor."""
    if cursor.whole_at is None or cursor.doubts:
        return True
    return not -MINUTE <= now - (cursor.polled_at or 0) <= LONGEST_PAUSE


class EntityRead(Read[_Fetched]):
    """A read of one account's entities: all of them, or those that changed."""

    shared_request = "change feed"

    def __init__(self, reader: EntityReader, account: Account, purpose: Purpose, last_made: int | None = None) -> None:
        context = self._context = reader.context
        self._reader, self._account, self._position = reader, account, context.state.position(account.id)
        self._cursor, costs = self._position.cursor, self._position.schedule.costs
        self.purpose, self.last_made, self.resource = purpose, last_made, context.resource.query.resource
        self.listed_types = (self.resource, *reader.parents)
        if purpose is Purpose.POLL:
            self.cost, self.usual_cost = costs.get(REFETCH_COST, 0), 0
        elif context.base and not last_made and _needs_whole_read(context.base.cursor(account.id), context.now):
            self.cost = self.usual_cost = 0  # it reuses the base stream's whole read
        else:
            self.cost = costs.get(WHOLE_COST, 1)
        self._saved_feed_from = self._cursor.feed_from
        self._last_zone = self._cursor.time_zone or account.time_zone
        if not account.listed_by:  # its look-up may be a month old, and the feed may have named another zone since
            self._account = replace(account, time_zone=self._last_zone)

    @property
    def since(self) -> str | None:
        """Give the account's local time from which changes are needed, if there is one to go by."""
        cursor = self._cursor
        if (cursor.polled_at or 0) > self._context.now + MINUTE:  # this machine's clock was wrong
            return None
        if self._has_zone_moved and cursor.polled_at:
            return overlap_start(self._account, cursor.polled_at)
        return self._saved_feed_from

    @property
    def _has_zone_moved(self) -> bool:
        return self._account.time_zone != self._last_zone

    def begin(self) -> None:
        # Save the feed's start before a first read, so that after a crash the feed lists the sent rows that were since
        # removed.
        self._cursor.feed_from = self._cursor.feed_from or overlap_start(self._account, self._context.now)

    def start(self) -> Fetch[_Fetched]:
        self._account = self._reader.feed.in_present_zone(self._account)
        context, account, since = self._context, self._account, self.since or ""
        feed, ledger = self._reader.feed.changes(account.id, self.resource), context.state.ledgers.of(account.id)
        self._changes, unlisted_until = feed or ({}, "")
        recent = {name: each for name, each in self._changes.items() if since and each.local_time >= since}
        of_parents = {parent: self._parents_changes(parent, since) for parent in self._reader.parents}
        self._of_parents = [each for some in of_parents.values() for each in some.values()]
        sent = entities.sent_changes(ledger) if recent or self._of_parents else set()
        # By type and id: the parents whose changes this stream's rows have not followed yet.
        edited = {parent: self._to_follow(parent, some, sent) for parent, some in of_parents.items()}
        self._edited = {parent: some for parent, some in edited.items() if some}
        self._unsent = [name for name, each in recent.items() if each.key not in sent]
        self._feed_from = since if since and not feed else max(since, overlap_start(account, context.now))
        if unlisted_until:
            # The whole read covers the changes that could not be listed.
            self._feed_from = max(self._feed_from, just_after(account, unlisted_until))
        self._is_whole = self.purpose is not Purpose.POLL or unlisted_until >= since
        self._is_whole |= self._has_zone_moved  # the polls since it moved may have missed changes
        self._is_whole |= any(name.endswith(_UNKNOWN_TYPE) for name in self._unsent)
        self._is_whole |= any(f"{parent}.id" not in context.query.fields for parent in self._edited)
        self._is_whole |= bool(context.resource.base) and versions.is_in_doubt(ledger)
        shared = context.recordings.take(context.resource.base, account.id)
        self._asked = [*self._unsent, *(f"{parent}/{each}" for parent, ids in self._edited.items() for each in ids)]
        if shared and (shared.names is None or (not self._is_whole and set(self._asked) <= set(shared.names))):
            self._is_whole = shared.names is None
        else:
            shared = None
        return lambda client: self._fetch(client, shared)

    def _parents_changes(self, parent: str, since: str) -> dict[str, Change]:
        listed = self._reader.feed.changes(self._account.id, parent)
        if not (listed and since):
            return {}
        recent = {name: change for name, change in listed.by_entity.items() if change.local_time >= since}
        return {name: change for name, change in recent.items() if inheritance.can_have_children(name)}

    def _to_follow(self, parent: str, changes: Mapping[str, Change], sent: Collection[str]) -> dict[str, Change]:
        """Pick the new changes that may affect this stream. What they changed is known if both streams are in step."""
        polled_at = self._cursor.polled_at
        known = self._reader.feed.differences.get((self._account.id, parent, polled_at), {})
        new = {name.rpartition("/")[2]: each for name, each in changes.items() if each.key not in sent}
        # The parent's last poll may have seen a change that was listed late, and so find no difference now.
        last_poll = overlap_start(self._account, (polled_at or 0) + HOUR) if known else ""
        known = {id: bits for id, bits in known.items() if id in new and new[id].local_time >= last_poll}
        if parent not in inherits_from(self._context.resource):
            return inheritance.perhaps_new(new, known, self._sent_names)
        return {id: new[id] for id in new if inheritance.is_affected(self._context.resource, parent, known.get(id))}

    def _sent_names(self) -> Iterable[str]:
        ledger = self._context.state.ledgers.of(self._account.id)
        return versions.latest(ledger) if self._context.resource.base else entities.fingerprints(ledger)

    def take(self, item: _Fetched) -> Delivery:
        (rows, recording), context, account = item, self._context, self._account
        changes, unsent, self._changes, self._unsent = self._changes, set(self._unsent), {}, []
        if context.resource.name in context.recordings.streams:
            context.recordings.keep(context.resource.name, account.id, recording)
        self._is_whole = recording.names is None
        has_read, self._asked = self._is_whole or bool(self._asked), []
        found = Found(account, rows, self._is_whole, changes, unsent)
        unread = frozenset(map(column_name, recording.left_out))
        self._vanished = self._reader.output.vanished(found)
        if EmptyAnswers(self._cursor, context.now).doubts_entities(len(self._vanished)):
            return Delivery(self._chunks_in_doubt(found), rows.count, unread=unread)
        chunks = self._reader.output.chunks(found) if has_read else ()
        if self._reader.is_parent and has_read:
            known = inheritance.differences(
                context.state.ledgers.of(account.id), rows.handed_down, unsent, self._is_whole
            )
            self._reader.feed.differences[account.id, self.resource, self._cursor.polled_at] = known
        if context.is_incremental and (has_read or self._of_parents or not changes):
            listed = (*changes.values(), *self._of_parents)
            still_listed = [each.key for each in listed if each.local_time >= self._feed_from]
            entities.note_sent_changes(context.state.ledgers.of(account.id), still_listed)
        self._position.sent.is_untracked &= not self._is_whole
        return Delivery(chunks, rows.count, unread=unread)

    def _chunks_in_doubt(self, found: Found) -> Iterable[Chunk]:
        """Send what the read's other replies found, unless a history first needs a whole read after a crash."""
        context = self._context
        if not found.rows.count:
            return ()
        if context.resource.base and versions.is_in_doubt(context.state.ledgers.of(self._account.id)):
            return ()
        return self._reader.output.chunks(found._replace(is_whole=False, unsent=set(found.unsent) - self._vanished))

    def costs_after(self, operations: int, is_finished: bool) -> dict[str, int]:
        # If a poll had to read all entities and did not finish, the next poll will cost as much.
        is_next_alike = self.purpose is Purpose.POLL and not (self._is_whole and is_finished)
        costs = {REFETCH_COST: operations * is_next_alike}
        return costs | {WHOLE_COST: operations} if self._is_whole and operations else costs

    def finish(self) -> None:
        cursor, now = self._cursor, self._context.now
        if cursor.doubts:
            return
        cursor.note_poll(now, self._account.today(now).toordinal())
        cursor.feed_from, cursor.whole_at = self._feed_from, now if self._is_whole else cursor.whole_at
        cursor.time_zone = self._account.time_zone
        if self._vanished:
            cursor.whole_at = None  # if the empty reply was wrong, the next poll brings them back

    def _fetch(self, client: Client, shared: Recording | None) -> Iterator[list[_Fetched]]:
        try:
            fetched = self._gather(client, shared, self._is_whole)
        except ApiError as error:
            if self._is_whole or error.code != "BAD_RESOURCE_ID":
                raise
            fetched = self._gather(client, None, is_whole=True)  # Google refuses a name that its own feed gave
        if not shared and self._is_refetch_unanswered(*fetched):
            fetched = self._gather(client, None, is_whole=True)  # that tells an outage from entities that are gone
        yield [fetched]

    def _is_refetch_unanswered(self, found: EntityRows, recording: Recording) -> bool:
        """Tell whether an empty reply lacks an entity that the feed lists as changed, and not as removed."""
        if recording.names is None or not found.has_empty_reply:
            return False
        return any(name not in found.names and self._changes[name].status != "REMOVED" for name in self._unsent)

    def _gather(self, client: Client, shared: Recording | None, is_whole: bool) -> _Fetched:
        context, output, decoder = self._context, self._reader.output, self._reader.output.layout.decoder
        found, recording = EntityRows(), Recording([], None if is_whole else self._asked, [])

        def take(slices: Iterable[list[Row]]) -> None:
            found.start_query()
            is_empty = True
            for rows in slices:
                is_empty = False
                output.gather(
                    found, rows, self._account.id, shared.left_out if shared else client.field_selection.left_out
                )
                self._note_inherited(found, rows)
                if self._reader.is_parent:
                    found.handed_down.update(inheritance.handed_down(context.resource, rows))
                if context.resource.name in context.recordings.streams:
                    recording.add(rows)
            found.has_empty_reply |= is_empty

        if shared:
            take(shared.replay(decoder))
            found.has_empty_reply |= shared.has_empty_reply
        elif is_whole:
            read_all(client, context.query, decoder, take)
        else:
            campaigns = self._edited.get("campaign", {})
            for parent, edited in self._edited.items():
                ids = [
                    id
                    for id, each in edited.items()
                    if parent != "ad_group" or each.campaign.rpartition("/")[2] not in campaigns
                ]
                read_some(client, context.query, f"{parent}.id", ids, decoder, take)
            names = [literal(name) for name in self._unsent if name not in found.names]
            read_some(client, context.query, f"{self.resource}.resource_name", names, decoder, take)
        left_out = sorted(client.field_selection.left_out)
        return found, recording._replace(left_out=left_out, has_empty_reply=found.has_empty_reply)

    def _note_inherited(self, found: EntityRows, rows: list[Row]) -> None:
        """Note for each row the latest new change among its parents. A parent whose id it lacks may be any row's."""
        for parent, edited in self._edited.items():
            if f"{parent}.id" in self._context.query.fields:
                changes = [edited.get(str(each)) for each in column(rows, f"{parent}.id")]
            else:
                changes = [max(edited.values(), key=lambda each: each.local_time)] * len(rows)
            for name, change in zip(column(rows, f"{self.resource}.resource_name"), changes, strict=True):
                if change and change.local_time >= found.inherited.get(name, change).local_time:
                    found.inherited[name] = change
