"""What became of each account in one stream: its errors in this sync, and the status that it keeps."""

from collections.abc import Mapping

from airbyte_cdk.utils.airbyte_secrets_utils import filter_secrets

from source_google_ads.api.accounts import Account
from source_google_ads.api.errors import METRIC_DENIED, Action, ApiError, Scope, own_error, rule_for
from source_google_ads.resources.resource import Resource
from source_google_ads.streams.run import Run
from source_google_ads.sync.state import Position, Status

_LONGEST_MESSAGE = 800
_PUT_OFF = own_error("BUDGET_SPENT", "Put off to a later sync, to keep within the operations budget.")


def status_of(error: ApiError) -> Status:
    if error.postpones:
        return Status.DEFERRED if error.code == "BUDGET_SPENT" else Status.THROTTLED
    return Status.REFUSED if error.rule.action in (Action.SKIP, Action.FAIL) else Status.DEFERRED


def message_of(error: ApiError) -> str:
    return filter_secrets(str(error))[:_LONGEST_MESSAGE]


class Standings:
    def __init__(self, resource: Resource, run: Run) -> None:
        self._resource = resource
        self._run = run
        self._memory = run.states[resource.name]
        self.errors: dict[str, ApiError] = {}
        # Why no account should be asked any more.
        self.stop: ApiError | None = None

    def obstacle(self, account_id: str) -> ApiError | None:
        return self.stop or self.errors.get(account_id) or self._run.obstacle(self._resource, account_id)

    def note(self, account_id: str, error: ApiError) -> None:
        self.errors.setdefault(account_id, error)
        if error.rule.scope is Scope.STREAM and error.is_fault:
            self.stop = error

    def settle(self, accounts: Mapping[str, Account]) -> None:
        """Give each account its status, and warn of those that are refused."""
        name, run = self._resource.name, self._run
        chosen = set(run.chosen[name])
        asked = {task.account_id for task in chosen}
        # A weekly read that has to wait leaves the account current, if its poll ran.
        put_off = (task for task in run.wanted[name] if task not in chosen)
        polled = {task.account_id for task in chosen if not task.is_history}
        waiting = {task.account_id for task in put_off if task.is_history or task.account_id not in polled}
        denied = []
        for account in accounts.values():
            position = self._memory.position(account.id)
            if error := self.errors.get(account.id) or run.refusal_of(self._resource, account.id):
                _set(position, error)
            elif account.id in asked or position.status is not Status.REFUSED:
                _set(position, (self.obstacle(account.id) or _PUT_OFF) if account.id in waiting else None)
            if position.code == METRIC_DENIED:
                denied.append((account, position))
            elif position.status is Status.REFUSED and not (error and error.is_fault):
                what = "" if rule_for(position.code).scope is Scope.ACCOUNT else f" in {name}"
                run.warn(f"Account {account} is skipped{what}; its rows stay and it will catch up. {position.message}")
        if denied:
            whom = ", ".join(str(account) for account, _ in denied[:10]) + (", ..." if denied[10:] else "")
            run.warn(f"{name} is paused for {whom}; the other streams go on. {denied[0][1].message}")

    def raise_fault(self) -> None:
        for error in (self.stop, *self.errors.values()):
            if error and error.is_fault:
                raise error

    def require_every_account(self) -> None:
        """Fail a full refresh that lacks an account, since it may replace the table."""
        for account_id, error in (self._run.directory.errors_of(self._resource) | self.errors).items():
            message = (
                f"The full refresh of {self._resource.name} lacks account {account_id}, so it fails rather than "
                f"replace the table with less. {error}"
            )
            raise ApiError(error.code, error.rule, message)


def _set(position: Position, error: ApiError | None) -> None:
    position.status = status_of(error) if error else Status.OK
    position.code = error.code if error else ""
    position.message = message_of(error) if error else ""
