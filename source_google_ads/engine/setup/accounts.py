"""Bring the list of accounts up to date, within its share of the budget."""

from collections.abc import Sequence
from functools import partial

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.jobs import LOOK_UP
from source_google_ads.engine.scheduling.scheduler import SHARE
from source_google_ads.engine.status.statuses import statuses_of
from source_google_ads.google.accounts.directory import LookUpLimits


def look_up_accounts(connection: ConnectionState, resources: Sequence[Resource], dispatcher: Dispatcher) -> list[str]:
    """Update the directory, and return warnings about the accounts."""
    config, directory, now, request = connection.config, connection.directory, connection.now, connection.request
    # An account that is asked for and not known may have joined since the last look-up.
    known = {each.id for clients in directory.trees.values() for each in clients} | directory.listings.keys()
    is_forced = request.looks_up_now or not request.account_ids <= known
    budget, gather = dispatcher.budget_of(LOOK_UP), partial(dispatcher.gather, LOOK_UP)
    # A refresh has no budget, and must not miss a client that has just joined.
    limits = LookUpLimits(account_interval=0) if request.looks_up_now and not request.account_ids else LookUpLimits()
    if not is_forced and LOOK_UP not in dispatcher.unbudgeted_steps:
        limits = LookUpLimits(
            budget.look_up_interval(directory.repeated_look_ups),
            0 if budget.has_plenty else budget.look_up_interval(2 * len(directory.refusals)),
            budget.left * SHARE + 1,
        )
    directory.find_all(gather, now, limits.tree_interval)
    ids = [each for each in directory.ids_for(resources) if config.include_client_accounts or config.shard.holds(each)]
    directory.look_up(gather, ids if resources else [], now, limits)
    if problems := list(directory.problems(resources)):
        raise ConfigError(*problems)
    if request.account_ids:
        _refuse_unknown_accounts(connection, resources)
    return [
        *(
            f"Account {root} could not be looked up{' again' * (root in directory.listings)}. {error}"
            for root, error in directory.errors.items()
            if root in directory.reached
        ),
        *directory.warnings(),
    ]


def _refuse_unknown_accounts(connection: ConnectionState, resources: Sequence[Resource]) -> None:
    listed = {each.account_id for resource in resources for each in statuses_of(resource, connection, connection.now)}
    if unknown := sorted(connection.request.account_ids - listed):
        directory = connection.directory
        others = some_of([str(each) for each in directory.accounts if connection.config.shard.holds(each.id)])
        raise ConfigError(
            f"--account: these streams of the config do not read {', '.join(unknown)}. It has {others or 'none'}.",
            *map(str, directory.errors.values()),
        )
