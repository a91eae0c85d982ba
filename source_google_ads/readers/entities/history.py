"""The output of a history stream: one row for each version, with the id `RESOURCE_NAME|VALID_FROM`."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

import msgspec
from xxhash import xxh32_intdigest

from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.records.changes import with_columns
from source_google_ads.catalog.records.columns import TIMESTAMP, column_name
from source_google_ads.catalog.records.layout import KeyedRows, RecordLayout
from source_google_ads.catalog.records.rows import Row
from source_google_ads.catalog.records.spool import Chunk, chunk_of, decode_line
from source_google_ads.catalog.resources.added_fields import ADDED_FIELDS
from source_google_ads.catalog.resources.histories import RECOMPUTED, RECOMPUTED_PARTS
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.entities.outputs import EntityOutput, FetchedEntities
from source_google_ads.state.ledgers import versions
from source_google_ads.state.ledgers.entities import EntityRows
from source_google_ads.state.ledgers.versions import PresentRows, Version

_EPOCH = datetime.fromtimestamp(0, UTC)
# What a table may hold where Google sent no value.
_DEFAULTS = (None, 0, "", "UNSPECIFIED", "[]")
_NULL_COLUMN = re.compile(rb',"\w+":null')
_RECOMPUTED_BYTES = [part.encode() for part in RECOMPUTED_PARTS]


class History(EntityOutput):
    """Outputs one row for each version of an entity, or of a re-read's row.

    A row gets a new version when one of its settings changes: any field but those that Google recomputes by itself.
    """

    def __init__(self, context: StreamContext[Any]) -> None:
        super().__init__(context)
        resource = context.resource
        self.columns = self.columns | {"valid_from": TIMESTAMP}
        self._has_parents_fields = any(resource_of(field) != resource.history_of for field in resource.extra_fields)
        settings = {column_name(field) for field in resource.query.fields if not RECOMPUTED.match(field)}
        # What counts as a new version must not depend on the selected columns or on omitted_as_null.
        self._settings_layout = RecordLayout(resource, context.field_types, selected=settings, omitted_as_null=True)
        self._setting_columns = sorted(settings - {column_name(field) for field in context.field_types.missing})
        self._added_columns = settings & {column_name(field) for field in ADDED_FIELDS}
        needed_columns = ["id", "valid_from", *self._status_columns, *self._setting_columns]
        self.columns_for_rebuild = list(dict.fromkeys(needed_columns))

    def chunks(self, fetched: FetchedEntities) -> Iterator[Chunk]:
        context = self._context
        account_id = fetched.account.id
        # A full refresh must leave the ledger as it is.
        ledgers = context.state.ledgers
        ledger = ledgers.of(account_id) if context.is_incremental else ledgers.copy_of(account_id)
        last_poll = context.state.cursor(account_id).polled_at
        new = versions.new_versions(ledger, self._present_rows(fetched), confirmed_at=last_poll, now=context.now)

        # The revision never grows, since a greater one would hide the earlier versions.
        context.state.saved.revision = context.state.saved.revision or context.now
        stamp = context.stamps(context.state.saved.revision)
        returned = self._returned_rows(fetched, wanted=[name in new for name in fetched.rows.names])
        gone = self._gone_rows(fetched, sorted(new.keys() - fetched.rows.names.keys()))
        return (chunk_of(self._as_versions(rows, new), stamp) for rows in chain(returned, gone))

    def rebuild_from_table(self, account_id: str, rows: Iterable[Mapping[str, Any]]) -> None:
        latest: dict[str, Version] = {}
        for row in rows:
            name = row["id"].rpartition("|")[0]
            valid_from = row["valid_from"]
            if not (name and valid_from):
                continue
            if name not in latest or latest[name].valid_from < valid_from:
                latest[name] = Version(self._table_fingerprint(row), self._is_live(row), valid_from, seen_at=0)
        resent_at = max(self._context.now, self._context.state.cursor(account_id).polled_at or 0)
        versions.rebuild_from_table(self._context.state.ledgers.of(account_id), latest, resent_at)

    def names_in_ledger(self, account_id: str) -> Iterable[str]:
        return versions.latest(self._context.state.ledgers.of(account_id)).keys()

    def _last_returned(self, account_id: str) -> dict[str, bool]:
        latest = versions.latest(self._context.state.ledgers.of(account_id))
        return {name: version.is_live for name, version in latest.items() if version.fingerprint != versions.GONE}

    def _fingerprints(
        self, gathered: EntityRows, converted: KeyedRows, rows: list[Row], account_id: str
    ) -> Iterator[int]:
        """Hash each row's settings. A line is a JSON object without its closing brace."""
        lines = self._settings_layout.convert(rows, account_id).lines
        for name, line in zip(converted.keys, lines, strict=True):
            # Drop nulls, so that adding or removing a field that a row does not use makes no new version.
            line = _NULL_COLUMN.sub(b"", line)
            former_lines = self._former_lines(line)
            if former_lines:
                gathered.former_fingerprints[name] = tuple(map(xxh32_intdigest, former_lines))
            yield xxh32_intdigest(_line_without_ratings(line))

    def _former_lines(self, line: bytes) -> list[bytes]:
        """List what else earlier releases may have hashed: no added field, and in release 0.2.0 the ratings too."""
        lines = [line] if _has_ratings(line) else []
        if any(f',"{column}":'.encode() in line for column in self._added_columns):
            narrow_line = _line_without(line, self._added_columns)
            lines += [narrow_line, _line_without_ratings(narrow_line)]
        return lines

    def _present_rows(self, fetched: FetchedEntities) -> PresentRows:
        rows = fetched.rows
        flag = versions.WITH_ADDED_FIELDS if self._added_columns else 0
        return PresentRows(
            rows={
                name: ((fingerprint or 1) | flag, is_live)  # never 0, which is `versions.GONE`
                for (name, is_live), fingerprint in zip(rows.names.items(), rows.fingerprints, strict=True)
            },
            changed=fetched.unsent,
            is_whole=fetched.is_whole,
            changed_at=lambda name, is_new: self._changed_at(fetched, name, is_new),
            table_fingerprints=lambda: self._table_fingerprints(rows),
            former_fingerprints=rows.former_fingerprints,
        )

    def _changed_at(self, fetched: FetchedEntities, name: str, is_new_to_ledger: bool) -> int | None:
        """Give the time of the change that dates a row's new version, in epoch microseconds, if the feed has one."""
        inherited = fetched.rows.inherited
        has_new_change = name in fetched.unsent or name in inherited
        # An already sent change can date only a row's first version, and only a ledger shows which is first.
        is_first_version = is_new_to_ledger and not self._context.state.position(fetched.account.id).sent.is_untracked
        if not (has_new_change or is_first_version):
            return None
        change = fetched.cause(name)
        if change is None:
            return None
        # A row that has its parent's own fields is dated by the later of their edits.
        if self._has_parents_fields and name in inherited and inherited[name].local_time > change.local_time:
            change = inherited[name]
        changed_at = datetime.fromisoformat(change.utc(fetched.account.zone, self._context.now))
        return (changed_at - _EPOCH) // timedelta(microseconds=1)

    def _table_fingerprints(self, rows: EntityRows) -> dict[str, set[int]]:
        """Hash fetched rows as if they came from the warehouse, where an older version lacks the added columns."""
        fingerprints = {}
        unfilled = dict.fromkeys(self._added_columns)
        for names, lines in rows.batches():
            for name, line in zip(names, lines, strict=True):
                row = decode_line(line)
                fingerprints[name] = {self._table_fingerprint(row), self._table_fingerprint(row | unfilled)}
        return fingerprints

    def _table_fingerprint(self, row: Mapping[str, Any]) -> int:
        """Hash a warehouse row. Defaults count as absent, since the table has them where Google sent no value."""
        values = [
            f"{name}={_without_ratings(row[name])}" for name in self._setting_columns if row.get(name) not in _DEFAULTS
        ]
        fingerprint = xxh32_intdigest("|".join(values).encode()) | versions.FROM_TABLE
        if any(row.get(name) is not None for name in self._added_columns):
            return fingerprint | versions.WITH_ADDED_FIELDS
        return fingerprint

    def _as_versions(self, rows: KeyedRows, new: Mapping[str, Version]) -> list[bytes]:
        """Give each row the column `valid_from`, and append the same time to its id."""
        times = [(_EPOCH + timedelta(microseconds=new[name].valid_from)).isoformat() for name in rows.keys]
        lines = []
        for line, valid_from in zip(rows.lines, times, strict=True):
            row = decode_line(line)
            row["id"] = f"{row['id']}|{valid_from}"
            lines.append(msgspec.json.encode(row)[:-1])
        return with_columns(lines, {"valid_from": times}, self._context.selected)


def _has_ratings(line: bytes) -> bool:
    return any(part in line for part in _RECOMPUTED_BYTES)


def _line_without_ratings(line: bytes) -> bytes:
    if not _has_ratings(line):
        return line
    return msgspec.json.encode({key: _without_ratings(value) for key, value in decode_line(line).items()})[:-1]


def _line_without(line: bytes, columns: Collection[str]) -> bytes:
    """Take columns out of a line.

    >>> _line_without(b'{"id":"a","suffix":"b","bid":1.5', ["suffix"])
    b'{"id":"a","bid":1.5'
    """
    return msgspec.json.encode({key: value for key, value in decode_line(line).items() if key not in columns})[:-1]


def _without_ratings(value: Any) -> Any:
    """Take what Google recomputes out of a column that holds ad text as JSON.

    >>> _without_ratings('[{"assetPerformanceLabel":"LOW","text":"Boots"}]'), _without_ratings("policySummaryInfo")
    ('[{"text":"Boots"}]', 'policySummaryInfo')
    """
    if not (isinstance(value, str) and any(f'"{part}":' in value for part in RECOMPUTED_PARTS)):
        return value
    try:
        decoded = msgspec.json.decode(value, type=list[dict[str, Any]] | dict[str, Any])
    except msgspec.DecodeError:
        return value
    texts = decoded if isinstance(decoded, list) else [decoded]
    for text in texts:
        for part in RECOMPUTED_PARTS:
            text.pop(part, None)
    return msgspec.json.encode(decoded).decode()
