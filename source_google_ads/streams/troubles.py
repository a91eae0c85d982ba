"""What one stream learns that the others need to know: refused accounts, and faults that stop everything."""

from collections.abc import Mapping, Sequence

from source_google_ads.accounts.directory import Directory
from source_google_ads.api.errors import Action, ApiError, Scope
from source_google_ads.problems import ConfigError
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import Refused, StreamState

# So many accounts failing in a row, each after its retries, is an outage: asking on would only spend quota.
_OUTAGE_ACCOUNTS = 8


class Troubles:
    def __init__(self, resources: Sequence[Resource], states: Mapping[str, StreamState], directory: Directory) -> None:
        self._resources = resources
        self._states = states
        self._directory = directory
        self._failing: set[str] = set()
        self.refusals: dict[str, ApiError] = {}
        # Why no stream should ask any more.
        self.halt: ApiError | None = None

    def note(self, account_id: str, error: ApiError | None) -> None:
        """Learn from a read; workers call this, so that the next one knows at once."""
        if error is None:
            self._failing.clear()
        elif error.rule.scope is Scope.ACCOUNT and error.rule.action is Action.SKIP:
            self.refusals[account_id] = error
        elif error.rule.scope is Scope.REQUEST:
            self._failing.add(account_id)
        if error and (error.is_fatal or len(self._failing) >= _OUTAGE_ACCOUNTS):
            self.halt = self.halt or error

    def refusal_of(self, resource: Resource, account_id: str) -> ApiError | None:
        return None if resource.same_in_every_account else self.refusals.get(account_id)

    def refusals_of_all(self) -> list[str]:
        """Give each account's refusal if every account is refused, and nothing otherwise."""
        standings: dict[str, list[str]] = {}
        has_clients = any(not account.is_manager for account in self._directory.accounts)
        for resource in self._resources:
            for account in self._directory.accounts_of(resource):
                position = self._states[resource.name].positions.get(account.id)
                if position and not (account.is_manager and has_clients):
                    is_refused = position.refused in (Refused.ACCOUNT, Refused.POLL)
                    standings.setdefault(account.id, []).append(position.message if is_refused else "")
            for root, error in self._directory.errors_of(resource).items():
                standings.setdefault(root, [str(error) if error.rule.action is Action.SKIP else ""])
        standings |= {account_id: [str(error)] for account_id, error in self.refusals.items()}
        return [each[0] for each in standings.values()] if all(map(all, standings.values())) else []

    def raise_if_failed(self) -> None:
        """Fail a sync whose streams all ended well, if a fault hid accounts or all of them are refused."""
        for root, error in self._directory.errors.items():
            if error.is_fault and root not in self._directory.listings:
                raise error
        if refusals := self.refusals_of_all():
            raise ConfigError("Google refuses every account, so there is nothing to sync.", *refusals)
