"""Tell whether a parent's edit touched what its children inherit, so that a rename costs them no query.

A campaign or ad group has 2 hashes of 2 bytes in its stream's ledger: one of its status, and one of its bids and
targets. Wherever they are unknown, the children are read.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from source_google_ads.catalog.gaql.query import owner
from source_google_ads.catalog.records.changes import Change
from source_google_ads.catalog.records.packing import hashes
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.state.ledgers.contents import Contents, digest_of
from source_google_ads.state.ledgers.entities import HANDED_DOWN
from source_google_ads.state.ledgers.interface import AccountLedger

_STATUS, _BIDS = 0xFFFF0000, 0xFFFF
_FIELDS = {
    _STATUS: re.compile(r"\w+\.(status|serving_status|start_date_time|end_date_time)$"),
    _BIDS: re.compile(r"(?!.*system_status).*(bid|cpa|cpc|cpm|cpv|roas|commission|target_impression_share)"),
}
# The criteria for devices have the ids from 30000 on, in every campaign.
_DEVICE_CRITERION = re.compile(r"~3000\d$")


def handed_down(resource: Resource, rows: Sequence[Row]) -> Iterator[tuple[str, int]]:
    """Give each parent's name, with both its hashes in one number."""

    def hashed(part: int) -> Iterator[int]:
        columns = (column(rows, field) for field in resource.query.fields if _FIELDS[part].match(field))
        return (each & part for each in hashes(zip(*columns, strict=True)))

    names = column(rows, f"{resource.name}.resource_name")
    return zip(names, map(int.__or__, hashed(_STATUS), hashed(_BIDS)), strict=True)


def differences(
    ledger: AccountLedger, found: Mapping[str, int], edited: Collection[str], is_whole: bool
) -> dict[str, int]:
    """Record the hashes that a read found. Give the bits that differ for each edited parent that had any, by id."""
    held = ledger.recall(HANDED_DOWN)
    before = dict(zip(held.keys or (), held.fingerprints or (), strict=False)) if held else {}
    after = dict(found) if is_whole else before | dict(found)
    # An edit that the feed does not list yet has not reached the children, so it must not count as known.
    after = {name: each for name, each in after.items() if name in edited or before.get(name, each) == each}
    if after != before:
        ledger.record(HANDED_DOWN, Contents(digest_of(after.values()), list(after), list(after.values())))
    return {name.rpartition("/")[2]: before[name] ^ found[name] for name in edited if name in before and name in found}


def can_have_children(parent_name: str) -> bool:
    """Tell whether any row can follow this entity. Of a campaign's criteria, only those for devices are inherited."""
    return "/campaignCriteria/" not in parent_name or bool(_DEVICE_CRITERION.search(parent_name))


def perhaps_new(
    changes: Mapping[str, Change], known: Collection[str], children: Callable[[], Iterable[str]]
) -> dict[str, Change]:
    """Pick the parents, by id, that may have just been created. The feed says CHANGED of one that was edited since.

    A parent is not new if its own stream has `known` it, or if it has a child, whose name starts with its id.
    """
    old = set(known)
    if not old.issuperset(changes):
        old.update(name.rpartition("/")[2].partition("~")[0] for name in children())
    return {id: change for id, change in changes.items() if change.status == "ADDED" or id not in old}


def is_affected(child: Resource, parent: str, difference: int | None) -> bool:
    if difference is None or parent in map(owner, child.extra_fields):
        return True
    inherits_bids = any(".effective_" in field for field in child.query.fields)
    return bool(difference & (_STATUS | _BIDS * inherits_bids))
