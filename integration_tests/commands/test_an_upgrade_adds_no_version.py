"""A field that a release adds to a stream fills that stream's table, and is no change in its history."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.catalog.resources.added_fields import ADDED_FIELDS
from source_google_ads.readers.entities import history

SUFFIX = "asset_group_final_url_suffix"


@contextmanager
def earlier_release():
    """Take the added fields out of the catalog again."""
    with pytest.MonkeyPatch.context() as patch:
        for name, stream in BUILT_IN.items():
            fields = tuple(field for field in stream.query.fields if field not in ADDED_FIELDS)
            patch.setitem(BUILT_IN, name, replace(stream, query=replace(stream.query, fields=fields)))
        patch.setattr(history, "ADDED_FIELDS", frozenset())
        yield


def test_every_added_field_is_in_a_stream_that_has_a_history():
    histories = [stream for stream in BUILT_IN.values() if stream.history_of]
    assert ADDED_FIELDS.issubset(field for stream in histories for field in stream.query.fields)


@pytest.mark.parametrize("is_state_lost", [False, True])
def test_only_a_later_edit_of_the_field_is_a_version(google, on_duckdb, is_state_lost):
    user, account = on_duckdb, google.add_account(1112223333)
    tagged = account.create("asset_group", silently=True, final_url_suffix="from=pmax")
    plain = account.create("asset_group", silently=True)
    user.configure(account, "asset_group", "asset_group_history")
    with earlier_release():
        user.sync()
    assert SUFFIX not in user.types("asset_group_history")
    first_versions = sorted(user.values("select id from asset_group_history"))

    user.sync(hours=1)
    if is_state_lost:
        user.query("delete from _google_ads_state")
    user.sync(days=8)
    assert sorted(user.values(f"select {SUFFIX} from asset_group")) == ["", "from=pmax"]
    assert sorted(user.values("select id from asset_group_history")) == first_versions

    account.edit(tagged, final_url_suffix=None)
    account.edit(plain, final_url_suffix="from=sale")
    user.sync(hours=1)
    later = user.query(f"select asset_group_id, {SUFFIX} from asset_group_history where {SUFFIX} is not null")
    assert sorted(later) == [(tagged.id, ""), (plain.id, "from=sale")]
