"""What a ledger knows of one partition, and how a fresh read differs from it.

A partition is what is read completely at once: an account's day of a report or log, or all its rows of a re-read.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xxhash import xxh32_intdigest


class Contents(NamedTuple):
    """What was sent of one partition, in as much detail as the state's size limit allows."""

    # The hash of all the rows; None if they may not have arrived.
    digest: int | None
    # Every key that the warehouse may hold, and perhaps others; None if they were dropped to save space.
    keys: Sequence[str] | None
    # Each key's fingerprint, and the revision that the rows were sent under.
    fingerprints: Sequence[int] | None = None
    revision: int = 0
    # The keys whose tombstones may not have arrived.
    gone: Sequence[str] = ()
    # The hash of the partition's own keys, where `keys` is a larger list shared with other days.
    key_digest: int | None = None
    # True if the warehouse may hold stale rows with unknown keys, which only a greater revision can hide.
    may_have_stale_rows: bool = False
    # In a report's history: the `valid_from` of each key's last version, in epoch microseconds. With these the
    # fingerprints outlive a doubt, since a version can be sent again under its own id.
    valid_from: Sequence[int] | None = None


class RowsToSend(NamedTuple):
    """What to send of one partition, and what the warehouse then holds. The deletions are `after.gone`."""

    after: Contents
    # Whether to send each row read; None sends all.
    changed: list[bool] | None = None
    needs_placeholder: bool = False


def digest_of(fingerprints: Iterable[int]) -> int:
    """Combine fingerprints into a digest. A sum ignores row order, which Google does not guarantee."""
    return sum(fingerprints) & 0xFFFFFFFF


def key_hashes(keys: Iterable[str]) -> list[int]:
    return list(map(xxh32_intdigest, map(str.encode, keys)))


def compare(old: Contents | None, new: Contents, deletes: bool, placeholder: str | None) -> RowsToSend:
    """Compare a complete read, `new`, with what the ledger has of the partition, and say what to send.

    `deletes` tells whether the stream deletes the rows that Google drops. `placeholder` is the key of an all-zero row,
    which carries the greater revision that hides stale rows when the partition has no rows of its own to carry it.
    """
    if old is None:
        return RowsToSend(new)
    if old.keys is None and old.digest == new.digest and new.keys:
        # The rows are unchanged, so none is sent. The ledger only gets its keys back.
        after = new._replace(fingerprints=None, may_have_stale_rows=old.may_have_stale_rows)
        return RowsToSend(after, changed=[False] * len(new.keys))

    to_send = _rows_to_upsert(old, new, placeholder)
    if deletes and not _matches_key_digest(old, to_send.after):
        return to_send._replace(after=to_send.after._replace(gone=_gone_keys(old, to_send.after)))
    return to_send


def _rows_to_upsert(old: Contents, new: Contents, placeholder: str | None) -> RowsToSend:
    """Pick the placeholder, or the rows whose fingerprint has changed, or, without old fingerprints, all rows."""
    after = new._replace(may_have_stale_rows=old.may_have_stale_rows or old.keys is None)
    if placeholder and after.may_have_stale_rows and not new.keys:
        return RowsToSend(after._replace(keys=[placeholder], fingerprints=None), needs_placeholder=True)
    if old.keys and old.fingerprints:
        old_fingerprints = dict(zip(old.keys, old.fingerprints, strict=True))
        new_rows = zip(new.keys or (), new.fingerprints or (), strict=True)
        changed = [old_fingerprints.get(key) != fingerprint for key, fingerprint in new_rows]
        # The revision stays, since a greater one would hide the unchanged rows.
        return RowsToSend(after._replace(revision=old.revision), changed)
    return RowsToSend(after)


def _matches_key_digest(old: Contents, new: Contents) -> bool:
    """Tell whether a partition that shares a key list with other days still has exactly the keys that it had."""
    return old.key_digest is not None and old.key_digest == digest_of(key_hashes(new.keys or ()))


def _gone_keys(old: Contents, new: Contents) -> list[str]:
    """List the keys that the warehouse may hold, and that the new read lacks."""
    perhaps_stored = {*(old.keys or ()), *old.gone}
    return sorted(perhaps_stored.difference(new.keys or ()))
