"""A ledger as bytes. docs/formats.md describes the format."""

import lzma
import zlib
from array import array
from collections.abc import Mapping, Sequence
from enum import IntFlag
from itertools import pairwise

import msgspec

# LZMA takes a third off a list of ids, but is too slow for a long one and no gain on a short one.
_LZMA_SIZES = range(1_000, 200_000)
_LZMA = [{"id": lzma.FILTER_LZMA1, "dict_size": 1 << 16, "lc": 0, "lp": 0, "pb": 0}]
_DIGEST, _KEY_DIGEST, _FINGERPRINTS, _STALE_ROWS, _UNCONFIRMED = 1, 2, 4, 8, 16


class Traits(IntFlag):
    """Flags that can be read from an encoded ledger without decoding it."""

    TRIMMED = 1  # it has nothing left that is kept only to avoid re-sending
    INEXACT = 2  # some unit may have stale rows that only `revision` hides


class Entry(msgspec.Struct):
    """One unit's `Contents`, with each set of keys as a bitmap over the ledger's key list."""

    digest: int | None = None
    members: int | None = None
    fingerprints: bytes | None = None  # in the order of the members
    revision: int = 0
    gone: int = 0
    key_digest: int | None = None
    may_have_stale_rows: bool = False
    is_delivered: bool = True


# Per unit: gap from the previous unit, flags, revision, and the indexes of `members` and `gone` in the last list, which
# holds the distinct bitmaps.
_Table = tuple[list[int], list[int], list[int], list[int], list[int], list[bytes]]
_Blob = tuple[bytes, bytes, int, bytes]  # the table, the digests and fingerprints, the number of keys, the keys


def encode(entries: Mapping[int, Entry], key_count: int, keys: bytes, is_trimmed: bool) -> bytes:
    """Encode a ledger. For unconfirmed rows, save the keys without fingerprints, so that a crash re-sends the unit."""
    table: _Table = ([], [], [], [], [], [])
    gaps, flags, revisions, members, gone, _ = table
    bitmaps, words = {0: 0}, bytearray()
    for previous, unit in pairwise([0, *sorted(entries)]):
        entry = entries[unit]
        fingerprints = entry.fingerprints if entry.is_delivered else None
        # An unconfirmed entry's digests are written, though `decode` ignores them, so that confirming it cannot exceed
        # the size limit.
        digests = {_DIGEST: entry.digest, _KEY_DIGEST: entry.key_digest}
        words += array("I", [each for each in digests.values() if each is not None]).tobytes() + (fingerprints or b"")
        has = sum(flag for flag, each in digests.items() if each is not None) + _FINGERPRINTS * bool(fingerprints)
        gaps.append(unit - previous)
        flags.append(has + _STALE_ROWS * entry.may_have_stale_rows + _UNCONFIRMED * (not entry.is_delivered))
        revisions.append(entry.revision if fingerprints else 0)
        members.append(-1 if entry.members is None else bitmaps.setdefault(entry.members, len(bitmaps)))
        gone.append(bitmaps.setdefault(entry.gone, len(bitmaps)))
    table[-1].extend(bits.to_bytes((bits.bit_length() + 7) // 8, "little") for bits in bitmaps)
    is_inexact = any(entry.members is None or entry.may_have_stale_rows for entry in entries.values())
    blob = (zlib.compress(msgspec.msgpack.encode(table)), bytes(words), key_count, keys)
    return sealed(bytes([Traits.TRIMMED * is_trimmed | Traits.INEXACT * is_inexact]) + msgspec.msgpack.encode(blob))


def decode(blob: bytes) -> tuple[dict[int, Entry], int, bytes]:
    packed, words, key_count, keys = msgspec.msgpack.decode(blob[5:], type=_Blob)
    *columns, bitmap_bytes = msgspec.msgpack.decode(zlib.decompress(packed), type=_Table)
    bitmaps, values = [int.from_bytes(each, "little") for each in bitmap_bytes], array("I", words)
    entries, unit, at = {}, 0, 0
    for gap, flags, revision, members, gone in zip(*columns, strict=True):
        unit += gap
        entry = entries[unit] = Entry(None, bitmaps[members] if members >= 0 else None, None, revision, bitmaps[gone])
        entry.may_have_stale_rows = bool(flags & _STALE_ROWS)
        if flags & _DIGEST:
            entry.digest, at = values[at], at + 1
        if flags & _KEY_DIGEST:
            entry.key_digest, at = values[at], at + 1
        if flags & _FINGERPRINTS:
            entry.fingerprints = words[4 * at : 4 * (at := at + bitmaps[members].bit_count())]
        if flags & _UNCONFIRMED:
            entry.digest = entry.key_digest = None
    return entries, key_count, keys


def traits_of(blob: bytes) -> Traits:
    return Traits(blob[4])


def pack_keys(keys: Sequence[str]) -> bytes:
    text = msgspec.json.encode(keys)
    return (
        b"L" + lzma.compress(text, lzma.FORMAT_RAW, filters=_LZMA) if len(text) in _LZMA_SIZES else zlib.compress(text)
    )


def unpack_keys(packed: bytes) -> list[str]:
    text = (
        lzma.decompress(packed[1:], lzma.FORMAT_RAW, filters=_LZMA) if packed[:1] == b"L" else zlib.decompress(packed)
    )
    return msgspec.json.decode(text, type=list[str])


def sealed(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4) + body


def is_intact(blob: bytes) -> bool:
    return len(blob) > 4 and blob[:4] == zlib.crc32(memoryview(blob)[4:]).to_bytes(4)
