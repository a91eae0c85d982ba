"""An account's position in a stream: 4 records, each written by one part of the engine.

Times are epoch seconds, and days are date ordinals.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Generic, TypeVar

import msgspec

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.common.days import Span, before, joined, missing, within, without
from source_google_ads.state.ledgers.figures import Checksums
from source_google_ads.state.reopening import Reason, Settlement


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
        """Give the account's status, as `sync_status` shows it."""
        if self.cause == Cause.QUOTA:
            return "throttled"
        if self.cause == Cause.NOT_ASKED:
            return "deferred"
        return "refused"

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
    # The newest day that the last poll covered.
    through: int | None = None
    # Forces a poll at the next sync, whatever the interval, because rows have to be sent again.
    is_stale: bool = False
    # What Google's answers lack, although it is stored. See readers/empty_answers.py.
    doubts: list[Doubt] = []

    def note_poll(self, now: int, through: int | None) -> None:
        self.polled_at = now
        self.through = through
        self.is_stale = False


class CustomerCursor(Cursor):
    """The cursor of `customer`, with what it takes to write the row of a client that Google no longer serves."""

    status: str = "ENABLED"
    # The fields of the last row served that a manager's list of clients does not have.
    last_row: dict[str, Any] = {}


class EntityCursor(Cursor):
    """An account's position in the change feed, and the time of its last full read."""

    # Where the next poll of the feed starts. In the account's zone, as the feed's times are.
    feed_from: str | None = None
    # When all its entities were last read.
    whole_at: int | None = None
    # The zone that `feed_from` is in.
    time_zone: str | None = None


class Attribute(msgspec.Struct, omit_defaults=True):
    """One attribute in a report: a hash of its last value in each entity, and when the older days last followed."""

    # 4 bytes for each entity, in the order of `Entities.names`.
    values: bytes = b""
    # It has changed, and the older days have not been reopened for that yet.
    is_owed: bool = False
    followed_at: int | None = None


class Entities(msgspec.Struct, omit_defaults=True):
    """The hashes of the names of one type of entity in a report, and its attributes in the same order."""

    names: bytes = b""
    fields: dict[str, Attribute] = {}
    # The hashes outgrew their room and were dropped, so changes cannot be seen.
    are_too_many: bool = False


class DailyCursor(Cursor):
    """Which days of a report or log are settled: already read, and skipped until they are reopened.

    Only `reopen` and `settle` change `settled`, `to_ask_again`, `repairs` and `days_to_resend`. state/reopening.py
    explains those sets, and lists every reason to read a day again.
    """

    settled: list[Span] = []
    # The first day of the last poll's window.
    first_polled_day: int | None = msgspec.field(default=None, name="recent_first")
    # The day of the first poll, from which the default start and a start of `today` count.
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
    to_ask_again: list[Span] = []
    repairs: list[Span] = []
    # When an unfinished poll began, for a report that is read one period at a time.
    poll_began_at: int | None = None
    # By type of entity. See readers/daily/attributes.py.
    attributes: dict[str, Entities] = {}
    # The hashes of the lost columns' names, and the days that still hold them. See readers/daily/lost_columns.py.
    lost_columns: list[int] = []
    days_with_lost_columns: list[Span] = msgspec.field(default_factory=list, name="guarded")
    days_to_resend: list[Span] = msgspec.field(default_factory=list, name="refills")
    # A checksum of each day's metrics, which shows a restatement even once a column is lost.
    figures: Checksums | None = None
    # When a repair or a resend last read a day, and the oldest that any has. A history tells by it that it missed one.
    last_resend: tuple[int, int] | None = None

    def reopen(self, span: Span, reason: Reason, *, repair_through: int | None = None) -> list[Span]:
        """Have a span's days read again, and give the parts of it that were not spared for a lost column.

        A host that replaces days can repair any day, settled or not. It passes the newest as `repair_through`.
        """
        parts = self._around_lost_columns(span) if reason.spares_lost_columns else [span]
        were_settled: list[Span] = []
        for part in parts:
            were_settled += within(self.settled, part)
            self.settled = without(self.settled, part)

        if reason.spares_lost_columns or reason is Reason.LACKING_IN_HISTORY:
            self.days_to_resend = _union(self.days_to_resend, were_settled)
        elif reason.is_repair or reason is Reason.CHANGED_CLIENT_KEY:
            self.days_to_resend = without(self.days_to_resend, span)
            self.days_with_lost_columns = without(self.days_with_lost_columns, span)

        if reason is Reason.EMPTY_ANSWER:
            self.to_ask_again = joined(self.to_ask_again, span)
        elif reason.is_repair or reason is Reason.CHANGED_COLUMNS:
            self.to_ask_again = without(self.to_ask_again, span)

        if repair_through:
            self.repairs = _union(self.repairs, before([span], repair_through + 1))
        elif reason.is_repair:
            self.repairs = _union(self.repairs, were_settled)
        return parts

    def settle(self, span: Span, settlement: Settlement) -> None:
        """Note that a span's days need no more reading for now."""
        self.to_ask_again = without(self.to_ask_again, span)
        if settlement is not Settlement.NOT_WANTED:
            self.settled = joined(self.settled, span)
        if settlement is Settlement.READ:
            self.repairs = without(self.repairs, span)
            self.days_to_resend = without(self.days_to_resend, span)

    @property
    def older_days_with_lost_columns(self) -> list[Span]:
        """List the days before the window that hold a lost column. Those in the window lose it at the next poll."""
        return before(self.days_with_lost_columns, self.first_polled_day or 0)

    def _around_lost_columns(self, span: Span) -> list[Span]:
        """Cut the days that hold a lost column out of a span, and any between them, since each would cost a query."""
        spared = self.older_days_with_lost_columns
        from_first_to_last = [Span(spared[0].first, spared[-1].last)] if spared else []
        return missing(from_first_to_last, span)


def _union(spans: list[Span], added: Sequence[Span]) -> list[Span]:
    for span in added:
        spans = joined(spans, span)
    return spans


class SpendCursor(DailyCursor):
    """The cursor of ad_spend_daily, which also tracks the values that all of an account's rows share."""

    client_key: str | None = None  # a hash
    # The value of `attribution_setting`, and when it was read.
    attribution: str | None = None
    attribution_at: int | None = None
    # The days that have rows of ads, so that an empty answer for the ads alone is noticed. None if unknown.
    days_with_ads: list[Span] | None = None


class VersionsCursor(DailyCursor):
    """The cursor of a report's history. Its `valid_from` times are epoch microseconds."""

    # The days whose last versions are known to be as the report was last read.
    versioned: list[Span] = []
    # Its ledger was once dropped for room, so a day that the ledger lacks may have versions.
    has_lost_ledger: bool = False
    # The `valid_from` of the last read, whether or not it found a version.
    dated_at: int = 0
    # The recent leaps of the clock from one read to the next, each of which may yet turn out to have been wrong.
    leaps: list[tuple[int, int]] = []
    # The last `valid_from` that a wrong clock put in the future, and the newest day that can have a version under it.
    misdated_at: int = 0
    misdated_through: int = 0
    # The metrics that `extra_fields` has added: now, and before that. Old fingerprints are of an earlier choice.
    extra_figures: list[list[str]] = []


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
    """Choose the type of cursor that a stream saves."""
    if resource.has_every_client:
        return CustomerCursor
    if resource.is_custom:  # a typo can change its kind for a while, which must not cost a report its settled days
        return DailyCursor
    if resource.companions:
        return SpendCursor
    if resource.is_report_history:
        return VersionsCursor
    if resource.kind in (Kind.REPORT, Kind.LOG):
        return DailyCursor
    if resource.kind is Kind.ENTITY:
        return EntityCursor
    return Cursor
