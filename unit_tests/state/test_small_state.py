"""State stays within its limit. Keys come first; past the limit a stream stops, or by choice goes on by revision.

The full-size runs are in dev/benchmarks/state_size.py.
"""

from datetime import timedelta

import pytest

from dev.harness import DELETED_AT, Connection, entities, facts
from dev.sandbox import seed_account, seed_bulk, seed_irregular

REPORT, TERMS, KEYWORDS = "keyword_view", "search_term_view", "ad_group_criterion"


def limited(google, accounts, streams, megabytes, **settings):
    """A connection that fails the test if any state that it saves passes the limit."""
    ids = ",".join(str(account.id) for account in accounts)
    connection = Connection(google, ids, streams, state_limit_mb=megabytes, **settings)

    def check_size():
        assert connection.state_bytes <= connection.config["state_limit_mb"] * 1e6

    connection.on_state = check_size
    return connection


def ago(account, days):
    return account.facts(account.today() - timedelta(days))


def with_rare_terms(google, a_day=60, days=31, account_id=1112223333):
    account = google.add_account(account_id)
    ad = account.first("ad_group_ad")
    for day in range(days):
        for number in range(a_day):
            term = f"{hash((day, number)):x}"
            account.add_fact(account.today() - timedelta(day), ad, search_term=term, impressions=1, cost_micros=7)
    return account


def test_500_keywords_over_31_days_are_tracked_row_by_row_in_an_eighth_of_1_mb(google):
    account = seed_bulk(google.add_account(1112223333), keywords=500, days=31)
    connection = limited(google, [account], [REPORT], 5 / 8)
    assert len(connection.sync().records()) == 15_500
    assert connection.state_bytes < 125_000

    restated, dropped, *_ = ago(account, 20)
    account.restate(restated, conversions=50)
    account.drop(dropped)
    assert [bool(row[DELETED_AT]) for row in connection.sync(hours=1).records()] == [False, True]


def test_an_account_of_120_ad_groups_takes_under_75_kb(google):
    account = seed_irregular(google.add_account(1000000000), campaigns=10, ad_groups=120, ads=240, days=145)
    connection = limited(google, [account], None, 5 / 4)
    connection.sync()
    assert connection.state_bytes < 75_000


def test_keys_that_repeat_stay_exact_in_a_300th_of_the_default_limit(google):
    account = seed_irregular(google.add_account(1112223333), campaigns=20, ad_groups=150, ads=300, days=145)
    reports = ["campaign_performance", "ad_group_performance", "ad_spend_daily"]
    connection = limited(google, [account], reports, 5 / 300)
    # Fewer columns spare time; the state is the same.
    kept = {"id", "customer_id", "segments_date", "stat_date", "metrics_clicks", "clicks", "synced_at", DELETED_AT}
    for report in reports:
        schema = (connection.streams or connection.discover())[report]["json_schema"]
        schema["properties"] = {name: column for name, column in schema["properties"].items() if name in kept}
    outputs = [connection.sync(), connection.sync(hours=1)]
    assert not outputs[1].records()

    for days in (0, 20, 100):
        account.drop(*ago(account, days)[:3])
    account.drop(*ago(account, 21))
    account.restate(ago(account, 22)[0], clicks=9999)
    output = connection.sync(days=7)
    assert not any(row[DELETED_AT] for row in output.records() if str(account.today() - timedelta(29)) in row["id"])
    deleting = Connection(google, account, deletes=True)
    for sent in (*outputs, output):
        deleting.deliver(sent.messages)

    clicks = facts(account, figure="clicks")
    rows = sum(len(ago(account, days)) for days in range(152))
    for warehouse in (connection.warehouse, deleting.warehouse):
        for report in reports:
            assert warehouse.totals(report, "clicks" if report == "ad_spend_daily" else "metrics_clicks") == clicks
        assert len(warehouse.rows("ad_group_performance")) == rows


def test_fingerprints_are_kept_only_under_a_fifth_of_the_limit(google):
    account = seed_bulk(google.add_account(1112223333), keywords=200, days=31)
    connection = limited(google, [account], [REPORT], 0.1)
    assert not connection.sync().warnings and 15_000 < connection.state_bytes <= 20_000

    sent = []
    for days in (1, 29):
        account.drop(ago(account, days)[0])
        sent.append(len(connection.sync(hours=1).records()))
    assert sent == [1, 200] and connection.warehouse.totals(REPORT) == facts(account)


@pytest.mark.parametrize("way_on", ["ledger_store", "oversize_reports", "state_limit_mb"])
def test_past_the_limit_the_stream_alone_stops_and_each_way_on_works(google, tmp_path, way_on):
    account = with_rare_terms(google)
    connection = limited(google, [account], ["campaign", TERMS, "ad_spend_daily"], 0.02)
    assert "too large to stay exact without a ledger_store" in connection.check().warnings
    for _ in range(2):
        output = connection.sync(hours=1, may_fail=True)
        error = output.errors[0]
        assert (error["failure_type"], error["stream_descriptor"]["name"]) == ("config_error", TERMS)
        assert all(option in error["message"] for option in ("ledger_store", "oversize_reports", "shard"))
        assert [row["stream"] for row in output.records("sync_status") if row["status"] != "ok"] == [TERMS]
    assert connection.warehouse.totals(TERMS).items() < facts(account).items()

    account.drop(ago(account, 0)[0])
    connection.config[way_on] = {"ledger_store": str(tmp_path), "oversize_reports": "revisions", "state_limit_mb": 1}[
        way_on
    ]
    connection.sync(hours=1)
    assert connection.warehouse.totals(TERMS, by_revision=way_on == "oversize_reports") == facts(account)


def test_syncs_warn_from_70_percent_of_the_limit(google):
    account = with_rare_terms(google)
    connection = limited(google, [account], [TERMS], 0.1)
    assert not connection.sync().warnings
    connection.config["state_limit_mb"] = connection.state_bytes / 0.8e6
    assert "% of state_limit_mb" in connection.sync(hours=1).warnings


def test_a_limit_lowered_below_the_saved_state_stops_that_stream_before_it_spends(google):
    account = with_rare_terms(google)
    connection = Connection(google, account, ["campaign_performance", TERMS])
    connection.sync()
    connection.config["state_limit_mb"] = 0.02
    output = connection.sync(hours=1, may_fail=True)
    assert output.errors[0]["stream_descriptor"]["name"] == TERMS
    assert [request.resource for request in output.queries()] == ["campaign"]


def test_too_many_accounts_for_the_limit_are_pointed_to_shard(google):
    manager = google.add_manager(9000000000)
    for number in range(400):
        google.add_account(1000000000 + hash((number, 1)) % 10**9, manager=manager, name=f"{hash((number, 2))}")
    connection = limited(google, [manager], None, 0.01, include_client_accounts=True)
    output = connection.sync(may_fail=True)
    assert "shard" in output.errors[0]["message"] and output.operations <= 3


def test_clients_that_left_are_forgotten_once_their_days_are_out_of_reach(google):
    manager = google.add_manager(9000000000)
    stays, *leave = (seed_account(google.add_account(1000000000 + n, manager=manager), full=False) for n in range(10))
    connection = Connection(google, manager, ["campaign", REPORT], include_client_accounts=True)
    connection.sync()
    for account in leave:
        google.unlink(manager, account)
    output = connection.sync(days=400)

    assert {row["status"] for row in output.records("sync_status") if row["customer_id"] != stays.id} == {"refused"}
    assert all(set(connection.state[stream]["ledgers"]) == {str(stays.id)} for stream in ("campaign", REPORT))
    assert len(connection.sync(hours=1).records("sync_status")) == 20
    connection.config["excluded_customer_ids"] = [str(account.id) for account in leave]
    assert sum(bool(row[DELETED_AT]) for row in connection.sync(hours=1).records("sync_status")) == 18
    assert len(connection.sync(hours=1).records("sync_status")) == 2


def test_entity_names_take_the_room_that_keys_leave_and_say_when_they_have_none(google):
    account = with_rare_terms(google)
    keywords = [account.create(KEYWORDS, silently=True, criterion_id=abs(hash((n, 1))) % 10**12) for n in range(3000)]
    connection = limited(google, [account], [KEYWORDS, TERMS], 0.1)
    assert not connection.sync().warnings
    account.delete(keywords[0])
    connection.sync(days=7)
    assert connection.warehouse.column(KEYWORDS, f"{KEYWORDS}_status")[keywords[0].resource_name] == "REMOVED"

    cramped = limited(google, [account], [KEYWORDS, TERMS], connection.state_bytes * 0.78e-6)
    for output in (cramped.sync(), cramped.sync(hours=1)):
        assert f"{KEYWORDS} has no room in state for the names" in output.warnings
    assert cramped.warehouse.totals(TERMS) == facts(account)
    assert cramped.warehouse.column(KEYWORDS, f"{KEYWORDS}_status") == entities(account, KEYWORDS, "status")


@pytest.mark.parametrize("deletes", [True, False])
def test_by_choice_a_greater_revision_hides_vanished_rows(google, deletes):
    account = with_rare_terms(google, a_day=900, days=3)
    connection = limited(google, [account], [TERMS], 0.01, oversize_reports="revisions", deletes=deletes)
    assert "greatest revision" in connection.sync().warnings
    assert not connection.sync(hours=1).records()
    day, warehouse = ago(account, 1), connection.warehouse

    account.drop(day[0])
    records = connection.sync(hours=1).records()
    assert {(row[DELETED_AT], row["revision"]) for row in records} == {(None, int(google.clock.now().timestamp()))}
    assert warehouse.totals(TERMS, by_revision=True) == facts(account) != warehouse.totals(TERMS)

    account.drop(*day)
    (placeholder,) = (row for row in connection.sync(hours=1).records() if not row[DELETED_AT])
    assert placeholder["metrics_cost_micros"] == 0 and warehouse.totals(TERMS, by_revision=True) == facts(account)
    assert not connection.sync(hours=1).records()
    account.restate(day[0])
    connection.sync(hours=1)
    assert warehouse.totals(TERMS, by_revision=True) == facts(account)

    del connection.config["oversize_reports"]
    output = connection.sync(hours=1, may_fail=True)
    assert "may hold rows that Google has dropped" in output.errors[0]["message"] and not output.queries()


def test_a_re_read_follows_the_same_rules(google):
    account = google.add_account(1112223333)
    labels = [account.create("label", id=abs(hash((number, 1))) % 10**15) for number in range(2000)]
    connection = limited(google, [account], ["label"], 0.01, reread_interval="0")
    assert "ledger_store" in connection.sync(may_fail=True).errors[0]["message"]
    connection.config["oversize_reports"] = "revisions"
    connection.sync()
    assert not connection.sync().records()

    account.delete(labels[0])
    assert len(connection.sync().records()) == len(connection.warehouse.rows("label", by_revision=True)) == 1999


def test_a_stream_over_a_lowered_limit_goes_on_once_its_large_account_is_taken_out(google):
    large, small = with_rare_terms(google), with_rare_terms(google, a_day=1, account_id=2223334444)
    connection = Connection(google, f"{large.id},{small.id}", [TERMS])
    connection.sync()
    connection.config |= {"state_limit_mb": 0.02, "customer_id": str(small.id)}
    connection.sync(hours=1)
    assert connection.state_bytes < 20_000


def test_a_filtered_report_stops_rather_than_give_up_its_keys(google):
    query = {"name": "q", "query": "SELECT metrics.cost_micros FROM search_term_view WHERE campaign.status = ENABLED"}
    connection = limited(
        google, [with_rare_terms(google)], ["custom_q"], 0.01, custom_queries=[query], oversize_reports="revisions"
    )
    assert "Set ledger_store" in connection.sync(may_fail=True).errors[0]["message"]
