"""The views with the names of BigQuery's transfer, joined to what the transfer had loaded."""

import re
from collections import Counter, defaultdict
from datetime import date, datetime

import pytest

from dev.host.client import PACKAGE, ROOT
from integration_tests.dbt.old_fivetran import FORMER_CLIENT, OLD_COST, OLD_DAYS
from integration_tests.dbt.old_transfer import LATEST_DAY, SNAPSHOT_DAYS, TRANSFER_ID, view_name
from integration_tests.dbt.recipes import blocks
from integration_tests.dbt.september import EDITS, FIRST_DAY, FIRST_SYNC, SECOND_SYNC, days_of
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.resources import BUILT_IN, PRESETS

RUNBOOK = (ROOT / "docs/from-transfer.md").read_text()
SPLIT = "customer_id _DATA_DATE segments_device segments_ad_network_type"
# Each view's key beside the split, the resource that has its traffic, and how many columns Google's page lists.
STATS = {
    "AccountBasicStats": ("", "customer", 13),
    "CampaignBasicStats": ("campaign_id", "campaign", 15),
    "AdGroupBasicStats": ("ad_group_id", "ad_group", 17),
    "AdBasicStats": ("ad_group_ad_ad_group ad_group_ad_ad_id", "ad_group_ad", 19),
    "KeywordBasicStats": ("ad_group_id ad_group_criterion_criterion_id", "keyword_view", 18),
}
ENTITIES = {
    "Customer": ("customer_id", "customer", 7),
    "Campaign": ("campaign_id", "campaign", 27),
    "AdGroup": ("ad_group_id", "ad_group", 21),
    "Ad": ("ad_group_id ad_group_ad_ad_id", "ad_group_ad", 77),
    "Keyword": ("ad_group_id ad_group_criterion_criterion_id", "ad_group_criterion", 32),
    "Budget": ("campaign_budget_id", "campaign_budget", 13),
}
PRESENT = "_DATA_DATE = _LATEST_DATE"


def view(september, table):
    return f'{september.transfer_views}."{view_name(table)}"'


def select(september, table, columns, where="true"):
    sql = f"select {', '.join(columns.split())} from {view(september, table)} where {where}"
    return september.warehouse.query(sql)


def snapshot_days(account):
    return days_of(account, FIRST_SYNC.astimezone(account.zone).date())


def by_day(september, table, column, where):
    rows = select(september, table, f"_DATA_DATE {column}", where)
    assert len(dict(rows)) == len(rows), "a day comes twice"
    return dict(rows)


@pytest.mark.parametrize("table", STATS)
def test_each_stats_view_has_the_transfers_grain_and_googles_figures(september, table):
    key, resource, _ = STATS[table]
    keys = select(september, table, f"{SPLIT} {key}")
    assert len(set(keys)) == len(keys)
    for account in september.accounts:
        query = f"SELECT segments.date, metrics.cost_micros, metrics.clicks FROM {resource}"
        served, stored = Counter(), Counter()
        for row in september.google.rows(
            account, f"{query} WHERE segments.date BETWEEN '{FIRST_DAY}' AND '2026-09-30'"
        ):
            served[row["segments"]["date"], "cost"] += int(row["metrics"].get("costMicros", 0))
            served[row["segments"]["date"], "clicks"] += int(row["metrics"].get("clicks", 0))
        where = f"customer_id = {account.id} and segments_date >= '{FIRST_DAY}' and _LATEST_DATE = '{account.today()}'"
        for day, cost, clicks in select(september, table, "_DATA_DATE metrics_cost_micros metrics_clicks", where):
            stored[str(day), "cost"] += cost
            stored[str(day), "clicks"] += clicks
        assert served
        assert stored == served


@pytest.mark.parametrize("table", ENTITIES)
def test_each_entity_is_there_once_on_every_day_from_the_first_sync_to_its_accounts_today(september, table):
    key, kind, _ = ENTITIES[table]
    assert september.boots.today() != september.bikes.today()
    for account in september.accounts:
        entities = [entity for entity in account.all(kind) if table != "Keyword" or entity.get("type") == "KEYWORD"]
        days = snapshot_days(account)
        where = f"customer_id = {account.id} and _LATEST_DATE = '{account.today()}'"
        if table == "Campaign":
            where += f" and _DATA_DATE >= '{days[0]}'"
        shown = defaultdict(list)
        for day, *entity in sorted(select(september, table, f"_DATA_DATE {key}", where)):
            shown[tuple(entity)].append(day)
        assert len(shown) == len(entities)
        assert days in shown.values()
        for own_days in shown.values():
            # Some keywords were added on the way.
            assert own_days == (days[-len(own_days) :] if table == "Keyword" else days)


def test_a_first_sync_that_began_before_midnight_leaves_no_partial_snapshot(september):
    """One ad group's first version is dated by its last change, two days before. The others were read on the 10th."""
    warehouse, boots = september.warehouse, september.boots
    began = "set synced_at = '2026-09-10 03:59:00+00:00'"
    with (
        warehouse.changed("ad_group_history", f"update ad_group_history {began} where synced_at = '{FIRST_SYNC}'"),
        warehouse.changed("ad_group", f"update ad_group {began}"),
    ):
        assert select(september, "AdGroup", "min(_DATA_DATE)", f"customer_id = {boots.id}") == [(date(2026, 9, 10),)]


@pytest.mark.parametrize("table", ["Campaign", "AdGroup", "Ad", "Keyword"])
def test_an_entity_that_was_edited_before_we_first_saw_it_has_a_snapshot_for_each_day_with_figures(september, table):
    """The feed dates it by that edit, on the 20th. One that it lists as added was not there before."""
    kind, boots = ENTITIES[table][1], september.boots
    entity, days = boots.first(kind), snapshot_days(boots)
    ids = zip(ENTITIES[table][0].split(), entity.tail.split("~"), strict=True)
    where = " and ".join(f"{column} = {id}" for column, id in ids) + f" and _DATA_DATE >= '{days[0]}'"
    for status, expected in (("CHANGED", days), ("ADDED", days_of(boots, date(2026, 9, 20)))):
        seen_late = f"""
            delete from {kind}_history where id like '{entity.resource_name}|%' and synced_at > '{FIRST_SYNC}';
            update {kind}_history
            set id = '{entity.resource_name}|2026-09-20T12:00:00+00:00', change_status_resource_status = '{status}'
            where id like '{entity.resource_name}|%'
        """
        with september.warehouse.changed(f"{kind}_history", seen_late):
            assert sorted(by_day(september, table, "customer_id", where)) == expected


def test_a_manager_is_no_customer(september):
    assert {id for (id,) in select(september, "Customer", "customer_id")} == {september.boots.id, september.bikes.id}


def test_a_snapshot_is_the_day_as_it_ended_in_the_accounts_zone_with_its_budget_then(september):
    for account in september.accounts:
        days = snapshot_days(account)
        for campaign in account.all("campaign"):
            expected = []
            for day in days:
                held = september.held(account, campaign, day, "campaign_budget")
                budget = next(budget for budget in account.all("campaign_budget") if budget.resource_name == held)
                settings = [september.held(account, campaign, day, field) for field in ("name", "status")]
                expected.append((day, *settings, september.held(account, budget, day, "amount_micros")))
            where = f"customer_id = {account.id} and campaign_id = {campaign.id} and _DATA_DATE >= '{days[0]}'"
            columns = "_DATA_DATE campaign_name campaign_status campaign_budget_amount_micros"
            assert sorted(select(september, "Campaign", columns, where)) == expected


def test_columns_of_other_entities_are_joined_on(september):
    boots = september.boots
    campaign, strategy, group = (boots.first(kind) for kind in ("campaign", "bidding_strategy", "ad_group"))
    where = f"campaign_id = {campaign.id} and _DATA_DATE >= '2026-09-10'"
    assert by_day(september, "Campaign", "bidding_strategy_name", where) == {
        # The change feed does not list strategies, so the new name dates from the next read.
        day: "Portfolio CPA" if day < SECOND_SYNC.date() else strategy.get("name")
        for day in snapshot_days(boots)
    }
    for table in ("AdGroup", "Keyword"):
        rows = select(september, table, "campaign_bidding_strategy campaign_bidding_strategy_type", where)
        assert set(rows) == {(strategy.resource_name, "TARGET_CPA")}
    assert set(select(september, "Budget", "customer_descriptive_name")) == {("Alpine Boots",), ("Bikes",)}
    columns = "campaign_base_campaign ad_group_base_ad_group ad_group_ad_ad_group"
    with (
        september.warehouse.changed("campaign", "update campaign set campaign_base_campaign = 'base of ' || id"),
        september.warehouse.changed("ad_group", "update ad_group set ad_group_base_ad_group = 'base of ' || id"),
    ):
        assert set(select(september, "AdBasicStats", columns, f"ad_group_id = {group.id}")) == {
            (f"base of {campaign.resource_name}", f"base of {group.resource_name}", group.resource_name)
        }


def test_todays_snapshot_has_what_google_recomputed_and_earlier_ones_do_not(september):
    campaign = september.boots.first("campaign")
    recomputed = "update campaign set campaign_serving_status = 'SUSPENDED', synced_at = '2026-09-24 15:00:00+00:00'"
    with september.warehouse.changed("campaign", recomputed):
        where = f"campaign_id = {campaign.id} and _DATA_DATE >= '2026-09-23'"
        assert by_day(september, "Campaign", "campaign_serving_status", where) == {
            date(2026, 9, 23): "SERVING",
            date(2026, 9, 24): "SUSPENDED",
        }


def test_an_entity_that_google_no_longer_returns_keeps_its_name_and_its_campaigns_bidding(september):
    group = september.edited["ad_group"]
    gone = f"""
        insert into ad_group_history (id, customer_id, ad_group_id, ad_group_status, change_status_resource_status)
        values ('{group.resource_name}|2026-09-24T16:00:00+00:00', {september.boots.id}, {group.id},
            'REMOVED', 'REMOVED')
    """
    columns = "ad_group_name ad_group_status campaign_bidding_strategy_type"
    with september.warehouse.changed("ad_group_history", gone):
        assert select(september, "AdGroup", columns, f"ad_group_id = {group.id} and {PRESENT}") == [
            (EDITS["ad_group"][1], "REMOVED", group.links["campaign"].get("bidding_strategy_type"))
        ]


def test_the_transfers_figures_end_where_each_accounts_own_begin_and_wait_for_the_backfill(september):
    warehouse, boots, reached = september.warehouse, september.boots, date(2026, 8, 28)

    def costs(account_id):
        where = f"customer_id = {account_id} group by 1"
        return by_day(september, "CampaignBasicStats", "sum(metrics_cost_micros)", where)

    def expected(first_synced):
        synced = {day: totals.cost_micros for day, totals in boots.totals(first_synced).items()}
        return {day: OLD_COST for day in OLD_DAYS if day < first_synced} | synced

    assert costs(boots.id) == expected(FIRST_DAY)
    assert costs(FORMER_CLIENT) == dict.fromkeys(OLD_DAYS, OLD_COST)
    with warehouse.changed("campaign_stats", f"delete from campaign_stats where segments_date < '{reached}'"):
        for unread in (f"synced_from = '{reached}'", "gaps = '2026-01-01/2026-01-09,2026-08-25/2026-08-27'"):
            with warehouse.changed("sync_status", f"update sync_status set {unread}"):
                assert costs(boots.id) == expected(reached)


def test_the_transfers_snapshots_end_where_each_accounts_own_begin(september):
    boots, campaign = september.boots, september.boots.first("campaign")
    old = dict.fromkeys(SNAPSHOT_DAYS, "As the transfer saw it")
    ours = dict.fromkeys(snapshot_days(boots), campaign.get("name"))
    assert by_day(september, "Campaign", "campaign_name", f"campaign_id = {campaign.id}") == old | ours
    assert by_day(september, "Campaign", "campaign_name", f"customer_id = {FORMER_CLIENT}") == old
    latest = {(FORMER_CLIENT, LATEST_DAY), *((account.id, account.today()) for account in september.accounts)}
    assert set(select(september, "Campaign", "customer_id _LATEST_DATE")) == latest
    assert set(select(september, "Campaign", "customer_id _DATA_DATE", PRESENT)) == latest


def test_a_column_that_the_old_view_lacks_is_worked_out_from_another(september):
    former = f"customer_id = {FORMER_CLIENT}"
    assert set(select(september, "Campaign", "campaign_start_date", former)) == {(date(2025, 3, 1),)}
    assert select(september, "Ad", "ad_group_id", f"{former} and {PRESENT}") == [(78,)]
    campaign = september.boots.first("campaign")
    start = datetime.fromisoformat(campaign.get("start_date_time"))
    where = f"campaign_id = {campaign.id} and {PRESENT}"
    assert select(september, "Campaign", "campaign_start_date campaign_start_date_time", where) == [
        (start.date(), start)
    ]


def test_the_runbook_lists_each_of_googles_columns_that_a_view_leaves_out(september_duckdb):
    listed = Counter()
    for views, columns in re.findall(r"^\| (.+) \| (.+) \|$", RUNBOOK.partition("Left out")[2].split("\n\n")[0], re.M):
        names = [name for name in re.findall(r"`(\w+)`", columns) if not name.endswith("_")]
        for table in STATS if "BasicStats" in views else re.findall(r"`(\w+)`", views):
            listed[table] += len(names)
    for table, (_, _, at_google) in (STATS | ENTITIES).items():
        shown = [name for name, *_ in september_duckdb.warehouse.query(f"describe {view(september_duckdb, table)}")]
        assert shown[-2:] == ["_DATA_DATE", "_LATEST_DATE"]
        assert len(shown[:-2]) + listed[table] == at_google, table


def test_the_preset_has_every_stream_that_the_views_read(september_duckdb):
    warehouse = september_duckdb.warehouse
    unselected = BUILT_IN.keys() - {*PRESETS["transfer"], "click_view"}
    emptied = "begin;" + "".join(f"delete from {name};" for name in unselected)
    sql = " union all ".join(
        f"select shown::text from {view(september_duckdb, table)} shown" for table in STATS | ENTITIES
    )
    assert Counter(warehouse.query(emptied + sql)) == Counter(warehouse.query(sql))
    assert len(STATS | ENTITIES) == len(list(PACKAGE.glob("models/transfer/*.sql")))


def test_the_runbooks_checks_find_the_days_that_differ_and_the_accounts_left_behind(september_duckdb):
    schemas = {
        "reporting_transfer": september_duckdb.transfer_views,
        "google_ads": "main",
        "old_transfer": september_duckdb.old_transfer,
    }
    differing, left_behind = (
        september_duckdb.warehouse.query(re.sub(r"(\w+)\.", lambda name: f"{schemas[name[1]]}.", sql))
        for sql in blocks(RUNBOOK, "sql")
    )
    assert [row[:2] for row in differing] == [(september_duckdb.boots.id, day) for day in OLD_DAYS if day >= FIRST_DAY]
    assert left_behind == [(FORMER_CLIENT,)]


def test_the_first_snapshot_stands_in_on_request_and_extra_fields_restores_a_column(built, agency):
    """These accounts have no history, and the transfer has one day of one of them."""
    name = "ad_group_criterion_position_estimates_estimated_add_cost_at_first_position_cpc"
    field = name.replace("criterion_", "criterion.").replace("estimates_", "estimates.")
    built.query(f"""
        alter table ad_group_criterion add {column_name(field)} bigint default 5;
        alter table campaign add campaign_percent_cpc_enhanced_cpc_enabled boolean default true;
        create schema old;
        create table old.{view_name("Keyword")} as
        select {agency.boots.id} as customer_id, date '2026-09-21' as _DATA_DATE, 9 as {name};
    """)
    built.succeed(
        *("run", "--select", "google_ads__transfer_keyword"),
        google_ads_transfer_views_schema="views",
        google_ads_transfer_id="123-456-7890",
        google_ads_old_transfer_schema="old",
        google_ads_transfer_snapshots_from="2026-09-20",
    )
    keywords = f"main_views.{view_name('Keyword')}"
    enhanced = f"select distinct campaign_percent_cpc_enhanced_cpc_enabled from {keywords} where {PRESENT}"
    assert built.query(enhanced) == [(True,)]
    rows = built.query(f"select distinct customer_id, day(_DATA_DATE), {name} from {keywords}")
    assert sorted(rows) == [
        (account.id, day, 9 if (account, day) == (agency.boots, 21) else 5)
        for account in (agency.boots, agency.tea)
        for day in range(20, 25)
    ]


def test_a_wrong_id_is_an_error_and_the_transfers_own_view_is_never_replaced(built):
    built.query(f"""
        create schema old;
        create table old.ads_Customer_9999999999 as select 1 as customer_id;
        create schema main_live;
        create table main_live.p_{view_name("Budget")} as select 1 as customer_id;
        create view main_live.{view_name("Budget")} as from main_live.p_{view_name("Budget")};
    """)
    run = built.dbt(
        *("run", "--select", "google_ads__transfer_budget", "google_ads__transfer_customer"),
        google_ads_transfer_views_schema="live",
        google_ads_transfer_id=TRANSFER_ID,
        google_ads_old_transfer_schema="old",
    )
    assert "would replace the transfer's own" in run.problems["google_ads__transfer_budget"]
    assert f"No view named ads_..._{TRANSFER_ID} is in" in run.problems["google_ads__transfer_customer"]
