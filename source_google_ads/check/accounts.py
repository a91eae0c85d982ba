"""Test a sample of the accounts. If an id is refused, list the accounts that the credentials can reach."""

from collections.abc import Iterable, Mapping, Sequence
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
        """Give a line for the summary on the inactive clients, if there are any."""
        if not self.inactive:
            return []
        standings = [f"{account} is {account.standing}" for account in self.inactive]
        return [f"Listed in customer, and not read otherwise: {some_of(standings, 200)}."]

    def count_in(self, config: Config) -> int:
        """Count the clients that the config's shard will read."""
        return count_clients(config, self.known, self.unsampled_ids)


def count_clients(config: Config, known: Iterable[Account], unknown_ids: Iterable[str]) -> int:
    """Count the client accounts that a connection will read. An id that was not looked up counts as one."""
    ids = {account.id for account in known if not account.is_manager} | set(unknown_ids)
    return len([account_id for account_id in ids if config.shard.holds(account_id)])


def check_accounts(config: Config, api: Requests, findings: Findings, now: int) -> Sample:
    """Read up to `MOST_ACCOUNTS` accounts, first configured ids and then their clients, and note what fails."""
    directory = Directory(config, {})
    directory.find_all(api.look_up, now, 0)
    sampled_ids, unsampled_ids = _sample_ids(config, directory)
    directory.look_up(api.look_up, sampled_ids, now, LookUpLimits())
    findings.warnings += directory.warnings()
    if not unsampled_ids:
        findings.problems += directory.problems(config.offered)

    looked_up = [account for account in directory.accounts if account.id in directory.listings]
    clients = [account for account in directory.accounts if not account.is_manager and account not in looked_up]
    # This shard's clients go first, and among them those that are not suspended.
    clients.sort(key=lambda account: (not config.shard.holds(account.id), account.status == SUSPENDED))
    sampled_clients = clients[: MOST_ACCOUNTS - len(sampled_ids)]
    readable, client_errors = _readable_accounts(api, looked_up, sampled_clients)
    _note_errors(
        {**directory.errors, **client_errors},
        readable,
        api,
        findings,
        has_untried=bool(unsampled_ids) or len(sampled_clients) < len(clients),
        look_ups_left=MOST_ACCOUNTS - len(sampled_ids) - len(sampled_clients),
    )
    inactive = [account for account in directory.listed if account.is_inactive]
    return Sample(readable=readable, known=directory.accounts, unsampled_ids=unsampled_ids, inactive=inactive)


def _sample_ids(config: Config, directory: Directory) -> tuple[list[str], list[str]]:
    """Split the configured ids into those to look up, this shard's first, and the rest."""
    ids = sorted(directory.ids_for([]), key=lambda account_id: not config.shard.holds(account_id))
    # Keep half of the sample for the managers' clients.
    size = MOST_ACCOUNTS // 2 if config.include_client_accounts else MOST_ACCOUNTS
    return ids[:size], ids[size:]


def _readable_accounts(
    api: Requests, looked_up: Sequence[Account], clients: Sequence[Account]
) -> tuple[list[Account], dict[str, ApiError]]:
    """Look up `clients` too. Give all accounts that answered and have a usable time zone, and the others' errors."""
    answered = list(looked_up)
    errors = {}
    for account_id, answer in api.look_up(dict.fromkeys(clients, fetch_account)).items():
        if isinstance(answer, ApiError):
            errors[account_id] = answer
        else:
            answered.append(answer)
    readable = []
    for account in answered:
        if account.zone_error:
            errors[account.id] = account.zone_error
        else:
            readable.append(account)
    return readable, errors


def _note_errors(
    errors: Mapping[str, ApiError],
    readable: Sequence[Account],
    api: Requests,
    findings: Findings,
    has_untried: bool,
    look_ups_left: int,
) -> None:
    """Note the accounts that cannot be read: as warnings if some client can be read, and otherwise as problems."""
    has_client = any(not account.is_manager for account in readable)
    if not has_client:
        _raise_if_inconclusive(errors)
    messages = [f"Account {account_id} cannot be read. {error}" for account_id, error in errors.items()]
    other_than_inactive = [error for error in errors.values() if error.rule is not _INACTIVE]
    if any(error.rule.action is Action.SKIP for error in other_than_inactive):
        with suppress(ApiError):
            messages.append(_reachable_accounts_line(api, readable, look_ups_left))
    # Inactive accounts at the start of a long list do not fail the test, since the untried ones may work.
    if has_client or (has_untried and not other_than_inactive):
        findings.warnings += messages
    else:
        findings.problems += messages


def _raise_if_inconclusive(errors: Mapping[str, ApiError]) -> None:
    """Raise if it was an outage or quota, not the accounts, that kept them from being read. An outage goes first."""
    for error in sorted(errors.values(), key=lambda error: error.postpones):
        if error.rule.action is not Action.SKIP:
            raise error


def _reachable_accounts_line(api: Requests, readable: Sequence[Account], most_look_ups: int) -> str:
    """Say which accounts the credentials reach directly, with as many of their names as can be looked up."""
    ids = api.call(LOOK_UP, Client.accessible_accounts)
    if not ids:
        return "The credentials are a user of no Google Ads account. Add them under Admin > Access and security."
    named = {account.id: account for account in readable}
    unnamed_ids = [account_id for account_id in ids if account_id not in named]
    for account_id in unnamed_ids[:most_look_ups]:
        with suppress(ApiError):
            named[account_id] = api.call("the accounts that can be reached", fetch_account, Account(account_id))
    named_first = sorted(ids, key=lambda account_id: account_id not in named)
    shown = []
    for account_id in named_first[:_MOST_LISTED]:
        if account_id not in named:
            shown.append(account_id)
        elif named[account_id].is_manager:
            shown.append(f"manager {named[account_id]}")
        else:
            shown.append(str(named[account_id]))
    more = f" and {len(ids) - len(shown):,} more" if len(ids) > len(shown) else ""
    return (
        f"The credentials directly reach {', '.join(shown)}{more}. For a client of a manager among these, set "
        "login_customer_id to that manager."
    )
