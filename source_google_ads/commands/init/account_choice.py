"""List the accounts that credentials reach, and turn a choice among them into options."""

from collections.abc import Iterator, Sequence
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
        self._api = Requests(config, _MOST_OPERATIONS)
        # A root is an account of which the credentials are a user. Its tree is the root, then its clients.
        root_ids = self._api.call(LOOK_UP, Client.accessible_accounts)
        replies = self._api.look_up({Account(root_id): _fetch_tree for root_id in root_ids})
        if not replies:
            raise ConfigError(
                "The credentials are a user of no Google Ads account. In Google Ads, add their email address under "
                "Admin > Access and security, and run init again."
            )
        self._errors = {root_id: reply for root_id, reply in replies.items() if isinstance(reply, ApiError)}
        # The preferred login's tree goes first, since the first tree that has all chosen accounts gives their login.
        self._trees: dict[str, Sequence[Account]] = {}
        for root_id in sorted(replies, key=lambda root_id: root_id != preferred_login):
            reply = replies[root_id]
            if not isinstance(reply, ApiError):
                self._trees[root_id] = reply
        if not self._trees:
            raise ConfigError("None of the accounts can be read.", *map(str, self._errors.values()))
        self._accounts = {account.id: account for tree in self._trees.values() for account in tree}

    def lines(self) -> Iterator[str]:
        """List each root with its clients under it, and then the roots that cannot be read."""
        for root, *clients in self._trees.values():
            yield f"  {_describe(root)}"
            for client in sorted(clients, key=lambda client: client.name.casefold()):
                yield f"    {_describe(client)}"
        for root_id, error in self._errors.items():
            if root_id not in self._accounts:
                yield f"  {_dashed(root_id)}  cannot be read. {error}"

    def carry_over(self, old_ids: str, with_clients: bool) -> str:
        """Keep what Airbyte's connector read of these ids. It skips what it cannot reach, and a manager's clients."""
        if old_ids == values.ALL_ACCOUNTS:
            return old_ids
        ids = self._drop_unreadable(values.account_ids(old_ids))
        if not with_clients:
            ids = self._drop_managers(ids)
        return ",".join(ids)

    def options_for(self, answer: str) -> dict[str, Any]:
        """Give the options that read the chosen accounts and a chosen manager's clients, or raise ValueError."""
        if answer.strip().lower() == values.ALL_ACCOUNTS:
            return {"customer_id": values.ALL_ACCOUNTS}
        ids = self._parse_ids(answer)
        options: dict[str, Any] = {"customer_id": ", ".join(ids)}
        if any(self._accounts[account_id].is_manager for account_id in ids):
            options["include_client_accounts"] = True
        # A chosen root needs no login, and leads to its own clients.
        in_chosen_trees: set[str] = set()
        for root_id in self._trees.keys() & ids:
            in_chosen_trees.update(self._ids_in_tree(root_id))
        if in_chosen_trees.issuperset(ids):
            return options
        for root_id in self._trees:
            if self._ids_in_tree(root_id).issuperset(ids):
                return options | {"login_customer_id": root_id}
        return self._options_through_managers(ids, in_chosen_trees)

    def count_clients(self, config: Config) -> int:
        """Count the clients that a config reads."""
        ids = list(self._trees) if values.ALL_ACCOUNTS in config.customer_ids else config.customer_ids
        client_ids = set()
        for account_id in ids:
            for account in self._at_or_under(account_id):
                if not account.is_manager and not account.is_closed:
                    client_ids.add(account.id)
        return len(client_ids - config.excluded_customer_ids)

    def _drop_unreadable(self, ids: list[str]) -> list[str]:
        """Leave out the old config's accounts that the credentials cannot read, and note them."""
        unreadable = [account_id for account_id in ids if not self._is_readable(account_id)]
        if unreadable:
            for error in self._errors.values():
                if error.is_transient:
                    raise error  # they may be under a manager that could not be listed just now
        readable = [account_id for account_id in ids if account_id not in unreadable]
        if not readable:
            raise ConfigError(
                f"The credentials can read none of the old config's accounts ({some_of(ids)}). Choose from the list "
                "with --customer-id."
            )
        if unreadable:
            self.notes.append(f"The credentials cannot read {', '.join(unreadable)}, which the new config leaves out.")
        return readable

    def _drop_managers(self, ids: list[str]) -> list[str]:
        """Leave out the old config's managers, which would bring their clients, unless it names nothing else."""
        managers = [account_id for account_id in ids if self._accounts[account_id].is_manager]
        if managers == ids:
            self.notes.append("The old config names only managers, which have no metrics. Their clients are read.")
            return ids
        if managers:
            self.notes.append(f"Managers have no metrics, so the new config leaves out {', '.join(managers)}.")
        return [account_id for account_id in ids if account_id not in managers]

    def _parse_ids(self, answer: str) -> list[str]:
        """Read an answer's distinct ids. Raise ValueError unless there are some, and all can be read."""
        ids = list(dict.fromkeys(values.account_ids(answer)))
        if not ids:
            raise ValueError("it holds no id. Give ids from the list, or all.")
        unreadable = [account_id for account_id in ids if not self._is_readable(account_id)]
        if unreadable:
            raise ValueError(f"the credentials cannot read {', '.join(unreadable)}. Give open accounts' ids, or all.")
        return ids

    def _options_through_managers(self, ids: list[str], in_chosen_trees: set[str]) -> dict[str, Any]:
        """Read clients of several managers as those managers, less their other clients: a config has one login."""
        needing_login = [self._accounts[account_id] for account_id in ids if account_id not in in_chosen_trees]
        if any(account.is_manager for account in needing_login):
            raise ValueError(
                "no one manager leads to all of these. Give their top managers, or all, and then list the clients to "
                "leave out under excluded_customer_ids in the config."
            )
        manager_ids = list(dict.fromkeys(str(account.login) for account in needing_login))
        client_ids: set[str] = set()
        for manager_id in manager_ids:
            client_ids.update(account.id for account in self._trees[manager_id] if not account.is_manager)
        excluded = sorted(client_ids - in_chosen_trees - set(ids))
        self.notes.append(
            "No one manager leads to all of these accounts. So the config names their managers, and excludes the "
            f"other clients ({len(excluded)}). A client that joins one of these managers later is read too."
        )
        chosen_roots = [account_id for account_id in ids if account_id in self._trees]
        return {
            "customer_id": ", ".join(chosen_roots + manager_ids),
            "include_client_accounts": True,
            "excluded_customer_ids": excluded,
        }

    def _at_or_under(self, account_id: str) -> Sequence[Account]:
        """List the accounts that an id brings into a config: a client itself, or a manager's clients."""
        if account_id in self._trees:
            return self._trees[account_id]
        account = self._accounts[account_id]
        if not account.is_manager:
            return [account]
        # A root's tree does not say which clients are a sub-manager's, so ask. If that fails, take the whole tree.
        try:
            return self._api.call(LOOK_UP, lambda client: fetch_clients(client, account), account)
        except ApiError:
            return self._trees[str(account.login)]

    def _ids_in_tree(self, root_id: str) -> set[str]:
        return {account.id for account in self._trees[root_id]}

    def _is_readable(self, account_id: str) -> bool:
        return account_id in self._accounts and not self._accounts[account_id].is_closed


def _fetch_tree(client: Client) -> Sequence[Account]:
    """Ask Google for an account and, if it is a manager, its clients."""
    account = fetch_account(client)
    if account.is_manager:
        return [account, *fetch_clients(client, account)]
    return [account]


def _describe(account: Account) -> str:
    """Write an account's line in the list.

    >>> _describe(Account("1234567890", name="Boots", currency="EUR"))
    '123-456-7890  Boots (enabled, EUR, UTC)'
    """
    if account.is_manager:
        facts = [account.standing, "manager"]
    else:
        facts = [account.standing, account.currency, account.time_zone]
    return f"{_dashed(account.id)}  {account.name} ({', '.join(fact for fact in facts if fact)})"


def _dashed(account_id: str) -> str:
    return f"{account_id[:3]}-{account_id[3:6]}-{account_id[6:]}"
