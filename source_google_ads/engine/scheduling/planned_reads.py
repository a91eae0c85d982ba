"""Put the reads that are due before the scheduler, in groups, and turn its answer into each stream's reads."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from xxhash import xxh32_intdigest

from source_google_ads.engine.scheduling import scheduler
from source_google_ads.engine.scheduling.budget import OperationsBudget
from source_google_ads.engine.scheduling.scheduler import ReadEstimate, Usage
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Purpose, Read


@dataclass(frozen=True, eq=False)
class PlannedRead:
    """One read of one account, with the operations that are set aside for it."""

    stream: str
    account: Account
    read: Read[Any]
    # Its own cost and urgency, apart from the reads that it is grouped with.
    estimate: ReadEstimate
    # The stream whose replies it uses: its own, or for a history table its entity's.
    source: str
    # The one request that it shares with the account's other reads, if any: the change feed, or a probe.
    shared_request: str | None = None
    # It is part of a refresh, which runs whatever it costs.
    is_unbudgeted: bool = False
    # Google has paused it, or it must fail, so no operations are set aside for it.
    is_blocked: bool = False
    # Brings the account's due time up to date, once its reads have ended. Only a read that is chosen has it.
    note_due_time: Callable[[], None] | None = None

    @property
    def cost(self) -> int:
        return self.estimate.cost


class ReadPlan(NamedTuple):
    """The reads that a sync makes, and those that it has to put off."""

    # By stream, in the order in which they run.
    chosen: dict[str, list[PlannedRead]]
    # By stream and account id: the first read that is put off.
    deferred: dict[str, dict[str, PlannedRead]]
    # See `Usage.saving_since`.
    saving_since: int | None
    # By stream and account id: the polls that cost more than usual, short of being bulk reads, as they were ranked.
    costly_polls: dict[tuple[str, str], ReadEstimate]


# The reads that all run or are all deferred, under their joint estimate.
_Groups = Mapping[ReadEstimate, Sequence[PlannedRead]]


def choose_reads(
    owed: Sequence[PlannedRead], budget: OperationsBudget, usage: Usage, daily_demand: float, now: int
) -> ReadPlan:
    """Have the scheduler choose across all streams at once, so that the last stream is not starved."""
    # Among equals, an account gets all its streams together. Accounts are shuffled, since neighbours fail together.
    owed = sorted(owed, key=lambda planned: xxh32_intdigest(planned.account.id.encode()))
    daily_budget = budget.daily if budget.is_paced else math.inf
    budgeted = [planned for planned in owed if not planned.is_unbudgeted and not planned.is_blocked]
    groups = _grouped(budgeted, daily_budget)
    plan = scheduler.plan(list(groups), usage, daily_budget, daily_demand, now)
    budget.plan_for(plan.operations)

    chosen = [planned for planned in owed if planned.is_unbudgeted]
    underpaid: set[PlannedRead] = set()
    for estimate, operations in plan.chosen.items():
        chosen += groups[estimate]
        if operations < estimate.cost:
            underpaid.update(groups[estimate])
    return ReadPlan(
        chosen=_chosen_by_stream(chosen, underpaid),
        deferred=_deferred_by_stream(owed, chosen),
        saving_since=plan.saving_since,
        costly_polls=_costly_polls(groups, daily_budget),
    )


def _grouped(reads: Sequence[PlannedRead], daily_budget: float) -> _Groups:
    """Group an account's reads that run together: those with one source, and those with one shared request."""
    by_source: defaultdict[Hashable, list[PlannedRead]] = defaultdict(list)
    for planned in reads:
        if planned.estimate.is_backfill:
            by_source[planned].append(planned)  # a backfill stands alone
        else:
            by_source[planned.account.id, planned.source, planned.read.purpose].append(planned)

    groups: defaultdict[Hashable, list[PlannedRead]] = defaultdict(list)
    for source_key, same_source in by_source.items():
        first = same_source[0]
        # One stream's bulk read must not hold the account's other streams back.
        if first.shared_request and not _joint_estimate(same_source).is_bulk(daily_budget):
            groups[first.account.id, first.shared_request, first.read.purpose] += same_source
        else:
            groups[source_key] += same_source
    return {_joint_estimate(group): group for group in groups.values()}


def _joint_estimate(group: Sequence[PlannedRead]) -> ReadEstimate:
    """Estimate a group: as urgent as its most urgent read, and as costly as all of them and their shared request."""
    estimates = [planned.estimate for planned in group]
    most_urgent = estimates[0]
    if len(estimates) > 1:
        # Costs are left out here, since the group's cost will weigh on its rank.
        most_urgent = max(estimates, key=lambda estimate: replace(estimate, cost=0).rank)
    shared_cost = 0 if group[0].shared_request is None else 1
    return replace(
        most_urgent,
        cost=sum(estimate.cost for estimate in estimates) + shared_cost,
        usual_cost=sum(estimate.usual_cost for estimate in estimates) + shared_cost,
    )


def _chosen_by_stream(
    chosen: Sequence[PlannedRead], underpaid: Collection[PlannedRead]
) -> dict[str, list[PlannedRead]]:
    """List each stream's reads, with backfills last. The `underpaid` ones were given less than their cost."""
    read_whole = {(planned.stream, planned.account.id) for planned in chosen if planned.read.purpose is Purpose.WHOLE}
    by_stream: defaultdict[str, list[PlannedRead]] = defaultdict(list)
    for planned in sorted(chosen, key=lambda planned: planned.estimate.is_backfill):
        if planned.read.purpose is Purpose.POLL and (planned.stream, planned.account.id) in read_whole:
            continue  # an entity's whole read takes in its poll
        if planned in underpaid:
            # It starts on its usual cost, and goes on with what is spare.
            planned = replace(planned, estimate=replace(planned.estimate, cost=planned.estimate.usual_cost))
        by_stream[planned.stream].append(planned)
    return by_stream


def _deferred_by_stream(
    owed: Sequence[PlannedRead], chosen: Sequence[PlannedRead]
) -> dict[str, dict[str, PlannedRead]]:
    """Give, by stream and account id, the first read that was not chosen and whose lack leaves the account behind."""
    chosen_reads = set(chosen)
    # A poll and a whole read each leave the account current, so it is not behind for lack of the other.
    current = {(planned.stream, planned.account.id) for planned in chosen if not planned.estimate.is_backfill}
    by_stream: defaultdict[str, dict[str, PlannedRead]] = defaultdict(dict)
    for planned in owed:
        if planned in chosen_reads:
            continue
        if planned.estimate.is_backfill or (planned.stream, planned.account.id) not in current:
            by_stream[planned.stream].setdefault(planned.account.id, planned)
    return by_stream


def _costly_polls(groups: _Groups, daily_budget: float) -> dict[tuple[str, str], ReadEstimate]:
    """Give, by stream and account id, the joint estimate of each poll that costs more than usual but is not bulk."""
    costly = {}
    for estimate, group in groups.items():
        if estimate.cost > estimate.usual_cost and not estimate.is_bulk(daily_budget):
            for planned in group:
                if planned.read.purpose is Purpose.POLL:
                    costly[planned.stream, planned.account.id] = estimate
    return costly
