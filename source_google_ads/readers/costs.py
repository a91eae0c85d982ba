"""The operations that each kind of read costs in a small account with no retries. All estimates start here."""

import math
from collections.abc import Mapping

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span
from source_google_ads.common.periods import Period
from source_google_ads.common.schedule import DAY, HOUR, WEEK, polls_a_day
from source_google_ads.config import Config

# Keys of `schedule.costs`: a poll, a read of all entities, and a refetch of the changed entities.
POLL_COST, WHOLE_COST, REFETCH_COST = "poll", "whole", "refetch"


def queries_for(resource: Resource, span: Span) -> int:
    """Count the queries that read some days. Where Google serves 1 campaign at a time, assume 1 campaign."""
    if resource.one_period_per_query:
        pieces = len(resource.period.each(span))
    else:
        pieces = math.ceil(span.days / (resource.most_days or span.days))
    return pieces * queries_a_piece(resource)


def queries_a_piece(resource: Resource) -> int:
    return (1 + len(resource.companions) + bool(resource.is_filtered)) * (1 + len(resource.fan_outs))


def queries_a_poll(config: Config, resource: Resource) -> float:
    """Give the mean queries of a poll, since the window covers more periods on some days than on others."""
    days = resource.period.months * 30.4 or (7 if resource.period is Period.WEEK else 1)
    pieces = 1 + config.lookback_of(resource) / days if resource.one_period_per_query else 1
    return pieces * queries_a_piece(resource)


def daily_operations(config: Config, accounts: Mapping[Resource, int], seconds_between_syncs: float) -> float:
    """Estimate a day's operations from each resource's number of accounts, without refetches of edited entities."""

    def polls(interval: float) -> float:
        return polls_a_day(interval, seconds_between_syncs)

    names = {resource.name for resource in accounts}
    # A history is free if its base stream is selected, and one change feed serves all of an account's entities.
    paying = {resource: count for resource, count in accounts.items() if resource.base not in names}
    entities = [count for resource, count in paying.items() if resource.kind is Kind.ENTITY]
    total = max(entities, default=0) * polls(config.entity_interval) + sum(entities) * DAY / WEEK
    total += len(config.customer_ids) * polls(HOUR) * (config.include_client_accounts + bool(config.account_labels))
    for resource, count in paying.items():
        if resource.kind is not Kind.ENTITY:
            a_day = queries_a_poll(config, resource) * polls(config.interval_of(resource))
            a_day += resource.daily_queries * polls(config.reread_interval)
            total += a_day * (min(count, 1) if resource.same_in_every_account else count)
    return total
