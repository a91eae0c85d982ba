"""Compare the table of a stream without days, an entity or a re-read, with Google."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from source_google_ads.catalog.records.changes import status_columns
from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers import reader_for
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.entities.change_feed import ChangeFeed
from source_google_ads.readers.rereads.reader import ALL_ROWS
from source_google_ads.state.ledgers import entities
from source_google_ads.state.ledgers.entities import EntityRows
from source_google_ads.state.ledgers.interface import AccountLedger
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.positions import cursor_type
from source_google_ads.state.saved import StreamState
from source_google_ads.warehouse.databases.interface import Database, Row
from source_google_ads.warehouse.tables import Table
from source_google_ads.warehouse.verifying.comparison import Comparison, Difference
from source_google_ads.warehouse.verifying.row_differences import RowDecoder, differences_of, digest_of

# Stands for the fingerprint of an entity that is not there. None would mean that it is there, with an unknown one.
_ABSENT = "absent"


class WholeComparison(Comparison):
    """A comparison of all of an account's rows in an entity or re-read stream."""

    def __init__(self, database: Database, table: Table, stream: StreamContext[Any], account: Account) -> None:
        super().__init__(database, table, stream, account)
        is_entity = stream.resource.kind is Kind.ENTITY
        self._status_columns = status_columns(stream.resource, table.columns) if is_entity else []
        # An empty state makes the reader plan a full read.
        empty_state = StreamState(table.name, {}, cursor_type(stream.resource))
        reader = reader_for(replace(stream, state=empty_state), ChangeFeed())
        self.reads = reader.reads(account, is_due=True)
        # What Google served. After the comparison they are kept only if something differs, for `unrepaired`.
        self._served_id_hashes: set[int] = set()
        self._served_digest = 0

    def take(self, item: Any) -> None:
        """Compare the read's only item, which has all the account's rows."""
        served, _ = item
        ledger = self._stream.state.ledgers.copy_of(self.account.id)
        self.rows += served.count
        if isinstance(served, EntityRows):
            self._compare_entities(served, ledger)
        else:
            self._compare_reread(served, ledger)

    def unrepaired(self) -> list[Difference]:
        is_repaired = digest_of(self._comparable_rows(self._make_decoder())) == self._served_digest
        return [] if is_repaired else list(self.differences)

    def _compare_entities(self, served: EntityRows, ledger: AccountLedger) -> None:
        """A difference is expected in each entity whose fingerprint at Google is not the one that was synced."""
        synced_fingerprints = entities.fingerprints(ledger)
        served_fingerprints = dict(zip(served.names, served.fingerprints, strict=True))
        self._served_id_hashes = set(map(hash, served_fingerprints))

        def served_chunks() -> Iterator[Chunk]:
            return (chunk_of(rows.lines) for rows in served.batches())

        def has_changed_since_sync(row: Row) -> bool:
            entity_id = row[0]
            synced = synced_fingerprints.get(entity_id, _ABSENT)
            return synced is not None and synced != served_fingerprints.get(entity_id, _ABSENT)

        self._compare(served_chunks, is_expected=has_changed_since_sync)

    def _compare_reread(self, served: Snapshot, ledger: AccountLedger) -> None:
        """Every difference is expected if the digest of Google's rows is not the one that was synced."""
        synced_digest = ledger.digest_of(ALL_ROWS) if ALL_ROWS in ledger else 0
        has_changed_since_sync = synced_digest is not None and synced_digest != served.digest
        self._compare(lambda: served.chunks(b""), is_expected=lambda row: has_changed_since_sync)

    def _compare(self, served_chunks: Callable[[], Iterable[Chunk]], is_expected: Callable[[Row], bool]) -> None:
        """Set `differences`. There are two at most: one for the rows expected to differ, and one for the rest."""
        decoder = self._make_decoder()
        groups = differences_of(decoder, served_chunks, self._comparable_rows(decoder), group_of=is_expected)
        self.differences = [Difference(days=None, is_expected=bool(key), rows=rows) for key, rows in groups.items()]
        if self.differences:
            self._served_digest = digest_of(decoder.rows_of(served_chunks()))
        else:
            self._served_id_hashes = set()

    def _comparable_rows(self, decoder: RowDecoder) -> Iterator[Row]:
        """Yield the table's rows, except entities that are marked as removed and that Google no longer returns."""
        compared_count = len(decoder.columns)
        # The status columns are read even if they are not compared.
        columns = decoder.columns + [name for name in self._status_columns if name not in decoder.columns]
        status_indexes = [columns.index(name) for name in self._status_columns]
        for row in self._stored_rows(columns):
            if hash(row[0]) in self._served_id_hashes or all(row[index] != "REMOVED" for index in status_indexes):
                yield row[:compared_count]
