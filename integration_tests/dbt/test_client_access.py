"""Each client sees only its own rows in PostgreSQL, through the views too."""

from collections import Counter

import pytest

from dev.host.client import PACKAGE, HostError
from integration_tests.dbt.client_access import signed_in

AGENCY_MODELS = {path.stem for path in (PACKAGE / "models/agency").glob("*.sql")}
BY_CLIENT = sorted(AGENCY_MODELS - {"agency__current_spend", "agency__exchange_rates"})

# Their views are in schemas of their own, which are closed to clients.
OTHER_TOOLS = ("fivetran", "transfer")


@pytest.fixture
def client(september_postgres):
    return signed_in(september_postgres.warehouse, "harbour")


def test_every_table_and_model_shows_a_client_its_own_account_and_no_other(september_postgres, client):
    owner = september_postgres.warehouse
    names = client.query(
        f"""select table_name from information_schema.columns
        where table_schema = '{owner.target["schema"]}' and column_name = 'customer_id'"""
    )
    models = {path.stem for path in PACKAGE.glob("models/**/google_ads__*.sql") if path.parent.name not in OTHER_TOOLS}
    assert models | {"campaign_performance", "custom_ByWeek", "sync_status"} <= {name for (name,) in names}

    sql = " union all ".join(
        f"""select '{name}', customer_id, count(*) from "{name}" group by 2""" for (name,) in names
    )
    everyones = owner.query(sql)
    assert sorted(client.query(sql)) == sorted(row for row in everyones if row[1] == september_postgres.boots.id)
    assert september_postgres.bikes.id in {row[1] for row in everyones}


@pytest.mark.parametrize(
    "model",
    [
        "google_ads__geographic_city_view",
        "google_ads__campaign_days",
        "google_ads__campaign_performance_history",
        "google_ads__maturity",
    ],
)
def test_a_clients_rows_are_whole(september_postgres, client, model):
    expected = september_postgres.warehouse.query(f"select * from {model} where client_key = 'boots'")
    assert Counter(client.query(f"select * from {model}")) == Counter(expected) != Counter()


@pytest.mark.parametrize("model", BY_CLIENT)
def test_an_agency_model_shows_a_client_all_its_own_rows_and_no_other(september_postgres, client, model):
    owner, sql = september_postgres.warehouse, f"select * from {model}"
    assert Counter(client.query(sql)) == Counter(owner.query(f"{sql} where client_key = 'boots'")) != Counter()
    assert owner.query(f"{sql} where client_key <> 'boots'")


def test_a_client_can_read_all_that_it_is_granted(september_postgres, client):
    granted = client.query(
        f"""select relname from pg_class where relnamespace = '{client.target["schema"]}'::regnamespace
        and relkind = 'v' and has_table_privilege(oid, 'select')"""
    )
    assert {"agency__converted_spend", "agency__exchange_rates", "agency__blended_cpa"} < {name for (name,) in granted}
    assert client.query(";".join(f'select * from "{name}" limit 0' for (name,) in granted)) == []


def test_a_login_without_a_key_sees_only_the_google_spend_of_its_accounts(september_postgres):
    owner, boots = september_postgres.warehouse, september_postgres.boots
    owner.query(f"""
        create role branch login password 'change me' in role clients;
        insert into client_access.accounts values ('branch', {boots.id})
    """)
    branch = signed_in(owner, "branch")
    assert branch.query("select distinct account_id from agency__converted_spend") == [(str(boots.id),)]
    for table in ("agency__benchmarks", "agency__actual_conversions", "client_access.client_keys"):
        assert branch.query(f"select * from {table}") == []


@pytest.mark.parametrize(
    "sql",
    [
        "select * from _google_ads_state",
        "select * from meta_spend",
        "select * from orders",
        "select * from verticals",
        "select * from agency__current_spend",
        "select customer_id from geo_target_constant",
        "select * from {}.campaign_history",
        "insert into client_access.accounts values ('harbour', 4445556666)",
        "insert into client_access.client_keys values ('harbour', 'alpine')",
    ],
)
def test_what_has_no_policy_is_closed(september_postgres, client, sql):
    with pytest.raises(HostError, match="permission denied"):
        client.query(sql.format(september_postgres.fivetran_views))


def test_an_unlisted_client_sees_nothing_and_staff_see_all(september_postgres):
    owner, sql = september_postgres.warehouse, "select count(distinct customer_id) from google_ads__campaigns"
    owner.query(f"""
        create role unlisted login password 'change me' in role clients;
        create role analyst login password 'change me';
        grant usage on schema {owner.target["schema"]} to analyst;
        grant select on campaign, google_ads__campaigns to analyst
    """)
    assert signed_in(owner, "unlisted").query(sql) == [(0,)]
    assert signed_in(owner, "unlisted").query("select * from client_access.accounts") == []
    assert signed_in(owner, "analyst").query(sql) == [(2,)]
