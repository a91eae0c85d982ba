"""An entity stream's ledger: the resource names and fingerprints that were sent, and the changes that they cover."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from source_google_ads.catalog.records.changes import Change
from source_google_ads.catalog.records.layout import KeyedRows
from source_google_ads.catalog.records.spool import Spool, chunk_of
from source_google_ads.state.ledgers.contents import Contents, digest_of, key_hashes
from source_google_ads.state.ledgers.interface import AccountLedger

# An entity stream has no days, so its ledger uses these 4 numbers as partitions.
_REMOVED = -1  # below `Needs.first_partition`, since removed entities are kept only to avoid re-sending
_LIVE = 0
_SENT_CHANGES = 1
HANDED_DOWN = 2  # see readers/entities/inheritance.py

# By resource name: the fingerprint of an entity as it was last sent, or None where that is unknown.
_Fingerprints = dict[str, int | None]


class EntityRows:
    """The entities that a read found, each once."""

    def __init__(self) -> None:
        # Each resource name, with True unless the entity is removed. The fingerprints are in the same order.
        self.names: dict[str, bool] = {}
        self.fingerprints = array("I")
        # By name: the parent's change that a row may have followed.
        self.inherited: dict[str, Change] = {}
        # By name: the hashes of what a parent's children inherit.
        self.handed_down: dict[str, int] = {}
        # By name: a version's fingerprints as earlier releases made them, where those differ.
        self.former_fingerprints: dict[str, tuple[int, ...]] = {}
        # The rows read, which exceeds len(names) if Google gave 2 rows the same resource name.
        self.count = 0
        # Whether one of the read's queries was answered with no rows at all.
        self.has_empty_reply = False
        self._in_this_query: set[str] = set()
        self._spool = Spool()

    def start_query(self) -> None:
        """Note that rows may come again, since a query can be repeated."""
        self._in_this_query.clear()

    def add(self, rows: KeyedRows, fingerprints: Iterable[int], are_live: Iterable[bool]) -> None:
        """Keep the first row of each entity."""
        lines = []
        for name, line, fingerprint, is_live in zip(rows.keys, rows.lines, fingerprints, are_live, strict=True):
            if name not in self.names:
                self.count += 1
                self.names[name] = is_live
                self.fingerprints.append(fingerprint)
                lines.append(line)
            elif name in self._in_this_query:  # a second row with this name, and not the first one again
                self.count += 1
            self._in_this_query.add(name)
        self._spool.add(chunk_of(lines))

    def batches(self, flags: Sequence[bool] | None = None) -> Iterator[KeyedRows]:
        """Yield, in batches, the rows whose flag is true, or all rows if `flags` is None."""
        all_names = list(self.names)
        start = 0
        for chunk in self._spool:
            end = start + chunk.rows
            names = all_names[start:end]
            lines = chunk.lines.splitlines()
            if flags is not None:
                names = list(compress(names, flags[start:end]))
                lines = list(compress(lines, flags[start:end]))
            yield KeyedRows(names, lines)
            start = end


class EntitiesToSend(NamedTuple):
    """The result of comparing a read of entities with the ledger."""

    # Whether to send each of its rows.
    wanted: list[bool]
    # The entities that Google no longer returns.
    gone: list[str]
    # The entities that are sent only because the ledger has no fingerprint for them.
    perhaps_unchanged: set[str]


def fingerprints(ledger: AccountLedger) -> _Fingerprints:
    """Give the fingerprint of each entity as it was last sent, or None where it is unknown."""
    return _recall(ledger, _REMOVED) | _recall(ledger, _LIVE)


def sent_names(ledger: AccountLedger) -> dict[str, bool]:
    """Name the entities that Google returned last, each with whether it is live."""
    removed = _keys_of(ledger.recall(_REMOVED))
    live = _keys_of(ledger.recall(_LIVE))
    return dict.fromkeys(removed, False) | dict.fromkeys(live, True)


def rebuild_from_table(ledger: AccountLedger, are_live: Mapping[str, bool]) -> None:
    """Add the warehouse table's resource names to the ledger, so that a whole read finds which are gone."""
    for partition in (_LIVE, _REMOVED):
        only_in_ledger = [name for name in _recall(ledger, partition) if name not in are_live]
        in_table = [name for name, is_live in are_live.items() if is_live == (partition == _LIVE)]
        ledger.record(partition, Contents(digest=None, keys=only_in_ledger + in_table))


def compare(ledger: AccountLedger, rows: EntityRows, changed: Collection[str], is_whole: bool) -> EntitiesToSend:
    """Compare a read of the `changed` entities, or of all, with the ledger. Record it there, and say what to send."""
    live = _recall(ledger, _LIVE)
    removed = _recall(ledger, _REMOVED)
    fresh = dict(zip(rows.names, rows.fingerprints, strict=True))
    wanted = [
        name in changed or live.get(name, removed.get(name)) != fingerprint for name, fingerprint in fresh.items()
    ]
    expected = {*changed, *live} if is_whole else set(changed)
    gone = expected - fresh.keys()
    for partition, before in ((_LIVE, live), (_REMOVED, removed)):
        # A read of some entities says nothing of the others, so they stay.
        after = {} if is_whole else _without(before, fresh.keys() | gone)
        holds_live = partition == _LIVE
        after |= {name: fingerprint for name, fingerprint in fresh.items() if rows.names[name] == holds_live}
        _record(ledger, partition, before, after)
    return EntitiesToSend(wanted, sorted(gone), _lacking_fingerprint(rows, live, removed))


def sent_changes(ledger: AccountLedger) -> set[str]:
    """Give the `Change.key` of each change in the feed whose rows are known to have been sent."""
    contents = ledger.recall(_SENT_CHANGES)
    if contents is None or contents.digest is None:
        return set()
    return set(contents.keys or ())


def note_sent_changes(ledger: AccountLedger, keys: Sequence[str]) -> None:
    """Replace what `sent_changes` gives."""
    digest = digest_of(key_hashes(keys))
    if (keys or _SENT_CHANGES in ledger) and ledger.digest_of(_SENT_CHANGES) != digest:
        ledger.record(_SENT_CHANGES, Contents(digest, keys))


def _keys_of(contents: Contents | None) -> Sequence[str]:
    if contents is None or contents.keys is None:
        return ()
    return contents.keys


def _recall(ledger: AccountLedger, partition: int) -> _Fingerprints:
    """Give the live or the removed entities. One whose removal may not have arrived still counts as live."""
    contents = ledger.recall(partition)
    if contents is None or contents.keys is None:
        return {}
    by_name: _Fingerprints = dict.fromkeys(contents.keys)
    if partition == _LIVE:
        by_name |= dict.fromkeys(contents.gone)
    by_name.update(zip(contents.keys, contents.fingerprints or (), strict=False))
    return by_name


def _record(ledger: AccountLedger, partition: int, before: _Fingerprints, after: _Fingerprints) -> None:
    """Record the live or the removed entities, if they have changed or their last record was not confirmed."""
    is_unconfirmed = partition in ledger and ledger.digest_of(partition) is None
    if after == before and not is_unconfirmed:
        return
    known_fingerprints = [fingerprint for fingerprint in after.values() if fingerprint is not None]
    contents = Contents(
        digest=digest_of([*key_hashes(after), *known_fingerprints]),
        keys=list(after),
        fingerprints=known_fingerprints if len(known_fingerprints) == len(after) else None,
        gone=list(_without(before, after)) if partition == _LIVE else [],
    )
    ledger.record(partition, contents)


def _without(by_name: _Fingerprints, names: Collection[str]) -> _Fingerprints:
    return {name: fingerprint for name, fingerprint in by_name.items() if name not in names}


def _lacking_fingerprint(rows: EntityRows, live: _Fingerprints, removed: _Fingerprints) -> set[str]:
    """Name the rows that the ledger lists, as live or removed just as they are now, but without a fingerprint."""
    names = set()
    for name, is_live in rows.names.items():
        listed = live if is_live else removed
        if name in listed and listed[name] is None:
            names.add(name)
    return names
