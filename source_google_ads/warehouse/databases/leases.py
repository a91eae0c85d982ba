"""Lock a shard in a warehouse that has no locks, with a lease: a row that expires unless it is renewed."""

import secrets
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.interface import ColumnType, Database, Row, WarehouseError

LEASES = "_google_ads_leases"
LEASE_SECONDS = 20 * 60
# Longer than a sync takes between commits, so that it needs no other renewal.
_RENEW_SECONDS = 10 * 60
LOST = "This run stood still for so long that another took its shard over. It writes nothing more."
# A lease names its shard, the run that holds it, and when it was last renewed, in seconds since 1970.
_COLUMNS = {"shard": ColumnType.TEXT, "holder": ColumnType.TEXT, "renewed": ColumnType.INTEGER}


class LeasedDatabase(Database):
    """A database whose commits each run `next_renewal`, and count only if `renewed_condition` is then true."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._holder = secrets.token_hex(8)
        self._held_shards: set[str] = set()
        self._renewed_at = 0

    @abstractmethod
    def run_script(self, statements: Sequence[str]) -> list[Row]:
        """Run statements that are safe to repeat, each committing by itself, and give the last one's rows."""

    @contextmanager
    def lock_shard(self, shard: str) -> Iterator[None]:
        if not self.describe([LEASES]):
            self.create_schema()
            self.create_table(LEASES, _COLUMNS)
        table = self.table(LEASES)
        now = int(time.time())
        of_shard = f"shard = {self.text(shard)}"
        holder = self.text(self._holder)
        try:
            # Insert first, then look for others, so that of two runs that start together at least one sees the other.
            other_holders = self.run_script(
                [
                    f"delete from {table} where {of_shard} and renewed < {now - LEASE_SECONDS}",
                    f"insert into {table} (shard, holder, renewed) values ({self.text(shard)}, {holder}, {now})",
                    f"select holder from {table} where {of_shard} and holder <> {holder}",
                ]
            )
            if other_holders:
                raise self.busy(shard, f" One that was killed holds it for {LEASE_SECONDS // 60} minutes.")
            if not self._held_shards:  # otherwise an older lease decides when to renew
                self._renewed_at = now
            self._held_shards.add(shard)
            yield
        finally:
            self._held_shards.discard(shard)
            with suppress(WarehouseError):  # it lapses by itself
                self.run_script([f"delete from {table} where {of_shard} and holder = {holder}"])

    def keep_leases(self) -> None:
        """Renew the leases of a run that reads or uploads for long with no commit, as `verify` does."""
        if self._held_shards and time.time() > self._renewed_at + _RENEW_SECONDS:
            self.run_script([self.next_renewal()])

    def next_renewal(self) -> str:
        """Build the SQL that renews the leases. Its unique timestamp shows whether its commit was applied."""
        self._renewed_at = max(int(time.time()), self._renewed_at) + 1
        holder = self.text(self._holder)
        return f"update {self.table(LEASES)} set renewed = {self._renewed_at} where holder = {holder}"

    @property
    def renewed_condition(self) -> str:
        """Write the SQL condition that the last renewal has reached every shard that this run holds."""
        ours = f"holder = {self.text(self._holder)} and renewed = {self._renewed_at}"
        return f"(select count(distinct shard) from {self.table(LEASES)} where {ours}) = {len(self._held_shards)}"
