"""Each client sees only its own rows in PostgreSQL, through the views too."""

from collections import Counter

import pytest

from dev.host.client import PACKAGE, HostError
from integration_tests.dbt.warehouse import Warehouse


def signed_in(september, user):
    owner = september.warehouse
    return Warehouse(owner.host, owner.target | {"user": user, "password": "change me"})


@pytest.fixture
def client(september_postgres):
    return signed_in(september_postgres, "harbour")


def test_every_table_and_model_shows_a_client_its_own_account_and_no_other(september_postgres, client):
    owner = september_postgres.warehouse
    names = client.query(
        f"""select table_name from information_schema.columns
        where table_schema = '{owner.target["schema"]}' and column_name = 'customer_id'"""
    )
    models = {path.stem for path in (PACKAGE / "models").rglob("google_ads__*.sql") if "fivetran" not in path.stem}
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
        "agency__ad_spend_daily",
        "agency__monthly_spend",
    ],
)
def test_a_clients_rows_are_whole(september_postgres, client, model):
    expected = september_postgres.warehouse.query(f"select * from {model} where client_key = 'boots'")
    assert Counter(client.query(f"select * from {model}")) == Counter(expected) != Counter()


@pytest.mark.parametrize(
    "sql",
    [
        "select * from _google_ads_state",
        "select * from meta_spend",
        "select * from agency__current_spend",
        "select customer_id from geo_target_constant",
        "select * from {}.campaign_history",
        "insert into client_access.accounts values ('harbour', 4445556666)",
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
    assert signed_in(september_postgres, "unlisted").query(sql) == [(0,)]
    assert signed_in(september_postgres, "unlisted").query("select * from client_access.accounts") == []
    assert signed_in(september_postgres, "analyst").query(sql) == [(2,)]
