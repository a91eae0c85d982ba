"""Tell whether a parent's edit touched what its children inherit, so that a rename costs them no query.

A campaign or ad group has 2 hashes of 2 bytes in its stream's ledger: one of its status, and one of its bids and
targets. Wherever they are unknown, the children are read.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.records.changes import Change
from source_google_ads.catalog.records.packing import hashes
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.state.ledgers.contents import Contents, digest_of
from source_google_ads.state.ledgers.entities import HANDED_DOWN
from source_google_ads.state.ledgers.interface import AccountLedger

# Both hashes are saved as one number. These are the bits of each, and the fields that each covers.
_STATUS_BITS = 0xFFFF0000
_BID_BITS = 0x0000FFFF
_STATUS_FIELD = re.compile(r"\w+\.(status|serving_status|start_date_time|end_date_time)$")
_BID_FIELD = re.compile(r"(?!.*system_status).*(bid|cpa|cpc|cpm|cpv|roas|commission|target_impression_share)")
# The criteria for devices have the ids from 30000 on, in every campaign.
_DEVICE_CRITERION = re.compile(r"~3000\d$")


def id_of(resource_name: str) -> str:
    """Give the last part of a resource name.

    >>> id_of("customers/1/campaigns/2"), id_of("customers/1/adGroupAds/3~4")
    ('2', '3~4')
    """
    return resource_name.rpartition("/")[2]


def handed_down(resource: Resource, rows: Sequence[Row]) -> dict[str, int]:
    """Hash what some parents' children inherit. Give both hashes in one number, by the parent's name."""

    def hashes_of(pattern: re.Pattern[str]) -> list[int]:
        columns = [column(rows, field) for field in resource.query.fields if pattern.match(field)]
        return hashes(zip(*columns, strict=True))

    names = column(rows, f"{resource.name}.resource_name")
    return {
        name: (status_hash & _STATUS_BITS) | (bid_hash & _BID_BITS)
        for name, status_hash, bid_hash in zip(names, hashes_of(_STATUS_FIELD), hashes_of(_BID_FIELD), strict=True)
    }


def differences(
    ledger: AccountLedger, fresh: Mapping[str, int], edited: Collection[str], is_whole: bool
) -> dict[str, int]:
    """Record the `fresh` hashes of a read of parents, and tell what the `edited` parents' edits changed.

    Gives, by id, the bits in which a parent's hashes differ from those before. One with unknown hashes is left out.
    """
    before = _recorded_hashes(ledger)
    after = dict(fresh) if is_whole else before | dict(fresh)
    for name, hashed in fresh.items():
        # An edit that the feed does not list yet has not reached the children, so it must not count as known.
        if name in before and before[name] != hashed and name not in edited:
            del after[name]
    if after != before:
        contents = Contents(digest_of(after.values()), keys=list(after), fingerprints=list(after.values()))
        ledger.record(HANDED_DOWN, contents)
    return {id_of(name): before[name] ^ fresh[name] for name in edited if name in before and name in fresh}


def _recorded_hashes(ledger: AccountLedger) -> dict[str, int]:
    contents = ledger.recall(HANDED_DOWN)
    if contents is None:
        return {}
    return dict(zip(contents.keys or (), contents.fingerprints or (), strict=False))


def can_have_children(parent_name: str) -> bool:
    """Tell whether any row can follow this entity. Of a campaign's criteria, only those for devices are inherited."""
    return "/campaignCriteria/" not in parent_name or bool(_DEVICE_CRITERION.search(parent_name))


def perhaps_new(
    changes: Mapping[str, Change], known_ids: Collection[str], child_names: Callable[[], Iterable[str]]
) -> dict[str, Change]:
    """Pick the parents, by id, that may have just been created. The feed says CHANGED of one that was edited since.

    A parent is not new if it is among its own stream's `known_ids`, or if it has a child, whose id starts with its own.
    """
    old_ids = set(known_ids)
    if not old_ids.issuperset(changes):
        old_ids.update(id_of(name).partition("~")[0] for name in child_names())
    return {
        parent_id: change
        for parent_id, change in changes.items()
        if change.status == "ADDED" or parent_id not in old_ids
    }


def is_affected(child: Resource, parent: str, difference: int | None) -> bool:
    """Tell whether a parent's edit may change a child's rows. `difference` is from `differences`; None if unknown."""
    selects_parents_fields = any(resource_of(field) == parent for field in child.extra_fields)
    if difference is None or selects_parents_fields:
        return True
    if difference & _STATUS_BITS:
        return True
    inherits_bids = any(".effective_" in field for field in child.query.fields)
    return inherits_bids and bool(difference & _BID_BITS)
