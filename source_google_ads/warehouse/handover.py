"""Carry a stream's state over when its table is emptied, or its accounts are dealt to other shards."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from source_google_ads.config.values import Shard
from source_google_ads.records.packing import pack, unpack
from source_google_ads.state.stored import VERSION, Pause, Stored

State = dict[str, Any]
# What was spent, and Google's pauses, hold whatever becomes of a stream's rows.
_OF_QUOTA = ("spent", "retried", "pauses")


def with_quota_of(source: State, state: State | None = None) -> State:
    """Give a state, by default an empty one, with what another knows of the quota."""
    quota = {key: source[key] for key in _OF_QUOTA if key in source}
    return (state or {"version": VERSION, "positions": "", "ledgers": {}}) | quota


def redealt(states: Sequence[State], shards: int) -> dict[Shard, State]:
    """Give each of so many shards its own accounts' part of the old shards' states, and its share of the spending."""
    old = [msgspec.convert(state, Stored) for state in states]
    positions = {account: position for each in old for account, position in unpack(each.positions, dict).items()}
    ledgers = {account: ledger for each in old for account, ledger in each.ledgers.items()}
    pauses = sorted((pair for each in old for pair in unpack(each.pauses, Pause).items()), key=lambda x: x[1].until)
    # The shard that synced longest ago has the fewest columns and resyncs, so none is taken for done.
    oldest = min(old, key=lambda each: (not each.positions, each.synced_at or ""))
    common = replace(
        oldest,
        revision=max(each.revision or 0 for each in old) or None,
        spent=[(time, math.ceil(count / shards)) for each in old for time, count in each.spent],
        retried=[(time, math.ceil(count / shards)) for each in old for time, count in each.retried],
        pauses=pack(dict(pauses)),
    )
    return {
        shard: msgspec.to_builtins(
            replace(
                common,
                positions=pack({account: each for account, each in positions.items() if shard.holds(account)}),
                ledgers={account: each for account, each in ledgers.items() if shard.holds(account)},
            )
        )
        for shard in (Shard(number, shards) for number in range(1, shards + 1))
    }
