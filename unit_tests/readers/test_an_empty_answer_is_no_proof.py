"""Under Airbyte, a valid reply that lacks stored rows takes nothing away until Google has kept giving it."""

from datetime import timedelta

import pytest

from dev.harness import DELETED_AT, Connection, facts
from dev.harness.wrong_clock import wrong_clock
from dev.sandbox import faults, seed_account

REPORT, SPEND = "campaign_performance", "ad_spend_daily"
AGES = (0, 1, 2, 3, 10, 20, 50, 60, 70, 147, 148, 149, 400, 500, 600)
FILTERED = {"name": "live", "query": "SELECT metrics.cost_micros FROM campaign WHERE campaign.status = 'ENABLED'"}


@pytest.fixture
def shop(google):
    """Three campaigns, and one ad that has traffic on a few days of two years."""
    shop = google.add_account(1112223333)
    for _ in range(3):
        shop.create("campaign")
    ad = shop.create("ad_group_ad")
    for age in AGES:
        shop.add_fact(ago(shop, age), ad, impressions=1, clicks=1, cost_micros=1000 + age)
    return shop


def ago(account, days):
    return account.today() - timedelta(days)


def synced(google, account, *streams, **settings):
    connection = Connection(google, account, streams, **settings)
    connection.sync()
    return connection


def status(output, stream):
    (row,) = output.statuses(stream).values()
    return row


def deleted_days(output):
    return sorted({row["segments_date"] for row in output.records() if row[DELETED_AT]})


def of(resource):
    return lambda request: request.resource == resource


@pytest.mark.parametrize("cause", ["poll", "weekly read", "new column", "resync"])
def test_an_empty_reply_deletes_nothing_and_the_account_is_behind_until_rows_return(google, shop, cause):
    connection = synced(google, shop, REPORT)
    last_success_at = google.clock.now().isoformat()
    if cause == "new column":
        connection.config["omitted_as_null"] = True
    elif cause == "resync":
        connection.config["resync"] = [{"name": "a", "start_date": str(ago(shop, 700)), "end_date": str(shop.today())}]
    google.inject(faults.no_rows(), of("campaign"))
    output = connection.sync(days=8 if cause == "weekly read" else 0, hours=1)

    assert not output.records() and "Google's answer has nothing for the stored days" in output.warnings
    assert (status(output, REPORT)["status"], status(output, REPORT)["last_success_at"]) == ("refused", last_success_at)
    assert connection.sync(minutes=5).operations == 0
    google.clear_faults()
    if cause == "weekly read":
        shop.restate(shop.facts(ago(shop, 78))[0], cost_micros=7)
    output = connection.sync(hours=1)
    assert status(output, REPORT)["status"] == "ok" and connection.warehouse.totals(REPORT) == facts(shop)
    if cause in ("new column", "resync"):
        assert sum(not row[DELETED_AT] for row in output.records()) == len(AGES)


def test_it_is_believed_after_three_days_but_days_over_144_days_old_stay(google, shop):
    connection = synced(google, shop, REPORT)
    connection.config["omitted_as_null"] = True
    google.inject(faults.shortened(ago(shop, 30)))
    vanished = [str(ago(shop, age)) for age in (70, 60, 50)]

    for hours in (1, 24, 47):
        output = connection.sync(hours=hours)
        assert not deleted_days(output) and status(output, REPORT)["status"] == "refused"
    output = connection.sync(hours=1)
    assert deleted_days(output) == vanished and "3 of them as deleted" in output.logs
    assert status(output, REPORT)["status"] == "ok"
    assert not deleted_days(connection.sync(days=8))
    assert len(connection.warehouse.rows(REPORT)) == len(AGES) - 3


def test_a_wider_outage_is_not_believed_on_the_strength_of_a_narrower_one(google, shop):
    connection = synced(google, shop, REPORT)
    google.inject(faults.shortened(ago(shop, 2)))
    vanished = [str(ago(shop, age)) for age in (20, 10, 3)]
    connection.sync(hours=1)
    google.clear_faults()
    google.inject(faults.no_rows())
    assert deleted_days(connection.sync(days=3)) == vanished


@pytest.mark.parametrize("jump", [timedelta(days=20), timedelta(days=-5)])
def test_a_clock_that_jumps_does_not_count_as_waiting(google, shop, jump):
    connection = synced(google, shop, REPORT)
    google.inject(faults.no_rows())
    outputs = [connection.sync(hours=1)]
    for move in (jump, -jump):
        google.clock.advance(move)
        outputs.append(connection.sync(hours=1))
    assert [deleted_days(output) for output in outputs] == [[], [], []]


def test_old_days_that_vanish_stay_with_no_alarm_and_are_asked_for_once_more_and_then_weekly(google, shop, tmp_path):
    connection = synced(google, shop, REPORT, ledger_store=str(tmp_path))
    connection.config["omitted_as_null"] = True
    google.inject(faults.shortened(ago(shop, 395)))
    outputs = [connection.sync(hours=1) for _ in range(3)]

    assert [status(output, REPORT)["status"] for output in outputs] == ["ok"] * 3
    assert [len(output.queries("campaign")) for output in outputs] == [1, 2, 1]
    assert connection.warehouse.totals(REPORT) == facts(shop)
    google.clear_faults()
    assert str(ago(shop, 600)) in {row["segments_date"] for row in connection.sync(days=7).records()}


@pytest.mark.parametrize("ages", [(20,), (10, 20), (1, 2, 3, 10)])
def test_an_ordinary_dropped_day_goes_at_once(google, shop, ages):
    connection = synced(google, shop, REPORT)
    shop.drop(*(fact for age in ages for fact in shop.facts(ago(shop, age))))
    output = connection.sync(hours=1)
    assert len(deleted_days(output)) == len(ages) and status(output, REPORT)["status"] == "ok"


def test_two_old_days_that_an_empty_reply_took_come_back_at_the_next_poll(google):
    quiet = google.add_account(1112223333)
    for age in (60, 70):
        quiet.add_fact(ago(quiet, age), cost_micros=5)
    connection = synced(google, quiet, REPORT)
    google.inject(faults.no_rows(), of("campaign"), times=1)
    assert len(deleted_days(connection.sync(days=8))) == 2
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(quiet)


def test_a_backfill_that_found_nothing_is_tried_once_more(google, shop):
    google.inject(faults.no_rows(), lambda request: request.days > 100, times=1)
    connection = Connection(google, shop, [REPORT])
    assert status(connection.sync(), REPORT)["synced_from"] == str(ago(shop, 30))
    assert connection.sync(minutes=5).operations == 0
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(shop)


def test_an_account_that_truly_has_nothing_is_asked_for_its_past_twice_and_no_more(google):
    connection = Connection(google, google.add_account(1112223333), [REPORT])
    outputs = [connection.sync(hours=1) for _ in range(4)]
    assert [max(query.days for query in output.queries()) > 600 for output in outputs] == [True, True, False, False]
    assert outputs[1].operations == 1


def test_a_first_load_during_a_long_outage_is_made_again_when_rows_appear(google, shop):
    google.inject(faults.no_rows(), of("campaign"))
    connection = synced(google, shop, REPORT)
    for _ in range(3):
        connection.sync(hours=1)
    google.clear_faults()
    for _ in range(2):
        connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(shop)


@pytest.mark.parametrize("how", ["one day a query", "narrowed"])
def test_replies_of_a_day_each_are_judged_together(google, account, how):
    stream = "click_view" if how == "one day a query" else REPORT
    connection = synced(google, account, stream, start_date=str(ago(account, 8)))
    before = connection.warehouse.rows(stream)
    connection.config["omitted_as_null"] = True
    if how == "narrowed":
        google.inject(faults.too_slow(1))
    google.inject(faults.no_rows(), lambda request: request.days == 1)
    for _ in range(2):
        assert status(connection.sync(hours=1), stream)["status"] == "refused"
    assert connection.warehouse.rows(stream) == before != []


def test_a_report_by_month_keeps_its_months(google, shop):
    connection = synced(google, shop, "campaign_monthly_performance")
    google.inject(faults.no_rows())
    assert not connection.sync(hours=1).records()


@pytest.mark.parametrize("resource", ["ad_group_ad", "campaign"])
def test_the_spend_table_outlives_an_empty_reply_to_either_of_its_queries(google, shop, resource):
    for age in AGES:
        shop.add_fact(ago(shop, age), shop.all("campaign")[1], impressions=1, cost_micros=9)
    connection = synced(google, shop, SPEND)
    google.inject(faults.no_rows(), of(resource))
    output = connection.sync(days=8)
    assert not output.records() and status(output, SPEND)["status"] == "refused"
    assert connection.sync(days=3).records(), "believed at last"


def test_the_spend_tables_first_backfill_outlives_one_empty_reply_for_the_ads(google, shop):
    google.inject(faults.no_rows(), lambda request: request.resource == "ad_group_ad" and request.days > 100, times=1)
    assert all(synced(google, shop, SPEND).warehouse.column(SPEND, "ad_id").values())


def test_a_filtered_report_keeps_its_paused_campaigns_when_only_the_second_query_is_empty(google, shop):
    paused = shop.all("campaign")[1]
    for age in AGES:
        shop.add_fact(ago(shop, age), paused, impressions=1, cost_micros=9)
    connection = synced(google, shop, "custom_live", custom_queries=[FILTERED], resources=["campaign"])
    shop.edit(paused, status="PAUSED")
    google.inject(faults.no_rows(), lambda request: "ENABLED" not in request.query)
    assert status(connection.sync(days=8), "custom_live")["status"] == "refused"
    assert connection.warehouse.totals("custom_live") == facts(shop)


def test_a_full_refresh_fails_rather_than_send_half_of_the_spend(google, shop):
    connection = Connection(google, shop, [SPEND], mode="full_refresh")
    google.inject(faults.no_rows(), of("campaign"))
    assert "has nothing for" in connection.sync(may_fail=True).errors[0]["message"]


def test_a_doubt_ends_with_a_start_date_after_its_days(google, shop):
    connection = synced(google, shop, REPORT)
    google.inject(faults.shortened(ago(shop, 2)))
    connection.sync(hours=1)
    connection.config["start_date"] = str(ago(shop, 2))
    assert status(connection.sync(hours=1), REPORT)["status"] == "ok"


@pytest.mark.parametrize("read", ["weekly", "refetch"])
def test_entities_and_their_history_stay_until_the_answer_has_stood_for_three_days(google, shop, read):
    streams = ("campaign", "campaign_history")
    connection = synced(google, shop, *streams)
    google.clock.advance(timedelta(days=8 if read == "weekly" else 0, minutes=1))
    for campaign in shop.all("campaign") if read == "refetch" else ():
        shop.edit(campaign, name=f"New {campaign.id}")
    outage = google.inject(faults.no_rows(), of("campaign"))
    for _ in range(2):
        output = connection.sync(minutes=5)
        assert not output.records() and {status(output, name)["status"] for name in streams} == {"refused"}

    google.clear_faults(outage)
    output = connection.sync(minutes=5)
    assert [len(output.records(name)) for name in streams] == [3 if read == "refetch" else 0] * 2
    assert {status(output, name)["status"] for name in streams} == {"ok"}

    google.inject(faults.no_rows(), of("campaign"))
    assert not connection.sync(days=8).records()
    assert [row["campaign_status"] for row in connection.sync(days=3).records()] == ["REMOVED"] * 6


def test_removals_that_the_feed_lists_go_at_once(google, shop):
    connection = synced(google, shop, "campaign")
    google.clock.advance(timedelta(days=8))
    for campaign in shop.all("campaign"):
        shop.remove(campaign, gone=True)
    assert [row["campaign_status"] for row in connection.sync(hours=1).records()] == ["REMOVED"] * 3


@pytest.mark.parametrize("stream", ["ad_group", "label"])
def test_what_an_empty_reply_may_take_at_once_comes_back_at_the_next_poll(google, shop, stream):
    shop.create("label")
    connection = synced(google, shop, stream)
    before = connection.warehouse.column(stream, f"{stream}_name")
    google.inject(faults.no_rows(), of(stream), times=1)
    assert len(connection.sync(days=8).records()) == 1
    connection.sync(minutes=5)
    assert connection.warehouse.column(stream, f"{stream}_name") == before


def test_an_account_keeps_its_row_and_a_rereads_history_its_versions(google, shop):
    for _ in range(3):
        shop.create("conversion_action")
    streams = ("customer", "customer_history", "conversion_action_history")
    connection = synced(google, shop, *streams)
    google.inject(faults.no_rows())
    output = connection.sync(days=1)
    assert not output.records() and {status(output, name)["status"] for name in streams} == {"refused"}


def test_a_manager_keeps_its_list_of_clients(google):
    connection = synced(google, google.add_manager(9000000000), "customer_client")
    google.inject(faults.no_rows())
    output = connection.sync(days=1)
    assert not output.records() and status(output, "customer_client")["status"] == "refused"


@pytest.mark.parametrize("is_first_run", [True, False])
def test_days_that_a_clock_a_year_ahead_passed_over_are_read(google, shop, is_first_run):
    connection = Connection(google, shop, [REPORT])
    if not is_first_run:
        connection.sync()
    google.clock.advance(timedelta(days=365))
    connection.sync()
    google.clock.advance(timedelta(days=200 - 365))
    shop.add_fact(ago(shop, 190), cost_micros=3)
    for _ in range(2):
        connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(shop, first=ago(shop, 730) if is_first_run else None)


def test_a_clock_that_is_behind_does_not_move_a_start_of_today(google, shop):
    connection = synced(google, shop, REPORT, start_positions=["%=today"])
    connection.sync(days=-100)
    connection.sync(days=100, hours=1)
    assert connection.warehouse.totals(REPORT) == facts(shop, first=shop.today())


def test_old_days_with_no_ledger_get_a_new_column_after_a_shortened_reply(google, shop):
    connection = synced(google, shop, REPORT)
    connection.config["extra_fields"] = [{"stream": REPORT, "fields": ["campaign.name"]}]
    connection.discover()
    google.inject(faults.shortened(ago(shop, 395)), lambda request: request.resource == "campaign", times=1)
    for _ in range(2):
        connection.sync(hours=1)
    assert all(row.get("campaign_name") for row in connection.warehouse.rows(REPORT))


def test_removed_entities_count_towards_the_three(google, shop):
    for campaign in shop.all("campaign")[1:]:
        shop.remove(campaign)
    connection = synced(google, shop, "campaign", "campaign_history")
    google.inject(faults.no_rows(), of("campaign"))
    assert not connection.sync(days=8).records()


def test_one_edited_entity_is_not_removed_by_an_empty_refetch(google, shop):
    connection = synced(google, shop, "campaign", "campaign_history")
    google.clock.advance(timedelta(minutes=10))
    shop.edit(shop.first("campaign"), name="New")
    google.inject(faults.no_rows(), of("campaign"))
    assert not connection.sync(hours=1).records()


def test_a_logs_events_from_an_outage_arrive_after_it(google, shop):
    connection = synced(google, shop, "call_view")
    for day in range(7):
        shop.add_log("call_view")
        if day == 2:
            google.inject(faults.no_rows(), of("call_view"), times=4)
        connection.sync(days=1)
    assert len(connection.warehouse.rows("call_view")) == 7


def test_a_backfill_of_one_day_a_query_that_found_nothing_is_tried_once_more(google, account):
    start = str(ago(account, 8))
    outage = google.inject(faults.no_rows(), lambda request: request.days and request.date_range[0] < ago(account, 2))
    connection = synced(google, account, "click_view", start_date=start)
    google.clear_faults(outage)
    connection.sync(hours=1)
    whole = synced(google, account, "click_view", start_date=start)
    assert connection.warehouse.tables["click_view"].keys() == whole.warehouse.tables["click_view"].keys() != set()


def test_a_calls_ad_group_outlives_one_empty_reply_to_its_second_query(google):
    account = seed_account(google.add_account(1112223333), days=5)
    expected = synced(google, account, "call_view").warehouse.column("call_view", "ad_group_id")
    google.inject(faults.no_rows(), lambda request: "ad_group.resource_name" in request.query, times=1)
    assert synced(google, account, "call_view").warehouse.column("call_view", "ad_group_id") == expected
    assert any(expected.values())


def test_one_recent_month_that_lost_its_rows_goes_at_once(google):
    quiet = google.add_account(1112223333)
    quiet.add_fact(quiet.today(), impressions=1)
    last_months = quiet.add_fact(ago(quiet, 28), impressions=1)
    connection = synced(google, quiet, "campaign_monthly_performance")
    quiet.drop(last_months)
    assert len(deleted_days(connection.sync(hours=1))) == 1


def test_a_gap_outlives_one_run_with_the_clock_behind(google, shop):
    connection = synced(google, shop, "change_event")
    gaps = status(connection.sync(days=60), "change_event")["gaps"]
    with wrong_clock(timedelta(days=-100)):
        connection.sync(hours=1, may_fail=True)
    assert status(connection.sync(hours=1), "change_event")["gaps"] == gaps is not None
