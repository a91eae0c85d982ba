"""Whatever happens, the next clean sync leaves the warehouse equal to Google Ads.

HISTORIES=2000 runs it long.
"""

import os
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from dev.harness import Connection, entities, facts
from dev.harness.errors import EVERY_ERROR
from dev.sandbox import Sandbox, faults, seed_account
from source_google_ads.engine import pending_rows
from source_google_ads.tracking import size_limit

REPORTS = {"campaign_performance": "metrics_clicks", "ad_spend_daily": "clicks", "custom_hours": "metrics_clicks"}
KEYWORDS = "ad_group_criterion"
ZONES = ("Pacific/Auckland", "America/New_York", "Europe/Berlin")
# How to tell each stream's requests.
STREAMS = {
    "campaign_performance": lambda request: "segments.device" in request.query,
    "ad_spend_daily": lambda request: request.resource in ("ad_group_ad", "conversion_action"),
    "custom_hours": lambda request: "segments.hour" in request.query,
    KEYWORDS: lambda request: request.resource in ("change_status", KEYWORDS),
    "label": lambda request: request.resource == "label",
    "call_view": lambda request: request.resource == "call_view",
}
# The contract has these two reach further: to the account's other streams, and to everything.
ACCOUNT_QUOTA, PROJECT_QUOTA = faults.quota("ACCOUNT", 600), faults.quota("DEVELOPER", 600)
numbers = st.integers(0, 999)
# Hourly polls cover the window. Older days are owed only by the weekly read, so the test then lets a week pass.
days_ago = st.one_of(st.integers(0, 3), st.integers(0, 29), st.integers(31, 60))


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.google = self.stack.enter_context(Sandbox(now=datetime(2026, 10, 24, 15, tzinfo=UTC)))
        self.manager = self.google.add_manager(9000000000)
        self.accounts, self.dropped, self.refused = [], [], set()
        self.owes_weekly_read = False

    @initialize(
        deletes=st.booleans(),
        state_bytes=st.sampled_from([5_000_000, 14_000, 8_000, 4_000]),
        page_size=st.sampled_from([70, 10_000]),
        crowd=st.sampled_from([0, 0, 10]),
        workers=st.sampled_from([1, 4]),
    )
    def connect(self, deletes, state_bytes, page_size, crowd, workers):
        self.stack.enter_context(mock.patch.object(size_limit, "CONNECTION_BYTES", state_bytes))
        self.stack.enter_context(mock.patch.object(pending_rows, "_LEAST_BATCH_BYTES", 2_000))
        self.stack.enter_context(mock.patch.object(pending_rows, "_BATCH_TO_STATE", 4))
        self.has_room = state_bytes == 5_000_000
        self.add_account()
        self.crowd = [self.google.add_account(2000000000 + number, manager=self.manager) for number in range(crowd)]
        hours = {"name": "hours", "query": "SELECT segments.hour, metrics.clicks FROM customer"}
        self.connection = Connection(
            self.google,
            self.manager,
            [*REPORTS, KEYWORDS, "label", "call_view"],
            custom_queries=[hours],
            include_client_accounts=True,
            start_date="2026-09-15",
            reread_interval="1h",
            report_interval="0",
            num_workers=workers,
            max_retries=1,
            deletes=deletes,
        )
        self.connection.discover()
        self.google.page_size = page_size

    def account(self, number):
        return self.accounts[number % len(self.accounts)]

    def day(self, account, ago):
        self.owes_weekly_read |= ago >= 30
        return max(account.today() - timedelta(ago), datetime(2026, 9, 15, tzinfo=UTC).date())

    @precondition(lambda self: len(self.accounts) < 3)
    @rule()
    def add_account(self):
        number = len(self.accounts)
        account = self.google.add_account(1000000000 + number, manager=self.manager, time_zone=ZONES[number])
        self.accounts.append(seed_account(account, days=35, campaigns=2, full=False, active=number == 0))

    @rule(number=numbers, ago=days_ago, change=st.sampled_from(["restate", "drop", "empty", "add"]))
    def change_a_day(self, number, ago, change):
        account = self.account(number)
        day = self.day(account, ago)
        found = account.facts(day)
        if change == "add" or not found:
            fact = account.add_fact(day, device="TABLET", segments={"hour": number % 24}, clicks=number + 1)
            self.dropped.append((account, fact, "drop"))
        elif change == "restate":
            account.restate(fact := found[number % len(found)], clicks=number)
            self.dropped.append((account, fact, "restate"))
        else:
            gone = found if change == "empty" else [found[number % len(found)]]
            account.drop(*gone)
            self.dropped += [(account, fact, "restate") for fact in gone]

    @precondition(lambda self: self.dropped)
    @rule()
    def revert_the_last_changes(self):
        for account, fact, undo in reversed(self.dropped):
            if (age := (account.today() - fact.day).days) < 100:
                self.day(account, age)
                getattr(account, undo)(fact)
        self.dropped.clear()

    @rule(
        number=numbers,
        kind=st.sampled_from([KEYWORDS, "label"]),
        change=st.sampled_from(["create", "edit", "remove", "drop"]),
    )
    def change_an_entity(self, number, kind, change):
        account = self.account(number)
        found = account.all(kind)
        if change == "create" or not found:
            account.create(kind, delay=timedelta(minutes=number % 4))
        elif change == "edit":
            account.edit(
                found[number % len(found)], **({"name": str(number)} if kind == "label" else {"cpc_bid_micros": number})
            )
        else:
            account.remove(found[number % len(found)], gone=change == "drop")

    @rule(number=numbers)
    def add_a_call(self, number):
        account = self.account(number)
        account.add_log("call_view", at=self.google.clock.now() - timedelta(hours=number % 24))

    @rule(wait=st.sampled_from([timedelta(minutes=7), timedelta(hours=9), timedelta(days=3), timedelta(days=40)]))
    def pause(self, wait):
        if self.google.clock.now() < datetime(2026, 11, 30, tzinfo=UTC):
            self.google.clock.advance(wait)

    @rule(number=numbers)
    def sync_with_passing_faults(self, number):
        account = self.account(number)
        self.google.inject(faults.random_mix(0.4, number), when=lambda request: request.customer_id == account.id)
        self.connection.sync(hours=1, may_fail=True)
        self.google.clear_faults()

    @rule(
        error=st.sampled_from(sorted(EVERY_ERROR)) | st.sampled_from(["account quota", "project quota"]),
        stream=st.sampled_from(sorted(STREAMS)),
        spared=st.sets(st.integers(0, 12)) | st.sets(st.integers(0, 12)).map(set(range(13)).difference),
    )
    def sync_with_trouble_in_one_stream(self, error, stream, spared):
        """Each other account and stream is read in this very sync, and sync_status is true."""
        fault = {**EVERY_ERROR, "account quota": ACCOUNT_QUOTA, "project quota": PROJECT_QUOTA}[error]
        everyone = [account.id for account in (*self.accounts, *self.crowd)]
        troubled = {account_id for number, account_id in enumerate(everyone) if number not in spared}
        self.google.inject(fault, when=lambda request: request.customer_id in troubled and STREAMS[stream](request))
        output = self.connection.sync(hours=1, may_fail=True)
        self.google.clear_faults()

        assert not output.failed or troubled == set(everyone), output.errors
        for name, is_its_request in STREAMS.items():
            statuses = output.statuses(name)
            answered = {r.customer_id for r in output.queries() if is_its_request(r) and not r.injected}
            for account_id in everyone:
                status, polled_at = statuses[account_id]["status"], statuses[account_id]["last_success_at"]
                is_read = account_id in answered and polled_at == self.google.clock.now().isoformat()
                is_exempt = account_id in troubled and (name == stream or fault is ACCOUNT_QUOTA)
                assert is_read or is_exempt or fault is PROJECT_QUOTA, (name, account_id, statuses[account_id])
                may_owe_history = fault in (PROJECT_QUOTA, ACCOUNT_QUOTA) and status == "throttled"
                assert (status == "ok") == is_read or may_owe_history, (name, statuses[account_id])

    @rule(share=st.floats(0, 1))
    def crash(self, share):
        self.google.clock.advance(timedelta(hours=1))
        messages = [each for each in self.connection.read().messages if each["type"] in ("RECORD", "STATE")]
        self.connection.deliver(messages[: int(len(messages) * share)])

    @rule()
    def clean_sync(self):
        self.connection.sync(hours=1, days=7 * self.owes_weekly_read)
        self.owes_weekly_read = False
        warehouse = self.connection.warehouse
        expected = facts(*self.accounts, figure="clicks", first=datetime(2026, 9, 15, tzinfo=UTC).date())
        for report, column in REPORTS.items():
            assert warehouse.totals(report, column) == expected, report
            assert not self.has_room or warehouse.totals(report, column, by_revision=False) == expected, report

        def everywhere(kind, attribute):
            return {
                name: value for account in self.accounts for name, value in entities(account, kind, attribute).items()
            }

        named = {key: name for key, name in warehouse.column("label", "label_name").items() if "%EMPTY" not in key}
        assert named == everywhere("label", "name")
        assert set(warehouse.tables["call_view"]) == set(everywhere("call_view", "type"))
        statuses, bids = everywhere(KEYWORDS, "status"), everywhere(KEYWORDS, "cpc_bid_micros")
        assert set(warehouse.tables[KEYWORDS]) >= set(statuses)
        for name, row in warehouse.tables[KEYWORDS].items():
            assert row["ad_group_criterion_status"] == statuses.get(name, "REMOVED")
            assert name not in bids or row["ad_group_criterion_cpc_bid_micros"] == (bids[name] or 0)

    def teardown(self):
        with self.stack:
            if self.accounts:
                self.clean_sync()


TestHistories = History.TestCase
TestHistories.settings = settings(max_examples=int(os.environ.get("HISTORIES", "25")), stateful_step_count=30)
