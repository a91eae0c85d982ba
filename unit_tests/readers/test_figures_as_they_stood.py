"""campaign_performance_history has each row as it stood at every sync, for no operation and with no needless row."""

from datetime import datetime, timedelta

import pytest

from dev.harness import DELETED_AT, Connection, facts
from dev.harness.as_of import FIGURES, REPORT, as_of
from dev.harness.wrong_clock import wrong_clock
from dev.sandbox import faults
from unit_tests.streams.test_streams_read_by_themselves import CdkConnection

AGES = (0, 1, 2, 3, 4, 60, 200)


@pytest.fixture
def account(google):
    """Two rows on each of a few days: today, in the window, within the weekly read, and beyond it."""
    account = google.add_account(1112223333, time_zone="Pacific/Auckland")
    for age in AGES:
        for device in ("MOBILE", "DESKTOP"):
            account.add_fact(account.today() - timedelta(age), device=device, clicks=age + 1, conversions=1)
    return account


@pytest.fixture(params=["state", "store"])
def connection(request, google, account, tmp_path):
    settings = {"ledger_store": str(tmp_path)} if request.param == "store" else {}
    return synced(google, account, **settings)


def synced(google, account, streams=(REPORT, FIGURES), **settings):
    connection = Connection(google, account, streams, **settings)
    connection.sync()
    connection.sync(hours=1)  # the backfill
    return connection


def fact(account, age):
    return account.facts(account.today() - timedelta(age))[0]


def stored(connection):
    return connection.warehouse.rows(FIGURES)


def ended(account, figure="clicks"):
    return facts(account, figure=figure, last=account.today() - timedelta(1))


def assert_current(connection, account):
    assert as_of(stored(connection), connection.google.clock.now()) == ended(account)


def test_it_has_the_reports_columns_and_ended_days_for_no_operation(google, account):
    both = Connection(google, account, [REPORT, FIGURES])
    alone = Connection(google, account, [REPORT])
    for wait in (0, 1, 24, 24 * 7):
        assert both.sync(hours=wait).operations == alone.sync().operations
    columns = {name: list(stream["json_schema"]["properties"]) for name, stream in both.streams.items()}
    assert [name for name in columns[FIGURES] if name != "valid_from"] == columns[REPORT]

    rows = both.warehouse.tables[REPORT]
    assert len(stored(both)) == len(rows)
    for version in stored(both):
        row = rows[version["id"].removesuffix("|" + version["valid_from"])]
        assert all(version[name] == row[name] for name in row.keys() - {"id", "revision", "synced_at"})


def test_a_day_gets_its_version_after_midnight_in_the_accounts_zone(connection, google, account):
    today = account.today()
    now = google.clock.now().astimezone(account.zone)
    assert not connection.sync(hours=23 - now.hour).records(FIGURES)
    versions = connection.sync(hours=1).records(FIGURES)
    assert [row["segments_date"] for row in versions] == [str(today)] * 2
    assert {datetime.fromisoformat(row["valid_from"]) for row in versions} == {google.clock.now()}


@pytest.mark.parametrize("age", [3, 60])
def test_a_late_conversion_adds_one_row_and_a_quiet_poll_none(connection, google, account, age):
    connection.sync(days=1)
    before = google.clock.now()
    earlier = ended(account, "conversions")
    account.restate(fact(account, age + 1), conversions=2)
    assert [row["metrics_conversions"] for row in connection.sync(days=7).records(FIGURES)] == [2]
    assert not connection.sync(days=7).records(FIGURES)
    assert as_of(stored(connection), before, "metrics_conversions") == earlier


def test_a_dropped_row_gets_zeros_once_and_a_version_when_it_is_back(connection, account):
    dropped, other = account.facts(account.today() - timedelta(2))
    account.drop(dropped)
    (zeros,) = connection.sync(hours=1).records(FIGURES)
    assert (zeros["metrics_clicks"], zeros[DELETED_AT]) == (0, None)
    assert (zeros["campaign_id"], zeros["segments_device"]) == (account.first("campaign").id, "MOBILE")

    account.restate(other, clicks=9)
    assert [row["metrics_clicks"] for row in connection.sync(hours=1).records(FIGURES)] == [9]
    account.restate(dropped)
    assert [row["metrics_clicks"] for row in connection.sync(hours=1).records(FIGURES)] == [3]


def test_only_a_figure_makes_a_version(connection, account):
    config = connection.config
    config["extra_fields"] = [{"stream": REPORT, "fields": ["campaign.name", "metrics.engagements"]}]
    connection.discover()
    outputs = [connection.sync(hours=1)]
    account.edit(account.first("campaign"), name="Renamed")
    outputs.append(connection.sync(hours=1))
    config["omitted_as_null"] = True
    outputs.append(connection.sync(hours=1))
    config["resync"] = [{"name": "all", "start_date": "2025-01-01", "end_date": str(account.today())}]
    outputs.append(connection.sync(hours=1))
    assert all(output.records(REPORT) and not output.records(FIGURES) for output in outputs)


def test_a_resync_that_changes_figures_makes_a_version(connection, account):
    old = fact(account, 200)
    account.restate(old, clicks=5)
    days = {"start_date": str(old.day), "end_date": str(old.day)}
    connection.config["resync"] = [{"name": "old", "streams": [REPORT], **days}]
    connection.sync(hours=1)
    assert_current(connection, account)


def test_a_column_deselected_in_the_report_is_still_in_the_history(google, account):
    connection = Connection(google, account, [REPORT, FIGURES])
    del connection.discover()[REPORT]["json_schema"]["properties"]["metrics_clicks"]
    del connection.streams[FIGURES]["json_schema"]["properties"]["metrics_ctr"]
    output = connection.sync()
    assert not any("metrics_clicks" in row for row in output.records(REPORT))
    assert not any("metrics_ctr" in row for row in output.records(FIGURES))
    connection.sync(hours=1)
    assert_current(connection, account)


def test_a_crash_anywhere_adds_no_version(connection, google, account):
    account.restate(fact(account, 3), clicks=50)
    account.drop(fact(account, 2))
    google.clock.advance(timedelta(hours=1))
    count = len(stored(connection))
    messages = connection.read().messages
    last_row = max(at for at, message in enumerate(messages) if message.get("record", {}).get("stream") == FIGURES)
    connection.deliver(messages[:last_row])

    account.restate(account.facts(account.today() - timedelta(3))[1], clicks=60)
    connection.sync(hours=1)
    assert len(stored(connection)) == count + 3
    assert_current(connection, account)


def test_with_a_store_lost_state_adds_no_version(google, account, tmp_path):
    connection = synced(google, account, ledger_store=str(tmp_path))
    count = len(stored(connection))
    connection.state.clear()
    account.drop(fact(account, 200))
    connection.sync(hours=1)
    connection.sync(hours=1)
    assert len(stored(connection)) == count + 1
    assert_current(connection, account)


def test_two_reads_in_one_second_keep_both_versions(google, account):
    connection = synced(google, account, report_interval="0")
    count = len(stored(connection))
    for clicks in (70, 80):
        account.restate(fact(account, 1), clicks=clicks)
        connection.sync()
    assert len(stored(connection)) == count + 2
    assert as_of(stored(connection), google.clock.now() + timedelta(seconds=1)) == ended(account)


@pytest.mark.parametrize("error", [20, -3])
def test_a_wrong_clock_spoils_neither_the_past_nor_the_future(connection, google, account, error):
    connection.sync(hours=1)
    before = google.clock.now()
    earlier = ended(account)
    account.restate(fact(account, 4), clicks=70)
    with wrong_clock(timedelta(days=error)):
        connection.sync(hours=1)
    connection.sync(hours=1)
    assert_current(connection, account)

    account.restate(fact(account, 4), clicks=80)
    connection.sync(hours=1)
    connection.sync(days=30)
    assert_current(connection, account)
    assert as_of(stored(connection), before) == earlier


def test_a_clock_that_is_behind_an_earlier_read_dates_nothing_in_the_past(google, account):
    """The account has no recent rows that would show which clock is right."""
    connection = synced(google, account)
    for _ in range(4):
        connection.sync(days=2)
    before = google.clock.now()
    earlier = ended(account)
    account.restate(fact(account, 10), clicks=70)
    with wrong_clock(timedelta(days=-3)):
        assert connection.sync(hours=1).records(FIGURES)
    assert as_of(stored(connection), before) == earlier


@pytest.mark.parametrize("streams", [(REPORT, FIGURES), (FIGURES,)], ids=["beside", "alone"])
def test_an_empty_answer_makes_no_zeros_until_it_has_stood(google, account, streams):
    connection = synced(google, account, streams)
    google.inject(faults.no_rows(), lambda request: request.resource == "campaign")
    output = connection.sync(hours=1)
    assert not output.records(FIGURES)
    assert output.statuses(FIGURES)[account.id]["status"] == "refused"
    assert {row["metrics_clicks"] for row in connection.sync(days=3).records(FIGURES)} == {0}


def test_turned_on_later_it_gets_the_tables_days_within_one_poll(google, account):
    account.add_fact(account.today() - timedelta(725), clicks=5)
    connection = synced(google, account, [REPORT])
    later = Connection(google, account, [REPORT, FIGURES])
    later.state = connection.state
    google.clock.advance(timedelta(days=20))
    assert len([request for request in later.sync().queries() if request.resource == "campaign"]) == 1
    assert {datetime.fromisoformat(row["valid_from"]) for row in stored(later)} == {google.clock.now()}
    assert_current(later, account)


def test_the_cdks_read_keeps_the_same_versions_with_queries_of_its_own(google, account):
    account.add_fact(account.today() - timedelta(725), clicks=5)
    connection = CdkConnection(google, account, [REPORT, FIGURES])
    connection.state = synced(google, account, [REPORT]).state
    connection.sync(days=20)
    connection.sync(hours=1)
    account.restate(fact(account, 22), clicks=50)
    output = connection.sync(hours=1)
    assert (len(output.records(FIGURES)), output.operations) == (1, 2)
    assert_current(connection, account)


def test_it_catches_up_with_a_weekly_read_that_it_missed(connection, account):
    history = connection.streams.pop(FIGURES)
    account.drop(fact(account, 60))
    connection.sync(days=7)
    connection.streams[FIGURES] = history
    assert connection.sync(hours=1).operations == 1
    assert_current(connection, account)


def test_a_failing_account_is_asked_no_more_than_for_the_report(google, account):
    other = google.add_account(2223334444)
    connections = [synced(google, f"{account.id},{other.id}", streams) for streams in ([REPORT, FIGURES], [REPORT])]
    google.inject(faults.bare(500), lambda request: request.customer_id == other.id)
    google.clock.advance(timedelta(hours=1))
    both, alone = [connection.sync() for connection in connections]
    assert len(both.queries()) == len(alone.queries())
    assert {key: row["status"] for key, row in both.statuses(FIGURES).items()} == {
        account.id: "ok",
        other.id: "refused",
    }


def test_a_bug_in_the_history_does_not_stop_the_report(google, account, monkeypatch):
    monkeypatch.setattr("source_google_ads.readers.daily.history.figures.Figures.hashes", None)
    connection = Connection(google, account, [REPORT, FIGURES])
    assert connection.sync(may_fail=True).failed
    assert connection.warehouse.totals(REPORT, "metrics_clicks") == facts(account, figure="clicks")
    monkeypatch.undo()
    connection.sync(minutes=5)
    assert_current(connection, account)


@pytest.mark.parametrize("streams", [(REPORT, FIGURES), (FIGURES,)], ids=["beside", "alone"])
def test_a_full_refresh_has_the_present_versions(google, account, streams):
    connection = Connection(google, account, streams, mode="full_refresh")
    assert len([request for request in connection.sync().queries() if request.resource == "campaign"]) == 1
    assert_current(connection, account)


@pytest.mark.parametrize("refreshed", [{FIGURES}, {REPORT}, {REPORT, FIGURES}], ids=["history", "report", "both"])
def test_a_refresh_of_either_leaves_the_history_whole(connection, account, refreshed):
    connection.refreshing = refreshed
    for name in refreshed:
        del connection.state[name]
        connection.warehouse.tables[name].clear()
    connection.sync(hours=1)
    assert len(stored(connection)) == 2 * (len(AGES) - 1)
    assert_current(connection, account)
