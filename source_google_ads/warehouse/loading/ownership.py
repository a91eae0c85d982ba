"""Tell this config's accounts from those that another config syncs into the same schema and shard."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from source_google_ads.catalog.records.packing import digest
from source_google_ads.config import Config
from source_google_ads.google.accounts.account import Account

# A prefix to an account's owner: the config owns this account, but no longer reads it.
_NOT_READ = "-"


def config_hash(config: Config) -> str:
    """Tell configs apart by the options that choose their accounts."""
    return digest(
        sorted(config.customer_ids),
        sorted(config.excluded_customer_ids),
        config.include_client_accounts,
        *sorted(config.account_labels),
    )


def ids_being_read(owners: Mapping[str, str]) -> set[str]:
    """List the accounts that their configs' last runs set out to read."""
    return {account_id for account_id, owner in owners.items() if not owner.startswith(_NOT_READ)}


class Ownership(NamedTuple):
    """Which config syncs each account.

    An account that has left or cannot be reached stays with its config, so that no other removes the sync_status rows
    that say so. Once it is excluded it has no owner.
    """

    # By account, the `config_hash` of the config that syncs it.
    owners: dict[str, str]
    of_other_configs: set[str]
    # The accounts that this config reads now and did not read last time.
    arrivals: set[str]

    @classmethod
    def of(
        cls,
        config: Config,
        accounts: Collection[Account],
        unreached_ids: Collection[str],
        saved_owners: Mapping[str, str],
    ) -> "Ownership":
        """Update the saved owners from this run's look-ups: the config's `accounts`, and the ids that failed."""
        this_config = config_hash(config)
        active_accounts = [account for account in accounts if not account.is_inactive]
        read_ids = {account.id for account in active_accounts}
        client_ids = {account.id for account in active_accounts if not account.is_manager}

        # If another config last read one of our client accounts, assume that it was this config before an edit.
        our_hashes = {saved_owners[account_id] for account_id in client_ids & saved_owners.keys()} | {this_config}
        owners = _owners_among_other_configs(saved_owners, our_hashes, read_ids, config.excluded_customer_ids)
        of_other_configs = set(owners)

        claimed_ids = set(saved_owners)
        # With no client, the config could not be recognised once a mistyped id is corrected, so it claims no new id.
        if client_ids:
            claimed_ids.update(unreached_ids)
        for account_id in claimed_ids.difference(of_other_configs, config.excluded_customer_ids):
            owners[account_id] = _NOT_READ + this_config
        for account_id in read_ids:
            owners[account_id] = this_config

        return cls(owners, of_other_configs, arrivals=read_ids - ids_being_read(saved_owners))


def _owners_among_other_configs(
    saved_owners: Mapping[str, str],
    our_hashes: Collection[str],
    read_ids: Collection[str],
    excluded_ids: Collection[str],
) -> dict[str, str]:
    """Pick the saved owners of the accounts that stay with another config."""
    owners = {}
    for account_id, owner in saved_owners.items():
        is_ours = account_id in read_ids or owner.removeprefix(_NOT_READ) in our_hashes
        # Excluding an account that no config reads any more takes its owner away.
        is_released = account_id in excluded_ids and owner.startswith(_NOT_READ)
        if not is_ours and not is_released:
            owners[account_id] = owner
    return owners
