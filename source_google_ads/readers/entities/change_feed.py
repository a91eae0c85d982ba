"""One `change_status` read for each account, shared by all its entity streams."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.changes import Change
from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.catalog.records.rows import Row, column, decoder_of
from source_google_ads.catalog.resources.resource import own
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
_OWN_FIELDS = "resource_name last_change_date_time resource_type resource_status"


class Changes(NamedTuple):
    """The changes to one type of entity in one account."""

    by_entity: dict[str, Change]
    # The latest local time up to which some changes could not be listed, if any.
    unlisted_until: str


class AccountFeed(NamedTuple):
    """One account's changes, compressed, since they are held until the last entity stream has read."""

    by_type: dict[str, bytes]
    unlisted_until: str
    # The zone that the changes' times are in, if there are any.
    time_zone: str | None


def overlap_start(account: Account, moment: float) -> str:
    """Give the account's local time 1 hour before `moment`, or the earlier reading if the clocks changed."""
    wall = _local(account, moment) - timedelta(hours=1)
    return min(wall, _local(account, moment - HOUR)).isoformat(" ", "seconds")


def just_after(account: Account, local_time: str) -> str:
    """Give the next microsecond, or "" in the hour that repeats when clocks go back."""
    time = datetime.fromisoformat(end_of(local_time))
    if account.zone.utcoffset(time) != account.zone.utcoffset(time.replace(fold=1)):
        return ""
    return (time + timedelta(microseconds=1)).isoformat(" ", "microseconds")


class ChangeFeed(dict[str, AccountFeed]):
    """The change feeds that this sync has read, by account id."""

    def __init__(self) -> None:
        # By account, type of parent and the time of its stream's poll before this one: what each edit since changed.
        self.differences: dict[tuple[str, str, int | None], dict[str, int]] = {}

    def changes(self, account_id: str, resource: str) -> Changes | None:
        feed = self.get(account_id)
        return feed and Changes(unpack(feed.by_type.get(resource, b""), Change), feed.unlisted_until)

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
    """Read the changes to each entity type in `since`, from the account's local time that it gives."""
    oldest, recent = overlap_start(account, now - LONGEST_PAUSE), overlap_start(account, now)
    needed = max(oldest, min(each or recent for each in since.values()))
    latest = (_local(account, now) + timedelta(days=1)).isoformat(" ", "seconds")
    # The changes before `needed` cost nothing, since only those that fit in the same reply are taken.
    earliest = needed
    if is_whole:
        earliest = oldest  # to fill in `changed_at`
    elif not account.listed_by:
        # Its zone is looked up only monthly. If it has moved westward since, new changes have earlier times.
        earliest = max(oldest, (datetime.fromisoformat(needed) - _MOST_BETWEEN_ZONES).isoformat(" ", "seconds"))
    try:
        return _pages(client, list(since), earliest, needed, latest)
    except ApiError as error:
        if error.rule.action is not Action.MOVE_START:
            raise
    return _pages(client, list(since), recent, recent, latest)._replace(unlisted_until=recent)


def _pages(client: Client, resources: list[str], earliest: str, needed: str, latest: str) -> AccountFeed:
    fields = (*own("change_status", " ".join(dict.fromkeys([_OWN_FIELDS, "campaign", *resources]))), _ZONE)
    query = Query(fields, "change_status").where("change_status.resource_type", "IN", *map(str.upper, resources))
    by_type: dict[str, dict[str, Change]] = {resource: {} for resource in resources}
    unlisted = [""]
    time_zone = None

    def note_overflow(time: str, rows: list[Row]) -> list[Row]:
        unlisted.append(time)
        return rows

    search = partial(client.search_all, decoder=decoder_of(fields))
    for number, rows in enumerate(feed_pages(search, query, _TIME, earliest, latest, note_overflow), 1):
        time = latest
        if rows:
            time_zone = column(rows[:1], _ZONE)[0]
        for listed in (row.change_status for row in rows):
            resource, time = (listed.resource_type or "").lower(), listed.last_change_date_time
            if resource in by_type and (entity := getattr(listed, resource)):
                status = listed.resource_status or "UNSPECIFIED"
                by_type[resource].setdefault(
                    entity, Change(listed.resource_name or "", time, status, listed.campaign or "")
                )
        if time < needed:
            break
        if number == _MOST_PAGES:
            unlisted.append(time)
            break
    packed = {resource: pack(changes) for resource, changes in by_type.items() if changes}
    return AccountFeed(packed, max(unlisted), time_zone)


def _local(account: Account, moment: float) -> datetime:
    return datetime.fromtimestamp(moment, account.zone).replace(tzinfo=None)
