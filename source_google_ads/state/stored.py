"""A stream's state, and its stored form. docs/state.md describes the format."""

import zlib
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeVar

import msgspec

from source_google_ads.problems import ConfigError
from source_google_ads.records.layout import FieldTypes
from source_google_ads.timing.days import Span
from source_google_ads.tracking.ledger import is_intact
from source_google_ads.tracking.size_limit import Ledgers

VERSION = 1
T = TypeVar("T")


class Status(StrEnum):
    OK = "ok"
    REFUSED = "refused"
    THROTTLED = "throttled"
    DEFERRED = "deferred"


class Refused(StrEnum):
    """What it was that Google refused, which decides when to ask again."""

    NOTHING = ""
    ACCOUNT = "account"
    POLL = "poll"  # this stream of this account
    METRIC = "metric"
    QUERY = "query"


class Position(msgspec.Struct, omit_defaults=True):
    """Where one account stands in one stream. Times are epoch seconds, days are ordinals, and 0 is never."""

    polled_at: int = 0
    tried_at: int = 0
    # The last weekly read: a report's deep one, or an entity's whole one.
    deep_at: int = 0
    through: int = 0
    status: Status = Status.OK
    refused: Refused = Refused.NOTHING
    message: str = ""
    # Set while a sync is sending this account's rows. If it is still set at the start of one, that sync died.
    in_flight: bool = False
    # A digest of the settings that the rows were sent under; when it changes, all are sent again.
    settings: str = ""

    # Reports and logs.
    settled: list[Span] = []
    recent_first: int = 0
    started_on: int = 0
    most_days: int = 0
    idle_since: int = 0

    # Entities.
    feed_from: str = ""
    refetches: int = 0

    # ad_spend_daily.
    attribution: str = ""
    attribution_at: int = 0


class Stored(msgspec.Struct, kw_only=True):
    """The JSON that Airbyte keeps; bytes are base64."""

    version: int = VERSION
    meaning: str
    query: str
    shape: FieldTypes | None = None
    revision: int
    spent: list[tuple[int, int]]
    pauses: dict[str, int]
    directory: bytes
    positions: bytes
    ledgers: dict[str, bytes]


class StreamState:
    def __init__(self, stream: str, saved: Mapping[str, Any]) -> None:
        self.stream = stream
        self.stored = _read(stream, saved)
        self.positions = self.unpack(self.stored.positions, dict[str, Position])
        if not all(map(is_intact, self.stored.ledgers.values())):
            raise damaged(stream, "a ledger fails its checksum")
        self.ledgers = Ledgers(self.stored.ledgers)

    def position(self, account_id: str) -> Position:
        return self.positions.setdefault(account_id, Position())

    def unpack(self, packed: bytes, kind: type[dict[str, T]]) -> dict[str, T]:
        try:
            return msgspec.json.decode(zlib.decompress(packed), type=kind) if packed else {}
        except (zlib.error, msgspec.DecodeError) as error:
            raise damaged(self.stream, error) from None

    def dump(self, room: int, recent_first: int) -> tuple[dict[str, Any], int]:
        """Give the state as JSON values, and their size, of at most `room`; days before `recent_first` yield first."""
        self.stored.positions = pack(self.positions)
        overhead = len(msgspec.json.encode(msgspec.structs.replace(self.stored, ledgers={})))
        self.ledgers.fit(room - overhead, recent_first)
        return msgspec.to_builtins(self.stored), overhead + self.ledgers.json_bytes


def pack(value: Any) -> bytes:
    return zlib.compress(msgspec.json.encode(value))


def damaged(stream: str, cause: object) -> ConfigError:
    return ConfigError(
        f"The saved state of {stream} is damaged, or is another connector's ({cause}). Clear this stream's state "
        "and data, and it will be read again from its start."
    )


def _read(stream: str, saved: Mapping[str, Any]) -> Stored:
    # The CDK's own keys mark the end of a full refresh, which keeps nothing.
    if all(key.startswith("__ab_") for key in saved):
        return Stored(meaning="", query="", revision=0, spent=[], pauses={}, directory=b"", positions=b"", ledgers={})
    version = saved.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ConfigError(
            f"The saved state of {stream} has version {version}, from a newer release of this connector. Upgrade the "
            "connector, or clear this stream's state and data."
        )
    if version != VERSION:
        raise damaged(stream, "it has no known version")
    try:
        return msgspec.convert(saved, Stored)
    except msgspec.ValidationError as error:
        raise damaged(stream, error) from None
