"""A warehouse that an earlier release wrote goes on with every row, and with no new backfill."""

import lzma
from datetime import timedelta
from pathlib import Path

import pytest

from dev.harness import facts
from dev.harness.as_of import FIGURES
from integration_tests.commands.released.scenario import play, streams_of
from integration_tests.commands.test_config_changes import in_each_shard, left_in
from integration_tests.commands.test_only_copy import contents

RELEASED = Path(__file__).with_name("released")
# What the old release's last sync said was left of the budget.
LEFT = {"0.2.0": 14_781, "0.3.0": 14_768, "0.4.0": 14_765}


def restore(user, release):
    if user.target["type"] == "postgres":
        sql = lzma.decompress((RELEASED / f"{release}.sql.xz").read_bytes()).decode()
        user.query(sql.replace("CREATE SCHEMA released;", "").replace(" released.", f" {user.target['schema']}."))
    else:
        Path(user.to).write_bytes(lzma.decompress((RELEASED / f"{release}.duckdb.xz").read_bytes()))


@pytest.mark.parametrize(
    ("release", "first"),
    [("0.2.0", "sync"), ("0.2.0", "verify"), ("0.2.0", "shards"), ("0.3.0", "sync"), ("0.4.0", "sync")],
)
def test_it_goes_on_where_the_old_release_stopped(google, user, release, first):
    clients = play(google, user, sync=lambda: None, streams=streams_of(release))
    restore(user, release)
    before = contents(user, *streams_of(release), "custom_live", "custom_names")
    places = sorted(user.values("select id from geo_target_constant"))
    assert (len(before["campaign_history"]), len(before["customer_history"])) == (4, 5)

    if first == "verify":
        assert "Days that differ: 0, and 0" in user.verify().text
    asked_before = len(google.requests)
    outcomes = in_each_shard(user, 2 if first == "shards" else 1, lambda: user.sync(hours=1))

    assert max(each.days for each in google.requests[asked_before:]) <= 32
    assert not [each.text for each in outcomes if "read again" in each.text]
    assert contents(user, *before) == before
    assert sorted(user.values("select id from geo_target_constant")) == places != []
    if first != "shards":
        assert LEFT[release] - google.operations <= left_in(outcomes[0]) < LEFT[release]

    clients[0].drop(*clients[0].facts(clients[0].today() - timedelta(2)))
    clients[2].edit(clients[2].first("campaign"), name="Renamed")
    outcomes = in_each_shard(user, len(outcomes), lambda: user.sync(days=8))
    assert not [each.text for each in outcomes if "read again" in each.text]
    assert user.totals("campaign_performance") == user.totals("custom_live") == facts(*clients)
    after = contents(user, "campaign_history", "customer_history")
    assert after["customer_history"] == before["customer_history"]
    assert len(after["campaign_history"]) == 5 and {*after["campaign_history"]} > {*before["campaign_history"]}
    if FIGURES in before:
        assert {*contents(user, FIGURES)[FIGURES]} > {*before[FIGURES]}
        assert latest_figures(user) == facts(*clients)


def latest_figures(user):
    """Sum each row's last version by account and day."""
    row = "customer_id, campaign_id, segments_date, segments_device"
    last = f"select distinct on ({row}) * from {FIGURES} order by {row}, valid_from desc"
    user.query(f"create view latest_figures as {last}")
    return user.totals("latest_figures")
