"""Judge each account by its rows in sync_status."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, TypedDict

from source_google_ads.catalog.resources import BUILT_IN, SYNC_STATUS
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.commands.overdue import is_in_future, is_overdue
from source_google_ads.common.redaction import redacted
from source_google_ads.warehouse.databases.interface import Database

# From the least to the most serious.
_STATUSES = ("ok", "deferred", "throttled", "refused")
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
    """Read the table, which may be as an earlier release left it."""
    selected = ["customer_id", "stream", "status", "message", "gaps" if "gaps" in stored_columns else "null"]
    for name in ("last_success_at", "synced_at", "due_at", "checked_at"):
        selected.append(database.epoch_micros(name) if name in stored_columns else "null")
    for account, stream, status, message, gaps, *times in database.rows(
        f"select {', '.join(selected)} from {database.table(SYNC_STATUS)} order by stream"
    ):
        last_success_at, synced_at, due_at, checked_at = (micros and int(micros) // 10**6 for micros in times)
        if not (due_at and checked_at):
            # An earlier release wrote the row, so it counts from when the stream was last known to be current.
            was_current = status == "ok" and not is_in_future(synced_at or 0, now)
            due_at = checked_at = (synced_at if was_current else last_success_at or synced_at) or 0
        yield StreamStatus(int(account), stream, status, message, gaps, last_success_at, due_at, checked_at)


def accounts_in(
    rows: Sequence[StreamStatus], names: Mapping[str, str], max_age: float, now: float
) -> list[AccountFreshness]:
    """List the accounts, those that need a look first."""
    by_account: defaultdict[int, list[StreamStatus]] = defaultdict(list)
    for row in rows:
        by_account[row.customer_id].append(row)
    accounts = [_account(own, names.get(str(account), ""), max_age, now) for account, own in by_account.items()]
    return sorted(
        accounts, key=lambda account: (account["status"] in ("ok", "deferred"), account["name"], account["customer_id"])
    )


def gaps_in(rows: Sequence[StreamStatus], names: Mapping[str, str]) -> list[Gap]:
    gaps = []
    for row in rows:
        name = names.get(str(row.customer_id), "")
        for days in row.gaps.split(",") if row.gaps else []:
            first, _, last = days.partition("/")
            gaps.append(Gap(customer_id=row.customer_id, name=name, stream=row.stream, first=first, last=last))
    return sorted(gaps, key=lambda gap: (gap["stream"], gap["first"], gap["customer_id"]))


def time_text(moment: int) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()


def _account(rows: Sequence[StreamStatus], name: str, max_age: float, now: float) -> AccountFreshness:
    worst = max(rows, key=lambda row: _STATUSES.index(row.status))
    overdue = [row for row in rows if is_overdue(row.due_at, row.checked_at, max_age, now)]
    fresh_at = _fresh_at(rows, now)
    return AccountFreshness(
        customer_id=worst.customer_id,
        name=name,
        status="stale" if overdue and worst.status in ("ok", "deferred") else worst.status,
        fresh_at=time_text(fresh_at) if fresh_at else None,
        age_seconds=max(0, int(now - fresh_at)) if fresh_at else None,
        streams=[row.stream for row in rows if row.status != "ok" or row in overdue],
        message=worst.message and redacted(worst.message),
        overdue=[
            Overdue(stream=row.stream, due_at=time_text(row.due_at), cause=_cause(row, max_age, now)) for row in overdue
        ],
    )


def _cause(row: StreamStatus, max_age: float, now: float) -> str:
    if is_in_future(row.checked_at, now):
        return _WRONG_CLOCK
    was_tried_since = row.checked_at >= row.due_at and row.checked_at >= now - max_age
    if not was_tried_since:
        return _NOT_RUN
    return redacted(row.message) if row.message else _NO_PROGRESS


def _fresh_at(rows: Sequence[StreamStatus], now: float) -> int | None:
    """An `ok` stream was current at its last sync even if it was not due, so a daily one does not age an account."""
    polled = [row for row in rows if row.stream not in BUILT_IN or BUILT_IN[row.stream].kind is not Kind.REREAD]
    times = [row.checked_at if row.status == "ok" else row.last_success_at or 0 for row in rows]
    if newest_poll := max((row.last_success_at or 0 for row in polled), default=0):
        times.append(newest_poll)
    return None if is_in_future(max(times), now) else min(times) or None
