"""What a read of entities becomes: their present state, or their history."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh32_intdigest

from source_google_ads.accounts.account import Account
from source_google_ads.readers.contract import StreamContext
from source_google_ads.records.changes import CHANGE_COLUMNS, Change, change_columns, gone_entities, with_columns
from source_google_ads.records.columns import TIMESTAMP, column_name
from source_google_ads.records.layout import Properties, RecordLayout
from source_google_ads.records.rows import Row, column
from source_google_ads.records.spool import Chunk, chunk_of
from source_google_ads.resources.histories import RECOMPUTED
from source_google_ads.resources.resource import Kind
from source_google_ads.tracking import entities, versions
from source_google_ads.tracking.entities import EntityRows

_ROWS_A_CHUNK = 500
_EPOCH = datetime.fromtimestamp(0, UTC)
_NULLS = re.compile(rb',"\w+":null')


class Found(NamedTuple):
    """One account's read, with what the change feed said."""

    account: Account
    rows: EntityRows
    is_whole: bool
    changes: Mapping[str, Change]
    # The entities with a change that has not been sent.
    unsent: Collection[str]
    # The latest new change of a parent whose fields the rows have.
    of_parent: Change | None = None


class PresentState:
    """One row for each entity, sent when it differs."""

    def __init__(self, context: StreamContext[Any]) -> None:
        self._context = context
        self._added: Properties = CHANGE_COLUMNS if context.resource.kind is Kind.ENTITY else {}
        # A row's fingerprint leaves the change columns out, since they move though nothing has changed.
        self.layout, self._full_layout = context.layout(), context.layout(self._added)
        self.columns = self._full_layout.properties

    def gather(self, found: EntityRows, rows: list[Row], account_id: str, left_out: Collection[str]) -> None:
        """In a worker: convert some rows."""
        status = f"{self._context.resource.query.resource}.status"
        statuses = column(rows, status) if status in self._context.resource.query.fields else repeat(None, len(rows))
        converted = self.layout.convert(rows, account_id, left_out)
        prints = map(xxh32_intdigest, self._printed(converted.lines, rows, account_id))
        found.add(converted, prints, (each != "REMOVED" for each in statuses))

    def chunks(self, found: Found) -> Iterator[Chunk]:
        wanted, gone = None, list[str]()
        if self._context.is_incremental:
            ledger = self._context.state.ledgers.of(found.account.id)
            wanted, gone = entities.compare(ledger, found.rows, found.unsent, found.is_whole)
        return (chunk_of(lines, self._context.stamps()) for _, lines in self._lines(found, wanted, gone))

    def _printed(self, lines: list[bytes], rows: list[Row], account_id: str) -> list[bytes]:
        return lines

    def _lines(
        self, found: Found, wanted: Sequence[bool] | None, gone: Sequence[str]
    ) -> Iterator[tuple[Sequence[str], list[bytes]]]:
        context, account = self._context, found.account
        for rows in found.rows.wanted(wanted):
            added = (
                change_columns(list(map(found.changes.get, rows.keys)), account.zone, context.now)
                if self._added
                else {}
            )
            yield rows.keys, with_columns(rows.lines, added, context.selected)
        for start in range(0, len(gone), _ROWS_A_CHUNK):
            last = {name: found.changes.get(name) for name in gone[start : start + _ROWS_A_CHUNK]}
            yield (
                list(last),
                gone_entities(context.resource, self._full_layout, account.id, last, account.zone, context.now),
            )


class History(PresentState):
    """One row for each version of an entity or a re-read's row."""

    def __init__(self, context: StreamContext[Any]) -> None:
        super().__init__(context)
        self.columns = self.columns | {"valid_from": TIMESTAMP}
        settings = {column_name(field) for field in context.resource.query.fields if not RECOMPUTED.match(field)}
        # Neither the selected columns nor omitted_as_null has a say in what a version is.
        self._settings = RecordLayout(context.resource, context.field_types, selected=settings, omitted_as_null=True)

    def chunks(self, found: Found) -> Iterator[Chunk]:
        context, account, rows = self._context, found.account, found.rows
        position = context.state.position(account.id)

        def changed_at(name: str, is_new: bool) -> int | None:
            # An old change dates only a first version. Without a ledger, no version is known to be the first.
            is_news = name in found.unsent or (is_new and not position.is_untracked)
            listed = filter(None, (found.changes.get(name) if is_news else None, found.of_parent))
            times = (datetime.fromisoformat(each.utc(account.zone, context.now)) for each in listed)
            return max(((time - _EPOCH) // timedelta.resolution for time in times), default=None)

        seen = {
            name: (fingerprint or 1, is_live)
            for (name, is_live), fingerprint in zip(rows.names.items(), rows.prints, strict=True)
        }
        ledgers = context.state.ledgers
        ledger = ledgers.of(account.id) if context.is_incremental else ledgers.copy_of(account.id)
        new = versions.new_versions(
            ledger, seen, found.unsent, found.is_whole, changed_at, position.polled_at, context.now
        )
        # The revision never grows, since a greater one would hide the earlier versions.
        stored = context.state.stored
        stored.revision = stored.revision or context.now
        return self._versions(
            self._lines(found, [name in new for name in seen], sorted(new.keys() - seen.keys())),
            new,
            context.stamps(stored.revision),
        )

    def _printed(self, lines: list[bytes], rows: list[Row], account_id: str) -> list[bytes]:
        # Without its nulls, a row is the same after a field that it does not use comes or goes.
        return [_NULLS.sub(b"", line) for line in self._settings.convert(rows, account_id).lines]

    def _versions(
        self, batches: Iterator[tuple[Sequence[str], list[bytes]]], new: Mapping[str, versions.Version], stamp: bytes
    ) -> Iterator[Chunk]:
        for names, lines in batches:
            times = [(_EPOCH + timedelta(microseconds=new[name].valid_from)).isoformat() for name in names]
            rows = (msgspec.json.decode(line + b"}") for line in lines)
            renamed = [
                msgspec.json.encode(row | {"id": f"{row['id']}|{time}"})[:-1]
                for row, time in zip(rows, times, strict=True)
            ]
            yield chunk_of(with_columns(renamed, {"valid_from": times}, self._context.selected), stamp)
