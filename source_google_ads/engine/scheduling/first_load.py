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
# To keep the estimate quick, one account stands for several beyond so many loads, and a backfill has few pieces.
_MOST_LOADS = 240
_MOST_PIECES = 4


class OwedFirstLoad(NamedTuple):
    """What one account's first load still owes in one stream. Its entities, polled together, count as one stream."""

    poll_cost: int
    interval: float
    is_report: bool
    last_poll: int | None
    # The operations of its first poll, or 0 if that is done.
    first_poll_cost: int = 0
    backfill_cost: int = 0
    # The next poll after the first reads the older days in the same query.
    backfill_joins_poll: bool = False

    @property
    def operations_owed(self) -> int:
        return self.first_poll_cost + self.backfill_cost


# The loads of all of one account's streams.
AccountLoad = tuple[OwedFirstLoad, ...]


def account_load(
    config: Config, account: Account, positions: Mapping[Resource, Position[Any] | None], now: int
) -> AccountLoad:
    """List what an account owes in each stream, from its position there, which is None if it was never read."""
    names = {resource.name for resource in positions}
    loads = []
    entity_polls = []
    for resource, position in positions.items():
        if resource.history_of in names:
            continue  # a history is read with its base stream
        if resource.kind is Kind.ENTITY:
            entity_polls.append(position.cursor.polled_at if position else None)
        else:
            loads.append(_stream_load(config, resource, account, position, now))
    if entity_polls:
        loads.append(_entities_load(config, entity_polls))
    return tuple(loads)


def _stream_load(
    config: Config, resource: Resource, account: Account, position: Position[Any] | None, now: int
) -> OwedFirstLoad:
    last_poll = position.cursor.polled_at if position else None
    poll_cost = round(queries_a_poll(config, resource))
    older_days = _unread_older_days(config, resource, account, position, now)
    return OwedFirstLoad(
        poll_cost=poll_cost,
        interval=config.interval_of(resource),
        is_report=resource.kind is Kind.REPORT,
        last_poll=last_poll,
        first_poll_cost=0 if last_poll else poll_cost + resource.daily_queries,
        backfill_cost=queries_for(resource, older_days) if older_days else 0,
        backfill_joins_poll=not (resource.one_period_per_query or resource.most_days),
    )


def _entities_load(config: Config, last_polls: Sequence[int | None]) -> OwedFirstLoad:
    """Count an account's entity streams as one: a poll is one query of the change feed, plus one for each unread."""
    unread = last_polls.count(None)
    return OwedFirstLoad(
        poll_cost=1,
        interval=config.entity_interval,
        is_report=False,
        last_poll=max((polled_at for polled_at in last_polls if polled_at), default=None),
        first_poll_cost=unread + 1 if unread else 0,
    )


def _unread_older_days(
    config: Config, resource: Resource, account: Account, position: Position[Any] | None, now: int
) -> Span | None:
    """Give the days before the window that have never been read. Days that wait to be read again are no first load."""
    if resource.kind not in (Kind.REPORT, Kind.LOG) or resource.history_of:
        return None
    cursor = position.cursor if position and isinstance(position.cursor, DailyCursor) else DailyCursor()
    window = Window.of(resource, config, account, now, cursor.started_on)
    read_spans = (*cursor.settled, *cursor.days_to_resend, *cursor.repairs, *cursor.to_ask_again)
    starts_of_read_spans = [span.first for span in read_spans]
    first_day_covered = min(window.wanted.last + 1, window.first_polled_day, *starts_of_read_spans)
    older_days = Span(window.wanted.first, first_day_covered - 1)
    return older_days if older_days.days else None


@dataclass
class _SimulatedStream:
    """A stream's load as the syncs to come would leave it, in each of the accounts that it stands for."""

    load: OwedFirstLoad
    accounts: int
    backfilled_at: int

    def due_reads(self, now: int) -> Iterator[ReadEstimate]:
        """Yield its poll, if that is due, and then its backfill in a few pieces."""
        load = self.load
        if load.first_poll_cost:
            yield self._poll(load.first_poll_cost, waited=math.inf)
        elif is_due(load.last_poll, load.interval, now):
            yield self._poll(load.poll_cost, waited=abs(now - (load.last_poll or 0)))
            if load.backfill_joins_poll:
                return
        pieces = min(load.backfill_cost, _MOST_PIECES)
        waited = math.inf if load.first_poll_cost else now - self.backfilled_at
        for piece in range(pieces):
            # Adding `piece` spreads the remainder, so that the pieces add up to the whole.
            cost = (load.backfill_cost + piece) // pieces * self.accounts
            yield ReadEstimate(cost, usual_cost=cost, waited=waited, is_report=load.is_report, is_backfill=True)

    def _poll(self, cost_an_account: int, waited: float) -> ReadEstimate:
        cost = cost_an_account * self.accounts
        return ReadEstimate(
            cost, usual_cost=cost, waited=waited, interval=self.load.interval, is_report=self.load.is_report
        )

    def note_read(self, read: ReadEstimate, operations: int, now: int) -> None:
        """Take a read that the scheduler chose, and gave `operations`, off what is owed."""
        load = self.load
        if read.is_backfill:
            self.load = load._replace(backfill_cost=load.backfill_cost - math.ceil(operations / self.accounts))
            self.backfilled_at = now
        elif load.first_poll_cost:
            self.load = load._replace(last_poll=now, first_poll_cost=0)
            self.backfilled_at = now
        elif load.backfill_joins_poll:
            self.load = load._replace(last_poll=now, backfill_cost=0)
        else:
            self.load = load._replace(last_poll=now)


class Pace(NamedTuple):
    """The budget, what polling on time would cost a day, and the schedule."""

    budget: float
    daily_demand: float
    seconds_between_syncs: int = HOUR
    # The operations that each sync spends on finding accounts.
    look_ups: int = 0


@lru_cache(maxsize=1)  # a run reports its result more than once
def end_of_first_load(accounts: tuple[AccountLoad, ...], pace: Pace, usage: Usage, first_sync: int) -> int | None:
    """Give the time of the sync that ends the first load, or None if that is over `MOST_DAYS` away."""
    latest = first_sync + MOST_DAYS * DAY
    syncs_a_day = math.ceil(DAY / pace.seconds_between_syncs)
    streams = _sampled(accounts, first_sync)
    # The operations still owed after each sync, from the one that made the last first poll.
    backfill_left: list[int] = []
    for now in range(first_sync, latest, pace.seconds_between_syncs):
        usage = _simulate_sync(streams, len(accounts), pace, usage, now)
        owed = sum(stream.load.operations_owed * stream.accounts for stream in streams)
        if not owed:
            return now
        if not any(stream.load.first_poll_cost for stream in streams):
            backfill_left.append(owed)
        # After a day of backfill alone the pace is steady, so the second day's stands for the rest.
        if len(backfill_left) > 2 * syncs_a_day:
            done_in_a_day = backfill_left[-1 - syncs_a_day] - owed
            if done_in_a_day:
                end = now + math.ceil(owed / done_in_a_day * syncs_a_day) * pace.seconds_between_syncs
                return end if end < latest else None
    return None


def _simulate_sync(streams: Sequence[_SimulatedStream], accounts: int, pace: Pace, usage: Usage, now: int) -> Usage:
    """Have the scheduler plan one sync, take its reads off what `streams` owe, and give the usage after it."""
    stream_of = {read: stream for stream in streams for read in stream.due_reads(now)}
    spent = recorded(usage.spent, pace.look_ups, now)
    unavailable = [*spent, (now, room_for_refresh(accounts, pace.budget))]
    decision = plan(list(stream_of), usage._replace(spent=unavailable), pace.budget, pace.daily_demand, now)
    for read, operations in decision.chosen.items():
        stream_of[read].note_read(read, operations, now)
    return Usage(
        spent=recorded(spent, sum(decision.chosen.values()), now),
        last_poll=now if decision.chosen else usage.last_poll,
        saving_since=decision.saving_since,
    )


def _sampled(accounts: Sequence[AccountLoad], now: int) -> list[_SimulatedStream]:
    """Group the accounts that owe about as much, and let the one that owes most stand for its group."""
    most_owing_first = sorted(accounts, key=lambda loads: -sum(load.operations_owed for load in loads))
    group_size = max(1, math.ceil(sum(len(loads) for loads in accounts) / _MOST_LOADS))
    streams = []
    for start in range(0, len(most_owing_first), group_size):
        group = most_owing_first[start : start + group_size]
        for load in group[0]:
            streams.append(_SimulatedStream(load, accounts=len(group), backfilled_at=load.last_poll or now))
    return streams


def duration_text(seconds: float) -> str:
    """Round a wait as far as the estimate deserves.

    >>> duration_text(HOUR), duration_text(30 * HOUR), duration_text(80 * HOUR)
    ('about 1 hour', 'about 30 hours', 'about 3 days')
    """
    hours = max(1, round(seconds / HOUR))
    if hours > 72:
        return f"about {round(seconds / DAY)} days"
    return "about 1 hour" if hours == 1 else f"about {hours} hours"
