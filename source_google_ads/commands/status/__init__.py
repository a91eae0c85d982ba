"""Say how fresh a warehouse is, from its own tables. Nothing is written, and Google is not asked."""

import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.commands.choices import read_option
from source_google_ads.commands.opening import Destination, address_of
from source_google_ads.commands.outcome import Outcome
from source_google_ads.commands.status import freshness, past_runs
from source_google_ads.config import values
from source_google_ads.config.file import load_config
from source_google_ads.warehouse.address import System
from source_google_ads.warehouse.databases import connect
from source_google_ads.warehouse.databases.interface import Database, WarehouseError
from source_google_ads.warehouse.records import ConnectionRecord
from source_google_ads.warehouse.tables import SYNC_RUNS, is_sync_runs
from source_google_ads.warehouse.warehouse import account_names, connection_records, nothing_synced


class StatusResult(TypedDict):
    """How a warehouse stands: its accounts, the worst first, and its last runs, the newest first."""

    status: Literal["ok", "behind", "failed"]
    accounts: list[freshness.AccountFreshness]
    runs: list[past_runs.Run]
    # The shards whose accounts are not even listed, since they have never run or never succeeded.
    missing_shards: list[str]
    failed_configs: list[past_runs.FailedConfig]
    gaps: list[freshness.Gap]
    # None if `verify` has never run, or this login may not read the state.
    verified_at: str | None
    error: str | None
    busy: NotRequired[bool]


def status(config_path: Path, to: Destination, schema: str, max_age: str, allows_deferred: bool) -> StatusResult:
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
        most_seconds = read_option("--max-age", values.seconds, max_age)
        with closing(_connect(config_path, to, schema)) as database:
            _read_into(result, database, most_seconds, time.time())
        result["status"] = "ok" if _is_well(result, allows_deferred) else "behind"
    result["error"] = outcome.error
    if outcome.is_busy:
        result["busy"] = True
    return result


def _read_into(result: StatusResult, database: Database, max_age: float, now: float) -> None:
    stored = database.describe([SYNC_STATUS, SYNC_RUNS])
    configs: list[past_runs.ConfigRuns] = []
    if SYNC_RUNS in stored and is_sync_runs(stored[SYNC_RUNS]):
        result["runs"] = list(past_runs.last_runs(database))
        configs = past_runs.runs_by_config(database, stored[SYNC_RUNS].columns)
    if SYNC_STATUS not in stored and not configs:
        raise nothing_synced(database.address)

    connections: list[ConnectionRecord] = []
    with suppress(WarehouseError):  # the login may see sync_status and sync_runs alone
        connections = connection_records(database)
    if verified_at := max((record.verified_at or 0 for record in connections), default=0):
        result["verified_at"] = freshness.time_text(verified_at)
    if SYNC_STATUS in stored:
        rows = list(freshness.read_statuses(database, stored[SYNC_STATUS].columns, now))
        names = account_names(connections)
        result["accounts"] = freshness.accounts_in(rows, names, max_age, now)
        result["gaps"] = freshness.gaps_in(rows, names)

    account_ids = [account["customer_id"] for account in result["accounts"]]
    result["missing_shards"] = past_runs.missing_shards(configs, account_ids, max_age, now)
    result["failed_configs"] = past_runs.failed_configs(configs, max_age, now)


def _is_well(result: StatusResult, allows_deferred: bool) -> bool:
    if not result["accounts"] or result["missing_shards"] or result["failed_configs"]:
        return False
    fine = ("ok", "deferred") if allows_deferred else ("ok",)
    return all(account["status"] in fine for account in result["accounts"])


def _connect(config_path: Path, to: Destination, schema: str) -> Database:
    """Read the config only if BigQuery signs in with it, so that a monitor needs none of Google Ads' secrets."""
    address, config = address_of(to, schema), None
    if address.system is System.DUCKDB and not Path(address.location).exists():
        raise nothing_synced(address)
    has_own_login = "key_file=" in address.location or "credentials=" in address.location
    if address.system is System.BIGQUERY and not has_own_login and config_path.exists():
        config = load_config(config_path)
    return connect(replace(address, is_read_only=True), config.credentials if config else None)
