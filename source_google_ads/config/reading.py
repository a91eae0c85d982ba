"""Turn the config as the user typed it into a `Config`, and collect all that is wrong with it."""

from collections.abc import Callable, Collection, Mapping
from datetime import date
from typing import Any, TypeVar

from google.auth.credentials import Credentials

from source_google_ads.catalog.resources import BUILT_IN, SYNC_STATUS
from source_google_ads.common.log import SILENT, Log
from source_google_ads.common.problems import ConfigError
from source_google_ads.common.redaction import known_secrets
from source_google_ads.config import values
from source_google_ads.config.credentials import read_credentials
from source_google_ads.config.form import Findings, Schema, specification
from source_google_ads.config.other_tools import refuse_other_tools
from source_google_ads.config.queries import read_queries, with_extra_fields
from source_google_ads.config.resync import read_resyncs
from source_google_ads.config.settings import Config
from source_google_ads.config.store import store_location
from source_google_ads.config.stream_names import read_resources, read_start_positions
from source_google_ads.config.variables import refuse_variables

T = TypeVar("T")

MOST_ACCOUNT_IDS = 20_000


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
    options = _Options(typed, findings)

    # The user sees the problems in the order of these steps.
    credentials = options.credentials()
    customer_ids = options.customer_ids()
    login_customer_id = options.login_customer_id()
    built_in = with_extra_fields(options["extra_fields"], options.entry_schema("extra_fields"), findings)
    custom_queries = read_queries(options["custom_queries"], options.entry_schema("custom_queries"), findings)
    streams = [*BUILT_IN, *(resource.name for resource in custom_queries), SYNC_STATUS]
    chosen = options.chosen_streams(streams)
    start_date, end_date = options.date_range()
    account_labels = options.account_labels()
    store_secret = options["ledger_store_credentials"]
    known_secrets.add(store_secret or "")
    resyncs = read_resyncs(options["resync"], options.entry_schema("resync"), streams, findings)
    ledger_store = options.parsed("ledger_store", lambda text: store_location(text, store_secret, credentials))
    excluded_customer_ids = options.account_ids("excluded_customer_ids")
    start_positions = read_start_positions(options["start_positions"], streams, findings)
    shard = options.parsed("shard", values.shard) or values.Shard()
    client_keys = options.client_keys()
    entity_interval = options.interval("entity_interval")
    report_interval = options.interval("report_interval")
    reread_interval = options.interval("reread_interval")
    api_version = options.parsed("api_version", values.api_version) or options.default("api_version")

    if len(customer_ids) > MOST_ACCOUNT_IDS:
        raise ConfigError(f"customer_id: there are over {MOST_ACCOUNT_IDS:,} ids. Give their manager instead.")
    if credentials is None or not customer_ids:
        problems = findings.problems or ["customer_id: it holds no id. An id has ten digits."]
        raise ConfigError(*problems)
    return Config(
        credentials=credentials,
        customer_ids=customer_ids,
        excluded_customer_ids=frozenset(excluded_customer_ids),
        account_labels=account_labels,
        login_customer_id=login_customer_id,
        include_client_accounts=options.includes_clients,
        resources=tuple(resource for name, resource in built_in.items() if name in chosen),
        built_in=built_in,
        custom_queries=tuple(custom_queries),
        conversion_window_days=int(options["conversion_window_days"]),
        start_date=start_date,
        end_date=end_date,
        start_positions=start_positions,
        entity_interval=entity_interval,
        report_interval=report_interval,
        reread_interval=reread_interval,
        daily_operations_budget=int(options["daily_operations_budget"]),
        shard=shard,
        omitted_as_null=options["omitted_as_null"],
        client_keys=client_keys,
        resync=tuple(resyncs),
        state_limit=round(options["state_limit_mb"] * 1e6),
        ledger_store=ledger_store,
        uses_revisions=options["oversize_reports"] == "revisions",
        api_version=api_version,
        num_workers=int(options["num_workers"]),
        request_timeout_ms=int(options["request_timeout_ms"]),
        max_retries=int(options["max_retries"]),
        retry_backoff_ms=int(options["retry_backoff_ms"]),
    )


class _Options:
    """A config's top-level options, with defaults filled in. Its methods parse them, and add problems to `findings`."""

    def __init__(self, typed: Mapping[str, Any], findings: Findings) -> None:
        schema = specification()["connectionSpecification"]
        self._schemas: Mapping[str, Any] = schema["properties"]
        self._findings = findings
        self._values = findings.fill(typed, schema)
        self._reads_all_accounts = str(self["customer_id"]).lower() == values.ALL_ACCOUNTS
        self.includes_clients: bool = self["include_client_accounts"] or self._reads_all_accounts

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def default(self, key: str) -> Any:
        return self._schemas[key]["default"]

    def entry_schema(self, key: str) -> Schema:
        """Give the schema of one entry of an option that is a list."""
        schema: Schema = self._schemas[key]["items"]
        return schema

    def parsed(self, key: str, parse: Callable[[Any], T]) -> T | None:
        """Parse an option. Give None if it is unset or invalid."""
        return self._findings.read(key, parse, self[key])

    def interval(self, key: str) -> float:
        return self.parsed(key, values.seconds) or 0

    def account_ids(self, key: str) -> list[str]:
        """Give the valid ids of an option that is one text, or a list of texts."""
        texts = self[key] if isinstance(self[key], list) else [self[key]]
        ids: list[str] = []
        for text in texts:
            ids += self._findings.read(key, values.account_ids, text) or []
        return ids

    def credentials(self) -> Credentials | None:
        if self["credentials"] is None:
            return None
        return read_credentials(self["credentials"], self._schemas["credentials"], self._findings)

    def customer_ids(self) -> tuple[str, ...]:
        """Give `customer_id`, which may be `all`, and then `additional_customer_ids`, without repeats."""
        ids = [values.ALL_ACCOUNTS] if self._reads_all_accounts else self.account_ids("customer_id")
        ids += self.account_ids("additional_customer_ids")
        return tuple(dict.fromkeys(ids))

    def login_customer_id(self) -> str | None:
        if self._reads_all_accounts:
            return None  # each account that `all` finds is reached directly, or through the manager that lists it
        return self.parsed("login_customer_id", values.account_id)

    def chosen_streams(self, streams: Collection[str]) -> set[str]:
        """Read `resources`. Its default applies only to a config without custom queries."""
        selectors = self["resources"] or []
        if not selectors and not self["custom_queries"]:
            selectors = self.default("resources")
        return read_resources(selectors, streams, self._findings)

    def date_range(self) -> tuple[date | None, date | None]:
        start_date = self.parsed("start_date", values.day)
        end_date = self.parsed("end_date", values.day)
        if start_date and end_date and start_date > end_date:
            self._findings.problems.append(f"start_date {start_date} is after end_date {end_date}. Swap or clear them.")
        return start_date, end_date

    def account_labels(self) -> frozenset[str]:
        labels = frozenset(label.strip() for label in self["account_labels"] if label.strip())
        if labels and not self.includes_clients:
            self._findings.problems.append(
                "account_labels chooses among a manager's clients. Turn on include_client_accounts."
            )
        return labels

    def client_keys(self) -> dict[str, str]:
        """Give the client key of each account that has one."""
        keys: dict[str, str] = {}
        for number, entry in enumerate(self["client_keys"]):
            form = self._findings.fill(entry, self.entry_schema("client_keys"), f"client_keys[{number}].")
            accounts = self._findings.read("client_keys", values.account_ids, form["customer_id"]) or []
            for account in accounts:
                first_key = keys.setdefault(account, form["client_key"])
                if first_key != form["client_key"]:
                    self._findings.problems.append(f"client_keys: account {account} has two keys. Keep one.")
        return keys
