"""Under Airbyte, sync_status says what is due, and each operation counts against the budget once."""

from datetime import datetime, timedelta

import time_machine

from dev.harness import Connection
from dev.harness.agency import of, small_agency
from dev.sandbox import faults
from source_google_ads.airbyte.shared_copies import shared_state_in
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.common.schedule import DAY, HOUR
from source_google_ads.engine.events import Selection
from source_google_ads.engine.scheduling.scheduler import recorded
from source_google_ads.state.saved import VERSION

REPORT = "campaign_performance"


def test_the_rows_of_a_failed_look_up_keep_their_due_time_and_clear_when_it_succeeds(google, account):
    manager, (client,) = small_agency(google, 1, days=2)
    connection = Connection(google, f"{manager.id},{account.id}", [REPORT], include_client_accounts=True, max_retries=0)
    google.inject(faults.bare(403), when=of(manager))
    first_wanted = google.clock.now()
    for hours in (0, 2):
        row = connection.sync(hours=hours).statuses(REPORT)[manager.id]
        assert (row["status"], datetime.fromisoformat(row["due_at"])) == ("refused", first_wanted)

    google.clear_faults()
    connection.sync(hours=2)
    rows = connection.warehouse.rows("sync_status")
    assert {row["customer_id"]: row["status"] for row in rows} == {account.id: "ok", client.id: "ok"}
    assert manager.id not in connection.sync(hours=1).statuses(REPORT)


def spent_in(now, **copies):
    saved = {
        name: {"version": VERSION, "positions": "", "ledgers": {}, "synced_at": synced_at, "spent": spent}
        for name, (synced_at, spent) in copies.items()
    }
    with time_machine.travel(now, tick=False):
        return shared_state_in(saved, [Selection(BUILT_IN["campaign"])]).spent


def test_a_checkpoint_in_an_hours_last_second_counts_no_operation_twice():
    hour = 500_000 * HOUR
    earlier = recorded([], 500, hour - 20)
    later = recorded(earlier, 30, hour - 0.5)
    spent = spent_in(hour + HOUR, campaign=("1", earlier), customer=("1", later))
    assert sum(count for _, count in spent) == 530


def test_what_a_deselected_stream_recorded_under_a_wrong_clock_is_not_counted_again_at_each_sync():
    now = 500_000 * HOUR
    spent = future = [(now + 365 * DAY, 500)]
    for hours in range(3):
        spent = recorded(spent, 0, now + hours * HOUR)
        spent = spent_in(now + (hours + 1) * HOUR, campaign=("2", spent), customer=("1", future))
    assert sum(count for _, count in spent) == 500


def test_a_standing_wait_keeps_its_due_time(google, account):
    connection = Connection(google, account, ["click_view"], daily_operations_budget=0)
    connection.discover()
    connection.config["daily_operations_budget"] = 3
    first_wanted = google.clock.now()
    connection.sync()
    row = connection.sync(hours=7).statuses("click_view")[account.id]
    assert row["status"] == "deferred"
    assert datetime.fromisoformat(row["due_at"]) == first_wanted
    assert datetime.fromisoformat(row["checked_at"]) == first_wanted + timedelta(hours=7)
