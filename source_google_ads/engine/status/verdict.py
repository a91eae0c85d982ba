"""Decide, when a stream has ended, how each account stands and whether the stream has failed."""

from collections.abc import Mapping, Sequence

from source_google_ads.common.problems import some_of
from source_google_ads.config.values import ALL_ACCOUNTS
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import Selection
from source_google_ads.engine.running.stream_run import lacking_account
from source_google_ads.engine.status.statuses import AccountStatus, statuses_of
from source_google_ads.google.api.errors import ApiError, stream_error
from source_google_ads.readers.empty_answers import with_doubts
from source_google_ads.state.positions import Cause

_PASSING = (Cause.QUOTA, Cause.NOT_ASKED, Cause.FAULT, Cause.EMPTY_ANSWER)


def judge_stream(
    selection: Selection,
    connection: ConnectionState,
    deferred: Mapping[str, ApiError],
    now: int,
) -> ApiError | None:
    """Save each account's problem in its position, and return the error that fails the stream, if any."""
    resource, policy, directory = selection.resource, connection.policy, connection.directory
    name, state, unknown = resource.name, connection.streams[resource.name], directory.errors_of(resource)
    for account in connection.accounts_of(resource):
        position = state.position(account.id)
        health = position.health
        health.problem = with_doubts(policy.problem(name, account.id, deferred.get(account.id), now), position.cursor)
        health.found_under = account.listed_by or account.id
    for account_id in filter(directory.lacks_label, state.positions.keys() - directory.of_other_configs):
        state.positions[account_id].health.found_under = ""
    for root in unknown.keys() - directory.reached.keys():
        policy.note_skipped(name, root, unknown[root])
    if selection.is_truncating and ALL_ACCOUNTS in unknown:
        return lacking_account(name, ALL_ACCOUNTS, unknown[ALL_ACCOUNTS])
    if not selection.is_incremental:
        missed = [each for each, position in state.positions.items() if position.health.problem]
        for account_id, error in (unknown | {each: policy.reason_to_skip(name, each, now) for each in missed}).items():
            if error:
                return lacking_account(name, account_id, error)
    statuses = list(statuses_of(resource, connection, now))
    for _, _, problem, position in statuses:
        if problem and problem.cause is Cause.LEFT:
            position.health.problem = problem
    failure = policy.failure(name, {each.account_id: each.problem for each in statuses})
    return failure or (_unfinished_refresh(statuses) if selection.is_truncating else None)


def _unfinished_refresh(statuses: Sequence[AccountStatus]) -> ApiError | None:
    unread = {
        each.account_id: each.problem for each in statuses if each.problem and each.problem.cause is not Cause.LEFT
    }
    if not unread:
        return None
    # Name first what no retry can cure.
    problem = min(unread.values(), key=lambda each: (each.cause in _PASSING, each.is_refusal))
    error = stream_error(
        f"The refresh of {statuses[0].stream} is not whole yet, so it fails rather than replace the table with less. "
        f"{len(unread):,} accounts are still to read ({some_of(list(unread))}). "
        f"{problem.message}"
    )
    error.is_transient = problem.cause in _PASSING
    return error
