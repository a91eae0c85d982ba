"""sync_status: the status of each account in each selected stream."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from source_google_ads.catalog.records.columns import DATE, INTEGER, TEXT, TIMESTAMP
from source_google_ads.catalog.records.layout import Properties, Writer
from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.catalog.records.stamps import Stamps
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.common.days import day_text
from source_google_ads.common.schedule import MINUTE
from source_google_ads.config.values import ALL_ACCOUNTS
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.faults.policy import cause_of
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.accounts.directory import Directory
from source_google_ads.state.positions import Cause, Cursor, Position, Problem

STATUS_COLUMNS: Properties = {
    "id": {"type": "string"},
    "customer_id": INTEGER,
    "stream": TEXT,
    "status": TEXT,
    "message": TEXT,
    "last_success_at": TIMESTAMP,
    "synced_through": DATE,
    "synced_from": DATE,
    "due_at": TIMESTAMP,
    "checked_at": TIMESTAMP,
    "gaps": TEXT,
}
_ROWS_A_CHUNK = 5_000
# An account's id and a stream's name.
StatusKey = tuple[str, str]


class AccountStatus(NamedTuple):
    """One row of sync_status."""

    account_id: str
    stream: str
    problem: Problem | None
    position: Position[Any]

    @property
    def key(self) -> StatusKey:
        return self.account_id, self.stream


def statuses_of(resource: Resource, connection: ConnectionState, now: int) -> Iterator[AccountStatus]:
    """List the accounts that a stream reads, those that could not be looked up, and those that have left."""
    directory, positions = connection.directory, connection.streams[resource.name].positions
    problems = {}
    for account in connection.accounts_of(resource):
        if account.is_inactive and resource.has_every_client:
            continue
        position = positions.get(account.id, Position(Cursor()))
        # An account-wide error from another stream applies here too, unless this stream has just read the account.
        is_read = position.cursor.polled_at == now or resource.same_in_every_account
        problems[account.id] = (
            None if is_read else connection.policy.account_problem(account.id)
        ) or position.health.problem
    unknown = {
        root: Problem(Cause.ACCOUNT_REFUSED if error.refuses_account else cause_of(error), error.brief)
        for root, error in directory.errors_of(resource).items()
        if root not in directory.reached
    }
    # This goes where a manager has a row anyway, if anywhere, so that it is not said in every stream.
    if resource.includes_managers or not any(each.includes_managers for each in connection.incremental.values()):
        for manager in directory.outdated_lists(now):
            said = "Its clients could not be listed for over a day, so one that joined or left since is missed."
            problems[manager] = problems.get(manager) or Problem(Cause.FAULT, said)
    known = directory.known
    for account_id in (each for each, position in positions.items() if has_left(resource, directory, each, position)):
        account = known.get(account_id, Account(account_id))
        is_hidden = unknown and account_id not in directory.reached
        said = f"Account {account} is not read, since a look-up that may lead to it has failed. Its rows stay."
        problems[account_id] = Problem(Cause.LEFT, said if is_hidden else account.departure)
    unknown.pop(ALL_ACCOUNTS, None)
    for account_id, problem in (problems | unknown).items():
        if connection.is_chosen(account_id):
            yield AccountStatus(account_id, resource.name, problem, positions.get(account_id, Position(Cursor())))


def has_left(resource: Resource, directory: Directory, account_id: str, position: Position[Any]) -> bool:
    """Tell whether a stream has synced an account that is now cancelled, closed or unlinked, and not excluded."""
    is_of_each_account = not (resource.customer_id or resource.same_in_every_account)
    was_synced = bool(position.cursor.polled_at)
    return is_of_each_account and was_synced and directory.has_left(account_id, position.health.found_under)


def is_every_account_refused(statuses: Sequence[AccountStatus], directory: Directory) -> bool:
    """Tell whether each account is refused, whole or in every stream. Managers count only if there are no clients."""
    managers = {account.id for account in directory.accounts if account.is_manager}
    passed_over = managers if len(managers) < len(directory.accounts) else set()
    problems: dict[str, list[Problem | None]] = {}
    for account_id, _, problem, _ in statuses:
        if account_id not in passed_over and not (problem and problem.cause is Cause.LEFT):
            problems.setdefault(account_id, []).append(problem)
    causes = [{problem and problem.cause for problem in each} for each in problems.values()]
    return bool(causes) and all(Cause.ACCOUNT_REFUSED in each or each == {Cause.STREAM_REFUSED} for each in causes)


@dataclass(frozen=True)
class StatusRows:
    """Writes one sync's rows of sync_status."""

    # The sync's clock. Unlike `synced_at`, which only grows, it comes back after a run under a wrong clock.
    now: int
    synced_at: str
    # The due times in the rows that these replace.
    earlier: Mapping[StatusKey, int | None]
    selected: Collection[str] | None = None

    def due_at(self, status: AccountStatus) -> int:
        """Give the saved due time. A stream that never opened, or an id never reached, may have none but its row's."""
        saved = status.position.schedule.due_at
        polled_at = status.position.cursor.polled_at
        if polled_at and polled_at <= self.now + MINUTE:  # a poll in the future was made under a wrong clock
            return saved or polled_at
        return min(saved or self.now, self.earlier.get(status.key) or self.now, self.now)

    def chunks(self, statuses: Sequence[AccountStatus]) -> Iterator[Chunk]:
        return self._chunks([self._row(status) for status in statuses], is_deleted=False)

    def deletions(self, keys: Sequence[StatusKey]) -> Iterator[Chunk]:
        """A destination may keep a deletion as a row, so it has nothing that an alert would ring for."""
        return self._chunks([_key_columns(*key) | {"status": "ok"} for key in keys], is_deleted=True)

    def _row(self, status: AccountStatus) -> dict[str, Any]:
        problem, cursor = status.problem, status.position.cursor
        settled = getattr(cursor, "settled", None)
        gaps = [f"{day_text(gap.first)}/{day_text(gap.last)}" for gap in getattr(cursor, "gaps", ())]
        return _key_columns(*status.key) | {
            "status": problem.status if problem else "ok",
            "message": problem and problem.message,
            "last_success_at": cursor.polled_at and _time_text(cursor.polled_at),
            "synced_through": cursor.through and day_text(cursor.through),
            "synced_from": day_text(settled[-1].first) if settled else None,
            "due_at": _time_text(self.due_at(status)),
            "checked_at": _time_text(self.now),
            "gaps": ",".join(gaps) or None,
        }

    def _chunks(self, rows: Sequence[Mapping[str, Any]], is_deleted: bool) -> Iterator[Chunk]:
        stamp = Stamps(None, self.selected, self.synced_at)(deleted=is_deleted)
        for start in range(0, len(rows), _ROWS_A_CHUNK):
            some = rows[start : start + _ROWS_A_CHUNK]
            columns = {name: [row.get(name) for row in some] for name in STATUS_COLUMNS}
            yield chunk_of(Writer(STATUS_COLUMNS, self.selected).lines(len(some), columns), stamp)


def _key_columns(account_id: str, stream: str) -> dict[str, Any]:
    return {"id": f"customers/{account_id}|{stream}", "customer_id": int(account_id), "stream": stream}


def _time_text(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()
