"""The warehouse is the only copy of what Google no longer serves, so nothing but `purge` removes that."""

import re
from datetime import timedelta

import pytest

from dev.harness import facts
from dev.sandbox import faults, seed_account
from integration_tests.commands.test_config_changes import LIVE, REPORT
from integration_tests.commands.test_tables import BY_DEVICE, NAMES, ago


def column(user, table, name):
    return dict(user.query(f"select id, {name} from {table}"))


def contents(user, *tables):
    """Give every row as text, since DuckDB's times would need a further package."""
    return {name: sorted(user.values(f"select cast(t as varchar) from {name} as t")) for name in tables}


def restate_all(account, days=4):
    for fact in (fact for day in range(days) for fact in ago(account, day)):
        account.restate(fact, cost_micros=fact.cost_micros + 1)


def kept_table(outcome):
    return re.search(r"kept in the table (\w+)", outcome.text)[1]


def test_a_column_that_is_retired_taken_out_or_the_users_own_keeps_its_values(google, account, user):
    def extra(field):
        user.config["extra_fields"] = [{"stream": REPORT, "fields": [field]}]

    user.configure(account, REPORT)
    extra("campaign.name")
    user.sync()
    user.query(f"alter table {REPORT} add column note varchar; update {REPORT} set note = id")
    lost = ("metrics_conversions_value", "metrics_clicks", "campaign_name", "note")
    before, types = [column(user, REPORT, name) for name in lost], user.types(REPORT)
    assert all(any(each.values()) for each in before)
    google.versions.drop_field("metrics.conversions_value")
    google.versions.drop_field("metrics.clicks")

    for field, arguments in [("campaign.name", []), ("campaign.status", []), ("campaign.status", ["--reset", REPORT])]:
        extra(field)
        restate_all(account)
        user.sync(*arguments, days=8)
        assert [column(user, REPORT, name) for name in lost] == before
        assert user.totals(REPORT) == facts(account)
    assert user.types(REPORT).items() > types.items()
    assert user.values(f"select distinct campaign_status from {REPORT}") == ["ENABLED"]
    user.verify()


def test_a_field_that_one_account_refuses_is_kept_there_and_restated_elsewhere(google, manager, clients, user):
    user.configure(manager, REPORT, "ad_spend_daily")
    user.sync()
    before = facts(clients[0], figure="conversions")
    said = "Unrecognized field in the query: 'metrics.conversions'."
    google.inject(
        faults.ads_error("queryError", "UNRECOGNIZED_FIELD", said),
        lambda each: each.customer_id == clients[0].id and re.search(r"metrics\.conversions\b", each.query),
    )
    for client in clients[:2]:
        client.restate(ago(client, 2)[0], conversions=77, cost_micros=1)

    user.sync(hours=1)

    assert user.totals(REPORT) == facts(*clients)
    expected = before | facts(*clients[1:], figure="conversions")
    assert user.totals(REPORT, "metrics_conversions") == expected
    assert user.totals("ad_spend_daily", "conversions", "stat_date") == pytest.approx(expected)
    google.clear_faults()
    user.sync(days=8)
    user.sync(hours=1)
    assert user.totals(REPORT, "metrics_conversions") == facts(*clients, figure="conversions")


def test_a_reset_that_google_does_not_answer_touches_nothing(google, account, user):
    query = dict(LIVE)
    user.configure(account, REPORT, custom_queries=[query])
    user.sync()
    before = contents(user, REPORT, "custom_live")
    query["query"] = BY_DEVICE
    reset = ["--reset", REPORT, "--reset", "custom_live"]
    google.revoke_grant()
    user.sync(*reset, hours=1, code=1)
    google.revoke_grant(False)
    google.inject(faults.quota(retry_delay=600), lambda each: each.resource == "campaign")
    assert "kept in the table" not in user.sync(*reset, hours=1, code=3).text
    assert contents(user, *before) == before


def test_a_reset_keeps_old_days_rows_added_by_hand_former_clients_and_versions(google, manager, clients, user):
    first, former = clients[:2]
    old_day = first.today() - timedelta(700)
    first.add_fact(old_day, first.first("campaign"), impressions=1, cost_micros=7)
    user.configure(manager, REPORT, "campaign_history", custom_queries=[NAMES])
    user.sync()
    first.edit(first.first("campaign"), name="Renamed")
    user.sync(hours=1)
    user.query(
        f"insert into {REPORT} (id, customer_id, segments_date, metrics_cost_micros) "
        f"values ('by hand', {first.id}, '2022-03-04', 5)"
    )
    if user.target["type"] == "postgres":
        user.query(f"grant select on {REPORT} to public")
    totals, versions = user.totals(REPORT), contents(user, "campaign_history")
    assert (first.id, str(old_day)) in totals
    former.edit(former.customer, status="CANCELED")
    user.query(f"update {REPORT} set metrics_ctr = -1 where customer_id = {first.id} and metrics_cost_micros > 7")

    user.sync("--reset", REPORT, "--reset", "campaign_history", "--reset", "custom_names", days=600, code=3)

    assert user.totals(REPORT) == totals and contents(user, "campaign_history") == versions
    assert user.values(f"select count(*) from {REPORT} where metrics_ctr < 0") == [0]
    assert sorted(user.values("select customer_id from custom_names")) == [each.id for each in clients]
    if user.target["type"] == "postgres":
        assert user.values(f"select has_table_privilege('public', '{REPORT}', 'select')") == [True]


def test_a_changed_query_keeps_its_old_rows_in_a_table_of_their_own(account, user):
    query = dict(LIVE)
    user.configure(account, REPORT, custom_queries=[query])
    user.sync()
    for change in ({"query": BY_DEVICE}, NAMES | {"name": "live"}, LIVE | {"as_written": False}):
        before = contents(user, "custom_live")["custom_live"]
        query |= change
        restate_all(account, days=1)
        assert "--reset custom_live" in user.sync(hours=1, code=1).text
        assert user.totals(REPORT) == facts(account), "the other streams go on"
        kept = kept_table(user.sync("--reset", "custom_live"))
        assert contents(user, kept)[kept] == before
    assert user.totals("custom_live") == facts(account)


def test_a_changed_query_loses_nothing_though_its_tables_record_is_lost(account, user):
    query = dict(LIVE)
    user.configure(account, custom_queries=[query])
    user.sync()
    user.query("delete from _google_ads_tables")
    user.config["custom_queries"] = [NAMES | {"name": "live"}]
    assert "Rename it" in user.sync(hours=1, code=1).text
    user.config["custom_queries"] = [{"name": "live", "query": BY_DEVICE}]
    kept = kept_table(user.sync("--reset", "custom_live", hours=1))
    assert user.totals(kept) == user.totals("custom_live") == facts(account)


def test_two_configs_in_one_schema_touch_only_their_own_accounts(manager, clients, user):
    def as_config(number, query=LIVE):
        settings = {"custom_queries": [NAMES, query], "login_customer_id": str(manager.id)}
        user.configure(clients[number], REPORT, "campaign_history", **settings)
        return user

    both = [each.id for each in clients[:2]]
    for number in (0, 1):
        as_config(number).sync()
    versions = contents(user, "campaign_history")
    as_config(0).sync("--reset", REPORT, "--reset", "campaign_history", hours=1)
    assert contents(user, "campaign_history") == versions and user.totals(REPORT) == facts(*clients[:2])
    assert sorted(user.values("select customer_id from custom_names")) == both
    assert sorted(user.values("select distinct customer_id from sync_status where status = 'ok'")) == both

    paused = LIVE | {"query": LIVE["query"].replace("ENABLED", "PAUSED")}
    assert "another config syncs" in as_config(0, paused).sync("--reset", "custom_live", code=1).text
    assert user.totals("custom_live") == facts(*clients[:2])
    user.query("alter table custom_live rename to was_live")
    for number in (0, 1):
        as_config(number, paused).sync(hours=1)
    assert user.totals("custom_live") == {}


@pytest.mark.parametrize("loss", ["delete from _google_ads_state", "update _google_ads_state set state = '{'"])
def test_rows_that_stopped_matching_outlive_the_state(google, manager, user, loss):
    """The second config's account arrives in no sync after the loss, so only its missing tally calls for an audit."""
    accounts = [seed_account(google.add_account(1000000000 + n, manager=manager), days=10, full=False) for n in (0, 1)]

    def sync_each(**wait):
        for account in accounts:
            user.configure(account, "campaign_history", custom_queries=[LIVE], login_customer_id=str(manager.id))
            user.sync(**wait)

    sync_each()
    for account in accounts:
        account.edit(account.first("campaign"), status="PAUSED")
    sync_each(hours=1)
    versions = contents(user, "campaign_history")
    user.query(f"{loss} where stream <> '_connection'")
    accounts[1].drop(*ago(accounts[1], 4))

    assert "Run sync first" in user.verify("--repair", code=1).text
    sync_each(hours=1)

    assert user.totals("custom_live") == facts(*accounts) and contents(user, "campaign_history") == versions
    assert "differ: 0" in user.verify("--repair").text


def test_verify_writes_nothing_but_its_spending(account, user):
    user.configure(account, REPORT, "campaign")
    user.sync()
    user.query("alter table campaign rename to away")
    before = contents(user, "_google_ads_tables", "_google_ads_state", REPORT, "sync_status")
    assert "in part:\n  campaign: " in user.verify("--dry-run").text
    if user.target["type"] == "postgres":
        role = schema = user.target["schema"]
        user.query(f"""create role {role} login password 'read-word'; grant usage on schema {schema} to {role};
            grant select on _google_ads_state, _google_ads_tables to {role}""")
        owner, user.to = user.to, re.sub("//.*@", f"//{role}:read-word@", user.to)
        user.verify("--dry-run")
        user.to = owner
    assert contents(user, *before) == before

    user.verify(code=3)

    after = contents(user, *before)
    changed = {row for name in before for row in set(before[name]) ^ set(after[name])}
    assert changed and all("|_connection" in row for row in changed)
    user.query("alter table away rename to campaign")
    assert "Warning" not in user.sync(days=1).text
