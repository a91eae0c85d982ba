"""Group the accounts that are behind by their problem, so that each problem is reported once."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from source_google_ads.common.problems import some_of
from source_google_ads.common.schedule import utc_text
from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.status.outlook import first_load_outlook
from source_google_ads.engine.status.statuses import AccountStatus
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import RULES, without_ids
from source_google_ads.state.positions import Cause, Problem

_BUDGET_ADVICE = RULES["BUDGET_SPENT"].advice
# A problem's cause, and its message without ids.
_ProblemKey = tuple[Cause, str]


class BehindAccount(NamedTuple):
    """An account, the streams in which one problem keeps it behind, and that problem's message for it."""

    account: Account
    streams: list[str]
    message: str


class SharedProblem(NamedTuple):
    """One problem, and every account that it keeps from being up to date."""

    problem: Problem
    accounts: list[BehindAccount]

    def __str__(self) -> str:
        """Say in one line which accounts are behind, in which streams, and why."""
        names = [str(behind.account) for behind in self.accounts]
        are_several = len(names) > 1
        streams = some_of(sorted({stream for behind in self.accounts for stream in behind.streams}), 3)
        message = self.accounts[0].message
        if are_several:
            message = without_ids(message)
        if self.problem.cause is Cause.LEFT:  # its message has the account's name
            return message
        if not self.problem.is_refusal:
            who = f"{len(names):,} accounts are" if are_several else "1 account is"
            return f"{who} {self.problem.status} in {streams}: {some_of(names)}. {message}"
        if self.problem.cause is Cause.METRIC_DENIED:
            return f"{streams} is paused for {some_of(names)}; the other streams go on. {message}"
        who = f"Accounts {', '.join(names)} are" if are_several else f"Account {names[0]} is"
        where = "" if self.problem.cause is Cause.ACCOUNT_REFUSED else f" in {streams}"
        return f"{who} skipped{where}, and no synced row is lost. {message}"


def shared_problems_of(
    statuses: Sequence[AccountStatus],
    connection: ConnectionState,
    failed_streams: Collection[str] = (),
    error: str | None = None,
) -> list[SharedProblem]:
    """Group the statuses whose problems have one cause and, but for the ids in it, one message.

    Leave out the faults that a failure tells of already: those in `failed_streams`, and those that `error` quotes.
    """
    error_text = without_ids(error or "")
    known_accounts = connection.directory.known

    @cache  # it simulates the syncs to come, so it is made only if needed, and once
    def budget_wait() -> str | None:
        frees_up_at = connection.budget.frees_up_at
        if not frees_up_at:
            return None
        outlook = first_load_outlook(statuses, connection)
        return outlook or f"Spent operations count until {utc_text(frees_up_at)} and later."

    problems: dict[_ProblemKey, Problem] = {}
    accounts: defaultdict[_ProblemKey, dict[str, BehindAccount]] = defaultdict(dict)
    for status in statuses:
        problem = status.problem
        if not problem:
            continue
        general_message = without_ids(problem.message)
        is_told_already = status.stream in failed_streams or general_message in error_text
        if is_told_already and problem.cause in (Cause.FAULT, Cause.NOT_ASKED):
            continue
        message = problem.message
        if _BUDGET_ADVICE in message and budget_wait():
            message = message.replace(_BUDGET_ADVICE, f"{budget_wait()} {_BUDGET_ADVICE}")
        key = (problem.cause, general_message)
        problems.setdefault(key, problem)
        account = known_accounts.get(status.account_id, Account(status.account_id))
        behind = accounts[key].setdefault(status.account_id, BehindAccount(account, streams=[], message=message))
        behind.streams.append(status.stream)
    return [
        SharedProblem(problem, [accounts[key][account_id] for account_id in sorted(accounts[key])])
        for key, problem in problems.items()
    ]
