"""Convert a config of Airbyte's own Google Ads connector."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
from source_google_ads.config.credentials_file import SignIn, path_from, sign_in_from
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

    # The options that are carried over as they are, and the custom queries.
    options: dict[str, Any] = field(default_factory=dict)
    sign_in: SignIn | None = None
    # Ids with commas, or `all`.
    accounts: str = ""
    with_clients: bool = False
    login: str | None = None
    # Streams with commas.
    resources: str = ""
    # What the user should know about how it was converted.
    notes: list[str] = field(default_factory=list)
    # Queries that were carried over, but cannot be read as they are.
    problems: list[str] = field(default_factory=list)


def convert(typed_path: str) -> Conversion:
    """Read and convert the file that `--from` names."""
    path = path_from(typed_path, Path())
    if not os.path.exists(path):
        raise ConfigError("--from: there is no such file. Give the path of the old connector's JSON config.")
    content = read_config_file(path)
    old_config = airbytes_options(content)
    if not old_config:
        refuse_other_tools(content)
        raise ConfigError(f"--from: {path} is not a config of Airbyte's own connector, so there is nothing to convert.")
    # The credentials keep their variables, so that no secret is written that was not in the file before.
    filled, variables = with_variables({key: value for key, value in old_config.items() if key != "credentials"})
    old_options = {key: value for key, value in filled.items() if value not in (None, "", [])}
    try:
        with hiding_variables(variables):
            conversion = _convert_options(old_options)
        conversion.sign_in = _convert_credentials(old_config.get("credentials"), path.parent)
    except ValueError as error:
        raise ConfigError(f"--from: {error}") from None
    if isinstance(old_config.get("credentials"), dict) and "developer_token" in old_config["credentials"]:
        conversion.notes.append("developer_token is left out, since Google no longer uses one.")
    return conversion


def _convert_options(old: dict[str, Any]) -> Conversion:
    """Take out of `old` the options that need converting, and carry over those of the rest that we have too."""
    conversion = Conversion()
    _take_accounts(old, conversion)
    conversion.resources = _with_commas(old.pop("resources", ""))
    _limit_conversion_window(old, conversion)
    queries = _take_queries(old, conversion)

    our_options = specification()["connectionSpecification"]["properties"]
    for key, value in old.items():
        if key in our_options:
            conversion.options[key] = value
        elif key not in _BOOKKEEPING:
            conversion.notes.append(f"{quoted(key)} has no counterpart, and is left out.")
    if queries:
        conversion.options["custom_queries"] = queries
    return conversion


def _take_accounts(old: dict[str, Any], conversion: Conversion) -> None:
    """Move the options that choose accounts from `old` to the conversion."""
    conversion.with_clients = old.pop("include_client_accounts", False) is True
    ids = _with_commas(old.pop("customer_id", values.ALL_ACCOUNTS))
    if ids.strip().lower() in ("", values.ALL_ACCOUNTS):
        conversion.accounts = values.ALL_ACCOUNTS
    else:
        conversion.accounts = ", ".join(values.account_ids(ids))
    if "login_customer_id" in old:
        conversion.login = values.account_id(str(old.pop("login_customer_id")))
    if old.pop("customer_status_filter", None):
        conversion.notes.append(
            "customer_status_filter is left out. Enabled, suspended and test accounts are read; to skip one, list it "
            "in excluded_customer_ids."
        )


def _limit_conversion_window(old: dict[str, Any], conversion: Conversion) -> None:
    """Bring conversion_window_days into our range. If it is no number, the config's own check says so."""
    days = str(old.get("conversion_window_days"))
    if re.fullmatch("[0-9]{1,9}", days) and not 1 <= int(days) <= 90:
        old["conversion_window_days"] = min(max(int(days), 1), 90)
        conversion.notes.append(
            f"conversion_window_days is {old['conversion_window_days']}, not {days}, since it goes from 1 to 90. "
            "Once a week, the last 144 days are read again whatever it is."
        )


def _take_queries(old: dict[str, Any], conversion: Conversion) -> list[dict[str, Any]]:
    """Take the custom queries out of `old`, under either of their keys, and return them in our form."""
    queries: list[dict[str, Any]] = []
    for key in ("custom_queries", "custom_queries_array"):
        entries = old.pop(key, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise ValueError(f"{key} must be a list of objects, each with query and table_name.")
        for entry in entries:
            if "name" in entry:  # it is in our form already
                queries.append(entry)
            else:
                taken_names = {str(query["name"]) for query in queries}
                queries.append(_convert_query(entry, taken_names, conversion))
    return queries


def _with_commas(value: Any) -> str:
    """Write an option that may be a list as text."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _convert_credentials(old: Any, folder: Path) -> SignIn | None:
    """Give the old credentials in our form, unless they are missing or hidden."""
    if from_file := sign_in_from(old, folder):
        return from_file
    if not isinstance(old, dict):
        return None
    keep_secrets_of(old)
    if key := old.get("service_account_info") or old.get("service_account_key"):
        credentials = {"auth_type": "service_account", "service_account_key": key}
        if old.get("impersonated_email"):
            credentials["impersonated_email"] = old["impersonated_email"]
    elif old.get("auth_type") in ("access_token", "application_default"):
        credentials = old
    else:
        credentials = {"auth_type": "refresh_token"} | {name: old.get(name) for name in LOGIN_KEYS}
    if any(_is_missing_or_hidden(value) for value in credentials.values()):
        return None
    return SignIn(credentials)


def _is_missing_or_hidden(value: Any) -> bool:
    """In a secret's place, an export from Airbyte has stars, and its database has {"_secret": ...}."""
    if not value or not str(value).strip("*"):
        return True
    return isinstance(value, dict) and "_secret" in value


def _convert_query(old: Mapping[str, Any], taken_names: set[str], conversion: Conversion) -> dict[str, Any]:
    """Give a custom query in our form, and add to the conversion what changes for it or why it cannot be read."""
    old_name = str(old.get("table_name") or "query")
    name = _free_name(old_name, taken_names)
    entry: dict[str, Any] = {"name": name, "query": str(old.get("query") or "")}
    try:
        query = parse(entry["query"])
    except ValueError as error:
        conversion.problems.append(f"custom query {quoted(name)}: {error}")
        return entry
    note = f"The query {quoted(old_name)} becomes the stream custom_{name}."
    resource = custom_resource(name, query)
    unlimited = replace(query, order_by=(), limit=None, parameters=())
    # Take the first form that we can read: as it is, marked as_written, or without its limit.
    if not resource.refusals:
        if resource.kind is Kind.REPORT and DATE not in query.fields:
            note += ' It now has a row for each day. For longer periods, set its "period".'
    elif not custom_resource(name, query, as_written=True).refusals:
        entry["as_written"] = True
        note += " It is marked as_written, and so is read whole at every sync and keeps no past rows."
    elif not custom_resource(name, unlimited).refusals:
        entry["query"] = str(unlimited)
        note += " Its LIMIT or PARAMETERS is left out, so that no day is cut short."
    else:
        conversion.problems += [f"custom query {quoted(name)}: {refusal}" for refusal in resource.refusals]
    conversion.notes.append(note)
    return entry


def _free_name(old_name: str, taken_names: set[str]) -> str:
    """Make a table's name into a query's name that no other has.

    >>> _free_name("Spend by hour (EU)", {"spend_by_hour_eu"})
    'Spend_by_hour_EU_2'
    """
    stem = re.sub("[^A-Za-z0-9_]+", " ", old_name).strip().replace(" ", "_") or "query"
    taken = {name.lower() for name in taken_names}
    name = stem[:LONGEST_NAME]
    number = 1
    while name.lower() in taken:
        number += 1
        ending = f"_{number}"
        name = stem[: LONGEST_NAME - len(ending)] + ending
    return name
