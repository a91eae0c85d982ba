"""Decide, when a stream has ended, how each account stands and whether the stream has failed."""

from collections.abc import Mapping, Sequence

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.problems import some_of
from source_google_ads.config.values import ALL_ACCOUNTS
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import Selection
from source_google_ads.engine.running.stream_run import lacking_account
from source_google_ads.engine.status.statuses import AccountStatus, statuses_of
from source_google_ads.google.api.errors import ApiError, stream_error
from source_google_ads.readers.empty_answers import with_doubts
from source_google_ads.state.positions import Cause, Cursor

# The causes that a retry may cure.
_TRANSIENT_CAUSES = (Cause.QUOTA, Cause.NOT_ASKED, Cause.FAULT, Cause.EMPTY_ANSWER)


def judge_stream(
    selection: Selection,
    connection: ConnectionState,
    deferred: Mapping[str, ApiError],
    now: int,
) -> ApiError | None:
    """Save each account's problem in its position, and return the error that fails the stream, if any.

    `deferred` has, by account id, the reason why the plan put off its read.
    """
    resource = selection.resource
    look_up_errors = connection.directory.errors_of(resource)
    _save_health(resource, connection, deferred, now)
    for account_id in look_up_errors.keys() - connection.directory.reached.keys():
        connection.policy.note_skipped(resource.name, account_id, look_up_errors[account_id])

    if selection.is_truncating and ALL_ACCOUNTS in look_up_errors:
        return lacking_account(resource.name, ALL_ACCOUNTS, look_up_errors[ALL_ACCOUNTS])
    if not selection.is_incremental:
        error = _incomplete_full_refresh(resource.name, connection, look_up_errors, now)
        if error:
            return error

    statuses = list(statuses_of(resource, connection, now))
    for status in statuses:
        if status.problem and status.problem.cause is Cause.LEFT:
            status.position.health.problem = status.problem
    failure = connection.policy.failure(resource.name, {status.account_id: status.problem for status in statuses})
    if not failure and selection.is_truncating:
        return _unfinished_refresh(statuses)
    return failure


def _save_health(resource: Resource, connection: ConnectionState, deferred: Mapping[str, ApiError], now: int) -> None:
    """Save in each account's position its problem, and the configured id that led to it: none, if it lost its label."""
    state = connection.streams[resource.name]
    for account in connection.accounts_of(resource):
        position = state.position(account.id)
        problem = connection.policy.problem(resource.name, account.id, deferred.get(account.id), now)
        position.health.problem = with_doubts(problem, _cursor_with_doubts(resource, connection, account.id))
        position.health.found_under = account.listed_by or account.id
    for account_id in state.positions.keys() - connection.directory.of_other_configs:
        if connection.directory.lacks_label(account_id):
            state.positions[account_id].health.found_under = ""


def _cursor_with_doubts(resource: Resource, connection: ConnectionState, account_id: str) -> Cursor:
    """A report's history takes no day that the report doubts, so it is behind for the report's doubts too."""
    cursor: Cursor = connection.streams[resource.name].position(account_id).cursor
    report = connection.streams.get(resource.history_of or "")
    if resource.kind is Kind.REPORT and report and account_id in report.positions and not cursor.doubts:
        cursor = report.positions[account_id].cursor
    return cursor


def _incomplete_full_refresh(
    stream: str, connection: ConnectionState, look_up_errors: Mapping[str, ApiError], now: int
) -> ApiError | None:
    """Give an error for the first account that a full refresh could not look up or had to skip, if there is one."""
    errors: dict[str, ApiError | None] = dict(look_up_errors)
    for account_id, position in connection.streams[stream].positions.items():
        if position.health.problem:
            errors[account_id] = connection.policy.reason_to_skip(stream, account_id, now)
    for account_id, error in errors.items():
        if error:
            return lacking_account(stream, account_id, error)
    return None


def _unfinished_refresh(statuses: Sequence[AccountStatus]) -> ApiError | None:
    """Give the error of a refresh that has accounts still to read, since success would replace the table with less."""
    unread = {}
    for status in statuses:
        if status.problem and status.problem.cause is not Cause.LEFT:
            unread[status.account_id] = status.problem
    if not unread:
        return None
    # Name first what no retry can cure.
    worst = min(unread.values(), key=lambda problem: (problem.cause in _TRANSIENT_CAUSES, problem.is_refusal))
    error = stream_error(
        f"The refresh of {statuses[0].stream} is not whole yet, so it fails rather than replace the table with less. "
        f"{len(unread):,} accounts are still to read ({some_of(list(unread))}). "
        f"{worst.message}"
    )
    error.is_transient = worst.cause in _TRANSIENT_CAUSES
    return error
