"""A stream's state, and its saved form. docs/formats.md describes the format."""

import json
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.records.packing import pack, unpack
from source_google_ads.common.days import Span
from source_google_ads.common.problems import ConfigError
from source_google_ads.state.ledgers.encoding import is_intact
from source_google_ads.state.ledgers.interface import Ledgers
from source_google_ads.state.ledgers.state_ledgers import StateLedgers
from source_google_ads.state.migrations import migrated
from source_google_ads.state.positions import Cursor, Position

VERSION = 4
# Allows for the message that wraps a state, and for this hour's operation count, which is added after measuring.
ENVELOPE_BYTES = 220
T = TypeVar("T")
C = TypeVar("C", bound=Cursor)


class Pause(msgspec.Struct, frozen=True, array_like=True):
    """A time until which Google must not be asked, and the error that says why."""

    until: int
    code: str
    message: str


class SavedState(msgspec.Struct, omit_defaults=True):
    """A stream's own part of the JSON that the host keeps; bytes are base64."""

    version: int
    # Every account's Position, compressed.
    positions: bytes
    # By account.
    ledgers: dict[str, bytes]
    # For a custom query: the hash of its primary key and filter.
    row_definition: str | None = msgspec.field(default=None, name="meaning")
    # A hash of the query, and the types of its fields, so that a sync need not ask Google for them.
    query: str | None = None
    field_types: FieldTypes | None = None
    # When to ask for the field types again, because Google lacked a field or the state was migrated.
    refetch_types_at: int | None = msgspec.field(default=None, name="refit_at")
    # Hashes of the columns that all past days have, and of the `resync` names that have run.
    columns: bytes = b""
    resyncs: list[int] = []
    # Shows that this connection owns its ledger store.
    store_token: str | None = None
    # The greatest revision that was sent.
    revision: int | None = None
    # Under the stream's name: the syncs in a row in which it asked Google and nothing came.
    outages: dict[str, int] = {}
    # The configured start that the user was told is older than what Google keeps.
    warned_start: int | None = None
    # A refresh that truncates has begun, and no sync has ended it, so the table may still hold the rows from before.
    owes_refresh: bool = False

    @classmethod
    def blank(cls) -> "SavedState":
        return cls(version=VERSION, positions=b"", ledgers={})


class TableDays(Protocol):
    """The days on which a report's table has rows, whatever the state says."""

    def of(self, account_id: str) -> Collection[int]:
        """List the days on which an account has any rows."""

    def with_ads(self, account_id: str) -> Collection[int]:
        """List the days on which ad_spend_daily has rows of ads."""

    def first_synced(self, account_id: str) -> int | None:
        """Give the oldest day that a sync wrote, as opposed to the user."""

    def rows(self, account_id: str, span: Span, columns: Sequence[str]) -> Iterable[Mapping[str, Any]]:
        """Give some columns of an account's rows on some days. Times are epoch microseconds."""


class StreamState(Generic[C]):
    """One stream's state, decoded: every account's position and ledger."""

    def __init__(self, stream: str, saved: Mapping[str, Any], cursor_type: type[C]) -> None:
        self.stream = stream
        try:
            document = _in_current_version(stream, saved)
            self.saved = msgspec.convert(document, SavedState)
        except (zlib.error, ValueError, msgspec.DecodeError) as error:
            raise damaged(stream, error) from None
        # The rest of the JSON: its copy of what all streams share, which engine/shared_state.py reads and writes.
        self.shared_copy: dict[str, Any] = msgspec.to_builtins(
            {key: value for key, value in document.items() if key not in SavedState.__struct_encode_fields__}
        )
        self.is_new = not self.saved.positions
        self._cursor_type = cursor_type
        position_type: type[Position[C]] = Position[cursor_type]  # type: ignore[valid-type]
        self.positions = self.unpack(self.saved.positions, position_type)
        if not all(is_intact(ledger) for ledger in self.saved.ledgers.values()):
            raise damaged(stream, "a ledger fails its checksum")
        self.in_state = StateLedgers(self.saved.ledgers)
        # The ledgers in use: those in the state, unless the host puts a ledger store's in their place.
        self.ledgers: Ledgers = self.in_state
        # Set by a host that can look into a report's table.
        self.table_days: TableDays | None = None

    def position(self, account_id: str) -> Position[C]:
        """Give an account's position, adding a blank one if it has none."""
        if account_id not in self.positions:
            self.positions[account_id] = Position(self._cursor_type())
        return self.positions[account_id]

    def cursor(self, account_id: str) -> C:
        return self.position(account_id).cursor

    def unpack(self, packed: bytes, kind: type[T]) -> dict[str, T]:
        """Decode a compressed part of this state, or raise that the state is damaged."""
        try:
            return unpack(packed, kind)
        except (zlib.error, msgspec.DecodeError) as error:
            raise damaged(self.stream, error) from None

    def as_json(self) -> dict[str, Any]:
        """Give the saved form with its copy of the shared state. Its positions are as of the last `overhead`."""
        document: dict[str, Any] = msgspec.to_builtins(self.saved)
        return document | self.shared_copy

    def overhead(self) -> int:
        """Update the saved form, and return its size in bytes as a host's JSON message, without the ledgers."""
        self.saved.positions = pack(self.positions)
        without_ledgers = msgspec.to_builtins(msgspec.structs.replace(self.saved, ledgers={}))
        return len(json.dumps(without_ledgers | self.shared_copy)) + ENVELOPE_BYTES


def damaged(stream: str, cause: object) -> ConfigError:
    return ConfigError(
        f"The saved state of {stream} is damaged, or is another connector's ({cause}). Clear this stream's state "
        "and data, and it will be read again from its start."
    )


def _in_current_version(stream: str, saved: Mapping[str, Any]) -> Mapping[str, Any]:
    """Migrate a saved state, or raise if no release up to this one has written it."""
    # State with only the CDK's own keys comes from a full refresh, and counts as empty.
    if all(key.startswith("__ab_") for key in saved):
        return {"version": VERSION, "positions": b"", "ledgers": {}}
    version = saved.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ConfigError(
            f"The saved state of {stream} has version {version}, from a newer release of this connector. Upgrade the "
            "connector, or clear this stream's state and data."
        )
    if version not in (1, 2, 3, VERSION):
        raise damaged(stream, "it has no known version")
    return migrated(saved)
