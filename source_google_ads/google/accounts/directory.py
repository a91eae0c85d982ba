"""Resolve the configured ids to accounts, and cache the look-ups in state to save operations."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.problems import quoted, some_of
from source_google_ads.common.schedule import DAY, is_due
from source_google_ads.config import Config
from source_google_ads.config.values import ALL_ACCOUNTS
from source_google_ads.google.accounts.account import SUSPENDED, Account, fetch_account, fetch_labels, fetch_tree
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import NOT_ASKED, RULES, ApiError, Rule, own_error

_DEFERRED = own_error("BUDGET_SPENT", "Its look-up is put off to a later sync, to keep within the operations budget.")
_NOT_ENABLED = RULES["CUSTOMER_NOT_ENABLED"]
# The key under which the accounts that have left are saved, as a listing's clients, for their names.
_FORMER = "former"
# A list that was not empty and now is may be an outage of Google's, until the answer has stood this long.
_SECONDS_TO_BELIEVE = 3 * DAY


class Listing(msgspec.Struct, array_like=True, tag=True):
    """The result of looking up one configured id: the account and, for a manager, its clients."""

    looked_up_at: int
    account: Account
    clients: list[Account] | None = None
    failed_at: int | None = None
    # The names of a manager's labels. They are looked up only for `account_labels`.
    labels: list[str] | None = None
    # Since when Google has listed nothing in place of the labels, or of the accounts that the credentials reach.
    empty_since: int | None = None

    def doubts_empty_list(self, now: int) -> bool:
        return self.empty_since is None or now - self.empty_since < _SECONDS_TO_BELIEVE

    def note_error(self, error: ApiError, now: int) -> None:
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


# Makes one call in each account, and gives each one's result by its id.
Gather = Callable[[Mapping[Account, Callable[[Client], Listing]]], Mapping[str, Listing | ApiError]]


class LookUpLimits(NamedTuple):
    """The least seconds between look-ups of a manager's clients and of a refused id, and the most ids to look up."""

    tree_interval: float = 0
    refusal_interval: float = 0
    most: float = math.inf
    # For an id that is no manager. Its name and zone seldom change.
    account_interval: float = 30 * DAY


class Directory:
    """The configured ids, what Google said of each, and the accounts that they lead to."""

    def __init__(self, config: Config, remembered: Mapping[str, Listing | Refusal]) -> None:
        self._config = config
        # For `customer_id: all`: the accounts of which the credentials are a direct user, as a listing's clients.
        self.accessible = found if isinstance(found := remembered.get(ALL_ACCOUNTS), Listing) else None
        self.listings = {
            root: listing
            for root, listing in remembered.items()
            if isinstance(listing, Listing)
            and root not in (ALL_ACCOUNTS, _FORMER)
            and listing.account.login == config.login_customer_id
            and (listing.clients is not None) == self._lists_clients(listing.account)
            and not (config.account_labels and listing.clients is not None and listing.labels is None)
        }
        # The accounts as the last sync knew them, less those that a changed config no longer leads to.
        self._earlier = {
            account.id: account
            for root, listing in sorted(remembered.items(), key=lambda pair: pair[1].looked_up_at)
            if isinstance(listing, Listing) and root != ALL_ACCOUNTS
            if root == _FORMER or root in config.customer_ids or ALL_ACCOUNTS in config.customer_ids
            for account in listing.accounts
            if account.id != _FORMER
        }
        self.refusals = {
            root: refusal
            for root, refusal in remembered.items()
            if isinstance(refusal, Refusal) and refusal.login == config.login_customer_id
        }
        self.failed_before = {*self.refusals, *(root for root, listing in self.listings.items() if listing.failed_at)}
        self.errors: dict[str, ApiError] = {}
        # Why the saved list of `customer_id: all` could not be brought up to date.
        self._all_accounts_error: ApiError | None = None
        self.reached: dict[str, Account] = {}
        # The accounts that another config syncs into the same state.
        self.of_other_configs: Collection[str] = ()

    @cached_property
    def _roots(self) -> dict[str, None]:
        direct = [each.id for each in self.accessible.clients or ()] if self.accessible else []
        ids = (each for root in self._config.customer_ids for each in (direct if root == ALL_ACCOUNTS else [root]))
        return dict.fromkeys(root for root in ids if root not in self._config.excluded_customer_ids)

    @property
    def remembered(self) -> dict[str, Listing | Refusal]:
        saved = self.listings | self.refusals | ({ALL_ACCOUNTS: self.accessible} if self.accessible else {})
        listed = {each.id for listing in self.listings.values() for each in listing.accounts}
        gone = self._earlier.keys() - listed - self._config.excluded_customer_ids
        # Its time lies before every look-up, so that whatever one says of an account wins.
        former = Listing(0, Account(_FORMER), [self._earlier[each] for each in sorted(gone)])
        return saved | ({_FORMER: former} if gone else {})

    @property
    def known(self) -> dict[str, Account]:
        """Give every account whose name is known, also those that have left."""
        return self._earlier | self.reached

    def find_all(self, gather: Gather, now: int, interval: float) -> None:
        """Refresh the accounts of `customer_id: all`. Raise if that fails and no earlier list is saved."""

        def listed(client: Client) -> Listing:
            ids = client.accessible_accounts()
            if not ids and self.accessible and self.accessible.clients and self.accessible.doubts_empty_list(now):
                raise own_error("EMPTY_LIST", "Google lists no account for the credentials, which reached some.")
            return Listing(now, Account(ALL_ACCOUNTS), list(map(Account, ids)))

        if ALL_ACCOUNTS not in self._config.customer_ids:
            self.accessible = None
        elif is_due(self.accessible.looked_up_at if self.accessible else None, interval, now):
            if isinstance(found := gather({Account(""): listed})[""], Listing):
                self.accessible = found
                self.__dict__.pop("_roots", None)
            elif self.accessible:
                self.accessible.note_error(found, now)
                self._all_accounts_error = found
            elif found.postpones:
                self.errors[ALL_ACCOUNTS] = found
            else:
                raise found

    @property
    def trees(self) -> dict[str, list[Account]]:
        return {root: listing.clients for root, listing in self.listings.items() if listing.clients is not None}

    @property
    def repeated_look_ups(self) -> int:
        """Count the look-ups that repeat: each manager's clients and labels, and what the credentials reach."""
        return len(self.trees) * (1 + bool(self._config.account_labels)) + bool(self.accessible)

    def look_up(self, gather: Gather, ids: Sequence[str], now: int, limits: LookUpLimits) -> None:
        """Bring the given ids up to date, noting each one's error."""
        self.listings = {root: self.listings[root] for root in ids if root in self.listings}
        # Managers go first: an id found among their clients needs no look-up of its own.
        trees, interval = self.trees, 0 if self._unknown_labels else limits.tree_interval
        self._refresh(gather, [root for root in trees if self._is_stale(root, now, interval, limits)], now, limits)
        covered = {
            client.id for clients in self.trees.values() for client in clients if not self._has_own_labels(client)
        }
        rest = [root for root in ids if root not in covered and root not in trees]
        self.refusals = {
            root: refusal
            for root in rest
            if (refusal := self.refusals.get(root)) and not is_due(refusal.looked_up_at, limits.refusal_interval, now)
        }
        for root, old in self.refusals.items():
            self.errors[root] = ApiError(old.code, RULES.get(old.code, RULES["HTTP_403"]), old.message)
        stale = [
            root
            for root in rest
            if root not in self.refusals and self._is_stale(root, now, limits.account_interval, limits)
        ]
        self._refresh(gather, stale, now, limits)
        self.reached = self._index(ids)
        self.errors = {
            root: error
            for root, error in self.errors.items()
            if root in self.listings or root not in self.reached or self._has_own_labels(self.reached[root])
        }
        for root, error in list(self.errors.items()):
            # Save the refusal, unless it is a fault and no account was reached. That may be an outage, so the next sync
            # must try again.
            if (
                root in stale
                and root not in self.listings
                and not (error.postpones or error.code == NOT_ASKED)
                and (self.reached or not error.is_fault)
            ):
                # Save a generic code, since Google's own may not be in RULES.
                code = (
                    "HTTP_5XX" if error.is_fault else "INCOMPLETE_SIGNUP" if error.rule is _NOT_ENABLED else "HTTP_403"
                )
                self.refusals[root] = Refusal(now, self._config.login_customer_id, code, error.brief)
            if self._is_ignored(root, error.rule, self._config.custom_queries):
                del self.errors[root]

    def recall(self, resources: Sequence[Resource]) -> None:
        """Use the saved look-ups, without asking Google."""
        self.reached = self._index(self.ids_for(resources))

    def ids_for(self, resources: Sequence[Resource]) -> list[str]:
        """List the ids to look up for some resources."""
        own = [resource.customer_id for resource in resources if resource.customer_id]
        return list(dict.fromkeys([*self._roots, *own]))

    @property
    def listed(self) -> list[Account]:
        """List the source's accounts, managers and closed clients included, across all shards."""
        trees = [self.listings[root].clients or [] for root in self._roots if root in self.listings]
        ids = dict.fromkeys([*self._roots, *(client.id for tree in trees for client in tree)])
        wanted = (each for each in ids if each in self.reached and each not in self._config.excluded_customer_ids)
        return [self.reached[each] for each in wanted if not self.lacks_label(each)]

    @property
    def accounts(self) -> list[Account]:
        """List those of them that Google is asked for."""
        return [account for account in self.listed if not account.is_inactive]

    def accounts_of(self, resource: Resource) -> list[Account]:
        """List the accounts that this connection reads a resource from."""
        if own := resource.customer_id:
            accounts = [self.reached[own]] if own in self.reached else []
        else:
            accounts = self.listed if resource.has_every_client else self.accounts
        return [
            account
            for account in accounts
            if self._config.shard.holds(account.id) and (resource.includes_managers or not account.is_manager)
        ]

    def lacks_label(self, account_id: str) -> bool:
        """Tell whether `account_labels` leaves an account out. Managers, and ids that the config names, need none."""
        config, account = self._config, self.reached.get(account_id)
        if not (account and config.account_labels) or account.is_manager or account_id in config.customer_ids:
            return False
        return config.account_labels.isdisjoint(account.labels)

    def errors_of(self, resource: Resource) -> dict[str, ApiError]:
        """Give the failed look-ups that may hide accounts from a resource."""
        roots = self._leading_to(resource, [*self._roots, ALL_ACCOUNTS])
        errors = {root: self.errors[root] for root in roots if root in self.errors}
        return {root: error for root, error in errors.items() if not self._is_ignored(root, error.rule, [resource])}

    def outdated_lists(self, now: int) -> list[str]:
        """List this shard's managers whose look-up is failing, and whose clients were last listed over a day ago."""
        own = (self.listings[root] for root in self.trees if self._config.shard.holds(root))
        return [each.account.id for each in own if each.failed_at and now - each.looked_up_at > DAY]

    def never_reached(self, resource: Resource) -> list[str]:
        """List the configured ids that may hide accounts from a resource, since no look-up of them has succeeded."""
        left_out = {
            root for root, each in self.refusals.items() if self._is_ignored(root, RULES.get(each.code), [resource])
        }
        roots = self._leading_to(resource, self._roots)
        return [root for root in roots if root not in self.reached and root not in left_out]

    def has_left(self, account_id: str, found_under: str | None) -> bool:
        """Tell whether an account that the config still wants is closed, or gone from under that configured id."""
        config = self._config
        is_wanted = config.shard.holds(account_id) and account_id not in config.excluded_customer_ids
        if not (config.include_client_accounts and is_wanted) or account_id in self.of_other_configs:
            return False
        if account := self.reached.get(account_id):
            return account.is_inactive and not self.lacks_label(account_id)
        return found_under in (None, *config.customer_ids) or bool(found_under and ALL_ACCOUNTS in config.customer_ids)

    def problems(self, resources: Sequence[Resource]) -> Iterator[str]:
        """Find unknown labels, and the managers that were given where a client was meant."""
        if resources and not self.errors:
            yield from self._label_problems()
        for resource in resources:
            account = self.reached.get(resource.customer_id or "")
            if account and account.is_manager and not resource.includes_managers:
                yield f"{resource.label}: account {account} is a manager, which has no metrics. Give a client's id."
        needs_clients = [resource for resource in resources if not resource.includes_managers]
        if needs_clients and not self.errors and all(resource.customer_id is None for resource in needs_clients):
            if not self._roots and self.accessible and not self.accessible.clients:
                yield "The credentials are a user of no Google Ads account. Add them under Admin > Access and security."
            elif not self._roots:
                yield "Every id in customer_id is also in excluded_customer_ids. Remove one from there."
            elif not self._config.include_client_accounts and all(
                root in self.reached and self.reached[root].is_manager for root in self._roots
            ):
                yield from map(_clients_not_included, self.accounts)

    def warnings(self) -> Iterator[str]:
        accounts = self.accounts
        if self._all_accounts_error and not self._all_accounts_error.postpones:
            yield f"The accounts that the credentials reach could not be listed again. {self._all_accounts_error}"
        if self.errors and self.trees:  # a manager that could not be looked up may have the label
            yield from self._label_problems()
        elif self._config.account_labels and not self._unknown_labels and all(each.is_manager for each in accounts):
            yield "No enabled client has a label of account_labels, so there is nothing to read yet."
        for account in accounts:
            listing, earlier = self.listings.get(account.id), self._earlier.get(account.id)
            is_new_status = not earlier or earlier.status != account.status
            if account.status == SUSPENDED and is_new_status and self._config.shard.holds(account.id):
                yield account.suspension
            if account.is_test and not account.is_manager:
                yield f"Account {account} is a test account: it serves no ads, so its reports will be empty."
            if account.is_manager and not self._config.include_client_accounts:
                yield _clients_not_included(account)
            elif listing and listing.clients is not None and all(c.is_manager or c.is_closed for c in listing.clients):
                yield f"Manager {account} has no enabled clients, so there is nothing to read under it yet."
        for account in self.reached.values():
            if account.is_manager and account.id in self._config.excluded_customer_ids:
                yield f"Excluding manager {account} does not exclude its clients. List them too, to leave them out."

    @property
    def _labels(self) -> set[str]:
        return {name for listing in self.listings.values() for name in listing.labels or ()}

    @property
    def _unknown_labels(self) -> list[str]:
        return sorted(self._config.account_labels - self._labels)

    def _label_problems(self) -> Iterator[str]:
        names = some_of([quoted(name) for name in sorted(self._labels)], 200)
        known = f"The labels are {names}." if names else "There is none yet: add it to the clients in Google Ads."
        for name in self._unknown_labels:
            yield f"account_labels: no manager in customer_id has the label {quoted(name)}. {known}"

    def _leading_to(self, resource: Resource, roots: Iterable[str]) -> list[str]:
        """List the ids under which this shard may find a resource's accounts: its own id, or some of `roots`."""
        own = resource.customer_id
        may_be_tree = self._config.include_client_accounts and not own
        return [root for root in ([own] if own else roots) if may_be_tree or self._config.shard.holds(root)]

    def _is_ignored(self, root: str, refusal: Rule | None, resources: Iterable[Resource]) -> bool:
        """Tell whether to skip a disabled account silently: yes if `all` found it, no if the config names it."""
        named = {*self._config.customer_ids, *(resource.customer_id for resource in resources)}
        return refusal is _NOT_ENABLED and root not in named

    def _lists_clients(self, account: Account) -> bool:
        return account.is_manager and self._config.include_client_accounts and account.id in self._roots

    def _has_own_labels(self, account: Account) -> bool:
        """Tell whether a configured manager needs its own look-up even under another, whose list lacks its labels."""
        return bool(self._config.account_labels) and self._lists_clients(account)

    def _is_stale(self, root: str, now: int, interval: float, limits: LookUpLimits) -> bool:
        known = self.listings.get(root)
        return not known or (
            is_due(known.looked_up_at, interval, now) and is_due(known.failed_at, limits.tree_interval, now)
        )

    def _index(self, ids: Sequence[str]) -> dict[str, Account]:
        """Collect each account's logins: the most recently confirmed first, and a manager before direct access."""
        found: defaultdict[str, list[Account]] = defaultdict(list)
        by_age = sorted(self.listings.values(), key=lambda each: (-each.looked_up_at, each.clients is None))
        for listing in by_age:
            own = listing.account
            if listing.clients is None:
                found[own.id].append(own)
                continue
            for account in (replace(own, login=own.login or own.id), *listing.clients):
                found[account.id].append(replace(account, listed_by=own.id))
        given, reached = set(ids), {}
        for account_id, sightings in found.items():
            direct = [self._config.login_customer_id] * (account_id in given and account_id not in self.listings)
            logins = dict.fromkeys([*(each.login for each in sightings), *direct])
            best, listed_by = sightings[0], next(filter(None, (each.listed_by for each in sightings)), None)
            reached[account_id] = replace(
                best,
                other_logins=tuple(logins)[1:],
                labels=tuple(name for each in sightings for name in each.labels),
                listed_by=listed_by,
                # An id that the config names is asked all the same, so that its refusal is reported.
                is_inactive=bool(listed_by) and best.is_closed and account_id not in self._config.customer_ids,
            )
        return reached

    def _refresh(self, gather: Gather, roots: Sequence[str], now: int, limits: LookUpLimits) -> None:
        def look_up(known: Listing | None, client: Client) -> Listing:
            account = known.account if known and known.clients is not None else fetch_account(client)
            if not self._lists_clients(account):
                return Listing(now, account)
            expects_labels = bool(known and known.labels and known.doubts_empty_list(now))
            labels = fetch_labels(client, account, expects_labels) if self._config.account_labels else None
            tree = {each.id: each for each in fetch_tree(client, account, labels)}
            account = replace(tree.pop(account.id, account), login=account.login)
            return Listing(now, account, list(tree.values()), labels=None if labels is None else [*labels.values()])

        # New ids go first, and those that failed go last.
        roots = sorted(roots, key=lambda root: (root in self.failed_before, root in self.listings))
        asked = roots[: int(min(len(roots), limits.most))]
        login = self._config.login_customer_id
        results = gather({Account(root, login=login): partial(look_up, self.listings.get(root)) for root in asked})
        for root in roots:
            if isinstance(found := results.get(root, _DEFERRED), Listing):
                self.listings[root] = found
            elif root in results or root not in self.listings:
                self.errors[root] = self.listings[root].account.explained(found) if root in self.listings else found
                if root in self.listings and not found.postpones:
                    self.listings[root].failed_at = now
                    self.listings[root].note_error(found, now)


def _clients_not_included(account: Account) -> str:
    return (
        f"Account {account} is a manager, which has no campaigns or metrics of its own. Turn on "
        "include_client_accounts to read its clients."
    )
