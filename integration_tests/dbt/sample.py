"""The part of September that the emulators get, and its comparison with DuckDB."""

from collections import Counter

from dev.host.client import PACKAGE
from integration_tests.dbt.old_transfer import view_name
from integration_tests.dbt.september import STREAMS

SPEND = "agency__ad_spend_daily"
CUSTOM_VIEWS = ["byweek", "budgets", "pasted", "unsynced"]
INPUTS = ["exchange_rates", "meta_spend", "orders", "verticals"]
# A row for the merge to insert, one for it to update, and one for the hook to delete.
DAMAGE = f"""
    delete from {SPEND} where id = (select min(id) from {SPEND});
    update {SPEND} set spend = spend + 1, attribution_setting = null where id = 'meta|1';
    insert into {SPEND} (id, stat_date) values ('vanished', '2026-09-01');
"""
# The emulators are slow, so of the models that are one call of the same macro, they get only those that others read.
SYNCED = [
    *("customer", "campaign", "campaign_budget", "ad_group", "bidding_strategy", "conversion_action"),
    *("ad_group_criterion", "campaign_criterion", "change_event"),
    *(f"{name}_history" for name in ("customer", "campaign", "campaign_budget", "bidding_strategy", "ad_group_ad")),
    *("customer_performance", "campaign_performance", "ad_group_ad_performance", "ad_spend_daily", "landing_page_view"),
    *("search_term_view", "search_term_keyword_view", "campaign_search_term_view", "campaign_network_performance"),
    *("campaign_conversions", "campaign_stats", "ad_stats", "campaign_performance_history"),
]
_WRITTEN_OUT = [
    path.stem for name in ("agency", "analysis", "maturity") for path in PACKAGE.glob(f"models/{name}/*.sql")
]
BUILT = [
    *(f"+{model}" for model in _WRITTEN_OUT),
    *(f"+google_ads__fivetran_{name}" for name in ("campaign_stats", "ad_stats", "campaign_history", "ad_history")),
    *("+google_ads__transfer_campaign", "+google_ads__transfer_campaign_basic_stats"),
    *("+test_type:singular", "google_ads__campaign_conversions", "google_ads__click_view", *CUSTOM_VIEWS),
]


def rows(september, model, first=""):
    view = model.replace("google_ads__fivetran_", f"{september.fivetran_views}.")
    if (table := model.removeprefix("google_ads__transfer_")) != model:
        view = f"{september.transfer_views}.{view_name(table.title().replace('_', ''))}"
    return Counter(september.warehouse.query(f"{first}select * from {view}"))


def duckdbs_rows(september_duckdb, nodes, synced):
    """Give each model's rows on DuckDB, as they would be if only the `synced` streams were."""
    unsynced = sorted({*STREAMS} - {*synced})
    emptied = "begin;" + "".join(f"delete from {name};" for name in unsynced)  # never committed
    emptied += f"delete from sync_status where stream in {('', '', *unsynced)};"
    return {
        name: rows(september_duckdb, name, emptied)
        for name, node in nodes.items()
        if node.kind == "model" and name.removeprefix("google_ads__") not in (*unsynced, *INPUTS)
    }


def differences(september, expected):
    """Give an extra row and a missing one, for each model whose rows are not those expected."""
    found = {}
    for model, wanted in expected.items():
        stored = rows(september, model)
        if stored != wanted:
            found[model] = (next(iter(stored - wanted), None), next(iter(wanted - stored), None))
    return found
