"""The operations that each kind of read costs in a small account with no retries. All estimates start here."""

import math
from collections.abc import Mapping

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span
from source_google_ads.common.periods import Period
from source_google_ads.common.schedule import DAY, HOUR, WEEK, polls_a_day
from source_google_ads.config import Config

# Keys of `schedule.costs`: a poll, a read of all entities, and a refetch of the changed entities.
POLL_COST = "poll"
WHOLE_COST = "whole"
REFETCH_COST = "refetch"
_MEAN_DAYS_A_MONTH = 30.4


def queries_for(resource: Resource, span: Span) -> int:
    """Count the queries that read some days. Where Google serves 1 campaign at a time, assume 1 campaign."""
    if resource.one_period_per_query:
        pieces = len(resource.period.pieces_of(span))
    else:
        pieces = math.ceil(span.days / (resource.most_days or span.days))
    return pieces * queries_a_piece(resource)


def queries_a_piece(resource: Resource) -> int:
    """Count the queries for one piece: as many days as one query may span, or all rows if the stream has no days."""
    queries = 1 + len(resource.companions)
    if resource.is_filtered:
        queries += 1  # the same without the filter, which shows the rows that stopped matching
    # Each of them also needs a listing, such as of campaigns, for each fan-out.
    return queries * (1 + len(resource.fan_outs))


def queries_a_poll(config: Config, resource: Resource) -> float:
    """Give the mean queries of a poll, since the window covers more periods on some days than on others."""
    if not resource.one_period_per_query:
        return queries_a_piece(resource)
    periods = 1 + config.lookback_of(resource) / _mean_days(resource.period)
    return periods * queries_a_piece(resource)


def daily_operations(config: Config, accounts: Mapping[Resource, int], seconds_between_syncs: float) -> float:
    """Estimate a day's operations from each resource's number of accounts, without refetches of edited entities."""

    def polls(interval: float) -> float:
        return polls_a_day(interval, seconds_between_syncs)

    names = {resource.name for resource in accounts}
    # A history is free if its base stream is selected.
    paying = {resource: count for resource, count in accounts.items() if resource.history_of not in names}
    entity_accounts = [count for resource, count in paying.items() if resource.kind is Kind.ENTITY]
    # One change feed serves all of an account's entity streams.
    change_feeds = max(entity_accounts, default=0) * polls(config.entity_interval)
    weekly_entity_reads = sum(entity_accounts) * DAY / WEEK
    account_lookups = len(config.customer_ids) * polls(HOUR) * _queries_a_lookup(config)

    total = change_feeds + weekly_entity_reads + account_lookups
    for resource, count in paying.items():
        if resource.kind is Kind.ENTITY:
            continue
        for_one_account = queries_a_poll(config, resource) * polls(config.interval_of(resource))
        for_one_account += resource.daily_queries * polls(config.reread_interval)
        accounts_asked = min(count, 1) if resource.same_in_every_account else count
        total += for_one_account * accounts_asked
    return total


def _mean_days(period: Period) -> float:
    if period.months:
        return period.months * _MEAN_DAYS_A_MONTH
    return 7 if period is Period.WEEK else 1


def _queries_a_lookup(config: Config) -> int:
    """Count the queries that find the accounts under one configured id: one for its clients, and one for labels."""
    queries = 0
    if config.include_client_accounts:
        queries += 1
    if config.account_labels:
        queries += 1
    return queries
