"""The alarm over simulated weeks: the real planner, due times and rule, with stand-ins for Google and the readers."""

from types import SimpleNamespace

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.commands.status.overdue import is_overdue
from source_google_ads.common.days import Span
from source_google_ads.common.log import SILENT
from source_google_ads.common.schedule import DAY, is_week_over
from source_google_ads.config import valid_config
from source_google_ads.engine.faults.policy import FaultPolicy
from source_google_ads.engine.output import ReplacingOutput
from source_google_ads.engine.running.jobs import Arrival, Ended, Job
from source_google_ads.engine.running.stream_run import StreamRun
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.engine.scheduling.planning import plan_sync
from source_google_ads.engine.scheduling.scheduler import recorded
from source_google_ads.engine.status.progress import Progress
from source_google_ads.engine.status.statuses import AccountStatus, StatusRows
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import own_error, stream_error
from source_google_ads.readers.contract import Delivery, Purpose, Read
from source_google_ads.state.positions import cursor_type
from source_google_ads.state.saved import StreamState

# `campaign` stands for all 7 default entity streams, which share their polls.
STREAMS = ("campaign", "customer", "customer_performance", "campaign_performance", "ad_group_performance")
_WHOLE_READ_COST = 7
_OUT_OF_BUDGET, _FAULT = own_error("BUDGET_SPENT", "Spent."), stream_error("Google failed.")


class _Read(Read):
    """A read that only moves its cursor."""

    def __init__(self, reader, account, purpose, cost, last_whole_read_at=None):
        self._reader = reader
        self._account = account
        self.purpose = purpose
        self.cost = reader.agency.costs.get((reader.resource.name, account.id, purpose), cost)
        self.usual_cost = cost
        self.last_whole_read_at = last_whole_read_at
        self.shared_request = "change feed" if reader.resource.kind is Kind.ENTITY else None

    def start(self):
        raise NotImplementedError

    def take(self, item):
        return Delivery(days=1)

    def finish(self):
        agency, cursor = self._reader.agency, self._reader.state.cursor(self._account.id)
        if self.purpose is Purpose.BACKFILL:
            cursor.settled = [Span(1, 2)]
            return
        cursor.note_poll(agency.now, None)
        if self.purpose is Purpose.WHOLE:
            cursor.whole_at = agency.now
        if self._reader.resource.kind is Kind.REPORT and self._account in agency.dormant:
            cursor.idle_since = cursor.idle_since or agency.now


class _Reader:
    """Owes what a real reader of its kind does."""

    def __init__(self, agency, resource):
        self.agency = agency
        self.resource = resource
        self.state = StreamState(resource.name, {}, cursor_type(resource))

    def reads(self, account, is_due):
        cursor, kind, reads = self.state.cursor(account.id), self.resource.kind, []
        if is_due and kind is Kind.ENTITY and not cursor.whole_at:
            return [_Read(self, account, Purpose.WHOLE, _WHOLE_READ_COST)]
        if is_due:
            reads.append(_Read(self, account, Purpose.POLL, 0 if kind is Kind.ENTITY else 1))
        if kind is Kind.ENTITY and cursor.whole_at and is_week_over(cursor.whole_at, self.agency.now):
            reads.append(_Read(self, account, Purpose.WHOLE, _WHOLE_READ_COST, cursor.whole_at))
        if kind is Kind.REPORT and not cursor.settled and (is_due or cursor.polled_at):
            reads.append(_Read(self, account, Purpose.BACKFILL, 1))
        return reads


class SimulatedAgency:
    """Some accounts on the default streams, of which the last few may be dormant."""

    def __init__(self, accounts, budget, dormant=0):
        credentials = {"auth_type": "access_token", "access_token": "made-up"}
        self.config = valid_config(
            {"credentials": credentials, "customer_id": "9000000000", "daily_operations_budget": budget}
        )
        self.accounts = [Account(str(1000000000 + number)) for number in range(accounts)]
        self.dormant = set(self.accounts[accounts - dormant :])
        self.now = 20_000 * DAY
        # By stream, account id and purpose: the reads that cost more than usual, and those that Google fails.
        self.costs = {}
        self.failing = set()
        self.readers = {name: _Reader(self, self.config.built_in[name]) for name in STREAMS}
        self._spent, self._last_poll, self._saving_since = [], 0, None
        self._due_times, self._checked_at = {}, None

    def sync(self, now):
        self.now = now
        budget = OperationsBudget(self.config.usable_budget, self._spent, now=now)
        budget.take_promised(1)  # the look-up of accounts
        connection = SimpleNamespace(
            config=self.config,
            now=now,
            budget=budget,
            policy=FaultPolicy({}, {}, {}),
            directory=SimpleNamespace(reached=self.accounts),
            last_poll=self._last_poll,
            saving_since=self._saving_since,
        )
        streams = [(self._context(reader), reader, self.accounts) for reader in self.readers.values()]
        plan = plan_sync(connection, streams, was_all_refused=False)
        budget.take_promised(len({planned.account for planned in plan.chosen["campaign"]}))  # the change feeds
        for context, reader, _ in streams:
            reads = plan.chosen[context.resource.name]
            run = StreamRun(context, reader, ReplacingOutput(connection, print), Progress("", SILENT), reads)
            list(run.run(self._events(reads, budget)))
        self._spent, self._saving_since = recorded(self._spent, budget.spent, now), connection.saving_since
        self._last_poll = now if any(plan.chosen.values()) else self._last_poll
        self._write_statuses()

    def overdue(self, now, max_age):
        """Give each account's id and stream that the alarm rings for."""
        return {key for key, due_at in self._due_times.items() if is_overdue(due_at, self._checked_at, max_age, now)}

    def _context(self, reader):
        return SimpleNamespace(
            resource=reader.resource,
            state=reader.state,
            config=self.config,
            now=self.now,
            field_types=SimpleNamespace(splitting_resources=()),
            is_incremental=True,
            is_truncating=False,
            base_state=None,
        )

    def _events(self, reads, budget):
        for planned in reads:
            job = Job(planned.account, planned.cost, None, planned)
            key = (planned.stream, planned.account.id, planned.read.purpose)
            if key in self.failing:
                yield Ended(job, _FAULT, budget.take_promised(1))
            elif planned.read.cost > min(budget.left, planned.cost):
                yield Ended(job, _OUT_OF_BUDGET, budget.take_promised(planned.cost))
            else:
                yield Arrival(job, [None])
                yield Ended(job, None, budget.take_promised(planned.cost))

    def _write_statuses(self):
        rows = StatusRows(self.now, "", self._due_times)
        statuses = [
            AccountStatus(account_id, name, None, position)
            for name, reader in self.readers.items()
            for account_id, position in reader.state.positions.items()
        ]
        self._due_times = {status.key: rows.due_at(status) for status in statuses}
        self._checked_at = rows.now
