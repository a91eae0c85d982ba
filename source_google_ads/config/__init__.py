"""The config as one typed, frozen value."""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from google.auth.credentials import Credentials

from source_google_ads.catalog.resources import BUILT_IN, PRESETS, SYNC_STATUS, matching
from source_google_ads.catalog.resources.not_built_in import STARTING_FIELDS, starting_query
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.log import SILENT, Log
from source_google_ads.common.problems import ConfigError, did_you_mean, quoted
from source_google_ads.common.redaction import known_secrets
from source_google_ads.config import values
from source_google_ads.config.credentials import read_credentials
from source_google_ads.config.form import Findings, Schema, specification
from source_google_ads.config.other_tools import refuse_other_tools
from source_google_ads.config.queries import read_queries, with_extra_fields
from source_google_ads.config.resync import Resync, read_resyncs
from source_google_ads.config.store import StoreLocation, store_location
from source_google_ads.config.variables import refuse_variables

MOST_ACCOUNT_IDS = 20_000
Start = date | Literal["today"]

_MOST_RESERVED_OPERATIONS = 150


@dataclass(frozen=True)
class Config:
    """The options, read and checked."""

    credentials: Credentials = field(repr=False)
    customer_ids: tuple[str, ...]
    excluded_customer_ids: frozenset[str]
    account_labels: frozenset[str]
    login_customer_id: str | None
    include_client_accounts: bool
    resources: tuple[Resource, ...]
    # Every built-in stream, offered or not, with its extra fields.
    built_in: Mapping[str, Resource] = field(repr=False)
    custom_queries: tuple[Resource, ...]
    conversion_window_days: int
    start_date: date | None
    end_date: date | None
    start_positions: Mapping[str, Start]
    entity_interval: float
    report_interval: float
    reread_interval: float
    daily_operations_budget: int
    shard: values.Shard
    omitted_as_null: bool
    client_keys: Mapping[str, str]
    resync: tuple[Resync, ...]
    state_limit: int  # bytes
    ledger_store: StoreLocation | None
    uses_revisions: bool
    api_version: str
    num_workers: int
    request_timeout_ms: int
    max_retries: int
    retry_backoff_ms: int

    @property
    def offered(self) -> tuple[Resource, ...]:
        return (*self.resources, *self.custom_queries)

    @property
    def usable_budget(self) -> float:
        """Give this connection's operations a day, less a reserve for `check` and `discover`."""
        share = self.daily_operations_budget // self.shard.total
        return share - min(_MOST_RESERVED_OPERATIONS, share // 20) if self.daily_operations_budget else math.inf

    def lookback_of(self, resource: Resource) -> int:
        """Give the days before today that each poll of a report or log re-reads."""
        return resource.lookback_days or self.conversion_window_days

    def interval_of(self, resource: Resource) -> float:
        """Give the least seconds between two polls of a resource."""
        if resource.same_in_every_account and not resource.is_custom and self.reread_interval:
            return max(self.reread_interval, 7 * 86400)
        by_kind = {Kind.ENTITY: self.entity_interval, Kind.REREAD: self.reread_interval, Kind.AS_WRITTEN: 0}
        return by_kind.get(resource.kind, self.report_interval)


def valid_config(typed: Mapping[str, Any], log: Log = SILENT, findings: Findings | None = None) -> Config:
    """Read a config, logging its warnings and raising its problems. It reads no file and no variable."""
    findings = findings or Findings()
    try:
        config = read_config(typed, findings)
    finally:  # a misspelt key often explains a missing one
        for warning in findings.warnings:
            log.warn(warning)
    if findings.problems:
        raise ConfigError(*findings.problems)
    return config


def read_config(typed: Mapping[str, Any], findings: Findings) -> Config:
    """Parse a config, adding its problems to `findings`. Raise only if its credentials or account ids are unusable."""
    if findings.is_under_airbyte:
        refuse_other_tools(typed)
        refuse_variables(typed, findings)
    schema = specification()["connectionSpecification"]
    options = schema["properties"]
    form = findings.fill(typed, schema)

    def parsed(key: str, parse: Any) -> Any:
        return findings.read(key, parse, form[key])

    def ids(key: str) -> list[str]:
        texts = form[key] if isinstance(form[key], list) else [form[key]]
        return [found for text in texts for found in findings.read(key, values.account_ids, text) or ()]

    credentials = None
    if form["credentials"] is not None:
        credentials = read_credentials(form["credentials"], options["credentials"], findings)
    reads_all = str(form["customer_id"]).lower() == values.ALL_ACCOUNTS
    customer_ids = tuple(
        dict.fromkeys(([values.ALL_ACCOUNTS] if reads_all else ids("customer_id")) + ids("additional_customer_ids"))
    )
    # Each account that `all` finds is reached directly, or through the manager that lists it.
    login_customer_id = None if reads_all else parsed("login_customer_id", values.account_id)
    streams_built_in = with_extra_fields(form["extra_fields"], options["extra_fields"]["items"], findings)
    custom = read_queries(form["custom_queries"], options["custom_queries"]["items"], findings)
    streams = [*BUILT_IN, *(resource.name for resource in custom), SYNC_STATUS]
    selectors = form["resources"] or ([] if form["custom_queries"] else options["resources"]["default"])
    chosen = {
        name
        for selector in _entries(selectors)
        for name in findings.read("resources", lambda text: _streams(text, streams), selector) or ()
    }
    start_date, end_date = parsed("start_date", values.day), parsed("end_date", values.day)
    if start_date and end_date and start_date > end_date:
        findings.problems.append(f"start_date {start_date} is after end_date {end_date}. Swap or clear them.")
    labels = frozenset(filter(None, map(str.strip, form["account_labels"])))
    if labels and not (form["include_client_accounts"] or reads_all):
        findings.problems.append("account_labels chooses among a manager's clients. Turn on include_client_accounts.")
    store_secret = form["ledger_store_credentials"]
    known_secrets.add(store_secret or "")

    def streams_of(texts: Iterable[str]) -> list[str]:
        return [name for selector in _entries(texts) for name in _streams(selector, streams)]

    settings = {
        "resync": tuple(read_resyncs(form["resync"], options["resync"]["items"], streams_of, findings)),
        "state_limit": round(form["state_limit_mb"] * 1e6),
        "ledger_store": parsed("ledger_store", lambda text: store_location(text, store_secret, credentials)),
        "uses_revisions": form["oversize_reports"] == "revisions",
        "excluded_customer_ids": frozenset(ids("excluded_customer_ids")),
        "account_labels": labels,
        "start_positions": _start_positions(form["start_positions"], streams, findings),
        "shard": parsed("shard", values.shard) or values.Shard(),
        "client_keys": _client_keys(form["client_keys"], options["client_keys"]["items"], findings),
        **{key: parsed(key, values.seconds) or 0 for key in options if key.endswith("_interval")},
        **{key: int(form[key]) for key, option in options.items() if option["type"] == "integer"},
        "include_client_accounts": form["include_client_accounts"] or reads_all,
        "omitted_as_null": form["omitted_as_null"],
        "api_version": parsed("api_version", values.api_version) or options["api_version"]["default"],
    }
    if len(customer_ids) > MOST_ACCOUNT_IDS:
        raise ConfigError(f"customer_id: there are over {MOST_ACCOUNT_IDS:,} ids. Give their manager instead.")
    if credentials is None or not customer_ids:
        raise ConfigError(*findings.problems or ["customer_id: it holds no id. An id has ten digits."])
    return Config(
        credentials=credentials,
        customer_ids=customer_ids,
        login_customer_id=login_customer_id,
        resources=tuple(resource for name, resource in streams_built_in.items() if name in chosen),
        built_in=streams_built_in,
        custom_queries=tuple(custom),
        start_date=start_date,
        end_date=end_date,
        **settings,
    )


def _entries(texts: Iterable[str]) -> list[str]:
    return [entry.strip() for text in texts for entry in re.split(r"[,;\r\n]", text) if entry.strip()]


def _streams(text: str, streams: Collection[str]) -> list[str]:
    selector = values.selector(text)
    if len(selector) <= 100 and (names := matching(selector, streams)):
        return names
    if selector in STARTING_FIELDS:
        query = json.dumps({"name": selector, "query": starting_query(selector)})
        raise ValueError(
            f"{quoted(text)} is a resource of Google's that is not built in. Take it out, and add this to "
            f"custom_queries, with any other fields that you need. Its stream is custom_{selector}: {query}"
        )
    if selector == "change_status":
        raise ValueError("change_status is no stream: the entity streams follow it. Choose history, or change_event.")
    others = f" The presets are: {', '.join(PRESETS)}. Any other resource of Google's takes a custom query."
    hint = did_you_mean(selector, [*streams, *PRESETS]) or did_you_mean(selector, STARTING_FIELDS) or others
    raise ValueError(f"{quoted(text)} matches no stream or preset.{hint}")


def _start_positions(texts: Iterable[str], streams: Collection[str], findings: Findings) -> dict[str, Start]:
    def position(entry: str) -> tuple[list[str], Start]:
        name, equals, start = map(str.strip, entry.partition("="))
        if not equals:
            raise ValueError(f"{quoted(entry)} is not name=date. Write, say, keyword_view=2026-01-31.")
        return _streams(name, streams), "today" if start.lower() == "today" else values.day(start)

    read = [found for entry in _entries(texts) if (found := findings.read("start_positions", position, entry))]
    # The entry that names the fewest streams is the most specific, and wins.
    read.sort(key=lambda found: -len(found[0]))
    return {name: start for names, start in read for name in names}


def _client_keys(entries: Iterable[Mapping[str, Any]], schema: Schema, findings: Findings) -> dict[str, str]:
    keys: dict[str, str] = {}
    for number, entry in enumerate(entries):
        pair = findings.fill(entry, schema, f"client_keys[{number}].")
        for account in findings.read("client_keys", values.account_ids, pair["customer_id"]) or ():
            if keys.setdefault(account, pair["client_key"]) != pair["client_key"]:
                findings.problems.append(f"client_keys: account {account} has two keys. Keep one.")
    return keys
