"""State stays within its limit, and totals by `revision` stay right as it gives up detail."""

from datetime import timedelta

import pytest

from dev.harness import DELETED_AT, Connection, facts
from dev.sandbox import seed_bulk
from source_google_ads.tracking import size_limit

REPORT = "keyword_view"


def test_4000_keywords_over_31_days_are_tracked_row_by_row_in_under_2_mb(google):
    account = seed_bulk(google.add_account(1112223333), keywords=4000, days=31)
    connection = Connection(google, account, [REPORT])
    assert len(connection.sync().records()) == 124_000
    assert connection.state_bytes < 2_000_000

    restated, dropped, *_ = account.facts(account.today() - timedelta(20))
    account.restate(restated, conversions=50)
    account.drop(dropped)
    assert [bool(row[DELETED_AT]) for row in connection.sync(hours=1).records()] == [False, True]


@pytest.fixture
def squeezed(google, monkeypatch):
    """Sync 200 keywords a day for 31 days within a given limit, as millions would be within the real one."""

    def build(limit, deletes=False, **settings):
        monkeypatch.setattr(size_limit, "CONNECTION_BYTES", limit)
        account = seed_bulk(google.add_account(1112223333), keywords=200, days=31)
        connection = Connection(google, account, settings.pop("streams", [REPORT]), deletes=deletes, **settings)
        first = connection.sync()
        assert connection.state_bytes < limit + 300  # the envelope around each state
        assert "too large for row-level tracking" in first.warnings
        return account, connection

    return build


def test_fingerprints_go_first_so_a_changed_day_goes_whole_and_still_deletes(squeezed):
    account, connection = squeezed(5_000)
    assert not connection.sync(hours=1).records()

    account.drop(account.facts(account.today() - timedelta(20))[0])
    records = connection.sync(hours=1).records()
    assert (len(records), sum(bool(row[DELETED_AT]) for row in records)) == (200, 1)
    assert connection.warehouse.totals(REPORT, by_revision=False) == facts(account)


@pytest.mark.parametrize("deletes", [True, False])
def test_without_keys_a_greater_revision_hides_vanished_rows(google, squeezed, deletes):
    account, connection = squeezed(1_300, deletes)
    assert not connection.sync(hours=1).records()
    day = account.facts(account.today() - timedelta(20))

    account.drop(day[0])
    records = connection.sync(hours=1).records()
    assert {(row[DELETED_AT], row["revision"]) for row in records} == {(None, int(google.clock.now().timestamp()))}
    assert len(records) == 199
    assert (
        connection.warehouse.totals(REPORT) == facts(account) != connection.warehouse.totals(REPORT, by_revision=False)
    )

    account.drop(*day)
    (placeholder,) = connection.sync(hours=1).records()
    assert (placeholder["metrics_cost_micros"], placeholder[DELETED_AT]) == (0, None)
    assert connection.warehouse.totals(REPORT) == facts(account)
    assert not connection.sync(hours=1).records()

    account.restate(day[0])
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_rows_hidden_by_a_revision_stay_hidden_when_a_day_with_keys_empties(squeezed, monkeypatch):
    account, connection = squeezed(1_300, deletes=True)
    monkeypatch.undo()
    day = account.facts(account.today() - timedelta(20))
    account.drop(day[0])
    connection.sync(hours=1)
    account.drop(*day)
    connection.sync(hours=1)
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_without_digests_days_are_sent_at_every_poll_and_totals_hold(squeezed):
    account, connection = squeezed(700)
    account.drop(*account.facts(account.today() - timedelta(29)))
    assert len(connection.sync(hours=1).records()) > 200
    assert connection.warehouse.totals(REPORT) == facts(account)


def test_a_report_that_never_deletes_keeps_its_revision(squeezed):
    query = "SELECT metrics.cost_micros FROM keyword_view WHERE ad_group_criterion.status = 'ENABLED'"
    account, connection = squeezed(1_300, streams=["custom_live"], custom_queries=[{"name": "live", "query": query}])
    account.edit(account.first("ad_group_criterion"), status="PAUSED")
    assert connection.sync(hours=1).records()
    assert connection.warehouse.totals("custom_live") == facts(account)


def test_a_re_read_degrades_alike(google, monkeypatch):
    monkeypatch.setattr(size_limit, "CONNECTION_BYTES", 800)
    account = google.add_account(1112223333)
    labels = [account.create("label") for _ in range(500)]
    connection = Connection(google, account, ["label"], reread_interval="0")
    connection.sync()
    assert not connection.sync().records()

    account.delete(labels[0])
    assert len(connection.sync().records()) == len(connection.warehouse.rows("label")) == 499


def test_streams_and_accounts_share_the_limit_at_every_checkpoint(google, monkeypatch):
    monkeypatch.setattr(size_limit, "CONNECTION_BYTES", 30_000)
    large = seed_bulk(google.add_account(1000000000), keywords=300, search_terms=300, days=31)
    small = [seed_bulk(google.add_account(1000000001 + n), keywords=2, days=31) for n in range(5)]
    ids = ",".join(str(account.id) for account in (large, *small))
    connection = Connection(google, ids, ["ad_group_criterion", REPORT, "search_term_view"])
    for message in connection.read().messages:
        connection.deliver([message])
        assert message["type"] != "STATE" or connection.state_bytes < 30_000 + 1_000

    small[0].restate(small[0].facts(small[0].today())[0], conversions=50)
    assert len(connection.sync(hours=1).records()) == 1
