"""Tell this config's accounts from those that another config syncs into the same schema and shard."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from source_google_ads.catalog.records.packing import digest
from source_google_ads.config import Config
from source_google_ads.google.accounts.account import Account

# Put before the owner of an account that it does not read.
_UNREAD = "-"


def config_hash(config: Config) -> str:
    """Tell configs apart by the options that choose their accounts."""
    ids = sorted(config.customer_ids), sorted(config.excluded_customer_ids)
    return digest(*ids, config.include_client_accounts, *sorted(config.account_labels))


class Ownership(NamedTuple):
    """Which config syncs each account.

    An account that has left or cannot be reached stays with its config, so that no other removes the sync_status rows
    that say so. Once it is excluded it has no owner.
    """

    # By account, a hash of the account options of the config that syncs it.
    owners: dict[str, str]
    of_other_configs: set[str]
    # The accounts that this config reads now and did not read last time.
    arrivals: set[str]

    @classmethod
    def of(
        cls, config: Config, accounts: Collection[Account], unreached: Collection[str], before: Mapping[str, str]
    ) -> "Ownership":
        own = config_hash(config)
        accounts = [account for account in accounts if not account.is_inactive]
        read = {account.id for account in accounts}
        # If another config last read one of our client accounts, assume that it was this config before an edit.
        clients = [account.id for account in accounts if not account.is_manager]
        earlier = {own, *map(before.get, clients)}
        former = {account for account, owner in before.items() if owner.startswith(_UNREAD)}
        unread = before.keys() - read - former.intersection(config.excluded_customer_ids)
        others = {
            account: before[account] for account in unread if before[account].removeprefix(_UNREAD) not in earlier
        }
        # With no client, the config could not be recognised once a mistyped id is corrected, so it claims none.
        wanted = unread.union(unreached if clients else ())
        left = dict.fromkeys(wanted.difference(others, config.excluded_customer_ids), _UNREAD + own)
        return cls(others | left | dict.fromkeys(read, own), set(others), read - (before.keys() - former))
