"""Compress or hash values, to keep them small."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec
from xxhash import xxh32_intdigest, xxh64_hexdigest

T = TypeVar("T")
canonical_json = msgspec.json.Encoder(order="deterministic").encode


def pack(values: Mapping[str, Any]) -> bytes:
    return zlib.compress(msgspec.json.encode(values)) if values else b""


def unpack(packed: bytes, kind: type[T]) -> dict[str, T]:
    return msgspec.json.decode(zlib.decompress(packed), type=dict[str, kind]) if packed else {}  # type: ignore[valid-type]


def hashes(values: Iterable[Any]) -> list[int]:
    """Hash JSON values to 4 bytes each."""
    return list(map(xxh32_intdigest, map(canonical_json, values)))


def digest(*parts: object) -> str:
    return xxh64_hexdigest(ascii(parts).encode())
