"""Apply the rule for an empty answer to the days at the old end of a report's reply.

Empty days that have rows before them are believed at once. Those at the old end are what an outage, or a shorter
retention, would also give. readers/empty_answers.py has the rule.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from source_google_ads.catalog.resources.resource import Kind
from source_google_ads.common import days
from source_google_ads.common.days import Span, day_text
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.errors import own_error
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.daily.day_ranges import Days, Ending, ReplyEndedTooSoon
from source_google_ads.readers.daily.windows import Window
from source_google_ads.readers.empty_answers import EmptyAnswers, Verdict
from source_google_ads.state.positions import DailyCursor


class Ruling(NamedTuple):
    """What is done about some empty days. By default they are taken as Google gave them."""

    # The days that are not deleted, and those of them that are in doubt.
    kept: frozenset[int] = frozenset()
    doubted: frozenset[int] = frozenset()
    # The days that stay unsettled, and are asked for with the next poll.
    to_ask_again: Sequence[Span] = ()
    # Google lacked days that had rows, so any repair or resend of them stays owed, and each weekly read asks again.
    is_still_owed: bool = False


class _StoredDays(NamedTuple):
    """The days of a span that have rows in the table, and those under repair of which that is not known."""

    certain: list[int]
    possible: list[int]


class OldEnds:
    """Rules on the empty days of one read of one account."""

    def __init__(
        self, context: StreamContext[Any], account: Account, window: Window, spans_to_read: Sequence[Span]
    ) -> None:
        """`spans_to_read` has the days of this read, and of the account's other backfill reads if it is one."""
        self._context = context
        self._account = account
        self._window = window
        self._spans_to_read = spans_to_read
        self._cursor: DailyCursor = context.state.cursor(account.id)
        self._settled_when_planned = self._cursor.settled
        self.answers = EmptyAnswers(self._cursor, context.now, window.oldest_changeable, self._cursor.kept_through)

    def check_reply_end(self, day: int, vanished: int) -> None:
        """Stop a fetch, in its worker, if one of its two replies lacks a day and is not to be believed."""
        if self.answers.verdict(day, vanished) is Verdict.DELETE:
            return
        if not self._context.is_incremental:
            raise own_error("BROKEN_REPLY", f"One of Google's replies has nothing for {day_text(day)} and before.")
        raise ReplyEndedTooSoon(self._window.period.end(day))

    def ruling_on(self, item: Days) -> Ruling:
        """Decide which of these days keep their stored rows, and which are asked for again."""
        if not self._context.is_incremental:
            return Ruling()
        if not item.ending:  # they have rows, or older days do
            self._note_oldest_served(item)
            return Ruling()
        if self._context.resource.kind is Kind.REPORT:
            return self._ruling_on_report(item)
        return self._ruling_on_log(item)

    def _ruling_on_log(self, item: Days) -> Ruling:
        """A log loses no row, so a reply that lacks all its stored ones was given in an outage."""
        stored = self._stored_days(item.span).certain
        if stored and item.ending is Ending.EMPTY_REPLY:
            return Ruling(kept=frozenset(stored), to_ask_again=[item.span])
        return Ruling(to_ask_again=self._days_to_try_once_more(item, had_rows=False))

    def _ruling_on_report(self, item: Days) -> Ruling:
        """Judge each day that had rows. If any is in doubt, the whole span is asked for again."""
        stored = self._stored_days(item.span)
        forgotten = self._forgotten_days(item.span, stored.certain)
        days_that_had_rows = [*stored.certain, *forgotten]
        verdicts = self._verdicts(item, stored.certain, perhaps_stored={*forgotten, *stored.possible})
        self._note_vanished(days_that_had_rows, verdicts)

        deleted = _days_with(Verdict.DELETE, verdicts)
        doubted = _days_with(Verdict.DOUBT, verdicts)
        if doubted:
            all_days = frozenset(self._period_starts(item.span))
            return Ruling(kept=all_days - deleted, doubted=doubted, to_ask_again=[item.span])

        past_retention = _days_with(Verdict.KEEP, verdicts)
        is_half_read = item.ending is Ending.CONTRADICTED
        lacks_stored_rows = is_half_read or not past_retention.isdisjoint(days_that_had_rows)
        return Ruling(
            kept=past_retention,
            to_ask_again=self._days_to_try_once_more(item, had_rows=bool(days_that_had_rows) or is_half_read),
            # Where each period takes a query, asking for them every week would cost too much.
            is_still_owed=lacks_stored_rows and not self._window.is_one_period_a_query,
        )

    def _note_oldest_served(self, item: Days) -> None:
        if item.snapshot.count:
            self._cursor.oldest_served = min(item.span.first, self._cursor.oldest_served or item.span.first)

    def _note_vanished(self, days_that_had_rows: Sequence[int], verdicts: Mapping[int, Verdict]) -> None:
        """Save the newest day that is kept as past retention, and forget the oldest served one if it is deleted."""
        cursor = self._cursor
        for day in days_that_had_rows:
            if verdicts[day] is Verdict.KEEP:
                cursor.kept_through = max(cursor.kept_through, day)
        if cursor.oldest_served and verdicts.get(cursor.oldest_served) is Verdict.DELETE:
            cursor.oldest_served = None

    def _forgotten_days(self, span: Span, stored: Sequence[int]) -> list[int]:
        """If the table or ledger has lost the oldest day that had rows, list the old days that may have had some."""
        cursor = self._cursor
        oldest = cursor.oldest_served
        first_wanted = self._window.wanted.first
        if oldest and oldest < first_wanted and days.holds([*cursor.repairs, *cursor.days_to_resend], first_wanted):
            oldest = first_wanted  # the account is older than the stream's start is now
        if not oldest or oldest in stored or not days.holds([span], oldest):
            return []
        newest = max(oldest, min(span.last, self._window.oldest_changeable - 1))
        return [day for day in self._period_starts(Span(oldest, newest)) if day not in stored]

    def _verdicts(self, item: Days, stored: Sequence[int], perhaps_stored: Collection[int]) -> dict[int, Verdict]:
        """Judge the days that an answer lacks. Those that are only perhaps stored do not count against the others."""
        if item.ending is Ending.CONTRADICTED:  # these days have rows, which were not read whole
            return {
                day: Verdict.KEEP if day < self._window.oldest_changeable else Verdict.DOUBT
                for day in self._period_starts(item.span)
            }
        if not (stored or perhaps_stored):
            return {}
        vanished = self._count_vanished(item, stored)
        verdicts = {day: self.answers.verdict(day, vanished + len(perhaps_stored)) for day in perhaps_stored}
        return verdicts | {day: self.answers.verdict(day, vanished) for day in stored}

    def _count_vanished(self, item: Days, stored: Sequence[int]) -> int:
        """Count the stored days that an answer lacks. A week or month counts as its days."""
        window = self._window
        is_one_of_several_reads = len(self._spans_to_read) > 1
        if item.ending is Ending.INTERRUPTED or (item.ending is Ending.EMPTY_REPLY and is_one_of_several_reads):
            # Google might lack all the days that are still to be read as well.
            stored = [day for span in self._spans_to_read for day in self._stored_days(span).certain]
        # One recent week or month that lost its rows is as ordinary as one day.
        if len(stored) == 1 and stored[0] >= window.oldest_changeable:
            return 1
        return sum(window.period.end(day) - day + 1 for day in stored)

    def _stored_days(self, span: Span) -> _StoredDays:
        """Ask the ledger which days have rows. For a day under repair that it lacks, ask the table if the host can."""
        state = self._context.state
        ledger = state.ledgers.of(self._account.id)
        horizon = self._window.horizon(self._cursor)
        stored = _StoredDays(certain=[], possible=[])
        for day in self._period_starts(span):
            if day in ledger:
                if self._has_rows_in_ledger(day):
                    stored.certain.append(day)
            elif days.holds(self._cursor.repairs, day):
                if state.table_days and day in state.table_days.of(self._account.id):
                    stored.certain.append(day)
                elif not state.table_days and day < horizon:  # the ledger forgets days as old as this
                    stored.possible.append(day)
        return stored

    def _has_rows_in_ledger(self, day: int) -> bool:
        """Tell whether a day has real rows. An emptied one may have an entry, for deleted keys or its all-zero row."""
        contents = self._context.state.ledgers.of(self._account.id).recall(day)
        if contents is None or contents.digest == 0:
            return False
        return contents.keys is None or any(not key.endswith("|%EMPTY") for key in contents.keys)

    def _period_starts(self, span: Span) -> Sequence[int]:
        """List the days of a span that can have rows: all of them, or the first of each week, month or year."""
        return [day for day in range(span.first, span.last + 1) if day == self._window.period.start(day)]

    def _days_to_try_once_more(self, item: Days, had_rows: bool) -> list[Span]:
        """List the days before the window for which a wrong empty answer would otherwise be the last word."""
        older = Span(item.span.first, min(item.span.last, self._window.first_polled_day - 1))
        if not older.days:
            return []
        spans = [older] if had_rows else days.missing(self._settled_when_planned, older)
        if self._cursor.doubts:  # Google seems to be in an outage, so this try does not count
            return spans
        if not had_rows and self._has_backfill_found_rows(item):
            return []  # the account is younger than its start, or had no traffic on a day
        # Days that are in `to_ask_again` have just had their second try.
        return [first_try for span in spans for first_try in days.missing(self._cursor.to_ask_again, span)]

    def _has_backfill_found_rows(self, item: Days) -> bool:
        if self._window.is_one_period_a_query:  # each period of its backfill is a read of its own
            return (self._cursor.oldest_served or self._window.today) < self._window.first_polled_day
        return item.ending is Ending.OLD_END


def _days_with(verdict: Verdict, verdicts: Mapping[int, Verdict]) -> frozenset[int]:
    return frozenset(day for day in verdicts if verdicts[day] is verdict)
