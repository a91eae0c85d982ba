"""The config as the rest of the package sees it. spec.yaml describes each option."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from google.auth.credentials import Credentials

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.schedule import WEEK
from source_google_ads.config.resync import Resync
from source_google_ads.config.store import StoreLocation
from source_google_ads.config.values import Shard, Start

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
    # The built-in streams that the config chooses.
    resources: tuple[Resource, ...]
    # Every built-in stream, offered or not, with its extra fields.
    built_in: Mapping[str, Resource] = field(repr=False)
    custom_queries: tuple[Resource, ...]
    conversion_window_days: int
    start_date: date | None
    end_date: date | None
    start_positions: Mapping[str, Start]
    # The three intervals are in seconds.
    entity_interval: float
    report_interval: float
    reread_interval: float
    daily_operations_budget: int  # 0 for no limit
    shard: Shard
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
        """List the chosen built-in streams and the custom queries."""
        return (*self.resources, *self.custom_queries)

    @property
    def usable_budget(self) -> float:
        """Give this connection's operations a day, less a reserve for `check` and `discover`."""
        if not self.daily_operations_budget:
            return math.inf
        share = self.daily_operations_budget // self.shard.total
        reserve = min(_MOST_RESERVED_OPERATIONS, share // 20)
        return share - reserve

    def lookback_of(self, resource: Resource) -> int:
        """Give the days before today that each poll of a report or log re-reads."""
        return resource.lookback_days or self.conversion_window_days

    def interval_of(self, resource: Resource) -> float:
        """Give the least seconds between two polls of a resource."""
        if resource.same_in_every_account and not resource.is_custom and self.reread_interval:
            return max(self.reread_interval, WEEK)
        by_kind = {Kind.ENTITY: self.entity_interval, Kind.REREAD: self.reread_interval, Kind.AS_WRITTEN: 0}
        return by_kind.get(resource.kind, self.report_interval)
