"""Apply the rule for an empty answer to the days at the old end of a report's reply."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from source_google_ads.accounts.account import Account
from source_google_ads.api.errors import own_error
from source_google_ads.readers.contract import StreamContext
from source_google_ads.readers.day_ranges import Days, Ending, ReplyEndedTooSoon
from source_google_ads.readers.empty_answers import MANY, EmptyAnswers, Verdict
from source_google_ads.readers.windows import Window
from source_google_ads.state.positions import DailyCursor
from source_google_ads.timing import days
from source_google_ads.timing.days import Span, day_text


class Ruling(NamedTuple):
    """What is done about some empty days. By default they are taken as Google gave them."""

    # The days that are not deleted, and those of them that are in doubt.
    kept: frozenset[int] = frozenset()
    doubted: frozenset[int] = frozenset()
    # The days that stay unsettled, and are asked for with the next poll.
    to_ask_again: Sequence[Span] = ()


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
        self.answers = EmptyAnswers(self._cursor, context.now, window.oldest_changeable)

    def check_reply_end(self, day: int, vanished: int) -> None:
        """Stop a fetch, in its worker, if one of its two replies lacks a day and is not to be believed."""
        if self.answers.verdict(day, vanished) is Verdict.DELETE:
            return
        if not self._context.is_incremental:
            raise own_error("BROKEN_REPLY", f"One of Google's replies has nothing for {day_text(day)} and before.")
        raise ReplyEndedTooSoon(day)

    def ruling_on(self, item: Days) -> Ruling:
        if not (item.ending and self._context.is_incremental):
            return Ruling()
        verdicts = self._verdicts(item)
        kept = frozenset(day for day, verdict in verdicts.items() if verdict is not Verdict.DELETE)
        doubted = frozenset(day for day, verdict in verdicts.items() if verdict is Verdict.DOUBT)
        if doubted:
            believed = {day for day, verdict in verdicts.items() if verdict is Verdict.DELETE}
            return Ruling(frozenset(self._period_starts(item.span)) - believed, doubted, [item.span])
        return Ruling(kept, doubted, self._days_to_try_once_more(item, has_stored_days=bool(verdicts)))

    def _verdicts(self, item: Days) -> dict[int, Verdict]:
        """Judge each day that is stored, or that may be."""
        if not self._context.resource.deletes:
            return {}
        if item.ending is Ending.CONTRADICTED:  # these days have rows, which were not read whole
            oldest = self._window.oldest_changeable
            return {day: Verdict.KEEP if day < oldest else Verdict.DOUBT for day in self._period_starts(item.span)}
        stored, unknown = self._stored_days(item.span)
        if not (stored or unknown):
            return {}
        vanished = self._count_vanished(item, stored)
        verdicts = {day: self.answers.verdict(day, vanished + len(unknown)) for day in unknown}
        for day in stored:
            verdicts[day] = self.answers.verdict(day, MANY if self._is_part_of_more(day) else vanished)
        return verdicts

    def _count_vanished(self, item: Days, stored: Sequence[int]) -> int:
        """Count the stored days that an answer lacks. One with no rows at all might lack all that are owed."""
        if item.ending is Ending.INTERRUPTED or (item.ending is Ending.EMPTY_REPLY and len(self._owed) > 1):
            stored = [day for span in self._owed for day in self._stored_days(span)[0]]
        return sum(self._window.period.end(day) - day + 1 for day in stored)

    def _is_part_of_more(self, day: int) -> bool:
        """Tell whether an old day may be the last of many, whose others were judged in earlier syncs."""
        is_piecemeal = self._window.is_one_period_a_query or days.holds(self._cursor.to_ask_again, day)
        return day < self._window.oldest_changeable and is_piecemeal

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

    def _days_to_try_once_more(self, item: Days, has_stored_days: bool) -> list[Span]:
        """List the days before the window for which a wrong empty answer would otherwise be the last word."""
        cursor, window = self._cursor, self._window
        older = Span(item.span.first, min(item.span.last, window.recent_first - 1))
        if not older.days:
            return []
        if has_stored_days:
            spans = [older]
        elif item.ending is Ending.OLD_END or (window.is_one_period_a_query and self._has_recent_rows):
            return []  # the account is younger than its start, or had no traffic on one day
        else:
            spans = days.missing(self._read_before, older)
        if cursor.doubts:  # Google seems to be in an outage, so this try does not count
            return spans
        return [rest for span in spans for rest in days.missing(cursor.to_ask_again, span)]

    @property
    def _has_recent_rows(self) -> bool:
        ledger = self._context.state.ledgers.of(self._account.id)
        return any(day in ledger for day in range(self._window.recent_first, self._window.today + 1))
