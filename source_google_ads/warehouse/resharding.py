"""Redistribute the saved state by account when the number of shards changes, so that nothing is read twice."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.common.problems import some_of
from source_google_ads.config.values import Shard
from source_google_ads.engine.shared_state import merged
from source_google_ads.warehouse.loading.row_totals import ANY_ACCOUNT
from source_google_ads.warehouse.records import VERSION, Audit, ConnectionRecord, StreamRecord
from source_google_ads.warehouse.warehouse import Commit, Warehouse, label_of

T = TypeVar("T")

# Saved when the shards ran different queries. It matches no query's fingerprint, so the stream has to be reset.
_MIXED_MEANINGS = "mixed"


def reshard(warehouse: Warehouse) -> None:
    total = warehouse.shard.total
    if all(label.endswith(f"/{total}") for label in warehouse.labels):
        return
    old = warehouse.read(of_all_shards=True)
    for state in old.values():
        for error in state.unreadable.values():
            raise error
    commit = Commit(connections=dict.fromkeys(old))
    commit.streams = {(label, name): None for label, each in old.items() for name in (*each.streams, *each.damaged)}
    shared = merged(each.connection.shared for each in old.values())
    owners = {account: owner for each in old.values() for account, owner in each.connection.owners.items()}
    verified_at = max(state.connection.verified_at or 0 for state in old.values()) or None
    names = {name for each in old.values() for name in each.streams}
    joined = {name: _joined([each.streams[name] for each in old.values() if name in each.streams]) for name in names}
    for shard in (Shard(number, total) for number in range(1, total + 1)):
        own = replace(shared, spent=_share(shared.spent, shard), retried=_share(shared.retried, shard))
        commit.connections[label_of(shard)] = ConnectionRecord(
            VERSION, own, _held_by(shard, owners), verified_at=verified_at
        )
        commit.streams |= {(label_of(shard), name): _part(record, shard) for name, record in joined.items()}
    warehouse.commit(commit)
    warehouse.read()
    warehouse.log.warn(
        f"These tables were synced as shard {some_of(sorted(old))}, and are now split into {total} shards. "
        "Give every config that number of shards."
    )


def _joined(parts: Sequence[StreamRecord]) -> StreamRecord:
    """Merge all shards' records of a stream. A resync counts as done only if every shard that has rows did it."""
    parts = [each for each in parts if each.state.positions] or parts
    states, audits = [each.state for each in parts], [each.audit for each in parts]
    positions = {
        account: position | {"sent": {"columns": msgspec.to_builtins(state.columns)} | position.get("sent", {})}
        for state in states
        for account, position in unpack(state.positions, dict[str, Any]).items()
    }
    meanings = {state.row_definition for state in states} - {None}
    state = replace(
        states[0],
        positions=pack(positions),
        ledgers={account: ledger for each in states for account, ledger in each.ledgers.items()},
        row_definition=_MIXED_MEANINGS if len(meanings) > 1 else next(iter(meanings), None),
        resyncs=sorted(set.intersection(*(set(each.resyncs) for each in states))),
        revision=max(each.revision or 0 for each in states) or None,
    )
    row_totals = {account: totals for each in audits for account, totals in (each.row_totals or {}).items()}
    audit = Audit(
        generation=min(each.generation for each in audits),
        first_day=min(filter(None, (each.first_day for each in audits)), default=None),
        row_totals=None if any(each.row_totals is None for each in audits) else row_totals,
    )
    return StreamRecord(state, audit)


def _part(record: StreamRecord, shard: Shard) -> StreamRecord:
    state, row_totals = record.state, record.audit.row_totals
    positions = pack(_held_by(shard, unpack(state.positions, dict[str, Any])))
    if row_totals and ANY_ACCOUNT not in row_totals:  # every shard gets a constant table's tally
        row_totals = _held_by(shard, row_totals)
    return StreamRecord(
        replace(state, positions=positions, ledgers=_held_by(shard, state.ledgers)),
        replace(record.audit, row_totals=row_totals),
    )


def _held_by(shard: Shard, by_account: Mapping[str, T]) -> dict[str, T]:
    return {account: value for account, value in by_account.items() if shard.holds(account)}


def _share(spending: Iterable[tuple[int, int]], shard: Shard) -> list[tuple[int, int]]:
    totals: Counter[int] = Counter()
    for time, count in spending:
        totals[time] += count
    return [(time, (count + shard.total - shard.number) // shard.total) for time, count in sorted(totals.items())]
