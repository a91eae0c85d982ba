"""What sync_runs tells `status`: the last runs, and the shards and configs that have no account to show for them."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TypedDict

from source_google_ads.commands.overdue import is_overdue
from source_google_ads.commands.status.freshness import time_text
from source_google_ads.config.values import Shard
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.tables import SYNC_RUNS
from source_google_ads.warehouse.warehouse import label_of

_RUNS_SHOWN = 5


class Run(TypedDict):
    """A row of sync_runs, in short."""

    started_at: str
    shard: str
    status: str
    seconds: float
    accounts: int
    operations: int
    rows: int
    warnings: list[str]
    error: str | None


class FailedConfig(TypedDict):
    """A config, in one shard, whose last run failed."""

    config_file: str
    config_id: str
    shard: str
    started_at: str
    error: str | None


class ConfigRuns(NamedTuple):
    """The runs of one config in one shard, summed up by the last. Times are epoch microseconds."""

    shard: str
    # Both are empty for the runs of earlier releases.
    config_id: str
    config_file: str
    status: str
    error: str | None
    accounts: int
    first_at: int
    last_at: int
    # Its last two runs failed, with another config's run between them.
    fails_in_turns: bool


def last_runs(database: Database) -> Iterator[Run]:
    names = ("shard", "status", "seconds", "accounts", "operations", "rows", "warnings", "error")
    for started, shard, status, seconds, accounts, operations, rows, warnings, error in database.rows(
        f"select {database.epoch_micros('started_at')}, {', '.join(map(database.column, names))} "
        f"from {database.table(SYNC_RUNS)} order by started_at desc limit {_RUNS_SHOWN}"
    ):
        yield Run(
            started_at=time_text(int(started) // 10**6),
            shard=shard,
            status=status,
            seconds=float(seconds),
            accounts=int(accounts),
            operations=int(operations),
            rows=sum(json.loads(rows).values()),
            warnings=json.loads(warnings),
            error=error,
        )


def runs_by_config(database: Database, stored_columns: Collection[str]) -> list[ConfigRuns]:
    """Sum up each config's runs, the newest first. Those from before its number of shards changed are left out."""
    names = [f"coalesce({name}, '')" if name in stored_columns else "''" for name in ("config_id", "config_file")]
    status, error, accounts = map(database.column, ("status", "error", "accounts"))
    runs = (
        f"select shard, {names[0]} as config_id, {names[1]} as config_file, {status} as outcome, {error} as said, "
        f"{accounts} as account_count, {database.epoch_micros('started_at')} as run_at from {database.table(SYNC_RUNS)}"
    )
    ranked = (
        "select runs.*, min(run_at) over (partition by shard, config_id) as first_at, "
        "row_number() over (partition by shard, config_id order by run_at desc) as place, "
        "lag(outcome) over (partition by shard, config_id order by run_at) as outcome_before, "
        f"lag(config_id) over (partition by shard order by run_at) as config_before from ({runs}) as runs"
    )
    configs = []
    for shard, config_id, config_file, outcome, said, count, first_at, last_at, outcome_before, before in database.rows(
        "select shard, config_id, config_file, outcome, said, account_count, first_at, run_at, outcome_before, "
        f"config_before from ({ranked}) as ranked where place = 1 order by run_at desc"
    ):
        configs.append(
            ConfigRuns(
                shard=shard,
                config_id=config_id,
                config_file=config_file,
                status=outcome,
                error=said,
                accounts=int(count),
                first_at=int(first_at),
                last_at=int(last_at),
                fails_in_turns=outcome == outcome_before == "failed" and before != config_id,
            )
        )
    return [config for config in configs if not _is_resharded(config, configs)]


def _is_resharded(config: ConfigRuns, configs: Sequence[ConfigRuns]) -> bool:
    """Another number of shards has taken over if this config uses it now, or if it began after this one's last run."""
    return any(
        other.first_at > config.last_at or (other.config_id == config.config_id and other.last_at > config.last_at)
        for other in configs
        if _shard_count(other) != _shard_count(config)
    )


def failed_configs(configs: Sequence[ConfigRuns], max_age: float, now: float) -> list[FailedConfig]:
    return [
        FailedConfig(
            config_file=config.config_file,
            config_id=config.config_id,
            shard=config.shard,
            started_at=time_text(config.last_at // 10**6),
            error=config.error,
        )
        for config in configs
        if config.status == "failed" and _is_still_wanted(config, configs, max_age, now)
    ]


def missing_shards(
    configs: Sequence[ConfigRuns], account_ids: Collection[int], max_age: float, now: float
) -> list[str]:
    """List the shards of which sync_status shows nothing, for one config or for all."""
    missing = []
    for total in sorted(set(map(_shard_count, configs)) - {1}):
        recent = [
            config for config in configs if _shard_count(config) == total and config.last_at / 1e6 >= now - max_age
        ]
        # A config that is new, or was just edited, may not have come round to its other shards yet.
        settled = Counter(
            config.shard for config in recent if config.config_id and config.first_at / 1e6 < now - max_age
        )
        for shard in (Shard(number, total) for number in range(1, total + 1)):
            own = [config for config in recent if config.shard == label_of(shard)]
            holds_none = any(config.status == "ok" and not config.accounts for config in own)
            has_accounts = any(shard.holds(str(account)) for account in account_ids)
            known = sum(config.shard == label_of(shard) for config in configs)
            if not (holds_none or has_accounts) or known < max(settled.values(), default=0):
                missing.append(label_of(shard))
    return missing


def _is_still_wanted(config: ConfigRuns, configs: Sequence[ConfigRuns], max_age: float, now: float) -> bool:
    """Tell a failed config that runs beside others from one that has been edited, and so has a new id."""
    later = [other for other in configs if other.shard == config.shard and other.last_at > config.last_at]
    if not later:
        return True
    if not config.config_id:
        return False
    in_same_file = [other for other in later if other.config_file == config.config_file]
    if config.fails_in_turns:
        return not any(other.first_at > config.last_at for other in in_same_file)
    return not in_same_file and is_overdue(config.first_at / 1e6, config.last_at / 1e6, max_age, now)


def _shard_count(config: ConfigRuns) -> int:
    return int(config.shard.partition("/")[2])
