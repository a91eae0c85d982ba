"""Choose what one sync reads: polls first, then bulk reads, which are backfills and unusually costly reads.

Nothing here does I/O, and every tuned number is at the top. The rules are:

1. A sync spends from a bucket: `tokens_in_bucket`, `room_for_refresh`. It fills each day by what polling on time would
   cost, plus the bulk reads' share. The further apart syncs are, the more it holds, so a daily sync has it all.
2. If polling on time would cost more than the budget, a sync takes an even share for each hour: `_even_share`.
3. Polls go first, by rank, until the bucket is empty: `ReadEstimate.rank`, `_take_polls`.
4. Bulk reads get what polls leave, and save up while they wait: `ReadEstimate.is_bulk`, `_bulk_savings`, `_take_bulk`.
   Rules 2 and 4 both give way to an account that has never been read: `has_first_reads` in `plan`. A first poll also
   leaves its older days to a backfill: `Window.poll_and_backfill` in readers/daily/windows.py.
5. Retries and unforeseen queries use what the plan left, and a little more: `overdraft`, and in budget.py `take_retry`
   and `look_up_interval`.
6. An account is dormant while all its reports' windows are empty. One report and its entities are still polled on
   time, to see it wake: in due.py, `_dormant_accounts` and `DueReads.interval`.

`budget` is always the operations allowed in 24 hours, and a token is one operation.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from source_google_ads.common.schedule import DAY, HOUR

# Rule 1. The most of the budget that is left unspent, so that a refresh can end.
_REFRESH_SHARE = 0.025
# A refresh of so many accounts needs no room of its own, since it fits in the reserve for `check`.
_ACCOUNTS_IN_RESERVE = 50

# Rule 2. With jitter, 25 hourly syncs can fall in 24 hours.
_HOURLY_SYNCS_A_DAY = 25

# Rule 3. The rank of an entity, re-read or log, against a report's.
_NON_REPORT_WEIGHT = 0.7
# The rank of a dormant account, against an active one's. The alarm's due times follow from these weights, by
# `stretched_interval`, and docs/production.md quotes them.
_DORMANT_WEIGHT = 1 / 8
# A read with a long interval gains one rank for each such part of the interval by which it is late.
_LATENESS_STEP = 1 / 6
# On a budget that is short but sound, every read has its turn before it reaches this rank.
_HIGHEST_USUAL_RANK = 5

# Rule 4. The part of the budget that bulk reads save up in a day. The bucket's inflow (rule 1) and the polls' even
# share (rule 2) leave that much room, and the alarm allows for the saving, by `time_to_save_for`.
_BULK_SHARE = 0.2

# Rule 5. A sync may overspend by this part of the budget, or by `_LEAST_OVERDRAFT` operations if that is more.
_OVERDRAFT_SHARE = 0.004
_LEAST_OVERDRAFT = 4
# The parts of the budget that retries, and repeated look-ups of accounts, may take in a day.
RETRY_SHARE = 0.2
LOOK_UP_SHARE = 0.2
# While this part of the budget is unspent, whatever failed is asked again at every sync.
PLENTY_SHARE = 0.9

# Rule 6. An account that has been dormant for `LONG_DORMANT` has all reports but one polled every `DORMANT_INTERVAL`.
LONG_DORMANT = DAY
DORMANT_INTERVAL = 6 * HOUR

# For each of the last 24 hours that had operations: the time of its last one, and their number.
Spending = Sequence[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class ReadEstimate:
    """The cost and urgency of a read that is due, or of several that all run or are all deferred."""

    # The operations that it is expected to take, going by its last read.
    cost: int
    # The operations that it takes in a small account that answers at once.
    usual_cost: int
    # Seconds since its last turn; infinite for an account's first read.
    waited: float
    interval: float = HOUR
    is_report: bool = True
    is_dormant: bool = False
    is_backfill: bool = False

    @property
    def is_first_read(self) -> bool:
        return self.waited == math.inf

    @property
    def rank(self) -> float:
        """Give how urgent it is: 1 when due, more when late, times its weight.

        For an hourly report, that is the hours since its last turn.

        >>> ReadEstimate(1, 1, 3 * HOUR).rank, ReadEstimate(8, 1, 3 * HOUR).rank
        (3.0, 1.5)
        >>> ReadEstimate(1, 1, DAY + 4 * HOUR, interval=DAY).rank
        2.0
        """
        seconds_late = self.waited - self._ranked_interval
        return max(0, 1 + seconds_late / self._seconds_a_rank) * self._weight

    @property
    def stretched_interval(self) -> float:
        """Give the interval that a short budget leaves a read whose rank grows slowly, or 0 for any other read.

        The alarm allows for it. It is the read's wait for `_HIGHEST_USUAL_RANK`, less the time by which an hourly
        report of that rank is late.

        >>> estimates = ReadEstimate(1, 1, 0), ReadEstimate(1, 1, 0, DAY, is_report=False)
        >>> [round(estimate.stretched_interval / HOUR) for estimate in estimates]
        [0, 45]
        """
        if self.interval <= HOUR and not self.is_dormant and self.cost <= self.usual_cost:
            return 0
        longest_wait = self._ranked_interval + (_HIGHEST_USUAL_RANK / self._weight - 1) * self._seconds_a_rank
        return longest_wait - (_HIGHEST_USUAL_RANK - 1) * HOUR

    @property
    def _ranked_interval(self) -> float:
        """A read that is due more often than hourly ranks as an hourly one."""
        return max(self.interval, HOUR)

    @property
    def _seconds_a_rank(self) -> float:
        """Give the lateness that adds 1 to the rank, before its weight."""
        return max(self._ranked_interval * _LATENESS_STEP, HOUR)

    @property
    def _weight(self) -> float:
        """Give 1 for a report of an active account at its usual cost, and less for any other read."""
        weight = 1.0
        if not self.is_report:
            weight *= _NON_REPORT_WEIGHT
        if self.is_dormant:
            weight *= _DORMANT_WEIGHT
        # A read that took four times its usual cost counts about half. One extra operation is not held against it.
        times_usual_cost = max(1, self.cost / (self.usual_cost + 1))
        return weight / math.sqrt(times_usual_cost)

    def is_bulk(self, budget: float) -> bool:
        """Tell whether it is a backfill, or costs over half an overdraft (0.2% of the budget) more than usual."""
        return self.is_backfill or self.cost - self.usual_cost > overdraft(budget) / 2


class Usage(NamedTuple):
    """What the scheduler knows of earlier syncs."""

    spent: Spending = ()
    last_poll: int | None = None
    # Bulk reads have been saving up since then. None if none was waiting.
    saving_since: int | None = None


class Plan(NamedTuple):
    """The scheduler's decision for one sync."""

    # The reads to make, in order, with the operations that each is given.
    chosen: dict[ReadEstimate, int]
    # What the sync may spend in all.
    operations: float
    # The next sync's `Usage.saving_since`.
    saving_since: int | None


def plan(owed: Sequence[ReadEstimate], usage: Usage, budget: float, daily_demand: float, now: int) -> Plan:
    """Take polls and then bulk reads, each by rank. `daily_demand` is what polling everything on time would cost."""
    ranked = sorted(owed, key=lambda read: -read.rank)
    if budget == math.inf:
        return Plan({read: read.cost for read in ranked}, operations=budget, saving_since=None)
    polls = [read for read in ranked if not read.is_bulk(budget)]
    bulk = [read for read in ranked if read.is_bulk(budget)]

    since_last_poll = max(0, now - usage.last_poll) if usage.last_poll else HOUR
    tokens = tokens_in_bucket(usage.spent, budget, daily_demand, since_last_poll, now)
    full_savings = budget * _BULK_SHARE
    savings = _bulk_savings(full_savings, usage.saving_since, now)
    kept_for_bulk = min(savings, sum(read.cost for read in bulk))
    has_first_reads = any(poll.is_first_read for poll in polls)
    if has_first_reads:
        kept_for_bulk = 0  # an account that has no data at all goes before any backfill
    if daily_demand > budget and not has_first_reads:
        tokens = min(tokens, kept_for_bulk + _even_share(budget, since_last_poll, is_bulk_waiting=bool(bulk)))
    kept_for_bulk = max(0, min(kept_for_bulk, tokens))

    left_in_24_hours = budget - spent_in_last_day(usage.spent, now)
    chosen_polls = _take_polls(
        polls, tokens=tokens - kept_for_bulk, hard_limit=left_in_24_hours - kept_for_bulk, largest_cost=full_savings
    )
    bulk_tokens = max(kept_for_bulk, tokens - sum(chosen_polls.values()))
    chosen_bulk, savings_left = _take_bulk(bulk, bulk_tokens, savings, full_savings)

    saving_since = None
    if len(chosen_bulk) < len(bulk):
        # Savings are saved as a time: that from which they would have grown to what is left.
        saving_since = now - int(savings_left / full_savings * DAY)
    chosen = chosen_polls | chosen_bulk
    return Plan(chosen, operations=max(tokens, sum(chosen.values())) + overdraft(budget), saving_since=saving_since)


def tokens_in_bucket(spent: Spending, budget: float, daily_demand: float, since_last_poll: float, now: int) -> float:
    """Rule 1: give the operations in the bucket. Its size and a day's inflow add up to the budget.

    So a burst always leaves the next 24 hours their polls, and a daily sync, which needs no inflow, has all of it.
    """
    most_inflow = min(daily_demand + budget * _BULK_SHARE, budget * (1 - _BULK_SHARE))
    daily_inflow = most_inflow * max(0, 1 - since_last_poll / DAY)
    size = budget - daily_inflow
    # At any earlier moment it was full at best. So it holds no more than its size, plus inflow, less spending since.
    tokens = size
    spent_since = 0
    for moment, count in reversed(in_last_day(spent, now)):
        spent_since += count
        tokens = min(tokens, size + daily_inflow * (now - moment) / DAY - spent_since)
    return tokens


def room_for_refresh(accounts: int, budget: float) -> int:
    """Rule 1: give the operations to leave unspent. A report's refresh takes one an account, all at once."""
    return max(0, int(min(accounts, _REFRESH_SHARE * budget)) - _ACCOUNTS_IN_RESERVE)


def _even_share(budget: float, since_last_poll: float, is_bulk_waiting: bool) -> float:
    """Rule 2: give what a sync's polls get of a short budget. More now would only mean longer waits later."""
    share = budget * max(since_last_poll, HOUR) / (_HOURLY_SYNCS_A_DAY * HOUR)
    return share * (1 - _BULK_SHARE) if is_bulk_waiting else share


def _take_polls(
    ranked: Sequence[ReadEstimate], tokens: float, hard_limit: float, largest_cost: float
) -> dict[ReadEstimate, int]:
    """Rule 3: take polls in order until the tokens are spent, or the next would pass `hard_limit`.

    The last poll may overdraw the tokens, since on a tiny budget the bucket never holds its whole cost. Against
    `hard_limit` a poll counts as `largest_cost` at most, so that a huge one does not hold the rest back for ever.
    """
    chosen: dict[ReadEstimate, int] = {}
    spent = 0
    for poll in ranked:
        if spent >= tokens or spent + min(poll.cost, largest_cost) > hard_limit:
            break
        chosen[poll] = poll.cost
        spent += poll.cost
    return chosen


def _bulk_savings(full_savings: float, saving_since: int | None, now: int) -> float:
    """Rule 4: give the operations that waiting bulk reads have saved up. They grow evenly, and are full in a day."""
    seconds_saving = max(0, now - saving_since) if saving_since else 0
    return full_savings * min(1, seconds_saving / DAY)


def _take_bulk(
    ranked: Sequence[ReadEstimate], tokens: float, savings: float, full_savings: float
) -> tuple[dict[ReadEstimate, int], float]:
    """Rule 4: take the bulk reads that fit in the tokens. Give each one's operations, and the savings that are left.

    The savings are kept for the first read that does not fit, so the reads after it get only the other tokens.
    """
    chosen: dict[ReadEstimate, int] = {}
    are_savings_kept = False
    for read in ranked:
        available = tokens - savings if are_savings_kept else tokens
        # A read that costs more than can be saved up gets all that there is, as its cost may have fallen.
        has_saved_in_full = not are_savings_kept and savings == full_savings and tokens > 0
        if read.cost <= available or has_saved_in_full:
            chosen[read] = min(read.cost, math.ceil(max(available, savings)))
            tokens -= chosen[read]
            savings = min(savings, max(0, tokens))
        else:
            are_savings_kept = True
    return chosen, savings


def time_to_save_for(cost: int, budget: float) -> float:
    """Rule 4: give the seconds that a bulk read takes to save up its cost. After a day it gets all that there is."""
    return DAY * min(1, cost / max(1, budget * _BULK_SHARE))


def overdraft(budget: float) -> float:
    """Rule 5: give the operations that a sync may take from later ones, for retries and unforeseen queries."""
    return max(_LEAST_OVERDRAFT, _OVERDRAFT_SHARE * budget)


def in_last_day(spending: Iterable[tuple[int, int]], now: float) -> list[tuple[int, int]]:
    """List the spending of the last 24 hours, oldest first. A time in the future counts as now."""
    return sorted((min(moment, math.ceil(now)), count) for moment, count in spending if moment + DAY > now)


def spent_in_last_day(spending: Spending, now: float) -> int:
    return sum(count for _, count in in_last_day(spending, now))


def recorded(spending: Spending, operations: int, now: float) -> list[tuple[int, int]]:
    """Give the last 24 hours' spending, with `operations` added to the present hour.

    >>> recorded([(3700, 5)], 2, now=3800)
    [(3800, 7)]
    >>> recorded([(3700, 5)], 2, now=7199.5)
    [(3700, 5), (7200, 2)]
    """
    hours = in_last_day(spending, now)
    if not operations:
        return hours
    # The hour is that of the time that is saved, or a copy that was saved earlier would have the count in another.
    moment = math.ceil(now)
    if hours:
        last_moment, last_count = hours[-1]
        if last_moment // HOUR == moment // HOUR:
            return [*hours[:-1], (moment, last_count + operations)]
    return [*hours, (moment, operations)]
