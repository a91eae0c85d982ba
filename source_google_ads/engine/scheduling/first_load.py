"""Estimate how long a first load takes on the budget, by having the scheduler plan the syncs to come."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span
from source_google_ads.common.schedule import DAY, HOUR, is_due
from source_google_ads.config import Config
from source_google_ads.engine.scheduling.scheduler import ReadEstimate, Usage, plan, recorded, room_for_refresh
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.costs import queries_a_poll, queries_for
from source_google_ads.readers.daily.windows import Window
from source_google_ads.state.positions import DailyCursor, Position

MOST_DAYS = 30
# To keep the estimate quick, one account stands for several beyond so many chores, and a backfill has few pieces.
_MOST_CHORES = 240
_MOST_PIECES = 4


class Chore(NamedTuple):
    """What is polled together in one account, which is one stream or all its entities, and what its first load owes."""

    poll_cost: int
    interval: float
    is_report: bool
    last_poll: int | None
    # The operations of its first poll, or 0 if that is done.
    first_cost: int = 0
    backfill_cost: int = 0
    # The next poll after the first reads the older days in the same query.
    backfill_joins_poll: bool = False

    @property
    def owed(self) -> int:
        return self.first_cost + self.backfill_cost


def chores_of(
    config: Config, account: Account, positions: Mapping[Resource, Position[Any] | None], now: int
) -> tuple[Chore, ...]:
    """List an account's chores, from its position in each of its streams. It has none in one that never read it."""
    names = {resource.name for resource in positions}
    # A history is read with its base stream.
    paying = {resource: position for resource, position in positions.items() if resource.base not in names}
    chores = []
    entity_polls = []
    for resource, position in paying.items():
        last_poll = position.cursor.polled_at if position else None
        if resource.kind is Kind.ENTITY:
            entity_polls.append(last_poll)
            continue
        cost = round(queries_a_poll(config, resource))
        older = _unread_older_days(config, resource, account, position, now)
        chores.append(
            Chore(
                poll_cost=cost,
                interval=config.interval_of(resource),
                is_report=resource.kind is Kind.REPORT,
                last_poll=last_poll,
                first_cost=0 if last_poll else cost + resource.daily_queries,
                backfill_cost=queries_for(resource, older) if older else 0,
                backfill_joins_poll=not (resource.one_period_per_query or resource.most_days),
            )
        )
    if entity_polls:
        unread = entity_polls.count(None)
        last_poll = max(filter(None, entity_polls), default=None)
        chores.append(Chore(1, config.entity_interval, False, last_poll, first_cost=unread + 1 if unread else 0))
    return tuple(chores)


def _unread_older_days(
    config: Config, resource: Resource, account: Account, position: Position[Any] | None, now: int
) -> Span | None:
    """Give the days before the window that have never been read. Days that wait to be read again are no first load."""
    if resource.kind not in (Kind.REPORT, Kind.LOG) or resource.base:
        return None
    cursor = position.cursor if position and isinstance(position.cursor, DailyCursor) else DailyCursor()
    window = Window.of(resource, config, account, now, cursor.started_on)
    read_before = [span.first for span in (*cursor.settled, *cursor.days_to_resend, *cursor.repairs)]
    older = Span(window.wanted.first, min(window.wanted.last + 1, window.first_polled_day, *read_before) - 1)
    return older if older.days else None


@dataclass
class _Progress:
    """A chore as the syncs to come would leave it, in each of the accounts that it stands for."""

    chore: Chore
    accounts: int
    backfilled_at: int

    def due_work(self, now: int) -> Iterator[ReadEstimate]:
        chore = self.chore
        if chore.first_cost:
            cost = chore.first_cost * self.accounts
            yield ReadEstimate(cost, cost, math.inf, chore.interval, chore.is_report)
        elif is_due(chore.last_poll, chore.interval, now):
            cost = chore.poll_cost * self.accounts
            yield ReadEstimate(cost, cost, abs(now - (chore.last_poll or 0)), chore.interval, chore.is_report)
            if chore.backfill_joins_poll:
                return
        pieces = min(chore.backfill_cost, _MOST_PIECES)
        waited = math.inf if chore.first_cost else now - self.backfilled_at
        for piece in range(pieces):
            cost = (chore.backfill_cost + piece) // pieces * self.accounts
            yield ReadEstimate(cost, cost, waited, is_report=chore.is_report, is_backfill=True)

    def note_read(self, work: ReadEstimate, operations: int, now: int) -> None:
        chore = self.chore
        if work.is_backfill:
            self.chore = chore._replace(backfill_cost=chore.backfill_cost - math.ceil(operations / self.accounts))
        elif chore.backfill_joins_poll and not chore.first_cost:
            self.chore = chore._replace(last_poll=now, backfill_cost=0)
        else:
            self.chore = chore._replace(last_poll=now, first_cost=0)
        if work.is_backfill or chore.first_cost:
            self.backfilled_at = now


class Pace(NamedTuple):
    """The budget, what polling on time would cost a day, and the schedule."""

    budget: float
    daily_demand: float
    seconds_between_syncs: int = HOUR
    # The operations that each sync spends on finding accounts.
    look_ups: int = 0


@lru_cache(maxsize=1)  # a run reports its result more than once
def end_of_first_load(accounts: tuple[tuple[Chore, ...], ...], pace: Pace, usage: Usage, first_sync: int) -> int | None:
    """Give the time of the sync that ends the first load, or None if that is over `MOST_DAYS` away."""
    latest = first_sync + MOST_DAYS * DAY
    backfill_left: list[int] = []
    syncs_a_day = math.ceil(DAY / pace.seconds_between_syncs)
    for now, progress in _syncs(accounts, pace, usage, range(first_sync, latest, pace.seconds_between_syncs)):
        owed = sum(one.chore.owed * one.accounts for one in progress)
        if not owed:
            return now
        if not any(one.chore.first_cost for one in progress):
            backfill_left.append(owed)
        # After a day of backfill alone the pace is steady, so the second day's stands for the rest.
        if len(backfill_left) > 2 * syncs_a_day and (done := backfill_left[-1 - syncs_a_day] - owed):
            end = now + math.ceil(owed / done * syncs_a_day) * pace.seconds_between_syncs
            return end if end < latest else None
    return None


def _syncs(
    accounts: Sequence[Sequence[Chore]], pace: Pace, usage: Usage, times: range
) -> Iterator[tuple[int, list[_Progress]]]:
    """Play the syncs to come, and yield what each leaves."""
    progress = list(_sampled(accounts, times.start))
    for now in times:
        due = {work: one for one in progress for work in one.due_work(now)}
        spent = recorded(usage.spent, pace.look_ups, now)
        unavailable = [*spent, (now, room_for_refresh(len(accounts), pace.budget))]
        planned = plan(list(due), usage._replace(spent=unavailable), pace.budget, pace.daily_demand, now)
        for work, operations in planned.work.items():
            due[work].note_read(work, operations, now)
        yield now, progress
        last_poll = now if planned.work else usage.last_poll
        usage = Usage(recorded(spent, sum(planned.work.values()), now), last_poll, planned.saving_since)


def _sampled(accounts: Sequence[Sequence[Chore]], now: int) -> Iterator[_Progress]:
    """Group the accounts that owe about as much, and let the one that owes most stand for its group."""
    by_debt = sorted(accounts, key=lambda chores: -sum(chore.owed for chore in chores))
    size = max(1, math.ceil(sum(map(len, accounts)) / _MOST_CHORES))
    for start in range(0, len(by_debt), size):
        group = by_debt[start : start + size]
        for chore in group[0]:
            yield _Progress(chore, len(group), chore.last_poll or now)


def duration_text(seconds: float) -> str:
    """Round a wait as far as the estimate deserves.

    >>> duration_text(HOUR), duration_text(30 * HOUR), duration_text(80 * HOUR)
    ('about 1 hour', 'about 30 hours', 'about 3 days')
    """
    hours = max(1, round(seconds / HOUR))
    if hours > 72:
        return f"about {round(seconds / DAY)} days"
    return "about 1 hour" if hours == 1 else f"about {hours} hours"
