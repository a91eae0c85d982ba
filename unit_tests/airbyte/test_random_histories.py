"""Whatever happens, the next clean sync leaves the warehouse equal to Google Ads.

Nothing stored is lost to an answer that Google does not keep giving.
The figures as of each past sync stay as they were.

HISTORIES=2000 runs it long, and over HTTP.
"""

import os
import tempfile
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from dev.harness import Connection, Platform, entities, facts
from dev.harness.as_of import FIGURES, REPORT, as_of, on_days
from dev.harness.errors import EVERY_ERROR
from dev.harness.shortcuts import without_sockets
from dev.harness.wrong_clock import wrong_clock
from dev.sandbox import Sandbox, faults, seed_account
from source_google_ads.airbyte import pending_rows

REPORTS = {"campaign_performance": "metrics_clicks", "ad_spend_daily": "clicks", "custom_hours": "metrics_clicks"}
QUERIES = {
    "hours": "SELECT segments.hour, metrics.clicks FROM customer",
    "named": "SELECT campaign.name, metrics.clicks FROM campaign WHERE campaign.name != 'Off'",
}
KEYWORDS = "ad_group_criterion"
VERSIONS = f"{KEYWORDS}_history"
START = date(2026, 9, 15)
ZONES = ("Pacific/Auckland", "America/New_York", "Europe/Berlin")
# How to tell each stream's requests.
STREAMS = {
    "campaign_performance": lambda request: "segments.device" in request.query,
    "ad_spend_daily": lambda request: request.resource in ("ad_group_ad", "conversion_action"),
    "custom_hours": lambda request: "segments.hour" in request.query,
    "custom_named": lambda request: "campaign.name" in request.query,
    KEYWORDS: lambda request: request.resource in ("change_status", KEYWORDS),
    "label": lambda request: request.resource == "label",
    "call_view": lambda request: request.resource == "call_view",
}
# These two reach further: to the account's other streams, and to everything.
ACCOUNT_QUOTA, PROJECT_QUOTA = faults.quota("ACCOUNT", 600), faults.quota("DEVELOPER", 600)
numbers = st.integers(0, 999)
# Hourly polls cover the window. Older days are owed only by the weekly read, so the test then lets a week pass.
days_ago = st.one_of(st.integers(0, 3), st.integers(0, 29), st.integers(31, 60))
clock_errors = st.sampled_from([timedelta(days=365), timedelta(days=20), timedelta(days=-5), timedelta(days=-365)])


@pytest.fixture(autouse=True)
def same_histories_alone_as_in_the_suite(monkeypatch):
    """Hypothesis also draws the literals of all imported modules, so other tests would change what is run."""
    provider = "hypothesis.internal.conjecture.providers.HypothesisProvider"
    monkeypatch.setattr(f"{provider}._maybe_draw_constant", lambda *arguments, **options: None)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.google = self.stack.enter_context(Sandbox(now=datetime(2026, 10, 24, 15, tzinfo=UTC)))
        if "HISTORIES" not in os.environ:
            self.stack.enter_context(without_sockets(self.google))
        self.manager = self.google.add_manager(9000000000)
        self.accounts, self.dropped, self.refused = [], [], set()
        self.owes_weekly_read = False
        self.has_had_an_outage = False
        self.owed_refreshes = set()
        # What Google held at each clean sync.
        self.bids_at = {}
        self.are_versions_dated_right = True
        # By the time of a sync and an account that it read: the days that had ended, and the table's clicks on them.
        self.clicks_at = {}

    @initialize(
        deletes=st.booleans(),
        keeping=st.sampled_from(["state", "state", "store", "store", "small state", "revisions"]),
        page_size=st.sampled_from([70, 10_000]),
        crowd=st.sampled_from([0, 0, 10]),
        workers=st.sampled_from([1, 4]),
    )
    def connect(self, deletes, keeping, page_size, crowd, workers):
        self.stack.enter_context(mock.patch.object(pending_rows, "_LEAST_BATCH_BYTES", 2_000))
        self.stack.enter_context(mock.patch.object(pending_rows, "_BATCH_TO_STATE", 4 if keeping != "store" else 0.1))
        self.keeping, self.is_cramped = keeping, keeping in ("small state", "revisions")
        self.add_account()
        crowd *= not self.is_cramped
        self.crowd = [self.google.add_account(2000000000 + number, manager=self.manager) for number in range(crowd)]
        room = {
            "state": {},
            "store": {"ledger_store": self.stack.enter_context(tempfile.TemporaryDirectory())},
            "small state": {"state_limit_mb": 0.013},
            "revisions": {"state_limit_mb": 0.013, "oversize_reports": "revisions"},
        }
        self.connection = Connection(
            self.google,
            self.manager,
            [*STREAMS, VERSIONS, FIGURES],
            custom_queries=[{"name": name, "query": query} for name, query in QUERIES.items()],
            include_client_accounts=True,
            start_date=str(START),
            reread_interval="1h",
            report_interval="0",
            num_workers=workers,
            max_retries=1,
            deletes=deletes,
            **room[keeping],
        )
        # One retry shows what retries do. More would only take time.
        self.platform = Platform(self.connection, most_attempts=2)
        self.connection.discover()
        self.connection.on_state = self.check_size
        self.google.page_size = page_size

    def check_size(self):
        assert self.connection.state_bytes <= self.connection.config.get("state_limit_mb", 5) * 1e6

    @invariant()
    def remember_the_figures(self):
        """After a sync, note what the table holds of each account that both it and its history have just read."""
        warehouse, now = self.connection.warehouse, self.google.clock.now()
        for account in self.accounts:
            statuses = [
                warehouse.tables["sync_status"].get(f"customers/{account.id}|{name}") for name in (REPORT, FIGURES)
            ]
            if all(row and row["status"] == "ok" and row["last_success_at"] == now.isoformat() for row in statuses):
                first = max(self.connection.config["start_date"], *(row["synced_from"] or "9" for row in statuses))
                days = (account.id, first, str(account.today()))
                clicks = warehouse.totals(REPORT, "metrics_clicks", self.keeping == "revisions")
                self.clicks_at.setdefault((now, account.id), (days, on_days(clicks, *days)))

    def check_figures(self):
        """The figures as of each past sync are what the table held then."""
        self.remember_the_figures()
        versions = self.connection.warehouse.rows(FIGURES)
        for (moment, _), (days, clicks) in self.clicks_at.items():
            assert on_days(as_of(versions, moment), *days) == clicks, moment

    def account(self, number):
        return self.accounts[number % len(self.accounts)]

    def day(self, account, ago):
        self.owes_weekly_read |= ago >= 30
        return max(account.today() - timedelta(ago), START)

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
        self.google.clock.advance(timedelta(seconds=1))  # no edit shares its instant with a sync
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
        self.platform.job(hours=1)
        self.google.clear_faults()

    @rule(stream=st.sampled_from([*REPORTS, "label"]), number=numbers, delay=st.sampled_from([None, 7200]))
    def refresh_and_remove_records(self, stream, number, delay):
        """One account may be throttled for longer than the job lasts."""
        throttled = self.account(number).id
        if delay:
            is_throttled = lambda request: request.customer_id == throttled and STREAMS[stream](request)  # noqa: E731
            self.google.inject(faults.quota("ACCOUNT", delay), when=is_throttled, times=1)
        job = self.platform.job(hours=1, refresh=[stream])
        self.google.clear_faults()
        assert job.succeeded or delay or self.is_cramped, job.last.errors
        self.owed_refreshes = self.owed_refreshes - {stream} if job.succeeded else self.owed_refreshes | {stream}
        self.google.clock.advance(timedelta(seconds=delay or 0))

    @precondition(lambda self: not self.is_cramped)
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
        if not output.of_type("RECORD"):
            assert output.errors[0]["failure_type"] == "transient_error"
            return
        for name, is_its_request in STREAMS.items():
            statuses = output.statuses(name)
            answered = {r.customer_id for r in output.queries() if is_its_request(r) and not r.injected}
            for account_id in everyone:
                status, polled_at = statuses[account_id]["status"], statuses[account_id]["last_success_at"]
                is_read = account_id in answered and polled_at == self.google.clock.now().isoformat()
                is_exempt = account_id in troubled and (name == stream or fault is ACCOUNT_QUOTA)
                if "Google's answer has nothing for" in (statuses[account_id]["message"] or ""):
                    assert status == "refused"
                    continue
                assert is_read or is_exempt or fault is PROJECT_QUOTA, (name, account_id, statuses[account_id])
                may_owe_history = fault in (PROJECT_QUOTA, ACCOUNT_QUOTA) and status == "throttled"
                may_owe_history |= name in self.owed_refreshes and status == "deferred"
                assert (status == "ok") == is_read or may_owe_history, (name, statuses[account_id])

    @precondition(lambda self: not self.has_had_an_outage and not self.is_cramped)
    @rule(
        number=numbers,
        stream=st.none() | st.sampled_from(sorted(STREAMS)),
        kept_days=st.sampled_from([None, None, 2, 33]),
        waits=st.lists(st.sampled_from([1, 20]), min_size=1, max_size=3),
        error=st.none() | clock_errors,
    )
    def sync_through_an_outage(self, number, stream, kept_days, waits, error):
        """One account's answers are empty or shortened for under 3 days. At most an ordinary day or two goes."""
        account, self.has_had_an_outage = self.account(number), True
        fault = faults.shortened(account.today() - timedelta(kept_days)) if kept_days else faults.no_rows()
        is_struck = STREAMS.get(stream, lambda request: True)
        self.google.inject(
            fault,
            when=lambda request: (
                request.customer_id == account.id and request.resource != "change_status" and is_struck(request)
            ),
        )
        before = self.still_served(account)
        for hours in waits:
            self.connection.sync(hours=hours)
            self.remember_the_figures()
        if error:
            self.sync_with_a_wrong_clock(error)
        self.google.clear_faults()
        after = self.still_served(account)
        for name in before:
            assert len(before[name] - after[name]) < 3, name
        self.owes_weekly_read = True

    def still_served(self, account):
        """Give the stored days of each report, and the stored keywords, that Google truly has."""
        warehouse, days = self.connection.warehouse, facts(account, figure="clicks").keys()
        stored = {report: warehouse.totals(report, column).keys() & days for report, column in REPORTS.items()}
        live = {name for name, status in entities(account, KEYWORDS, "status").items() if status != "REMOVED"}
        statuses = warehouse.column(KEYWORDS, f"{KEYWORDS}_status")
        return stored | {KEYWORDS: {name for name in live if statuses.get(name, "REMOVED") != "REMOVED"}}

    @rule(error=clock_errors)
    def sync_with_a_wrong_clock(self, error):
        with wrong_clock(error):
            output = self.connection.sync(hours=1, may_fail=True)
        # A version that the feed does not date has the time of its read, right or wrong.
        self.are_versions_dated_right &= not output.records(VERSIONS)

    @rule(share=st.floats(0, 1), saved=st.floats(0, 1))
    def crash(self, share, saved):
        """Rows are delivered up to some point. With a store, the host may also save any earlier state, or none."""
        self.google.clock.advance(timedelta(hours=1))
        messages = [each for each in self.connection.read().messages if each["type"] in ("RECORD", "STATE")]
        delivered = messages[: int(len(messages) * share)]
        last_saved = len(delivered) * (saved if self.keeping == "store" else 1)
        self.connection.deliver(
            each for at, each in enumerate(delivered) if each["type"] == "RECORD" or at < last_saved
        )

    @precondition(lambda self: self.keeping == "store")
    @rule(stream=st.sampled_from([*STREAMS, VERSIONS, FIGURES]))
    def clear_state_and_keep_the_table(self, stream):
        self.owed_refreshes.discard(stream)
        self.connection.state.pop(stream, None)
        self.owes_weekly_read = True

    @rule(number=numbers)
    def rename_a_campaign_in_or_out_of_the_filter(self, number):
        account = self.account(number)
        campaign = account.first("campaign")
        account.edit(campaign, name="On" if campaign.get("name") == "Off" else "Off")
        self.owes_weekly_read = True

    @rule(change=st.sampled_from(["omitted_as_null", "column", "start_date", "window", "resync"]), number=numbers)
    def change_the_config(self, change, number):
        config = self.connection.config
        if change == "omitted_as_null":
            config["omitted_as_null"] = not config.get("omitted_as_null")
        elif change == "column":
            columns = self.connection.streams["campaign_performance"]["json_schema"]["properties"]
            if not columns.pop("metrics_impressions", None):
                self.connection.discover()
        elif change == "start_date":
            config["start_date"] = str(START + timedelta(number % 40))
            self.owes_weekly_read = True
        elif change == "window":
            config["conversion_window_days"] = 30 + number % 10
        else:
            days = {"start_date": str(START + timedelta(number % 30)), "end_date": str(START + timedelta(35))}
            config["resync"] = [{"name": str(number), **days}]

    @rule()
    def clean_sync(self):
        """The raw table is right, or its stream has stopped and said why."""
        self.connection.config["start_date"] = str(START)
        output = self.platform.job(hours=1, days=7 * self.owes_weekly_read, refresh=self.owed_refreshes).last
        if "Google's answer has nothing for" in output.warnings:  # 3 days were truly dropped, which takes time
            output = self.platform.job(days=3).last
        assert self.is_cramped or not output.failed, output.errors
        assert all("would pass state_limit_mb" in error["message"] for error in output.errors), output.errors
        if output.failed:
            assert any(row["status"] != "ok" for row in output.records("sync_status"))
            return
        self.owes_weekly_read, self.owed_refreshes = False, set()
        self.has_had_an_outage = False
        warehouse, by_revision = self.connection.warehouse, self.keeping == "revisions"
        expected = facts(*self.accounts, figure="clicks", first=START)
        for report, column in REPORTS.items():
            assert warehouse.totals(report, column, by_revision) == expected, report
        if "metrics_impressions" in self.connection.streams["campaign_performance"]["json_schema"]["properties"]:
            assert all("metrics_impressions" in row for row in warehouse.rows("campaign_performance", by_revision))
        self.check_figures()
        if not by_revision:
            self.check_filtered_report()

        def everywhere(kind, attribute):
            return {
                name: value for account in self.accounts for name, value in entities(account, kind, attribute).items()
            }

        named = {
            key: name
            for key, name in warehouse.column("label", "label_name", by_revision).items()
            if "%EMPTY" not in key
        }
        assert named == everywhere("label", "name")
        assert set(warehouse.tables["call_view"]) == set(everywhere("call_view", "type"))
        statuses, bids = everywhere(KEYWORDS, "status"), everywhere(KEYWORDS, "cpc_bid_micros")
        if self.are_versions_dated_right and not self.is_cramped:
            self.bids_at[self.google.clock.now()] = {
                name: bid or 0 for name, bid in bids.items() if statuses[name] != "REMOVED"
            }
            self.check_history()
        assert set(warehouse.tables[KEYWORDS]) >= set(statuses)
        for name, row in warehouse.tables[KEYWORDS].items():
            assert row["ad_group_criterion_status"] == statuses.get(name, "REMOVED")
            assert name not in bids or (row["ad_group_criterion_cpc_bid_micros"] or 0) == (bids[name] or 0)

    def check_history(self):
        """The version valid at each past sync is what Google held then."""
        rows = sorted(
            self.connection.warehouse.rows(VERSIONS), key=lambda row: datetime.fromisoformat(row["valid_from"])
        )
        for moment, bids in self.bids_at.items():
            valid = {
                row[f"{KEYWORDS}_resource_name"]: row
                for row in rows
                if datetime.fromisoformat(row["valid_from"]) <= moment
            }
            live = {name: row for name, row in valid.items() if row[f"{KEYWORDS}_status"] != "REMOVED"}
            assert {name: row[f"{KEYWORDS}_cpc_bid_micros"] or 0 for name, row in live.items()} == bids, moment

    def check_filtered_report(self):
        """It holds every row that matches, and each row that it holds is as Google has it."""
        table = self.connection.warehouse.column("custom_named", "metrics_clicks")
        served = {}
        for account in self.accounts:
            days = f"segments.date BETWEEN '{START}' AND '{account.today()}'"
            for row in self.google.rows(
                account, f"SELECT campaign.name, segments.date, metrics.clicks FROM campaign WHERE {days}"
            ):
                row_id = f"{row['campaign']['resourceName']}|{row['segments']['date']}"
                served[row_id] = int(row["metrics"]["clicks"])
                assert row_id in table or row["campaign"]["name"] == "Off"
        assert table.items() <= served.items()

    def teardown(self):
        with self.stack:
            if self.accounts:
                self.clean_sync()


TestHistories = History.TestCase
TestHistories.settings = settings(
    max_examples=int(os.environ.get("HISTORIES", "6")), stateful_step_count=30, report_multiple_bugs=False
)
