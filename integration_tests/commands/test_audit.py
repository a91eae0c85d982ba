"""What a user's own SQL does to the tables is noticed and mended, and one table's trouble stops one stream."""

import errno
import re
from contextlib import closing

from dev.harness import facts
from integration_tests.commands.test_config_changes import REPORT
from integration_tests.commands.test_only_copy import column, restate_all
from source_google_ads.readers.replacements import Replacements
from source_google_ads.warehouse.databases.duckdb import DuckDb
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.databases.postgresql.database import PostgreSql

READ_AGAIN = "does not hold the rows that sync wrote"


def test_emptied_tables_are_filled_at_once(google, account, user):
    google.constants.create("geo_target_constant", name="Atlantis")
    tables = (REPORT, "ad_spend_daily", "campaign", "customer", "campaign_history", "geo_target_constant")
    user.configure(account, *tables)
    user.sync()
    ids = " union all ".join(f"select '{name}', id from {name}" for name in tables)
    before = sorted(user.query(ids))
    assert {name for name, _ in before} == set(tables)
    user.query("; ".join(f"truncate {name}" for name in tables))
    assert user.sync(minutes=1).text.count(READ_AGAIN) == len(tables)
    assert sorted(user.query(ids)) == before
    assert READ_AGAIN not in user.sync(days=1).text


def test_a_restored_table_is_noticed_though_a_sync_writes_to_it_before_the_audit(account, user):
    user.configure(account, REPORT, "campaign")
    user.sync()
    user.query(f"create table backup as select * from {REPORT}; create table backup_2 as select * from campaign")
    restate_all(account)
    account.edit(account.first("campaign"), name="Renamed")
    user.sync(hours=1)
    user.query(f"""delete from {REPORT}; insert into {REPORT} select * from backup;
        delete from campaign; insert into campaign select * from backup_2""")
    restate_all(account, days=2)
    user.sync(hours=1)
    assert user.totals(REPORT) != facts(account)

    assert READ_AGAIN in user.sync(hours=23).text

    assert user.totals(REPORT) == facts(account) and user.values("select campaign_name from campaign") == ["Renamed"]


def test_a_client_that_comes_back_to_deleted_rows_is_backfilled_at_once(manager, clients, user):
    user.configure(manager, REPORT, "campaign")
    user.sync()
    user.config["excluded_customer_ids"] = [str(clients[0].id)]
    user.sync(minutes=1)
    user.query("; ".join(f"delete from {name} where customer_id = {clients[0].id}" for name in (REPORT, "campaign")))
    user.config["excluded_customer_ids"] = []
    user.sync(minutes=1)
    assert user.totals(REPORT) == facts(*clients) and user.values("select count(*) from campaign") == [4]


def test_entities_and_rereads_that_were_edited_by_hand_differ_and_are_mended(account, user):
    account.create("label", name="Brand")
    user.configure(account, "campaign", "label")
    user.sync()
    before = column(user, "campaign", "campaign_name"), column(user, "label", "label_name")
    user.query("""update campaign set campaign_name = 'Typed'; insert into campaign select * from campaign;
        update label set id = 'typed'""")
    found = user.verify(code=3).text
    assert "changed in campaign_name" in found and "1 missing; 1 extra" in found
    user.verify("--repair")
    assert (column(user, "campaign", "campaign_name"), column(user, "label", "label_name")) == before
    user.verify()


def test_a_damaged_state_row_and_a_users_columns_stop_no_stream(account, user):
    user.configure(account, REPORT, "campaign", extra_fields=[{"stream": REPORT, "fields": ["campaign.name"]}])
    user.sync()
    del user.config["extra_fields"]
    user.query(f"alter table {REPORT} drop column campaign_name; alter table {REPORT} drop column metrics_clicks")
    doubled = "doubled bigint generated always as (metrics_cost_micros * 2)"
    if user.target["type"] == "postgres":
        user.query(f"alter table {REPORT} add column {doubled} stored")
    else:  # DuckDB takes a generated column only in a new table
        columns = ", ".join(f"{name} {kind}" for name, kind in user.types(REPORT).items())
        user.query(f"""alter table {REPORT} rename to plain; create table {REPORT} ({columns}, {doubled});
            insert into {REPORT} select * from plain""")
    for row in ("1/1|campaign", f"1/1|{REPORT}|{account.id}", "1/1|_connection"):
        user.query(f"update _google_ads_state set state = left(state, 20) where id = '{row}'")
        restate_all(account)
        assert "damaged" in user.sync(hours=1).text
        assert user.totals(REPORT) == user.totals(REPORT, "doubled / 2") == facts(account)
    assert user.totals(REPORT, "metrics_clicks") == facts(account, figure="clicks")


def test_a_table_that_refuses_its_rows_stops_its_stream_alone_and_catches_up(account, user):
    user.configure(account, REPORT, "customer_performance")
    user.sync()
    user.query(f"alter table {REPORT} rename column id to key")
    restate_all(account)
    said = user.sync(hours=1, code=1).text
    assert "has lost id" in said and "drop" not in said.lower()
    assert user.totals("customer_performance") == facts(account)
    user.query(f"alter table {REPORT} rename column key to id")
    user.sync(minutes=1)
    assert user.totals(REPORT) == facts(account)


def test_a_stream_that_breaks_off_halfway_saves_no_state_ahead_of_its_rows(account, on_duckdb, monkeypatch):
    user, note = on_duckdb, Replacements.of
    user.configure(account, REPORT, "customer_performance")
    user.sync()
    restate_all(account)

    def failing(self, *arguments, **options):
        update = note(self, *arguments, **options)
        if update.replaces and self._context.resource.name == REPORT:
            raise OSError(errno.ENOSPC, "No space left on device")
        return update

    with monkeypatch.context() as patch:
        patch.setattr(Replacements, "of", failing)
        patch.setattr(Database, "commit_bytes", 1)
        assert "No space left" in user.sync(hours=1, code=1).text
    assert user.totals("customer_performance") == facts(account)
    user.sync(hours=1)
    assert user.totals(REPORT) == facts(account)


def test_an_idle_reader_defers_only_the_stream_that_needs_a_new_column(account, on_postgres):
    user = on_postgres
    user.configure(account, REPORT, "customer_performance")
    user.sync()
    user.config["extra_fields"] = [{"stream": REPORT, "fields": ["campaign.name"]}]
    restate_all(account)
    with closing(user.connect()) as reader:
        reader.execute(f"begin; select count(*) from {REPORT}; select count(*) from customer_performance")
        assert "idle in a transaction" in user.sync(hours=1, code=3).text
    assert user.totals("customer_performance") == facts(account)
    assert user.query("select stream, status from sync_status where status <> 'ok'") == [(REPORT, "deferred")]
    user.sync(minutes=1)
    assert user.totals(REPORT) == facts(account) and None not in column(user, REPORT, "campaign_name").values()


def test_a_quiet_poll_reads_no_more_of_a_report_than_whether_it_has_a_row(account, user, monkeypatch):
    user.configure(account, REPORT, "ad_spend_daily")
    user.sync()
    driver, sent = PostgreSql if user.target["type"] == "postgres" else DuckDb, []
    for name in ("rows", "commit", "_run" if driver is PostgreSql else "run"):
        method = getattr(driver, name)
        monkeypatch.setattr(driver, name, lambda self, *sql, call=method: sent.extend(sql) or call(self, *sql))

    assert user.sync(hours=1).operations

    statements = [each for sql in sent for each in ([sql] if isinstance(sql, str) else sql)]
    of_reports = {each for each in statements if re.search(rf'\."({REPORT}|ad_spend_daily)"', each)}
    assert of_reports and all(re.fullmatch(r"select 1 from \S+ limit 1|explain (?!analyze).*", s) for s in of_reports)
