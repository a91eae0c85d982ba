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

# The ledger's 4 units. Removed entities are kept only to avoid re-sending, so they sort below `Needs.first_unit`.
_REMOVED, _LIVE, _SENT_CHANGES, HANDED_DOWN = -1, 0, 1, 2


class EntityRows:
    """The entities that a read found, each once."""

    def __init__(self) -> None:
        self.names: dict[str, bool] = {}  # True unless the entity is removed
        self.fingerprints = array("I")
        # By name: the parent's change that a row may have followed.
        self.inherited: dict[str, Change] = {}
        # By name: the hashes of what a parent's children inherit.
        self.handed_down: dict[str, int] = {}
        # By name: a version's fingerprint as 0.2.0 made it, where that differs.
        self.former_fingerprints: dict[str, int] = {}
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
        lines = []
        for name, line, fingerprint, is_live in zip(rows.keys, rows.lines, fingerprints, are_live, strict=True):
            self.count += name not in self.names or name in self._in_this_query
            self._in_this_query.add(name)
            if name not in self.names:
                self.names[name] = is_live
                lines.append(line)
                self.fingerprints.append(fingerprint)
        self._spool.add(chunk_of(lines))

    def wanted(self, flags: Sequence[bool] | None) -> Iterator[KeyedRows]:
        names, start = list(self.names), 0
        for chunk in self._spool:
            rows = KeyedRows(names[start : (end := start + chunk.rows)], chunk.lines.splitlines())
            if flags is not None:
                rows = KeyedRows(
                    list(compress(rows.keys, flags[start:end])), list(compress(rows.lines, flags[start:end]))
                )
            start = end
            yield rows


class EntitiesToSend(NamedTuple):
    """The result of comparing a read of entities with the ledger."""

    # Whether to send each of its rows.
    wanted: list[bool]
    # The entities that Google no longer returns.
    gone: list[str]
    # The entities that are sent only because the ledger has no fingerprint for them.
    perhaps_unchanged: set[str]


def fingerprints(ledger: AccountLedger) -> dict[str, int | None]:
    """Give the fingerprint of each entity as it was last sent, or None where it is unknown."""
    return _fingerprints_in(ledger.recall(_REMOVED), with_gone=False) | _fingerprints_in(
        ledger.recall(_LIVE), with_gone=True
    )


def sent_names(ledger: AccountLedger) -> dict[str, bool]:
    """Name the entities that Google returned last, each with whether it is live."""
    removed = _fingerprints_in(ledger.recall(_REMOVED), with_gone=False)
    return dict.fromkeys(removed, False) | dict.fromkeys(_fingerprints_in(ledger.recall(_LIVE), with_gone=False), True)


def rebuild_from_table(ledger: AccountLedger, are_live: Mapping[str, bool]) -> None:
    """Add the warehouse table's resource names to the ledger, so that a whole read finds which are gone."""
    for unit in (_LIVE, _REMOVED):
        names = [
            name for name in _fingerprints_in(ledger.recall(unit), with_gone=unit == _LIVE) if name not in are_live
        ]
        names += [name for name, is_live in are_live.items() if is_live == (unit == _LIVE)]
        ledger.record(unit, Contents(None, names))


def compare(ledger: AccountLedger, found: EntityRows, changed: Collection[str], is_whole: bool) -> EntitiesToSend:
    """Compare a read with the ledger, record it there, and say which rows to send."""
    live, removed = (
        _fingerprints_in(ledger.recall(_LIVE), with_gone=True),
        _fingerprints_in(ledger.recall(_REMOVED), with_gone=False),
    )
    fresh = dict(zip(found.names, found.fingerprints, strict=True))
    wanted = [name in changed or live.get(name, removed.get(name)) != each for name, each in fresh.items()]
    gone = {*changed, *(live if is_whole else ())} - fresh.keys()
    for unit, before in ((_LIVE, live), (_REMOVED, removed)):
        after = (
            {} if is_whole else {name: each for name, each in before.items() if name not in fresh and name not in gone}
        )
        after |= {name: each for name, each in fresh.items() if found.names[name] == (unit == _LIVE)}
        if after != before or (unit in ledger and ledger.digest_of(unit) is None):
            _record(ledger, unit, after, [name for name in before if name not in after] if unit == _LIVE else [])
    unknown = {name for name, is_live in found.names.items() if (live if is_live else removed).get(name, 0) is None}
    return EntitiesToSend(wanted, sorted(gone), unknown)


def sent_changes(ledger: AccountLedger) -> set[str]:
    held = ledger.recall(_SENT_CHANGES)
    return set(held.keys or ()) if held and held.digest is not None else set()


def note_sent_changes(ledger: AccountLedger, keys: Sequence[str]) -> None:
    digest = digest_of(key_hashes(keys))
    if (keys or _SENT_CHANGES in ledger) and ledger.digest_of(_SENT_CHANGES) != digest:
        ledger.record(_SENT_CHANGES, Contents(digest, keys))


def _fingerprints_in(held: Contents | None, with_gone: bool) -> dict[str, int | None]:
    if held is None or held.keys is None:
        return {}
    unknown: dict[str, int | None] = dict.fromkeys([*held.keys, *(held.gone if with_gone else ())])
    return unknown | dict(zip(held.keys, held.fingerprints or (), strict=False))


def _record(ledger: AccountLedger, unit: int, fingerprints: Mapping[str, int | None], gone: Sequence[str]) -> None:
    known = [each for each in fingerprints.values() if each is not None]
    digest = digest_of([*key_hashes(fingerprints), *known])
    ledger.record(
        unit, Contents(digest, list(fingerprints), known if len(known) == len(fingerprints) else None, gone=gone)
    )
