"""Compress or hash values, to keep them small."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec
from xxhash import xxh32_intdigest, xxh64_hexdigest

T = TypeVar("T")
# Encodes with sorted keys, so that equal values give equal bytes.
canonical_json = msgspec.json.Encoder(order="deterministic").encode


def pack(values: Mapping[str, Any]) -> bytes:
    """Compress a mapping as JSON. An empty one takes no bytes."""
    return zlib.compress(msgspec.json.encode(values)) if values else b""


def unpack(packed: bytes, kind: type[T]) -> dict[str, T]:
    """Undo `pack`, for a mapping whose values are of the type `kind`."""
    if not packed:
        return {}
    return msgspec.json.decode(zlib.decompress(packed), type=dict[str, kind])  # type: ignore[valid-type]


def hashes(values: Iterable[Any]) -> list[int]:
    """Hash JSON values to 4 bytes each."""
    return list(map(xxh32_intdigest, map(canonical_json, values)))


def digest(*parts: object) -> str:
    """Hash values to 16 hex digits, by their `repr`."""
    return xxh64_hexdigest(ascii(parts).encode())
