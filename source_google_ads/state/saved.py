"""A stream's state, and its saved form. docs/formats.md describes the format."""

import json
import zlib
from collections.abc import Collection, Mapping
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.common.problems import ConfigError
from source_google_ads.state.ledgers.encoding import is_intact
from source_google_ads.state.ledgers.interface import Ledgers
from source_google_ads.state.ledgers.state_ledgers import StateLedgers
from source_google_ads.state.migrations import migrated
from source_google_ads.state.positions import Cursor, Position

VERSION = 4
# Allows for the message that wraps a state, and for this hour's operation count, which is added after measuring.
_ENVELOPE_BYTES = 220
T = TypeVar("T")
C = TypeVar("C", bound=Cursor)


class Pause(msgspec.Struct, frozen=True, array_like=True):
    """A time until which Google must not be asked, and the error that says why."""

    until: int
    code: str
    message: str


class SavedState(msgspec.Struct, omit_defaults=True):
    """The JSON that the host keeps; bytes are base64."""

    version: int
    positions: bytes
    ledgers: dict[str, bytes]
    row_definition: str | None = msgspec.field(default=None, name="meaning")
    query: str | None = None
    field_types: FieldTypes | None = None
    refit_at: int | None = None
    # The configured API version, and the later one that Google serves in its place.
    api_versions: tuple[str, str] | None = None
    columns: bytes = b""
    resyncs: list[int] = []
    store_token: str | None = None
    revision: int | None = None
    synced_at: str | None = None
    spent: list[tuple[int, int]] = []
    retried: list[tuple[int, int]] = []
    saving_since: int | None = None
    access_limit: tuple[int, int] | None = None
    outages: dict[str, int] = {}
    pauses: bytes = b""
    directory: bytes = b""
    explained: str | None = None
    # The configured start that the user was told is older than what Google keeps.
    warned_start: int | None = None
    # A refresh that truncates has begun, and no sync has ended it, so the table may still hold the rows from before.
    owes_refresh: bool = False


class TableDays(Protocol):
    """The days on which a report's table has rows, whatever the state says."""

    def of(self, account_id: str) -> Collection[int]: ...

    def with_ads(self, account_id: str) -> Collection[int]:
        """List the days on which ad_spend_daily has rows of ads."""

    def first_synced(self, account_id: str) -> int | None:
        """Give the oldest day that a sync wrote, as opposed to the user."""


class StreamState(Generic[C]):
    """One stream's state, decoded: every account's position and ledger."""

    def __init__(self, stream: str, saved: Mapping[str, Any], cursor_type: type[C]) -> None:
        self.stream = stream
        self.saved = _read(stream, saved)
        self.is_new = not self.saved.positions
        self._cursor_type = cursor_type
        position_type: type[Position[C]] = Position[cursor_type]  # type: ignore[valid-type]
        self.positions = self.unpack(self.saved.positions, position_type)
        if not all(map(is_intact, self.saved.ledgers.values())):
            raise damaged(stream, "a ledger fails its checksum")
        self.in_state = StateLedgers(self.saved.ledgers)
        self.ledgers: Ledgers = self.in_state
        # Set by a host that can look into a report's table.
        self.table_days: TableDays | None = None

    def position(self, account_id: str) -> Position[C]:
        if account_id not in self.positions:
            self.positions[account_id] = Position(self._cursor_type())
        return self.positions[account_id]

    def cursor(self, account_id: str) -> C:
        return self.position(account_id).cursor

    def unpack(self, packed: bytes, kind: type[T]) -> dict[str, T]:
        try:
            return unpack(packed, kind)
        except (zlib.error, msgspec.DecodeError) as error:
            raise damaged(self.stream, error) from None

    def overhead(self) -> int:
        """Update the saved form, and return its size in bytes as a host's JSON message, without the ledgers."""
        self.saved.positions = pack(self.positions)
        return len(json.dumps(msgspec.to_builtins(msgspec.structs.replace(self.saved, ledgers={})))) + _ENVELOPE_BYTES


def damaged(stream: str, cause: object) -> ConfigError:
    return ConfigError(
        f"The saved state of {stream} is damaged, or is another connector's ({cause}). Clear this stream's state "
        "and data, and it will be read again from its start."
    )


def _read(stream: str, saved: Mapping[str, Any]) -> SavedState:
    # State with only the CDK's own keys comes from a full refresh, and counts as empty.
    if all(key.startswith("__ab_") for key in saved):
        return SavedState(VERSION, b"", {})
    version = saved.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ConfigError(
            f"The saved state of {stream} has version {version}, from a newer release of this connector. Upgrade the "
            "connector, or clear this stream's state and data."
        )
    if version not in (1, 2, 3, VERSION):
        raise damaged(stream, "it has no known version")
    try:
        return msgspec.convert(migrated(saved), SavedState)
    except (zlib.error, ValueError, msgspec.DecodeError) as error:
        raise damaged(stream, error) from None
