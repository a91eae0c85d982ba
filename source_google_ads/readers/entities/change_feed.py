"""One `change_status` read for each account, shared by all its entity streams.

The feed's times are text in the account's own zone, such as `2026-01-31 08:00:00`, and are compared as text.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.changes import Change
from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.catalog.records.rows import Row, column, decoder_of
from source_google_ads.catalog.resources.resource import fields_of
from source_google_ads.common.schedule import DAY, HOUR
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import Action, ApiError
from source_google_ads.google.api.feeds import end_of, feed_pages

# Google keeps 90 days of changes, so after a longer pause than this all entities are read again.
LONGEST_PAUSE = 88 * DAY
_TIME = "change_status.last_change_date_time"
_ZONE = "customer.time_zone"
_MOST_PAGES = 30
_MOST_BETWEEN_ZONES = timedelta(hours=26)
_COMMON_FIELDS = "resource_name last_change_date_time resource_type resource_status"


class Changes(NamedTuple):
    """The changes to one type of entity in one account."""

    # By resource name: the entity's latest change.
    by_entity: dict[str, Change]
    # The latest local time up to which some changes could not be listed; "" if all could.
    unlisted_until: str


class AccountFeed(NamedTuple):
    """One account's changes, compressed, since they are held until the last entity stream has read."""

    by_type: dict[str, bytes]
    unlisted_until: str
    # The zone that the changes' times are in, if there are any.
    time_zone: str | None


def overlap_start(account: Account, moment: float) -> str:
    """Give the account's local time 1 hour before `moment`, or the earlier reading if the clocks changed.

    Polls of the feed overlap by that hour, since Google may list a change late.
    """
    by_wall_clock = _local(account, moment) - timedelta(hours=1)
    by_elapsed_time = _local(account, moment - HOUR)
    return _as_text(min(by_wall_clock, by_elapsed_time))


def just_after(account: Account, local_time: str) -> str:
    """Give the next microsecond, or "" in the hour that repeats when clocks go back."""
    time = datetime.fromisoformat(end_of(local_time))
    if account.zone.utcoffset(time) != account.zone.utcoffset(time.replace(fold=1)):
        return ""
    return (time + timedelta(microseconds=1)).isoformat(" ", "microseconds")


class ChangeFeed(dict[str, AccountFeed]):
    """The change feeds that this sync has read, by account id."""

    def __init__(self) -> None:
        # What each parent's edit changed, by its id, as `inheritance.differences` gives it. A parent's stream leaves it
        # here for its children's, under the account, the type of parent, and the time of its poll before this one.
        self.differences: dict[tuple[str, str, int | None], dict[str, int]] = {}

    def changes(self, account_id: str, resource: str) -> Changes | None:
        """Give an account's changes to one type of entity, or None if its feed was not read."""
        feed = self.get(account_id)
        if feed is None:
            return None
        return Changes(unpack(feed.by_type.get(resource, b""), Change), feed.unlisted_until)

    def in_present_zone(self, account: Account) -> Account:
        """Give an account the zone that its feed names, which is newer than that of its look-up."""
        feed = self.get(account.id)
        if not (feed and feed.time_zone):
            return account
        moved = replace(account, time_zone=feed.time_zone)
        return account if moved.zone_error else moved


def read_feed(
    account: Account, since: Mapping[str, str | None], is_whole: bool, now: int, client: Client
) -> AccountFeed:
    """Read an account's changes. Runs in a worker thread.

    `since` gives, for each type of entity, the local time from which its changes are needed, or None for only the
    newest. `is_whole` says that some stream is about to read all its entities.
    """
    oldest_kept = overlap_start(account, now - LONGEST_PAUSE)
    recent = overlap_start(account, now)
    needed_from = max(oldest_kept, min(local_time or recent for local_time in since.values()))
    latest = _as_text(_local(account, now) + timedelta(days=1))
    # The changes before `needed_from` cost nothing, since only those that fit in the same reply are taken.
    if is_whole:
        earliest = oldest_kept  # to fill in `changed_at`
    elif not account.listed_by:
        # Its zone is looked up only monthly. If it has moved westward since, new changes have earlier times.
        earliest = max(oldest_kept, _as_text(datetime.fromisoformat(needed_from) - _MOST_BETWEEN_ZONES))
    else:
        earliest = needed_from
    try:
        return _read_pages(client, list(since), earliest=earliest, needed_from=needed_from, latest=latest)
    except ApiError as error:
        if error.rule.action is not Action.MOVE_START:
            raise
    # Google finds the start too old, so read only the newest changes.
    feed = _read_pages(client, list(since), earliest=recent, needed_from=recent, latest=latest)
    return feed._replace(unlisted_until=recent)


def _read_pages(client: Client, resources: list[str], earliest: str, needed_from: str, latest: str) -> AccountFeed:
    """Read the changes from `latest` back to `earliest`, but ask for no further page once `needed_from` is passed."""
    query = _feed_query(resources)
    by_type: dict[str, dict[str, Change]] = {resource: {} for resource in resources}
    # The times at which the feed could not list every change.
    incomplete_at = []
    time_zone = None

    def search(page_query: Query) -> list[Row]:
        return client.search_all(page_query, decoder=decoder_of(query.fields))

    def note_too_many_at_once(local_time: str, rows: list[Row]) -> list[Row]:
        incomplete_at.append(local_time)
        return rows

    pages = feed_pages(search, query, _TIME, earliest, latest, note_too_many_at_once)
    for page_number, rows in enumerate(pages, 1):
        reached = latest
        if rows:
            time_zone = column(rows[:1], _ZONE)[0]
            reached = rows[-1].change_status.last_change_date_time
        _add_changes(by_type, rows)
        if reached < needed_from:
            break
        if page_number == _MOST_PAGES:
            incomplete_at.append(reached)
            break
    packed = {resource: pack(changes) for resource, changes in by_type.items() if changes}
    return AccountFeed(packed, unlisted_until=max(incomplete_at, default=""), time_zone=time_zone)


def _feed_query(resources: list[str]) -> Query:
    """Ask for the changes to some types of entity. The feed names a changed entity in the field of its type."""
    names = dict.fromkeys([_COMMON_FIELDS, "campaign", *resources])
    query = Query((*fields_of("change_status", " ".join(names)), _ZONE), "change_status")
    return query.where("change_status.resource_type", "IN", *(resource.upper() for resource in resources))


def _add_changes(by_type: Mapping[str, dict[str, Change]], rows: list[Row]) -> None:
    """Keep each entity's first change, which is its latest, since the feed is read newest first."""
    for row in rows:
        listed = row.change_status
        resource = (listed.resource_type or "").lower()
        if resource not in by_type:
            continue
        entity_name = getattr(listed, resource)
        if entity_name and entity_name not in by_type[resource]:
            by_type[resource][entity_name] = Change(
                name=listed.resource_name or "",
                local_time=listed.last_change_date_time,
                status=listed.resource_status or "UNSPECIFIED",
                campaign=listed.campaign or "",
            )


def _local(account: Account, moment: float) -> datetime:
    return datetime.fromtimestamp(moment, account.zone).replace(tzinfo=None)


def _as_text(local_time: datetime) -> str:
    return local_time.isoformat(" ", "seconds")
