"""Bring the list of accounts up to date, within its share of the budget."""

from collections.abc import Sequence
from functools import partial

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.running.dispatcher import Dispatcher
from source_google_ads.engine.running.jobs import LOOK_UP
from source_google_ads.engine.scheduling.scheduler import LOOK_UP_SHARE
from source_google_ads.engine.status.statuses import statuses_of
from source_google_ads.google.accounts.directory import Directory, LookUpLimits
from source_google_ads.state.positions import EntityCursor


def look_up_accounts(connection: ConnectionState, resources: Sequence[Resource], dispatcher: Dispatcher) -> list[str]:
    """Update the directory, raise if it shows a mistake in the config, and return warnings about the accounts."""
    directory = connection.directory
    gather = partial(dispatcher.gather, LOOK_UP)
    limits = _look_up_limits(connection, dispatcher)
    directory.find_all(gather, connection.now, limits.tree_interval)
    ids = _ids_to_look_up(connection, resources)
    directory.look_up(gather, ids, connection.now, limits, outdated=_accounts_with_new_zone(connection))
    if problems := list(directory.problems(resources)):
        raise ConfigError(*problems)
    if connection.request.account_ids:
        _refuse_unknown_accounts(connection, resources)
    return [*_failed_look_up_warnings(directory), *directory.warnings()]


def _look_up_limits(connection: ConnectionState, dispatcher: Dispatcher) -> LookUpLimits:
    """Decide how old a saved look-up may be, and how many ids this sync may look up."""
    directory = connection.directory
    request = connection.request
    if request.looks_up_now and not request.account_ids:
        return LookUpLimits(account_interval=0)

    known_ids = {client.id for clients in directory.trees.values() for client in clients} | directory.listings.keys()
    # An account that is asked for and not known may have joined since the last look-up.
    asks_for_unknown_account = not request.account_ids <= known_ids
    # A refresh has no budget, and must not miss a client that has just joined.
    is_refresh = LOOK_UP in dispatcher.unbudgeted_steps
    if request.looks_up_now or asks_for_unknown_account or is_refresh:
        return LookUpLimits()

    budget = dispatcher.budget_of(LOOK_UP)
    return LookUpLimits(
        tree_interval=budget.look_up_interval(directory.repeated_look_ups),
        refusal_interval=0 if budget.has_plenty else budget.look_up_interval(2 * len(directory.refusals)),
        most=budget.left * LOOK_UP_SHARE + 1,
    )


def _ids_to_look_up(connection: ConnectionState, resources: Sequence[Resource]) -> list[str]:
    """List the configured ids that may lead to an account of this shard."""
    if not resources:
        return []
    ids = connection.directory.ids_for(resources)
    if connection.config.include_client_accounts:  # a manager of any shard may have clients in this one
        return ids
    return [root for root in ids if connection.config.shard.holds(root)]


def _accounts_with_new_zone(connection: ConnectionState) -> set[str]:
    """Find the accounts whose change feed has named another time zone since they were looked up."""
    account_ids = set()
    for state in connection.streams.values():
        for account_id, position in state.positions.items():
            cursor = position.cursor
            listing = connection.directory.listings.get(account_id)
            if not listing or not isinstance(cursor, EntityCursor):
                continue
            has_other_zone = cursor.time_zone not in (None, listing.account.time_zone)
            # The poll that learns a new zone reads all entities. Going by any poll would repeat the look-up at every
            # sync when it is the cursor that is behind, since a feed with no changes names no zone.
            if has_other_zone and cursor.whole_at and cursor.whole_at > listing.looked_up_at:
                account_ids.add(account_id)
    return account_ids


def _failed_look_up_warnings(directory: Directory) -> list[str]:
    """Warn of the accounts that are still read, although their look-up failed."""
    warnings = []
    for root, error in directory.errors.items():
        if root in directory.reached:
            again = " again" if root in directory.listings else ""
            warnings.append(f"Account {root} could not be looked up{again}. {error}")
    return warnings


def _refuse_unknown_accounts(connection: ConnectionState, resources: Sequence[Resource]) -> None:
    """Raise if `--account` names an account that none of the streams reads."""
    unknown = set(connection.request.account_ids)
    for resource in resources:
        unknown -= {status.account_id for status in statuses_of(resource, connection, connection.now)}
    if not unknown:
        return
    directory = connection.directory
    accounts = some_of([str(account) for account in directory.accounts if connection.config.shard.holds(account.id)])
    raise ConfigError(
        f"--account: these streams of the config do not read {', '.join(sorted(unknown))}. "
        f"It has {accounts or 'none'}.",
        *[str(error) for error in directory.errors.values()],
    )
