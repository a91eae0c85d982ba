"""Test a sample of the accounts. If an id is refused, list the accounts that the credentials can reach."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from source_google_ads.common.problems import some_of
from source_google_ads.config import Config
from source_google_ads.config.form import Findings
from source_google_ads.engine.running.jobs import LOOK_UP
from source_google_ads.engine.running.requests import Requests
from source_google_ads.google.accounts.account import SUSPENDED, Account, fetch_account
from source_google_ads.google.accounts.directory import Directory, LookUpLimits
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import RULES, Action, ApiError

MOST_ACCOUNTS = 10
_MOST_LISTED = 30
_INACTIVE = RULES["CUSTOMER_NOT_ENABLED"]


class Sample(NamedTuple):
    """The accounts that the test read, all those that it found, and the ids that it did not look up."""

    readable: list[Account]
    known: list[Account]
    unsampled_ids: list[str]
    # The clients that are cancelled or closed.
    inactive: list[Account]

    def notes(self) -> list[str]:
        said = [f"{account} is {account.standing}" for account in self.inactive]
        return [f"Listed in customer, and not read otherwise: {some_of(said, 200)}."] * bool(said)

    def count_in(self, config: Config) -> int:
        return count_clients(config, self.known, self.unsampled_ids)


def count_clients(config: Config, known: Iterable[Account], unknown_ids: Iterable[str]) -> int:
    """Count the client accounts that a connection will read. An id that was not looked up counts as one."""
    ids = {*(account.id for account in known if not account.is_manager), *unknown_ids}
    return sum(map(config.shard.holds, ids))


def check_accounts(config: Config, api: Requests, findings: Findings, now: int) -> Sample:
    directory = Directory(config, {})
    directory.find_all(api.look_up, now, 0)
    ids = sorted(directory.ids_for([]), key=lambda each: not config.shard.holds(each))
    # Keep half of the sample for the managers' clients.
    roots = ids[: MOST_ACCOUNTS // 2 if config.include_client_accounts else MOST_ACCOUNTS]
    directory.look_up(api.look_up, roots, now, LookUpLimits())
    findings.warnings += directory.warnings()
    if roots == ids:
        findings.problems += directory.problems(config.offered)

    errors = dict(directory.errors)
    readable = [account for account in directory.accounts if account.id in directory.listings]
    clients = [account for account in directory.accounts if not (account.is_manager or account in readable)]
    clients.sort(key=lambda account: (not config.shard.holds(account.id), account.status == SUSPENDED))
    tried = clients[: MOST_ACCOUNTS - len(roots)]
    for account_id, found in api.look_up(dict.fromkeys(tried, fetch_account)).items():
        if isinstance(found, ApiError):
            errors[account_id] = found
        else:
            readable.append(found)
    errors |= {account.id: error for account in readable if (error := account.zone_error)}
    readable = [account for account in readable if not account.zone_error]

    has_client = any(not account.is_manager for account in readable)
    untried = len(ids) - len(roots) + len(clients) - len(tried)
    if errors and not has_client:
        _raise_if_inconclusive(errors)
    # Inactive accounts at the start of a long list do not fail the test, since the untried ones may work.
    passes = has_client or (untried and all(error.rule is _INACTIVE for error in errors.values()))
    report = findings.warnings if passes else findings.problems
    report += [f"Account {account_id} cannot be read. {error}" for account_id, error in errors.items()]
    if any(error.rule.action is Action.SKIP and error.rule is not _INACTIVE for error in errors.values()):
        with suppress(ApiError):
            report.append(_reachable(api, readable, MOST_ACCOUNTS - len(roots) - len(tried)))
    inactive = [account for account in directory.listed if account.is_inactive]
    return Sample(readable, directory.accounts, ids[len(roots) :], inactive)


def _raise_if_inconclusive(errors: Mapping[str, ApiError]) -> None:
    """Raise if it was an outage or quota, not the accounts, that kept them from being read."""
    for error in sorted(errors.values(), key=lambda error: error.postpones):
        if error.rule.action is not Action.SKIP:
            raise error


def _reachable(api: Requests, readable: list[Account], most_look_ups: int) -> str:
    ids = api.call(LOOK_UP, Client.accessible_accounts)
    if not ids:
        return "The credentials are a user of no Google Ads account. Add them under Admin > Access and security."
    named = {account.id: account for account in readable}
    for account_id in [each for each in ids if each not in named][:most_look_ups]:
        with suppress(ApiError):
            named[account_id] = api.call("the accounts that can be reached", fetch_account, Account(account_id))
    shown = [
        f"{'manager ' if named[each].is_manager else ''}{named[each]}" if each in named else each
        for each in sorted(ids, key=lambda each: each not in named)[:_MOST_LISTED]
    ]
    more = f" and {len(ids) - len(shown):,} more" if len(ids) > len(shown) else ""
    return (
        f"The credentials directly reach {', '.join(shown)}{more}. For a client of a manager among these, set "
        "login_customer_id to that manager."
    )
