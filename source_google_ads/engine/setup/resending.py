"""Schedule rows to be read and sent again, when a stream's columns change or `resync` asks for it."""

from array import array
from collections.abc import Collection, Sequence
from typing import Any

from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common.days import ALL_DAYS, Span
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.contract import Reader, StreamContext
from source_google_ads.state.ledgers.contents import key_hashes
from source_google_ads.state.reopening import Reason

# Stands in for columns that were not recorded. It lacks every real column, and never counts as lost.
_UNKNOWN_COLUMNS = 0
# The built-in reports that have gained columns since release 0.2.0, the last that did not record them.
_WIDENED_REPORTS = ("campaign_conversions",)


def schedule_resends(stream: StreamContext[Any], reader: Reader, accounts: Sequence[Account]) -> None:
    """Schedule every re-read that a change in the config, or in the fields that Google serves, calls for."""
    if stream.is_incremental:
        _note_changed_columns(stream, reader, {account.id for account in accounts})
        _note_regained_fields(stream, reader)
        _note_resyncs(stream, reader)
    for account in accounts:
        reader.note_config(account)


def _note_changed_columns(stream: StreamContext[Any], reader: Reader, account_ids: Collection[str]) -> None:
    """Schedule a re-read of these accounts if the stream gained a column or `omitted_as_null` changed.

    Columns are saved and compared as hashes of their names. The reader is also told of those that were lost.
    """
    saved = stream.state.saved
    columns, not_lost = _column_hashes(stream, reader)
    last_columns = saved.columns
    if not last_columns and (stream.resource.extra_fields or stream.resource.name in _WIDENED_REPORTS):
        # Migrated state lists no columns, and was written before the stream had these.
        last_columns = array("I", [_UNKNOWN_COLUMNS]).tobytes()
    saved.columns = array("I", sorted(columns)).tobytes()

    accounts_to_resend = []
    for account_id, position in stream.state.positions.items():
        packed = position.sent.columns or last_columns
        sent_columns = set(array("I", packed))
        position.sent.columns = b""
        reader.note_lost_columns(account_id, sent_columns - not_lost)
        if account_id not in account_ids:
            # This sync does not read the account, so keep its columns for the sync that does.
            if packed != saved.columns:
                position.sent.columns = packed
        elif sent_columns and not columns <= sent_columns and not stream.resource.history_of:
            accounts_to_resend.append(account_id)
    if accounts_to_resend:
        stream.warn(f"The columns of {stream.resource.name} have changed, so past days are read and sent again.")
        _resend(stream, reader, accounts_to_resend, ALL_DAYS, Reason.CHANGED_COLUMNS)


def _column_hashes(stream: StreamContext[Any], reader: Reader) -> tuple[set[int], set[int]]:
    """Hash the columns that are sent now, and those that are not lost. `omitted_as_null` counts as a column."""
    missing = {column_name(field) for field in stream.field_types.missing}
    offered = [name for name in (*reader.columns, *stream.stamps.columns) if name not in missing]
    selected = [name for name in offered if stream.selected is None or name in stream.selected]
    sent = key_hashes([*selected, f"omitted_as_null={stream.config.omitted_as_null}"])

    # A column is not lost if it is only deselected, or if `id` holds its value.
    in_id = []
    for resource in (stream.resource.query.resource, *stream.field_types.splitting_resources):
        in_id += [f"{resource}_id", f"{resource}_resource_name"]
    not_lost = key_hashes([*offered, *in_id, "omitted_as_null=True", "omitted_as_null=False"])
    return set(sent), {_UNKNOWN_COLUMNS, *not_lost}


def _note_regained_fields(stream: StreamContext[Any], reader: Reader) -> None:
    """Schedule a re-read of the accounts in which Google serves a field that it refused before."""
    positions = stream.state.positions
    account_ids = [account_id for account_id, position in positions.items() if position.health.has_regained_field]
    _resend(stream, reader, account_ids, ALL_DAYS, Reason.CHANGED_COLUMNS)
    for account_id in account_ids:
        positions[account_id].health.has_regained_field = False


def _note_resyncs(stream: StreamContext[Any], reader: Reader) -> None:
    """Schedule a re-read for each `resync` entry that this stream has not seen before."""
    saved = stream.state.saved
    has_days = stream.resource.kind in (Kind.REPORT, Kind.LOG)
    names = {stream.resource.name}
    if has_days and stream.resource.history_of:
        names.add(stream.resource.history_of)
    for entry in stream.config.resync:
        is_chosen = not names.isdisjoint(entry.streams) if entry.streams else has_days
        name_hash = key_hashes([entry.name])[0]
        if not is_chosen or name_hash in saved.resyncs:
            continue
        account_ids = list(stream.state.positions)
        if entry.customer_ids:
            account_ids = [account_id for account_id in account_ids if account_id in entry.customer_ids]
        _resend(stream, reader, account_ids, entry.days, Reason.RESYNC)
        saved.resyncs = [*saved.resyncs, name_hash]

        unknown = sorted(set(entry.customer_ids) - set(account_ids))
        if unknown and stream.state.positions:
            stream.warn(f"The resync {entry.name!r} names {', '.join(unknown)}, which this connection has not read.")


def _resend(
    stream: StreamContext[Any], reader: Reader, account_ids: Collection[str], days: Span, reason: Reason
) -> None:
    """Schedule some days of each account to be sent again, and free its ledger afterwards."""
    stream.state.ledgers.prefetch(account_ids)
    for account_id in account_ids:
        reader.resend(account_id, days, reason)
        stream.state.ledgers.release(account_id)
