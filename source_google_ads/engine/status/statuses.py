"""sync_status: the status of each account in each selected stream."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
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
from source_google_ads.state.positions import Cause, Cursor, DailyCursor, Position, Problem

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
    positions = connection.streams[resource.name].positions
    problems = _problems_of_accounts_read(resource, connection, now)
    failed_look_ups = _failed_look_ups(resource, connection.directory)
    for manager_id in _managers_with_outdated_lists(resource, connection, now):
        if not problems.get(manager_id):
            message = "Its clients could not be listed for over a day, so one that joined or left since is missed."
            problems[manager_id] = Problem(Cause.FAULT, message)
    problems.update(_departures(resource, connection, has_look_up_failed=bool(failed_look_ups)))
    failed_look_ups.pop(ALL_ACCOUNTS, None)  # it is no account, so it has no row
    problems.update(failed_look_ups)
    for account_id, problem in problems.items():
        if connection.is_chosen(account_id):
            yield AccountStatus(account_id, resource.name, problem, positions.get(account_id, Position(Cursor())))


def _problems_of_accounts_read(resource: Resource, connection: ConnectionState, now: int) -> dict[str, Problem | None]:
    """Give the problem of each account that a stream reads, or None for one that is well."""
    positions = connection.streams[resource.name].positions
    problems = {}
    for account in connection.accounts_of(resource):
        if account.is_inactive and resource.has_every_client:
            continue
        position = positions.get(account.id, Position(Cursor()))
        problem = position.health.problem
        # An account-wide error from another stream applies here too, unless this stream has just read the account.
        if position.cursor.polled_at != now and not resource.same_in_every_account:
            problem = connection.policy.account_problem(account.id) or problem
        problems[account.id] = problem
    return problems


def _failed_look_ups(resource: Resource, directory: Directory) -> dict[str, Problem]:
    """Give the problem of each configured id whose look-up failed, and that was not reached in another way."""
    problems = {}
    for account_id, error in directory.errors_of(resource).items():
        if account_id not in directory.reached:
            cause = Cause.ACCOUNT_REFUSED if error.refuses_account else cause_of(error)
            problems[account_id] = Problem(cause, error.brief)
    return problems


def _managers_with_outdated_lists(resource: Resource, connection: ConnectionState, now: int) -> Iterable[str]:
    """List the managers whose list of clients is outdated, if this is a stream in which to say so.

    That is one where a manager has a row anyway, if there is any, so that it is not said in every stream.
    """
    has_stream_with_managers = any(stream.includes_managers for stream in connection.incremental.values())
    if has_stream_with_managers and not resource.includes_managers:
        return []
    return connection.directory.outdated_lists(now)


def _departures(resource: Resource, connection: ConnectionState, has_look_up_failed: bool) -> dict[str, Problem]:
    """Give a problem for each account that a stream has synced, and that has left or is hidden by a failed look-up."""
    directory = connection.directory
    known_accounts = directory.known
    problems = {}
    for account_id, position in connection.streams[resource.name].positions.items():
        if not has_left(resource, directory, account_id, position):
            continue
        account = known_accounts.get(account_id, Account(account_id))
        if has_look_up_failed and account_id not in directory.reached:
            message = f"Account {account} is not read, since a look-up that may lead to it has failed. Its rows stay."
        else:
            message = account.departure
        problems[account_id] = Problem(Cause.LEFT, message)
    return problems


def has_left(resource: Resource, directory: Directory, account_id: str, position: Position[Any]) -> bool:
    """Tell whether a stream has synced an account that is now cancelled, closed or unlinked, and not excluded."""
    is_of_each_account = not (resource.customer_id or resource.same_in_every_account)
    was_synced = bool(position.cursor.polled_at)
    return is_of_each_account and was_synced and directory.has_left(account_id, position.health.found_under)


def is_every_account_refused(
    statuses: Sequence[AccountStatus], directory: Directory, has_all_streams: bool = True
) -> bool:
    """Tell whether each account is refused, whole or in every stream. Managers count only if there are no clients."""
    managers = {account.id for account in directory.accounts if account.is_manager}
    has_clients = len(managers) < len(directory.accounts)
    # By account id: the causes of its problems, with None for a stream in which it is well.
    causes: defaultdict[str, set[Cause | None]] = defaultdict(set)
    for status in statuses:
        if has_clients and status.account_id in managers:
            continue
        cause = status.problem.cause if status.problem else None
        if cause is not Cause.LEFT:
            causes[status.account_id].add(cause)
    return bool(causes) and all(_is_refused(account_causes, has_all_streams) for account_causes in causes.values())


def _is_refused(causes: set[Cause | None], has_all_streams: bool) -> bool:
    """Tell from its causes in the streams whether an account is refused whole, or in every one of them."""
    return Cause.ACCOUNT_REFUSED in causes or (has_all_streams and causes == {Cause.STREAM_REFUSED})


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
        """Write the deletions of rows. Each says "ok", since a destination may keep it as a row that alerts see."""
        rows = [_key_columns(account_id, stream) | {"status": "ok"} for account_id, stream in keys]
        return self._chunks(rows, is_deleted=True)

    def _row(self, status: AccountStatus) -> dict[str, Any]:
        cursor = status.position.cursor
        return {
            **_key_columns(status.account_id, status.stream),
            "status": status.problem.status if status.problem else "ok",
            "message": status.problem.message if status.problem else None,
            "last_success_at": _time_text(cursor.polled_at) if cursor.polled_at else None,
            "synced_through": day_text(cursor.through) if cursor.through else None,
            "synced_from": _synced_from(cursor),
            "due_at": _time_text(self.due_at(status)),
            "checked_at": _time_text(self.now),
            "gaps": _gaps_text(cursor),
        }

    def _chunks(self, rows: Sequence[Mapping[str, Any]], is_deleted: bool) -> Iterator[Chunk]:
        stamps = Stamps(None, self.selected, self.synced_at)
        stamp = stamps(deleted=is_deleted)
        for start in range(0, len(rows), _ROWS_A_CHUNK):
            batch = rows[start : start + _ROWS_A_CHUNK]
            columns = {name: [row.get(name) for row in batch] for name in STATUS_COLUMNS}
            yield chunk_of(Writer(STATUS_COLUMNS, self.selected).lines(len(batch), columns), stamp)


def _synced_from(cursor: Cursor) -> str | None:
    """Give the first day of the newest unbroken span of settled days, in a stream that has days."""
    if isinstance(cursor, DailyCursor) and cursor.settled:
        return day_text(cursor.settled[-1].first)
    return None


def _gaps_text(cursor: Cursor) -> str | None:
    """List the days that were never read and that Google no longer keeps, each span as first/last."""
    if isinstance(cursor, DailyCursor) and cursor.gaps:
        return ",".join(f"{day_text(gap.first)}/{day_text(gap.last)}" for gap in cursor.gaps)
    return None


def _key_columns(account_id: str, stream: str) -> dict[str, Any]:
    return {"id": f"customers/{account_id}|{stream}", "customer_id": int(account_id), "stream": stream}


def _time_text(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()
