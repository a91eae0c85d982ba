"""Say how fresh a warehouse is, from its own tables. Nothing is written, and Google is not asked."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.commands.choices import read_option
from source_google_ads.commands.opening import Destination
from source_google_ads.commands.outcome import Outcome
from source_google_ads.commands.read_only import connect_read_only
from source_google_ads.commands.status.configs import (
    ConfigRuns,
    FailedConfig,
    failed_configs,
    missing_shards,
    runs_by_config,
)
from source_google_ads.commands.status.freshness import (
    AccountFreshness,
    Gap,
    accounts_in,
    gaps_in,
    iso_time,
    read_statuses,
)
from source_google_ads.commands.status.past_runs import Run, last_runs
from source_google_ads.config import values
from source_google_ads.warehouse.databases.interface import Database, WarehouseError
from source_google_ads.warehouse.records import ConnectionRecord
from source_google_ads.warehouse.tables import SYNC_RUNS, is_sync_runs
from source_google_ads.warehouse.warehouse import account_names, connection_records, nothing_synced


class StatusResult(TypedDict):
    """How a warehouse stands: its accounts, the worst first, and its last runs, the newest first."""

    status: Literal["ok", "behind", "failed"]
    accounts: list[AccountFreshness]
    runs: list[Run]
    # The shards whose accounts are not even listed, since they have never run or never succeeded.
    missing_shards: list[str]
    failed_configs: list[FailedConfig]
    gaps: list[Gap]
    # None if `verify` has never run, or this login may not read the state.
    verified_at: str | None
    error: str | None
    busy: NotRequired[bool]


def status(config_path: Path, to: Destination, schema: str, max_age: str, allows_deferred: bool) -> StatusResult:
    """Read the warehouse and judge it. A failure is not raised, but told in the result."""
    outcome = Outcome()
    result = StatusResult(
        status="failed",
        accounts=[],
        runs=[],
        missing_shards=[],
        failed_configs=[],
        gaps=[],
        verified_at=None,
        error=None,
    )
    with outcome.collecting():
        max_age_seconds = read_option("--max-age", values.seconds, max_age)
        with closing(connect_read_only(config_path, to, schema)) as database:
            _fill_result(result, database, max_age_seconds, time.time())
        result["status"] = "ok" if _is_well(result, allows_deferred) else "behind"
    result["error"] = outcome.error
    if outcome.is_busy:
        result["busy"] = True
    return result


def _fill_result(result: StatusResult, database: Database, max_age: float, now: float) -> None:
    """Read sync_runs, the saved state and sync_status into the result. A failure keeps what was read before it."""
    tables = database.describe([SYNC_STATUS, SYNC_RUNS])
    configs: list[ConfigRuns] = []
    if SYNC_RUNS in tables and is_sync_runs(tables[SYNC_RUNS]):
        result["runs"] = list(last_runs(database))
        configs = runs_by_config(database, tables[SYNC_RUNS].columns)
    if SYNC_STATUS not in tables and not configs:
        raise nothing_synced(database.address)

    connections: list[ConnectionRecord] = []
    with suppress(WarehouseError):  # the login may see sync_status and sync_runs alone
        connections = connection_records(database)
    verified_at = max((record.verified_at or 0 for record in connections), default=0)
    if verified_at:
        result["verified_at"] = iso_time(verified_at)
    if SYNC_STATUS in tables:
        rows = list(read_statuses(database, tables[SYNC_STATUS].columns, now))
        names = account_names(connections)
        result["accounts"] = accounts_in(rows, names, max_age, now)
        result["gaps"] = gaps_in(rows, names)

    account_ids = [account["customer_id"] for account in result["accounts"]]
    result["missing_shards"] = missing_shards(configs, account_ids, max_age, now)
    result["failed_configs"] = failed_configs(configs, max_age, now)


def _is_well(result: StatusResult, allows_deferred: bool) -> bool:
    if not result["accounts"] or result["missing_shards"] or result["failed_configs"]:
        return False
    accepted = ("ok", "deferred") if allows_deferred else ("ok",)
    return all(account["status"] in accepted for account in result["accounts"])
