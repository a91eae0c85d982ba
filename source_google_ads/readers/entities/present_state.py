"""The output of an entity stream: one row for each entity."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress
from typing import Any

from xxhash import xxh32_intdigest

from source_google_ads.catalog.records.changes import CHANGE_COLUMNS
from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.catalog.records.rows import Row
from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.readers.entities.outputs import EntityOutput, FetchedEntities
from source_google_ads.state.ledgers import entities
from source_google_ads.state.ledgers.entities import EntityRows


class PresentState(EntityOutput):
    """Outputs one row for each entity, whenever it differs from what was last sent."""

    def chunks(self, fetched: FetchedEntities) -> Iterator[Chunk]:
        if not self._context.is_incremental:
            return self._returned_chunks(fetched, wanted=None, undated=set())
        ledger = self._context.state.ledgers.of(fetched.account.id)
        to_send = entities.compare(ledger, fetched.rows, fetched.unsent, fetched.is_whole)
        undated = to_send.perhaps_unchanged - fetched.changes.keys()
        return chain(self._returned_chunks(fetched, to_send.wanted, undated), self._gone_chunks(fetched, to_send.gone))

    def rebuild_from_table(self, account_id: str, rows: Iterable[Mapping[str, Any]]) -> None:
        are_live = {row["id"]: self._is_live(row) for row in rows}
        entities.rebuild_from_table(self._context.state.ledgers.of(account_id), are_live)

    def names_in_ledger(self, account_id: str) -> Iterable[str]:
        return entities.fingerprints(self._context.state.ledgers.of(account_id)).keys()

    def _last_returned(self, account_id: str) -> dict[str, bool]:
        return entities.sent_names(self._context.state.ledgers.of(account_id))

    def _fingerprints(
        self, gathered: EntityRows, converted: KeyedRows, rows: list[Row], account_id: str
    ) -> Iterable[int]:
        return map(xxh32_intdigest, converted.lines)

    def _returned_chunks(
        self, fetched: FetchedEntities, wanted: Sequence[bool] | None, undated: set[str]
    ) -> Iterator[Chunk]:
        """Yield the rows. `undated` entities, which the 90-day feed does not list, keep the table's change times."""
        stamp = self._context.stamps()
        for names, lines in self._returned_rows(fetched, wanted):
            dated_lines = list(compress(lines, (name not in undated for name in names)))
            undated_lines = list(compress(lines, (name in undated for name in names)))
            yield chunk_of(dated_lines, stamp)
            if undated_lines:
                yield chunk_of(undated_lines, stamp)._replace(unread=frozenset(CHANGE_COLUMNS))

    def _gone_chunks(self, fetched: FetchedEntities, gone: Sequence[str]) -> Iterator[Chunk]:
        """For the entities that Google no longer returns, update only the status and keep the other columns."""
        stamp = self._context.stamps()
        unread = frozenset(self.layout.fields).difference(self._status_columns)
        for rows in self._gone_rows(fetched, gone):
            yield chunk_of(rows.lines, stamp)._replace(unread=unread)
