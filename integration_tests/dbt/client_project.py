"""A user's dbt project that installs the package, over tables small enough to work out on paper."""

import json

from dev.host.client import PACKAGE

SETTINGS = {
    "agency_other_spend_tables": ["meta_spend"],
    "agency_conversions_table": "orders",
    "agency_exchange_rates_table": "exchange_rates",
    "agency_reporting_currency": "USD",
    "agency_verticals_table": "verticals",
    "google_ads_mature_after_days": 10,
}
_SHAPE = """
    id text, stat_date date, platform text, client_key text, account_id text, currency text, spend decimal(38, 9),
    impressions bigint, clicks bigint, conversions decimal(38, 9), attribution_setting text
"""
GOOGLE_SPEND = f"""
    create table ad_spend_daily ({_SHAPE});
    insert into ad_spend_daily values
        ('1', '2026-08-01', 'google_ads', 'alpine', '1', 'USD', 100, 10000, 100, 10, 'last_click'),
        ('2', '2026-08-31', 'google_ads', 'alpine', '1', 'USD', 200, 20000, 100, 10, 'last_click'),
        ('3', '2026-09-01', 'google_ads', 'alpine', '1', 'USD', 50, 0, 0, 0, 'last_click'),
        ('4', '2026-08-05', 'google_ads', 'birch', '2', 'USD', 80, 4000, 200, 4, 'last_click'),
        ('5', '2026-08-05', 'google_ads', 'birch', '3', 'EUR', 900, 30000, 200, 4, 'last_click'),
        ('6', '2026-09-05', 'google_ads', 'cedar', '4', 'USD', 10, 1000, 10, 1, 'data_driven; last_click');
"""
OTHER_TABLES = f"""
    create table rates (rate_date date, currency text, rate decimal(20, 12));
    create table meta_raw ({_SHAPE}, _ab_cdc_deleted_at timestamp);
    insert into meta_raw values
        ('1', '2026-08-02', 'meta', 'alpine', 'act_1', 'USD', 200, 50000, 500, 15, '7d_click', null),
        ('2', '2026-08-03', 'meta', 'alpine', 'act_1', 'USD', 999, 1, 1, 1, '7d_click', '2026-08-04'),
        ('j2', '2026-07-02', 'meta', 'boots', 'act_2', 'USD', 10, 1000, 10, 1, '7d_click', null),
        ('j3', '2026-07-02', 'meta', 'elm', 'act_3', 'USD', 20, 1000, 20, 2, '7d_click', null),
        ('j4', '2026-07-02', 'meta', 'fir', 'act_4', 'USD', 30, 2000, 30, 2, '7d_click', null),
        ('j5', '2026-07-02', 'meta', 'gum', 'act_5', 'USD', 50, 2000, 50, 4, '7d_click', null),
        ('j6', '2026-07-02', 'meta', 'hazel', 'act_6', 'USD', 60, 3000, 60, 8, '7d_click', null);
    create table industries (client_key text, vertical text);
    insert into industries values ('boots', 'Retail'), (' Elm', 'retail '), ('fir', 'Retail'), ('gum', 'Retail');
    create table shop_orders (client text, placed date, source text);
    insert into shop_orders values
        ('alpine', '2026-08-01', 'google_ads'), ('alpine', '2026-08-02', 'google_ads'),
        ('alpine', '2026-08-09', 'meta'), ('alpine', '2026-08-20', null), ('alpine', '2026-08-31', null),
        ('birch', '2026-08-06', null), ('cedar', '2026-09-06', null), ('boots', '2026-07-03', 'meta');
"""


def install(warehouse, folder, models=None, more_settings=None, more_packages=()):
    """Point the warehouse at a new project in `folder`."""
    orders = "client as client_key, placed as conversion_date, source as platform, 1 as conversions"
    files = {
        "dbt_project.yml": json.dumps(
            {"name": "client", "profile": "google_ads", "vars": SETTINGS, **(more_settings or {})}
        ),
        "packages.yml": json.dumps({"packages": [{"local": str(path)} for path in (PACKAGE, *more_packages)]}),
        "models/meta_spend.sql": _select("*", "meta_raw"),
        "models/orders.sql": _select(orders, "shop_orders"),
        "models/exchange_rates.sql": _select("*", "rates"),
        "models/verticals.sql": _select("*", "industries"),
        **{f"models/{name}.sql": sql for name, sql in (models or {}).items()},
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    warehouse.project = folder
    assert not warehouse.dbt("deps").error


def _select(columns, table):
    return f"select {columns} from {{{{ api.Relation.create(target.database, target.schema, '{table}') }}}}"
