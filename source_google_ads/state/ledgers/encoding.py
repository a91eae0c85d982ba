"""A ledger as bytes: a checksum, a byte of `Traits`, and a `_Body`. docs/formats.md describes the format."""

import lzma
import zlib
from array import array
from collections.abc import Collection, Mapping, Sequence
from enum import IntFlag
from itertools import pairwise
from typing import NamedTuple

import msgspec

CHECKSUM_BYTES = 4
# The size of a digest or a fingerprint.
HASH_BYTES = 4
# LZMA takes a third off a list of ids, but is too slow for a long one and no gain on a short one.
_LZMA_SIZES = range(1_000, 200_000)
_LZMA_FILTERS = [{"id": lzma.FILTER_LZMA1, "dict_size": 1 << 16, "lc": 0, "lp": 0, "pb": 0}]
_LZMA_MARK = b"L"
# The bits of a partition's flags.
_HAS_DIGEST = 1
_HAS_KEY_DIGEST = 2
_HAS_FINGERPRINTS = 4
_MAY_HAVE_STALE_ROWS = 8
_IS_UNCONFIRMED = 16
_HAS_VALID_FROM = 32
# In place of a bitmap's index, for a partition whose keys were dropped.
_NO_KEYS = -1


class Traits(IntFlag):
    """Flags that can be read from an encoded ledger without decoding it."""

    TRIMMED = 1  # it has nothing left that is kept only to avoid re-sending
    INEXACT = 2  # some partition may have stale rows that only `revision` hides


class Entry(msgspec.Struct):
    """One partition's `Contents`, with each set of keys as a bitmap over the ledger's key list."""

    digest: int | None = None
    members: int | None = None  # the partition's keys; None if they were dropped
    fingerprints: bytes | None = None  # in the order of the members
    revision: int = 0
    gone: int = 0
    key_digest: int | None = None
    may_have_stale_rows: bool = False
    is_delivered: bool = True
    valid_from: list[int] | None = None  # in the order of the members; it counts only beside `fingerprints`

    @property
    def saves_fingerprints(self) -> bool:
        """Tell whether its fingerprints are encoded. An unconfirmed report's must not stop a row being sent again."""
        return bool(self.fingerprints and (self.is_delivered or self.valid_from))

    @property
    def member_count(self) -> int:
        return (self.members or 0).bit_count()


class _Table(NamedTuple):
    """The entries as columns, which compress better than rows. The first 5 have a value for each partition."""

    gaps: list[int]  # the partition's number, less that of the one before
    flags: list[int]
    revisions: list[int]
    members: list[int]  # indexes into `bitmaps`
    gone: list[int]  # indexes into `bitmaps`
    bitmaps: list[bytes]  # each distinct bitmap once
    # For the partitions whose flags say so. Format 3 lacks it.
    valid_from: list[list[int]] = []  # noqa: RUF012


class _Body(NamedTuple):
    """The parts of an encoded ledger."""

    table: bytes  # a compressed `_Table`
    hashes: bytes  # for each partition: its digest, key digest and fingerprints, as far as its flags say it has them
    key_count: int
    packed_keys: bytes


def encode(entries: Mapping[int, Entry], key_count: int, keys: bytes, is_trimmed: bool) -> bytes:
    """Encode a ledger. Unconfirmed rows are saved with their keys, in such a way that a crash re-sends them."""
    table = _Table(gaps=[], flags=[], revisions=[], members=[], gone=[], bitmaps=[], valid_from=[])
    hashes = bytearray()
    bitmap_indexes = {0: 0}

    def index_of(bits: int) -> int:
        return bitmap_indexes.setdefault(bits, len(bitmap_indexes))

    for previous, partition in pairwise([0, *sorted(entries)]):
        entry = entries[partition]
        flags = _flags_of(entry)
        hashes += _hashes_of(entry, flags)
        table.gaps.append(partition - previous)
        table.flags.append(flags)
        table.revisions.append(entry.revision if flags & _HAS_FINGERPRINTS else 0)
        table.members.append(_NO_KEYS if entry.members is None else index_of(entry.members))
        table.gone.append(index_of(entry.gone))
        if entry.valid_from and flags & _HAS_VALID_FROM:
            table.valid_from.append(entry.valid_from)
    table.bitmaps.extend(bits.to_bytes((bits.bit_length() + 7) // 8, "little") for bits in bitmap_indexes)
    body = _Body(zlib.compress(msgspec.msgpack.encode(table)), bytes(hashes), key_count, keys)
    return with_checksum(bytes([_traits(entries.values(), is_trimmed)]) + msgspec.msgpack.encode(body))


def _flags_of(entry: Entry) -> int:
    flags = 0
    if entry.digest is not None:
        flags |= _HAS_DIGEST
    if entry.key_digest is not None:
        flags |= _HAS_KEY_DIGEST
    if entry.saves_fingerprints:
        flags |= _HAS_FINGERPRINTS
        if entry.valid_from:
            flags |= _HAS_VALID_FROM
    if entry.may_have_stale_rows:
        flags |= _MAY_HAVE_STALE_ROWS
    if not entry.is_delivered:
        flags |= _IS_UNCONFIRMED
    return flags


def _hashes_of(entry: Entry, flags: int) -> bytes:
    # An unconfirmed entry's digests are written, though `decode` ignores them, so that confirming it cannot exceed
    # the size limit.
    digests = array("I", [digest for digest in (entry.digest, entry.key_digest) if digest is not None]).tobytes()
    if entry.fingerprints and flags & _HAS_FINGERPRINTS:
        return digests + entry.fingerprints
    return digests


def _traits(entries: Collection[Entry], is_trimmed: bool) -> Traits:
    traits = Traits(0)
    if is_trimmed:
        traits |= Traits.TRIMMED
    if any(entry.members is None or entry.may_have_stale_rows for entry in entries):
        traits |= Traits.INEXACT
    return traits


def decode(blob: bytes) -> tuple[dict[int, Entry], int, bytes]:
    """Give a ledger's entries by partition, its number of keys, and its keys, which are still packed."""
    body = msgspec.msgpack.decode(blob[CHECKSUM_BYTES + 1 :], type=_Body)
    table = msgspec.msgpack.decode(zlib.decompress(body.table), type=_Table)
    bitmaps = [int.from_bytes(bits, "little") for bits in table.bitmaps]
    hashes = array("I", body.hashes)
    next_hash = 0
    valid_from = iter(table.valid_from)
    entries = {}
    partition = 0
    rows = zip(table.gaps, table.flags, table.revisions, table.members, table.gone, strict=True)
    for gap, flags, revision, members_index, gone_index in rows:
        entry = Entry(
            members=None if members_index == _NO_KEYS else bitmaps[members_index],
            revision=revision,
            gone=bitmaps[gone_index],
            may_have_stale_rows=bool(flags & _MAY_HAVE_STALE_ROWS),
        )
        if flags & _HAS_DIGEST:
            entry.digest = hashes[next_hash]
            next_hash += 1
        if flags & _HAS_KEY_DIGEST:
            entry.key_digest = hashes[next_hash]
            next_hash += 1
        if flags & _HAS_FINGERPRINTS:
            end = next_hash + entry.member_count
            entry.fingerprints = hashes[next_hash:end].tobytes()
            next_hash = end
        if flags & _HAS_VALID_FROM:
            entry.valid_from = next(valid_from)
        if flags & _IS_UNCONFIRMED:  # its rows may not have arrived, so no read may match it
            entry.digest = None
            entry.key_digest = None
        partition += gap
        entries[partition] = entry
    return entries, body.key_count, body.packed_keys


def traits_of(blob: bytes) -> Traits:
    return Traits(blob[CHECKSUM_BYTES])


def pack_keys(keys: Sequence[str]) -> bytes:
    text = msgspec.json.encode(keys)
    if len(text) in _LZMA_SIZES:
        return _LZMA_MARK + lzma.compress(text, lzma.FORMAT_RAW, filters=_LZMA_FILTERS)
    return zlib.compress(text)


def unpack_keys(packed: bytes) -> list[str]:
    if packed.startswith(_LZMA_MARK):
        text = lzma.decompress(packed.removeprefix(_LZMA_MARK), lzma.FORMAT_RAW, filters=_LZMA_FILTERS)
    else:
        text = zlib.decompress(packed)
    return msgspec.json.decode(text, type=list[str])


def with_checksum(body: bytes) -> bytes:
    return _checksum(body) + body


def is_intact(blob: bytes) -> bool:
    """Tell whether a blob starts with the checksum of its remainder."""
    return len(blob) > CHECKSUM_BYTES and blob[:CHECKSUM_BYTES] == _checksum(memoryview(blob)[CHECKSUM_BYTES:])


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(CHECKSUM_BYTES)
