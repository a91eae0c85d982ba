"""Judge each account by its rows in sync_status."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypedDict

from source_google_ads.catalog.resources import BUILT_IN, SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.commands.status.overdue import is_in_future, is_overdue
from source_google_ads.common.redaction import redacted
from source_google_ads.warehouse.databases.interface import Database

# From the least to the most serious.
_STATUSES = ("ok", "deferred", "throttled", "refused")
# The statuses that are no fault: a deferred stream only waits for the budget.
_FAULTLESS = ("ok", "deferred")
_NOT_RUN = (
    "No sync has tried since. Check that sync is still being run. If no config reads an account any more, delete its "
    "rows from sync_status."
)
_WRONG_CLOCK = "The last sync's time is in the future, so it proves nothing. Check both machines' clocks, and run sync."
_NO_PROGRESS = "Syncs go on, but its backfill or weekly read makes no progress."


class Overdue(TypedDict):
    """A stream whose read is overdue in an account, and why."""

    stream: str
    due_at: str
    cause: str


class AccountFreshness(TypedDict):
    """How one account stands."""

    customer_id: int
    name: str
    # That of its worst stream in sync_status, or `stale` if all that is wrong is that something is overdue.
    status: str
    # The time at which all its streams were last known to be up to date; None if there is no such time.
    fresh_at: str | None
    age_seconds: int | None
    # The streams that are overdue or not `ok`, and why the worst is not.
    streams: list[str]
    message: str | None
    overdue: list[Overdue]


class Gap(TypedDict):
    """Days of a stream that were never read, and that Google no longer keeps."""

    customer_id: int
    name: str
    stream: str
    first: str
    last: str


class StreamStatus(NamedTuple):
    """A row of sync_status, with its times in epoch seconds."""

    customer_id: int
    stream: str
    status: str
    message: str | None
    gaps: str | None
    last_success_at: int | None
    due_at: int
    checked_at: int


def read_statuses(database: Database, stored_columns: Collection[str], now: float) -> Iterator[StreamStatus]:
    """Read sync_status, which may lack the columns that an earlier release did not have."""
    selected = ["customer_id", "stream", "status", "message", "gaps" if "gaps" in stored_columns else "null"]
    for name in ("last_success_at", "synced_at", "due_at", "checked_at"):
        selected.append(database.epoch_micros(name) if name in stored_columns else "null")
    query = f"select {', '.join(selected)} from {database.table(SYNC_STATUS)} order by stream"
    for customer_id, stream, status, message, gaps, *times in database.rows(query):
        last_success_at, synced_at, due_at, checked_at = [_epoch_seconds(micros) for micros in times]
        if not due_at or not checked_at:
            # An earlier release wrote the row, so it counts from when the stream was last known to be current.
            due_at = _last_known_current(status, last_success_at, synced_at or 0, now)
            checked_at = due_at
        yield StreamStatus(
            customer_id=int(customer_id),
            stream=stream,
            status=status,
            message=message,
            gaps=gaps,
            last_success_at=last_success_at,
            due_at=due_at,
            checked_at=checked_at,
        )


def _epoch_seconds(micros: Any) -> int | None:
    return None if micros is None else int(micros) // 10**6


def _last_known_current(status: str, last_success_at: int | None, synced_at: int, now: float) -> int:
    """An `ok` stream was current when its row was synced. For any other, take its last success if it has had one."""
    if status == "ok" and not is_in_future(synced_at, now):
        return synced_at
    return last_success_at or synced_at


def accounts_in(
    rows: Sequence[StreamStatus], names: Mapping[str, str], max_age: float, now: float
) -> list[AccountFreshness]:
    """Judge the accounts, and list those that need a look first. `names` has their names by id."""
    rows_by_account: defaultdict[int, list[StreamStatus]] = defaultdict(list)
    for row in rows:
        rows_by_account[row.customer_id].append(row)
    accounts = [
        _judge_account(account_rows, names.get(str(customer_id), ""), max_age, now)
        for customer_id, account_rows in rows_by_account.items()
    ]
    accounts.sort(key=lambda account: (account["status"] in _FAULTLESS, account["name"], account["customer_id"]))
    return accounts


def gaps_in(rows: Sequence[StreamStatus], names: Mapping[str, str]) -> list[Gap]:
    """List the permanent gaps, which a row holds as `first/last,first/last`."""
    gaps = []
    for row in rows:
        if not row.gaps:
            continue
        name = names.get(str(row.customer_id), "")
        for span in row.gaps.split(","):
            first, _, last = span.partition("/")
            gaps.append(Gap(customer_id=row.customer_id, name=name, stream=row.stream, first=first, last=last))
    return sorted(gaps, key=lambda gap: (gap["stream"], gap["first"], gap["customer_id"]))


def iso_time(epoch_seconds: int) -> str:
    return datetime.fromtimestamp(epoch_seconds, UTC).isoformat()


def _judge_account(rows: Sequence[StreamStatus], name: str, max_age: float, now: float) -> AccountFreshness:
    """Sum up one account's rows, of which there is one for each stream."""
    worst = max(rows, key=lambda row: _STATUSES.index(row.status))
    overdue = _overdue_streams(rows, max_age, now)
    overdue_names = {entry["stream"] for entry in overdue}
    fresh_at = _fresh_at(rows, now)
    return AccountFreshness(
        customer_id=worst.customer_id,
        name=name,
        status="stale" if overdue and worst.status in _FAULTLESS else worst.status,
        fresh_at=iso_time(fresh_at) if fresh_at else None,
        age_seconds=max(0, int(now - fresh_at)) if fresh_at else None,
        streams=[row.stream for row in rows if row.status != "ok" or row.stream in overdue_names],
        message=None if worst.message is None else redacted(worst.message),
        overdue=overdue,
    )


def _overdue_streams(rows: Sequence[StreamStatus], max_age: float, now: float) -> list[Overdue]:
    return [
        Overdue(stream=row.stream, due_at=iso_time(row.due_at), cause=_why_overdue(row, max_age, now))
        for row in rows
        if is_overdue(row.due_at, row.checked_at, max_age, now)
    ]


def _why_overdue(row: StreamStatus, max_age: float, now: float) -> str:
    """Blame a wrong clock, syncs that no longer run, the stream's own fault, or else a lack of progress."""
    if is_in_future(row.checked_at, now):
        return _WRONG_CLOCK
    was_tried_since = row.checked_at >= row.due_at and row.checked_at >= now - max_age
    if not was_tried_since:
        return _NOT_RUN
    return redacted(row.message) if row.message else _NO_PROGRESS


def _fresh_at(rows: Sequence[StreamStatus], now: float) -> int | None:
    """Find the last time at which all of an account's streams were known to be up to date, if there is one."""
    # An `ok` stream was current at its last sync even if it was not due, so a daily one does not age an account.
    times = []
    for row in rows:
        if row.status == "ok":
            times.append(row.checked_at)
        else:
            times.append(row.last_success_at or 0)
    # But the account is no fresher than its newest poll.
    newest_poll = max((row.last_success_at or 0 for row in rows if not _is_reread(row.stream)), default=0)
    if newest_poll:
        times.append(newest_poll)
    if is_in_future(max(times), now):
        return None
    return min(times) or None


def _is_reread(stream: str) -> bool:
    return stream in BUILT_IN and BUILT_IN[stream].kind is Kind.REREAD
