"""What to tell the user about the accounts that were found: mistakes in the config, and warnings."""

from collections.abc import Iterator, Mapping, Sequence

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.google.accounts.account import SUSPENDED, Account
from source_google_ads.google.accounts.labels import label_problems, unknown_labels
from source_google_ads.google.accounts.look_ups import LookUps


def config_problems(look_ups: LookUps, accounts: Sequence[Account], resources: Sequence[Resource]) -> Iterator[str]:
    """Find unknown labels, and the managers that were given where a client was meant."""
    # A look-up that failed may hide a label or a client, so their absence proves nothing then.
    is_complete = not look_ups.errors
    if resources and is_complete:
        yield from label_problems(look_ups.listings, look_ups.config)

    for_clients = [resource for resource in resources if not resource.includes_managers]
    with_own_account = [resource for resource in for_clients if resource.customer_id is not None]
    for resource in with_own_account:
        account = look_ups.reached.get(resource.customer_id or "")
        if account and account.is_manager:
            yield f"{resource.label}: account {account} is a manager, which has no metrics. Give a client's id."
    if for_clients and not with_own_account and is_complete:
        yield from _no_client_problems(look_ups, accounts)


def _no_client_problems(look_ups: LookUps, accounts: Sequence[Account]) -> Iterator[str]:
    """If the config can lead to no client at all, say why."""
    if not look_ups.roots:
        if look_ups.accessible and not look_ups.accessible.clients:
            yield "The credentials are a user of no Google Ads account. Add them under Admin > Access and security."
        else:
            yield "Every id in customer_id is also in excluded_customer_ids. Remove one from there."
        return
    are_all_managers = all(root in look_ups.reached and look_ups.reached[root].is_manager for root in look_ups.roots)
    if are_all_managers and not look_ups.config.include_client_accounts:
        for manager in accounts:
            yield _clients_not_included(manager)


def account_warnings(look_ups: LookUps, accounts: Sequence[Account], earlier: Mapping[str, Account]) -> Iterator[str]:
    """Warn of what may keep the user from getting the rows they expect. `earlier` is what the last sync knew."""
    config = look_ups.config
    if look_ups.accessible_error and not look_ups.accessible_error.postpones:
        yield f"The accounts that the credentials reach could not be listed again. {look_ups.accessible_error}"
    yield from _label_warnings(look_ups, accounts)
    for account in accounts:
        if _is_newly_suspended(account, earlier) and config.shard.holds(account.id):
            yield account.suspension
        yield from _no_rows_warnings(look_ups, account)
    for account in look_ups.reached.values():
        if account.is_manager and account.id in config.excluded_customer_ids:
            yield f"Excluding manager {account} does not exclude its clients. List them too, to leave them out."


def _label_warnings(look_ups: LookUps, accounts: Sequence[Account]) -> Iterator[str]:
    config = look_ups.config
    if look_ups.errors and look_ups.trees:
        # An unknown label is only a warning here, since a manager that could not be looked up may have it.
        yield from label_problems(look_ups.listings, config)
        return
    has_clients = any(not account.is_manager for account in accounts)
    if config.account_labels and not has_clients and not unknown_labels(look_ups.listings, config):
        yield "No enabled client has a label of account_labels, so there is nothing to read yet."


def _is_newly_suspended(account: Account, earlier: Mapping[str, Account]) -> bool:
    was_suspended = account.id in earlier and earlier[account.id].status == SUSPENDED
    return account.status == SUSPENDED and not was_suspended


def _no_rows_warnings(look_ups: LookUps, account: Account) -> Iterator[str]:
    """Warn of a test account, and of a manager that leads to no client."""
    if account.is_test and not account.is_manager:
        yield f"Account {account} is a test account: it serves no ads, so its reports will be empty."
    listing = look_ups.listings.get(account.id)
    clients = listing.clients if listing else None
    if account.is_manager and not look_ups.config.include_client_accounts:
        yield _clients_not_included(account)
    elif clients is not None and all(client.is_manager or client.is_closed for client in clients):
        yield f"Manager {account} has no enabled clients, so there is nothing to read under it yet."


def _clients_not_included(account: Account) -> str:
    return (
        f"Account {account} is a manager, which has no campaigns or metrics of its own. Turn on "
        "include_client_accounts to read its clients."
    )
