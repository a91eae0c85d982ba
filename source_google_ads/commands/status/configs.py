"""Find in sync_runs the configs that fail and the shards that are missing, which have no account to show for them."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypedDict

from source_google_ads.commands.status.freshness import iso_time
from source_google_ads.commands.status.overdue import is_overdue
from source_google_ads.config.values import Shard
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.tables import SYNC_RUNS
from source_google_ads.warehouse.warehouse import label_of

# The columns of the summary query, as its SQL names them.
_SUMMARY_COLUMNS = (
    "shard",
    "config_id",
    "config_file",
    "outcome",
    "said",
    "account_count",
    "first_at",
    "run_at",
    "outcome_before",
    "config_before",
)


class FailedConfig(TypedDict):
    """A config, in one shard, whose last run failed."""

    config_file: str
    config_id: str
    shard: str
    started_at: str
    error: str | None


class ConfigRuns(NamedTuple):
    """The runs of one config in one shard, summed up by the last."""

    # Such as "2/4".
    shard: str
    # Both are empty for the runs of earlier releases.
    config_id: str
    config_file: str
    status: str
    error: str | None
    accounts: int
    # When its first and last runs started, in epoch seconds.
    first_at: float
    last_at: float
    # Its last two runs failed, with another config's run between them.
    fails_in_turns: bool

    @property
    def shard_count(self) -> int:
        return int(self.shard.partition("/")[2])


def runs_by_config(database: Database, stored_columns: Collection[str]) -> list[ConfigRuns]:
    """Sum up each config's runs, the newest first. Those from before its number of shards changed are left out."""
    configs = []
    for values in database.rows(_summary_query(database, stored_columns)):
        row = dict(zip(_SUMMARY_COLUMNS, values, strict=True))
        failed_twice = row["outcome"] == "failed" and row["outcome_before"] == "failed"
        configs.append(
            ConfigRuns(
                shard=row["shard"],
                config_id=row["config_id"],
                config_file=row["config_file"],
                status=row["outcome"],
                error=row["said"],
                accounts=int(row["account_count"]),
                first_at=int(row["first_at"]) / 1e6,
                last_at=int(row["run_at"]) / 1e6,
                fails_in_turns=failed_twice and row["config_before"] != row["config_id"],
            )
        )
    return [config for config in configs if not _is_resharded(config, configs)]


def _summary_query(database: Database, stored_columns: Collection[str]) -> str:
    """Select each config's last run in each shard, with the time of its first, and what ran just before it."""
    # An earlier release's table lacks these two columns, and its rows have nulls in them.
    config_id = "coalesce(config_id, '')" if "config_id" in stored_columns else "''"
    config_file = "coalesce(config_file, '')" if "config_file" in stored_columns else "''"
    runs = (
        f"select shard, {config_id} as config_id, {config_file} as config_file, "
        f"{database.column('status')} as outcome, {database.column('error')} as said, "
        f"{database.column('accounts')} as account_count, {database.epoch_micros('started_at')} as run_at "
        f"from {database.table(SYNC_RUNS)}"
    )
    ranked = (
        "select runs.*, min(run_at) over (partition by shard, config_id) as first_at, "
        "row_number() over (partition by shard, config_id order by run_at desc) as place, "
        "lag(outcome) over (partition by shard, config_id order by run_at) as outcome_before, "
        f"lag(config_id) over (partition by shard order by run_at) as config_before from ({runs}) as runs"
    )
    return f"select {', '.join(_SUMMARY_COLUMNS)} from ({ranked}) as ranked where place = 1 order by run_at desc"


def _is_resharded(config: ConfigRuns, configs: Sequence[ConfigRuns]) -> bool:
    """Tell whether another number of shards has taken over from the one that these runs had."""
    for successor in configs:
        if successor.shard_count == config.shard_count:
            continue
        began_afterwards = successor.first_at > config.last_at
        is_same_config_now = successor.config_id == config.config_id and successor.last_at > config.last_at
        if began_afterwards or is_same_config_now:
            return True
    return False


def failed_configs(configs: Sequence[ConfigRuns], max_age: float, now: float) -> list[FailedConfig]:
    """List the configs whose last run failed, less those that seem to have been replaced."""
    return [
        FailedConfig(
            config_file=config.config_file,
            config_id=config.config_id,
            shard=config.shard,
            started_at=iso_time(int(config.last_at)),
            error=config.error,
        )
        for config in configs
        if config.status == "failed" and _is_still_in_use(config, configs, max_age, now)
    ]


def _is_still_in_use(config: ConfigRuns, configs: Sequence[ConfigRuns], max_age: float, now: float) -> bool:
    """Tell whether a failed config still runs beside others. If it was edited, it goes on under a new id."""
    later_configs = [later for later in configs if later.shard == config.shard and later.last_at > config.last_at]
    if not later_configs:
        return True
    if not config.config_id:  # an earlier release ran it
        return False
    in_same_file = [later for later in later_configs if later.config_file == config.config_file]
    if config.fails_in_turns:
        # It has run beside another config, so only one that is new since its last run can be its edit.
        return not any(later.first_at > config.last_at for later in in_same_file)
    if in_same_file:
        return False
    # A config in another file may have replaced it, so it counts only once its first run is `max_age` old.
    return is_overdue(due_at=config.first_at, checked_at=config.last_at, max_age=max_age, now=now)


def missing_shards(
    configs: Sequence[ConfigRuns], account_ids: Collection[int], max_age: float, now: float
) -> list[str]:
    """List the shards of which sync_status shows nothing, for one config or for all. `account_ids` are its accounts."""
    missing = []
    configs_in_shard = Counter(config.shard for config in configs)
    for shard_count in sorted({config.shard_count for config in configs} - {1}):
        recent = [config for config in configs if config.shard_count == shard_count and config.last_at >= now - max_age]
        expected_configs = _configs_expected_in_each_shard(recent, begun_before=now - max_age)
        for number in range(1, shard_count + 1):
            shard = Shard(number, shard_count)
            lacks_a_config = configs_in_shard[label_of(shard)] < expected_configs
            if lacks_a_config or not _has_synced(shard, recent, account_ids):
                missing.append(label_of(shard))
    return missing


def _configs_expected_in_each_shard(recent: Sequence[ConfigRuns], begun_before: float) -> int:
    """Count the configs in the shard that has most.

    A config that is new, or was just edited, is not counted: it may not have come round to its other shards yet.
    """
    by_shard = Counter(config.shard for config in recent if config.config_id and config.first_at < begun_before)
    return max(by_shard.values(), default=0)


def _has_synced(shard: Shard, recent: Sequence[ConfigRuns], account_ids: Collection[int]) -> bool:
    """Tell whether sync_status has an account of the shard, or a recent run went well and found it to have none."""
    if any(shard.holds(str(account_id)) for account_id in account_ids):
        return True
    return any(config.shard == label_of(shard) and config.status == "ok" and not config.accounts for config in recent)
