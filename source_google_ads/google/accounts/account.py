"""Ask Google what an account is, and which clients a manager has."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.resources.resource import fields_of
from source_google_ads.common.problems import quoted
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import RULES, ApiError, own_error
from source_google_ads.google.api.field_selection import FieldSelection

_ATTRIBUTES = "id descriptive_name time_zone currency_code manager test_account status"
_OPTIONAL_ATTRIBUTES = "descriptive_name currency_code test_account"
ENABLED = "ENABLED"
SUSPENDED = "SUSPENDED"
_WAY_OUT = "To stop syncing it, list it in excluded_customer_ids."


class Account(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """A Google Ads account and the managers to log in through, where None means direct access."""

    id: str
    name: str = ""
    time_zone: str = "UTC"
    currency: str = ""
    is_manager: bool = False
    is_test: bool = False
    login: str | None = None
    other_logins: tuple[str | None, ...] = ()
    status: str = ENABLED
    # The names of its manager's labels on it, if `account_labels` is set.
    labels: tuple[str, ...] = ()
    # The directory sets these: the configured manager that lists it, and whether it is not asked since it is closed.
    listed_by: str | None = None
    is_inactive: bool = False

    def __str__(self) -> str:
        return f"{self.id} ({self.name})" if self.name else self.id

    @property
    def logins(self) -> list[str | None]:
        return [self.login, *self.other_logins]

    @property
    def is_closed(self) -> bool:
        """Tell whether it is cancelled or closed. Test accounts are always CLOSED, and are served all the same."""
        return self.status in ("CANCELED", "CLOSED") and not self.is_test

    @property
    def standing(self) -> str:
        """Give its status in words.

        >>> Account("1", status="CANCELED").standing, Account("1", is_test=True, status="CLOSED").standing
        ('cancelled', 'test account')
        """
        return "test account" if self.is_test else self.status.lower().replace("canceled", "cancelled")

    @property
    def suspension(self) -> str:
        """Say what its being suspended means for the sync."""
        return f"Account {self} is suspended, so its ads do not run. It is still synced, as far as Google serves it."

    @property
    def departure(self) -> str:
        """Say why an account that was synced is not any more."""
        what = f"is {self.standing}" if self.is_inactive else "has left its manager"
        undo = "reactivated" if self.is_inactive else "linked again"
        return f"Account {self} {what}. Its rows stay, and it catches up if it is {undo}. {_WAY_OUT}"

    @property
    def listed_fields(self) -> dict[str, Any]:
        """Give the fields of `customer` that a manager's list has too."""
        values = (int(self.id), self.name, self.time_zone, self.currency, self.is_manager, self.is_test, self.status)
        fields = fields_of("customer", f"resource_name {_ATTRIBUTES}")
        listed = zip(fields, (f"customers/{self.id}", *values), strict=True)
        return {field: None if value == "" else value for field, value in listed}

    def reword_refusal(self, error: ApiError) -> ApiError:
        """Reword the refusal of an account that its manager has led to before, since the login is not at fault."""
        is_denied = error.rule is RULES["USER_PERMISSION_DENIED"] and not error.code.startswith("HTTP")
        if not is_denied or self.login in (None, self.id):
            return error
        return error.reworded(
            f"Google answered {error.code} for account {self} (request {error.request_id}): it has left manager "
            f"{self.login}, or the credentials have lost that manager. Restore the link or the access. {_WAY_OUT}"
        )

    @property
    def zone_error(self) -> ApiError | None:
        """Give an error if this machine's time zone data lacks the account's zone."""
        try:
            ZoneInfo(self.time_zone)
        except (KeyError, ValueError, OSError):
            message = f"Account {self} has the time zone {quoted(self.time_zone)}, so its local dates are unknown."
            return own_error("UNKNOWN_TIME_ZONE", message)
        return None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def today(self, now: float) -> date:
        return datetime.fromtimestamp(now, self.zone).date()


# Stands for the account of a request that names none, such as that for the list of fields.
NO_ACCOUNT = Account("")


def fetch_account(client: Client) -> Account:
    """Look up the client's own account."""
    client.field_selection = FieldSelection(fields_of("customer", _OPTIONAL_ATTRIBUTES))
    rows = client.search_all(Query(fields_of("customer", _ATTRIBUTES), "customer"))
    if not rows:
        raise own_error("BROKEN_REPLY", f"Google's reply for account {client.account_id} lacks the account's own row.")
    return _account(rows[0]["customer"], login=client.logins[0], labels={})


def fetch_clients(client: Client, manager: Account) -> list[Account]:
    """List all accounts under a manager, at any depth and of any status."""
    return [account for account in fetch_tree(client, manager) if account.id != manager.id]


def fetch_tree(client: Client, manager: Account, labels: Mapping[str, str] | None = None) -> list[Account]:
    """List a manager and all accounts under it, each with those of `labels` that it has."""
    login = manager.login or manager.id
    client.logins = [login]
    client.field_selection = FieldSelection(fields_of("customer_client", _OPTIONAL_ATTRIBUTES))
    attributes = f"{_ATTRIBUTES} applied_labels" if labels else _ATTRIBUTES
    rows = client.search_all(Query(fields_of("customer_client", attributes), "customer_client"))
    if not rows:
        raise own_error("BROKEN_REPLY", f"Google's list of clients for account {manager.id} lacks even the manager.")
    return [_account(row["customerClient"], login, labels or {}) for row in rows]


def fetch_labels(client: Client, manager: Account, expects_some: bool = False) -> dict[str, str]:
    """Give the names of a manager's labels, by id. With `expects_some`, a reply with no rows is an error."""
    client.logins = [manager.login or manager.id]
    rows = [row["label"] for row in client.search_all(Query(fields_of("label", "id name status"), "label"))]
    if expects_some and not rows:
        raise own_error("EMPTY_LIST", f"Google lists no label for account {manager.id}, which had some.")
    return {str(row["id"]): row.get("name", "") for row in rows if row.get("status") != "REMOVED"}


def _account(row: dict[str, Any], login: str | None, labels: Mapping[str, str]) -> Account:
    """Make an account of a `customer` or `customer_client` row. `labels` gives the names of labels by id."""
    label_ids = [resource_name.rpartition("/")[2] for resource_name in row.get("appliedLabels", ())]
    account = Account(
        id=str(row["id"]),
        name=row.get("descriptiveName", ""),
        time_zone=row.get("timeZone") or "UTC",
        currency=row.get("currencyCode", ""),
        is_manager=row.get("manager", False),
        is_test=row.get("testAccount", False),
        login=login,
        status=row.get("status", "UNSPECIFIED"),
        labels=tuple(labels[label_id] for label_id in label_ids if label_id in labels),
    )
    # Check the types here, where a wrong one fails this look-up alone.
    return msgspec.convert(msgspec.structs.astuple(account), Account)
