"""Redistribute the saved state by account when the number of shards changes, so that nothing is read twice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.common.problems import some_of
from source_google_ads.config.values import Shard
from source_google_ads.engine.shared_state import merged
from source_google_ads.state.saved import SavedState
from source_google_ads.warehouse.loading.row_totals import ANY_ACCOUNT, RowTotals
from source_google_ads.warehouse.records import VERSION, Audit, ConnectionRecord, StreamRecord
from source_google_ads.warehouse.warehouse import Commit, ShardState, Warehouse, label_of

T = TypeVar("T")

# Saved when the shards ran different queries. It matches no query's hash, so the stream has to be reset.
_MIXED_ROW_DEFINITIONS = "mixed"


def reshard(warehouse: Warehouse) -> None:
    """If the config has another number of shards than the saved state, join the old shards and split them anew."""
    total = warehouse.shard.total
    if all(label.endswith(f"/{total}") for label in warehouse.labels):
        return
    old_shards = warehouse.read(of_all_shards=True)
    for old_shard in old_shards.values():
        if old_shard.unreadable:
            raise next(iter(old_shard.unreadable.values()))

    connection = _join_connections([old_shard.connection for old_shard in old_shards.values()])
    streams = _join_streams(old_shards.values())
    commit = _commit_that_deletes(old_shards)
    for number in range(1, total + 1):
        shard = Shard(number, total)
        commit.connections[label_of(shard)] = _connection_for(shard, connection)
        for name, record in streams.items():
            commit.streams[label_of(shard), name] = _stream_for(shard, record)
    warehouse.commit(commit)
    warehouse.read()
    warehouse.log.warn(
        f"These tables were synced as shard {some_of(sorted(old_shards))}, and are now split into {total} shards. "
        "Give every config that number of shards."
    )


def _commit_that_deletes(shards: Mapping[str, ShardState]) -> Commit:
    commit = Commit()
    for label, shard in shards.items():
        commit.connections[label] = None
        for name in (*shard.streams, *shard.damaged):
            commit.streams[label, name] = None
    return commit


def _join_connections(records: Sequence[ConnectionRecord]) -> ConnectionRecord:
    owners: dict[str, str] = {}
    for record in records:
        owners |= record.owners
    return ConnectionRecord(
        version=VERSION,
        shared=merged(record.shared for record in records),
        owners=owners,
        verified_at=max(record.verified_at or 0 for record in records) or None,
        sync_runs_comments=records[0].sync_runs_comments,
    )


def _join_streams(shards: Iterable[ShardState]) -> dict[str, StreamRecord]:
    """Merge all shards' records of each stream. A shard that has read no account counts only if none has."""
    by_stream: dict[str, list[StreamRecord]] = defaultdict(list)
    for shard in shards:
        for name, record in shard.streams.items():
            by_stream[name].append(record)
    joined = {}
    for name, all_records in by_stream.items():
        records = [record for record in all_records if record.state.positions] or all_records
        joined[name] = StreamRecord(
            state=_join_states([record.state for record in records]),
            audit=_join_audits([record.audit for record in records]),
        )
    return joined


def _join_states(states: Sequence[SavedState]) -> SavedState:
    """Merge the shards' states of one stream. A resync counts as done only if every shard did it."""
    positions: dict[str, Any] = {}
    ledgers: dict[str, bytes] = {}
    for state in states:
        positions |= _positions_with_columns(state)
        ledgers |= state.ledgers
    row_definitions = {state.row_definition for state in states} - {None}
    return replace(
        states[0],
        positions=pack(positions),
        ledgers=ledgers,
        row_definition=_MIXED_ROW_DEFINITIONS if len(row_definitions) > 1 else next(iter(row_definitions), None),
        resyncs=sorted(set(states[0].resyncs).intersection(*(state.resyncs for state in states))),
        revision=max(state.revision or 0 for state in states) or None,
    )


def _positions_with_columns(state: SavedState) -> dict[str, Any]:
    """Give the positions, each with the columns that its account was read with, since shards may differ in those."""
    positions = unpack(state.positions, dict[str, Any])
    for position in positions.values():
        position["sent"] = {"columns": msgspec.to_builtins(state.columns)} | position.get("sent", {})
    return positions


def _join_audits(audits: Sequence[Audit]) -> Audit:
    """Merge the shards' audits of one stream. If one shard has no row totals, the result has none."""
    row_totals: dict[str, RowTotals] = {}
    for audit in audits:
        row_totals |= audit.row_totals or {}
    return Audit(
        generation=min(audit.generation for audit in audits),
        first_day=min((audit.first_day for audit in audits if audit.first_day), default=None),
        row_totals=None if any(audit.row_totals is None for audit in audits) else row_totals,
    )


def _connection_for(shard: Shard, whole: ConnectionRecord) -> ConnectionRecord:
    """Give a shard the owners of its accounts, and an even part of the operations that were spent."""
    shared = replace(
        whole.shared,
        spent=_spending_of(shard, whole.shared.spent),
        retried=_spending_of(shard, whole.shared.retried),
    )
    return replace(whole, shared=shared, owners=_only_accounts_of(shard, whole.owners))


def _stream_for(shard: Shard, whole: StreamRecord) -> StreamRecord:
    """Cut a stream's record down to one shard's accounts."""
    positions = _only_accounts_of(shard, unpack(whole.state.positions, dict[str, Any]))
    state = replace(whole.state, positions=pack(positions), ledgers=_only_accounts_of(shard, whole.state.ledgers))
    row_totals = whole.audit.row_totals
    # A table of constants has one total, for no account in particular, and every shard gets it.
    if row_totals and ANY_ACCOUNT not in row_totals:
        row_totals = _only_accounts_of(shard, row_totals)
    return StreamRecord(state, replace(whole.audit, row_totals=row_totals))


def _only_accounts_of(shard: Shard, by_account: Mapping[str, T]) -> dict[str, T]:
    return {account_id: value for account_id, value in by_account.items() if shard.holds(account_id)}


def _spending_of(shard: Shard, spending: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Divide the operations of each time among the shards. The first shards take the remainder.

    >>> [_spending_of(Shard(number, 3), [(100, 3), (100, 4)]) for number in (1, 2, 3)]
    [[(100, 3)], [(100, 2)], [(100, 2)]]
    """
    totals: Counter[int] = Counter()
    for moment, count in spending:
        totals[moment] += count
    return [(moment, (count + shard.total - shard.number) // shard.total) for moment, count in sorted(totals.items())]
