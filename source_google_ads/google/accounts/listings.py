"""The saved results of look-ups, and the accounts that they lead to."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from source_google_ads.common.schedule import DAY
from source_google_ads.config import Config
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import ApiError

# A list that was not empty and now is may be an outage of Google's, until the answer has stood this long.
_SECONDS_TO_BELIEVE = 3 * DAY


class Listing(msgspec.Struct, array_like=True, tag=True):
    """The result of looking up one configured id: the account and, for a manager, its clients."""

    looked_up_at: int
    account: Account
    # None unless it is a manager whose clients the config includes.
    clients: list[Account] | None = None
    # When a later look-up last failed.
    failed_at: int | None = None
    # The names of a manager's labels. They are looked up only for `account_labels`.
    labels: list[str] | None = None
    # Since when Google has listed nothing in place of the labels, or of the accounts that the credentials reach.
    empty_since: int | None = None

    def doubts_empty_list(self, now: int) -> bool:
        """Tell whether an empty answer still counts as Google's fault, and not as the truth."""
        return self.empty_since is None or now - self.empty_since < _SECONDS_TO_BELIEVE

    def note_error(self, error: ApiError, now: int) -> None:
        """If a look-up failed because of an empty answer, remember since when that answer has stood."""
        if error.code == "EMPTY_LIST":
            self.empty_since = min(self.empty_since or now, now)

    @property
    def accounts(self) -> list[Account]:
        return [self.account, *(self.clients or ())]


class Refusal(msgspec.Struct, array_like=True, tag=True):
    """A failed look-up of a configured id, saved so that it is not repeated at every sync."""

    looked_up_at: int
    login: str | None
    code: str
    message: str


def reached_accounts(listings: Mapping[str, Listing], roots: Collection[str], config: Config) -> dict[str, Account]:
    """Give each account that the listings name, once, with every login that leads to it."""
    accounts = {}
    for account_id, entries in _entries_by_account(listings).items():
        # A configured id that is known only from a manager's list may be reachable directly too.
        may_be_direct = account_id in roots and account_id not in listings
        accounts[account_id] = _merged(entries, config, may_be_direct=may_be_direct)
    return accounts


def _entries_by_account(listings: Mapping[str, Listing]) -> dict[str, list[Account]]:
    """Collect what each listing says of each account: the newest first, and a manager's before a direct one."""
    entries: defaultdict[str, list[Account]] = defaultdict(list)
    for listing in sorted(listings.values(), key=lambda listing: (-listing.looked_up_at, listing.clients is None)):
        if listing.clients is None:
            entries[listing.account.id].append(listing.account)
            continue
        manager = replace(listing.account, login=listing.account.login or listing.account.id)
        for account in (manager, *listing.clients):
            entries[account.id].append(replace(account, listed_by=manager.id))
    return entries


def _merged(entries: Sequence[Account], config: Config, *, may_be_direct: bool) -> Account:
    """Take an account's details from its first entry, and its logins and labels from all of them."""
    account = entries[0]
    logins = [entry.login for entry in entries]
    if may_be_direct:
        logins.append(config.login_customer_id)
    managers = [entry.listed_by for entry in entries if entry.listed_by]
    return replace(
        account,
        other_logins=tuple(login for login in dict.fromkeys(logins) if login != account.login),
        labels=tuple(label for entry in entries for label in entry.labels),
        listed_by=managers[0] if managers else None,
        # An id that the config names is asked all the same, so that its refusal is reported.
        is_inactive=bool(managers) and account.is_closed and account.id not in config.customer_ids,
    )
