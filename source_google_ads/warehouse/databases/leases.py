"""Lock a shard in a warehouse that has no locks, with a lease: a row that expires unless it is renewed."""

import secrets
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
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


@contextmanager
def on_interruption(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` if the block is cut off by a signal's exception, such as Ctrl-C's, and let that pass."""
    try:
        yield
    except (Exception, GeneratorExit):
        raise
    except BaseException:
        action()
        raise


class LeasedDatabase(Database):
    """A database whose commits each run `next_renewal`, and count only if `renewed_condition` is then true."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._holder = secrets.token_hex(8)
        self._held_shards: set[str] = set()
        # Whether the table may have a row of this run's, which it also does for a moment if the shard is busy.
        self._has_lease_rows = False
        self._renewed_at = 0

    @abstractmethod
    def run_script(self, statements: Sequence[str]) -> list[Row]:
        """Run statements that are safe to repeat, each committing by itself, and give the last one's rows."""

    @abstractmethod
    def run_last_script(self, statements: Sequence[str]) -> None:
        """Run an interrupted run's last statements, each committing by itself, with few retries and short waits."""

    @abstractmethod
    def run_transaction(self, statements: Sequence[str]) -> None:
        """Run statements as `commit` promises to."""

    def commit(self, statements: Sequence[str]) -> None:
        with on_interruption(self._note_interruption):
            self.run_transaction(statements)

    def record_failure(self, insert: str) -> None:
        if self.is_interrupted:  # the run has seconds left, too few for a transaction and then a release
            self._release_all_and_run([insert])
        else:
            self.commit([insert])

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
            with on_interruption(self._note_interruption):
                self._has_lease_rows = True
                # Insert first, then look for others, so that of two runs that start together one sees the other.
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
            if self.is_interrupted:
                self._release_in_haste()
            else:
                # A lease that cannot be released lapses by itself.
                with on_interruption(self._release_in_haste), suppress(WarehouseError):
                    self.run_script([f"delete from {table} where {of_shard} and holder = {holder}"])

    def _note_interruption(self) -> None:
        self.is_interrupted = True

    def _release_in_haste(self) -> None:
        self._note_interruption()
        if self._has_lease_rows:
            with suppress(WarehouseError):
                self._release_all_and_run([])

    def _release_all_and_run(self, statements: Sequence[str]) -> None:
        """The release goes first, since it waits for a commit that was cut off, and matters more than the rest."""
        releases = []
        if self._has_lease_rows:
            releases.append(f"delete from {self.table(LEASES)} where holder = {self.text(self._holder)}")
        # It is tried again after an error, but not after a further interruption, which means that the time is up.
        self._has_lease_rows = False
        try:
            self.run_last_script([*releases, *statements])
        except WarehouseError:
            self._has_lease_rows = bool(releases)
            raise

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
