"""The SQL of docs/sql.md works, and its PostgreSQL login reads every table, also a later one, and changes none."""

import re
import secrets

import psycopg
import pytest

from dev.host.values import address_of
from integration_tests.commands.user import ROOT, User

BLOCKS = re.findall(r"```sql\n(.+?)```", (ROOT / "docs" / "sql.md").read_text(), re.DOTALL)


def block_with(words):
    (block,) = [block for block in BLOCKS if words in block]
    return block


def test_the_read_only_login_reads_tables_made_later_and_changes_nothing(google, account, postgres, tmp_path):
    names = {name: f"{name}_{secrets.token_hex(4)}" for name in ("loader", "reader", "google_ads")}

    def with_own_names(sql):
        return re.sub(r"\b(loader|reader|google_ads)\b", lambda name: names[name[0]], sql)

    loader = User(
        google, postgres | {"user": names["loader"], "password": "made-up", "schema": names["google_ads"]}, tmp_path
    )
    with psycopg.connect(address_of(postgres), autocommit=True) as administrator:
        administrator.execute(with_own_names("create role loader login password 'made-up'"))
        administrator.execute(with_own_names("create schema google_ads authorization loader"))
        loader.configure(account, "campaign")
        loader.sync()
        administrator.execute(with_own_names(block_with("alter default privileges")))
    loader.configure(account, "campaign", "campaign_performance", start_date="2026-09-01")
    loader.sync()

    with psycopg.connect(address_of(postgres), user=names["reader"], password="change me", autocommit=True) as reader:
        cost = sum(cost for _, _, cost, _ in reader.execute(block_with("as cpc")))
        september = [totals.cost_micros for day, totals in account.totals().items() if day.month == 9]
        assert cost * 1_000_000 == sum(september) > 0
        for change in ("delete from campaign", "truncate campaign_performance", "create table mine (id int)"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(change)
        comments = {row[:2]: row[2] for row in reader.execute(with_own_names(block_with("col_description")))}
        assert "In micros" in comments["campaign_performance", "metrics_average_cpc"]


def test_the_queries_work_in_duckdb(on_duckdb, account):
    on_duckdb.configure(account, "campaign", "campaign_performance", start_date="2026-09-23")
    on_duckdb.sync()
    assert all(cost > cpc > 0 for _, _, cost, cpc in on_duckdb.query(block_with("as cpc")))
    comments = {row[:2]: row[2] for row in on_duckdb.query(block_with("duckdb_columns()"))}
    assert "In micros" in comments["campaign_performance", "metrics_average_cpc"]
