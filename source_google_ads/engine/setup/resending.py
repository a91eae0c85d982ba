"""Schedule rows to be read and sent again, when a stream's columns change or `resync` asks for it."""

from array import array
from collections.abc import Callable, Collection
from typing import Any

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common.days import ALL_DAYS
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.state.ledgers.contents import key_hashes


def note_changed_columns(stream: StreamContext[Any], reader: Reader, account_ids: Collection[str]) -> None:
    """Schedule a re-read of these accounts if the stream gained a column or `omitted_as_null` changed."""
    sent = [
        name for name in (*reader.columns, *stream.stamps.columns) if stream.selected is None or name in stream.selected
    ]
    sent = [name for name in sent if name not in map(column_name, stream.field_types.missing)]
    saved, columns = stream.state.saved, set(key_hashes([*sent, f"omitted_as_null={stream.config.omitted_as_null}"]))
    # Migrated state lists no columns, and was written before there were extra fields.
    before = saved.columns or (array("I", [0]).tobytes() if stream.resource.extra_fields else b"")
    saved.columns, lacking = array("I", sorted(columns)).tobytes(), []
    # A column is not lost if it is only deselected, or if `id` holds its value.
    offered = {*reader.columns, *stream.stamps.columns} - set(map(column_name, stream.field_types.missing))
    in_id = (stream.resource.query.resource, *stream.field_types.splitting_resources)
    offered.update(f"{resource}_{name}" for resource in in_id for name in ("id", "resource_name"))
    not_lost = {0, *key_hashes([*offered, "omitted_as_null=True", "omitted_as_null=False"])}
    for account_id, position in stream.state.positions.items():
        had, position.sent.columns = position.sent.columns or before, b""
        reader.note_lost_columns(account_id, set(array("I", had)) - not_lost)
        if account_id not in account_ids:
            position.sent.columns = b"" if had == saved.columns else had
        elif had and not columns <= set(array("I", had)) and not stream.resource.base:
            lacking.append(account_id)
    if lacking:
        stream.warn(f"The columns of {stream.resource.name} have changed, so past days are read and sent again.")
        _for_each(stream, lacking, lambda account_id: reader.resend(account_id, ALL_DAYS, False))


def note_regained_fields(stream: StreamContext[Any], reader: Reader) -> None:
    """Schedule a re-read of the accounts in which Google serves a field that it refused before."""
    regained = [account_id for account_id, each in stream.state.positions.items() if each.health.has_regained_field]
    _for_each(stream, regained, lambda account_id: reader.resend(account_id, ALL_DAYS, False))
    for account_id in regained:
        stream.state.positions[account_id].health.has_regained_field = False


def note_resyncs(stream: StreamContext[Any], reader: Reader) -> None:
    """Schedule a re-read for each `resync` entry that this stream has not seen before."""
    saved, resource = stream.state.saved, stream.resource
    for entry in stream.config.resync:
        is_chosen = resource.name in entry.streams if entry.streams else resource.kind in (Kind.REPORT, Kind.LOG)
        if is_chosen and (name := key_hashes([entry.name])[0]) not in saved.resyncs:
            accounts = [each for each in stream.state.positions if each in (entry.customer_ids or [each])]
            _for_each(stream, accounts, lambda account_id: reader.resend(account_id, entry.days, True))  # noqa: B023
            saved.resyncs = [*saved.resyncs, name]
            if stream.state.positions and (unknown := sorted(set(entry.customer_ids) - set(accounts))):
                stream.warn(
                    f"The resync {entry.name!r} names {', '.join(unknown)}, which this connection has not read."
                )


def _for_each(stream: StreamContext[Any], accounts: Collection[str], change: Callable[[str], None]) -> None:
    stream.state.ledgers.prefetch(accounts)
    for account_id in accounts:
        change(account_id)
        stream.state.ledgers.release(account_id)
