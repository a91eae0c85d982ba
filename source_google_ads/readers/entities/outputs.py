"""Turn a read of entities into output rows: their present state, or their history."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh32_intdigest

from source_google_ads.catalog.gaql.query import owner
from source_google_ads.catalog.records.changes import (
    CHANGE_COLUMNS,
    Change,
    change_columns,
    gone_entities,
    status_columns,
    with_columns,
)
from source_google_ads.catalog.records.columns import TIMESTAMP, column_name
from source_google_ads.catalog.records.layout import KeyedRows, Properties, RecordLayout
from source_google_ads.catalog.records.rows import Row, column
from source_google_ads.catalog.records.spool import Chunk, chunk_of
from source_google_ads.catalog.resources.histories import RECOMPUTED, RECOMPUTED_PARTS
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import StreamContext
from source_google_ads.state.ledgers import entities, versions
from source_google_ads.state.ledgers.entities import EntityRows

_ROWS_A_CHUNK = 500
_EPOCH = datetime.fromtimestamp(0, UTC)
_DEFAULTS = (None, 0, "", "UNSPECIFIED", "[]")
_NULLS = re.compile(rb',"\w+":null')
_RECOMPUTED_BYTES = [part.encode() for part in RECOMPUTED_PARTS]


class Found(NamedTuple):
    """The entities that one account's read found, with their changes from the change feed."""

    account: Account
    rows: EntityRows
    is_whole: bool
    changes: Mapping[str, Change]
    # The entities with a change that has not been sent.
    unsent: Collection[str]

    def cause(self, name: str) -> Change | None:
        """Give the change that dates a row: its own if that is new, or else a parent's new one, or its own last."""
        inherited = None if name in self.unsent else self.rows.inherited.get(name)
        return inherited._replace(status="CHANGED") if inherited else self.changes.get(name)


class PresentState:
    """Outputs one row for each entity, whenever it differs from what was last sent."""

    def __init__(self, context: StreamContext[Any]) -> None:
        self._context = context
        self._added: Properties = CHANGE_COLUMNS if context.resource.kind is Kind.ENTITY else {}
        # Fingerprints leave out the change columns, which can differ between reads of an unchanged entity.
        self.layout, self._full_layout = context.layout(), context.layout(self._added)
        self.columns = self._full_layout.properties
        self._statuses = status_columns(context.resource, self.columns)
        self.columns_for_rebuild: Sequence[str] = ("id", *self._statuses)

    def rebuild_from_table(self, account_id: str, rows: Iterable[Mapping[str, Any]]) -> None:
        are_live = {row["id"]: self._is_live(row) for row in rows}
        entities.rebuild_from_table(self._context.state.ledgers.of(account_id), are_live)

    def vanished(self, found: Found) -> set[str]:
        """Name the entities that only an empty reply says are gone. The feed's word confirms a removal."""
        if not self._context.is_incremental or (found.rows.count and not found.rows.has_empty_reply):
            return set()
        expected = self._sent_names(found.account.id) if found.is_whole else {}
        expected |= dict.fromkeys(found.unsent, True)
        lacking = expected.keys() - found.rows.names.keys()
        removed = {name for name, change in found.changes.items() if change.status == "REMOVED"}
        if not any(expected[name] for name in lacking - removed):
            return set()  # no live entity is at stake
        return {name for name in lacking if name not in removed or not expected[name]}

    def _sent_names(self, account_id: str) -> dict[str, bool]:
        return entities.sent_names(self._context.state.ledgers.of(account_id))

    def gather(self, found: EntityRows, rows: list[Row], account_id: str, left_out: Collection[str]) -> None:
        """Convert some rows and add them to `found`. Runs in a worker thread."""
        status = f"{self._context.resource.query.resource}.status"
        statuses = column(rows, status) if status in self._context.resource.query.fields else repeat(None, len(rows))
        converted = self.layout.convert(rows, account_id, left_out)
        fingerprints = self._fingerprints(found, converted, rows, account_id)
        found.add(converted, fingerprints, (each != "REMOVED" for each in statuses))

    def chunks(self, found: Found) -> Iterator[Chunk]:
        if not self._context.is_incremental:
            return self._present_chunks(found, None, set())
        ledger = self._context.state.ledgers.of(found.account.id)
        wanted, gone, perhaps_unchanged = entities.compare(ledger, found.rows, found.unsent, found.is_whole)
        # For an entity that Google no longer returns, update only the status and keep the other columns.
        unread, stamp = frozenset(self.layout.fields).difference(self._statuses), self._context.stamps()
        removals = (chunk_of(lines, stamp)._replace(unread=unread) for _, lines in self._gone_lines(found, gone))
        return chain(self._present_chunks(found, wanted, perhaps_unchanged - found.changes.keys()), removals)

    def _present_chunks(self, found: Found, wanted: Sequence[bool] | None, undated: set[str]) -> Iterator[Chunk]:
        """Yield the rows. `undated` entities, which the 90-day feed does not list, keep the table's change times."""
        stamp = self._context.stamps()
        for names, lines in self._lines(found, wanted):
            yield chunk_of(list(compress(lines, (name not in undated for name in names))), stamp)
            if kept := list(compress(lines, (name in undated for name in names))):
                yield chunk_of(kept, stamp)._replace(unread=frozenset(CHANGE_COLUMNS))

    def _is_live(self, row: Mapping[str, Any]) -> bool:
        return all(row[name] != "REMOVED" for name in self._statuses)

    def _fingerprints(self, found: EntityRows, converted: KeyedRows, rows: list[Row], account_id: str) -> Iterable[int]:
        return map(xxh32_intdigest, converted.lines)

    def _lines(self, found: Found, wanted: Sequence[bool] | None) -> Iterator[tuple[Sequence[str], list[bytes]]]:
        context, account = self._context, found.account
        for rows in found.rows.wanted(wanted):
            added = (
                change_columns(
                    list(map(found.cause if found.rows.inherited else found.changes.get, rows.keys)),
                    account.zone,
                    context.now,
                )
                if self._added
                else {}
            )
            yield rows.keys, with_columns(rows.lines, added, context.selected)

    def _gone_lines(self, found: Found, gone: Sequence[str]) -> Iterator[tuple[Sequence[str], list[bytes]]]:
        context, account = self._context, found.account
        for start in range(0, len(gone), _ROWS_A_CHUNK):
            last = {name: found.changes.get(name) for name in gone[start : start + _ROWS_A_CHUNK]}
            yield (
                list(last),
                gone_entities(context.resource, self._full_layout, account.id, last, account.zone, context.now),
            )


class History(PresentState):
    """Outputs one row for each version of an entity, or of a re-read's row."""

    def __init__(self, context: StreamContext[Any]) -> None:
        super().__init__(context)
        self.columns = self.columns | {"valid_from": TIMESTAMP}
        # A row that has its parent's own fields is dated by the later of their edits.
        self._has_parents_fields = bool(set(map(owner, context.resource.extra_fields)) - {context.resource.base})
        settings = {column_name(field) for field in context.resource.query.fields if not RECOMPUTED.match(field)}
        # What counts as a new version must not depend on the selected columns or on omitted_as_null.
        self._settings = RecordLayout(context.resource, context.field_types, selected=settings, omitted_as_null=True)
        self._setting_columns = sorted(settings - set(map(column_name, context.field_types.missing)))
        self.columns_for_rebuild = list(dict.fromkeys(["id", "valid_from", *self._statuses, *self._setting_columns]))

    def rebuild_from_table(self, account_id: str, rows: Iterable[Mapping[str, Any]]) -> None:
        latest: dict[str, versions.Version] = {}
        for row in rows:
            name, valid_from = row["id"].rpartition("|")[0], row["valid_from"]
            if name and valid_from and (name not in latest or latest[name].valid_from < valid_from):
                latest[name] = versions.Version(self._stored_fingerprint(row), self._is_live(row), valid_from, 0)
        position = self._context.state.position(account_id)
        resent_at = max(self._context.now, position.cursor.polled_at or 0)
        versions.rebuild_from_table(self._context.state.ledgers.of(account_id), latest, resent_at)

    def _sent_names(self, account_id: str) -> dict[str, bool]:
        latest = versions.latest(self._context.state.ledgers.of(account_id))
        return {name: version.is_live for name, version in latest.items() if version.fingerprint}

    def chunks(self, found: Found) -> Iterator[Chunk]:
        context, account, rows = self._context, found.account, found.rows
        position = context.state.position(account.id)

        def changed_at(name: str, is_new: bool) -> int | None:
            # An already sent change can date only a row's first version, and only a ledger shows which is first.
            can_use_change = (
                name in found.unsent or name in rows.inherited or (is_new and not position.sent.is_untracked)
            )
            if not (can_use_change and (change := found.cause(name))):
                return None
            if self._has_parents_fields:
                change = max(change, rows.inherited.get(name, change), key=lambda each: each.local_time)
            return (datetime.fromisoformat(change.utc(account.zone, context.now)) - _EPOCH) // timedelta.resolution

        seen = {
            name: (fingerprint or 1, is_live)
            for (name, is_live), fingerprint in zip(rows.names.items(), rows.fingerprints, strict=True)
        }

        def as_stored() -> dict[str, int]:
            pairs = (pair for each in rows.wanted(None) for pair in zip(*each, strict=True))
            return {name: self._stored_fingerprint(msgspec.json.decode(line + b"}")) for name, line in pairs}

        ledgers = context.state.ledgers
        ledger = ledgers.of(account.id) if context.is_incremental else ledgers.copy_of(account.id)
        new = versions.new_versions(
            ledger,
            seen,
            found.unsent,
            found.is_whole,
            changed_at,
            position.cursor.polled_at,
            context.now,
            as_stored,
            rows.former_fingerprints,
        )
        # The revision never grows, since a greater one would hide the earlier versions.
        stored = context.state.saved
        stored.revision = stored.revision or context.now
        return self._versions(
            chain(
                self._lines(found, [name in new for name in seen]),
                self._gone_lines(found, sorted(new.keys() - seen.keys())),
            ),
            new,
            context.stamps(stored.revision),
        )

    def _fingerprints(self, found: EntityRows, converted: KeyedRows, rows: list[Row], account_id: str) -> Iterator[int]:
        for name, line in zip(converted.keys, self._settings.convert(rows, account_id).lines, strict=True):
            # Drop nulls, so that adding or removing a field that a row does not use makes no new version.
            line = _NULLS.sub(b"", line)
            if any(part in line for part in _RECOMPUTED_BYTES):
                found.former_fingerprints[name] = xxh32_intdigest(line)
                settings = msgspec.json.decode(line + b"}")
                line = msgspec.json.encode({key: _without_ratings(each) for key, each in settings.items()})[:-1]
            yield xxh32_intdigest(line)

    def _stored_fingerprint(self, row: Mapping[str, Any]) -> int:
        """Hash a warehouse row. Defaults count as absent, since the table has them where Google sent no value."""
        values = [
            f"{name}={_without_ratings(row[name])}" for name in self._setting_columns if row.get(name) not in _DEFAULTS
        ]
        return xxh32_intdigest("|".join(values).encode()) | versions.FROM_TABLE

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


def _without_ratings(value: Any) -> Any:
    """Take what Google recomputes out of a column that holds ad text as JSON.

    >>> _without_ratings('[{"assetPerformanceLabel":"LOW","text":"Boots"}]'), _without_ratings("policySummaryInfo")
    ('[{"text":"Boots"}]', 'policySummaryInfo')
    """
    if not (isinstance(value, str) and any(f'"{part}":' in value for part in RECOMPUTED_PARTS)):
        return value
    try:
        texts = msgspec.json.decode(value, type=list[dict[str, Any]] | dict[str, Any])
    except msgspec.DecodeError:
        return value
    for text in texts if isinstance(texts, list) else [texts]:
        for part in RECOMPUTED_PARTS:
            text.pop(part, None)
    return msgspec.json.encode(texts).decode()
