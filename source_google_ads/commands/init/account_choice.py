"""List the accounts that credentials reach, and turn a choice among them into options."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from source_google_ads.common.problems import ConfigError, some_of
from source_google_ads.config import Config, values
from source_google_ads.engine.running.jobs import LOOK_UP
from source_google_ads.engine.running.requests import Requests
from source_google_ads.google.accounts.account import Account, fetch_account, fetch_clients
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError

_MOST_OPERATIONS = 2_000


class AccountChoice:
    """The accounts of which the credentials are a user, each with its clients."""

    def __init__(self, config: Config, preferred_login: str | None) -> None:
        # What the user should know about how their choice was taken.
        self.notes: list[str] = []
        self._api = api = Requests(config, _MOST_OPERATIONS)
        found = api.look_up(dict.fromkeys(map(Account, api.call(LOOK_UP, Client.accessible_accounts)), _tree))
        roots = sorted(found, key=lambda root: root != preferred_login)
        self._trees = {root: tree for root in roots if not isinstance(tree := found[root], ApiError)}
        self._known = {account.id: account for tree in self._trees.values() for account in tree}
        self._errors = {root: error for root, error in found.items() if isinstance(error, ApiError)}
        if not found:
            raise ConfigError(
                "The credentials are a user of no Google Ads account. In Google Ads, add their email address under "
                "Admin > Access and security, and run init again."
            )
        if not self._trees:
            raise ConfigError("None of the accounts can be read.", *map(str, self._errors.values()))

    def lines(self) -> Iterator[str]:
        for root, *clients in self._trees.values():
            yield _line(root, "  ")
            yield from map(partial(_line, indent="    "), sorted(clients, key=lambda each: each.name.casefold()))
        for root_id, error in self._errors.items():
            if root_id not in self._known:
                yield f"  {_dashed(root_id)}  cannot be read. {error}"

    def readable_of(self, old_ids: str, with_clients: bool) -> str:
        """Keep what Airbyte's connector read of these ids. It skips what it cannot reach, and a manager's clients."""
        if old_ids == values.ALL_ACCOUNTS:
            return old_ids
        ids = values.account_ids(old_ids)
        readable = [each for each in ids if self._is_readable(each)]
        if readable != ids and (passing := [each for each in self._errors.values() if each.is_transient]):
            raise passing[0]  # the missing accounts may be under a manager that could not be listed just now
        if not readable:
            raise ConfigError(
                f"The credentials can read none of the old config's accounts ({some_of(ids)}). Choose from the list "
                "with --customer-id."
            )
        if lost := [each for each in ids if each not in readable]:
            self.notes.append(f"The credentials cannot read {', '.join(lost)}, which the new config leaves out.")
        managers = [each for each in readable if self._known[each].is_manager and not with_clients]
        if managers == readable:
            self.notes.append("The old config names only managers, which have no metrics. Their clients are read.")
        elif managers:
            self.notes.append(f"Managers have no metrics, so the new config leaves out {', '.join(managers)}.")
            readable = [each for each in readable if each not in managers]
        return ",".join(readable)

    def options(self, answer: str) -> dict[str, Any]:
        """Give the options that read the chosen accounts and a chosen manager's clients, or raise ValueError."""
        if answer.strip().lower() == values.ALL_ACCOUNTS:
            return {"customer_id": values.ALL_ACCOUNTS}
        if not (ids := list(dict.fromkeys(values.account_ids(answer)))):
            raise ValueError("it holds no id. Give ids from the list, or all.")
        if unknown := [each for each in ids if not self._is_readable(each)]:
            raise ValueError(f"the credentials cannot read {', '.join(unknown)}. Give open accounts' ids, or all.")
        options: dict[str, Any] = {"customer_id": ", ".join(ids)}
        if any(self._known[each].is_manager for each in ids):
            options["include_client_accounts"] = True
        under_chosen = {account.id for root in self._trees.keys() & ids for account in self._trees[root]}
        if set(ids) <= under_chosen:
            return options
        for root, tree in self._trees.items():
            if set(ids) <= {account.id for account in tree}:
                return options | {"login_customer_id": root}
        return self._through_managers(ids, under_chosen)

    def count_clients(self, config: Config) -> int:
        """Count the clients that a config reads."""
        ids = list(self._trees) if values.ALL_ACCOUNTS in config.customer_ids else config.customer_ids
        accounts = (account for account_id in ids for account in self._at_or_under(account_id))
        clients = {account.id for account in accounts if not (account.is_manager or account.is_closed)}
        return len(clients - config.excluded_customer_ids)

    def _at_or_under(self, account_id: str) -> Sequence[Account]:
        if account_id in self._trees:
            return self._trees[account_id]
        account = self._known[account_id]
        if not account.is_manager:
            return [account]
        try:  # a manager's list does not say which clients are a sub-manager's
            return self._api.call(LOOK_UP, lambda client: fetch_clients(client, account), account)
        except ApiError:
            return self._trees[str(account.login)]

    def _is_readable(self, account_id: str) -> bool:
        return account_id in self._known and not self._known[account_id].is_closed

    def _through_managers(self, ids: list[str], under_chosen: set[str]) -> dict[str, Any]:
        """A config has one login. So read clients of several managers as those managers, less their other clients."""
        indirect = [each for each in ids if each not in under_chosen]
        if any(self._known[each].is_manager for each in indirect):
            raise ValueError(
                "no one manager leads to all of these. Give their top managers, or all, and then list the clients to "
                "leave out under excluded_customer_ids in the config."
            )
        managers = list(dict.fromkeys(str(self._known[each].login) for each in indirect))
        clients = (account for root in managers for account in self._trees[root] if not account.is_manager)
        others = sorted({account.id for account in clients} - under_chosen - set(ids))
        self.notes.append(
            "No one manager leads to all of these accounts. So the config names their managers, and excludes the "
            f"other clients ({len(others)}). A client that joins one of these managers later is read too."
        )
        roots = [*(each for each in ids if each in self._trees), *managers]
        return {"customer_id": ", ".join(roots), "include_client_accounts": True, "excluded_customer_ids": others}


def _tree(client: Client) -> Sequence[Account]:
    account = fetch_account(client)
    return [account, *(fetch_clients(client, account) if account.is_manager else ())]


def _line(account: Account, indent: str) -> str:
    notes = ["manager"] if account.is_manager else [account.currency, account.time_zone]
    return f"{indent}{_dashed(account.id)}  {account.name} ({', '.join(filter(None, [account.standing, *notes]))})"


def _dashed(account_id: str) -> str:
    return f"{account_id[:3]}-{account_id[3:6]}-{account_id[6:]}"
