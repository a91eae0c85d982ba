"""The accounts that exist, who may read them, and queries on them."""

import re
import zlib
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from dev.sandbox import gaql, protos
from dev.sandbox.account import Account
from dev.sandbox.catalog import Catalog
from dev.sandbox.clock import Clock
from dev.sandbox.engine import Execution
from dev.sandbox.errors import AdsFailure
from dev.sandbox.places import GEO_TARGETS
from dev.sandbox.protos import Json
from dev.sandbox.quirks import Quirks
from dev.sandbox.validate import Plan, validate
from dev.sandbox.versions import Versions

_NO_PERMISSION = (
    "User doesn't have permission to access customer. Note: If you're accessing a client customer, "
    "the manager's customer id must be set in the 'login-customer-id' header."
)


class World:
    """All accounts and versions, without HTTP."""

    def __init__(self, fields: Path | None, now: datetime | None) -> None:
        self.clock = Clock(now)
        self.quirks = Quirks()
        self.versions = Versions(Path(fields) if fields else None)
        self.accounts: dict[int, Account] = {}
        # Holds the rows that every account sees alike.
        self.constants = Account(0, self.clock, self.quirks, {"time_zone": "UTC"})
        for id, name, country, type, parent in GEO_TARGETS:
            self.constants.create(
                "geo_target_constant",
                id=id,
                name=name.partition(",")[0],
                canonical_name=name,
                country_code=country,
                target_type=type,
                parent_geo_target=parent and f"geoTargetConstants/{parent}",
            )

    @property
    def catalog(self) -> Catalog:
        return self.versions.catalog(protos.BASE)

    def add_account(
        self,
        id: int | str,
        *,
        manager: Account | int | str | None = None,
        name: str | None = None,
        time_zone: str = "America/New_York",
        currency: str = "USD",
        status: str | None = None,
        test: bool = False,
        direct: bool | None = None,
    ) -> Account:
        """Add an empty account. One with a manager is reached only through it, unless `direct`."""
        if int(id) in self.accounts:
            raise ValueError(f"Account {id} exists already.")
        fields = {
            "descriptive_name": name or f"Account {id}",
            "time_zone": time_zone,
            "currency_code": currency,
            "status": status or ("CLOSED" if test else "ENABLED"),
            "test_account": test,
            "manager": False,
            "auto_tagging_enabled": True,
        }
        account = Account(int(id), self.clock, self.quirks, fields, manager is None if direct is None else direct)
        self.accounts[account.id] = account
        if manager is not None:
            self.link(manager, account)
        return account

    def add_manager(self, id: int | str, *, parent: Account | int | str | None = None, **options: Any) -> Account:
        """Add a manager, with the options of `add_account`."""
        account = self.add_account(id, manager=parent, **options)
        account.customer.fields["manager"] = True
        return account

    def account(self, id: Account | int | str) -> Account:
        return id if isinstance(id, Account) else self.accounts[int(id)]

    def link(self, manager: Account | int | str, client: Account | int | str) -> None:
        self.account(manager).clients.append(self.account(client))
        self.account(client).managers.append(self.account(manager))

    def unlink(self, manager: Account | int | str, client: Account | int | str) -> None:
        self.account(manager).clients.remove(self.account(client))
        self.account(client).managers.remove(self.account(manager))

    def rows(self, customer_id: Account | int | str, query: str, version: str = protos.BASE) -> list[Json]:
        """A query's rows in wire form, with no HTTP, access check, fault or operation."""
        account = self.account(customer_id)
        execution = self.execute(account, self.plan(account, query, version), zlib.crc32(query.encode()))
        return msgspec.json.decode(msgspec.json.encode(list(execution.results())))

    def plan(self, account: Account, text: str, version: str = protos.BASE) -> Plan:
        query = gaql.parse(text)
        plan = validate(query, self.versions.catalog(version), account)
        self.versions.check_refused(query)
        return plan

    def execute(self, account: Account, plan: Plan, shuffle_seed: int) -> Execution:
        return Execution(account, plan, self.constants, shuffle_seed)

    def authorize(self, customer_id: int | None, login: str | None) -> Account:
        """The account, if the credentials reach it with this login-customer-id header."""
        if login is not None and not re.fullmatch(r"[0-9]{1,18}", login):
            raise AdsFailure("headerError", "INVALID_LOGIN_CUSTOMER_ID")
        if customer_id is None:
            raise AdsFailure("requestError", "INVALID_CUSTOMER_ID")
        if not any(account.direct for account in list(self.accounts.values())):
            raise AdsFailure("authenticationError", "NOT_ADS_USER", "The user is on no Google Ads account.")
        if customer_id not in self.accounts:
            raise AdsFailure("authenticationError", "CUSTOMER_NOT_FOUND", "No customer found for this id.")
        account = self.accounts[customer_id]
        entry = self.accounts.get(int(login or customer_id))
        if not (entry and entry.direct and entry in (account, *account.above())):
            raise AdsFailure("authorizationError", "USER_PERMISSION_DENIED", _NO_PERMISSION)
        if not account.customer.get("test_account"):
            if self.quirks.test_accounts_only:
                raise AdsFailure("authorizationError", "CLOUD_PROJECT_NOT_APPROVED_FOR_PRODUCTION")
            is_served = account.customer.get("status") == "SUSPENDED" and not self.quirks.suspended_accounts_are_refused
            if account.customer.get("status") != "ENABLED" and not is_served:
                message = "The customer account is not yet enabled or has been deactivated."
                raise AdsFailure("authorizationError", "CUSTOMER_NOT_ENABLED", message)
        return account
