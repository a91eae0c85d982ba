"""The views with Fivetran's names, joined to what Fivetran had loaded."""

import re
from collections import Counter
from datetime import date

import pytest
import yaml

from dev.host.client import PACKAGE, ROOT
from integration_tests.dbt.client_project import install
from integration_tests.dbt.old_fivetran import FORMER_CLIENT, OLD_COST, OLD_DAYS
from integration_tests.dbt.recipes import blocks
from integration_tests.dbt.september import EDITS, FIRST_DAY, TWO_URLS, days_of
from integration_tests.dbt.warehouse import Warehouse
from source_google_ads.catalog.resources import BUILT_IN, PRESETS

SPLIT = "customer_id date device ad_network_type"
FIGURES = "_fivetran_id _fivetran_synced clicks impressions cost_micros conversions conversions_value"
# Each table's key, its other columns, and the resource that has its traffic.
STATS = {
    "account_stats": (SPLIT, "", "customer"),
    "campaign_stats": (f"{SPLIT} id", "", "campaign"),
    "ad_group_stats": (f"{SPLIT} id", "campaign_id", "ad_group"),
    "ad_stats": (f"{SPLIT} ad_group_id ad_id", "ad_group campaign_id keyword_ad_group_criterion", "ad_group_ad"),
    "keyword_stats": (f"{SPLIT} ad_group_id ad_group_criterion_criterion_id", "campaign_id", "keyword_view"),
    "search_term_keyword_stats": (
        "customer_id date search_term keyword_ad_group_criterion search_term_match_type",
        "ad_group_id campaign_id info_text status",
        "search_term_view",
    ),
}
HISTORIES = {
    "account_history": ("id", "descriptive_name currency_code time_zone auto_tagging_enabled", "customer"),
    "campaign_history": (
        "id",
        "customer_id name status serving_status advertising_channel_type advertising_channel_subtype start_date "
        "end_date tracking_url_template",
        "campaign",
    ),
    "ad_group_history": ("id", "campaign_id campaign_name name status type", "ad_group"),
    "ad_history": ("id ad_group_id", "name type status display_url final_urls", "ad_group_ad"),
    "ad_group_criterion_history": (
        "id ad_group_id",
        "base_campaign_id type status keyword_match_type keyword_text",
        "ad_group_criterion",
    ),
}


def select(september, view, columns, rest=""):
    sql = f"select {', '.join(columns.split())} from {september.fivetran_views}.{view} {rest}"
    return september.warehouse.query(sql)


def costs(september, account_id):
    rest = f"where customer_id = {account_id} group by 1"
    return dict(select(september, "campaign_stats", "date sum(cost_micros)", rest))


def expected_costs(account, first_synced):
    synced = {day: totals.cost_micros for day, totals in account.totals(first_synced).items()}
    return {day: OLD_COST for day in OLD_DAYS if day < first_synced} | synced


@pytest.mark.parametrize("view", STATS)
def test_each_stats_view_has_fivetrans_columns_and_grain_and_googles_figures(september, view):
    key, others, resource = STATS[view]
    rows = select(september, view, f"{key} {others} {FIGURES} view_through_conversions")
    assert len({row[: len(key.split())] for row in rows}) == len(rows)

    for account in september.accounts:
        keyword = "segments.keyword.info.text, " * (resource == "search_term_view")
        query = (
            f"SELECT segments.date, {keyword}metrics.cost_micros, metrics.clicks, metrics.conversions FROM {resource}"
        )
        served = Counter()
        for row in september.google.rows(
            account, f"{query} WHERE segments.date BETWEEN '{FIRST_DAY}' AND '2026-09-30'"
        ):
            for name in ("costMicros", "clicks", "conversions"):
                served[row["segments"]["date"], name] += float(row["metrics"].get(name, 0))
        stored = Counter()
        where = f"where customer_id = {account.id} and date >= '{FIRST_DAY}'"
        for day, *figures in select(september, view, "date cost_micros clicks conversions", where):
            for name, figure in zip(("costMicros", "clicks", "conversions"), figures, strict=True):
                stored[str(day), name] += figure
        assert served
        assert stored == pytest.approx(served)


@pytest.mark.parametrize("view", HISTORIES)
def test_each_history_has_fivetrans_columns_and_one_active_row_which_is_the_latest(september, view):
    key, others, kind = HISTORIES[view]
    assert select(september, view, f"{others} _fivetran_synced")
    rows = select(september, view, f"{key} updated_at _fivetran_active", "order by updated_at")
    versions = {}
    for *entity, _, is_active in rows:
        versions.setdefault(tuple(entity), []).append(is_active)
    assert all(flags == [False] * (len(flags) - 1) + [True] for flags in versions.values())
    assert len({row[:-1] for row in rows}) == len(rows)
    # The manager and the former client have an account, and the latter a campaign.
    beside = {"customer": 2, "campaign": 1}.get(kind, 0)
    assert len(versions) == sum(len(account.all(kind)) for account in september.accounts) + beside


def test_values_are_written_as_fivetran_writes_them(september):
    boots = september.boots
    group, campaign = boots.first("ad_group"), boots.first("campaign")
    assert (f"[{', '.join(TWO_URLS)}]",) in select(september, "ad_history", "final_urls")
    assert set(
        select(september, "ad_stats", "ad_group keyword_ad_group_criterion", f"where ad_group_id = {group.id}")
    ) == {(group.resource_name, None)}
    assert select(september, "ad_group_history", "campaign_name", f"where id = {group.id}") == [(campaign.get("name"),)]
    assert select(
        september, "campaign_history", "start_date end_date", f"where id = {campaign.id} and _fivetran_active"
    ) == [(campaign.get("start_date_time")[:10], "2037-12-30")]
    where = f"where ad_group_id = {group.id} and keyword_text = 'boots'"
    assert select(september, "ad_group_criterion_history", "base_campaign_id keyword_match_type", where) == [
        (campaign.id, "BROAD")
    ]


def test_fivetrans_days_end_where_each_accounts_own_begin(september):
    assert costs(september, september.boots.id) == expected_costs(september.boots, FIRST_DAY)
    assert costs(september, FORMER_CLIENT) == dict.fromkeys(OLD_DAYS, OLD_COST)


def test_fivetran_fills_the_days_that_a_backfill_has_yet_to_reach(september):
    warehouse, boots, reached = september.warehouse, september.boots, date(2026, 8, 28)
    expected = expected_costs(boots, reached)
    with warehouse.changed("campaign_stats", f"delete from campaign_stats where segments_date < '{reached}'"):
        with warehouse.changed("sync_status", f"update sync_status set synced_from = '{reached}'"):
            assert costs(september, boots.id) == expected
        with warehouse.changed("sync_status", "delete from sync_status"):
            assert costs(september, boots.id) == expected


@pytest.mark.parametrize(
    "status",
    ["synced_from = '2024-09-24'", "synced_from = '2026-08-22', synced_through = '2029-09-24'"],
    ids=["a long empty start", "a short one at the end of Google's retention"],
)
def test_fivetran_keeps_the_days_that_google_no_longer_serves(september, status):
    with september.warehouse.changed("sync_status", f"update sync_status set {status}"):
        assert costs(september, september.boots.id) == expected_costs(september.boots, FIRST_DAY)


@pytest.mark.parametrize("through", [None, date(2026, 8, 26)], ids=["never read", "refused since"])
def test_fivetran_fills_the_days_of_an_account_that_is_behind(september, through):
    warehouse, boots = september.warehouse, september.boots
    unread, status = (
        (f"segments_date > '{through}'", f"synced_through = '{through}'")
        if through
        else ("true", "synced_from = null, synced_through = null")
    )
    with (
        warehouse.changed("campaign_stats", f"delete from campaign_stats where customer_id = {boots.id} and {unread}"),
        warehouse.changed("sync_status", f"update sync_status set {status} where customer_id = {boots.id}"),
    ):
        read = {day: totals.cost_micros for day, totals in boots.totals(FIRST_DAY, through).items() if through}
        assert costs(september, boots.id) == dict.fromkeys(OLD_DAYS, OLD_COST) | read


def test_another_metric_that_both_tools_have_is_kept(september):
    where = f"where customer_id = {september.boots.id}"
    ours = september.warehouse.query(f"select metrics_ctr from campaign_stats {where}")
    assert Counter(select(september, "campaign_stats", "ctr", where)) == Counter(ours + [(0.5,)] * 3)


def test_a_day_that_was_read_apart_leaves_no_gap_after_it_and_is_not_doubled(september):
    warehouse, boots = september.warehouse, september.boots
    gap = [date(2026, 8, 26), date(2026, 8, 27)]
    with (
        warehouse.changed(
            "campaign_stats", f"delete from campaign_stats where segments_date in ('{gap[0]}', '{gap[1]}')"
        ),
        warehouse.changed("sync_status", "update sync_status set synced_from = '2026-08-28'"),
    ):
        assert costs(september, boots.id) == expected_costs(boots, FIRST_DAY) | dict.fromkeys(gap, OLD_COST)


@pytest.mark.parametrize(
    ("emptied", "status"),
    [
        ("delete from campaign_stats", "select 1"),
        ("update campaign_stats set _ab_cdc_deleted_at = synced_at", "delete from sync_status"),
    ],
    ids=["as sync leaves it", "as Airbyte leaves it, with no sync_status"],
)
def test_a_day_that_google_has_emptied_stays_empty_even_if_it_is_the_first(september, emptied, status):
    warehouse, boots = september.warehouse, september.boots
    with (
        warehouse.changed("campaign_stats", f"{emptied} where segments_date in ('{FIRST_DAY}', '2026-08-27')"),
        warehouse.changed("sync_status", status),
    ):
        days = {*OLD_DAYS, *days_of(boots)} - {FIRST_DAY, date(2026, 8, 27)}
        assert costs(september, boots.id).keys() == days


def test_older_versions_come_first_and_only_the_latest_is_active(september):
    def names(id):
        return select(september, "campaign_history", "name _fivetran_active", f"where id = {id} order by updated_at")

    campaign = september.boots.first("campaign")
    name = campaign.get("name")
    assert names(campaign.id) == [("First name", False), ("Second name", False), (name, True)]
    assert names(1) == [("Former, at first", False), ("Former, at last", True)]


def test_an_entity_that_google_no_longer_returns_keeps_its_name_and_parent(september):
    group = september.edited["ad_group"]
    gone = f"""
        insert into ad_group_history (id, customer_id, ad_group_id, ad_group_status, change_status_resource_status)
        values ('{group.resource_name}|2026-09-25T01:00:00+00:00', {september.boots.id}, {group.id},
            'REMOVED', 'REMOVED')
    """
    with september.warehouse.changed("ad_group_history", gone):
        assert select(
            september, "ad_group_history", "name campaign_id status", f"where id = {group.id} and _fivetran_active"
        ) == [(EDITS["ad_group"][1], group.links["campaign"].id, "REMOVED")]


def test_the_preset_has_every_stream_that_the_views_read(september_duckdb):
    warehouse = september_duckdb.warehouse
    emptied = "begin;" + "".join(
        f"delete from {name};" for name in BUILT_IN.keys() - {*PRESETS["fivetran"], "click_view"}
    )
    views = [path.stem.removeprefix("google_ads__fivetran_") for path in PACKAGE.glob("models/fivetran/*.sql")]
    sql = " union all ".join(
        f"select shown::text from {september_duckdb.fivetran_views}.{view} shown" for view in views
    )
    assert Counter(warehouse.query(emptied + sql)) == Counter(warehouse.query(sql))


def test_the_runbooks_checks_find_the_days_that_differ_and_the_accounts_left_behind(september_duckdb):
    schemas = {
        "analytics_fivetran": september_duckdb.fivetran_views,
        "google_ads_raw": "main",
        "google_ads": september_duckdb.old_fivetran,
    }
    differing, left_behind = (
        september_duckdb.warehouse.query(re.sub(r"(\w+)\.", lambda name: f"{schemas[name[1]]}.", sql))
        for sql in blocks((ROOT / "docs/from-fivetran.md").read_text(), "sql")
    )
    assert [row[:2] for row in differing] == [(september_duckdb.boots.id, day) for day in OLD_DAYS if day >= FIRST_DAY]
    assert left_behind == [(FORMER_CLIENT,)]


def test_a_view_never_replaces_a_table_and_needs_no_old_schema(built):
    built.query("""
        create schema main_kept;
        create table main_kept.campaign_history as select 1 as id;
        create table account_stats as select *, 'SEARCH' as segments_ad_network_type from customer_performance;
    """)
    models = ("google_ads__fivetran_campaign_history", "google_ads__fivetran_account_stats")

    run = built.dbt("run", "--select", *models, google_ads_fivetran_views_schema="kept")

    assert list(run.problems) == [models[0]]
    assert "would replace the table" in run.problems[models[0]]
    assert built.query("from main_kept.campaign_history") == [(1,)]
    assert built.query("select sum(cost_micros) from main_kept.account_stats") == built.query(
        "select sum(metrics_cost_micros) from account_stats"
    )


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("main_fivetran", "would replace the tables in"),
        ("mistyped", "account_history is not in"),
        ("main", "cannot be in Fivetran's schema"),
    ],
)
def test_a_wrong_old_schema_is_an_error(built, old, said):
    settings = {"google_ads_fivetran_views_schema": "fivetran", "google_ads_old_fivetran_schema": old}
    run = built.dbt("run", "--select", "google_ads__fivetran_ad_stats", **settings)
    assert said in run.problems["google_ads__fivetran_ad_stats"]


def test_a_package_that_reads_the_views_through_fivetran_utils_is_built_after_them(built, tmp_path):
    """The stand-in for fivetran_utils has only its way of dispatching."""
    utils = """
        {% macro union_data() %}{{ adapter.dispatch('union_data', 'fivetran_utils')(*varargs) }}{% endmacro %}
        {% macro default__union_data() %}select '{{ varargs | join(' ') }}' as arguments{% endmacro %}
    """
    utils += utils.replace("union_data", "union_connections")
    (tmp_path / "utils/macros").mkdir(parents=True)
    (tmp_path / "utils/macros/union_data.sql").write_text(utils)
    (tmp_path / "utils/dbt_project.yml").write_text("name: fivetran_utils")
    models = {
        f"staged_{schema}": f"{{{{ fivetran_utils.union_data('account_history', 1, 2, 3, '{schema}', 5, 6, 7) }}}}"
        for schema in ("google_ads", "bing")
    } | {
        f"newer_{schema}": f"{{{{ fivetran_utils.union_connections(1, '{schema}', 'label', 4) }}}}"
        for schema in ("google_ads", "bing")
    }
    documented = yaml.safe_load(blocks((ROOT / "docs/from-fivetran.md").read_text(), "yaml")[1])
    project = Warehouse(built.host, built.target, google_ads_fivetran_views_schema="fivetran")
    install(project, tmp_path / "switcher", models, {"dispatch": documented["dispatch"]}, [tmp_path / "utils"])

    run = project.succeed("run", "--select", "+staged_google_ads", "staged_bing", "+newer_google_ads", "newer_bing")

    assert run.nodes.keys() == {"google_ads__fivetran_account_history", "google_ads__fivetran_label", *models}
    assert built.query("from staged_bing") == [("account_history 1 2 3 bing 5 6 7",)]
    assert built.query("from newer_bing") == [("1 bing label 4",)]
