"""Convert a config of Airbyte's own Google Ads connector."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from source_google_ads.catalog.gaql.parse import parse
from source_google_ads.catalog.gaql.query import DATE
from source_google_ads.catalog.resources.custom import custom_resource
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common.problems import ConfigError, quoted
from source_google_ads.common.redaction import hiding_variables
from source_google_ads.config import values
from source_google_ads.config.credentials import keep_secrets_of
from source_google_ads.config.credentials_file import SignIn, located, resolved
from source_google_ads.config.file import read_config_file
from source_google_ads.config.form import specification
from source_google_ads.config.other_tools import airbytes_options, refuse_other_tools
from source_google_ads.config.queries import LONGEST_NAME
from source_google_ads.config.sign_in import LOGIN_KEYS
from source_google_ads.config.variables import with_variables

# Airbyte's API and platform add these; they are not options.
_BOOKKEEPING = ("sourceType", "source_type")


@dataclass
class Conversion:
    """An old config in this connector's terms. `init` settles the accounts once it knows what the credentials reach."""

    options: dict[str, Any] = field(default_factory=dict)
    sign_in: SignIn | None = None
    accounts: str = ""
    with_clients: bool = False
    login: str | None = None
    resources: str = ""
    notes: list[str] = field(default_factory=list)
    # Queries that were carried over, but cannot be read as they are.
    problems: list[str] = field(default_factory=list)


def converted(typed_path: str) -> Conversion:
    path = located(typed_path, Path())
    if not os.path.exists(path):
        raise ConfigError("--from: there is no such file. Give the path of the old connector's JSON config.")
    typed = read_config_file(path)
    if not (theirs := airbytes_options(typed)):
        refuse_other_tools(typed)
        raise ConfigError(f"--from: {path} is not a config of Airbyte's own connector, so there is nothing to convert.")
    # The credentials keep their variables, so that no secret is written that was not in the file before.
    old, variables = with_variables({key: value for key, value in theirs.items() if key != "credentials"})
    try:
        with hiding_variables(variables):
            conversion = _converted({key: value for key, value in old.items() if value not in (None, "", [])})
        conversion.sign_in = _sign_in(theirs.get("credentials"), path.parent)
    except ValueError as error:
        raise ConfigError(f"--from: {error}") from None
    return conversion


def _converted(old: dict[str, Any]) -> Conversion:
    new = Conversion(with_clients=old.pop("include_client_accounts", False) is True)
    ids = _joined(old.pop("customer_id", values.ALL_ACCOUNTS))
    is_all = ids.strip().lower() in ("", values.ALL_ACCOUNTS)
    new.accounts = values.ALL_ACCOUNTS if is_all else ", ".join(values.account_ids(ids))
    new.login = values.account_id(str(old.pop("login_customer_id"))) if "login_customer_id" in old else None
    new.resources = _joined(old.pop("resources", ""))
    if old.pop("customer_status_filter", None):
        new.notes.append(
            "customer_status_filter is left out. Enabled, suspended and test accounts are read; to skip one, list it "
            "in excluded_customer_ids."
        )
    if re.fullmatch("[0-9]{1,9}", days := str(old.get("conversion_window_days"))) and not 1 <= int(days) <= 90:
        old["conversion_window_days"] = min(max(int(days), 1), 90)
        new.notes.append(
            f"conversion_window_days is {old['conversion_window_days']}, not {days}, since it goes from 1 to 90. "
            "Once a week, the last 144 days are read again whatever it is."
        )
    queries: list[dict[str, Any]] = []
    for key in ("custom_queries", "custom_queries_array"):
        if not isinstance(entries := old.pop(key, []), list) or not all(isinstance(each, dict) for each in entries):
            raise ValueError(f"{key} must be a list of objects, each with query and table_name.")
        for entry in entries:
            queries.append(entry if "name" in entry else _query(entry, {str(each["name"]) for each in queries}, new))
    ours = specification()["connectionSpecification"]["properties"]
    new.options = {key: value for key, value in old.items() if key in ours}
    new.options |= {"custom_queries": queries} if queries else {}
    new.notes += [
        f"{quoted(key)} has no counterpart, and is left out." for key in old if key not in (*ours, *_BOOKKEEPING)
    ]
    return new


def _joined(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _sign_in(theirs: Any, folder: Path) -> SignIn | None:
    """Give the old credentials, unless they are missing or hidden behind stars."""
    if found := resolved(theirs, folder):
        return found
    if not isinstance(theirs, dict):
        return None
    keep_secrets_of(theirs)
    login = {name: theirs.get(name) for name in LOGIN_KEYS}
    if key := theirs.get("service_account_info") or theirs.get("service_account_key"):
        ours = {"auth_type": "service_account", "service_account_key": key}
        ours |= {name: theirs[name] for name in ("impersonated_email",) if theirs.get(name)}
    elif theirs.get("auth_type") in ("access_token", "application_default"):
        ours = theirs
    else:
        ours = {"auth_type": "refresh_token", **login}
    is_whole = all(value and str(value).strip("*") and "_secret" not in _keys(value) for value in ours.values())
    return SignIn(ours) if is_whole else None


def _keys(value: Any) -> list[str]:
    """Airbyte's database holds {"_secret": ...} in a secret's place."""
    return list(value) if isinstance(value, dict) else []


def _query(theirs: Mapping[str, Any], taken: set[str], conversion: Conversion) -> dict[str, Any]:
    old_name, text = str(theirs.get("table_name") or "query"), str(theirs.get("query") or "")
    name = _free_name(old_name, taken)
    entry: dict[str, Any] = {"name": name, "query": text}
    said = f"The query {quoted(old_name)} becomes the stream custom_{name}."
    try:
        query = parse(text)
    except ValueError as error:
        conversion.problems.append(f"custom query {quoted(name)}: {error}")
        return entry
    resource = custom_resource(name, query)
    uncut = replace(query, order_by=(), limit=None, parameters=())
    if not resource.refusals:
        if resource.kind is Kind.REPORT and DATE not in query.fields:
            said += ' It now has a row for each day. For longer periods, set its "period".'
    elif not custom_resource(name, query, as_written=True).refusals:
        entry["as_written"] = True
        said += " It is marked as_written, and so is read whole at every sync and keeps no past rows."
    elif not custom_resource(name, uncut).refusals:
        entry["query"] = str(uncut)
        said += " Its LIMIT or PARAMETERS is left out, so that no day is cut short."
    else:
        conversion.problems += [f"custom query {quoted(name)}: {each}" for each in resource.refusals]
    conversion.notes.append(said)
    return entry


def _free_name(old_name: str, taken: set[str]) -> str:
    """Make a table's name into a query's name that no other has.

    >>> _free_name("Spend by hour (EU)", {"spend_by_hour_eu"})
    'Spend_by_hour_EU_2'
    """
    stem = re.sub("[^A-Za-z0-9_]+", " ", old_name).strip().replace(" ", "_") or "query"
    endings = ("" if number == 1 else f"_{number}" for number in count(1))
    names = (stem[: LONGEST_NAME - len(ending)] + ending for ending in endings)
    return next(name for name in names if name.lower() not in map(str.lower, taken))
