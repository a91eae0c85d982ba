"""The directory of accounts: which ones each stream reads, and which may be missing."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.schedule import DAY
from source_google_ads.config import Config
from source_google_ads.config.values import ALL_ACCOUNTS
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.accounts.advice import account_warnings, config_problems
from source_google_ads.google.accounts.departures import FORMER, earlier_accounts, former_listing, has_left
from source_google_ads.google.accounts.labels import is_left_out_by_labels
from source_google_ads.google.accounts.listings import Listing, Refusal
from source_google_ads.google.accounts.look_ups import LookUpLimits, LookUps
from source_google_ads.google.api.errors import RULES, ApiError

__all__ = ["Directory", "Listing", "LookUpLimits", "Refusal"]


class Directory(LookUps):
    """The accounts that a config selects. Call `find_all` and `look_up`, or `recall`, before asking it about them."""

    def __init__(self, config: Config, remembered: Mapping[str, Listing | Refusal]) -> None:
        super().__init__(config, remembered)
        self._earlier = earlier_accounts(remembered, config)
        # The accounts that another config syncs into the same state.
        self.of_other_configs: Collection[str] = ()

    @property
    def remembered(self) -> dict[str, Listing | Refusal]:
        """Give what to save for the next sync."""
        saved: dict[str, Listing | Refusal] = {**self.listings, **self.refusals}
        if self.accessible:
            saved[ALL_ACCOUNTS] = self.accessible
        if former := former_listing(self._earlier, self.listings, self.config):
            saved[FORMER] = former
        return saved

    # Which accounts there are.

    @property
    def known(self) -> dict[str, Account]:
        """Give every account whose name is known, also those that have left."""
        return self._earlier | self.reached

    @property
    def listed(self) -> list[Account]:
        """List the source's accounts, managers and closed clients included, across all shards."""
        ids = list(self.roots)
        trees = self.trees
        for root in self.roots:
            ids += [client.id for client in trees.get(root, ())]
        accounts = [self.reached[account_id] for account_id in dict.fromkeys(ids) if account_id in self.reached]
        return [
            account
            for account in accounts
            if account.id not in self.config.excluded_customer_ids and not is_left_out_by_labels(account, self.config)
        ]

    @property
    def accounts(self) -> list[Account]:
        """List the source's accounts that Google is asked for: all but the closed clients."""
        return [account for account in self.listed if not account.is_inactive]

    def accounts_of(self, resource: Resource) -> list[Account]:
        """List the accounts that this connection reads a resource from."""
        if resource.customer_id:
            accounts = [self.reached[resource.customer_id]] if resource.customer_id in self.reached else []
        elif resource.has_every_client:
            accounts = self.listed
        else:
            accounts = self.accounts
        if not resource.includes_managers:
            accounts = [account for account in accounts if not account.is_manager]
        return [account for account in accounts if self.config.shard.holds(account.id)]

    def lacks_label(self, account_id: str) -> bool:
        """Tell whether `account_labels` leaves out an account that a look-up has reached."""
        return account_id in self.reached and is_left_out_by_labels(self.reached[account_id], self.config)

    def has_left(self, account_id: str, found_under: str | None) -> bool:
        """Tell whether an account of this config is closed, or gone from under the id that last led to it."""
        if account_id in self.of_other_configs:
            return False
        return has_left(account_id, found_under, self.reached, self.config)

    # Which accounts may be missing.

    def errors_of(self, resource: Resource) -> dict[str, ApiError]:
        """Give the failed look-ups that may hide accounts from a resource."""
        errors = {}
        for root in self._leading_to(resource, [*self.roots, ALL_ACCOUNTS]):
            error = self.errors.get(root)
            if error and not self.is_ignored(root, error.rule, [resource]):
                errors[root] = error
        return errors

    def outdated_lists(self, now: int) -> list[str]:
        """List this shard's managers whose look-up is failing, and whose clients were last listed over a day ago."""
        listings = [self.listings[root] for root in self.trees if self.config.shard.holds(root)]
        return [listing.account.id for listing in listings if listing.failed_at and now - listing.looked_up_at > DAY]

    def never_reached(self, resource: Resource) -> list[str]:
        """List the configured ids that may hide accounts from a resource, since no look-up of them has succeeded."""
        roots = []
        for root in self._leading_to(resource, self.roots):
            refusal = self.refusals.get(root)
            is_ignored = refusal is not None and self.is_ignored(root, RULES.get(refusal.code), [resource])
            if root not in self.reached and not is_ignored:
                roots.append(root)
        return roots

    def _leading_to(self, resource: Resource, roots: Iterable[str]) -> list[str]:
        """List the ids under which this shard may find a resource's accounts: its own id, or some of `roots`."""
        if resource.customer_id:
            roots = [resource.customer_id]
        elif self.config.include_client_accounts:  # a manager of any shard may have clients in this one
            return list(roots)
        return [root for root in roots if self.config.shard.holds(root)]

    # What to tell the user.

    def problems(self, resources: Sequence[Resource]) -> Iterator[str]:
        """Describe the mistakes in the config that the look-ups have shown."""
        return config_problems(self, self.accounts, resources)

    def warnings(self) -> Iterator[str]:
        return account_warnings(self, self.accounts, self._earlier)
