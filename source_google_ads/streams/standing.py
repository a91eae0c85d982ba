"""What became of each account in one stream: its errors in this sync, and the status that it keeps."""

from collections.abc import Mapping

from source_google_ads.accounts.account import Account
from source_google_ads.api.errors import ApiError, Scope, own_error
from source_google_ads.resources.resource import Resource
from source_google_ads.state.stored import Position, Refused, Status
from source_google_ads.streams.run import Run

_PUT_OFF = own_error("BUDGET_SPENT", "Put off to a later sync, to keep within the operations budget.")


def status_of(error: ApiError) -> Status:
    if error.postpones:
        return Status.DEFERRED if error.code == "BUDGET_SPENT" else Status.THROTTLED
    return Status.REFUSED if error.rule.scope is not Scope.REQUEST else Status.DEFERRED


def refused_by(error: ApiError | None) -> Refused:
    if error is None or status_of(error) is not Status.REFUSED:
        return Refused.NOTHING
    if error.is_fault:
        return Refused.QUERY
    return {Scope.ACCOUNT: Refused.ACCOUNT, Scope.STREAM: Refused.METRIC}.get(error.rule.scope, Refused.POLL)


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
            if error := self.errors.get(account.id) or run.troubles.refusal_of(self._resource, account.id):
                _set(position, error)
            elif account.id in asked or not position.refused:
                _set(position, (self.obstacle(account.id) or _PUT_OFF) if account.id in waiting else None)
            if position.refused is Refused.METRIC:
                denied.append((account, position))
            elif position.refused in (Refused.ACCOUNT, Refused.POLL):
                what = "" if position.refused is Refused.ACCOUNT else f" in {name}"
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
    position.refused = refused_by(error)
    position.message = error.safe_message if error else ""
