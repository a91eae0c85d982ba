"""One run of `purge`: say what would go, have that confirmed, and remove it."""

from collections.abc import Callable, Sequence

from source_google_ads.commands.choices import account_ids_of
from source_google_ads.commands.opening import ConfigSource, Destination, address_of, open_warehouse
from source_google_ads.common.log import Log
from source_google_ads.common.problems import ConfigError, SourceError
from source_google_ads.config.file import load_config
from source_google_ads.warehouse.purge import Purge


def purge(
    source: ConfigSource,
    to: Destination,
    schema: str,
    *,
    accounts: Sequence[str],
    streams: Sequence[str],
    say: Callable[[str], None],
    confirm: Callable[[], bool],
    log: Log,
) -> None:
    """Remove some accounts' rows or some streams' tables, if `confirm` agrees once the rows have been counted."""
    account_ids = account_ids_of(accounts)
    if not account_ids and not streams:
        raise ConfigError("Say what to remove, with --account ID or --stream NAME.")
    with open_warehouse(load_config(source, log), address_of(to, schema), log) as warehouse:
        removal = Purge(warehouse, account_ids, [name.strip() for name in streams])
        say(f"In {warehouse.database.address}, schema {schema}, this removes:")
        for table, rows in removal.rows.items():
            if rows or table in streams:
                say(f"  {rows:11,} rows of {table}")
        say(f"That is {sum(removal.rows.values()):,} rows, and Google may no longer have them.")
        if not confirm():
            raise SourceError("Nothing was removed.")
        not_dropped = removal.run()
        for table, reason in not_dropped.items():
            say(f"{table} is now empty, but could not be dropped. {reason}")
        say("Removed. What the config still names is read again at the next sync, as far as Google has it.")
