"""An account's position in a stream: 4 records, each written by one part of the engine.

Times are epoch seconds, and days are date ordinals.
"""

from enum import StrEnum
from typing import Any, Generic, TypeVar

import msgspec

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span
from source_google_ads.state.ledgers.figures import Checksums


class Cause(StrEnum):
    """Why an account is behind in a stream, which decides its status and when it is asked again."""

    ACCOUNT_REFUSED = "account"
    STREAM_REFUSED = "stream"
    METRIC_DENIED = "metric"
    FAULT = "fault"
    LEFT = "left"  # it was synced, and has since been cancelled, closed or unlinked
    EMPTY_ANSWER = "empty"  # Google's answer lacks stored rows, and is not believed yet
    QUOTA = "quota"
    NOT_ASKED = "waiting"


class Problem(msgspec.Struct, frozen=True, array_like=True):
    """The reason why an account is not up to date in a stream, with a message for the user."""

    cause: Cause
    message: str
    # The resource of the query or probe that timed out, if one did.
    timed_out_on: str | None = None

    @property
    def status(self) -> str:
        return {Cause.QUOTA: "throttled", Cause.NOT_ASKED: "deferred"}.get(self.cause, "refused")

    @property
    def is_refusal(self) -> bool:
        return self.status == "refused"


class Doubt(msgspec.Struct, frozen=True, array_like=True):
    """Stored days that Google's answers have lacked since some time. Day 0 stands for all of an account's entities."""

    days: Span
    since: int
    last_seen_at: int


class Cursor(msgspec.Struct, omit_defaults=True):
    """How far an account has been read. The stream's reader writes it."""

    polled_at: int | None = None
    through: int | None = None
    # Forces a poll at the next sync, whatever the interval, because rows have to be sent again.
    is_stale: bool = False
    # What Google's answers lack, although it is stored. See readers/empty_answers.py.
    doubts: list[Doubt] = []

    def note_poll(self, now: int, through: int | None) -> None:
        self.polled_at, self.through, self.is_stale = now, through, False


class CustomerCursor(Cursor):
    """The cursor of `customer`, with what it takes to write the row of a client that Google no longer serves."""

    status: str = "ENABLED"
    # The fields of the last row served that a manager's list of clients does not have.
    last_row: dict[str, Any] = {}


class EntityCursor(Cursor):
    """An account's position in the change feed, and the time of its last full read."""

    # In the account's zone, as the feed's times are.
    feed_from: str | None = None
    whole_at: int | None = None
    # The zone that `feed_from` is in.
    time_zone: str | None = None


class Attribute(msgspec.Struct, omit_defaults=True):
    """One attribute in a report: a hash of its last value in each entity, and when the older days last followed."""

    values: bytes = b""
    is_owed: bool = False
    followed_at: int | None = None
    # How often they have followed it without a rest.
    streak: int = 0


class Entities(msgspec.Struct, omit_defaults=True):
    """The hashes of the names of one type of entity in a report, and its attributes in the same order."""

    names: bytes = b""
    fields: dict[str, Attribute] = {}
    are_too_many: bool = False


class DailyCursor(Cursor):
    """Which days of a report or log are settled: already read, and skipped until a poll reopens them."""

    settled: list[Span] = []
    # The first day of the last poll's window.
    first_polled_day: int | None = msgspec.field(default=None, name="recent_first")
    started_on: int | None = None
    # The time of the stream's last weekly read.
    weekly_read_at: int | None = msgspec.field(default=None, name="deep_at")
    # The time since which the poll's window has had no rows.
    idle_since: int | None = None
    # The time of the first poll after a long gap. The gap may only have been a wrong clock.
    resumed_at: int | None = None
    # The oldest day that could still change before that gap.
    horizon_before_gap: int | None = None
    # The days that were never read, and that Google no longer keeps.
    gaps: list[Span] = []
    # The oldest day that Google has had rows for, and the newest that is kept as past its retention.
    oldest_served: int | None = None
    kept_through: int = 0
    # The days that came back empty, and are asked for once more with the next poll.
    to_ask_again: list[Span] = []
    # The days that are to be read again and replaced, even if they turn out to be empty.
    repairs: list[Span] = []
    # When an unfinished poll began, for a report that is read one period at a time.
    poll_began_at: int | None = None
    # By type of entity. See readers/daily/attributes.py.
    attributes: dict[str, Entities] = {}
    # The hashes of the lost columns' names, and the days that still hold them. See readers/daily/lost_columns.py.
    lost_columns: list[int] = []
    days_with_lost_columns: list[Span] = msgspec.field(default_factory=list, name="guarded")
    # The days that were sent, and wait to be sent again for a new column or a changed attribute.
    days_to_resend: list[Span] = msgspec.field(default_factory=list, name="refills")
    figures: Checksums | None = None


class SpendCursor(DailyCursor):
    """The cursor of ad_spend_daily, which also tracks the values that all of an account's rows share."""

    client_key: str | None = None  # a hash
    attribution: str | None = None
    attribution_at: int | None = None
    # The days that have rows of ads, so that an empty answer for the ads alone is noticed. None if unknown.
    days_with_ads: list[Span] | None = None


class Schedule(msgspec.Struct, omit_defaults=True):
    """The times and costs by which the scheduler ranks an account, and by which the alarm judges it."""

    # When each was last tried: a poll or a full read, a full read only, and a backfill read.
    tried_at: int | None = None
    whole_tried_at: int | None = None
    backfilled_at: int | None = None
    # The last cost of each kind of read, in the reader's own measure.
    costs: dict[str, int] = {}
    # When its next read is due, or when the earliest one that it owes was. See engine/scheduling/due_times.py.
    due_at: int | None = None
    # When its backfill was first wanted, or last made progress. None if it owes none.
    backfill_owed_at: int | None = None


class Health(msgspec.Struct, omit_defaults=True):
    """An account's current error and refused fields. The fault policy decides the error."""

    problem: Problem | None = None
    refused_fields: list[str] = []
    refused_at: int | None = None
    # Google serves a refused field again, so the rows sent without it have to be sent again.
    has_regained_field: bool = False
    # The configured id that last led to the account, which tells one that left from one that the config dropped.
    # It is empty once the account has lost its label.
    found_under: str | None = None


class Sent(msgspec.Struct, omit_defaults=True):
    """What is known about the rows sent, apart from the ledger. The code that keeps the ledgers writes it."""

    # Set while a sync is sending this account's rows. If it is still set at the start of one, that sync died.
    in_flight: bool = False
    # Its ledger was dropped to stay within the state size limit. An entity or log stream works without one.
    is_untracked: bool = False
    # With a ledger store: the last version whose rows all went out.
    ledger_version: int | None = None
    # Hashes of the column names last sent. Set only if the stream's columns changed while the account was not read.
    columns: bytes = b""


C = TypeVar("C", bound=Cursor)


class Position(msgspec.Struct, Generic[C]):
    """Everything that a stream saves for an account, except its ledger."""

    cursor: C
    schedule: Schedule = msgspec.field(default_factory=Schedule)
    health: Health = msgspec.field(default_factory=Health)
    sent: Sent = msgspec.field(default_factory=Sent)


def cursor_type(resource: Resource) -> type[Cursor]:
    by_kind: dict[Kind, type[Cursor]] = {Kind.ENTITY: EntityCursor, Kind.LOG: DailyCursor, Kind.REPORT: DailyCursor}
    if resource.has_every_client:
        return CustomerCursor
    if resource.is_custom:  # a typo can change its kind for a while, which must not cost a report its settled days
        return DailyCursor
    return SpendCursor if resource.companions else by_kind.get(resource.kind, Cursor)
