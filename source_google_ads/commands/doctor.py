"""One run of `doctor`: choose a few accounts, and try every stream in them for a recent week."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.check.accounts import check_accounts, count_clients
from source_google_ads.check.examination import Examination, estimated_cost, examine
from source_google_ads.check.public_report import public_report
from source_google_ads.check.spenders import by_spend
from source_google_ads.commands.opening import ConfigSource
from source_google_ads.common.days import Span, day_text
from source_google_ads.common.log import Log
from source_google_ads.common.problems import ConfigError
from source_google_ads.config import Config, values
from source_google_ads.config.file import load_config
from source_google_ads.config.form import Findings
from source_google_ads.engine.running.requests import Requests
from source_google_ads.engine.scheduling.forecast import forecast
from source_google_ads.google.accounts.account import ENABLED, Account
from source_google_ads.google.accounts.directory import Directory, LookUpLimits
from source_google_ads.google.api.errors import ApiError

# The most accounts in which the streams are tried.
_MOST_ACCOUNTS = 3
# The most operations for finding the accounts.
_MOST_OPERATIONS = 2_000
# The most accounts that are asked what they spent.
_MOST_RANKED = 500
# The most clients that are listed, apart from those that are not enabled.
_MOST_SHOWN = 20
# The week ends this many days ago. Spend still changes on the last 2 days, so two queries of it would not agree.
_DAYS_BACK = 3


@dataclass(frozen=True)
class DoctorResult:
    """What `doctor` found."""

    resources: Sequence[Resource]
    # One for each account that was tried.
    examinations: Sequence[Examination]
    # Why other accounts cannot be read, by their id and name.
    unreadable: Mapping[str, ApiError]
    operations: int
    forecast: str
    account_names: Sequence[str]

    @property
    def status(self) -> Literal["ok", "needs a look", "failed"]:
        """A run with problems has failed only if it read no row at all."""
        has_findings = any(any(examination.findings.values()) for examination in self.examinations)
        if not has_findings and not self.unreadable:
            return "ok"
        if any(examination.rows for examination in self.examinations):
            return "needs a look"
        return "failed"

    def public_report(self) -> str:
        """Give the findings as text that is safe to post."""
        return public_report(self.resources, self.examinations, self.account_names)


def doctor(source: ConfigSource, accounts: Sequence[str], say: Callable[[str], None], log: Log) -> DoctorResult:
    """Try the streams in the given accounts, or else in those that spend most. `say` is told each cost beforehand."""
    return _Doctor(load_config(source, log), say).run(_account_ids(accounts))


def _account_ids(texts: Sequence[str]) -> list[str]:
    """Read the values of `--account`, and report all their problems at once."""
    findings = Findings()
    ids: list[str] = []
    for text in texts:
        ids += findings.read("--account", values.account_ids, text) or []
    ids = list(dict.fromkeys(ids))
    if len(ids) > _MOST_ACCOUNTS:
        findings.problems.append(f"--account: give {_MOST_ACCOUNTS} accounts at most.")
    if findings.problems:
        raise ConfigError(*findings.problems)
    return ids


class _Doctor:
    """The steps of one run, which share a week, a directory of accounts and a count of operations."""

    def __init__(self, config: Config, say: Callable[[str], None]) -> None:
        self._config = config
        self._say = say
        self._now = int(time.time())
        self._api = Requests(config, _MOST_OPERATIONS)
        self._directory = Directory(config, {})
        last_day = datetime.fromtimestamp(self._now, UTC).toordinal() - _DAYS_BACK
        self._week = Span(last_day - 6, last_day)

    def run(self, chosen_ids: Sequence[str]) -> DoctorResult:
        self._look_up_accounts(chosen_ids)
        unreadable: dict[str, ApiError] = {}
        if chosen_ids:
            accounts = self._chosen_accounts(chosen_ids)
        else:
            accounts, unreadable = self._top_spenders()
        # History streams are left out: they only record the versions of their base stream's rows.
        every_resource = [*self._config.built_in.values(), *self._config.custom_queries]
        resources = [resource for resource in every_resource if not resource.history_of]
        examinations = self._examine(accounts, resources)
        return DoctorResult(
            resources=resources,
            examinations=examinations,
            unreadable=unreadable,
            operations=self._api.spent + sum(examination.operations for examination in examinations),
            forecast=self._forecast(),
            account_names=[account.name for account in self._directory.known.values()],
        )

    def _look_up_accounts(self, chosen_ids: Sequence[str]) -> None:
        """Fill the directory. If some accounts are chosen and no manager can lead to them, look up only those."""
        self._directory.find_all(self._api.look_up, self._now, 0)
        ids = self._directory.ids_for([])
        if chosen_ids and not self._config.include_client_accounts:
            ids = [account_id for account_id in ids if account_id in chosen_ids]
        self._directory.look_up(self._api.look_up, ids[:_MOST_RANKED], self._now, LookUpLimits())

    def _chosen_accounts(self, ids: Sequence[str]) -> list[Account]:
        """Find the clients that `--account` names, or raise an error that says why one cannot be tried."""
        accounts = [account for account in self._directory.accounts if account.id in ids and not account.is_manager]
        missing_ids = sorted(set(ids) - {account.id for account in accounts})
        if missing_ids:
            raise ConfigError(
                *(f"--account: {account_id} cannot be tried. {self._why_not(account_id)}" for account_id in missing_ids)
            )
        return accounts

    def _why_not(self, account_id: str) -> str:
        """Say why an id is not among the clients that can be tried."""
        if account_id in self._directory.errors:
            return str(self._directory.errors[account_id])
        for account in self._directory.listed:
            if account.id == account_id and account.is_inactive:
                return f"It is {account.standing}."
        return "It is a manager, or is not among the config's accounts."

    def _top_spenders(self) -> tuple[list[Account], dict[str, ApiError]]:
        """Rank and list the clients. Return those that spent most, and the errors of those that cannot be read."""
        problems = list(self._directory.problems(self._config.offered))
        if problems:
            raise ConfigError(*problems)
        clients = [account for account in self._directory.listed if not account.is_manager]
        errors = dict(self._directory.errors)
        for client in clients:
            if error := client.zone_error:
                errors[client.id] = error

        spends = self._ask_for_spend(clients, errors)
        self._list_clients(clients, spends)
        readable = []
        for client, spend in spends.items():
            if isinstance(spend, ApiError):
                errors[client.id] = spend
            else:
                readable.append(client)
        if not readable:
            raise self._no_client_error(errors)
        known = self._directory.known
        unreadable = {str(known.get(account_id, account_id)): error for account_id, error in errors.items()}
        return readable[:_MOST_ACCOUNTS], unreadable

    def _ask_for_spend(
        self, clients: Sequence[Account], errors: Mapping[str, ApiError]
    ) -> dict[Account, float | ApiError]:
        """Get the week's spend of the active clients that have no error yet, the largest first."""
        to_ask = [client for client in clients if not client.is_inactive and client.id not in errors][:_MOST_RANKED]
        if len(to_ask) > 1:
            self._say(
                f"Asking {len(to_ask)} of {len(clients)} accounts what they spent in a week, for an operation each."
            )
        return by_spend(self._api, to_ask, self._week)

    def _list_clients(self, clients: Sequence[Account], spends: Mapping[Account, float | ApiError]) -> None:
        """Show the status and spend of the largest clients, and of every client that is not enabled."""
        not_asked = [client for client in clients if client not in spends]
        for rank, client in enumerate([*spends, *not_asked]):
            if rank < _MOST_SHOWN or client.status != ENABLED:
                spend = spends.get(client)
                amount = f", {spend:,.2f} {client.currency}" if isinstance(spend, float) else ""
                self._say(f"  {client}: {client.standing}{amount}")

    def _no_client_error(self, errors: Mapping[str, ApiError]) -> ConfigError:
        """Run the connection test's check, since it says best what is wrong, and what the credentials reach."""
        findings = Findings()
        check_accounts(self._config, self._api, findings, self._now)
        causes = findings.problems or [*findings.warnings, *(str(error) for error in errors.values())]
        return ConfigError(*causes, "There is no client account to try.")

    def _examine(self, accounts: Sequence[Account], resources: Sequence[Resource]) -> list[Examination]:
        """Say what trying the streams costs, and try them in all the accounts at once."""
        # A stream that is the same in every account, or has its own customer_id, is tried only with the first account.
        per_account = [
            resource for resource in resources if not (resource.same_in_every_account or resource.customer_id)
        ]
        resources_by_account: dict[Account, Sequence[Resource]] = dict.fromkeys(accounts, per_account)
        resources_by_account[accounts[0]] = resources
        costs = {account: estimated_cost(resources_by_account[account], self._week) for account in accounts}
        total = sum(costs.values())
        self._say(
            f"Trying {len(resources)} streams for {day_text(self._week.first)} to {day_text(self._week.last)} in "
            f"{', '.join(map(str, accounts))}. That costs about {total} operations, and {2 * total} at most."
        )

        def examine_account(account: Account) -> Examination:
            most_operations = 2 * costs[account]
            return examine(self._config, resources_by_account[account], account, self._week, most_operations)

        with ThreadPoolExecutor() as pool:
            return list(pool.map(examine_account, accounts))

    def _forecast(self) -> str:
        """Forecast the config's syncs for all its clients, also those that were not looked up."""
        configured_ids = set(self._directory.ids_for([]))
        not_looked_up = configured_ids - self._directory.reached.keys() - self._directory.refusals.keys()
        client_count = count_clients(self._config, self._directory.accounts, not_looked_up)
        return str(forecast(self._config, self._config.offered, client_count, self._now))
