"""What a ledger knows of one unit, and how a fresh read differs from it.

A unit is what is read completely at once: a day of a report or log, or all of a re-read.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xxhash import xxh32_intdigest


class Contents(NamedTuple):
    """What was sent of one unit, in as much detail as the state's size limit allows."""

    # The hash of all the rows; None if they may not have arrived.
    digest: int | None
    # Every key that the warehouse may hold, and perhaps others; None if they were dropped to save space.
    keys: Sequence[str] | None
    # Each key's fingerprint, and the revision that the rows were sent under.
    fingerprints: Sequence[int] | None = None
    revision: int = 0
    # The keys whose tombstones may not have arrived.
    gone: Sequence[str] = ()
    # The hash of the unit's own keys, where `keys` is a larger list shared with other days.
    key_digest: int | None = None
    # True if the warehouse may hold stale rows with unknown keys, which only a greater revision can hide.
    may_have_stale_rows: bool = False


class RowsToSend(NamedTuple):
    """What to send of one unit, and what the warehouse then holds. The deletions are `after.gone`."""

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
    """Compare a complete read with the ledger. `placeholder` is the key of the all-zero row sent for an empty unit."""
    if old is None:
        return RowsToSend(new)
    keys, fingerprints = new.keys or (), new.fingerprints or ()
    if old.keys is None and old.digest == new.digest and keys:
        return RowsToSend(
            new._replace(fingerprints=None, may_have_stale_rows=old.may_have_stale_rows), [False] * len(keys)
        )
    new, changed = new._replace(may_have_stale_rows=old.may_have_stale_rows or old.keys is None), None
    needs_placeholder = bool(placeholder and new.may_have_stale_rows and not keys)
    if placeholder and needs_placeholder:
        new = new._replace(keys=[placeholder], fingerprints=None)
    elif old.keys and old.fingerprints:
        before = dict(zip(old.keys, old.fingerprints, strict=True))
        changed = [before.get(key) != fingerprint for key, fingerprint in zip(keys, fingerprints, strict=True)]
        new = new._replace(revision=old.revision)
    if deletes and (old.key_digest is None or old.key_digest != digest_of(key_hashes(new.keys or ()))):
        new = new._replace(gone=sorted({*(old.keys or ()), *old.gone}.difference(new.keys or ())))
    return RowsToSend(new, changed, needs_placeholder)
