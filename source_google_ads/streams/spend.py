"""ad_spend_daily: the ad report, topped up from the campaign report to what the account spent."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import merge
from itertools import groupby
from operator import itemgetter

from source_google_ads.accounts.account import Account
from source_google_ads.engine.field_types import digest
from source_google_ads.engine.plan import Task
from source_google_ads.gaql.query import DATE, Query
from source_google_ads.readers.day_ranges import DatedRows, Days
from source_google_ads.records.columns import TIMESTAMP
from source_google_ads.records.ids import Identity
from source_google_ads.records.layout import Properties
from source_google_ads.records.rows import column
from source_google_ads.records.spend import (
    SPEND_COLUMNS,
    SPEND_DECODER,
    SPEND_IDENTITY,
    Owner,
    Spend,
    SpendLayout,
    attribution_setting,
    outside_ads,
    read_spend,
)
from source_google_ads.resources.reports import CAMPAIGN_SPEND, COUNTED_ACTIONS
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import Position
from source_google_ads.streams.compared import REVISED_STAMP
from source_google_ads.streams.report import ReportStream
from source_google_ads.streams.run import Run
from source_google_ads.timing.days import Span, day_number, day_text
from source_google_ads.timing.schedule import is_due


class SpendStream(ReportStream):
    stamp_columns = {"fetched_at": TIMESTAMP, **REVISED_STAMP}  # noqa: RUF012
    queries_a_span = 2

    def __init__(self, resource: Resource, run: Run) -> None:
        super().__init__(resource, run)
        self._attributions: dict[str, str] = {}

    @cached_property
    def _spend_layout(self) -> SpendLayout:
        return SpendLayout(self.selected)

    @property
    def identity(self) -> Identity:
        return SPEND_IDENTITY

    def row_columns(self) -> Properties:
        return SPEND_COLUMNS

    def tasks_of(self, account: Account, position: Position) -> Iterable[Task]:
        settings = digest(self._owner(account).client_key)
        if position.settings != settings:
            # Every day is owed again, and the new key changes every row.
            position.settings, position.settled, position.polled_at = settings, [], 0
        extra = self._is_attribution_due(position)
        return [
            replace(task, cost=task.cost + extra) if task.cost and not task.is_history else task
            for task in super().tasks_of(account, position)
        ]

    def fetch(self, task: Task, account: Account) -> Iterator[Sequence[Days]]:
        if (
            task.span
            and account.id not in self._attributions
            and self._is_attribution_due(self.memory.position(account.id))
        ):
            actions = self.client.search_all(account.id, account.login, COUNTED_ACTIONS)
            self._attributions[account.id] = attribution_setting(actions)
        yield from super().fetch(task, account)

    def read_span(self, account: Account, span: Span) -> Iterator[DatedRows]:
        owner = self._owner(account)
        # Ads are asked for first: what is spent between the two queries then tops them up, and never goes below 0.
        both = merge(
            *(self._spends(account, query, span) for query in (self.query, CAMPAIGN_SPEND)),
            key=itemgetter(0),
            reverse=True,
        )
        for day, group in groupby(both, itemgetter(0)):
            spends = [spend for _, spend in group]
            ads = [spend for spend in spends if spend.ad_id is not None]
            ads += outside_ads((spend for spend in spends if spend.ad_id is None), ads)
            yield [day] * len(ads), self._spend_layout.convert(ads, owner, day_text(day))

    def finish(self, task: Task, position: Position) -> None:
        super().finish(task, position)
        if task.account_id in self._attributions:
            position.attribution, position.attribution_at = self._attributions[task.account_id], self.run.now

    def zeroed(self, keys: Sequence[str], account: Account, scope: int) -> list[bytes]:
        return self._spend_layout.zeroed(keys, self._owner(account), day_text(scope))

    def _spends(self, account: Account, query: Query, span: Span) -> Iterator[tuple[int, Spend]]:
        for rows in self.search(account, query, SPEND_DECODER, span):
            yield from zip(map(day_number, column(rows, DATE)), read_spend(rows, query.resource), strict=True)

    def _is_attribution_due(self, position: Position) -> bool:
        return is_due(position.attribution_at, self.run.config.reread_interval, self.run.now)

    def _owner(self, account: Account) -> Owner:
        attribution = self._attributions.get(account.id) or self.memory.position(account.id).attribution
        return Owner(account.id, self.run.config.client_keys.get(account.id, account.id), account.currency, attribution)
