"""Different rows never share an id, and an id can be rebuilt from its key."""

import json

from hypothesis import given
from hypothesis import strategies as st

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.rows import decoder_of
from source_google_ads.catalog.resources.resource import Kind, Resource

FIELDS = ("segments.product_title", "campaign.id", "segments.date", "segments.keyword.info.text")
awkward = st.none() | st.text("|%7C25a", max_size=4)


def row(campaign, title, keyword):
    segments = {"date": "2026-09-24", "productTitle": title, "keyword": {"info": {"text": keyword}}}
    return {"view": {"resourceName": "customers/1/view"}, "campaign": {"resourceName": campaign}, "segments": segments}


@given(st.lists(st.tuples(awkward, awkward, awkward), unique=True))
def test_ids_are_distinct_whatever_the_values_and_the_order_of_the_select(splits):
    identity = Identity.of(Resource("view", Kind.REPORT, Query(FIELDS, "view")), ["campaign"])
    rows = decoder_of((*FIELDS, *identity.names)).decode(json.dumps([row(*split) for split in splits]))
    keys, ids = identity.keys_and_ids(rows)

    assert len(set(ids)) == len(splits)
    assert [identity.id_of(key, "2026-09-24") for key in keys] == ids
    assert (
        Identity.of(Resource("view", Kind.REPORT, Query(FIELDS[::-1], "view")), ["campaign"]).keys_and_ids(rows)[1]
        == ids
    )
    assert identity.placeholder_key("1") not in keys


def test_no_two_of_googles_fields_share_a_column(google_fields):
    columns = [column_name(name) for name in google_fields if "." in name]
    assert len(set(columns)) == len(columns)
    assert max(map(len, columns)) == 63
