"""One `change_status` read for each account, shared by all its entity streams."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple
from zlib import decompress

import msgspec

from source_google_ads.accounts.account import Account
from source_google_ads.api.client import Client
from source_google_ads.api.errors import Action, ApiError
from source_google_ads.api.feeds import end_of, feed_pages
from source_google_ads.gaql.query import Query
from source_google_ads.records.changes import Change
from source_google_ads.records.rows import Row, decoder_of
from source_google_ads.resources.entities import ENTITIES
from source_google_ads.resources.resource import own
from source_google_ads.state.stored import pack
from source_google_ads.timing.schedule import DAY, HOUR

# Google keeps 90 days.
LONGEST_PAUSE = 88 * DAY
_TIME = "change_status.last_change_date_time"
_MOST_PAGES = 30
_OWN_FIELDS = "resource_name last_change_date_time resource_type resource_status"
_DECODER = decoder_of(own("change_status", " ".join([_OWN_FIELDS, *(entity.name for entity in ENTITIES)])))


class Changes(NamedTuple):
    by_entity: dict[str, Change]
    # The latest local time up to which some changes could not be listed, if any.
    unlisted_until: str


class _Feed(NamedTuple):
    # Compressed, since every account's feed is held until the last entity stream has read.
    by_type: dict[str, bytes]
    unlisted_until: str


def overlap_start(account: Account, moment: float) -> str:
    """Go back an hour, by the wall clock or in real time, whichever is further when clocks change."""
    wall = _local(account, moment) - timedelta(hours=1)
    return min(wall, _local(account, moment - HOUR)).isoformat(" ", "seconds")


def just_after(account: Account, local_time: str) -> str:
    """Give the next microsecond, or nothing in an hour that comes twice."""
    time = datetime.fromisoformat(end_of(local_time))
    if account.zone.utcoffset(time) != account.zone.utcoffset(time.replace(fold=1)):
        return ""
    return (time + timedelta(microseconds=1)).isoformat(" ", "microseconds")


class ChangeFeed:
    def __init__(self, now: int) -> None:
        self._now = now
        self._wanted: defaultdict[str, dict[str, tuple[str, bool]]] = defaultdict(dict)
        self._feeds: dict[str, _Feed | ApiError] = {}

    def expect(self, account_id: str, resource: str, since: str, is_whole: bool) -> None:
        """Note that a stream will want an account's changes from a local time on."""
        self._wanted[account_id][resource] = (since, is_whole)

    def changes(self, client: Client, account: Account, resource: str) -> Changes:
        if account.id not in self._feeds:
            try:
                self._feeds[account.id] = self._read(client, account)
            except ApiError as error:
                if error.postpones:
                    raise
                self._feeds[account.id] = error
        feed = self._feeds[account.id]
        if isinstance(feed, ApiError):
            raise feed
        packed = feed.by_type.pop(resource, None)
        by_entity = msgspec.json.decode(decompress(packed), type=dict[str, Change]) if packed else {}
        return Changes(by_entity, feed.unlisted_until)

    def _read(self, client: Client, account: Account) -> _Feed:
        wanted = self._wanted[account.id].values()
        oldest, recent = overlap_start(account, self._now - LONGEST_PAUSE), overlap_start(account, self._now)
        needed = max(oldest, min(since or recent for since, _ in wanted))
        try:
            # A whole read takes older changes too, as far as one reply holds them, for their times.
            return self._page(client, account, oldest if any(whole for _, whole in wanted) else needed, needed)
        except ApiError as error:
            if error.rule.action is not Action.MOVE_START:
                raise
        return self._page(client, account, recent, recent)._replace(unlisted_until=recent)

    def _page(self, client: Client, account: Account, earliest: str, needed: str) -> _Feed:
        resources = list(self._wanted[account.id])
        names = " ".join(dict.fromkeys(["campaign", *resources]))
        query = Query(own("change_status", f"{_OWN_FIELDS} {names}"), "change_status").where(
            "change_status.resource_type", "IN", *map(str.upper, resources)
        )
        by_type: dict[str, dict[str, Change]] = {resource: {} for resource in resources}
        unlisted = [""]

        def note_crowd(time: str, rows: list[Row]) -> list[Row]:
            unlisted.append(time)
            return rows

        def search(bounded: Query) -> list[Row]:
            return client.search_all(account.id, account.login, bounded, _DECODER)

        latest = (_local(account, self._now) + timedelta(days=1)).isoformat(" ", "seconds")
        for number, rows in enumerate(feed_pages(search, query, _TIME, earliest, latest, note_crowd), 1):
            time = latest
            for listed in (row.change_status for row in rows):
                resource, time = (listed.resource_type or "").lower(), listed.last_change_date_time
                if resource in by_type and (entity := getattr(listed, resource)):
                    status = listed.resource_status or "UNSPECIFIED"
                    change = Change(listed.resource_name or "", time, status, listed.campaign or "")
                    by_type[resource].setdefault(entity, change)
            if time < needed:
                break
            if number == _MOST_PAGES:
                unlisted.append(time)
                break
        return _Feed({resource: pack(changes) for resource, changes in by_type.items() if changes}, max(unlisted))


def _local(account: Account, moment: float) -> datetime:
    return datetime.fromtimestamp(moment, account.zone).replace(tzinfo=None)
