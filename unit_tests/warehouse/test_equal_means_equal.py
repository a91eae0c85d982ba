"""Hashes stand in for rows and names, and never take two that differ for the same."""

from datetime import date
from decimal import Decimal
from itertools import product
from types import SimpleNamespace

import pytest

from source_google_ads.catalog.gaql.parse import parse
from source_google_ads.catalog.records.packing import hashes
from source_google_ads.catalog.records.rows import decoder_of
from source_google_ads.catalog.resources.custom import custom_resource
from source_google_ads.readers.daily.attributes import AttributeWatch
from source_google_ads.state.positions import Cursor, DailyCursor
from source_google_ads.state.saved import StreamState
from source_google_ads.warehouse.verifying.row_differences import row_hash

NUMBERS = [
    *(0, -1, -2, 2, 2**61 - 1, 2**61, 2**60, 2**53 + 1, 10**30, 1),
    *(0.0, -0.0, -1.0, -2.0, 0.5, 0.1, 0.1 + 1e-17, 0.1 + 2e-17, 2.0**53, 1e300, float("inf")),
    *map(Decimal, ("-0.000000", "-1", "2.00", "0.5", "0.1", "0.100000", "1E+30", "9223372036854.775807")),
    Decimal("9223372036854.775806"),
]
OTHERS = [None, "", "0", "None", "2026-09-24", date(2026, 9, 24), date(2026, 9, 25)]


def test_rows_have_the_same_hash_exactly_if_they_are_equal():
    for ours, theirs in product([*NUMBERS, *OTHERS], repeat=2):
        assert (row_hash(("id", ours)) == row_hash(["id", theirs])) is (ours == theirs), (ours, theirs)
    text = "twice over"
    assert row_hash((text, text)) == row_hash((text, " ".join(text.split())))
    assert row_hash(("ab", "c")) != row_hash(("a", "bc"))


RESOURCE = custom_resource("named", parse("SELECT campaign.name, metrics.clicks FROM campaign"))
DECODER = decoder_of(("campaign.resource_name", "campaign.name"))
# Two campaigns whose names have the same hash of 4 bytes.
TWINS = ("customers/1/campaigns/20220100686", "customers/1/campaigns/21995920598")


def follows(cursor, names, *, in_warehouse=True, state_limit=5_000_000):
    """Poll some campaigns' names, and tell whether the older days are to be read again."""
    state = StreamState("custom_named", {}, Cursor)
    state.position("1").cursor = cursor
    context = SimpleNamespace(
        resource=RESOURCE,
        config=SimpleNamespace(offered=[RESOURCE], state_limit=state_limit),
        state=state,
        field_types=SimpleNamespace(splitting_resources=()),
        is_incremental=True,
        selected=None,
        now=1_800_000_000,
        replaces_days=in_warehouse,
    )
    rows = ",".join(f'{{"campaign":{{"resourceName":"{key}","name":"{name}"}}}}' for key, name in names.items())
    watch = AttributeWatch(context, cursor, is_poll=True)
    watch.see(list(names), DECODER.decode(f"[{rows}]"), ())
    watch.note_changes()
    return watch.follow()


def test_two_entities_with_one_short_hash_are_not_a_rename():
    cursor, (one, other) = DailyCursor(), TWINS
    assert hashes([(one,)]) == hashes([(other,)])
    assert not any(follows(cursor, names) for names in [{one: "One"}, {other: "Other"}] * 2)
    assert follows(cursor, {one: "Renamed", other: "Other"})


@pytest.mark.parametrize("state_limit", [5_000_000, 10])
def test_short_hashes_that_an_older_release_saved_or_gave_up_go_on_in_a_warehouse(state_limit):
    cursor = DailyCursor()
    follows(cursor, {"one": "One"}, in_warehouse=False, state_limit=state_limit)
    assert follows(cursor, {"one": "Renamed"}, state_limit=state_limit)
    assert not follows(cursor, {"one": "Renamed"}, state_limit=state_limit)
    assert not cursor.attributes["campaign"].are_too_many
