"""Apply the rule for an empty answer to the days at the old end of a report's reply."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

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
    # Google lacked days that had rows, so any repair or refill of them stays owed, and each weekly read asks again.
    is_still_owed: bool = False


class OldEnds:
    """Rules on the empty days of one read of one account."""

    def __init__(self, context: StreamContext[Any], account: Account, window: Window, owed: Sequence[Span]) -> None:
        """`owed` has the days of this read, and of the account's other backfill reads if it is one."""
        self._context = context
        self._account = account
        self._window = window
        self._owed = owed
        self._cursor: DailyCursor = context.state.cursor(account.id)
        self._read_before = self._cursor.settled
        self.answers = EmptyAnswers(self._cursor, context.now, window.oldest_changeable, self._cursor.kept_through)

    def check_reply_end(self, day: int, vanished: int) -> None:
        """Stop a fetch, in its worker, if one of its two replies lacks a day and is not to be believed."""
        if self.answers.verdict(day, vanished) is Verdict.DELETE:
            return
        if not self._context.is_incremental:
            raise own_error("BROKEN_REPLY", f"One of Google's replies has nothing for {day_text(day)} and before.")
        raise ReplyEndedTooSoon(self._window.period.end(day))

    def ruling_on(self, item: Days) -> Ruling:
        if not self._context.is_incremental:
            return Ruling()
        if not item.ending:
            self._note_rows(item)
            return Ruling()
        stored, perhaps_stored = self._stored_days(item.span)
        if not self._context.resource.deletes:
            # A log loses no row, so a reply that lacks all its stored ones was given in an outage.
            if stored and item.ending is Ending.EMPTY_REPLY:
                return Ruling(kept=frozenset(stored), to_ask_again=[item.span])
            return Ruling(to_ask_again=self._days_to_try_once_more(item, had_rows=False))
        had_rows = [*stored, *self._forgotten_days(item.span, stored)]
        verdicts = self._verdicts(item, stored, {*had_rows, *perhaps_stored}.difference(stored))
        kept = frozenset(day for day, verdict in verdicts.items() if verdict is not Verdict.DELETE)
        self._note_vanished(had_rows, verdicts)
        if doubted := frozenset(day for day, verdict in verdicts.items() if verdict is Verdict.DOUBT):
            believed = verdicts.keys() - kept
            return Ruling(frozenset(self._period_starts(item.span)) - believed, doubted, [item.span])
        is_unread = item.ending is Ending.CONTRADICTED
        return Ruling(
            kept,
            to_ask_again=self._days_to_try_once_more(item, had_rows=bool(had_rows) or is_unread),
            is_still_owed=(is_unread or not kept.isdisjoint(had_rows)) and not self._window.is_one_period_a_query,
        )

    def _note_rows(self, item: Days) -> None:
        if item.snapshot.count:
            self._cursor.oldest_served = min(item.span.first, self._cursor.oldest_served or item.span.first)

    def _note_vanished(self, had_rows: Sequence[int], verdicts: Mapping[int, Verdict]) -> None:
        cursor = self._cursor
        cursor.kept_through = max([cursor.kept_through, *(day for day in had_rows if verdicts[day] is Verdict.KEEP)])
        if verdicts.get(cursor.oldest_served or 0) is Verdict.DELETE:
            cursor.oldest_served = None

    def _forgotten_days(self, span: Span, stored: Sequence[int]) -> list[int]:
        """If the table or ledger has lost the oldest day that had rows, list the old days that may have had some."""
        oldest = self._cursor.oldest_served
        if not oldest or oldest in stored or not days.holds([span], oldest):
            return []
        newest = max(oldest, min(span.last, self._window.oldest_changeable - 1))
        return [day for day in self._period_starts(Span(oldest, newest)) if day not in stored]

    def _verdicts(self, item: Days, stored: Sequence[int], perhaps_stored: Collection[int]) -> dict[int, Verdict]:
        window = self._window
        if item.ending is Ending.CONTRADICTED:  # these days have rows, which were not read whole
            starts = self._period_starts(item.span)
            return {day: Verdict.KEEP if day < window.oldest_changeable else Verdict.DOUBT for day in starts}
        if not (stored or perhaps_stored):
            return {}
        vanished = self._count_vanished(item, stored)
        verdicts = {day: self.answers.verdict(day, vanished + len(perhaps_stored)) for day in perhaps_stored}
        return verdicts | {day: self.answers.verdict(day, vanished) for day in stored}

    def _count_vanished(self, item: Days, stored: Sequence[int]) -> int:
        """Count the stored days that an answer lacks. One with no rows at all might lack all that are owed."""
        window = self._window
        if item.ending is Ending.INTERRUPTED or (item.ending is Ending.EMPTY_REPLY and len(self._owed) > 1):
            stored = [day for span in self._owed for day in self._stored_days(span)[0]]
        # One recent week or month that lost its rows is as ordinary as one day, if the reply has newer ones.
        if item.ending is Ending.OLD_END and len(stored) == 1 and stored[0] >= window.oldest_changeable:
            return 1
        return sum(window.period.end(day) - day + 1 for day in stored)

    def _stored_days(self, span: Span) -> tuple[list[int], list[int]]:
        """List the days of a span that have rows in the table, and those under repair of which that is not known."""
        state, cursor = self._context.state, self._cursor
        ledger = state.ledgers.of(self._account.id)
        horizon = self._window.horizon(cursor)
        stored, unknown = [], []
        for day in self._period_starts(span):
            if day in ledger:
                if self._has_rows_in_ledger(day):
                    stored.append(day)
            elif days.holds(cursor.repairs, day):
                if state.table_days and day in state.table_days.of(self._account.id):
                    stored.append(day)
                elif not state.table_days and day < horizon:
                    unknown.append(day)
        return stored, unknown

    def _has_rows_in_ledger(self, day: int) -> bool:
        """A day that was emptied may still have an entry, for its deleted keys or its all-zero row."""
        contents = self._context.state.ledgers.of(self._account.id).recall(day)
        if contents is None or contents.digest == 0:
            return False
        return contents.keys is None or any(not key.endswith("|%EMPTY") for key in contents.keys)

    def _period_starts(self, span: Span) -> Sequence[int]:
        period = self._window.period
        return [day for day in range(span.first, span.last + 1) if day == period.start(day)]

    def _days_to_try_once_more(self, item: Days, had_rows: bool) -> list[Span]:
        """List the days before the window for which a wrong empty answer would otherwise be the last word."""
        cursor, window = self._cursor, self._window
        older = Span(item.span.first, min(item.span.last, window.first_polled_day - 1))
        if not older.days:
            return []
        spans = [older] if had_rows else days.missing(self._read_before, older)
        if cursor.doubts:  # Google seems to be in an outage, so this try does not count
            return spans
        if not had_rows and self._has_backfill_found_rows(item):
            return []  # the account is younger than its start, or had no traffic on a day
        return [rest for span in spans for rest in days.missing(cursor.to_ask_again, span)]

    def _has_backfill_found_rows(self, item: Days) -> bool:
        if self._window.is_one_period_a_query:  # each period of its backfill is a read of its own
            return (self._cursor.oldest_served or self._window.today) < self._window.first_polled_day
        return item.ending is Ending.OLD_END
