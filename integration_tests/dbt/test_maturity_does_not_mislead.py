"""The versions of campaign_performance, and what they say of how figures mature."""

import random
from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta

import pytest

from integration_tests.dbt.client_project import SETTINGS
from integration_tests.dbt.september import LAST_SYNC
from integration_tests.dbt.warehouse import REPORT_FIGURES, facts_of

TABLE = "campaign_performance_history"
MATURE_AFTER = SETTINGS["google_ads_mature_after_days"]


def holding(september, account, versions):
    """Replace the history with these versions: a device, a day, the time of the read, conversions and spend."""
    rows = ", ".join(
        f"('customers/{account.id}/campaigns/1|{day}|{device}|{read.astimezone(UTC).isoformat()}', {account.id}, "
        f"'{day}', {conversions}, {3 * conversions}, {spend * 10**6})"
        for device, day, read, conversions, spend in versions
    )
    columns = "id, customer_id, segments_date, metrics_conversions, metrics_conversions_value, metrics_cost_micros"
    return september.warehouse.changed(TABLE, f"delete from {TABLE}; insert into {TABLE} ({columns}) values {rows}")


def test_the_current_versions_are_googles_figures_of_the_days_that_have_ended(september):
    stored = september.warehouse.by_day(
        f"select customer_id, segments_date, {REPORT_FIGURES} from google_ads__{TABLE} where is_current group by 1, 2"
    )
    today = {account.id: account.today() for account in september.accounts}
    assert stored == {(id, day): facts for (id, day), facts in facts_of(*september.accounts).items() if day < today[id]}


def test_a_version_lasts_until_other_figures_are_read(september):
    day = date(2026, 9, 1)
    reads = [datetime(2026, 9, number, 12, tzinfo=UTC) for number in range(2, 7)]
    mobile = [("MOBILE", day, read, count, 5) for read, count in zip(reads, (1, 1, 2, 1, 1), strict=True)]
    with holding(september, september.boots, [*mobile, ("TABLET", day, reads[1], 9, 5)]):
        stored = september.warehouse.query(
            f"""select row_id, valid_from, valid_to, is_current, metrics_conversions, metrics_cost, client_key
            from google_ads__{TABLE} order by row_id, valid_from"""
        )
    row = f"customers/{september.boots.id}/campaigns/1|{day}"
    assert stored == [
        (f"{row}|MOBILE", reads[0], reads[2], False, 1, 5, "boots"),
        (f"{row}|MOBILE", reads[2], reads[3], False, 2, 5, "boots"),
        (f"{row}|MOBILE", reads[3], None, True, 1, 5, "boots"),
        (f"{row}|TABLET", reads[1], None, True, 9, 5, "boots"),
    ]


class Life:
    """An account whose rows grow, come late and are dropped, with a slow backfill and pauses between its syncs."""

    def __init__(self, account, first_sync, last_sync, seed):
        self._chance = random.Random(seed)
        self._google = {}
        self._stored = {}
        self.versions = []
        # By the day of a sync: the conversions and spend that the warehouse had at its end, for each day that was read.
        self.seen = {}
        for number in range(-20, (last_sync - first_sync).days + 1):
            today = first_sync + timedelta(number)
            self._add_rows(today - timedelta(1))
            is_paused = self._chance.random() < 0.2 and first_sync < today < last_sync
            for hour in (0, 23):  # one of the two is on another day in UTC
                self._restate(today)
                if number >= 0 and not is_paused:
                    read = datetime.combine(today, time(hour, 30), account.zone)
                    self._sync(read, backfilled_from=first_sync - timedelta(3 + 2 * number))

    def _add_rows(self, day):
        self._google["MOBILE", day] = (self._chance.randint(0, 2), 50)

    def _restate(self, today):
        row = (self._chance.choice(["MOBILE", "TABLET"]), today - timedelta(self._chance.randint(2, 14)))
        conversions, spend = self._google.get(row, (0, 1))
        self._google[row] = (0, 0) if self._chance.random() < 0.2 else (conversions + 1.5, spend)

    def _sync(self, read, backfilled_from):
        days = defaultdict(lambda: [0, 0])
        for (device, day), figures in self._google.items():
            if day >= backfilled_from:
                if figures != self._stored.get((device, day), (0, 0)):
                    self._stored[device, day] = figures
                    self.versions.append((device, day, read, *figures))
                days[day] = [total + figure for total, figure in zip(days[day], figures, strict=True)]
        self.seen[read.date()] = dict(days)

    def maturity(self):
        last_sync = max(self.seen)
        latest = self.seen[last_sync]
        mature = [day for day in sorted(latest) if (last_sync - day).days > MATURE_AFTER][-90:]
        for age in range(1, MATURE_AFTER + 1):
            days = [day for day in mature if day in self.seen.get(day + timedelta(age), {})]
            if days:
                then = [sum(self.seen[day + timedelta(age)][day][figure] for day in days) for figure in (0, 1)]
                now = [sum(latest[day][figure] for day in days) for figure in (0, 1)]
                yield age, len(days), days[0], days[-1], then[0], now[0], 3 * then[0], then[1], now[1]


@pytest.mark.parametrize(
    ("client", "first_sync", "last_sync"),
    [
        ("boots", date(2026, 5, 1), date(2026, 9, 23)),
        ("bikes", date(2026, 9, 8), date(2026, 9, 24)),
        ("bikes", date(2026, 7, 1), date(2026, 8, 1)),
    ],
    ids=["for months", "just begun", "stopped long ago"],
)
def test_each_age_has_what_the_warehouse_held_then_for_the_mature_days_that_were_read_then(
    september, client, first_sync, last_sync
):
    account = getattr(september, client)
    life = Life(account, first_sync, last_sync, seed=3)
    with holding(september, account, life.versions):
        stored = september.warehouse.query(
            """select days_since_click, measured_days, first_day, last_day, conversions, latest_conversions,
            conversions_value, spend, latest_spend from google_ads__maturity order by days_since_click"""
        )
    assert stored == list(life.maturity())
    assert len(stored) == MATURE_AFTER


def test_a_day_that_was_empty_at_first_counts_as_zero_and_a_wrong_clock_matures_nothing(september):
    def read(day):
        return datetime(2026, 9, day, 12, tzinfo=UTC)

    versions = [
        ("MOBILE", date(2026, 9, 1), read(3), 0, 10),  # a day older than the history
        ("MOBILE", date(2026, 9, 2), read(4), 4, 0),  # had no row on the 3rd
        ("MOBILE", date(2026, 9, 1), read(4), 4, 8),
        ("MOBILE", date(2026, 9, 19), read(20), 1, 1),
        ("MOBILE", date(2026, 9, 20), LAST_SYNC + timedelta(400), 1, 1),
    ]
    with holding(september, september.boots, versions):
        assert september.warehouse.query(
            """select days_since_click, measured_days, conversions_share, spend_share
            from google_ads__maturity order by days_since_click"""
        ) == [(1, 1, 0, None), (2, 2, 0.5, 1.25), (3, 1, 1, 1)]
