"""Group the accounts that are behind by what holds them up, so that each fault is said once."""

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


class BehindAccount(NamedTuple):
    """An account, the streams in which one fault holds it up, and that fault's message for it."""

    account: Account
    streams: list[str]
    message: str


class SharedProblem(NamedTuple):
    """One fault, and every account that it keeps from being up to date."""

    problem: Problem
    accounts: list[BehindAccount]

    def __str__(self) -> str:
        problem, names = self.problem, [str(each.account) for each in self.accounts]
        streams = some_of(sorted({stream for each in self.accounts for stream in each.streams}), 3)
        message = without_ids(self.accounts[0].message) if names[1:] else self.accounts[0].message
        if problem.cause is Cause.LEFT:  # its message has the account's name
            return message
        if not problem.is_refusal:
            who = f"{len(names):,} accounts are" if names[1:] else "1 account is"
            return f"{who} {problem.status} in {streams}: {some_of(names)}. {message}"
        if problem.cause is Cause.METRIC_DENIED:
            return f"{streams} is paused for {some_of(names)}; the other streams go on. {message}"
        who = f"Accounts {', '.join(names)} are" if names[1:] else f"Account {names[0]} is"
        where = "" if problem.cause is Cause.ACCOUNT_REFUSED else f" in {streams}"
        return f"{who} skipped{where}, and no synced row is lost. {message}"


def shared_problems_of(
    statuses: Sequence[AccountStatus],
    connection: ConnectionState,
    failed_streams: Collection[str] = (),
    error: str | None = None,
) -> list[SharedProblem]:
    """Leave out the faults that a failure tells of: those in `failed_streams`, and those that `error` quotes."""
    found: dict[tuple[Cause, str], tuple[Problem, dict[str, BehindAccount]]] = {}
    said, frees_up_at = without_ids(error or ""), connection.budget.frees_up_at
    known = connection.directory.known
    outlook = cache(lambda: first_load_outlook(statuses, connection))
    for status in statuses:
        account_id, stream, problem = status.account_id, status.stream, status.problem
        if not problem:
            continue
        fault = without_ids(message := problem.message)
        if problem.cause in (Cause.FAULT, Cause.NOT_ASKED) and (stream in failed_streams or fault in said):
            continue
        if frees_up_at and _BUDGET_ADVICE in message:
            wait = outlook() or f"Spent operations count until {utc_text(frees_up_at)} and later."
            message = message.replace(_BUDGET_ADVICE, f"{wait} {_BUDGET_ADVICE}")
        _, accounts = found.setdefault((problem.cause, fault), (problem, {}))
        account = known.get(account_id, Account(account_id))
        accounts.setdefault(account_id, BehindAccount(account, [], message)).streams.append(stream)
    return [
        SharedProblem(problem, [accounts[each] for each in sorted(accounts)]) for problem, accounts in found.values()
    ]
