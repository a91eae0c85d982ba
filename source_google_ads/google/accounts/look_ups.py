"""Ask Google what the configured ids are, and reuse saved answers to save operations.

A root is an id that a look-up starts from: one in the config, or one that `customer_id: all` found.
A tree is a manager's clients, at any depth.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.schedule import DAY, is_due
from source_google_ads.config import Config
from source_google_ads.config.values import ALL_ACCOUNTS
from source_google_ads.google.accounts.account import NO_ACCOUNT, Account, fetch_account, fetch_labels, fetch_tree
from source_google_ads.google.accounts.departures import FORMER
from source_google_ads.google.accounts.labels import unknown_labels
from source_google_ads.google.accounts.listings import Listing, Refusal, reached_accounts
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import NOT_ASKED, RULES, ApiError, Rule, own_error

_DEFERRED = own_error("BUDGET_SPENT", "Its look-up is put off to a later sync, to keep within the operations budget.")
_NOT_ENABLED = RULES["CUSTOMER_NOT_ENABLED"]

# Makes one call in each account, and gives each one's result by its id.
Gather = Callable[[Mapping[Account, Callable[[Client], Listing]]], Mapping[str, Listing | ApiError]]


class LookUpLimits(NamedTuple):
    """The least seconds between look-ups of a manager's clients and of a refused id, and the most ids to look up."""

    tree_interval: float = 0
    refusal_interval: float = 0
    most: float = math.inf
    # For an id that is no manager. Its name and zone seldom change.
    account_interval: float = 30 * DAY


class LookUps:
    """What Google has said of each root, in this sync or an earlier one."""

    def __init__(self, config: Config, remembered: Mapping[str, Listing | Refusal]) -> None:
        self.config = config
        # For `customer_id: all`: the accounts of which the credentials are a direct user, as a listing's clients.
        accessible = remembered.get(ALL_ACCOUNTS)
        self.accessible = accessible if isinstance(accessible, Listing) else None
        # Why that saved list could not be brought up to date.
        self.accessible_error: ApiError | None = None
        self.roots = self._configured_roots()

        # By root: the answers to save, and the errors that apply in this sync.
        self.listings: dict[str, Listing] = {}
        self.refusals: dict[str, Refusal] = {}
        self.errors: dict[str, ApiError] = {}
        for root, answer in remembered.items():
            if isinstance(answer, Refusal):
                if answer.login == config.login_customer_id:
                    self.refusals[root] = answer
            elif root not in (ALL_ACCOUNTS, FORMER) and self._fits_config(answer):
                self.listings[root] = answer
        self.failed_before = {*self.refusals, *(root for root, listing in self.listings.items() if listing.failed_at)}
        # By id: every account that the listings lead to.
        self.reached: dict[str, Account] = {}

    @property
    def trees(self) -> dict[str, list[Account]]:
        return {root: listing.clients for root, listing in self.listings.items() if listing.clients is not None}

    @property
    def repeated_look_ups(self) -> int:
        """Count the look-ups that repeat: each manager's clients and labels, and what the credentials reach."""
        count = len(self.trees)
        if self.config.account_labels:
            count *= 2
        if self.accessible:
            count += 1
        return count

    def ids_for(self, resources: Sequence[Resource]) -> list[str]:
        """List the ids to look up: the roots, and the accounts that custom queries name."""
        query_ids = [resource.customer_id for resource in resources if resource.customer_id]
        return list(dict.fromkeys([*self.roots, *query_ids]))

    def recall(self, resources: Sequence[Resource]) -> None:
        """Use the saved look-ups, without asking Google."""
        self.reached = reached_accounts(self.listings, set(self.ids_for(resources)), self.config)

    def find_all(self, gather: Gather, now: int, interval: float) -> None:
        """Refresh the accounts of `customer_id: all`. Raise if that fails and no earlier list is saved."""
        if ALL_ACCOUNTS not in self.config.customer_ids:
            self.accessible = None
            return
        if self.accessible and not is_due(self.accessible.looked_up_at, interval, now):
            return
        answer = gather({NO_ACCOUNT: partial(_fetch_accessible, self.accessible, now)})[NO_ACCOUNT.id]
        if isinstance(answer, Listing):
            self.accessible = answer
            self.roots = self._configured_roots()
        elif self.accessible:
            self.accessible.note_error(answer, now)
            self.accessible_error = answer
        elif answer.postpones:
            self.errors[ALL_ACCOUNTS] = answer
        else:
            raise answer

    def look_up(
        self, gather: Gather, ids: Sequence[str], now: int, limits: LookUpLimits, outdated: Collection[str] = ()
    ) -> None:
        """Bring the given ids up to date, noting each one's error. `outdated` ones are asked for whatever their age."""
        self.listings = {root: self.listings[root] for root in ids if root in self.listings}

        # Known managers go first: an id found among their clients needs no look-up of its own.
        managers = set(self.trees)
        tree_interval = 0 if unknown_labels(self.listings, self.config) else limits.tree_interval
        self._refresh(gather, self._stale(self.trees, tree_interval, now, limits), now, limits)

        other_roots = self._outside_trees([root for root in ids if root not in managers])
        self._keep_recent_refusals(other_roots, now, limits)
        unrefused = [root for root in other_roots if root not in self.refusals]
        stale = self._stale(unrefused, limits.account_interval, now, limits, outdated)
        self._refresh(gather, stale, now, limits)

        self.reached = reached_accounts(self.listings, set(ids), self.config)
        self._drop_errors_of_listed_clients()
        self._save_refusals(set(stale) - self.listings.keys(), now)
        self.errors = {
            root: error
            for root, error in self.errors.items()
            if not self.is_ignored(root, error.rule, self.config.custom_queries)
        }

    def is_ignored(self, root: str, refusal: Rule | None, resources: Iterable[Resource]) -> bool:
        """Tell whether to skip a disabled account silently: yes if `all` found it, no if the config names it."""
        named = {*self.config.customer_ids, *(resource.customer_id for resource in resources)}
        return refusal is _NOT_ENABLED and root not in named

    def _configured_roots(self) -> dict[str, None]:
        """Give the configured ids as an ordered set, with `all` replaced by what it found, less the excluded ones."""
        roots = []
        for root in self.config.customer_ids:
            if root != ALL_ACCOUNTS:
                roots.append(root)
            elif self.accessible and self.accessible.clients:
                roots += [account.id for account in self.accessible.clients]
        return dict.fromkeys(root for root in roots if root not in self.config.excluded_customer_ids)

    def _fits_config(self, listing: Listing) -> bool:
        """Tell whether a saved listing was made with today's login, and has the clients and labels now needed."""
        if listing.account.login != self.config.login_customer_id:
            return False
        if not self._needs_tree(listing.account):
            return listing.clients is None
        if self.config.account_labels and listing.labels is None:
            return False
        return listing.clients is not None

    def _needs_tree(self, account: Account) -> bool:
        return account.is_manager and self.config.include_client_accounts and account.id in self.roots

    def _needs_labels(self, account: Account) -> bool:
        """Tell whether a configured manager needs its own look-up even under another, whose list lacks its labels."""
        return bool(self.config.account_labels) and self._needs_tree(account)

    def _outside_trees(self, roots: Sequence[str]) -> list[str]:
        """Pick the roots that no manager's list of clients covers."""
        covered: set[str] = set()
        for clients in self.trees.values():
            covered.update(client.id for client in clients if not self._needs_labels(client))
        return [root for root in roots if root not in covered]

    def _stale(
        self, roots: Iterable[str], interval: float, now: int, limits: LookUpLimits, outdated: Collection[str] = ()
    ) -> list[str]:
        """Pick the roots with no listing, or with an old or outdated one whose renewal has not just failed."""
        stale = []
        for root in roots:
            listing = self.listings.get(root)
            if listing is None:
                stale.append(root)
                continue
            is_old = root in outdated or is_due(listing.looked_up_at, interval, now)
            if is_old and is_due(listing.failed_at, limits.tree_interval, now):
                stale.append(root)
        return stale

    def _keep_recent_refusals(self, roots: Sequence[str], now: int, limits: LookUpLimits) -> None:
        """Let the recent refusals of these roots stand as their errors, and forget all other refusals."""
        recent = {}
        for root in roots:
            refusal = self.refusals.get(root)
            if refusal and not is_due(refusal.looked_up_at, limits.refusal_interval, now):
                recent[root] = refusal
                self.errors[root] = ApiError(refusal.code, RULES.get(refusal.code, RULES["HTTP_403"]), refusal.message)
        self.refusals = recent

    def _refresh(self, gather: Gather, roots: Sequence[str], now: int, limits: LookUpLimits) -> None:
        """Look up as many of the roots as the limits allow. New ones go first, and those that failed go last."""
        roots = sorted(roots, key=lambda root: (root in self.failed_before, root in self.listings))
        calls: dict[Account, Callable[[Client], Listing]] = {}
        for root in roots[: int(min(len(roots), limits.most))]:
            account = Account(root, login=self.config.login_customer_id)
            calls[account] = partial(self._fetch_listing, self.listings.get(root), now)
        answers = gather(calls)
        for root in roots:
            answer = answers.get(root)
            if isinstance(answer, Listing):
                self.listings[root] = answer
            elif root not in self.listings:
                self.errors[root] = answer or _DEFERRED
            elif answer:
                self._note_failed_renewal(root, answer, now)

    def _fetch_listing(self, last: Listing | None, now: int, client: Client) -> Listing:
        """In a worker: look up one root. A known manager needs no query of its own, since its tree has its row."""
        account = last.account if last and last.clients is not None else fetch_account(client)
        if not self._needs_tree(account):
            return Listing(now, account)
        labels = None
        if self.config.account_labels:
            expects_labels = bool(last and last.labels and last.doubts_empty_list(now))
            labels = fetch_labels(client, account, expects_some=expects_labels)
        tree = {member.id: member for member in fetch_tree(client, account, labels)}
        manager = replace(tree.pop(account.id, account), login=account.login)
        label_names = None if labels is None else list(labels.values())
        return Listing(now, manager, clients=list(tree.values()), labels=label_names)

    def _note_failed_renewal(self, root: str, error: ApiError, now: int) -> None:
        """Keep a root's saved listing in use, and record why it could not be renewed."""
        listing = self.listings[root]
        self.errors[root] = listing.account.reword_refusal(error)
        if not error.postpones:
            listing.failed_at = now
            listing.note_error(error, now)

    def _drop_errors_of_listed_clients(self) -> None:
        """Forget the failed look-ups of roots that turned up in a manager's list, which tells all that is needed."""
        for root in list(self.errors):
            if root in self.reached and root not in self.listings and not self._needs_labels(self.reached[root]):
                del self.errors[root]

    def _save_refusals(self, roots: Collection[str], now: int) -> None:
        """Save the errors of these roots, so that the next syncs do not ask again at once."""
        for root, error in self.errors.items():
            if root not in roots or error.postpones or error.code == NOT_ASKED:
                continue
            if error.is_fault and not self.reached:
                continue  # this may be an outage, so the next sync must try again
            self.refusals[root] = Refusal(now, self.config.login_customer_id, _generic_code(error), error.brief)


def _fetch_accessible(last: Listing | None, now: int, client: Client) -> Listing:
    """In a worker: list the accounts of which the credentials are a direct user."""
    ids = client.accessible_accounts()
    if not ids and last and last.clients and last.doubts_empty_list(now):
        raise own_error("EMPTY_LIST", "Google lists no account for the credentials, which reached some.")
    return Listing(now, Account(ALL_ACCOUNTS), clients=[Account(account_id) for account_id in ids])


def _generic_code(error: ApiError) -> str:
    """Choose the code to save a refusal under, since Google's own may not be in RULES."""
    if error.is_fault:
        return "HTTP_5XX"
    return "INCOMPLETE_SIGNUP" if error.rule is _NOT_ENABLED else "HTTP_403"
