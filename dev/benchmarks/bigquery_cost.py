"""The bytes that BigQuery would bill for 100 million keyword rows and 2 million criteria.

They are worked out from the statements of small real syncs. It exits with 1 if a target is missed.
"""

import itertools
import logging
import math
import os
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from dev.benchmarks.bigquery_billing import billed, column_bytes
from dev.harness import FIELDS_FILE, Connection, facts
from dev.sandbox import Sandbox, seed_bulk
from dev.stand_ins.bigquery import running_emulator
from dev.stand_ins.bigquery_proxy import refuse
from integration_tests.commands.user import CloudUser
from source_google_ads.warehouse.databases.bigquery.database import BigQuery

REPORT, ENTITIES = "keyword_view", "ad_group_criterion"
ROWS, ACCOUNTS, DAYS = 100_000_000, 1000, 730
CRITERIA = 2_000_000
SMALL_ACCOUNTS, SMALL_CRITERIA = 40, 20_000
# With 2 s for each of Google's pages. See docs/performance.md.
ROWS_A_SECOND = 14_000
# The days that a poll and a weekly read cover, besides today.
WINDOW, DEEP = 30, 144
MOST_A_MONTH, MOST_FIRST_LOAD, MOST_SECOND_HALF = 2.5e12, 3, 1.25
DOLLARS_A_BYTE = 6.25 / 2**40
ROW_SCALE = ROWS / (SMALL_ACCOUNTS * DAYS)
ACCOUNT_SCALE = ACCOUNTS / SMALL_ACCOUNTS


class Meter:
    """Works out the bytes of each job of one table's syncs, as it passes the proxy. The dataset has its name."""

    def __init__(self, emulator, proxy, table, scale):
        self._emulator, self._table, self._scale = emulator, table, scale
        self.bytes = 0.0
        # The same, if clustering skips the rows of all accounts that a statement does not name.
        self.least_bytes = 0.0
        # The bytes billed and the table's rows, after each commit.
        self.commits = []
        proxy.inject(lambda request: request.submits and request.job.sql, self._pass_on, times=math.inf)

    def during(self, sync):
        self.bytes, self.least_bytes, self.commits = 0.0, 0.0, []
        sync()
        return self.bytes

    def _pass_on(self, request, forward):
        job = (self._emulator, self._table, request.job.sql, self._scale)
        try:
            self.bytes += billed(*job)
            if self._table == ENTITIES:
                self.least_bytes += billed(*job, skips_accounts=True)
        except Exception as error:  # or the client would take it for a lost reply, and try again
            return refuse(400, "invalidQuery", f"The job cannot be priced: {error!r}")(request, forward)
        reply = forward(to_end=True)
        if request.job.is_commit:
            ((rows,),) = self._emulator.sql(self._table, f"select count(*) from {self._table}")
            self.commits.append((self.bytes, rows))
        return reply


def _scale_of_report(table):
    """The report and its stages grow with the rows, and all else with the accounts."""
    return ROW_SCALE if any(field.name == "segments_date" for field in table.schema) else ACCOUNT_SCALE


def _scale_of_criteria(table):
    """The table, the state and their stages grow with the criteria, and all else with the accounts."""
    grows = any(field.name in ("ad_group_criterion_criterion_id", "state") for field in table.schema)
    return CRITERIA / SMALL_CRITERIA if grows else ACCOUNT_SCALE


def _agency(google, **size):
    manager = google.add_manager(9000000000)
    clients = [
        google.add_account(1000000000 + number, manager=manager, direct=True) for number in range(SMALL_ACCOUNTS)
    ]
    return manager, [seed_bulk(client, **size) for client in clients]


def _table_bytes(user, name):
    return sum(column_bytes(user.emulator, user.emulator.table(name, name)).values())


def line(name, size, more=""):
    print(f"| {name} | {size / 1e9:,.1f} GB | ${size * DOLLARS_A_BYTE:,.2f} | {more} |", flush=True)


def _commit_as_often_as_at_full_size(google, account):
    records = Connection(google, account, [REPORT], start_date=str(account.today())).sync().of_type("RECORD")
    row_bytes = len(msgspec.json.encode(next(each["data"] for each in records if each["stream"] == REPORT)))
    most = min(BigQuery.commit_bytes, BigQuery.commit_seconds * ROWS_A_SECOND * row_bytes)
    BigQuery.commit_bytes, BigQuery.commit_seconds = most / ROW_SCALE, math.inf


def measure_criteria(google, user, meter):
    """Print the figures."""
    manager, accounts = _agency(google, keywords=SMALL_CRITERIA // SMALL_ACCOUNTS, days=1)
    user.configure(manager, ENTITIES)
    bids = itertools.count(1_000_000, 10_000)

    def poll(name, edited_accounts, **wait):
        bid = next(bids)
        for account in edited_accounts:
            account.edit(account.all(ENTITIES)[-1], cpc_bid_micros=bid)
        size = meter.during(lambda: user.sync(**wait))
        edited_rows = user.values(f"select count(*) from {ENTITIES} where {ENTITIES}_cpc_bid_micros = {bid}")
        assert edited_rows == [len(edited_accounts)]
        line(name, size, f"{meter.least_bytes / 1e9:.1f} GB if clustering skips all other accounts")
        return size

    first = meter.during(user.sync)
    size = _table_bytes(user, ENTITIES) * CRITERIA / SMALL_CRITERIA
    line("Criteria: the first load", first, f"The table has {size / 1e9:.1f} GB")
    poll(f"An hour with edits in {ACCOUNT_SCALE:.0f} accounts", accounts[:1], hours=1)
    hourly = poll("An hour with edits in all", accounts, hours=1)
    daily = poll("The same with the daily audit", accounts, days=1)
    line("A month: 690 and 30 of the last two", 690 * hourly + 30 * daily)


def measure_report(google, user, meter):
    """Print the figures, and tell whether all targets are met."""
    manager, accounts = _agency(google, keywords=1, days=DAYS, active=True)
    _commit_as_often_as_at_full_size(google, accounts[0])
    user.configure(manager, REPORT)

    def poll(name, changed_days, **wait):
        google.clock.advance(timedelta(**wait))
        for account in accounts:
            for day in range(changed_days + 1):
                for fact in account.facts(account.today() - timedelta(day)):
                    account.restate(fact, cost_micros=fact.cost_micros + 1)
        size = meter.during(user.sync)
        assert user.totals(REPORT) == facts(*accounts)
        line(name, size, f"Commits: {len(meter.commits)}")
        return size

    first = meter.during(user.sync)
    size = _table_bytes(user, REPORT) * ROW_SCALE
    rows = meter.commits[-1][1]
    half_billed, half_rows = next(each for each in meter.commits if each[1] >= rows / 2)
    growth = (first - half_billed) / (rows - half_rows) / (half_billed / half_rows)
    line(
        "Keyword rows: the first load",
        first,
        f"Commits: {len(meter.commits)}; {first / size:.2f} times the table's {size / 1e9:.1f} GB; "
        f"a row of the second half costs {growth:.2f} times one of the first",
    )
    hourly = poll("An hour", WINDOW, hours=1)
    daily = poll("An hour with the daily audit", WINDOW, days=1)
    # Syncs run every hour, so the weekly read comes with one new day and not seven.
    user.sync(days=5)
    weekly = poll("An hour with the audit and the weekly read", DEEP, days=1)
    month = 690 * hourly + 25 * daily + 5 * weekly
    line("A month: 690, 25 and 5 of those", month)
    return month < MOST_A_MONTH and first < MOST_FIRST_LOAD * size and growth < MOST_SECOND_HALF


def _run(measure, table, scale):
    with (
        Sandbox(fields=FIELDS_FILE, now=datetime(2026, 9, 24, 15, tzinfo=UTC)) as google,
        running_emulator() as emulator,
        emulator.proxy() as proxy,
        tempfile.TemporaryDirectory() as folder,
    ):
        os.environ.update(proxy.environment)
        target = {"type": "bigquery", "url": emulator.address, "schema": table}
        return measure(google, CloudUser(google, target, Path(folder), emulator), Meter(emulator, proxy, table, scale))


def main():
    logging.disable(logging.INFO)  # the CDK would print it
    print("| Run | Billed | On demand | Notes |\n|---|---|---|---|")
    _run(measure_criteria, ENTITIES, _scale_of_criteria)
    is_met = _run(measure_report, REPORT, _scale_of_report)
    sys.exit(0 if is_met else "A target is missed.")


if __name__ == "__main__":
    main()
