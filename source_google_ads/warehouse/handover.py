"""Carry a stream's state over when its table is emptied, or its accounts are dealt to other shards."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from source_google_ads.config.values import Shard
from source_google_ads.records.packing import pack, unpack
from source_google_ads.state.stored import VERSION, Pause, Stored, longest_pauses

State = dict[str, Any]
# What was spent, and Google's pauses, hold whatever becomes of a stream's rows.
_OF_QUOTA = ("spent", "retried", "allowance_spent_until", "pauses")
# It matches no query, so the stream has to be reset.
_MIXED_MEANINGS = "mixed"


def with_quota_of(source: State, state: State | None = None) -> State:
    """Give a state, by default an empty one, with what another knows of the quota."""
    quota = {key: source[key] for key in _OF_QUOTA if key in source}
    return (state or {"version": VERSION, "positions": "", "ledgers": {}}) | quota


def redealt(states: Sequence[State], shards: int) -> dict[Shard, State]:
    """Give each of so many shards its own accounts' part of the old shards' states, and its share of the spending."""
    old = [msgspec.convert(state, Stored) for state in states]
    positions = {account: position for each in old for account, position in unpack(each.positions, dict).items()}
    ledgers = {account: ledger for each in old for account, ledger in each.ledgers.items()}
    common = _in_common(old)
    return {
        shard: msgspec.to_builtins(
            replace(
                common,
                positions=pack({account: each for account, each in positions.items() if shard.holds(account)}),
                ledgers={account: each for account, each in ledgers.items() if shard.holds(account)},
                spent=_share((hour for each in old for hour in each.spent), shard),
                retried=_share((hour for each in old for hour in each.retried), shard),
            )
        )
        for shard in (Shard(number, shards) for number in range(1, shards + 1))
    }


def _in_common(old: Sequence[Stored]) -> Stored:
    """A column or a resync counts as done only if every shard that has rows did it."""
    with_rows = [each for each in old if each.positions] or old
    return replace(
        with_rows[0],
        meaning=with_rows[0].meaning if len({each.meaning for each in with_rows}) == 1 else _MIXED_MEANINGS,
        columns=array("I", sorted(set.intersection(*(set(array("I", each.columns)) for each in with_rows)))).tobytes(),
        resyncs=sorted(set.intersection(*(set(each.resyncs) for each in with_rows))),
        revision=max(each.revision or 0 for each in old) or None,
        pauses=pack(longest_pauses(unpack(each.pauses, Pause) for each in old)),
    )


def _share(spending: Iterable[tuple[int, int]], shard: Shard) -> list[tuple[int, int]]:
    totals: Counter[int] = Counter()
    for time, count in spending:
        totals[time] += count
    return [(time, (count + shard.total - shard.number) // shard.total) for time, count in sorted(totals.items())]
