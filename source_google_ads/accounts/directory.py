"""The accounts that a config stands for, looked up as seldom as is safe."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
from msgspec.structs import replace

from source_google_ads.accounts.account import Account, fetch_account, fetch_clients
from source_google_ads.api.client import Client
from source_google_ads.api.errors import RULES, Action, ApiError
from source_google_ads.config import Config
from source_google_ads.resources.resource import Resource
from source_google_ads.timing.schedule import DAY, HOUR, is_due

_REFUSED = RULES["USER_PERMISSION_DENIED"]


class Listing(msgspec.Struct, array_like=True, tag=True):
    """What Google said of one configured id."""

    looked_up_at: int
    account: Account
    clients: list[Account] | None = None


class Refusal(msgspec.Struct, array_like=True, tag=True):
    """A configured id about which Google would say nothing."""

    looked_up_at: int
    login: str | None
    code: str
    message: str


class Directory:
    def __init__(self, config: Config, remembered: Mapping[str, Listing | Refusal]) -> None:
        self._config = config
        self._roots = [root for root in config.customer_ids if root not in config.excluded_customer_ids]
        self.listings = {
            root: listing
            for root, listing in remembered.items()
            if isinstance(listing, Listing)
            and listing.account.login == config.login_customer_id
            and (listing.clients is not None) == self._opens(listing.account)
        }
        self.refusals = {
            root: refusal
            for root, refusal in remembered.items()
            if isinstance(refusal, Refusal) and refusal.login == config.login_customer_id
        }
        self.errors: dict[str, ApiError] = {}
        self.dropped: dict[str, str] = {}
        self._reached: dict[str, Account] = {}

    def look_up(
        self,
        client: Client,
        ids: Sequence[str],
        now: int,
        *,
        every_shard: bool = False,
        tree_interval: float = HOUR,
        refusal_interval: float = 0,
    ) -> None:
        """Bring the given ids up to date, noting each one's error."""
        if not (every_shard or self._config.include_client_accounts):
            ids = list(filter(self._config.shard.holds, ids))
        self.listings = {root: self.listings[root] for root in ids if root in self.listings}
        before = self._index()
        # Trees go first: an id found in one needs no look-up of its own.
        trees = [root for root, listing in self.listings.items() if listing.clients is not None]
        self._refresh(client, [root for root in trees if self._is_stale(root, now, tree_interval)], now)
        covered = {client.id for listing in self.listings.values() for client in listing.clients or ()}
        rest = [root for root in ids if root not in covered and root not in trees]
        self.refusals = {
            root: refusal
            for root in rest
            if (refusal := self.refusals.get(root)) and not is_due(refusal.looked_up_at, refusal_interval, now)
        }
        self.errors |= {root: ApiError(old.code, _REFUSED, old.message) for root, old in self.refusals.items()}
        stale = [root for root in rest if root not in self.refusals and self._is_stale(root, now, 30 * DAY)]
        self._refresh(client, stale, now)
        self._reached = self._index()
        self.errors = {
            root: error for root, error in self.errors.items() if root in self.listings or root not in self._reached
        }
        self.dropped = {
            account.id: f"Account {account} is no longer an enabled client. Its rows stay, and are not updated."
            for account in before.values()
            if account.id not in self._reached
        }

    def ids_for(self, resources: Sequence[Resource]) -> list[str]:
        """List the ids to look up for some resources."""
        own = [resource.customer_id for resource in resources if resource.customer_id]
        return list(dict.fromkeys([*self._roots, *own]))

    @property
    def accounts(self) -> list[Account]:
        """List the source's accounts, managers included, across all shards."""
        trees = [self.listings[root].clients or [] for root in self._roots if root in self.listings]
        ids = dict.fromkeys([*self._roots, *(client.id for tree in trees for client in tree)])
        excluded = self._config.excluded_customer_ids
        return [self._reached[found] for found in ids if found in self._reached and found not in excluded]

    def accounts_of(self, resource: Resource) -> list[Account]:
        """List the accounts that this connection reads a resource from."""
        own = resource.customer_id
        accounts = self.accounts if own is None else [self._reached[own]] if own in self._reached else []
        return [
            account
            for account in accounts
            if self._config.shard.holds(account.id) and (resource.includes_managers or not account.is_manager)
        ]

    def errors_of(self, resource: Resource) -> dict[str, ApiError]:
        """Give the failed look-ups that may hide accounts from a resource."""
        ids = [resource.customer_id] if resource.customer_id else self._roots
        may_be_tree = self._config.include_client_accounts and not resource.customer_id
        return {
            root: self.errors[root]
            for root in ids
            if root in self.errors and (may_be_tree or self._config.shard.holds(root))
        }

    def problems(self, resources: Sequence[Resource]) -> Iterator[str]:
        """Find the managers that were given where a client was meant."""
        for resource in resources:
            account = self._reached.get(resource.customer_id or "")
            if account and account.is_manager and not resource.includes_managers:
                yield f"{resource.label}: account {account} is a manager, which has no metrics. Give a client's id."
        needs_clients = [resource for resource in resources if not resource.includes_managers]
        if needs_clients and not self.errors and all(resource.customer_id is None for resource in needs_clients):
            if not self._roots:
                yield "Every id in customer_id is also in excluded_customer_ids. Remove one from there."
            elif not self._config.include_client_accounts and all(
                root in self._reached and self._reached[root].is_manager for root in self._roots
            ):
                yield from map(_closed_manager, self.accounts)

    def warnings(self) -> Iterator[str]:
        accounts = self.accounts
        for account in accounts:
            listing = self.listings.get(account.id)
            if account.is_test and not account.is_manager:
                yield f"Account {account} is a test account: it serves no ads, so its reports will be empty."
            if account.is_manager and not self._config.include_client_accounts:
                yield _closed_manager(account)
            elif listing and listing.clients is not None and all(each.is_manager for each in listing.clients):
                yield f"Manager {account} has no enabled clients, so there is nothing to read under it yet."
        for account in self._reached.values():
            if account.is_manager and account.id in self._config.excluded_customer_ids:
                yield f"Excluding manager {account} does not exclude its clients. List them too, to leave them out."
        yield from self.dropped.values()

    def _opens(self, account: Account) -> bool:
        return account.is_manager and self._config.include_client_accounts and account.id in self._roots

    def _is_stale(self, root: str, now: int, interval: float) -> bool:
        return root not in self.listings or is_due(self.listings[root].looked_up_at, interval, now)

    def _index(self) -> dict[str, Account]:
        direct = {
            root: each.account if each.clients is None else replace(each.account, login=each.account.login or root)
            for root, each in self.listings.items()
        }
        listed = {client.id: client for listing in self.listings.values() for client in listing.clients or ()}
        return listed | direct

    def _refresh(self, client: Client, roots: Sequence[str], now: int) -> None:
        def look_up(root: str) -> Listing | ApiError:
            known = self.listings.get(root)
            try:
                is_tree = known is not None and known.clients is not None
                account = known.account if known and is_tree else fetch_account(client, root, login)
                return Listing(now, account, fetch_clients(client, account) if self._opens(account) else None)
            except ApiError as error:
                if error.is_fatal:
                    raise
                return error

        login = self._config.login_customer_id
        with ThreadPoolExecutor(self._config.num_workers) as pool:
            for root, found in zip(roots, pool.map(look_up, roots), strict=True):
                if isinstance(found, Listing):
                    self.listings[root] = found
                else:
                    self.errors[root] = found
                    if found.rule.action is Action.SKIP and root not in self.listings:
                        self.refusals[root] = Refusal(now, login, found.code, found.safe_message)


def _closed_manager(account: Account) -> str:
    return (
        f"Account {account} is a manager, which has no campaigns or metrics of its own. Turn on "
        "include_client_accounts to read its clients."
    )
