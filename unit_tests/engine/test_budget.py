"""The budget holds, is spread over the day, and starves nobody. The full-size runs are in dev/benchmarks/."""

import random
from datetime import timedelta

from dev.harness import Connection, facts
from dev.harness.agency import longest_waits, small_agency
from dev.sandbox import faults

REPORT = "campaign_performance"


def test_one_account_every_five_minutes_costs_about_360_a_day(google, account):
    connection = Connection(google, account)
    connection.sync()
    jitter, start, spent = random.Random(1), google.clock.now(), 0
    for number in range(1, 289):
        google.clock.set(start + timedelta(minutes=5 * number, seconds=jitter.uniform(-12, 12)))
        spent += connection.sync().operations
    assert 355 <= spent <= 372


def test_a_sync_with_nothing_due_sends_no_request(google):
    manager, _ = small_agency(google, active=3, days=2)
    connection = Connection(google, manager, resources=["%"], include_client_accounts=True)
    connection.sync()
    output = connection.sync(minutes=4)
    assert not output.requests and not output.records()
    assert "0 rows read, 0 sent; 0 operations spent" in output.logs


def test_ten_accounts_share_a_thirtieth_of_basic_access(google):
    manager, accounts = small_agency(google, active=10, days=3)
    connection = Connection(google, manager, include_client_accounts=True, daily_operations_budget=500)
    spent = [connection.sync(hours=1).operations for _ in range(60)]

    assert google.peak_daily_operations <= 500
    assert min(spent[26:]) >= 15 and max(spent[26:]) <= 25
    assert max(longest_waits(google, "campaign", after=timedelta(days=1)).values()) <= timedelta(hours=3)
    connection.config["daily_operations_budget"] = 0
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(*accounts)


def test_current_data_goes_before_backfill_and_the_deferred_are_named(google):
    manager, accounts = small_agency(google, active=10)
    connection = Connection(google, manager, [REPORT], include_client_accounts=True, daily_operations_budget=30)
    output = connection.sync()

    assert min(row["segments_date"] for row in output.records()) == "2026-08-25"
    assert {row["status"] for row in output.statuses(REPORT).values()} == {"deferred"}
    assert "10 accounts are deferred" in output.warnings and "daily_operations_budget" in output.warnings
    for _ in range(24):
        connection.sync(hours=3)
    last = accounts[0].today() - timedelta(2)
    assert connection.warehouse.totals(REPORT).items() >= facts(*accounts, last=last).items()
    assert google.peak_daily_operations <= 30


def test_retries_count_and_take_a_fifth_of_the_budget_at_most(google):
    manager, _ = small_agency(google, active=3)
    connection = Connection(google, manager, include_client_accounts=True, daily_operations_budget=200, max_retries=20)
    connection.sync()
    google.inject(
        faults.ads_error("internalError", "INTERNAL_ERROR"), when=lambda request: request.resource != "customer_client"
    )
    outputs = [connection.sync(hours=1, may_fail=True) for _ in range(23)]

    asked = [[(request.customer_id, request.query) for request in output.queries()] for output in outputs]
    assert 10 <= sum(len(each) - len(set(each)) for each in asked) <= 40
    assert google.peak_daily_operations <= 200


def test_a_budget_smaller_than_one_accounts_first_read_still_gets_through(google, account):
    connection = Connection(google, account, daily_operations_budget=8)
    for _ in range(24):
        output = connection.sync(hours=6)
    assert all(row["last_success_at"] for row in output.records("sync_status"))
    assert google.peak_daily_operations <= 8 + 1  # and discover's


def test_a_shard_spends_its_part_of_the_budget(google):
    manager, _ = small_agency(google, active=40)
    connection = Connection(google, manager, include_client_accounts=True, daily_operations_budget=800, shard="2/8")
    assert 80 <= sum(connection.sync(hours=1).operations for _ in range(24)) <= 100


def test_a_dormant_account_costs_less_and_loses_nothing_when_it_wakes(google):
    manager, (active, dormant) = small_agency(google, active=1, dormant=1)
    connection = Connection(google, manager, include_client_accounts=True)
    for _ in range(30):
        connection.sync(hours=1)
    asked = [str(request.customer_id) for _ in range(24) for request in connection.sync(hours=1).queries()]
    assert asked.count(str(dormant.id)) < 0.65 * asked.count(str(active.id))

    dormant.add_fact(dormant.today(), cost_micros=5, impressions=1)
    for _ in range(2):
        connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(active, dormant)


def test_refused_accounts_do_not_crowd_out_the_others(google):
    manager, accounts = small_agency(google, active=10, days=3)
    connection = Connection(google, manager, include_client_accounts=True, daily_operations_budget=500)
    dead = {str(account.id) for account in accounts[:7]}
    google.inject(
        faults.ads_error("authorizationError", "CUSTOMER_NOT_ENABLED"), when=lambda r: str(r.customer_id) in dead
    )
    for _ in range(36):
        connection.sync(hours=1)
    waits = longest_waits(google, "campaign", after=timedelta(days=1))
    assert len(waits) == 3 and max(waits.values()) <= timedelta(hours=2)


def test_ids_that_never_answer_do_not_eat_the_budget(google, account):
    dead = [str(google.add_account(1000000000 + number, status="CANCELED").id) for number in range(5)]
    connection = Connection(google, ",".join([str(account.id), *dead]), daily_operations_budget=100)
    for _ in range(72):
        output = connection.sync(hours=1)
    assert longest_waits(google, "campaign", after=timedelta(days=1))[account.id] <= timedelta(hours=2)
    assert all(account_id in output.warnings for account_id in dead)


def test_history_gets_its_turn_when_polls_alone_would_use_the_budget(google):
    manager, _ = small_agency(google, active=6, days=1)
    settings = {"daily_operations_budget": 100, "include_client_accounts": True}
    connection = Connection(google, manager, ["click_view"], **settings)
    for _ in range(72):
        connection.sync(minutes=20)
    asked = [request for _ in range(72) for request in connection.sync(minutes=20).queries("click_view")]

    def today_of(request):
        return request.time.astimezone(google.account(request.customer_id).zone).date()

    history = [request for request in asked if request.date_range[0] < today_of(request) - timedelta(2)]
    assert 3 <= len(history) <= len(asked) / 4


def test_sync_status_shows_how_fresh_each_account_is(google, account):
    connection = Connection(google, account, ["campaign", REPORT])
    connection.sync()
    output = connection.sync(minutes=30)

    assert output.statuses("campaign")[account.id]["last_success_at"] == "2026-09-24T15:30:00+00:00"
    row = output.statuses(REPORT)[account.id]
    assert (row["status"], row["last_success_at"], row["synced_through"]) == (
        "ok",
        "2026-09-24T15:00:00+00:00",
        "2026-09-24",
    )
    assert len(output.records("sync_status")) == 2


def test_accounts_that_are_edited_all_the_time_do_not_delay_the_reports(google):
    manager, accounts = small_agency(google, active=6, days=2)
    connection = Connection(google, manager, include_client_accounts=True, daily_operations_budget=320)
    for _ in range(48):
        for account in accounts:
            for kind in ("campaign", "ad_group", "ad_group_criterion"):
                account.edit(account.first(kind), status="ENABLED")
        connection.sync(hours=1)
    waits = longest_waits(google, "ad_group", after=timedelta(hours=27))
    assert max(waits.values()) <= timedelta(hours=3)


def test_a_frequent_schedule_loses_none_of_the_budget_to_polls_that_do_not_quite_fit(google):
    _, accounts = small_agency(google, active=4, days=2)
    settings = {"login_customer_id": "9000000000", "daily_operations_budget": 400, "start_date": "2026-09-23"}
    connection = Connection(google, ",".join(str(each.id) for each in accounts), ["click_view", REPORT], **settings)
    connection.config["report_interval"] = "0"
    spent = [connection.sync(minutes=20).operations for _ in range(2 * 72)]
    assert sum(spent[72:]) >= 360 and google.peak_daily_operations <= 380 + 1  # and discover's
