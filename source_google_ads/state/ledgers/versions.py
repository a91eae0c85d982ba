"""A history stream's ledger: the latest version of each row, and when that version became valid."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from source_google_ads.state.ledgers.contents import Contents, digest_of, key_hashes
from source_google_ads.state.ledgers.interface import AccountLedger

_UNIT = 0
# The seconds by which two machines' clocks, or this one's and Google's, may differ.
_CLOCK_SLACK = 3600
# A flag on a fingerprint that was computed from a warehouse row instead of from Google's reply.
FROM_TABLE = 1 << 32


class Version(NamedTuple):
    """One version of a row, encoded entirely in a ledger key, since only keys survive a crash."""

    fingerprint: int  # 0 for a row that Google no longer returns
    is_live: bool
    valid_from: int  # epoch microseconds
    seen_at: int


def is_in_doubt(ledger: AccountLedger) -> bool:
    return _UNIT in ledger and ledger.digest_of(_UNIT) is None


def latest(ledger: AccountLedger) -> dict[str, Version]:
    held = ledger.recall(_UNIT)
    return dict(map(_decoded, held.keys or ())) if held else {}


def rebuild_from_table(ledger: AccountLedger, in_table: Mapping[str, Version], resent_at: int) -> None:
    """Continue from each row's last version in the table. A version that it lost is re-sent under its old id."""
    after, is_any_lost = dict(in_table), False
    for name, known in latest(ledger).items():
        stored_from = in_table[name].valid_from if name in in_table else 0
        if known.valid_from >= stored_from:
            is_lost = known.valid_from > stored_from
            after[name], is_any_lost = known._replace(seen_at=resent_at * is_lost), is_any_lost or is_lost
    _record(ledger, after, is_confirmed=not is_any_lost)


def new_versions(
    ledger: AccountLedger,
    found: Mapping[str, tuple[int, bool]],
    changed: Collection[str],
    is_whole: bool,
    changed_at: Callable[[str, bool], int | None],
    confirmed_at: int | None,
    now: int,
    as_stored: Callable[[], Mapping[str, int]],
    former: Mapping[str, int],
) -> dict[str, Version]:
    """Record a read of the `changed` rows, or of all, and give the versions to send.

    `found` has each row's fingerprint and whether it is live. `changed_at` gives the time of a row's listed change,
    given its name and whether it is new to the ledger.
    `as_stored` gives the fingerprints that the rows would have in a table, and `former` those of release 0.2.0.
    """
    known = latest(ledger)
    # Re-send, under the same id, any version that a crashed sync may have sent.
    send = {name: each for name, each in known.items() if is_in_doubt(ledger) and each.seen_at >= (confirmed_at or 0)}
    missing = {*changed, *(known if is_whole else ())} - found.keys()
    after = dict(known)
    stored = as_stored() if any(each.fingerprint & FROM_TABLE for each in known.values()) else {}
    for name, (fingerprint, is_live) in (dict.fromkeys(missing, (0, False)) | dict(found)).items():
        last = known.get(name)
        if last and name in missing and not last.is_live and not (name in send and not last.fingerprint):
            del after[name]  # its removal is a version already
            send.pop(name, None)
        elif last and last.fingerprint in (stored.get(name), former.get(name)):
            after[name] = last._replace(fingerprint=fingerprint)
        elif not last or last.fingerprint != fingerprint:
            # A version from the future was dated by a wrong clock, and must not push later ones after it.
            earliest = last.valid_from + 1 if last and last.valid_from <= (now + _CLOCK_SLACK) * 1_000_000 else 0
            is_adopted = bool(last and last.fingerprint & FROM_TABLE)
            listed = changed_at(name, last is None or is_adopted)
            valid_from = max(earliest, listed if listed and listed >= earliest - (not is_adopted) else now * 1_000_000)
            after[name] = send[name] = Version(fingerprint, is_live, valid_from, now)
    if after != known or is_in_doubt(ledger):
        _record(ledger, after, is_confirmed=True)
    return {name: each for name, each in send.items() if name in found or name in missing}


def _record(ledger: AccountLedger, versions: Mapping[str, Version], is_confirmed: bool) -> None:
    keys = [
        f"{name} {each.fingerprint:x} {each.is_live:d} {each.valid_from:x} {each.seen_at:x}"
        for name, each in versions.items()
    ]
    ledger.record(_UNIT, Contents(digest_of(key_hashes(keys)) if is_confirmed else None, keys))


def _decoded(key: str) -> tuple[str, Version]:
    name, *numbers = key.rsplit(" ", 4)
    fingerprint, is_live, valid_from, seen_at = (int(each, 16) for each in numbers)
    return name, Version(fingerprint, bool(is_live), valid_from, seen_at)
