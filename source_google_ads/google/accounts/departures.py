"""Accounts that were synced and no longer are: remember their names, and tell whether they left or were dropped."""

from collections.abc import Mapping

from source_google_ads.config import Config
from source_google_ads.config.values import ALL_ACCOUNTS
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.accounts.labels import is_left_out_by_labels
from source_google_ads.google.accounts.listings import Listing, Refusal

# The key under which the accounts that have left are saved, as a listing's clients, for their names.
FORMER = "former"


def earlier_accounts(remembered: Mapping[str, Listing | Refusal], config: Config) -> dict[str, Account]:
    """Give the accounts as the last sync knew them, less those that a changed config no longer leads to."""
    accounts = {}
    # The oldest listing goes first, so that the newest word on an account wins.
    for root, listing in sorted(remembered.items(), key=lambda pair: pair[1].looked_up_at):
        if not isinstance(listing, Listing) or root == ALL_ACCOUNTS:
            continue
        if root == FORMER or _is_configured(root, config):
            accounts.update({account.id: account for account in listing.accounts})
    accounts.pop(FORMER, None)
    return accounts


def former_listing(earlier: Mapping[str, Account], listings: Mapping[str, Listing], config: Config) -> Listing | None:
    """Make a listing of the earlier accounts that no look-up lists any more, if there are any."""
    listed_ids = {account.id for listing in listings.values() for account in listing.accounts}
    gone_ids = earlier.keys() - listed_ids - config.excluded_customer_ids
    if not gone_ids:
        return None
    # Its time lies before every look-up, so that whatever one says of an account wins.
    return Listing(looked_up_at=0, account=Account(FORMER), clients=[earlier[gone] for gone in sorted(gone_ids)])


def has_left(account_id: str, found_under: str | None, reached: Mapping[str, Account], config: Config) -> bool:
    """Tell whether an account that the config still wants is closed, or gone from under the id `found_under`."""
    is_wanted = config.shard.holds(account_id) and account_id not in config.excluded_customer_ids
    if not config.include_client_accounts or not is_wanted:
        return False
    if account := reached.get(account_id):
        return account.is_inactive and not is_left_out_by_labels(account, config)
    if found_under is None:  # it was never recorded
        return True
    if found_under == "":  # it had lost its label
        return False
    return _is_configured(found_under, config)


def _is_configured(root: str, config: Config) -> bool:
    return root in config.customer_ids or ALL_ACCOUNTS in config.customer_ids
